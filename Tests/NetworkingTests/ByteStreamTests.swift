import Networking
import TestSupport
import Testing

private let authority = Result { try CertificateAuthority(name: "Test root") }
private let identity = Result { try authority.get().issue(for: ["localhost"]) }

/// A client and the server's end of its connection.
func connectedPair(host: String = "127.0.0.1", trust: TLSTrust? = nil) async throws -> (ByteStream, ByteStream) {
    let listener = try await StreamListener(on: Endpoint(host: "127.0.0.1", port: 0))
    async let accepted = { () async throws -> ByteStream in
        let stream = try await listener.accept()
        if trust != nil { try await stream.acceptTLS(TLSServer(identity.get())) }
        return stream
    }()
    let target = Endpoint(host: host, port: listener.endpoint.port)
    return try await (ByteStream.connect(to: target, tls: trust, timeout: .seconds(120)), accepted)
}

@Suite struct ByteStreamTests {
    let folder = Result { try TemporaryFolder() }

    private func ownRoot() throws -> TLSTrust {
        .file(try folder.get().write("ca.pem", authority.get().identity.certificate))
    }

    @Test(arguments: [false, true])
    func carriesMoreThanTheSystemBuffers(secure: Bool) async throws {
        let (client, server) = try await connectedPair(host: "localhost", trust: secure ? ownRoot() : nil)
        let block = Array(String(repeating: "0123456789abcdefg", count: 180_000).utf8)
        async let writing: Void = {
            for _ in 0..<4 { try await client.write(block) }
        }()
        var received: [UInt8] = []
        while received.count < 4 * block.count { received += try await server.read() }
        try await writing
        let expected = block + block + block + block
        let isSame = String(decoding: received, as: UTF8.self) == String(decoding: expected, as: UTF8.self)
        #expect(isSame)
        client.close()
        #expect(try await server.read().isEmpty)
    }

    @Test func refusesAnUnknownRootAndAWrongName() async throws {
        for (host, trust) in [("localhost", TLSTrust.system), ("127.0.0.1", try ownRoot())] {
            let error = await #expect(throws: NetworkError.self) { try await connectedPair(host: host, trust: trust) }
            #expect(error?.description.hasPrefix("the server's certificate is not trusted") == true)
        }
    }

    @Test func readsLinesUpToTheLimit() async throws {
        let (client, server) = try await connectedPair()
        try await client.write(Array("one\r\n\n1234".utf8))
        #expect(try await server.readLine(limit: 5) == Array("one".utf8))
        #expect(try await server.readLine(limit: 5) == [])
        try await client.write(Array("5\r\n123456".utf8))
        #expect(try await server.readLine(limit: 5) == Array("12345".utf8))
        await #expect(throws: NetworkError("a line is longer than 5 bytes")) { try await server.readLine(limit: 5) }
    }

    @Test func aCancelledReadLosesNothing() async throws {
        let (client, server) = try await connectedPair()
        try await client.write(Array("par".utf8))
        let reading = Task { try await server.readLine(limit: 100) }
        reading.cancel()
        await #expect(throws: CancellationError.self) { try await reading.value }
        try await client.write(Array("tial\n".utf8))
        #expect(try await server.readLine(limit: 100) == Array("partial".utf8))
    }

    @Test func closingEndsAWaitingRead() async throws {
        let (client, server) = try await connectedPair()
        let reading = Task { try await server.read() }
        server.close()
        await #expect(throws: NetworkError.self) { try await reading.value }
        #expect(try await client.read().isEmpty)
    }

    @Test func aPortIsExclusiveUntilClosed() async throws {
        let endpoint = Endpoint(host: "127.0.0.1", port: freePort())
        let first = try await StreamListener(on: endpoint)
        let taken = await #expect(throws: NetworkError.self) { try await StreamListener(on: endpoint) }
        #expect(taken?.description == "cannot listen on \(endpoint): address already in use")
        first.close()
        let refused = await #expect(throws: NetworkError.self) { try await ByteStream.connect(to: endpoint) }
        #expect(refused?.description == "cannot connect to \(endpoint): connection refused")
        _ = try await StreamListener(on: endpoint)
    }
}
