import DriverKit

/// One of Latch's expressions, with what must be known to make it behave as Jinja's does.
struct Code: Equatable, Sendable {
    /// How tightly its outermost operator binds.
    enum Level: Comparable { case conditional, or, and, not, comparison, sum, product, atom }

    indirect enum Sort: Equatable, Sendable {
        case bool, number, text, map, duration
        /// Text in Latch.
        case date
        case list(Sort)
        /// Python's dates carry a zone, and Latch prints and takes apart only local ones.
        case instant(isLocal: Bool)
        case any
    }

    /// Latch has one unknown, where Jinja has errors, `None` and undefined. This says what it stands for here.
    indirect enum Gap: Equatable, Sendable {
        case never
        case error
        case null
        /// Undefined, unless `isDefined` is given and true: then `None`.
        case absent(isDefined: Code?)
    }

    struct Opposite: Equatable {
        var text: String
        var level: Level
    }

    /// The state of a state object that may not exist. The device then has the text `unknown`, and Jinja undefined.
    struct RawState: Equatable {
        var text: String
        var exists: String

        var code: Code { Code(text, .text) }
        var existence: Code { Code(exists, .bool) }
    }

    /// Values that are used twice could otherwise double it at each step.
    static let sizeLimit = 16_384

    var text: String
    var level = Level.atom
    var sort: Sort
    var gap = Gap.never
    /// Conditions without which Jinja would have raised an error that `text` does not show.
    var checks: [Code] = []
    var constant: Value?
    /// The same as `not` before it, in fewer words.
    var opposite: Opposite?
    /// If there are any, it is unknown just when one of these is.
    var causes: [String] = []
    /// Expressions that are known whenever it is true.
    var implied: [String] = []
    /// The only triggers after which it can be true.
    var triggers: Set<Int>?
    /// Shorter ways to the most common uses of such a state.
    var rawState: RawState?
    /// For text: the same with `{{ }}`.
    var template: String?
    /// For text: whether it is sure not to be read as a number, a bool or `None`.
    var isProse = false
    /// For text: whether the template's own words may leave white space at an end of it.
    var isPadded = false
    /// For text: it starts with one of these.
    var openings = [""]

    init(_ text: String, _ sort: Sort, level: Level = .atom, gap: Gap = .never) {
        self.text = text
        self.sort = sort
        self.level = level
        self.gap = gap
    }

    /// Unknown gives `None`.
    init(_ value: Value) {
        self.init(Self.literal(value), Self.sort(of: value), gap: value.isKnown ? .never : .null)
        if text.hasPrefix("-") { level = .sum }
        constant = value
        isProse = value.text?.isProse == true
        openings = [value.text ?? ""]
        isPadded = (value.list ?? value.map?.map(\.value) ?? [value]).contains { $0.text != $0.text?.trimmed }
    }

    init(_ state: RawState) {
        let text = "\(state.text) if \(state.exists) else text(\(Self.literal(.unknown)))"
        self.init(text, .text, level: .conditional, gap: .absent(isDefined: nil))
        rawState = state
    }

    var size: Int { checks.reduce(text.utf8.count) { $0 + $1.text.utf8.count } }

    /// Whether it may be `None` or undefined.
    var isOptional: Bool {
        switch gap {
        case .null, .absent: true
        case .never, .error: false
        }
    }

    /// A variable that has been set to it.
    func named(_ variable: String) -> Code {
        var code = Code(variable, sort, gap: gap)
        code.isProse = isProse
        code.openings = openings
        return code
    }

    /// In brackets, unless it binds at least as tightly as `level`.
    func operand(_ level: Level) -> String { self.level < level ? "(\(text))" : text }

    func checking(_ others: [Code]) -> Code {
        var code = self
        for check in others where check.constant != true && !code.checks.contains(check) { code.checks.append(check) }
        return code
    }

    var unchecked: Code {
        var code = self
        code.checks = []
        return code
    }

    var isKnown: Code {
        if let constant { return Code(.bool(constant.isKnown)) }
        if let rawState { return rawState.existence }
        return gap == .never ? Code(true) : Code("known(\(text))", .bool)
    }

    /// The smallest parts whose being unknown makes it so.
    var weakPoints: [String] { causes.isEmpty ? [text] : causes }

    /// With an error as a check, so that it can go where an unknown would be swallowed.
    var settled: Code {
        guard gap == .error else { return self }
        var code = checking(weakPoints.map { Code("known(\($0))", .bool) })
        code.gap = .never
        return code
    }

