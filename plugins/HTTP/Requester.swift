import DriverKit
import Networking

/// Makes one device's requests. It logs in as the server asks, and follows redirects within that server.
final class Requester: Sendable {
    struct Reply {
        let status: Int
        /// In UTF-8.
        let body: [UInt8]
    }

    private static let redirectLimit = 5
    /// These ask for the same request elsewhere. After any other, the server may have acted, or may want a login.
    private static let repeatingRedirects = [307, 308]
    private static let redirects = [301, 302, 303] + repeatingRedirects

    /// Once set, the password no longer goes out in plain unless it is asked for.
    private let hasSeenDigest = Locked(false)

    /// Any reply but a success is thrown.
    func perform(_ first: HTTPClient.Request, at server: Server, isPoll: Bool) async throws(DeliveryError) -> Reply {
        let deadline = ContinuousClock.now + first.timeout
        let login = Self.login(for: first, at: server)
        var request = first
        var response = try await send(request, login: login, by: deadline)
        for _ in 0..<Self.redirectLimit {
            guard (isPoll ? Self.redirects : Self.repeatingRedirects).contains(response.status),
                let target = Self.target(of: response, from: request.url)
            else { break }
            request.url = target.description
            response = try await send(request, login: login, by: deadline)
        }
        guard response.isSuccess else {
            let advice = (300..<400).contains(response.status) ? ", a redirect; use the address that it leads to" : ""
            throw .http(
                status: response.status, "the server answered \(response.status)\(advice)",
                retryAfter: response.retryAfter)
        }
        return Reply(
            status: response.status, body: ContentType(response.headers["content-type"]).utf8(of: response.body))
    }

    /// Basic goes out unasked, since some servers never ask for it.
    private func send(
        _ request: HTTPClient.Request, login: (user: String, password: String)?, by deadline: ContinuousClock.Instant
    ) async throws(DeliveryError) -> HTTPClient.Response {
        var request = request
        guard let login else { return try await Self.send(request, by: deadline) }
        if !hasSeenDigest.value {
            request.headers["authorization"] = WebAddress.basicAuthorization(user: login.user, password: login.password)
            let response = try await Self.send(request, by: deadline)
            let challenge = response.headers["www-authenticate"] ?? ""
            guard response.status == 401, challenge.lowercased().contains("digest") else { return response }
            hasSeenDigest.withLock { $0 = true }
        }
        request.headers["authorization"] = nil
        request.login = login
        return try await Self.send(request, by: deadline)
    }

    private static func send(_ request: HTTPClient.Request, by deadline: ContinuousClock.Instant)
        async throws(DeliveryError) -> HTTPClient.Response
    {
        var request = request
        request.timeout = deadline - .now
        do {
            return try await HTTPClient.send(request)
        } catch {
            throw .interrupted(error.description, mayHaveArrived: error.mayHaveBeenSent)
        }
    }

    /// The device's own, if the request carries it, or else the one in the URL. A declared `Authorization` has none.
    private static func login(for request: HTTPClient.Request, at server: Server) -> (user: String, password: String)? {
        if let header = request.headers["authorization"] {
            return header == server.login.map(WebAddress.basicAuthorization) ? server.login : nil
        }
        guard let address = WebAddress(request.url), let user = address.user else { return nil }
        return (user, address.password ?? "")
    }

    /// Nil for another server, which must not get the device's credentials.
    private static func target(of redirect: HTTPClient.Response, from url: String) -> WebAddress? {
        guard let source = WebAddress(url), let target = redirect.headers["location"].flatMap(source.resolving) else {
            return nil
        }
        let isSameServer = target.scheme == source.scheme && target.endpoint == source.endpoint
        let isUpgrade = source.scheme == "http" && target.scheme == "https" && target.host == source.host
        return isSameServer || (isUpgrade && source.port == nil && target.endpoint.port == 443) ? target : nil
    }
}
