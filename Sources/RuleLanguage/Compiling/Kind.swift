import DriverKit

/// What the checker knows about an expression's value.
indirect enum Kind: Equatable, Sendable {
    /// Not known before it runs, or already reported as faulty.
    case any
    case bool, number, text, duration, time, instant
    case choice([String])
    /// One of these scalars from `values` or `for_each`. They have no field to give them a type, so each use does.
    case written([String])
    /// One of these devices; nil for any.
    case device([String]?)
    case list(Kind)
    case map(Kind)
    /// `about` names it in messages.
    case record([Member], about: String)

    struct Member: Equatable {
        var name: String
        var kind: Kind
    }

    init(_ type: ValueType) {
        switch type {
        case .any, .declaration: self = .any
        case .bool: self = .bool
        case .number, .integer: self = .number
        case .text, .script: self = .text
        case .choice(let names): self = .choice(names)
        case .duration: self = .duration
        case .time: self = .time
        case .instant: self = .instant
        case .device: self = .device(nil)
        case .list(let element): self = .list(Kind(element))
        case .map(let element): self = .map(Kind(element))
        case .record(let fields): self = .record(fields.members, about: "this map")
        }
    }

    init(ofLiteral value: Value) {
        switch value {
        case .number: self = .number
        case .text: self = .text
        case .bool: self = .bool
        case .time: self = .time
        default: self = .duration
        }
    }

    init(_ part: DatePart) {
        switch part {
        case .time: self = .time
        case .weekday: self = .choice(Schedule.weekdays)
        case .date: self = .text
        case .minute, .hour, .day, .month, .year, .week, .dayOfYear: self = .number
        }
    }

    /// With everything that is text when it runs as text.
    var basic: Kind {
        switch self {
        case .choice, .device: .text
        default: self
        }
    }

    var isWritten: Bool { if case .written = self { true } else { false } }

    /// The kind of a list's items.
    var element: Kind? {
        if case .list(let element) = self { return element }
        return self == .any ? .any : nil
    }

    /// The devices that it, or each of its items, may be. Nil if that could be any.
    var listedDevices: [String]? {
        guard case .device(let listed) = element ?? self else { return nil }
        return listed
    }

    /// What a written scalar is when nothing around it says.
    var natural: Kind {
        guard case .written = self else { return self }
        return [Kind.number, .duration, .time].first(where: canBeRead) ?? (isPlainBool ? .bool : .text)
    }

    private var isPlainBool: Bool {
        if case .written(let words) = self { words.allSatisfy { Bool($0) != nil } } else { false }
    }

    /// The function that reads text as this kind, and the type that it reads.
    var reader: (function: Function, type: ValueType)? {
        switch basic {
        case .bool: (.bool, .bool)
        case .number: (.number, .number)
        case .duration: (.duration, .duration)
        case .time: (.time, .time)
        case .text: (.text, .text)
        default: nil
        }
    }

    func canBeRead(as wanted: Kind) -> Bool {
        guard case .written(let words) = self, let type = wanted.reader?.type else { return false }
        return words.allSatisfy { (try? type.read($0)) != nil }
    }

    /// Itself or, past a size that no real home reaches, `any`: variables made of variables could double at each step.
    var bounded: Kind {
        var budget = 100_000
        func fits(_ kind: Kind, depth: Int) -> Bool {
            budget -= 1
            guard budget >= 0, depth <= Value.nestingLimit else { return false }
            switch kind {
            case .list(let element), .map(let element): return fits(element, depth: depth + 1)
            case .record(let members, _): return members.allSatisfy { fits($0.kind, depth: depth + 1) }
            default: return true
            }
        }
        return fits(self, depth: 0) ? self : .any
    }

    /// The narrowest kind that covers all of these.
    static func covering(_ kinds: [Kind]) -> Kind {
        guard let first = kinds.first else { return .any }
        if kinds.dropFirst().allSatisfy({ $0 == first }) { return first }
        func gather<Part>(_ part: (Kind) -> [Part]?) -> [Part]? {
            let parts = kinds.compactMap(part)
            return parts.count == kinds.count ? parts.flatMap { $0 } : nil
        }
        if let names = gather({ if case .device(let names) = $0 { names } else { nil } }) {
            return .device(names.distinct)
        }
        if let names = gather({ if case .choice(let names) = $0 { names } else { nil } }) {
            return .choice(names.distinct)
        }
        if kinds.contains(where: \.isWritten), let words = gather(\.samples) { return .written(words.distinct) }
        if kinds.allSatisfy({ $0.basic == .text || $0.isWritten }) { return .text }
        if let elements = gather({ if case .list(let element) = $0 { [element] } else { nil } }) {
            return .list(covering(elements))
        }
        guard case .record(_, let about) = first,
            let members = gather({ if case .record(let members, _) = $0 { members } else { nil } })
        else { return .any }
        let groups = Dictionary(grouping: members, by: \.name)
        let merged = members.map(\.name).distinct.map {
            Member(name: $0, kind: covering(groups[$0, default: []].map(\.kind)))
        }
        return .record(merged, about: about)
    }

    /// As above, where an empty list says nothing about the items of the others.
    static func covering(values: [Typed]) -> Kind {
        let telling = values.filter { $0.term.constant != [] }
        let areLists = !telling.isEmpty && telling.allSatisfy { $0.kind.element != nil }
        return covering((areLists ? telling : values).map(\.kind))
    }

    /// Words that can be read as whatever a value of this kind can.
    private var samples: [String]? {
        switch self {
        case .written(let words), .choice(let words), .device(let words?): words
        case .bool: ["true"]
        case .number: ["0"]
        case .duration: ["0s"]
        case .time: ["00:00"]
        default: nil
        }
    }
}

extension Kind: CustomStringConvertible {
    var description: String {
        switch self {
        case .any: "any value"
        case .bool: "true or false"
        case .number: "a number"
        case .text, .choice: "text"
        case .duration: "a duration"
        case .time: "a time of day"
        case .instant: "a date and time"
        case .written(let words): words.count == 1 ? words[0].quoted : natural.description
        case .device: "a device"
        case .list: "a list"
        case .map, .record: "a map"
        }
    }
}

extension [Field] {
    var members: [Kind.Member] { map { Kind.Member(name: $0.name, kind: Kind($0.type)) } }
}

/// A compiled expression with its kind.
struct Typed {
    var term: Term
    var kind: Kind
    /// Whether it is a list with one item for each of several devices, rather than a field that holds a list.
    var isPerDevice = false

    init(_ term: Term, _ kind: Kind) {
        self.term = term
        self.kind = kind
    }

    /// Fits everywhere, so that one fault is reported once.
    static let faulty = Typed(.variable(""), .any)

    var isFaulty: Bool { if case .variable("") = term { true } else { false } }
}