    /// The fallback in place of an unknown, whatever that stands for.
    func defaulting(to fallback: Code) -> Code {
        guard gap != .never else { return self }
        let fallback = fallback.settled
        let sort = sort == fallback.sort || fallback.constant == .unknown ? sort : .any
        if let rawState, let choice = try? Self.choosing(rawState.code, if: rawState.existence, else: fallback) {
            return choice.checking(checks)
        }
        if constant == .unknown { return fallback.checking(checks) }
        let text = fallback.constant == .unknown ? text : "default(\(text), \(fallback.text))"
        var code = Code(text, sort, level: text == self.text ? level : .atom, gap: fallback.gap)
        code.isPadded = isPadded || fallback.isPadded
        code.triggers = fallback.constant == false ? triggers : nil
        return code.checking(checks + fallback.checks)
    }

    // MARK: Operations in which `None` and undefined are errors

    static func call(_ function: String, _ arguments: [Code], gives sort: Sort, mayFail: Bool = false) -> Code {
        let code = Code("\(function)(\(arguments.map(\.text).joined(separator: ", ")))", sort)
        return code.depending(on: arguments, mayFail: mayFail)
    }

    func infix(_ symbol: String, _ other: Code, level: Level, gives sort: Sort, mayFail: Bool = false) -> Code {
        let left = operand(level == .comparison ? .sum : level)
        let right = other.operand(level == .comparison ? .sum : level == .sum ? .product : .atom)
        var code = Code("\(left) \(symbol) \(right)", sort, level: level)
        code.opposite = ["==": "!=", "!=": "==", "in": "not in"][symbol].map {
            Opposite(text: "\(left) \($0) \(right)", level: level)
        }
        return code.depending(on: [self, other], mayFail: mayFail)
    }

    func compared(_ symbol: String, _ other: Code) -> Code { infix(symbol, other, level: .comparison, gives: .bool) }

    /// `x == a` or `x in [a, b]`.
    func isAmong(_ values: [Value]) -> Code {
        guard let first = values.first else { return Code(false) }
        return values.count == 1 ? compared("==", Code(first)) : compared("in", Code(.list(values)))
    }

    /// For the result of an operation that is unknown if any operand is or, if it `mayFail`, for reasons of its own.
    func depending(on operands: [Code], mayFail: Bool = false) -> Code {
        var code = checking(operands.flatMap(\.checks))
        let causes = operands.filter { $0.gap != .never }.flatMap(\.weakPoints).distinct
        if mayFail || !causes.isEmpty { code.gap = .error }
        code.isPadded = operands.contains(where: \.isPadded)
        code.causes = mayFail ? [] : causes
        return code
    }

    /// For the result of an operation that may pass over an unknown operand.
    func mayDepend(on operands: [Code]) -> Code {
        depending(on: operands, mayFail: operands.contains { $0.gap != .never })
    }

    /// `x.key` or `x['key']`, with nothing said about its being there.
    func access(_ key: String) -> String {
        let isPlain = key.isName && key.utf8.allSatisfy { $0 < 0x80 }
        return operand(.atom) + (isPlain ? ".\(key)" : "[\(Self.literal(.text(key)))]")
    }

    // MARK: Literals

    private static func literal(_ value: Value) -> String {
        switch value {
        case .unknown: "number('none')"
        case .text(let text): quoted(text)
        case .list(let items): "[\(items.map(literal).joined(separator: ", "))]"
        case .map(let fields): "{\(fields.map { "\(quoted($0.name)): \(literal($0.value))" }.joined(separator: ", "))}"
        case .time(let time): time.description
        case .bool, .number, .duration, .instant: value.description
        }
    }

    private static func quoted(_ text: String) -> String {
        let escapes: [Unicode.Scalar: String] = ["\\": "\\\\", "'": "\\'", "\n": "\\n", "\t": "\\t"]
        return "'" + text.unicodeScalars.map { escapes[$0] ?? String($0) }.joined() + "'"
    }

    private static func sort(of value: Value) -> Sort {
        switch value {
        case .bool: .bool
        case .number: .number
        case .text: .text
        case .duration: .duration
        case .map: .map
        case .list(let items): .list(Sort(covering: items.map(sort)))
        case .unknown, .time, .instant: .any
        }
    }
}

extension Code.Sort {
    init(covering sorts: [Code.Sort]) {
        let first = sorts.first ?? .any
        self = sorts.allSatisfy { $0 == first } ? first : .any
    }

    var element: Code.Sort? { if case .list(let element) = self { element } else { nil } }
    var isInstant: Bool { if case .instant = self { true } else { false } }
}
