/// Anything that a device reports, a rule computes or a message carries.
public enum Value: Sendable, Hashable {
    /// Never reported, gone stale, or not computable. `null` in JSON.
    case unknown
    case bool(Bool)
    case number(Double)
    case text(String)
    case duration(Duration)
    case time(TimeOfDay)
    case instant(Instant)
    case list([Value])
    case map(Fields)

    public init(_ value: Bool?) { self = value.map(Value.bool) ?? .unknown }
    public init(_ value: String?) { self = value.map(Value.text) ?? .unknown }
    public init(_ value: Int?) { self = value.map { .number(Double($0)) } ?? .unknown }
    public init(_ value: Instant?) { self = value.map(Value.instant) ?? .unknown }

    /// NaN and the infinities become unknown, so that they never pass for readings.
    public init(_ value: Double?) {
        if let value, value.isFinite { self = .number(value) } else { self = .unknown }
    }

    @inlinable public var isKnown: Bool { if case .unknown = self { false } else { true } }
    @inlinable public var bool: Bool? { if case .bool(let value) = self { value } else { nil } }
    @inlinable public var number: Double? { if case .number(let value) = self { value } else { nil } }
    @inlinable public var text: String? { if case .text(let value) = self { value } else { nil } }
    @inlinable public var list: [Value]? { if case .list(let value) = self { value } else { nil } }
    @inlinable public var map: Fields? { if case .map(let value) = self { value } else { nil } }
    public var duration: Duration? { if case .duration(let value) = self { value } else { nil } }
    public var time: TimeOfDay? { if case .time(let value) = self { value } else { nil } }
    public var instant: Instant? { if case .instant(let value) = self { value } else { nil } }

    /// The number, if it is whole and fits.
    public var integer: Int? { number.flatMap { Int(exactly: $0) } }

    /// A member of a map; unknown for a missing key or any other kind of value.
    public subscript(key: String) -> Value { map?[key] ?? .unknown }

    /// An element of a list; unknown past either end or for any other kind of value.
    public subscript(index: Int) -> Value {
        guard let list, list.indices.contains(index) else { return .unknown }
        return list[index]
    }
}

extension Value: CustomStringConvertible {
    /// The value as it reads inside text: whole numbers without `.0`, lists joined by commas, maps as JSON.
    public var description: String {
        switch self {
        case .unknown: "unknown"
        case .bool(let value): value ? "true" : "false"
        case .number(let value): Self.format(value)
        case .text(let value): value
        case .duration(let value): value.text
        case .time(let value): value.description
        case .instant(let value): value.description
        case .list(let values): values.map(\.description).joined(separator: ", ")
        case .map: json
        }
    }

    static func format(_ number: Double) -> String {
        if abs(number) < 1e18, let whole = Int64(exactly: number) { return String(whole) }
        return number.description
    }
}

extension Value: ExpressibleByBooleanLiteral, ExpressibleByIntegerLiteral, ExpressibleByFloatLiteral,
    ExpressibleByStringInterpolation, ExpressibleByArrayLiteral, ExpressibleByDictionaryLiteral
{
    public init(booleanLiteral value: Bool) { self = .bool(value) }
    public init(integerLiteral value: Int) { self = .number(Double(value)) }
    public init(floatLiteral value: Double) { self = .number(value) }
    public init(stringLiteral value: String) { self = .text(value) }
    public init(arrayLiteral elements: Value...) { self = .list(elements) }
    public init(dictionaryLiteral elements: (String, Value)...) { self = .map(Fields(elements)) }
}
