import DriverKit
import Networking

/// Controls a Mopidy music server over its WebSocket.
public struct MopidyDriver: DeviceDriver {
    private let context: any DriverContext
    /// Nil while there is no connection.
    private let player = Locked<Player?>(nil)

    public init(context: any DriverContext) { self.context = context }

    public static func describe(_ device: Device, faults: inout [SettingFault]) -> DeviceManifest {
        if device.settings["url"].isKnown, server(of: device) == nil {
            faults.append(SettingFault(["url"], "'url' is not a web address", fix: "write it as http://HOST:6680"))
        }
        return manifest.device
    }

    public func run() async throws {
        guard let device = context.devices.first, let server = Self.server(of: device) else {
            throw SetupError("'url' is not a web address", remedy: "write it as http://HOST:6680")
        }
        let connection = try await MopidyConnection(
            to: server, trust: TLSTrust(caFile: device.settings["ca_file"].text))
        let observer = Observer(connection, server: server) { [context] name, fields, echo in
            context.report(Event(name, from: device.name, fields: fields, echo: echo))
        }
        let startTimeout = device.settings["start_timeout"].duration ?? .zero
        defer { player.withLock { $0 = nil } }
        try await withThrowingTaskGroup(of: Void.self) { group in
            group.addTask { try await connection.read { context.reportUnreadable(from: device.name, cause: $0) } }
            group.addTask {
                try await observer.readState()
                player.withLock { $0 = Player(connection: connection, observer: observer, startTimeout: startTimeout) }
                context.report(Event(Event.state, from: device.name, fields: await observer.reported))
                context.reportReachable(device.name)
                try await observer.followEvents()
            }
            for try await _ in group {}
        }
    }

    public func send(_ message: Message, to device: Device) async throws -> Fields {
        guard let player = player.value else { throw DeliveryError.retry("Mopidy is not connected") }
        let key = "snapshot/\(device.name)"
        switch message.name {
        case "snapshot": try await context.storage.set(player.snapshot(), for: key)
        case "restore": try await player.restore(context.storage.value(for: key))
        default: try await player.perform(message)
        }
        return [:]
    }

    public func respond(to request: RouteRequest, for device: Device) async throws -> RouteResponse {
        guard let player = player.value else { return .error(503, "Mopidy is not connected") }
        guard request.path == "playlists" else { return await art(at: player.observer.reported["art"], for: device) }
        let playlists = try await Library(connection: player.connection).playlists()
        return .json(["playlists": .list(playlists.map { ["name": .text($0.name), "uri": .text($0.uri)] })])
    }

    /// Relays the picture, because a phone may not reach the server that has it and the page loads nothing foreign.
    private func art(at address: Value, for device: Device) async -> RouteResponse {
        guard let url = address.text else { return .error(404, "this track has no picture") }
        var request = HTTPClient.Request("GET", url, timeout: .seconds(10))
        request.bodyLimit = 4 << 20
        if let server = Self.server(of: device), WebAddress(url)?.origin == server.origin {
            request.caFile = device.settings["ca_file"].text
            request.headers["Authorization"] = server.basicAuthorization
        }
        do {
            let response = try await HTTPClient.send(request)
            let type = response.headers["content-type"]?.prefix { $0 != ";" }.trimmed.lowercased() ?? ""
            // SVG can hold scripts, which would run as the dashboard's own.
            guard response.isSuccess, ["image/jpeg", "image/png", "image/gif", "image/webp"].contains(type) else {
                return .error(502, "the picture's server sent no JPEG, PNG, GIF or WebP")
            }
            return RouteResponse(status: 200, body: .bytes(response.body, contentType: type))
        } catch {
            return .error(502, "cannot fetch the picture: \(error)")
        }
    }

    private static func server(of device: Device) -> WebAddress? {
        guard var address = device.settings["url"].text.flatMap(WebAddress.init),
            ["http", "https", "ws", "wss"].contains(address.scheme)
        else { return nil }
        address.scheme = address.isSecure ? "https" : "http"
        return address
    }
}
