/// Cuts a stream of bytes into lines, holding no more than one line's limit.
package struct LineBuffer: Sendable {
    package struct Line: Sendable, Equatable {
        package var bytes: [UInt8] = []
        /// Whether the line went on past the limit. The rest of it is lost.
        package var isCut = false
    }

    private let limit: Int
    private var current = Line()

    package init(limit: Int) { self.limit = limit }

    /// The lines that these bytes complete, without their line feeds and without the empty ones.
    package mutating func append(_ bytes: ArraySlice<UInt8>) -> [Line] {
        var lines: [Line] = []
        for (index, piece) in bytes.split(separator: 10, omittingEmptySubsequences: false).enumerated() {
            if index > 0, let line = finish() { lines.append(line) }
            let room = limit - current.bytes.count
            current.bytes += piece.prefix(room)
            if piece.count > room { current.isCut = true }
        }
        return lines
    }

    /// What has come since the last line feed, if anything.
    package mutating func finish() -> Line? {
        defer { current = Line() }
        return current.bytes.isEmpty ? nil : current
    }
}
