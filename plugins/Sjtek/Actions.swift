import DriverKit

/// Why a request was not carried out.
struct Refusal: Error {
    let status: Int
    let reason: String

    init(_ status: Int, _ reason: String) {
        self.status = status
        self.reason = reason
    }

    /// A guest who has not logged in is challenged, as the app sends its password only then.
    static func forbidden(to caller: Caller) -> Refusal {
        Refusal(caller.user == nil ? 401 : 403, "this is not shared with you")
    }
}

/// Carries out the path of one request, as its caller and under the home's guards.
struct Actions {
    let mapping: Mapping
    let home: any HomeAccess
    let caller: Caller
    let query: [String: String]

    private static let plainScripts = [
        "coffee/start": "coffee", "nightmode/enable": "night_on", "nightmode/disable": "night_off", "tv/off": "tv_off",
        "tv/volumeraise": "tv_volume_up", "tv/volumelower": "tv_volume_down",
    ]
    private static let screens = ["fullscreen", "music", "tv", "countdown", "newyear", "refresh"]
    private static let unknown = Refusal(404, "there is no such action")

    /// - Parameter path: In lower case, without `/api/`.
    func perform(_ path: [String]) async throws {
        let module = path.first ?? ""
        let action = path.dropFirst().joined(separator: "/")
        if let script = Self.plainScripts["\(module)/\(action)"] {
            try await run(script)
            return
        }
        switch (module, action) {
        case ("toggle", ""), ("switch", ""):
            try await run("toggle", ["user": .text(try user), "voice": .bool(query["voice"] != nil)])
        case ("speech", ""): try await run("speech", ["text": try required("text")])
        case ("nfc", "read"): try await run("card", ["id": try required("cardid")])
        case ("screen", _) where Self.screens.contains(action): try await run("screen", ["mode": .text(action)])
        case ("lights", _): try await switchLights(action)
        case ("music", _): try await controlMusic(action)
        default: throw Self.unknown
        }
    }

    private func switchLights(_ action: String) async throws {
        guard action.hasPrefix("toggle") else { throw Self.unknown }
        let rest = action.dropFirst("toggle".count)
        let numbers = rest.isEmpty ? [1, 2] : [rest.first?.wholeNumberValue ?? 0]
        let wish = String(rest.dropFirst())
        guard ["", "on", "off"].contains(wish) else { throw Self.unknown }
        var lights: [DeviceSnapshot] = []
        for (index, name) in mapping.lights.enumerated() where numbers.contains(index + 1) {
            lights.append(try await device(name))
        }
        guard !lights.isEmpty else { throw Refusal(404, "that light is not among the device's 'lights'") }
        let on = wish.isEmpty ? !lights.contains { $0.state["on"] == true } : wish == "on"
        var failure: (any Error)?
        for light in lights {
            let switches = light.manifest.messages.filter(\.isSwitch)
            guard let message = switches.first(where: { !$0.setsState }) ?? switches.first else {
                throw Refusal(500, "'\(light.name)' has no message with a bool 'on'")
            }
            let extras = ["rgb", "code"].filter { message.arguments[$0] != nil }.map { ($0, Value(query[$0])) }
            // One dead lamp must not keep the other from switching.
            do { try await send(message.name, Fields([("on", .bool(on))] + extras).known, to: light) } catch {
                failure = error
            }
        }
        if let failure { throw failure }
    }

    private func controlMusic(_ action: String) async throws {
        let player = try await device(mapping.music)
        let playback = player.state["playback"]
        let step = mapping.settings["volume_step"].number ?? 0
        switch action {
        case "toggle", "next", "previous", "shuffle", "clear": try await send(action, to: player)
        case "pause": if playback == "playing" { try await send(action, to: player) }
        case "stop": try await send(playback == "stopped" ? "clear" : "stop", to: player)
        case "volumeraise": try await send("change_volume", ["by": .number(step)], to: player)
        case "volumelower": try await send("change_volume", ["by": .number(-step)], to: player)
        case "volumeneutral": try await send("set_volume", ["volume": mapping.settings["neutral_volume"]], to: player)
        case "start": try await startMusic(for: user, on: player)
        case "play":
            do {
                try await send("play", to: player)
            } catch let error as DeliveryError where error.kind == .refused && playback == "stopped" {
                // A stopped player that refuses to play has an empty queue.
                try await startMusic(for: mapping.user("default") ?? "default", on: player)
            }
        default: throw Self.unknown
        }
    }

    private func startMusic(for user: String, on player: DeviceSnapshot) async throws {
        let prefix = ["youtube": "yt:", "soundcloud": "sc:"][query["stream"]?.lowercased() ?? ""] ?? ""
        let url = query["url"].flatMap { $0.isEmpty ? nil : prefix + $0 }
        let shuffle = query["noshuffle"] == nil
        if mapping.settings["scripts"]["start_music"].isKnown {
            try await run("start_music", ["user": .text(user), "url": .text(url ?? ""), "shuffle": .bool(shuffle)])
            return
        }
        guard let uri = url ?? mapping.defaultPlaylist(of: user) else {
            throw Refusal(500, "'\(user)' has no playlist")
        }
        try await send("clear", to: player)
        try await send("set_volume", ["volume": mapping.settings["neutral_volume"]], to: player)
        try await send("queue", ["uri": .text(uri)], to: player)
        if shuffle { try await send("shuffle", to: player) }
        try await send("play", to: player)
    }

    private var user: String {
        get throws {
            guard let user = mapping.user(query["user"] ?? "default") else {
                throw Refusal(404, "there is no such user")
            }
            return user
        }
    }

    private var sender: String { "\(caller.user ?? "a guest") through \(mapping.name)" }

    private func required(_ name: String) throws -> Value {
        guard let text = query[name] else { throw Refusal(400, "'\(name)' is missing") }
        return .text(text)
    }

    private func device(_ name: String?) async throws -> DeviceSnapshot {
        guard let name, let device = await home.device(name) else { throw Refusal(404, "no device is set for this") }
        guard await home.allows(caller, device: name) else { throw Refusal.forbidden(to: caller) }
        return device
    }

    private func send(_ message: String, _ arguments: Fields = [:], to device: DeviceSnapshot) async throws {
        _ = try await home.send(message, to: device.name, arguments: arguments, sender: sender)
    }

    private func run(_ key: String, _ arguments: Fields = [:]) async throws {
        guard let script = mapping.settings["scripts"][key].text else {
            throw Refusal(404, "'scripts' has no '\(key)'")
        }
        guard await home.allows(caller, script: script) else { throw Refusal.forbidden(to: caller) }
        try await home.run(script: script, arguments: arguments, sender: sender)
    }
}
