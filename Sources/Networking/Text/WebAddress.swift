import CCurl
import Support

/// A host and a port.
public struct Endpoint: Sendable, Hashable, CustomStringConvertible {
    /// A name or an address; an IPv6 address has no brackets.
    public var host: String
    public var port: Int

    public init(host: String, port: Int) {
        self.host = host
        self.port = port
    }

    /// Reads `host:port` or `[::1]:port`.
    public init?(_ text: String) {
        guard !text.utf8.contains(where: "@/?#".utf8.contains), let address = WebAddress("tcp://" + text),
            let port = address.port
        else { return nil }
        self.init(host: address.host, port: port)
    }

    public var description: String { "\(bracketed(host)):\(port)" }
}

/// A URL with a host: `scheme://user:password@host:port/path?query#fragment`.
public struct WebAddress: Sendable, Hashable, CustomStringConvertible {
    /// In lower case.
    public var scheme: String
    /// Decoded.
    public var user: String?
    /// Decoded.
    public var password: String?
    /// In lower case; an IPv6 address has no brackets.
    public var host: String
    /// Nil unless it was written.
    public var port: Int?
    /// As written, so still percent-encoded. Empty, or starting with `/`.
    public var path: String
    /// As written, without the `?`.
    public var query: String?
    /// As written, without the `#`.
    public var fragment: String?

    /// Nil for anything with a space or a control character, so that no part can end a line of a protocol.
    public init?(_ text: String) {
        guard let written = WrittenURL(text), let url = CurlURL(written.unambiguous) else { return nil }
        self.init(url)
        if !written.hasPath { path = "" }
    }

    private init?(_ url: borrowing CurlURL) {
        guard let scheme = url.part(CURLUPART_SCHEME), let name = url.part(CURLUPART_HOST) else { return nil }
        let isIPv6 = name.hasPrefix("[")
        let zone = url.part(CURLUPART_ZONEID).map { "%" + $0 } ?? ""
        let host = isIPv6 ? String(name.dropFirst().dropLast()) + zone : name
        let marks = isIPv6 ? ":.%" : "-._"
        guard host.utf8.allSatisfy({ $0.isASCIIAlphanumeric || marks.utf8.contains($0) }) else { return nil }
        self.scheme = scheme.lowercased()
        self.host = host.lowercased()
        user = url.part(CURLUPART_USER)?.percentDecoded
        password = url.part(CURLUPART_PASSWORD)?.percentDecoded
        port = url.part(CURLUPART_PORT).flatMap { Int($0) }
        path = url.part(CURLUPART_PATH) ?? ""
        query = url.part(CURLUPART_QUERY)
        fragment = url.part(CURLUPART_FRAGMENT)
    }

    /// Whether the scheme is `https` or `wss`.
    public var isSecure: Bool { scheme == "https" || scheme == "wss" }

    /// Where to connect, with the web's ports as the default.
    public var endpoint: Endpoint { Endpoint(host: host, port: port ?? (isSecure ? 443 : 80)) }

    /// The host and any port, as in a `Host` header.
    public var authority: String { bracketed(host) + (port.map { ":\($0)" } ?? "") }

    public var origin: String { "\(scheme)://\(authority)" }

    /// The path and the query, as in a request's first line.
    public var target: String { (path.isEmpty ? "/" : path) + (query.map { "?" + $0 } ?? "") }

    /// The `Authorization` header for the user and the password, if there is a user.
    public var basicAuthorization: String? { user.map { Self.basicAuthorization(user: $0, password: password ?? "") } }

    package static func basicAuthorization(user: String, password: String) -> String {
        "Basic " + "\(user):\(password)".utf8.base64
    }

    public var queryItems: [String: String] { Form.decode(query ?? "") }

    /// Without the user, the password and the fragment.
    public var description: String { origin + target }

    /// The address that a link or a redirect on this page leads to.
    public func resolving(_ reference: String) -> WebAddress? {
        // libcurl takes these two for the page's folder.
        if reference.isEmpty || reference.hasPrefix("#") { return WebAddress(description + reference) }
        guard let url = CurlURL(description, followedBy: [reference]) else { return nil }
        return url.part(CURLUPART_URL).flatMap { WebAddress($0) }
    }
}

private func bracketed(_ host: String) -> String { host.contains(":") ? "[\(host)]" : host }

/// What is checked before libcurl reads a URL, since it forgives slips that may hide where a request goes.
private struct WrittenURL {
    /// With each `@` of the user and the password escaped, as people seldom do.
    let unambiguous: String
    let hasPath: Bool

    init?(_ text: String) {
        let halves = text.pieces(around: "://", limit: 2)
        guard halves.count == 2, !halves[0].utf8.contains(where: ":/".utf8.contains),
            text.utf8.allSatisfy({ $0 > 0x20 && $0 != 0x7F })
        else { return nil }
        let authority = String(decoding: halves[1].utf8.prefix { !"/?#".utf8.contains($0) }, as: UTF8.self)
        let rest = halves[1].utf8.dropFirst(authority.utf8.count)
        // Browsers read a backslash as a slash, and would see another host than we do.
        guard !authority.isEmpty, !authority.hasSuffix(":"), !authority.includes("\\") else { return nil }
        var login = authority.pieces(around: "@")
        let server = login.removeLast()
        let escaped = login.isEmpty ? server : login.joined(separator: "%40") + "@" + server
        unambiguous = halves[0] + "://" + escaped + String(decoding: rest, as: UTF8.self)
        hasPath = rest.first == UInt8(ascii: "/")
    }
}
