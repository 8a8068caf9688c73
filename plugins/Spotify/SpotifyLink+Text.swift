import Networking

extension SpotifyLink {
    /// Longer words are not links, which keeps the work linear in the text.
    private static let wordLimit = 2048
    private static let linkLimit = 100
    private static let schemes = ["https://", "http://"]
    private static let bareStarts = ["spotify:"] + playerHosts + shortHosts

    /// The first hundred different links in chat text, Markdown or HTML, in order.
    public static func all(in text: String) -> [SpotifyLink] {
        var links: [SpotifyLink] = []
        for word in withoutLabels(Array(text.unicodeScalars)).split(whereSeparator: endsWord) {
            guard links.count < linkLimit else { break }
            guard word.count <= wordLimit, let start = start(in: word) else { continue }
            var candidate = word[start...]
            while let last = candidate.last, ".!?:;)'_~".unicodeScalars.contains(last) { candidate.removeLast() }
            let unescaped = String(String.UnicodeScalarView(candidate)).replacing("&amp;", with: "&")
            if let link = SpotifyLink(unescaped), !links.contains(link) { links.append(link) }
        }
        return links
    }

    private static func endsWord(_ scalar: Unicode.Scalar) -> Bool {
        guard scalar.isASCII else { return !scalar.properties.isAlphabetic }
        return scalar.value <= 0x20 || "<>[]{}\"|`*,\u{7F}".unicodeScalars.contains(scalar)
    }

    /// Where a link begins. What follows a slash is part of some other address, so the search ends there.
    private static func start(in word: ArraySlice<Unicode.Scalar>) -> Int? {
        let bytes = word.flatMap { $0.isASCII ? Array(String($0).lowercased().utf8) : [0] }
        for index in bytes.indices.prefix(while: { bytes[$0] != UInt8(ascii: "/") }) {
            let before = index > 0 ? bytes[index - 1] : 0
            guard !before.isASCIIAlphanumeric else { continue }
            let starts = ".@-_".utf8.contains(before) ? schemes : schemes + bareStarts
            if starts.contains(where: { bytes[index...].starts(with: $0.utf8) }) { return word.startIndex + index }
        }
        return nil
    }

    /// Drops the labels of `<LINK|label>` and `[label](LINK)`, which may name something else than the link does.
    private static func withoutLabels(_ scalars: [Unicode.Scalar]) -> [Unicode.Scalar] {
        var kept: [Unicode.Scalar] = []
        // Where in `kept` the `<`, `|` and `[` stand that are still open.
        var angle: Int?
        var bar: Int?
        var square: Int?
        for (index, scalar) in scalars.enumerated() {
            var label: Int?
            switch scalar {
            case "<":
                angle = kept.count
                bar = nil
            case "|" where bar == nil && angle != nil: bar = kept.count
            case " " where bar == nil: angle = nil
            case ">":
                label = bar
                angle = nil
                bar = nil
            case "[": square = kept.count
            case "]":
                label = scalars.dropFirst(index + 1).first == "(" ? square : nil
                square = nil
            default: break
            }
            if let label, label < kept.count { kept.removeSubrange(label...) }
            kept.append(scalar)
        }
        return kept
    }
}
