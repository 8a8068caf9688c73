import DriverKit
import RuleLanguage

/// An event or message as a command line has it: `tank.reading soil=12`.
public struct Shorthand: Sendable {
    public let device: String
    public let name: String
    /// All text, as written.
    public let assignments: Fields

    public init(words: [String]) throws(InputError) {
        let target = (words.first ?? "").split(separator: ".", omittingEmptySubsequences: false)
        let isRoom = target.count == 3 && target[0] == RuleSet.roomsName
        guard target.count == 2 || isRoom, !target.contains(where: \.isEmpty), let suffix = target.last else {
            throw InputError("'\((words.first ?? "").printable)' is not of the form DEVICE.NAME, as in tank.reading")
        }
        var assignments = Fields()
        var last: String?
        for word in words.dropFirst() {
            if let mark = word.firstIndex(of: "="), word[..<mark].isName {
                let key = String(word[..<mark])
                guard !assignments.has(key) else { throw InputError("'\(key)' is given twice") }
                assignments[key] = .text(String(word[word.index(after: mark)...]))
                last = key
            } else if let last {
                // `text=hello there` means what it looks like.
                assignments[last] = .text("\(assignments[last]) \(word)")
            } else {
                throw InputError("'\(word.printable)' is not of the form NAME=VALUE")
            }
        }
        device = target.dropLast().joined(separator: ".")
        name = String(suffix)
        self.assignments = assignments
    }

    /// Splits at white space. A quote that opens a word or a value keeps it together; any other is just text.
    public static func words(in text: String) throws(InputError) -> [String] {
        var words: [String] = []
        var word: String?
        var quote: Character?
        for character in text {
            if character == quote {
                quote = nil
            } else if quote == nil, "\"'".contains(character),
                word == nil || word?.firstIndex(of: "=") == word?.indices.last
            {
                quote = character
                word = word ?? ""
            } else if quote == nil, character.isWhitespace {
                if let finished = word { words.append(finished) }
                word = nil
            } else {
                if word == nil { word = "" }
                word?.append(character)
            }
        }
        guard quote == nil else { throw InputError("a quote is not closed") }
        return words + (word.map { [$0] } ?? [])
    }

    /// The assignments, with JSON read where a field takes more than a scalar.
    public func fields(typedBy fields: [Field]?) -> Fields {
        fields.map { fields in
            self.fields { name in
                switch fields[name]?.type {
                case .any, .list, .map, .record: true
                default: false
                }
            }
        } ?? assignments
    }

    public func fields(takingJSON: (String) -> Bool) -> Fields {
        Fields(
            assignments.map { name, value in
                guard takingJSON(name), let text = value.text else { return (name, value) }
                if text.first == "{" || text.first == "[", let parsed = try? Value(json: text) { return (name, parsed) }
                return (name, (try? ValueType.any.read(text)) ?? value)
            })
    }
}
