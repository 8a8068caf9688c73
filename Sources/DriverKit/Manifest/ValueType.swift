/// What a setting, field or argument may hold. The type decides how a YAML scalar is read.
public indirect enum ValueType: Sendable, Hashable {
    /// Any JSON. An unquoted scalar is a bool or number only if it prints back exactly as written.
    case any
    /// Maps and lists whose scalars all stay text, for settings that a driver reads itself (`Declarations`).
    case declaration
    case bool
    case number(ClosedRange<Double>?)
    case integer(ClosedRange<Int>?)
    case text
    case choice([String])
    case duration
    case time
    case instant
    /// The name of one of the home's devices, as text.
    case device
    /// The name of one of the home's scripts, as text.
    case script
    case list(ValueType)
    /// Free keys, with values of one type.
    case map(ValueType)
    /// Fixed keys.
    case record([Field])

    public static let number = ValueType.number(nil)
    public static let integer = ValueType.integer(nil)
}

/// Why a value does not fit a type.
public struct TypeMismatch: Error, Sendable, Equatable, CustomStringConvertible {
    public let description: String

    public init(_ description: String) { self.description = description }
}

extension ValueType: CustomStringConvertible {
    /// The type as it reads after "must be".
    public var description: String {
        switch self {
        case .any, .declaration: "any value"
        case .bool: "true or false"
        case .number(let range):
            "a number" + (range.map { " from \(Value.format($0.lowerBound)) to \(Value.format($0.upperBound))" } ?? "")
        case .integer(let range): "a whole number" + (range.map { " from \($0.lowerBound) to \($0.upperBound)" } ?? "")
        case .text: "text"
        case .choice(let names): "one of " + names.joined(separator: ", ")
        case .duration: "a duration with units, such as 90s or 5m"
        case .time: "a time of day, such as 07:30"
        case .instant: "a date and time"
        case .device: "a device's name"
        case .script: "a script's name"
        case .list(let element): "a list, each item \(element)"
        case .map(let element): "a map, each value \(element)"
        case .record(let fields): "a map of " + fields.map(\.name).joined(separator: ", ")
        }
    }
}

extension ValueType {
    /// Reads a scalar as a person or a device writes it: in YAML, on a command line, or as a bare payload.
    public func read(_ text: String) throws(TypeMismatch) -> Value {
        let value: Value?
        switch self {
        case .any:
            let guess = Bool(text).map(Value.bool) ?? Self.number(in: text)
            value = guess?.description == text ? guess : .text(text)
        case .declaration, .text, .choice, .device, .script: value = .text(text)
        case .bool:
            switch text.trimmed.lowercased() {
            case "true", "on", "yes": value = true
            case "false", "off", "no": value = false
            default: value = nil
            }
        case .number, .integer: value = Self.number(in: text.trimmed)
        case .duration: value = Duration(text).map(Value.duration)
        case .time: value = TimeOfDay(text).map(Value.time)
        case .instant: value = Instant(text).map(Value.instant)
        case .list(let element): value = .list([try element.read(text)])
        case .map, .record: value = nil
        }
        guard let value else { throw mismatch(.text(text)) }
        return try accept(value)
    }

    /// Checks a value that has a type already, computed or from JSON. Unknown fits every type.
    ///
    /// Scalars are printed where text is wanted, and text is read where JSON has no better form (durations and
    /// times). Text never becomes a number or a bool here.
    public func accept(_ value: Value) throws(TypeMismatch) -> Value {
        switch (self, value) {
        case (.any, _), (.declaration, _), (_, .unknown), (.bool, .bool), (.text, .text), (.device, .text),
            (.script, .text), (.duration, .duration), (.time, .time), (.instant, .instant):
            return value
        case (.number(let range), .number(let number)) where number.isFinite && (range?.contains(number) ?? true):
            return value
        case (.integer(let range), .number) where Self.isWhole(value, within: range):
            return value
        case (.choice(let names), .text(let text)) where names.contains(text): return value
        case (.choice(let names), .number) where names.contains(value.description): return .text(value.description)
        case (.text, _): return .text(value.description)
        case (.duration, .text(let text)), (.time, .text(let text)), (.instant, .text(let text)): return try read(text)
        case (.list(let element), _):
            return .list(try (value.list ?? [value]).map { item throws(TypeMismatch) in try element.accept(item) })
        case (.map(let element), .map(let fields)):
            var accepted: [Fields.Element] = []
            for (name, item) in fields { accepted.append((name, try element.accept(item))) }
            return .map(Fields(distinct: accepted))
        case (.record(let members), .map(let fields)): return .map(try members.accept(fields))
        default: throw mismatch(value)
        }
    }

    /// As `accept`, but text is read as this type and 0 and 1 are bools: for command lines and devices' payloads.
    public func coerce(_ value: Value) throws(TypeMismatch) -> Value {
        switch (self, value) {
        case (.bool, 0), (.bool, "0"): false
        case (.bool, 1), (.bool, "1"): true
        case (.any, _): value
        case (_, .text(let text)): try read(text)
        default: try accept(value)
        }
    }

    private func mismatch(_ value: Value) -> TypeMismatch {
        let shown = value.description.prefix(60).printable
        return TypeMismatch("must be \(self), not \(value.text == nil ? shown : "'\(shown)'")")
    }

    private static func isWhole(_ value: Value, within range: ClosedRange<Int>?) -> Bool {
        guard let integer = value.integer else { return false }
        return range?.contains(integer) ?? true
    }

    /// Decimal only: `Double.init` alone would also take `nan`, `inf` and hexadecimal.
    private static func number(in text: String) -> Value? {
        guard text.utf8.allSatisfy({ $0.isASCIIDigit || "+-.eE".utf8.contains($0) }), let number = Double(text),
            number.isFinite
        else { return nil }
        return .number(number)
    }
}
