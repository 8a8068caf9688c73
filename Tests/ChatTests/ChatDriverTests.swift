import DriverKit
import NetworkTestSupport
import TestSupport
import Testing

@testable import ChatPlugin

let chat = DriverDefinition(ChatDriver.self)

extension DriverHarness {
    func say(_ text: String, to device: String = "it") async throws {
        try await send("say", ["text": .text(text)], to: device)
    }

    func refusal(of text: String = "hi") async throws -> DeliveryError {
        try await failure(of: "say", ["text": .text(text)], to: "it")
    }

    /// Waits for a message, and returns all that rules could react to so far, each as `author: text`.
    func heard(upTo text: String) async throws -> [String] {
        try await event("message") { $0.fields["text"].text == text }
        return events.filter { $0.name == "message" && !$0.isReplayed }.map {
            "\($0.fields["author"]): \($0.fields["text"])"
        }
    }

    func route(_ path: String, query: [String: String] = [:], body: Value? = nil, as user: String = "ann")
        async throws -> (status: Int, json: Value)
    {
        let request = RouteRequest(
            body == nil ? "GET" : "POST", path, query: query, body: body?.jsonBytes ?? [],
            caller: Caller(user: user, role: .member))
        let response = try await session.respond(to: request, for: device("it"))
        guard case .json(let json) = response.body else { return (response.status, .unknown) }
        return (response.status, json)
    }

    func history(_ query: [String: String] = [:]) async throws -> [Value] {
        try await route("history", query: query).json["messages"].list ?? []
    }
}

@Suite struct ChatDriverTests {
    @Test func whatLatchSaysIsDeliveredAndNeverHeard() async throws {
        let harness = try await DriverHarness.online(chat, [:])
        let made = Instant.now - .seconds(90)
        let message = Message("say", ["text": "hello"], id: 1, created: made)
        for _ in 1...2 { try await harness.deliver(message, to: "it") }
        let predicted = try chat.predict(message, harness.device("it"), [:]).get().events
        #expect(Array(harness.events.dropFirst()) == predicted + predicted && predicted.map(\.name) == ["delivered"])
        let history = try await harness.history()
        try #require(history.count == 1)
        #expect(history[0]["own"] == true && Instant(history[0]["made"].description) == made)
        #expect(try #require(Instant(history[0]["delivered"].description)) >= made + .seconds(90))
        #expect(try harness.manifest(of: "it").message("say")?.expires == .seconds(86_400))
    }

    @Test func onlyAllowedAuthorsAreReactedTo() async throws {
        let harness = try await DriverHarness.online(chat, ["allow": "Ann"])
        #expect(try await harness.route("post", body: ["text": "!off"], as: "eve").json["heard"] == false)
        #expect(try await harness.route("post", body: ["text": "!on"]).status == 201)
        #expect(try await harness.heard(upTo: "!on") == ["ann: !on"])
        #expect(try await harness.history().map { $0["author"] } == ["eve", "ann"])
        let typed = Event("message", from: "it", fields: ["text": "!off", "author": "eve"])
        #expect(try chat.complete(typed, harness.device("it")).isReplayed)
    }

    @Test(
        arguments: [
            ("!Volume 20", ["command": "volume", "argument": "20", "words": ["20"], "number": 20]),
            (" /play@bot  two  words ", ["command": "play", "argument": "two  words", "words": ["two", "words"]]),
            ("!!!", ["command": "", "argument": "", "words": []]),
            ("/etc/hosts is odd", ["command": "", "argument": "", "words": []]),
        ] as [(Value, Fields)])
    func commandsAreTakenApart(text: Value, expected: Fields) {
        let event = chat.complete(Event("message", from: "it", fields: ["text": text]), Device(name: "it"))
        #expect(event.fields == expected.merging(["text": text]))
    }

