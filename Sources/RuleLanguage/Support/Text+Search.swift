extension String {
    /// Several times faster than going through `UnicodeScalarView`, which counts for the lexer.
    init(scalars: some Collection<Unicode.Scalar>) {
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

    /// The pieces between occurrences of `separator`, at most `limit` of them. It takes linear time whatever the
    /// two texts are (Knuth-Morris-Pratt), since both may come from a device.
    func pieces(around separator: String, limit: Int = .max) -> [String] {
        let (bytes, needle) = (Array(utf8), Array(separator.utf8))
        guard !needle.isEmpty, needle.count <= bytes.count else { return [self] }
        var fallback = [Int](repeating: 0, count: needle.count)
        func advance(_ matched: Int, over byte: UInt8) -> Int {
            var matched = matched
            while matched > 0, needle[matched] != byte { matched = fallback[matched - 1] }
            return needle[matched] == byte ? matched + 1 : 0
        }
        for index in needle.indices.dropFirst() { fallback[index] = advance(fallback[index - 1], over: needle[index]) }
        var (pieces, start, matched) = ([String](), 0, 0)
        for (index, byte) in bytes.enumerated() where pieces.count + 1 < limit {
            matched = advance(matched, over: byte)
            guard matched == needle.count else { continue }
            pieces.append(String(decoding: bytes[start..<index + 1 - matched], as: UTF8.self))
            (start, matched) = (index + 1, 0)
        }
        return pieces + [String(decoding: bytes[start...], as: UTF8.self)]
    }

    func includes(_ part: String) -> Bool { part.isEmpty || pieces(around: part, limit: 2).count > 1 }
}

extension Sequence where Element: Hashable {
    /// In the order of first appearance.
    var distinct: [Element] {
        var seen = Set<Element>()
        return filter { seen.insert($0).inserted }
    }
}
