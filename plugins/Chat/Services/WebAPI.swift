import DriverKit
import Networking

/// Calls to a service that speaks JSON over HTTP.
struct WebAPI: Sendable {
    struct Reply {
        let response: HTTPClient.Response
        /// Unknown if the body is not JSON.
        let json: Value

        var status: Int { response.status }
    }

    /// The service's name, for errors.
    let name: String
    let base: String
    let caFile: String?

    init(_ name: String, _ settings: Fields, defaultURL: String = "") {
        let url = settings["url"].text ?? defaultURL
        self.name = name
        base = url.hasSuffix("/") ? String(url.dropLast()) : url
        caFile = settings["ca_file"].text
    }

    func request(
        _ method: String, _ path: String, query: [(String, String)] = [], headers: [String: String] = [:],
        body: Value? = nil
    )
        -> HTTPClient.Request
    {
        var url = base + path
        if !query.isEmpty { url += (base.contains("?") ? "&" : "?") + Form.encode(query) }
        var request = HTTPClient.Request(method, url, headers: headers, body: body?.jsonBytes, caFile: caFile)
        if body != nil { request.headers["Content-Type"] = "application/json" }
        request.bodyLimit = 8 << 20
        return request
    }

    /// The reply, whatever its status.
    func send(_ request: HTTPClient.Request) async throws(DeliveryError) -> Reply {
        do {
            let response = try await HTTPClient.send(request)
            return Reply(response: response, json: (try? Value(json: response.body)) ?? .unknown)
        } catch {
            throw .interrupted(error.description, mayHaveArrived: error.mayHaveBeenSent)
        }
    }

    /// The JSON of a successful reply.
    @discardableResult
    func call(_ request: HTTPClient.Request) async throws(DeliveryError) -> Value {
        let reply = try await send(request)
        guard reply.response.isSuccess else { throw failure(reply) }
        return reply.json
    }

    /// As `send`, for the listening side: where the service asks for a pause, it makes that and tries again.
    func sendPatiently(_ request: HTTPClient.Request) async throws -> Reply {
        while true {
            let reply = try await send(request)
            guard !reply.response.isSuccess, let pause = failure(reply).retryAfter else { return reply }
            try await Task.sleep(for: max(pause, .milliseconds(100)))
        }
    }

    func callPatiently(_ request: HTTPClient.Request) async throws -> Value {
        let reply = try await sendPatiently(request)
        guard reply.response.isSuccess else { throw failure(reply) }
        return reply.json
    }

    /// A reply other than success, with the service's own words and the pause that it asks for in any of its ways.
    func failure(_ reply: Reply) -> DeliveryError {
        let json = reply.json
        let text = reply.response.text.trimmed
        // A page from a proxy may quote the URL, which can be secret, so plain text counts only if it is one word.
        let said = json["error"].text ?? json["description"].text ?? json["message"].text ?? (text.isName ? text : nil)
        let seconds = [
            json["retry_after"].number, json["parameters"]["retry_after"].number,
            json["retry_after_ms"].number.map { $0 / 1000 },
        ]
        let pauses =
            seconds.compactMap { $0 }.map { Duration.seconds(min(max($0, 0), 86_400)) }
            + [reply.response.retryAfter].compactMap { $0 }
        return .http(
            status: reply.status,
            "\(name) answered \(reply.status)" + (said.map { ": \($0.prefix(200).printable)" } ?? ""),
            retryAfter: pauses.max() ?? (reply.status == 429 ? .seconds(5) : nil))
    }
}

extension Instant {
    /// A service's count of milliseconds since 1970; now if there is no such number.
    init(timestamp: Value, scale: Double = 1) {
        let milliseconds = timestamp.number.map { $0 * scale }.flatMap { (0...1e14).contains($0) ? Int64($0) : nil }
        self = milliseconds.map(Instant.init(milliseconds:)) ?? .now
    }
}
