import DriverKit
import RuleLanguage

// Values as text, and text as values.
extension Code {
    /// Something that Latch prints as Jinja prints this.
    func printable() throws -> Code {
        if let constant { return Code(.text(PythonText.printing(constant))).checking(checks) }
        var code = self
        switch sort {
        case .instant, .duration, .list(.instant), .list(.duration), .list(.date):
            throw Unsupported("a template prints a date or a duration without strftime()")
        case .bool, .list, .map, .any:
            var printed = Code("python(\(text))", .text)
            printed.isProse = isProse
            printed.openings = openings
            code = try Self.choosing(printed, if: isDefined, else: Code(""))
            code.isPadded = isPadded
        case .number, .text, .date:
            if isOptional { code = defaulting(to: try blank()) }
        }
        // Where it prints as nothing, the white space beside it may come to stand at an end.
        if case .absent = gap { code.isPadded = true }
        return code
    }

    /// What it prints as when it is unknown.
    private func blank() throws -> Code { try Self.choosing(Code("None"), if: nullness, else: Code("")) }

    /// Given that it is unknown, whether it is `None` rather than undefined.
    private var nullness: Code {
        guard case .absent(let isDefined) = gap else { return Code(true) }
        return isDefined ?? Code(false)
    }

    func asText() throws -> Code {
        let value = try printable()
        return value.sort == .text ? value : Self.call("text", [value], gives: .text)
    }

    /// One after the other, as text.
    static func concatenating(_ parts: [Code]) throws -> Code {
        let printed = try parts.map { try $0.printable().settled }
        let checks = printed.flatMap(\.checks)
        var merged: [Code] = []
        for part in printed where part.constant != "" {
            if let text = part.constant?.text, let before = merged.last?.constant?.text {
                merged[merged.count - 1] = Code(.text(before + text))
            } else {
                merged.append(part)
            }
        }
        guard merged.count > 1 else { return try (merged.first ?? Code("")).asText().checking(checks) }
        let sum = try merged.map { try $0.asText().operand(.product) }.joined(separator: " + ")
        var code = Code(sum, .text, level: .sum)
        code.template = merged.map { $0.constant?.text.map(escaping) ?? $0.inBraces }.joined()
        code.isProse = merged.contains { $0.isProse }
        code.openings = merged[0].openings
        let ends = [merged[0].constant?.text?.prefix(1), merged.last?.constant?.text?.suffix(1)]
        code.isPadded = zip(ends, [merged[0], merged[merged.count - 1]]).contains { end, part in
            end?.allSatisfy(\.isWhitespace) ?? part.isPadded
        }
        return code.checking(checks)
    }

    /// For a place where Latch takes `{{ }}`.
    var inBraces: String { template ?? "{{ \(text) }}" }

    /// Text that stays as it is where Latch takes `{{ }}`, also just before such a pair.
    static func escaping(_ text: String) -> String {
        text.includes("{{") || text.utf8.last == UInt8(ascii: "{") ? Code(.text(text)).inBraces : text
    }

    /// What Home Assistant makes of a template that prints just this: it reads the text as a value again.
    func reread() throws -> Code {
        if let text = constant?.text { return Code(try Value(rereading: text.trimmed)).checking(checks) }
        switch sort {
        case .instant, .duration: return try printable()
        case .date: return try asText()
        case .bool, .number, .list, .map, .text, .any: break
        }
        if let rawState { return try Self.choosing(rawState.code.reread(), if: rawState.existence, else: Code("")) }
        var value = self
        if sort == .text || sort == .any, constant == nil, !isProse {
            value = Code("parse(\(text))", .any, gap: .null).checking(settled.checks)
        }
        guard case .absent = gap else { return value }
        value.gap = .null
        return try Self.choosing(value.unchecked, if: isDefined.unchecked, else: Code("")).checking(checks)
    }
}

extension Value {
    /// A template's result, which is a Python literal if it can be read as one.
    init(rereading text: String) throws {
        try text.refuseCollection(endingIn: text)
        self = PythonText.reading(text)
    }
}

extension String {
    /// Whether a result that has it as a part is sure to stay text.
    var isProse: Bool {
        PythonText.words[trimmed] == nil && trimmed.contains { !$0.isNumber && !"+-.".contains($0) }
    }

    /// Throws if a result that starts as this and ends as `end` may be read as a list, a map or a tuple.
    func refuseCollection(endingIn end: String) throws {
        let isTuple = self == end && contains(",") && allSatisfy { $0.isNumber || ",. -".contains($0) }
        guard isTuple || ["[]", "{}", "()"].contains(where: { first == $0.first && end.last == $0.last }) else {
            return
        }
        throw Unsupported("a template writes a list or a map as text")
    }
}
