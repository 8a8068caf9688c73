import DriverKit
import Networking

/// Where a device's requests go, and what they carry there.
struct Server: Sendable {
    static let defaultTimeout = Duration.seconds(20)

    /// Whether the device has a `url`. Outside the daemon a secret one has no value.
    let hasURL: Bool
    let timeout: Duration
    let login: (user: String, password: String)?
    private let base: String
    private let origin: String?
    private let caFile: String?
    /// With the login. Names are in lower case.
    private let headers: [String: String]

    init(_ settings: Fields) {
        hasURL = settings.has("url")
        timeout = settings["timeout"].duration ?? Self.defaultTimeout
        base = settings["url"].text ?? ""
        origin = WebAddress(base)?.origin
        caFile = settings["ca_file"].text
        var headers: [String: String] = [:]
        login = settings["user"].text.map { ($0, settings["password"].text ?? "") }
        headers["authorization"] = login.map(WebAddress.basicAuthorization)
        for (name, value) in settings["headers"].map ?? [:] { headers[name.lowercased()] = value.description }
        self.headers = headers
    }

    /// A request without a body. The device's credentials go only to the device's own server.
    func request(_ method: String, _ target: String) -> HTTPClient.Request {
        let isAbsolute = Self.isAbsolute(target)
        var request = HTTPClient.Request(
            method, isAbsolute ? target : url(of: target), timeout: timeout, caFile: caFile)
        if !hasURL || !isAbsolute || WebAddress(target)?.origin == origin { request.headers = headers }
        return request
    }

    static func isAbsolute(_ target: String) -> Bool { target.prefix { $0 != "/" && $0 != "?" }.last == ":" }

    /// A path goes after the base's path, and a query after its query, which may hold a key.
    private func url(of target: String) -> String {
        let basePath = base.prefix { $0 != "?" }
        let targetPath = target.prefix { $0 != "?" }
        var url = String(basePath)
        if !targetPath.isEmpty {
            if url.last != "/" { url += "/" }
            url += targetPath.drop { $0 == "/" }
        }
        let queries = [base[basePath.endIndex...], target[targetPath.endIndex...]].map { $0.dropFirst() }
        let query = queries.filter { !$0.isEmpty }.joined(separator: "&")
        return query.isEmpty ? url : "\(url)?\(query)"
    }
}
