/// How much text a service takes at once, and the cutting of longer text to that.
struct TextLimit: Sendable {
    var size: Int
    /// Whether a line break always ends a piece.
    var isOneLine = false
    /// What a character counts for, once it has been escaped.
    var cost: @Sendable (Unicode.Scalar) -> Int = { UTF8.width($0) }

    /// For a service that counts the bytes of the text as JSON has it, with its escapes.
    static func inJSON(bytes: Int) -> TextLimit {
        TextLimit(size: bytes) { "\"\\\n\t".unicodeScalars.contains($0) ? 2 : UTF8.width($0) }
    }

    /// Removes the next piece from `rest`; nil when only white space is left. It ends at a space if there is one in
    /// its second half, and otherwise between characters.
    func cut(from rest: inout Substring) -> String? {
        while !rest.isEmpty {
            let piece = cutStretch(from: &rest)
            if !piece.allSatisfy(\.isWhitespace) { return String(piece) }
        }
        return nil
    }

    private func cutStretch(from rest: inout Substring) -> Substring {
        var used = 0
        var end = rest.startIndex
        var space: String.Index?
        while end < rest.endIndex, !(isOneLine && rest[end].isNewline) {
            if rest[end].isWhitespace, used >= size / 2 { space = end }
            used += rest[end].unicodeScalars.reduce(0) { $0 + cost($1) }
            guard used <= size else {
                end = space ?? (end > rest.startIndex ? end : endOfScalars(in: rest))
                break
            }
            end = rest.index(after: end)
        }
        let piece = Substring(rest.unicodeScalars[..<end])
        rest = Substring(rest.unicodeScalars[end...])
        if rest.first?.isWhitespace == true { rest = rest.dropFirst() }
        return piece
    }

    /// For one character that is larger than a piece, as a letter under a heap of accents can be.
    private func endOfScalars(in text: Substring) -> String.Index {
        var used = 0
        let end = text.unicodeScalars.indices.dropFirst().first { index in
            used += cost(text.unicodeScalars[text.unicodeScalars.index(before: index)])
            return used + cost(text.unicodeScalars[index]) > size
        }
        return end ?? text.endIndex
    }
}

extension String {
    /// Without the control characters that format text or make commands of it, and with plain line breaks.
    var plain: String {
        let lines = split(omittingEmptySubsequences: false, whereSeparator: \.isNewline).map { line in
            line.unicodeScalars.filter { $0.properties.generalCategory != .control || $0 == "\t" }
        }
        return lines.map { String($0) }.joined(separator: "\n").trimmed
    }
}
