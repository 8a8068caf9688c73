/// The first line and the headers of an HTTP/1 message, for the two protocols that speak it on a raw stream.
public struct HTTPHead: Sendable, Equatable {
    public var startLine: String
    /// Names are in lower case. Of a repeated name the last counts.
    public var headers: [String: String] = [:]
    /// Its bytes, the blank line included.
    public var length: Int

    /// Nil until `bytes` hold the blank line that ends a head.
    public init?(_ bytes: [UInt8]) {
        let ending: [UInt8] = [13, 10, 13, 10]
        guard let end = bytes.indices.first(where: { bytes[$0] == 13 && bytes[$0...].starts(with: ending) }) else {
            return nil
        }
        let lines = bytes[..<end].split { $0 == 13 || $0 == 10 }
        startLine = String(decoding: lines.first ?? [], as: UTF8.self)
        length = end + ending.count
        for line in lines.dropFirst() {
            let name = line.prefix { $0 != UInt8(ascii: ":") }
            var value = line.dropFirst(name.count + 1).drop { $0 == 32 || $0 == 9 }
            while value.last == 32 || value.last == 9 { value = value.dropLast() }
            headers[String(decoding: name, as: UTF8.self).lowercased()] = String(decoding: value, as: UTF8.self)
        }
    }
}
