extension UnsafeBufferPointer<UInt8> {
    /// Where `part` first stands at or after `start`. Zeros are bytes like any other.
    ///
    /// It takes linear time whatever the two are, which matters since both may come from a device.
    package func offset(of part: UnsafeBufferPointer<UInt8>, from start: Int = 0) -> Int? {
        guard let base = baseAddress, let wanted = part.baseAddress, part.count <= count - start,
            let found = latch_memmem(base + start, count - start, wanted, part.count)
        else { return nil }
        return UnsafeRawPointer(found) - UnsafeRawPointer(base)
    }
}

extension String {
    /// The pieces between occurrences of `separator`, at most `limit` of them.
    package func pieces(around separator: String, limit: Int = .max) -> [String] {
        guard !separator.isEmpty else { return [self] }
        return withBytes(and: separator) { bytes, separator in
            var pieces: [String] = []
            var start = 0
            while pieces.count + 1 < limit, let end = bytes.offset(of: separator, from: start) {
                pieces.append(String(decoding: bytes[start..<end], as: UTF8.self))
                start = end + separator.count
            }
            pieces.append(String(decoding: bytes[start...], as: UTF8.self))
            return pieces
        }
    }

    /// Nil if the result would have more than `limit` bytes, which is known before it is made.
    package func replacing(_ mark: String, with value: String, limit: Int) -> String? {
        let pieces = pieces(around: mark)
        let size = utf8.count + (pieces.count - 1) * (value.utf8.count - mark.utf8.count)
        return size <= limit ? pieces.joined(separator: value) : nil
    }

    /// Whether the bytes of `part` stand in this text.
    package func includes(_ part: String) -> Bool {
        part.isEmpty || withBytes(and: part) { bytes, part in bytes.offset(of: part) != nil }
    }

    private func withBytes<Result>(
        and other: String, _ body: (UnsafeBufferPointer<UInt8>, UnsafeBufferPointer<UInt8>) -> Result
    ) -> Result {
        var text = self
        var other = other
        return text.withUTF8 { bytes in other.withUTF8 { body(bytes, $0) } }
    }
}
