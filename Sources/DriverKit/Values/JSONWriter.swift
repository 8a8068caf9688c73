/// Builds JSON in a byte buffer, for output that is written too often to go through `Value` first.
public struct JSONWriter: Sendable {
    public private(set) var bytes: [UInt8] = []
    /// Whether a space follows each colon and comma, as in output that people read.
    public let spaced: Bool
    private var needsComma = false

    public init(spaced: Bool = false) { self.spaced = spaced }

    public var text: String { String(decoding: bytes, as: UTF8.self) }

    public mutating func reset() {
        bytes.removeAll(keepingCapacity: bytes.capacity <= 1 << 18)
        needsComma = false
    }

    public mutating func beginObject() { open("{") }
    public mutating func endObject() { close("}") }
    public mutating func beginList() { open("[") }
    public mutating func endList() { close("]") }

    /// Ends one line of JSON Lines.
    public mutating func endLine() {
        put("\n")
        needsComma = false
    }

    /// Starts a member; its value is the next thing written. The name must need no escapes.
    public mutating func key(_ name: StaticString) {
        separate()
        put("\"")
        bytes.append(contentsOf: UnsafeBufferPointer(start: name.utf8Start, count: name.utf8CodeUnitCount))
        put("\"")
        endKey()
    }

    public mutating func member(_ name: StaticString, _ value: Value) {
        key(name)
        write(value)
    }

    public mutating func member(_ name: StaticString, text: String) {
        key(name)
        write(text: text)
    }

    public mutating func member(_ name: StaticString, integer: Int64) {
        key(name)
        separate()
        writeDigits(of: integer)
    }

    /// Durations, times and instants are written as text, and unknown as `null`.
    public mutating func write(_ value: Value) {
        switch value {
        case .text(let text): write(text: text)
        case .duration, .time: write(text: value.description)
        case .list(let values):
            beginList()
            for value in values { write(value) }
            endList()
        case .map(let fields):
            beginObject()
            for (name, value) in fields {
                write(text: name)
                endKey()
                write(value)
            }
            endObject()
        case .instant(let instant):
            separate()
            put("\"")
            writeDigits(of: instant)
            put("\"")
        case .number(let number) where number.isFinite:
            separate()
            if abs(number) < 1e18, let whole = Int64(exactly: number) {
                writeDigits(of: whole)
            } else {
                var text = number.description
                text.withUTF8 { bytes.append(contentsOf: $0) }
            }
        case .bool(let flag): writeWord(flag ? "true" : "false")
        case .unknown, .number: writeWord("null")
        }
    }

    public mutating func write(text: String) {
        separate()
        put("\"")
        var text = text
        text.withUTF8 { source in
            guard source.contains(where: Self.needsEscape) else { return bytes.append(contentsOf: source) }
            for byte in source { writeEscaped(byte) }
        }
        put("\"")
    }

    mutating func writeDigits(of instant: Instant) {
        let time = CivilTime(instant)
        if (0..<1000).contains(time.year) {
            bytes += time.year.padded(to: 4).utf8
        } else {
            writeDigits(of: Int64(time.year))
        }
        writePair(time.month, after: "-")
        writePair(time.day, after: "-")
        writePair(time.hour, after: "T")
        writePair(time.minute, after: ":")
        writePair(time.second, after: ":")
        if time.millisecond != 0 {
            writePair(time.millisecond / 10, after: ".")
            bytes.append(UInt8(48 + time.millisecond % 10))
        }
        put("Z")
    }

    private static func needsEscape(_ byte: UInt8) -> Bool {
        byte < 0x20 || byte == 0x22 || byte == 0x5C || byte == 0x7F
    }

    private mutating func writeEscaped(_ byte: UInt8) {
        switch byte {
        case 0x22, 0x5C: bytes += [0x5C, byte]
        case 0x0A: bytes += "\\n".utf8
        case 0x0D: bytes += "\\r".utf8
        case 0x09: bytes += "\\t".utf8
        case ..<0x20, 0x7F: bytes += "\\u00\([byte].hex)".utf8
        default: bytes.append(byte)
        }
    }

    private mutating func writePair(_ number: Int, after mark: Unicode.Scalar) {
        put(mark)
        bytes.append(UInt8(48 + number / 10))
        bytes.append(UInt8(48 + number % 10))
    }

    private mutating func writeDigits(of number: Int64) {
        if number < 0 { put("-") }
        withUnsafeTemporaryAllocation(of: UInt8.self, capacity: 20) { digits in
            var (left, start) = (number.magnitude, digits.count)
            repeat {
                start -= 1
                digits[start] = UInt8(48 + left % 10)
                left /= 10
            } while left > 0
            bytes.append(contentsOf: UnsafeBufferPointer(rebasing: digits[start...]))
        }
    }

    private mutating func writeWord(_ word: StaticString) {
        separate()
        bytes.append(contentsOf: UnsafeBufferPointer(start: word.utf8Start, count: word.utf8CodeUnitCount))
    }

    private mutating func open(_ mark: Unicode.Scalar) {
        separate()
        put(mark)
        needsComma = false
    }

    private mutating func close(_ mark: Unicode.Scalar) {
        put(mark)
        needsComma = true
    }

    private mutating func endKey() {
        put(":")
        if spaced { put(" ") }
        needsComma = false
    }

    private mutating func separate() {
        if needsComma {
            put(",")
            if spaced { put(" ") }
        }
        needsComma = true
    }

    private mutating func put(_ mark: Unicode.Scalar) { bytes.append(UInt8(truncatingIfNeeded: mark.value)) }
}

extension Value {
    /// Compact JSON.
    public var json: String { String(decoding: jsonBytes, as: UTF8.self) }

    public var jsonBytes: [UInt8] {
        var writer = JSONWriter()
        writer.write(self)
        return writer.bytes
    }
}
