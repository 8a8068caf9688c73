/// A declared field, with where it lies in a device's payload and how its values are spelled there.
public struct PayloadField: Sendable {
    public let field: Field
    /// The field as it was declared, for the keys that a driver adds.
    public let declaration: Value
    /// Alternatives: the first that the payload has counts.
    var paths: [[String]] = []
    /// The device's words, each with the value or, where there is a conversion, the number that it stands for.
    var spellings = Fields()
    var conversion: Conversion?
    /// What the device says when it has no reading.
    var noReadings: [Value] = []
    /// What can be true. Unlike the type's range, it binds only what devices say.
    var possible: ClosedRange<Double>?
    /// Where a payload says whether its temperatures are in `C` or `F`.
    var unitPath: [String]?
    /// Set if a leading `*` must stay with the member that it first found. It never takes these members.
    var ignoredSources: [String]?

    /// The value as the device spells it.
    public func spelling(of value: Value) -> Value {
        let converted = conversion?.deviceValue(of: value) ?? value
        guard let word = spellings.first(where: { $0.value == converted })?.name else { return converted }
        return (try? ValueType.any.read(word)) ?? converted
    }

    /// What the device will report once it has been sent this value: 2703 K for 2700 K, where it counts in mireds.
    /// Unknown for a colour, which lights report only roughly.
    package func reportedValue(after value: Value) -> Value {
        guard let conversion else { return value }
        guard field.type != .text else { return .unknown }
        return (try? conversion.fieldValue(of: conversion.deviceValue(of: value), for: field.type)) ?? .unknown
    }

    /// Whether reading it needs a `SensorSources` that is kept from one payload to the next.
    package var remembersSource: Bool { ignoredSources != nil }

    func read(_ raw: Value, isFahrenheit: Bool = false) throws(TypeMismatch) -> Value {
        do {
            return try value(of: raw, isFahrenheit: isFahrenheit)
        } catch {
            guard raw.isNoReading else { throw TypeMismatch("'\(field.name)' \(error)") }
            return .unknown
        }
    }

    private func value(of raw: Value, isFahrenheit: Bool) throws(TypeMismatch) -> Value {
        var value = raw
        if isFahrenheit, let degrees = try ValueType.number.coerce(raw).number {
            value = Value(((degrees - 32) / 1.8 * 100).rounded() / 100)
        }
        if isNoReading(raw) || isNoReading(value) { return .unknown }
        if !spellings.isEmpty, spellings.has(value.description) { value = spellings[value.description] }
        if let conversion { value = try conversion.fieldValue(of: value, for: field.type) }
        value = try field.coerce(value)
        if let possible, let number = value.number, !possible.contains(number) {
            throw TypeMismatch("cannot be \(value)")
        }
        return value
    }

    /// `85`, `85.0` and `"85.00"` are the same reading.
    private func isNoReading(_ raw: Value) -> Bool {
        guard !noReadings.isEmpty else { return false }
        let number = try? ValueType.number.coerce(raw)
        return noReadings.contains { $0 == number || $0.description == raw.description }
    }
}

extension [PayloadField] {
    /// These fields as an event lists them.
    public var eventFields: [Field] {
        map(\.field.withoutDefaults)
    }

    package subscript(name: String) -> PayloadField? { indices.first { self[$0].field.name == name }.map { self[$0] } }
}
