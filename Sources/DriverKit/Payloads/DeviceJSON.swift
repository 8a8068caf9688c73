/// Rewrites what devices take for JSON into what the parser takes, so that one odd value spoils no other.
package enum DeviceJSON {
    static let nonNumbers = ["nan", "-nan", "inf", "-inf", "infinity", "-infinity", "ovf"]

    /// A double holds every whole number of up to this many digits.
    private static let exactDigits = 15
    private static let quote = UInt8(ascii: "\"")
    private static let backslash = UInt8(ascii: "\\")
    private static let replacement = Array("\u{FFFD}".utf8)
    /// The length of `\u0000`.
    private static let unicodeEscapeLength = 6

    static func mayHaveLongIntegers(_ bytes: [UInt8]) -> Bool {
        var digits = 0
        var isFraction = false
        for byte in bytes {
            if byte.isASCIIDigit {
                digits += 1
                if digits > exactDigits, !isFraction { return true }
            } else {
                digits = 0
                isFraction = byte == UInt8(ascii: ".")
            }
        }
        return false
    }

    /// Reads a server's message, and mends it only if the parser refuses it as it is.
    package static func parse(_ text: String, itemLimit: Int) throws(JSONError) -> Value {
        if let document = try? Value(json: text, itemLimit: itemLimit) { return document }
        return try Value(json: mended(Array(text.utf8)), itemLimit: itemLimit)
    }

    static func mended(_ bytes: [UInt8]) -> [UInt8] {
        var rest = Array(DevicePayload.text(of: bytes).utf8)[...]
        var result: [UInt8] = []
        result.reserveCapacity(rest.count)
        while let byte = rest.first {
            if byte == quote {
                copyText(from: &rest, to: &result)
            } else if isWordByte(byte) {
                let word = rest.prefix(while: isWordByte)
                result += mended(word: String(decoding: word, as: UTF8.self)).utf8
                rest = rest.dropFirst(word.count)
            } else {
                result.append(rest.removeFirst())
            }
        }
        return result
    }

    private static func isWordByte(_ byte: UInt8) -> Bool { byte.isASCIIAlphanumeric || "+-.".utf8.contains(byte) }

    /// A number or a bare word.
    private static func mended(word: String) -> String {
        if nonNumbers.contains(word.lowercased()) { return "null" }
        guard let number = Double(word) else { return word }
        let digits = word.trimmingPrefix("-").utf8
        if digits.count > exactDigits, digits.allSatisfy(\.isASCIIDigit), Value.format(number) != word {
            return "\"\(word)\""
        }
        return number.isFinite ? word : "null"
    }

    /// Copies from one quote to the next.
    private static func copyText(from rest: inout ArraySlice<UInt8>, to result: inout [UInt8]) {
        result.append(rest.removeFirst())
        while let byte = rest.first {
            if byte == backslash {
                copyEscape(from: &rest, to: &result)
                continue
            }
            rest.removeFirst()
            if byte < UInt8(ascii: " ") {
                result += "\\u00\([byte].hex)".utf8
            } else {
                result.append(byte)
            }
            if byte == quote { return }
        }
    }

    /// The parser refuses half a surrogate pair, and a zero in a key.
    private static func copyEscape(from rest: inout ArraySlice<UInt8>, to result: inout [UInt8]) {
        var length = 2
        if let unit = escapedUnit(at: rest) {
            let next = escapedUnit(at: rest.dropFirst(unicodeEscapeLength)) ?? 0
            let isPair = UTF16.isLeadSurrogate(unit) && UTF16.isTrailSurrogate(next)
            guard isPair || (unit != 0 && !UTF16.isSurrogate(unit)) else {
                result += replacement
                rest = rest.dropFirst(unicodeEscapeLength)
                return
            }
            length = isPair ? 2 * unicodeEscapeLength : unicodeEscapeLength
        }
        result += rest.prefix(length)
        rest = rest.dropFirst(length)
    }

    private static func escapedUnit(at bytes: ArraySlice<UInt8>) -> UInt16? {
        guard bytes.starts(with: "\\u".utf8), bytes.count >= unicodeEscapeLength else { return nil }
        return UInt16(String(decoding: bytes.prefix(unicodeEscapeLength).dropFirst(2), as: UTF8.self), radix: 16)
    }
}
