import DriverKit
import Networking

/// The first thing that a board says on a connection: an HTTP request, or the greeting of its push socket.
public enum BoardOpening: Sendable, Equatable {
    case request(BoardRequest)
    case push(installation: String, appID: String)
    case malformed(String)

    /// A board's own buffer holds 1,024 bytes, and the Unix client's twice that.
    public static let sizeLimit = 8192

    /// Nil while more bytes are needed. Parsing is pure.
    public init?(_ bytes: [UInt8]) {
        let bounded = Array(bytes.prefix(Self.sizeLimit))
        let parsed = bytes.first == UInt8(ascii: "{") ? Self.greeting(in: bounded) : Self.request(in: bounded)
        guard parsed != nil || bytes.count >= Self.sizeLimit else { return nil }
        self = parsed ?? .malformed("it is longer than \(Self.sizeLimit) bytes")
    }

    private static func greeting(in bytes: [UInt8]) -> Self? {
        guard let end = bytes.firstIndex(of: 10) else { return nil }
        guard let greeting = try? Value(json: Array(bytes[..<end])), let id = greeting["installation_id"].text else {
            return .malformed("the push greeting has no installation_id")
        }
        return .push(installation: id.lowercased(), appID: greeting["oauth_key"].text ?? "")
    }

    private static func request(in bytes: [UInt8]) -> Self? {
        if let first = bytes.first, !first.isASCIIAlphanumeric {
            return .malformed(first == 0x16 ? "it speaks TLS, but 'tls' is false" : "it is not HTTP")
        }
        guard let head = HTTPHead(bytes) else { return nil }
        // The Unix client does not encode its query, so the target may hold spaces.
        let words = head.startLine.split(separator: " ")
        guard words.count >= 3, words.last?.hasPrefix("HTTP/1.") == true else { return .malformed("it is not HTTP") }
        guard head.headers["transfer-encoding"] == nil, let length = UInt32(head.headers["content-length"] ?? "0")
        else {
            return .malformed("the body needs a Content-Length")
        }
        guard head.length + Int(length) <= sizeLimit else { return .malformed("it is longer than \(sizeLimit) bytes") }
        let body = bytes.dropFirst(head.length).prefix(Int(length))
        guard body.count == length else { return nil }
        let target = words.dropFirst().dropLast().joined(separator: " ")
        let path = target.prefix { $0 != "?" }
        return .request(
            BoardRequest(
                method: String(words[0]), path: path.split(separator: "/").map(String.init),
                query: Form.decode(target.dropFirst(path.count + 1)), headers: head.headers,
                body: (try? Value(json: Array(body))) ?? .unknown))
    }
}

/// A call to Parse's REST API.
public struct BoardRequest: Sendable, Equatable {
    public var method: String
    public var path: [String]
    public var query: [String: String]
    public var headers: [String: String]
    /// Unknown if there is none or it is not JSON.
    public var body: Value

    var installation: String? { headers["x-parse-installation-id"]?.lowercased() }
    var token: String? { headers["x-parse-session-token"] }
    var isFromUnixClient: Bool { headers["x-parse-client-version"]?.hasPrefix("c-embedded") == true }

    /// The path without the API's version.
    var resource: [String] { Array(path.dropFirst(path.first == "1" ? 1 : 0)) }

    /// The installation that a lookup asks about or a registration names.
    var subject: String? {
        let named = method == "GET" ? try? Value(json: query["where"] ?? "") : body
        return named?["installationId"].text.flatMap { Self.isInstallationID($0) ? $0 : nil }
    }

    static func isInstallationID(_ text: String) -> Bool {
        text.utf8.count == 36 && text.utf8.allSatisfy { $0.isASCIIAlphanumeric || $0 == UInt8(ascii: "-") }
    }
}
