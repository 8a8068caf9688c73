extension StringProtocol {
    /// Without white space at either end.
    public var trimmed: String {
        guard let first = firstIndex(where: { !$0.isWhitespace }), let last = lastIndex(where: { !$0.isWhitespace })
        else { return "" }
        return String(self[first...last])
    }

    /// Whether this is letters, digits and `_`, not starting with a digit: the form of every name in a home.
    public var isName: Bool { String(self).hasFormOfName }

    /// Safe for one line of a log or a terminal: control characters are spelled out.
    public var printable: String {
        // 0xC2 leads the controls above ASCII.
        var whole = String(self)
        guard whole.withUTF8({ $0.contains { $0 < 0x20 || $0 == 0x7F || $0 == 0xC2 } }) else { return whole }
        var result = ""
        for scalar in unicodeScalars {
            if scalar.value < 0x20 || (0x7F...0x9F).contains(scalar.value) {
                result +=
                    scalar.value < 0x80 && scalar.properties.isWhitespace
                    ? scalar.escaped(asASCII: true) : "\\x" + [UInt8(scalar.value)].hex
            } else {
                result.unicodeScalars.append(scalar)
            }
        }
        return result
    }
}

extension String {
    /// In quotes, and short enough for a message.
    package var quoted: String { "'\(prefix(60))\(dropFirst(60).isEmpty ? "" : "…")'" }
}

extension Int {
    /// Decimal digits with zeros in front.
    public func padded(to width: Int) -> String {
        let digits = String(self)
        return digits.utf8.count >= width ? digits : String(repeating: "0", count: width - digits.utf8.count) + digits
    }
}

extension String {
    /// Several times faster than going through `UnicodeScalarView`, which counts for the lexer.
    package init(scalars: some Collection<Unicode.Scalar>) {
        let size = scalars.reduce(0) { $0 + UTF8.width($1) }
        self.init(unsafeUninitializedCapacity: size) { buffer in
            var end = 0
            for scalar in scalars {
                UTF8.encode(scalar) { byte in
                    buffer[end] = byte
                    end += 1
                }
            }
            return end
        }
    }
}

extension Sequence where Element: Hashable {
    /// In the order of first appearance.
    package var distinct: [Element] {
        var seen = Set<Element>()
        return filter { seen.insert($0).inserted }
    }
}

/// "1 rule", "2 rules".
package func counted(_ count: Int, _ noun: String) -> String { "\(count) \(noun)\(count == 1 ? "" : "s")" }

extension String {
    /// Apart from `isName`, since code that is generic over all kinds of text is several times slower.
    fileprivate var hasFormOfName: Bool {
        guard let odd = utf8.first(where: { !$0.isASCIIAlphanumeric && $0 != UInt8(ascii: "_") }) else {
            return utf8.first?.isASCIIDigit == false
        }
        // Unicode's tables are slow too, and only text that is not ASCII needs them.
        guard !Unicode.ASCII.isASCII(odd), first?.isNumber == false else { return false }
        return allSatisfy { $0 == "_" || $0.isLetter || ($0.isASCII && $0.isNumber) }
    }
}
