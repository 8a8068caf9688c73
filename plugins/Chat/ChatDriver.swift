import DriverKit

/// Chat channels. This is what all services have in common; each one's protocol is a `ChatService`.
public final class ChatDriver: DeviceDriver {
    private let context: any DriverContext
    private let history: ChatHistory
    private let questions: OpenQuestions
    private let link: ChatLink
    private let service: any ChatService

    public init(context: any DriverContext) {
        let history = ChatHistory(context)
        let first = context.devices.first ?? Device(name: "")
        self.context = context
        self.history = history
        questions = OpenQuestions(context)
        link = ChatLink(
            context: context, settings: first.settings, pacer: Pacer(), reloaded: Wakeup(),
            listener: Listener(context: context, history: history, questions: questions))
        service = Self.service(of: first).init(link)
    }

    public func run() async throws { try await service.run() }

    public func devicesChanged() async { link.reloaded.raise() }

    /// A retry finds the progress of the attempt before it, and so neither lists the message twice nor repeats the
    /// pieces that arrived.
    public func send(_ message: Message, to device: Device) async throws -> Fields {
        let whole = try Self.outgoing(message, to: device)
        let slot = "progress/\(device.name)"
        let stored = (try? context.storage.value(for: slot)) ?? .unknown
        let progress = stored["key"].text == message.key ? stored : .unknown
        var entry = ChatHistory.Entry(
            id: progress["id"].integer ?? 0, author: device.settings["nick"].description, text: whole.text,
            made: message.created, isOwn: true, question: whole.question?.id)
        if entry.id == 0 { history.store(&entry, in: device) }
        func save(_ sent: Int) {
            try? context.storage.set(
                ["key": .text(message.key), "id": Value(entry.id), "sent": Value(sent)], for: slot)
        }
        if !progress.isKnown {
            // An answer can come before the service's reply does. A retry does not open it again.
            if let question = whole.question { questions.open(question, in: device) }
            save(0)
        }
        do {
            try await post(whole, to: device, from: progress["sent"].integer ?? 0, progress: save)
        } catch {
            if error.kind == .refused { questions.withdraw(message.key, in: device) }
            entry.failure = error.reason
            history.store(&entry, in: device)
            throw error
        }
        entry.delivered = .now
        history.store(&entry, in: device)
        let prediction = try Self.predict(message, to: device, state: [:])
        for event in prediction.events { context.report(event) }
        return prediction.answer
    }

    public func respond(to request: RouteRequest, for device: Device) async throws -> RouteResponse {
        switch request.path {
        case "post": await write(request, in: device)
        case "questions": .json(["questions": .list(questions.all(in: device).map(\.json))])
        case "answer": answer(request, in: device)
        default: try read(request.query, in: device)
        }
    }

    /// A person presses a button in the dashboard.
    private func answer(_ request: RouteRequest, in device: Device) -> RouteResponse {
        let body = (try? Value(json: request.body)) ?? .unknown
        guard let id = body["question"].text, let choice = body["choice"].text else {
            return .error(400, "the body must be JSON with 'question' and 'choice'")
        }
        let closed = RouteResponse.error(404, "this question is no longer open")
        guard let question = questions.all(in: device).first(where: { $0.id == id }) else { return closed }
        guard let button = question.buttons.first(where: { $0.label == choice }) else {
            return .error(400, "'choice' must be one of: \(question.choices.joined(separator: ", "))")
        }
        let author = request.caller?.user ?? "guest"
        return switch link.listener.receive(press: IncomingMessage(author: author, text: button.token), in: device) {
        case .answered: .json(["question": .text(id), "choice": .text(choice), "author": .text(author)])
        case .notOpen: closed
        case .notAllowed: .error(403, "'\(author)' is not on the channel's 'allow' list")
        }
    }

    private func read(_ query: [String: String], in device: Device) throws -> RouteResponse {
        let id = ValueType.integer(0...999_999_999_999)
        let known = ["limit", "before", "after"]
        let asked = Fields(query.filter { known.contains($0.key) }.map { ($0.key, .text($0.value)) })
        let page: Fields
        do {
            let fields = [Field("limit", .integer(1...200), initial: 50), Field("before", id), Field("after", id)]
            page = try fields.accept(asked, leniently: true)
        } catch {
            return .error(400, error.description)
        }
        if page.has("before"), page.has("after") { return .error(400, "give 'before' or 'after', not both") }
        let limit = page["limit"].integer ?? 1
        let found =
            if let after = page["after"].integer {
                try history.page(after: after, limit: limit, in: device)
            } else {
                try history.page(before: page["before"].integer, limit: limit, in: device.name)
            }
        return .json(["messages": .list(found.entries), "more": .bool(found.more)])
    }

    /// A person writes through Latch. The service sees it under Latch's name, so theirs is put in front.
    private func write(_ request: RouteRequest, in device: Device) async -> RouteResponse {
        guard let written = (try? Value(json: request.body))?["text"].text else {
            return .error(400, "the body must be JSON with 'text'")
        }
        let text: String
        do { text = try Self.sendable(written, to: device) } catch { return .error(400, error.reason) }
        let heard = IncomingMessage(author: request.caller?.user ?? "guest", text: text)
        do {
            let key = "post-\(heard.made.milliseconds)-\(UInt32.random(in: 0...UInt32.max))"
            try await post(Piece(text: "<\(heard.author.plain)> \(text)", key: key, arguments: [:]), to: device)
        } catch {
            return .error(error.kind == .retry ? 503 : 502, error.reason)
        }
        let entry = link.listener.receive(heard, in: device)
        return .json(["message": entry.json, "heard": .bool(Self.allows([heard.author], in: device))], status: 201)
    }

    /// Sends text piece by piece, leaving out its first `start` bytes, and tells `progress` how many have arrived.
    private func post(_ whole: Piece, to device: Device, from start: Int = 0, progress: (Int) -> Void = { _ in })
        async throws(DeliveryError)
    {
        let profile = type(of: service).profile
        let size = whole.text.utf8.count
        var rest = String(decoding: whole.text.utf8.dropFirst(max(start, 0)), as: UTF8.self)[...]
        while true {
            let key = "\(whole.key)-\(size - rest.utf8.count)"
            guard let text = service.limit(for: device).cut(from: &rest) else { return }
            try await link.pacer.waitForTurn(
                pace: device.settings["pace"].duration ?? profile.pace(device), burst: profile.burst)
            do {
                let question = rest.isEmpty ? whole.question : nil
                try await service.post(
                    Piece(text: text, key: key, arguments: whole.arguments, question: question), to: device)
            } catch {
                var failure = error as? DeliveryError ?? .inDoubt("\(error)")
                if let pause = failure.retryAfter { link.pacer.hold(for: pause) }
                if failure.kind == .inDoubt, profile.isRepeatable { failure.kind = .retry }
                throw failure
            }
            progress(size - rest.utf8.count)
        }
    }
}

extension ChatDriver: ShadowAwareDriver {
    package static func shadowRole(of device: Device) -> ShadowRole { service(of: device).profile.shadowRole }
}
