import DriverKit
import Networking

/// The rooms of one Matrix account. Encrypted rooms cannot be read.
struct MatrixService: ChatService {
    private struct State {
        /// Where the next sync starts. It is not stored: what was said while Latch was down is history.
        var since: String?
        /// The ids of the rooms that we are in, by the `channel` that names them.
        var rooms: [String: String] = [:]
        var seen = RecentIDs()
    }

    static let profile = ServiceProfile(
        required: ["url", "channel"], pace: { _ in .seconds(5) }, burst: 10, isRepeatable: true,
        faults: { settings in
            var faults: [SettingFault] = []
            if !settings.has("token"), !settings.has("user") || !settings.has("password") {
                faults.append(SettingFault([], "the service matrix needs 'token', or 'user' and 'password'"))
            }
            if let room = settings["channel"].text, room.first != "#", room.first != "!" {
                faults.append(SettingFault(["channel"], "a Matrix room is \"#alias:server\" or \"!id\", in quotes"))
            }
            return faults
        })

    private static let timeline: Value = [
        "types": ["m.room.message", "m.room.encrypted", "m.room.member"], "limit": 20,
    ]
    private static let nothing: Value = ["not_types": ["*"]]
    private static let filter: Value = [
        "presence": nothing, "account_data": nothing,
        "room": ["timeline": timeline, "state": nothing, "ephemeral": nothing, "account_data": nothing],
    ]
    private static let backlogPages = 10

    private let link: ChatLink
    private let account: MatrixAccount
    private let state = Locked(State())

    init(_ link: ChatLink) { (self.link, account) = (link, MatrixAccount(link.settings)) }

    func run() async throws {
        let user = try await account.identify()
        if state.value.since == nil { try await sync(as: user) }
        try await runTogether([{ while true { try await sync(as: user) } }, keepJoined])
    }

    /// An event may have 64 KiB, so the largest message fits even if every byte of it is escaped.
    func limit(for device: Device) -> TextLimit { TextLimit(size: 24_000) }

    func post(_ piece: Piece, to device: Device) async throws {
        guard let room = state.value.rooms[device.channel] else { throw DeliveryError.retry("not in the room yet") }
        // Other bots do not answer a notice, and with `m.mentions` present the text pings nobody.
        let body: Value = ["msgtype": "m.notice", "body": .text(piece.text), "m.mentions": [:]]
        var request = account.request(
            "PUT", "/rooms/\(room.percentEncoded)/send/m.room.message/\(device.name.percentEncoded)-\(piece.key)",
            body: body)
        request.isRepeatable = true
        _ = try account.result(of: await account.api.send(request))
    }

    @Sendable private func keepJoined() async throws {
        var served: [Device] = []
        while true {
            var isComplete = true
            for device in link.context.devices {
                if state.value.rooms[device.channel] == nil {
                    let join = account.request("POST", "/join/\(device.channel.percentEncoded)", body: [:])
                    served.removeAll { $0.channel == device.channel }
                    do {
                        let room = try await account.call(join)["room_id"].text
                        state.withLock { $0.rooms[device.channel] = room }
                    } catch let error as DeliveryError {
                        try Task.checkCancellation()
                        link.context.reportUnreachable(device.name, reason: "cannot join \(device.channel): \(error)")
                        isComplete = false
                        continue
                    }
                }
                if !served.contains(device) {
                    served = served.filter { $0.name != device.name } + [device]
                    link.context.reportReachable(device.name)
                }
            }
            try await link.reloaded.wait(atMost: isComplete ? nil : .seconds(60))
            served = served.filter(link.context.devices.contains)
        }
    }

    private func sync(as user: String) async throws {
        let since = state.value.since
        let query =
            [("filter", Self.filter.json), ("set_presence", "offline")]
            + (since.map { [("since", $0), ("timeout", "50000")] } ?? [])
        var request = account.request("GET", "/sync", query: query)
        request.timeout = .seconds(80)
        let reply = try await account.call(request)
        guard let next = reply["next_batch"].text else {
            throw ChatError("Matrix answered with a sync that cannot be read")
        }
        if let since {
            for (room, news) in reply["rooms"]["join"].map ?? [:] where !devices(in: room).isEmpty {
                take(try await events(of: news["timeline"], in: room, since: since), in: room, as: user)
            }
        }
        for room in reply["rooms"]["leave"].map?.names ?? [] {
            for device in devices(in: room) {
                link.context.reportUnreachable(device.name, reason: "removed from \(device.channel)")
            }
            state.withLock { $0.rooms = $0.rooms.filter { $0.value != room } }
        }
        state.withLock { $0.since = next }
        // An invitation may be what a refused join was waiting for.
        if ["leave", "invite"].contains(where: { reply["rooms"][$0].map?.isEmpty == false }) { link.reloaded.raise() }
    }

    /// The timeline's events, oldest first, after those that it left out.
    private func events(of timeline: Value, in room: String, since: String) async throws -> [Value] {
        var events = timeline["events"].list ?? []
        var from = timeline["limited"] == true ? timeline["prev_batch"].text : nil
        for _ in 0..<Self.backlogPages {
            guard let start = from else { break }
            let query = [("from", start), ("to", since), ("dir", "b"), ("limit", "50"), ("filter", Self.timeline.json)]
            let page = try await account.call(
                account.request("GET", "/rooms/\(room.percentEncoded)/messages", query: query))
            let older = page["chunk"].list ?? []
            (events, from) = (older.reversed() + events, older.isEmpty ? nil : page["end"].text)
        }
        return events
    }

    private func take(_ events: [Value], in room: String, as user: String) {
        // The sync after a join also has what was said before it.
        let join = events.lastIndex { event in
            event["state_key"].text == user && event["content"]["membership"] == "join"
                && event["unsigned"]["prev_content"]["membership"] != "join"
        }
        for event in events.dropFirst(join ?? 0) where event["sender"].text != user {
            let content = event["content"]
            guard state.withLock({ $0.seen.insert(event["event_id"].description) }) else { continue }
            for device in devices(in: room) {
                if event["type"] == "m.room.encrypted" {
                    link.context.reportUnreadable(
                        from: device.name, cause: "the room is encrypted; use one that is not")
                } else if let text = content["body"].text, content["m.relates_to"]["rel_type"] != "m.replace" {
                    let heard = Heard(
                        author: event["sender"].description, text: content["msgtype"] == "m.emote" ? "* \(text)" : text,
                        made: Instant(timestamp: event["origin_server_ts"]),
                        isLive: content["msgtype"] == "m.text" || content["msgtype"] == "m.emote")
                    link.hear(heard, device)
                }
            }
        }
    }

    private func devices(in room: String) -> [Device] {
        let rooms = state.value.rooms
        return link.context.devices.filter { rooms[$0.channel] == room }
    }
}
