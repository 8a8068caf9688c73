import DriverKit
import Networking

/// Uchat's channels on a Parse Server. Messages go out as pushes, and are heard by polling the log of pushes.
struct ParseService: ChatService {
    private struct State {
        /// The server's time of the newest row. Nil before the first poll.
        var newest: Instant?
        var seen = RecentIDs()
    }

    static let profile = ServiceProfile(
        required: ["url", "app_id", "token", "channel"], pace: { _ in .seconds(1) }, burst: 10,
        faults: { settings in
            guard let interval = settings["every"].duration, interval < .milliseconds(100) else { return [] }
            return [SettingFault(["every"], "'every' must be at least 100ms")]
        })

    /// A row can become visible after one that was made later.
    private static let overlap = Duration.seconds(2)
    private static let pageLimit = 15

    private let link: ChatLink
    private let api: WebAPI
    private let state = Locked(State())

    init(_ link: ChatLink) {
        self.link = link
        api = WebAPI("the Parse Server", link.settings)
    }

    func run() async throws {
        if state.value.newest == nil {
            let latest = try await rows([("order", "-createdAt"), ("limit", "1")]).first
            let newest = latest.flatMap(Self.time) ?? Instant(milliseconds: 0)
            _ = try await newRows(since: newest)
        }
        try await poll()
        try await runTogether([
            link.stayReachable,
            {
                while true {
                    try await Task.sleep(for: link.settings["every"].duration ?? .seconds(5))
                    try await poll()
                }
            },
        ])
    }

    /// Apple takes 4 KB a push, the other keys and JSON's escapes included.
    func limit(for device: Device) -> TextLimit { .inJSON(bytes: 3000) }

    func post(_ piece: Piece, to device: Device) async throws {
        let channels: Value = [.text(device.channel)]
        let data: Value = [
            "id": .text(Self.uuid()), "alert": .text(piece.text), "channels": channels,
            "authorname": link.settings["nick"],
            "authorKey": .text(authorKey), "createdAt": .text(Self.appDate(.now)),
        ]
        try await api.call(api.request("POST", "/push", headers: keys, body: ["channels": channels, "data": data]))
    }

    private var authorKey: String { "latch:\(link.settings["nick"])" }

    private var keys: [String: String] {
        [
            "X-Parse-Application-Id": link.settings["app_id"].description,
            "X-Parse-Master-Key": link.settings["token"].description,
        ]
    }

    private func poll() async throws {
        for row in try await newRows(since: state.value.newest ?? .now) {
            guard let data = try? Value(json: row["payload"].description), let text = data["alert"].text,
                data["authorKey"].text != authorKey
            else { continue }
            let heard = IncomingMessage(
                author: data["authorname"].text ?? "unknown", alias: data["authorKey"].text, text: text,
                made: Self.time(of: row) ?? .now)
            for device in link.context.devices where data["channels"].list?.contains(.text(device.channel)) == true {
                link.receive(heard, device)
            }
        }
    }

    /// The server may give fewer rows than asked for, so only an empty page is the end.
    private func newRows(since newest: Instant) async throws -> [Value] {
        let start = max(newest - Self.overlap, Instant(milliseconds: 0))
        let filter: Value = ["createdAt": ["$gte": ["__type": "Date", "iso": .instant(start)]]]
        var all: [Value] = []
        for _ in 0..<Self.pageLimit {
            let page = try await rows([
                ("where", filter.json), ("order", "createdAt,objectId"), ("limit", "100"), ("skip", String(all.count)),
            ])
            if page.isEmpty { break }
            all += page
        }
        return state.withLock { state in
            state.newest = (all.compactMap(Self.time) + [newest]).max()
            return all.filter { state.seen.insert($0["objectId"].description) }
        }
    }

    private func rows(_ query: [(String, String)]) async throws -> [Value] {
        let reply = try await api.callPatiently(api.request("GET", "/classes/_PushStatus", query: query, headers: keys))
        guard let rows = reply["results"].list else { throw ChatError("'url' does not answer as a Parse Server does") }
        return rows
    }

    private static func time(of row: Value) -> Instant? { Instant(row["createdAt"].description) }

    /// The app crashes on any other form.
    private static func appDate(_ instant: Instant) -> String {
        let time = CivilTime(instant)
        let clock = [time.hour, time.minute, time.second].map { $0.padded(to: 2) }.joined(separator: ":")
        return "\(time.day.padded(to: 2))-\(time.month.padded(to: 2))-\(time.year) \(clock) +0000"
    }

    private static func uuid() -> String { String.randomUUID().uppercased() }
}
