import DriverKit
import Networking
import TestSupport
import Testing

@Suite struct HTTPServerTests {
    private let anyPort = Endpoint(host: "127.0.0.1", port: 0)

    private func echo(_ request: ServerRequest) -> ServerResponse {
        ServerResponse(text: "\(request.path) \(request.query["q"] ?? "-") \(request.body.count) \(request.peer)")
    }

    /// Everything that the server says until it hangs up.
    private func exchange(_ text: String, with server: HTTPServer) async throws -> String {
        let stream = try await ByteStream.connect(to: server.endpoint)
        try await stream.write(Array(text.utf8))
        var reply: [UInt8] = []
        while let more = try? await stream.read(), !more.isEmpty { reply += more }
        return String(decoding: reply, as: UTF8.self)
    }

    @Test func anEscapedSlashStaysInItsSegment() async throws {
        let server = try HTTPServer(on: anyPort, handler: echo)
        let reply = try await HTTPClient.send(.init("POST", "http://\(server.endpoint)/a%2Fb/c?q=1+%26", body: [1, 2]))
        #expect(reply.text == #"["a/b", "c"] 1 & 2 127.0.0.1"#)
        await server.stop()
    }

    private static let requests = [
        ("POST / HTTP/1.1\r\nConnection: close\r\nContent-Length: 4\r\n\r\nabcd", 200),
        ("POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\n", 413),
        ("POST / HTTP/1.1\r\nContent-Length: 99999999999999999999999\r\n\r\n", 413),
        ("POST / HTTP/1.1\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nabcd\r\n0\r\n\r\n", 200),
        ("POST / HTTP/1.1\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nabcde\r\n0\r\n\r\n", 413),
        ("GET nowhere HTTP/1.1\r\n\r\n", 400),
        ("GET / HTTP/1.1\r\nX: \(String(repeating: "x", count: 33_000))\r\n\r\n", 431),
    ]

    @Test(arguments: requests.indices)
    func sizeAndShapeAreChecked(index: Int) async throws {
        let (request, status) = Self.requests[index]
        var limits = HTTPServer.Limits()
        limits.bodyBytes = 4
        let server = try HTTPServer(on: anyPort, limits: limits, handler: echo)
        #expect(try await exchange(request, with: server).hasPrefix("HTTP/1.1 \(status) "))
        await server.stop()
    }

    @Test(arguments: ["", "GET / HT", "POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nabc"])
    func anUnfinishedRequestTimesOut(request: String) async throws {
        var limits = HTTPServer.Limits()
        limits.reading = .milliseconds(300)
        let server = try HTTPServer(on: anyPort, limits: limits, handler: echo)
        #expect(try await exchange(request, with: server).hasPrefix("HTTP/1.1 408 "))
        await server.stop()
    }

    @Test func aStuckHandlerIsCancelledAndAnsweredFor() async throws {
        var limits = HTTPServer.Limits()
        limits.handling = .seconds(1)
        let cancelled = Promise<Void>()
        let server = try HTTPServer(on: anyPort, limits: limits) { request in
            await untilCancelled()
            cancelled.succeed(())
            return echo(request)
        }
        #expect(try await HTTPClient.send(.init("GET", "http://\(server.endpoint)/")).status == 503)
        try await cancelled.value
        await server.stop()
    }

    @Test func stoppingAnswersWaitingRequestsClosesSocketsAndFreesThePort() async throws {
        let (waiting, budget) = (Promise<Void>(), SendBudget(bytes: 1000))
        let server = try HTTPServer(on: Endpoint(host: "127.0.0.1", port: freePort())) { request in
            let upgrade = ServerResponse.webSocket(for: request, limits: .init(), budget: budget) { socket in
                while let text = try? await socket.receive() { try? socket.send(text + "!") }
            }
            if let upgrade { return upgrade }
            waiting.succeed(())
            await untilCancelled()
            return echo(request)
        }
        let socket = try await WebSocket.connect(to: #require(WebAddress("ws://\(server.endpoint)/")))
        try socket.send("hi")
        #expect(try await socket.receive() == "hi!")
        async let reply = HTTPClient.send(.init("POST", "http://\(server.endpoint)/"))
        try await waiting.value
        #expect(throws: NetworkError.self) { try HTTPServer(on: server.endpoint, handler: echo) }
        await server.stop()
        #expect(try await reply.status == 503)
        #expect((try? await socket.receive()) == nil)
        await (try HTTPServer(on: server.endpoint, handler: echo)).stop()
    }

    @Test func servesHTTPSAndRefusesABrokenKey() async throws {
        let (authority, folder) = (try CertificateAuthority(name: "Test"), try TemporaryFolder())
        let identity = try authority.issue(for: ["127.0.0.1"])
        let server = try HTTPServer(on: anyPort, tls: identity) { ServerResponse(text: "\($0.isSecure)") }
        let trusted = try folder.write("ca.pem", authority.identity.certificate)
        #expect(try await HTTPClient.send(.init("GET", "https://\(server.endpoint)/", caFile: trusted)).text == "true")
        await server.stop()
        #expect(throws: NetworkError.self) {
            try HTTPServer(on: anyPort, tls: TLSIdentity(certificate: identity.certificate, key: "?"), handler: echo)
        }
    }

    @Test(arguments: [
        ("192.168.1.0/24", "192.168.1.255", true), ("192.168.1.0/24", "192.168.2.0", false),
        ("10.0.0.0/9", "10.127.0.1", true), ("10.0.0.0/9", "10.128.0.1", false),
        ("10.0.0.0/8", "::ffff:10.1.1.1", true), ("0.0.0.0/0", "::1", false), ("::/0", "10.0.0.1", false),
        ("fd00::/8", "fd12::1", true), ("::1", "::1", true), ("10.0.0.1", "10.0.0.2", false),
    ])
    func networksContainTheirAddresses(network: String, address: String, expected: Bool) throws {
        #expect(try #require(IPNetwork(network)).contains(#require(IPAddress(address))) == expected)
    }

    @Test(arguments: ["", "10.0.0.0/33", "10.0.0.0/-1", "10.0.0/8", "::/129", "home/8", "10.0.0.0/"])
    func malformedNetworksAreRefused(text: String) { #expect(IPNetwork(text) == nil) }
}
