/// Converts text from one encoding to another, in one piece or many. This is the only code that calls iconv.
package final class Transcoder {
    private let handle: iconv_t
    /// The start of a character whose rest has not come yet.
    private var held: [UInt8] = []

    /// Nil if the system does not know one of the names, such as `ISO-8859-1` or `UTF-16LE`.
    package init?(from source: String, to target: String = "UTF-8") {
        guard Self.isCharsetName(source), Self.isCharsetName(target), let handle = iconv_open(target, source),
            Int(bitPattern: handle) != -1
        else { return nil }
        self.handle = handle
    }

    deinit { iconv_close(handle) }

    /// Nil if the bytes are not of the source's encoding, or if the last piece ends inside a character.
    package func convert(_ piece: [UInt8], isLast: Bool = true) -> [UInt8]? {
        var input = held + piece
        var output: [UInt8] = []
        var unread = input.count
        var failure = E2BIG
        while failure == E2BIG, unread > 0 {
            failure = input.withUnsafeMutableBytes { input in
                var next = input.baseAddress?.assumingMemoryBound(to: CChar.self).advanced(by: input.count - unread)
                return append(to: &output) { iconv(handle, &next, &unread, $0, $1) }
            }
        }
        held = input.suffix(unread)
        let endsInsideACharacter = failure == EINVAL
        guard unread == 0 || (endsInsideACharacter && !isLast) else { return nil }
        // Some encodings keep a letter back to see whether an accent follows.
        if isLast { _ = append(to: &output) { iconv(handle, nil, nil, $0, $1) } }
        return output
    }

    /// Gives a call of iconv room to write in. Returns its error, or zero.
    private func append(
        to output: inout [UInt8],
        _ call: (UnsafeMutablePointer<UnsafeMutablePointer<CChar>?>, UnsafeMutablePointer<Int>) -> Int
    ) -> Int32 {
        withUnsafeTemporaryAllocation(of: CChar.self, capacity: 16_384) { buffer in
            var next = buffer.baseAddress
            var room = buffer.count
            let failure = call(&next, &room) == -1 ? errno : 0
            output += UnsafeRawBufferPointer(start: buffer.baseAddress, count: buffer.count - room)
            return failure
        }
    }

    /// iconv reads an empty name as the locale's encoding, and what follows a slash as options.
    private static func isCharsetName(_ name: String) -> Bool {
        !name.isEmpty && name.utf8.allSatisfy { $0.isASCIIAlphanumeric || "-_.:".utf8.contains($0) }
    }
}
