import DriverKit

/// A shortcut for the usual line of an events file: a small object of plain values and such objects.
///
/// jansson takes longer over one such line than a dry run may take for the whole event. This gives up on anything
/// else (an escape, a list, an exponent, any fault) and leaves that to jansson, as it does all input from a network.
struct PlainLine {
    private static let memberLimit = 32

    private let bytes: ArraySlice<UInt8>
    private var position = 0

    /// Nil if the line is not that plain; otherwise exactly what `Value(json:)` gives.
    static func value(of line: ArraySlice<UInt8>) -> Value? {
        var scanner = PlainLine(bytes: line, position: line.startIndex)
        guard scanner.take("{"), let fields = scanner.members(isNested: false) else { return nil }
        scanner.skipSpaces()
        return scanner.position == line.endIndex ? .map(fields) : nil
    }

    private var next: UInt8 { position < bytes.endIndex ? bytes[position] : 0 }

    private mutating func members(isNested: Bool) -> Fields? {
        guard !take("}") else { return Fields() }
        var entries: [Fields.Element] = []
        entries.reserveCapacity(4)
        repeat {
            guard entries.count < Self.memberLimit, take("\""), let name = text(), take(":"),
                !entries.contains(where: { $0.name == name }), let value = value(isNested: isNested)
            else { return nil }
            entries.append((name, value))
        } while take(",")
        return take("}") ? Fields(distinct: entries) : nil
    }

    private mutating func value(isNested: Bool) -> Value? {
        if take("\"") { return text().map(Value.text) }
        if take("{") { return isNested ? nil : members(isNested: true).map(Value.map) }
        if next == UInt8(ascii: "-") || next &- 48 < 10 { return number() }
        for (word, value) in [("true", true), ("false", false), ("null", .unknown)] as [(String, Value)]
        where bytes[position...].starts(with: word.utf8) {
            position += word.utf8.count
            return value
        }
        return nil
    }

    /// The rest of a text whose opening quote has been taken.
    private mutating func text() -> String? {
        var (end, highBits) = (position, UInt8(0))
        while end < bytes.endIndex, bytes[end] != UInt8(ascii: "\"") {
            guard bytes[end] >= 0x20, bytes[end] != UInt8(ascii: "\\") else { return nil }
            (end, highBits) = (end + 1, highBits | bytes[end])
        }
        guard end < bytes.endIndex else { return nil }
        defer { position = end + 1 }
        return highBits < 0x80
            ? String(decoding: bytes[position..<end], as: UTF8.self)
            : String(validating: bytes[position..<end], as: UTF8.self)
    }

    /// Up to 15 digits and their power of ten are both exact in a `Double`, so one division rounds correctly.
    private mutating func number() -> Value? {
        let isNegative = take("-")
        let start = position
        var (digits, scale) = (0.0, 1.0)
        while next &- 48 < 10 { (digits, position) = (digits * 10 + Double(next - 48), position + 1) }
        guard position > start, bytes[start] != UInt8(ascii: "0") || position == start + 1 else { return nil }
        if next == UInt8(ascii: ".") {
            position += 1
            while next &- 48 < 10 {
                (digits, scale, position) = (digits * 10 + Double(next - 48), scale * 10, position + 1)
            }
            guard scale > 1 else { return nil }
        }
        return position - start <= 15 ? .number((isNegative ? -digits : digits) / scale) : nil
    }

    private mutating func take(_ mark: Unicode.Scalar) -> Bool {
        skipSpaces()
        guard next == UInt8(ascii: mark) else { return false }
        position += 1
        return true
    }

    private mutating func skipSpaces() { while next == UInt8(ascii: " ") { position += 1 } }
}
