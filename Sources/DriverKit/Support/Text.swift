extension StringProtocol {
    /// Without white space at either end.
    public var trimmed: String {
        guard let first = firstIndex(where: { !$0.isWhitespace }), let last = lastIndex(where: { !$0.isWhitespace })
        else { return "" }
        return String(self[first...last])
    }

    /// Whether this is letters, digits and `_`, not starting with a digit: the form of every name in a home.
    public var isName: Bool {
        // Unicode's tables are slow, and most names need none.
        if utf8.allSatisfy({ ($0 | 32) &- 97 < 26 || $0 &- 48 < 10 || $0 == 95 }) { return utf8.first ?? 0 > 57 }
        guard let first, !first.isNumber else { return false }
        return allSatisfy { $0 == "_" || $0.isLetter || ($0.isASCII && $0.isNumber) }
    }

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

    /// Compares secrets in a time that does not show where they differ.
    public func constantTimeEquals(_ other: some StringProtocol) -> Bool {
        let difference = zip(utf8, other.utf8).reduce(UInt8(0)) { $0 | ($1.0 ^ $1.1) }
        return difference == 0 && utf8.count == other.utf8.count
    }
}

extension Int {
    /// Decimal digits with zeros in front.
    public func padded(to width: Int) -> String {
        let digits = String(self)
        return digits.utf8.count >= width ? digits : String(repeating: "0", count: width - digits.utf8.count) + digits
    }
}

extension Sequence<UInt8> {
    /// Two lower-case hexadecimal digits a byte.
    public var hex: String { map { ($0 < 16 ? "0" : "") + String($0, radix: 16) }.joined() }
}

extension Sequence<String> {
    /// The name that `word` most likely misspells, if any is near enough.
    public func closest(to word: String) -> String? {
        let wanted = Array(word.lowercased().unicodeScalars)
        var best: (name: String, distance: Int)?
        let allowed = Swift.min(3, Swift.max(1, (wanted.count + 1) / 3))
        for name in self where wanted.count <= 128 && abs(name.unicodeScalars.count - wanted.count) <= allowed {
            let distance = editDistance(wanted, Array(name.lowercased().unicodeScalars))
            let isCutShort = distance == best?.distance && name.hasPrefix(word)
            if distance < best?.distance ?? allowed + 1 || isCutShort { best = (name, distance) }
        }
        return best?.name ?? first { wanted.count >= 3 && $0.count >= 2 && ($0.hasPrefix(word) || word.hasPrefix($0)) }
    }

    /// "did you mean 'x'?" for a near miss, else the choices.
    public func hint(for word: String) -> String {
        if let near = closest(to: word) { return "did you mean '\(near)'?" }
        let names = Array(prefix(13))
        guard !names.isEmpty else { return "there are none" }
        return "choose from: " + names.prefix(12).joined(separator: ", ") + (names.count > 12 ? ", …" : "")
    }
}

/// Insertions, deletions, replacements and swaps of neighbours.
private func editDistance(_ left: [Unicode.Scalar], _ right: [Unicode.Scalar]) -> Int {
    var (older, old) = ([Int](), Array(0...right.count))
    for (row, letter) in left.enumerated() {
        var new = [row + 1]
        for (column, other) in right.enumerated() {
            var cost = min(old[column + 1] + 1, new[column] + 1, old[column] + (letter == other ? 0 : 1))
            if row > 0, column > 0, letter == right[column - 1], other == left[row - 1] {
                cost = min(cost, older[column - 1] + 1)
            }
            new.append(cost)
        }
        (older, old) = (old, new)
    }
    return old[right.count]
}

/// "1 rule", "2 rules".
package func counted(_ count: Int, _ noun: String) -> String { "\(count) \(noun)\(count == 1 ? "" : "s")" }
