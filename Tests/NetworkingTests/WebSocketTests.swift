import DriverKit
import Glibc
import Networking
import TestSupport
import Testing

/// A server's WebSocket, with the client's end as a bare descriptor.
private final class Upgraded: Sendable {
    let socket: WebSocket
    let releases = Locked(0)
    private let client: Int32

    init(alreadyRead: [UInt8] = [], limits: WebSocket.Limits = .init(), budget: SendBudget? = nil) {
        var pair: [Int32] = [0, 0]
        socketpair(AF_UNIX, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0, &pair)
        client = pair[1]
        socket = WebSocket(upgraded: pair[0], alreadyRead: alreadyRead, limits: limits, budget: budget) {
            [releases, own = pair[0]] in
            releases.withLock { $0 += 1 }
            close(own)
        }
    }

    deinit { close(client) }

    func write(_ bytes: [UInt8]) { _ = Glibc.write(client, bytes, bytes.count) }

    func written() -> [UInt8] {
        var bytes = [UInt8](repeating: 0, count: 256)
        let count = recv(client, &bytes, bytes.count, Int32(MSG_DONTWAIT))
        return Array(bytes.prefix(max(0, count)))
    }
}

/// A short frame from a client, masked with zeros.
private func frame(_ head: UInt8, _ payload: some Collection<UInt8>) -> [UInt8] {
    [head, 0x80 | UInt8(payload.count), 0, 0, 0, 0] + payload
}

@Suite struct WebSocketTests {
    @Test func acceptKeyMatchesTheStandardsExample() {
        #expect(WebSocket.acceptKey(for: "dGhlIHNhbXBsZSBub25jZQ==") == "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=")
        #expect(WebSocket.acceptKey(for: "c2hvcnQ=") == nil)
    }

    @Test func joinsFragmentsAnswersPingsAndCloses() async throws {
        let server = Upgraded(alreadyRead: frame(0x01, "hel".utf8))
        server.write(frame(0x89, "p".utf8) + frame(0x80, "lo".utf8))
        #expect(try await server.socket.receive() == "hello")
        try server.socket.send("hi")
        #expect(server.written() == [0x8A, 1, 112, 0x81, 2, 104, 105])
        server.write(frame(0x88, [0x0F, 0xA4]))
        #expect(try await server.socket.receive() == nil)
        #expect(server.socket.closeCode == 4004)
        server.socket.close()
        #expect(server.releases.value == 1)
    }

    @Test func refusesLargeAndMalformedMessages() async throws {
        let server = Upgraded(limits: .init(message: 4))
        server.write(frame(0x81, "1234".utf8) + frame(0x81, "12345".utf8))
        #expect(try await server.socket.receive() == "1234")
        await #expect(throws: NetworkError("a WebSocket message is too large")) { try await server.socket.receive() }
        let other = Upgraded(alreadyRead: frame(0x81, [0xFF]))
        await #expect(throws: NetworkError("a WebSocket frame is malformed")) { try await other.socket.receive() }
    }

    @Test func dropsAStalledReaderButNotItsNeighbour() throws {
        let (budget, text) = (SendBudget(bytes: 1 << 20), String(repeating: "x", count: 900_000))
        let (first, second, lively) = (Upgraded(budget: budget), Upgraded(budget: budget), Upgraded(budget: budget))
        try first.socket.send(text)
        #expect(throws: NetworkError.self) { try second.socket.send(text) }
        try lively.socket.send("fine")
        #expect([first, second, lively].map(\.releases.value) == [0, 1, 0])
        let alone = Upgraded(limits: .init(sendQueue: 1000))
        #expect(throws: NetworkError.self) { try alone.socket.send(text) }
        first.socket.close()
        try lively.socket.send(text)
    }

    @Test func dropsAPeerThatIgnoresPings() async throws {
        let server = Upgraded(limits: .init(pingInterval: .milliseconds(10), missedPings: 2))
        await #expect(throws: NetworkError("the other end no longer answers pings")) {
            try await server.socket.receive()
        }
        #expect(server.written() == [0x89, 0, 0x89, 0])
    }

    @Test(arguments: [("101 OK", true, nil), ("101 OK", false, "handshake wrong"), ("403 No", true, "status 403")])
    func clientChecksTheHandshake(status: String, rightKey: Bool, fault: String?) async throws {
        let listener = try await StreamListener(on: Endpoint(host: "127.0.0.1", port: 0))
        let serving = Task {
            let stream = try await listener.accept()
            let head = try await stream.readHead(limit: 4096)
            let key = rightKey ? WebSocket.acceptKey(for: head.headers["sec-websocket-key"] ?? "") : nil
            let reply = "HTTP/1.1 \(status)\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: \(key ?? "x")\r\n\r\n"
            try await stream.write(Array(reply.utf8) + [0x81, 2, 104, 105])
            return head
        }
        do {
            let socket = try await WebSocket.connect(to: #require(WebAddress("ws://\(listener.endpoint)/a?b")))
            #expect(try await socket.receive() == "hi")
            #expect(fault == nil)
        } catch {
            #expect(fault.map("\(error)".hasSuffix) == true)
        }
        let head = try await serving.value
        #expect(head.startLine == "GET /a?b HTTP/1.1" && head.headers["origin"] == nil)
    }
}
