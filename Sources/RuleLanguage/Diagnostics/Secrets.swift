import DriverKit
import Support

/// Finds a home's secrets in text. Whatever hides them, from logs to the editor, finds them with this.
public struct Secrets: Sendable {
    /// One way in which a secret may be written.
    public struct Spelling: Sendable {
        public enum Style: String, Sendable {
            case plain
            /// Inside a JSON string, as payloads and traces have it.
            case json
            /// Inside YAML's single quotes.
            case yaml
        }

        public let secret: String
        public let style: Style
        public let text: String
        fileprivate let bytes: [UInt8]

        fileprivate init(_ secret: String, style: Style) {
            self.secret = secret
            self.style = style
            switch style {
            case .plain: text = secret
            case .json: text = String(decoding: Value.text(secret).jsonBytes.dropFirst().dropLast(), as: UTF8.self)
            case .yaml: text = secret.pieces(around: "'").joined(separator: "''")
            }
            bytes = Array(text.utf8)
        }
    }

    public struct Match {
        public let spelling: Spelling
        /// In bytes.
        fileprivate let range: Range<Int>

        /// False for the start of a secret in a value that was cut short with `…`.
        public var isWhole: Bool { range.count == spelling.bytes.count }
    }

    private typealias Bytes = UnsafeBufferPointer<UInt8>

    /// In bytes. A shorter one would match ordinary words, and so be given away by what is missing.
    private static let shortest = 4
    /// How far from a match the ends of a name are looked for.
    private static let longestName = 128
    private static let ellipsis = Array("…".utf8)

    /// Longest first, so that a secret which contains another goes whole.
    public let spellings: [Spelling]
    private let publicWords: Set<String>

    /// - Parameters:
    ///   - values: The secrets.
    ///   - publicWords: Names and choices, which are never matched: hiding one would break what reads it, and would
    ///     only show which word the secret is.
    public init(_ values: some Sequence<String>, sparing publicWords: Set<String> = []) {
        self.publicWords = publicWords
        let hidden = Set(values).filter { $0.utf8.count >= Self.shortest && !publicWords.contains($0) }
        spellings = hidden.sorted().flatMap(Self.spellings).sorted { $0.bytes.count > $1.bytes.count }
    }

    public var isEmpty: Bool { spellings.isEmpty }

    /// - Parameters:
    ///   - text: May hold any character, a zero too.
    ///   - findsCutOnes: Whether to replace the start of a secret before a `…` as well.
    ///   - replacement: Gives what stands in for a match. It is not searched again.
    /// - Returns: The text with every match replaced.
    public func replacing(in text: String, findsCutOnes: Bool = false, with replacement: (Match) -> String) -> String {
        guard !isEmpty, text.utf8.count >= Self.shortest else { return text }
        var searched = text
        return searched.withUTF8 { bytes in
            let found = wholeMatches(in: bytes) + (findsCutOnes ? cutMatches(in: bytes) : [])
            guard !found.isEmpty, !publicWords.contains(text) else { return text }
            var result = ""
            var end = 0
            for match in Self.withoutOverlaps(found, textLength: bytes.count) where !isInName(match.range, of: bytes) {
                result += String(decoding: bytes[end..<match.range.lowerBound], as: UTF8.self)
                result += replacement(match)
                end = match.range.upperBound
            }
            return result + String(decoding: bytes[end...], as: UTF8.self)
        }
    }

    private static func spellings(of secret: String) -> [Spelling] {
        let escaped = [Spelling(secret, style: .json), Spelling(secret, style: .yaml)]
        return [Spelling(secret, style: .plain)] + escaped.filter { $0.text != secret }
    }

    private static func offsets(of part: [UInt8], in bytes: Bytes) -> [Int] {
        part.withUnsafeBufferPointer { part in
            var offsets: [Int] = []
            var start = 0
            while let offset = bytes.offset(of: part, from: start) {
                offsets.append(offset)
                start = offset + part.count
            }
            return offsets
        }
    }

    private func wholeMatches(in bytes: Bytes) -> [Match] {
        spellings.flatMap { spelling in
            Self.offsets(of: spelling.bytes, in: bytes).map { start in
                Match(spelling: spelling, range: start..<start + spelling.bytes.count)
            }
        }
    }

    private func cutMatches(in bytes: Bytes) -> [Match] {
        Self.offsets(of: Self.ellipsis, in: bytes).flatMap { end in
            spellings.compactMap { spelling in
                let lengths = stride(from: min(end, spelling.bytes.count - 1), through: Self.shortest, by: -1)
                let length = lengths.first { spelling.bytes.starts(with: bytes[(end - $0)..<end]) }
                return length.map { Match(spelling: spelling, range: (end - $0)..<end) }
            }
        }
    }

    /// In the order of the text. Of two that overlap, the longer stays.
    private static func withoutOverlaps(_ matches: [Match], textLength: Int) -> [Match] {
        var isTaken = [Bool](repeating: false, count: textLength)
        var kept: [Match] = []
        for match in matches.sorted(by: { $0.range.count > $1.range.count }) {
            guard !isTaken[match.range].contains(true) else { continue }
            for index in match.range { isTaken[index] = true }
            kept.append(match)
        }
        return kept.sorted { $0.range.lowerBound < $1.range.lowerBound }
    }

    /// Whether the range is part of a longer public word, as `home` is of `at_home`.
    private func isInName(_ range: Range<Int>, of bytes: Bytes) -> Bool {
        guard !publicWords.isEmpty else { return false }
        func isNamePart(_ byte: UInt8) -> Bool { byte.isASCIIAlphanumeric || byte == UInt8(ascii: "_") || byte >= 0x80 }
        let before = bytes[..<range.lowerBound].suffix(Self.longestName).reversed().prefix(while: isNamePart).count
        let after = bytes[range.upperBound...].prefix(Self.longestName).prefix(while: isNamePart).count
        let word = bytes[(range.lowerBound - before)..<(range.upperBound + after)]
        return publicWords.contains(String(decoding: word, as: UTF8.self))
    }
}
