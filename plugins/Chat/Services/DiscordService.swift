import DriverKit

/// A Discord webhook, which can only be written to.
struct DiscordService: ChatService {
    static let profile = ServiceProfile(required: ["url"], pace: { _ in .seconds(2) }, burst: 5)

    private static let markup = Set("\\*_~`|<>#-[]".unicodeScalars)

    private let link: ChatLink
    private let api: WebAPI
    /// Discord blocks addresses that go on calling a webhook that is gone.
    private let revocation = Locked<DeliveryError?>(nil)

    init(_ link: ChatLink) { (self.link, api) = (link, WebAPI("Discord", link.settings)) }

    func run() async throws { try await link.stayReachable() }

    func limit(for device: Device) -> TextLimit {
        TextLimit(size: 2000) { Self.markup.contains($0) ? 2 : UTF16.width($0) }
    }

    func post(_ piece: Piece, to device: Device) async throws {
        if let revoked = revocation.value { throw revoked }
        let body: Value = ["content": .text(Self.escape(piece.text)), "allowed_mentions": ["parse": []]]
        // Without `wait`, Discord answers before it knows whether the message was saved.
        let reply = try await api.send(api.request("POST", "", query: [("wait", "true")], body: body))
        let headers = reply.response.headers
        if headers["x-ratelimit-remaining"] == "0",
            let seconds = headers["x-ratelimit-reset-after"].flatMap(Double.init),
            let pause = Duration(checkedSeconds: min(seconds, 3600))
        {
            link.pacer.hold(for: pause)
        }
        guard !reply.response.isSuccess else { return }
        if reply.status == 401 || reply.status == 404 { revocation.withLock { $0 = api.failure(reply) } }
        throw api.failure(reply)
    }

    /// Markdown has no effect inside a link, where a backslash would break it.
    private static func escape(_ text: String) -> String {
        var (result, rest) = (String.UnicodeScalarView(), text.unicodeScalars[...])
        var isLink = false
        while let scalar = rest.first {
            if result.last?.properties.isWhitespace != false {
                isLink = rest.starts(with: "https://".unicodeScalars) || rest.starts(with: "http://".unicodeScalars)
            }
            if "<*`|[]".unicodeScalars.contains(scalar) { isLink = false }
            if markup.contains(scalar), !isLink { result.append("\\") }
            result.append(rest.removeFirst())
        }
        return String(result)
    }
}
