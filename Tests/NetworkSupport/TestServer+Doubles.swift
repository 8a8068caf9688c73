import DriverKit
import Networking
import TestSupport

extension TestServer {
    public func url(_ scheme: String = "http", _ path: String = "") -> String { "\(scheme)://127.0.0.1:\(port)\(path)" }

    /// What clients must trust to reach a server that was started with TLS.
    public var certificate: String { folder.path + "/certificate.pem" }

    /// Every request that a double has had; see `web_double.py`.
    public func requests() async throws -> [Value] { try await call("GET", "/_/requests").list ?? [] }

    /// What a double's service has accepted.
    public func messages() async throws -> [Value] { try await call("GET", "/_/messages").list ?? [] }

    /// Tells a double how to answer its next requests.
    public func script(_ answer: Value) async throws { try await call("POST", "/_/script", answer) }

    /// Someone else does something on a double's service.
    public func add(_ item: Value) async throws { try await call("POST", "/_/add", item) }

    /// A request in JSON that must succeed.
    @discardableResult
    public func call(_ method: String, _ path: String, _ body: Value? = nil, bearer: String? = nil) async throws
        -> Value
    {
        var request = HTTPClient.Request(method, url("http", path), body: body?.jsonBytes, timeout: .seconds(60))
        request.headers["Authorization"] = bearer.map { "Bearer \($0)" }
        request.bodyLimit = 8 << 20
        let response = try await HTTPClient.send(request)
        guard response.isSuccess else { throw TestFailure("\(path) answered \(response.status): \(response.text)") }
        return try Value(json: response.body)
    }
}
