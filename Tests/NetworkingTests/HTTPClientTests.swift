import DriverKit
import NetworkTestSupport
import Networking
import TestSupport
import Testing

@Suite struct HTTPClientTests {
    private func failure(of request: HTTPClient.Request) async throws -> HTTPClient.Failure {
        try await #require(throws: HTTPClient.Failure.self) { try await HTTPClient.send(request) }
    }

    @Test func requestsAndRepliesArriveAsWritten() async throws {
        let server = try await TestServer("web_double")
        try await server.script(["status": 429, "headers": ["Retry-After": "7"], "body": "slow döwn"])
        let request = HTTPClient.Request(
            "PUT", server.url("http", "/a%2Fb?c=d"), headers: ["X-Key": "k", "X-Empty": ""], body: Array("é\0!".utf8))
        let response = try await HTTPClient.send(request)
        #expect(response.status == 429 && response.text == "slow döwn" && response.retryAfter == .seconds(7))
        let seen = try #require(try await server.requests().first)
        #expect([seen["method"], seen["target"], seen["body"]] == ["PUT", "/a%2Fb?c=d", "é\0!"])
        #expect(seen["headers"]["x-key"] == "k" && seen["headers"]["x-empty"] == "")
    }

    @Test func retryAfterMayBeADateAndIsBounded() async throws {
        let server = try await TestServer("web_double")
        let cases: [(Value, Duration?)] = [
            ("Fri, 01 Jan 2100 00:00:00 GMT", .seconds(86_400)), ("Sat, 01 Jan 2000 00:00:00 GMT", .zero),
            ("1e300", .seconds(86_400)), ("nan", nil), ("soon", nil),
        ]
        for (header, expected) in cases {
            try await server.script(["status": 503, "headers": ["Retry-After": header]])
            #expect(try await HTTPClient.send(.init("GET", server.url())).retryAfter == expected, "\(header)")
        }
    }

    @Test func onlyARequestThatLeftIsInDoubtAndNoErrorQuotesTheURL() async throws {
        let server = try await TestServer("web_double")
        let refused = try await failure(of: .init("POST", "http://127.0.0.1:\(freePort())/SECRET"))
        #expect(!refused.mayHaveBeenSent && refused.description == "127.0.0.1: cannot connect; is the server running?")

        // This leaves a connection open, on which libcurl would send the next request twice.
        _ = try await HTTPClient.send(.init("GET", server.url()))
        try await server.script(["target": "SECRET", "drop": true])
        let dropped = try await failure(of: .init("POST", server.url("http", "/SECRET")))
        #expect(dropped.mayHaveBeenSent && !dropped.description.contains("SECRET"))
        #expect(try await server.requests().count { $0["target"] == "/SECRET" } == 1)

        try await server.script(["hang": true])
        let hanging = Task { try await failure(of: .init("POST", server.url("http", "/hang"), timeout: .seconds(600))) }
        try await waitUntil("the request") { try await server.requests().last?["target"] == "/hang" }
        hanging.cancel()
        #expect(try await hanging.value.mayHaveBeenSent)

        try await server.script(["hang": true])
        let late = try await failure(of: .init("POST", server.url(), timeout: .milliseconds(50)))
        #expect(late.description == "127.0.0.1: no answer in time")
    }

    @Test func aRequestThatWasGivenUpNeverArrivesLate() async throws {
        let server = try await TestServer("web_double")
        server.setFrozen(true)
        let request = HTTPClient.Request("POST", server.url(), body: .init(repeating: 0x78, count: 400_000))
        let sending = Task { try await failure(of: request) }
        try await waitUntil("the request to be under way") { try server.hasUnreadBytes }
        sending.cancel()
        #expect(try await sending.value.mayHaveBeenSent)
        server.setFrozen(false)
        try await waitUntil("the server to meet the reset") { server.output.contains("ConnectionResetError") }
        #expect(try await server.requests().isEmpty)
    }

    @Test func whatCouldForgeARequestIsNotSent() async throws {
        let server = try await TestServer("web_double")
        let requests: [HTTPClient.Request] = [
            .init("GET", server.url(), headers: ["X-Name": "a\r\nX-Other: b"]), .init("GET /x", server.url()),
            .init("GET", server.url(), headers: ["X: Y": "a"]), .init("GET", server.url("http", "/a\0b")),
            .init("GET", "file://" + server.folder.path + "/output.log"), .init("GET", server.url("ftp")),
        ]
        for request in requests { #expect(try await !failure(of: request).mayHaveBeenSent) }
        #expect(try await server.requests().isEmpty)
    }

    @Test func repliesAreBoundedAndRedirectsFollowedOnlyOnRequest() async throws {
        let server = try await TestServer("web_double")
        try await server.script(["body": "12345\n678\n", "times": 3])
        var request = HTTPClient.Request("GET", server.url())
        request.bodyLimit = 10
        #expect(try await HTTPClient.send(request).body.count == 10)
        request.bodyLimit = 9
        #expect(try await failure(of: request).description.hasSuffix("over the limit of 9 bytes"))
        let lines = Locked<[[UInt8]]>([])
        _ = try await HTTPClient.stream(request) { line in lines.withLock { $0.append(line) } }
        #expect(lines.value == [Array("12345".utf8), Array("678".utf8)])

        try await server.script(["status": 302, "headers": ["Location": "/there"], "times": 2])
        request.bodyLimit = 100
        #expect(try await HTTPClient.send(request).status == 302)
        request.redirectLimit = 1
        #expect(try await HTTPClient.send(request).status == 200)
    }

    @Test func certificatesAreChecked() async throws {
        let server = try await TestServer("web_double", "--tls")
        #expect(try await HTTPClient.send(.init("GET", server.url("https"), caFile: server.certificate)).isSuccess)
        let otherName = HTTPClient.Request("GET", "https://localhost:\(server.port)", caFile: server.certificate)
        for request in [.init("GET", server.url("https")), otherName] {
            let failure = try await failure(of: request)
            #expect(failure.description.contains("not trusted") && !failure.mayHaveBeenSent)
        }
    }
}
