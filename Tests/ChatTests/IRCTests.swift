import DriverKit
import NetworkTestSupport
import Networking
import TestSupport
import Testing

@testable import ChatPlugin

/// A person on the server, who sees raw lines.
private struct Person {
    let stream: ByteStream

    init(_ nick: String, on server: TestServer, joining channel: String = "#lounge") async throws {
        stream = try await ByteStream.connect(to: Endpoint(host: "127.0.0.1", port: server.port), tls: nil)
        try await write("NICK \(nick)", "USER \(nick) 0 * :\(nick)")
        try await read(until: " 001 ")
        try await write("JOIN \(channel)")
        try await read(until: " 366 ")
    }

    func write(_ lines: String...) async throws { try await stream.write(lines.flatMap { Array("\($0)\r\n".utf8) }) }

    /// The lines up to and including the first that has `sign`.
    @discardableResult
    func read(until sign: String) async throws -> [String] {
        try await withDeadline(.seconds(60)) {
            var lines: [String] = []
            while let bytes = try await stream.readLine(limit: 1000) {
                lines.append(try #require(String(validating: bytes, as: UTF8.self)))
                if lines.last?.contains(sign) == true { return lines }
            }
            throw TestFailure("the server closed the connection after \(lines)")
        }
    }
}

@Suite struct IRCTests {
    private func settings(_ server: TestServer, _ more: Fields = [:]) -> Fields {
        (["service": "irc", "url": .text(server.url("irc")), "channel": "#lounge", "pace": "0s"] as Fields).merging(
            more)
    }

    private func reason(_ settings: Fields) async throws -> String {
        try await DriverHarness(chat, devices: [Device(name: "it", settings: settings)]).offlineReason()
    }

    @Test func hearsPeopleButNotNoticesPrivateMessagesOrItself() async throws {
        let server = try await TestServer("ngircd")
        let ada = try await Person("ada", on: server)
        let harness = try await DriverHarness.online(chat, settings(server, ["channel": "#LOUNGE"]))
        try await harness.say("mine")
        #expect(try await ada.read(until: "mine").last?.hasPrefix(":latch!") == true)
        try await ada.write(
            "NOTICE #lounge :a bot", "PRIVMSG latch :psst", "PRIVMSG #lounge :\u{1}VERSION\u{1}",
            "PRIVMSG #lounge :\u{1}ACTION waves\u{1}", "PRIVMSG #lounge :\u{2}!volume\u{2} \u{3}04,0120")
        #expect(try await harness.heard(upTo: "!volume 20") == ["ada: * waves", "ada: !volume 20"])
        #expect(harness.events.last?.fields["number"] == 20)
        _ = try await harness.route("post", body: ["text": "from the dashboard"])
        try await ada.read(until: ":<ann> from the dashboard")
    }

