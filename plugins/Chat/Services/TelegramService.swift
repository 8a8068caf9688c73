import DriverKit
import Networking

/// The chats of one Telegram bot. They share an instance, since a bot may have only one poller.
struct TelegramService: ChatService {
    private struct State {
        /// Whether what was waiting when Latch started has been skipped.
        var isCurrent = false
        /// Confirms the updates before it. It is dropped once it has, as ids start anew after a quiet week.
        var offset: Int?
        /// The new ids of groups that have become supergroups.
        var moved: [String: String] = [:]
        var strangers = RecentIDs()
    }

    static let profile = ServiceProfile(
        required: ["token", "channel"], pace: { .seconds($0.channel.first?.isNumber == true ? 1 : 3) })

    private let link: ChatLink
    private let api: WebAPI
    private let state = Locked(State())

    init(_ link: ChatLink) {
        (self.link, api) = (link, WebAPI("Telegram", link.settings, defaultURL: "https://api.telegram.org"))
    }

    func run() async throws {
        let name = try await api.callPatiently(request("getMe", [:]))["result"]["username"].description
        if !state.value.isCurrent {
            let last = try await updates(from: -1, waiting: 0).last
            state.withLock { ($0.isCurrent, $0.offset) = (true, Self.offset(after: last)) }
        }
        try await runTogether([link.stayReachable, { try await listen(as: name) }])
    }

    func limit(for device: Device) -> TextLimit { TextLimit(size: 4096) { $0 == "@" ? 2 : UTF16.width($0) } }

    func post(_ piece: Piece, to device: Device) async throws {
        let chat = state.value.moved[device.channel] ?? device.channel
        let body: Value = [
            "chat_id": Int(chat).map { Value($0) } ?? .text(chat), "text": .text(Self.muted(piece.text)),
        ]
        let reply = try await api.send(request("sendMessage", body))
        if move(device, to: reply.json["parameters"]["migrate_to_chat_id"]) {
            throw DeliveryError.retry("the group has a new id")
        }
        guard reply.response.isSuccess else { throw api.failure(reply) }
    }

    private func listen(as name: String) async throws {
        while true {
            let batch = try await updates(from: state.value.offset, waiting: 50)
            state.withLock { $0.offset = Self.offset(after: batch.last) }
            for update in batch {
                take(update["message"].isKnown ? update["message"] : update["channel_post"], as: name)
            }
        }
    }

    private func take(_ message: Value, as name: String) {
        guard message.isKnown else { return }
        let (chat, sender, moved) = (message["chat"], message["from"], state.value.moved)
        let names = [chat["id"].description, "@\(chat["username"])".lowercased()]
        let devices = link.context.devices.filter { names.contains((moved[$0.channel] ?? $0.channel).lowercased()) }
        if devices.isEmpty, state.withLock({ $0.strangers.insert(chat["id"].description) }) {
            link.context.log(
                .info, "Telegram: ignoring the chat \(chat["id"].description.printable), which is no device's 'channel'"
            )
        }
        for device in devices where !move(device, to: message["migrate_to_chat_id"]) {
            guard let text = message["text"].text ?? message["caption"].text else { continue }
            let addressee = text.prefix { !$0.isWhitespace }.drop { $0 != "@" }.dropFirst().lowercased()
            let isForAnother = text.first == "/" && !addressee.isEmpty && addressee != name.lowercased()
            // Anyone may take any first name, so only the user name and the id identify an author.
            let id = (sender.isKnown ? sender : chat)["id"].description
            let heard = Heard(
                author: sender["username"].text ?? id, alias: id, text: text,
                made: Instant(timestamp: message["date"], scale: 1000),
                isLive: sender["is_bot"] != true && !isForAnother)
            link.hear(heard, device)
        }
    }

    /// Whether there is a new id.
    private func move(_ device: Device, to id: Value) -> Bool {
        guard let id = id.integer else { return false }
        state.withLock { $0.moved[device.channel] = String(id) }
        link.context.log(
            .warning, "Telegram has given the group a new id: set the 'channel' of \(device.name) to \(id)")
        return true
    }

    private func updates(from offset: Int?, waiting seconds: Int) async throws -> [Value] {
        let body: Fields = [
            "offset": Value(offset), "timeout": Value(seconds), "allowed_updates": ["message", "channel_post"],
        ]
        var request = request("getUpdates", .map(body.known))
        (request.timeout, request.isRepeatable) = (.seconds(seconds + 20), true)
        guard let updates = try await api.callPatiently(request)["result"].list else {
            throw ChatError("Telegram did not answer with a list of updates")
        }
        return updates
    }

    private func request(_ method: String, _ body: Value) -> HTTPClient.Request {
        api.request("POST", "/bot\(link.settings["token"])/\(method)", body: body)
    }

    private static func offset(after update: Value?) -> Int? { update?["update_id"].integer.map { $0 &+ 1 } }

    /// Even in plain text `@name` pings, unless an invisible word joiner follows the `@`.
    private static func muted(_ text: String) -> String {
        var result = String.UnicodeScalarView()
        for scalar in text.unicodeScalars {
            let followsWord = result.last.map { $0 == "/" || ($0.isASCII && UInt8(ascii: $0).isASCIIAlphanumeric) }
            result.append(scalar)
            if scalar == "@", followsWord != true { result.append("\u{2060}") }
        }
        return String(result)
    }
}
