/// The `{{ argument }}` marks in a declared message's topic, URL or payload. What fills one is never scanned again.
public enum Placeholders {
    /// The names that the marks anywhere in `template` stand for.
    public static func names(in template: Value) -> [String] {
        switch template {
        case .text(let text): pieces(of: text).compactMap(\.name)
        case .list(let items): items.flatMap(names)
        case .map(let fields): fields.flatMap { names(in: $0.value) }
        default: []
        }
    }

    /// Prints each argument in its place, through `escape`. One that was left out prints as nothing.
    public static func fill<Failure>(
        text: String, with arguments: Fields, escape: (String) throws(Failure) -> String
    ) throws(Failure) -> String {
        var result = ""
        for (literal, name) in pieces(of: text) {
            result += literal
            if let name { result += try escape(arguments[name].isKnown ? arguments[name].description : "") }
        }
        return result
    }

    /// A mark that stands alone keeps its argument's type. If that was left out, so is its member of a map.
    public static func fill(_ template: Value, with arguments: Fields) -> Value {
        switch template {
        case .text(let text):
            let pieces = pieces(of: text)
            if pieces.count == 1, pieces[0].literal.isEmpty, let name = pieces[0].name { return arguments[name] }
            return .text(fill(text: text, with: arguments) { $0 })
        case .list(let items): return .list(items.map { fill($0, with: arguments) })
        case .map(let fields):
            let members = fields.compactMap { name, member -> Fields.Element? in
                let filled = fill(member, with: arguments)
                return filled.isKnown || !member.isKnown ? (name, filled) : nil
            }
            return .map(Fields(distinct: members))
        default: return template
        }
    }

    /// Stretches of literal text, each with the mark that follows it.
    private static func pieces(of text: String) -> [(literal: Substring, name: String?)] {
        var (pieces, rest) = ([(literal: Substring, name: String?)](), text[...])
        while let open = rest.firstRange(of: "{{"), let close = rest[open.upperBound...].firstRange(of: "}}") {
            pieces.append((rest[..<open.lowerBound], rest[open.upperBound..<close.lowerBound].trimmed))
            rest = rest[close.upperBound...]
        }
        return rest.isEmpty ? pieces : pieces + [(rest, nil)]
    }
}
