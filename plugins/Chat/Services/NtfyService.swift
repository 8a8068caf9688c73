import DriverKit
import Networking

/// One ntfy topic: push notifications for phones, and what others publish there.
struct NtfyService: ChatService {
    private struct State {
        /// Where to resume: the last message's id or, before there is one, the server's time at the first connection.
        var since: String?
        var seen = RecentIDs()
        /// The texts that we have published and not heard back yet. Messages have no author to know them by.
        var own: [(text: String, sent: Instant)] = []
    }

    static let profile = ServiceProfile(
        required: ["channel"], pace: { _ in .seconds(5) }, burst: 50, isShared: false, canSendOnly: true,
        // A button holds the server's address, and so would give away a login that is written in it.
        buttonLimit: { $0["url"].description.contains("@") ? 0 : 3 },
        arguments: [
            Field("title", .text, help: "The notification's title."),
            Field("priority", .integer(1...5), help: "From 1, silent, to 5, urgent."),
        ],
        faults: { settings in
            guard let topic = settings["channel"].text?.utf8,
                !(1...64).contains(topic.count)
                    || !topic.allSatisfy({ $0.isASCIIAlphanumeric || "-_".utf8.contains($0) })
            else { return [] }
            return [SettingFault(["channel"], "an ntfy topic is 1 to 64 letters, digits, - and _")]
        })

    /// Marks what a button published. Its token follows.
    private static let answerTag = "answer:"

    /// A stream is renewed this often, in case it has died without a sign.
    private static let streamLength = Duration.seconds(900)

    private let link: ChatLink
    private let api: WebAPI
    private let state = Locked(State())

    init(_ link: ChatLink) {
        self.link = link
        api = WebAPI("ntfy", link.settings, defaultURL: "https://ntfy.sh")
    }

    func run() async throws {
        guard link.settings.wantsToListen else {
            try await link.stayReachable()
            return
        }
        while true {
            let started = ContinuousClock.now
            do { try await listen() } catch {
                if Task.isCancelled || .now - started < Self.streamLength / 2 { throw error }
            }
        }
    }

    /// From 4,096 bytes on a message becomes an attachment, and its JSON may have twice that.
    func limit(for device: Device) -> TextLimit { .inJSON(bytes: 4000) }

    func post(_ piece: Piece, to device: Device) async throws {
        let text = piece.text.trimmed
        let title = piece.arguments["title"].text.map {
            String(String.UnicodeScalarView($0.plain.unicodeScalars.prefix(250)))
        }
        let body: Fields = [
            "topic": .text(device.channel), "message": .text(text), "title": Value(title),
            "priority": piece.arguments["priority"], "actions": actions(for: piece.question, in: device),
        ]
        state.withLock { $0.own = $0.own.suffix(199) + [(text, .now)] }
        do {
            try await api.call(api.request("POST", "/", headers: authorization, body: .map(body.known)))
        } catch {
            if error.kind != .inDoubt { _ = claim(text) }
            throw error
        }
    }

    /// Each button makes the phone publish its choice in the topic, without a sound. It carries no login, since every
    /// subscriber could read that.
    private func actions(for question: Question?, in device: Device) -> Value {
        guard let question, Self.profile.showsButtons(for: question, with: device.settings) else { return .unknown }
        return .list(
            question.buttons.map { label, token in
                let reply: Value = [
                    "topic": .text(device.channel), "message": .text(label), "priority": 1,
                    "tags": [.text(Self.answerTag + token)],
                ]
                return [
                    "action": "http", "label": .text(label), "url": .text(api.base + "/"), "method": "POST",
                    "body": .text(reply.json), "clear": true,
                ]
            })
    }

    private var authorization: [String: String] {
        let settings = link.settings
        if let token = settings["token"].text { return ["Authorization": "Bearer \(token)"] }
        guard let user = settings["user"].text else { return [:] }
        return ["Authorization": WebAddress.basicAuthorization(user: user, password: settings["password"].text ?? "")]
    }

    private func listen() async throws {
        var request = api.request(
            "GET", "/\(link.settings["channel"].description.percentEncoded)/json",
            query: state.value.since.map { [("since", $0)] } ?? [], headers: authorization)
        request.timeout = Self.streamLength
        request.bodyLimit = 64 << 10
        // Storing a message can take a while, which the HTTP client's one thread does not have.
        let (lines, sink) = AsyncStream<[UInt8]>.makeStream(bufferingPolicy: .bufferingOldest(256))
        async let reading: Void = { for await line in lines { receive((try? Value(json: line)) ?? .unknown) } }()
        let outcome: Result<HTTPClient.Response, any Error>
        do {
            outcome = .success(
                try await HTTPClient.stream(request) { if case .dropped = sink.yield($0) { noteOverflow() } })
        } catch {
            outcome = .failure(error)
        }
        sink.finish()
        await reading
        let response = try outcome.get()
        guard !response.isSuccess else { throw ChatError("ntfy closed the connection") }
        let failure = api.failure(.init(response: response, json: (try? Value(json: response.body)) ?? .unknown))
        try await Task.sleep(for: failure.retryAfter ?? .zero)
        throw failure
    }

    private func noteOverflow() {
        for device in link.context.devices {
            link.context.reportUnreadable(from: device.name, cause: "messages arrive faster than they can be stored")
        }
    }

    private func receive(_ line: Value) {
        if line["event"] == "open" {
            state.withLock { $0.since = $0.since ?? line["time"].integer.map { String($0 &+ 1) } }
            link.reportAllReachable()
            return
        }
        guard line["event"] == "message", let id = line["id"].text, let text = line["message"].text else { return }
        let isNew = state.withLock { state in
            state.since = id
            return state.seen.insert(id)
        }
        let tag = line["tags"].list?.compactMap(\.text).first { $0.hasPrefix(Self.answerTag) }
        let token = tag.map { String($0.dropFirst(Self.answerTag.count)) }
        guard isNew, token != nil || !claim(text) else { return }
        let heard = IncomingMessage(
            author: line["title"].text ?? "ntfy", text: token ?? text,
            made: Instant(timestamp: line["time"], scale: 1000))
        for device in link.context.devices {
            if token == nil {
                link.receive(heard, device)
            } else {
                link.listener.receive(press: heard, in: device)
            }
        }
    }

    /// Whether the text is one of our own, which is then no longer awaited.
    private func claim(_ text: String) -> Bool {
        state.withLock { state in
            state.own.removeAll { .now - $0.sent > Self.streamLength }
            guard let index = state.own.firstIndex(where: { $0.text == text }) else { return false }
            state.own.remove(at: index)
            return true
        }
    }
}
