import DriverKit
import Networking

/// Finds Spotify links in text and turns them into the URIs that players take.
public struct SpotifyDriver: DeviceDriver {
    public static let manifest = DriverManifest(
        name: "spotify",
        summary: "Turns a Spotify link, also inside chat text, into a URI that a player takes.",
        settings: [
            Field("follow_short_links", .bool, help: "Whether to ask Spotify where a short link leads.", initial: true),
            Field("timeout", .duration, help: "How long following one may take.", initial: .duration(.seconds(10))),
            Field("short_link_server", .text, help: "A server that takes those requests in Spotify's place."),
        ],
        device: DeviceManifest(messages: [convert], traits: [.linkConverter]))

    private static let convert = MessageSpec(
        "convert", help: "Finds the first Spotify link or URI in the text.",
        arguments: [Field("text", .text, required: true)],
        answer: [
            Field("found", .bool, help: "Whether there is a URI."),
            Field("uri", .text, help: "Such as spotify:track:ID."),
            Field("kind", .text, help: "track, album, artist, playlist, episode, show, audiobook, user and so on."),
            Field("id", .text, help: "The 22-character id, or a user's name."),
            Field("short_link", .bool, help: "Whether the link was a short one."),
            Field("position", .duration, help: "Where the link says to start."),
            Field("context", .text, help: "The album that a highlighted track was shared from."),
            Field("uris", .list(.text), help: "The URI of every link in the text, in order."),
        ],
        repeatable: true)

    private let context: any DriverContext

    public init(context: any DriverContext) { self.context = context }

    public static func describe(_ device: Device, faults: inout [SettingFault]) -> DeviceManifest {
        if let server = device.settings["short_link_server"].text, WebAddress(server)?.scheme.hasPrefix("http") != true
        {
            faults.append(SettingFault(["short_link_server"], "'short_link_server' must be an http or https URL"))
        }
        return manifest.device
    }

    public static func predict(_ message: Message, to device: Device, state: Fields) -> Prediction {
        let links = links(in: message)
        return Prediction(answer: answer(links, first: links.first?.item))
    }

    public func run() async {
        for device in context.devices { context.reportReachable(device.name) }
        await untilCancelled()
    }

    public func send(_ message: Message, to device: Device) async -> Fields {
        let links = Self.links(in: message)
        var first = links.first?.item
        if case .short(let address) = links.first, device.settings["follow_short_links"] == true {
            let resolver = ShortLinkResolver(
                standIn: device.settings["short_link_server"].text.flatMap(WebAddress.init))
            do {
                first = try await withDeadline(device.settings["timeout"].duration ?? .zero) {
                    try await resolver.resolve(address)
                }
            } catch {
                context.log(.warning, "\(device.name): cannot follow a short link: \(error)")
            }
        }
        return Self.answer(links, first: first)
    }

    private static func links(in message: Message) -> [SpotifyLink] {
        SpotifyLink.all(in: message.arguments["text"].text ?? "")
    }

    private static func answer(_ links: [SpotifyLink], first: SpotifyItem?) -> Fields {
        let items = [first] + links.dropFirst().map(\.item)
        return [
            "found": .bool(first != nil), "uri": Value(first?.uri), "kind": Value(first?.kind), "id": Value(first?.id),
            "short_link": .bool(!links.isEmpty && links.first?.item == nil),
            "position": first?.position.map(Value.duration) ?? .unknown, "context": Value(first?.context),
            "uris": .list(items.compactMap { $0.map { .text($0.uri) } }),
        ]
    }
}