    @Test func historyIsPagedBoundedAndKeptAcrossRestarts() async throws {
        let (storage, device) = (MemoryStorage(), Device(name: "it", settings: ["history": 5]))
        let first = try DriverHarness(chat, devices: [device], storage: storage)
        for number in 1...7 { try await first.say("\(number)") }
        let harness = try DriverHarness(chat, devices: [device], storage: storage)
        try await harness.say("8")
        let pages: [([String: String], [Int], Value)] = [
            ([:], [4, 5, 6, 7, 8], false), (["limit": "2"], [7, 8], true),
            (["limit": "2", "before": "6"], [4, 5], false),
            (["limit": "2", "after": "4"], [5, 6], true), (["limit": "2", "after": "0"], [4], true),
            (["after": "8"], [], false),
        ]
        for (query, ids, more) in pages {
            let page = try await harness.route("history", query: query).json
            #expect(page["messages"].list?.map { $0["id"].integer } == ids && page["more"] == more, "\(query)")
        }
        for query in [["limit": "201"], ["before": "x"], ["before": "5", "after": "1"]] {
            #expect(try await harness.route("history", query: query).status == 400)
        }
    }

    @Test func pagingPassesOverWhatHasBeenDroppedWithoutReadingIt() async throws {
        let storage = MemoryStorage()
        try storage.set(["id": 900_000_000_000], for: "history/it/900000000000")
        let harness = try DriverHarness(chat, devices: [Device(name: "it", settings: ["history": 5])], storage: storage)
        let page = try await harness.route("history", query: ["after": "0", "limit": "1"]).json
        #expect(page["messages"] == [["id": 900_000_000_000]] && page["more"] == false)
    }

    @Test func emptyAndOverlongTextIsRefused() async throws {
        let harness = try await DriverHarness.online(chat, [:])
        try await harness.say(String(repeating: "x", count: 16 << 10))
        #expect(try await harness.refusal(of: String(repeating: "x", count: 16 << 10 + 1)).reason.contains("16 KiB"))
        #expect(try await harness.refusal(of: " \u{1}\n") == .refused("the text is empty"))
        for body: Value in [["text": ""], ["txt": "a"]] {
            #expect(try await harness.route("post", body: body).status == 400)
        }
    }

    @Test func piecesFitAndLoseNothingButWhiteSpace() {
        var random = SeededGenerator(seed: 7)
        let parts = ["a", "word", " ", "\n", "é", "👩‍👩‍👧", "e" + String(repeating: "\u{301}", count: 30), "\u{301}"]
        for _ in 0..<200 {
            let text = (0..<40).compactMap { _ in parts.randomElement(using: &random) }.joined()
            let limit = TextLimit(size: .random(in: 32...80, using: &random), isOneLine: .random(using: &random))
            var (rest, pieces) = (text[...], [String]())
            while let piece = limit.cut(from: &rest) { pieces.append(piece) }
            #expect(pieces.allSatisfy { $0.utf8.count <= limit.size && !(limit.isOneLine && $0.utf8.contains(10)) })
            func letters(_ text: String) -> [Unicode.Scalar] {
                text.unicodeScalars.filter { !$0.properties.isWhitespace && $0 != "\u{301}" }
            }
            #expect(letters(pieces.joined()) == letters(text))
        }
    }

    @Test func thePaceAllowsABurstAndThenOneAtATime() {
        var schedule = Pacer.Schedule()
        func wait(at second: Int) -> Duration { schedule.admit(at: .seconds(second), pace: .seconds(2), burst: 4) }
        #expect([0, 0, 0, 0, 0, 1, 2, 2].map(wait) == [0, 0, 0, 0, 2, 1, 0, 2].map { .seconds($0) })
        #expect([99, 99, 99, 99, 99].map(wait) == [0, 0, 0, 0, 2].map { .seconds($0) })
        schedule.hold(until: .seconds(300))
        #expect(wait(at: 200) == .seconds(100))
    }

    @Test(
        arguments: [
            (["url": "irc://irc.test"], "a local channel has no 'url'"), (["service": "slack"], "needs 'url'"),
            (["service": "irc", "url": "http://irc.test", "channel": "#a"], "irc:// or ircs://"),
            (["service": "irc", "url": "irc://irc.test", "channel": "#a,#b"], "one word"),
            (["service": "irc", "url": "irc://irc.test", "channel": "lounge"], "starts with #"),
            (["service": "matrix", "url": "https://home.test", "channel": "#a:b"], "'user' and 'password'"),
            (["service": "ntfy", "channel": "a/b"], "1 to 64 letters"),
        ] as [(Fields, String)])
    func faultsInSettingsAreNamed(settings: Fields, sign: String) throws {
        #expect(try chat.faults(in: settings).map { $0.contains(sign) } == [true])
    }
}