    @Test func textNeverBecomesACommandAndLongTextFillsLinesExactly() async throws {
        let server = try await TestServer("ngircd")
        let ada = try await Person("ada", on: server)
        let harness = try await DriverHarness.online(chat, settings(server))
        try await ada.read(until: "JOIN")
        func said(_ text: String) async throws -> [(size: Int, text: String)] {
            try await harness.say(text + "\nEND")
            return try await ada.read(until: ":END").dropLast().map { line in
                (line.utf8.count + 2, String(try #require(line.firstMatch(of: /^\S+ PRIVMSG #lounge :(.*)/)).1))
            }
        }
        let awkward = try await said("a\r\nQUIT :bye\r\u{1}ACTION x\u{1}\0\n:colon")
        #expect(awkward.map(\.text) == ["a", "QUIT :bye", "ACTION x", ":colon"])
        #expect(try await said(String(repeating: "x", count: 1000)).map(\.size).dropLast() == [512, 512])
        let wide = String(repeating: "é🌱", count: 200)
        #expect(try await said(wide).map(\.text).joined() == wide)
        #expect(try await harness.refusal(of: String(repeating: "a\n", count: 51)).reason.contains("50 lines"))
    }

    @Test func rejoinsAfterAKickARefusalAndARestart() async throws {
        let server = try await TestServer("ngircd")
        let ada = try await Person("latch", on: server)
        let harness = try await DriverHarness.online(chat, settings(server))
        try await ada.write("MODE #lounge +m")
        try await ada.read(until: "+m")
        #expect(try await harness.refusal().kind == .refused)

        try await ada.write("MODE #lounge -m+i", "KICK #lounge latch1")
        try await harness.event("offline") { $0.fields["reason"].description.hasPrefix("cannot join #lounge") }
        #expect(try await harness.refusal().kind == .retry)
        try await ada.write("MODE #lounge -i")
        try await harness.waitUntil("it", isOnline: true)

        server.setFrozen(true)
        async let cutOff = harness.refusal()
        try await waitUntil("the line to arrive") { try server.hasUnreadBytes }
        server.kill()
        #expect(try await cutOff.kind == .inDoubt)
        try await harness.waitUntil("it", isOnline: false)
        try await server.start()
        try await harness.waitUntil("it", isOnline: true)
        try await Person("bob", on: server).write("PRIVMSG #lounge :back")
        #expect(try await harness.heard(upTo: "back") == ["bob: back"])
    }

    @Test func aReloadJoinsAndLeavesOnTheSameConnection() async throws {
        let server = try await TestServer("ngircd")
        let (ada, bob) = try await (Person("ada", on: server), Person("bob", on: server, joining: "#shed"))
        try await bob.write("MODE #shed +k sesame")
        try await bob.read(until: "+k")
        let harness = try await DriverHarness.online(chat, settings(server))
        let shed = Device(name: "shed", settings: settings(server, ["channel": "#shed", "channel_key": "sesame"]))
        #expect(try chat.address(chat.configure(shed)) == chat.address(harness.device("it")))
        try await harness.update([shed])
        try await harness.waitUntil("shed", isOnline: true)
        try await harness.say("moved", to: "shed")
        try await bob.read(until: "#shed :moved")
        try await ada.read(until: " PART #lounge")
    }

    @Test func serverPasswordAndTLS() async throws {
        let port = freePort()
        let server = try await TestServer("ngircd", "--password", "sesame", "--tls-port", "\(port)")
        let secure = settings(server, ["url": "ircs://127.0.0.1:\(port)", "password": "sesame"])
        let trusting = secure.merging(["ca_file": .text(server.certificate)])
        try await DriverHarness.online(chat, trusting).say("safe")
        #expect(try await reason(secure).contains("certificate"))
        #expect(try await reason(settings(server, ["nick": "other", "password": "wrong"])).contains("password"))
        #expect(try await reason(trusting.merging(["nick": "third", "user": "ann"])).contains("no SASL"))
    }

    /// With the longer password the credentials are exactly one piece of 400 bytes.
    @Test(arguments: [6, 295]) func logsInWithSASLAndIgnoresPlayback(length: Int) async throws {
        let password = String(repeating: "p", count: length)
        let server = try await TestServer("irc_sasl", "ann:\(password)")
        let harness = try await DriverHarness.online(
            chat, settings(server, ["user": "ann", "password": .text(password)]))
        #expect(try await harness.heard(upTo: "new") == ["ada: new"])
        #expect(try await harness.history().map { $0["text"] } == ["old", "new"])
        #expect(try await reason(settings(server, ["user": "ann", "password": "wrong"])).contains("refused the login"))
    }

    @Test func linesAreReadLeniently() throws {
        let line = try #require(IRCLine(parsing: Array("@a=1;b :n!u@h  privmsg #c :caf".utf8) + [0xE9]))
        #expect(line.tags == ["a": "1", "b": ""] && line.nick == "n")
        #expect(line.command == "PRIVMSG" && line.parameters == ["#c", "café"])
        for text in ["", " ", "@a", ":n", "@ : "] { #expect(IRCLine(parsing: Array(text.utf8)) == nil) }
    }
}
