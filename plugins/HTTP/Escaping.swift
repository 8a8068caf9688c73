import DriverKit
import Networking

/// Keeps a value within its place in a request.
enum Escaping {
    /// Escaping does not keep a server from resolving `..`.
    static func inURL(_ value: String) throws(DeliveryError) -> String {
        guard value != ".", value != ".." else { throw .refused("a value in a URL may not be . or ..") }
        return value.percentEncoded
    }

    static func inHeader(_ value: String) -> String {
        let space = UInt8(ascii: " ")
        return String(decoding: value.utf8.map { $0 < space || $0 == 0x7F ? space : $0 }, as: UTF8.self)
    }

    /// For a body that is written as text, by the `Content-Type` that it was given.
    static func inBody(_ value: String, ofType contentType: String) -> String {
        let type = contentType.lowercased()
        if type.contains("urlencoded") { return value.percentEncoded }
        if type.contains("json") {
            return String(decoding: Value.text(value).jsonBytes.dropFirst().dropLast(), as: UTF8.self)
        }
        guard type.contains("xml") || type.contains("html") else { return value }
        return value.unicodeScalars.map { "&<>\"'".unicodeScalars.contains($0) ? "&#\($0.value);" : String($0) }
            .joined()
    }
}
