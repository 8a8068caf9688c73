import DriverKit
import Networking

/// One Tasmota device. It becomes a device of Latch for each output and button, and the first also has the sensors.
struct TasmotaBoard {
    static let filters = ["tasmota/discovery/+/config", "tasmota/discovery/+/sensors"]

    /// A part of the board, before it has an id and a name.
    private struct Part {
        var draft: DeviceDraft
        /// Such as `switch/2`.
        let key: String
        let number: Int
        var name: String?
    }

    /// What an entry of `rl` says of an output.
    private enum Output: Int {
        case relay = 1
        case light, shutterHalf
    }

    private static let prefixMark = "%prefix%"
    private static let defaultPrefixes = ["cmnd", "stat", "tele"]
    private static let mostOutputs = 32

    private let config: Value
    private let mac: String
    /// The full topic, with the prefix still to be filled in.
    private let pattern: String
    /// For commands, replies and telemetry.
    private let prefixes: [String]

    static func find(in announcements: [Announcement], includesAll: Bool, into findings: inout Findings) {
        let documents = Dictionary(announcements.map { ($0.topic, $0.document) }) { first, _ in first }
        for announcement in announcements where announcement.levels.last == "config" {
            let sample = documents["tasmota/discovery/\(announcement.levels[2])/sensors"]?["sn"] ?? .unknown
            do throws(Omission) {
                let sensors = TasmotaSensors(sample: sample, includesAll: includesAll)
                findings.devices += try TasmotaBoard(announcement).devices(with: sensors, on: announcement.topic)
            } catch {
                findings.omissions.append(error)
            }
        }
    }

    private init(_ announcement: Announcement) throws(Omission) {
        config = announcement.document
        mac = config["mac"].filledText ?? announcement.levels[2]
        prefixes = config["tp"].textItems
        guard let topic = config["t"].filledText, let full = config["ft"].filledText, prefixes.count == 3 else {
            throw Omission(announcement.topic, reason: "it lacks 't', 'ft' or the three prefixes in 'tp'")
        }
        func fill(_ mark: String, in text: String, with value: String) throws(Omission) -> String {
            guard let filled = text.replacing(mark, with: value, limit: MQTTTopic.byteLimit) else {
                throw Omission(
                    announcement.topic, reason: "its topic is over the limit of \(MQTTTopic.byteLimit) bytes")
            }
            return filled
        }
        var filled = try fill("%topic%", in: full, with: topic)
        filled = try fill("%id%", in: filled, with: String(mac.suffix(6)))
        filled = try fill("%hostname%", in: filled, with: config["hn"].text ?? "")
        pattern = filled.hasSuffix("/") ? String(filled.dropLast()) : filled
        for prefix in prefixes {
            if let fault = DeviceDraft.fault(inTopic: try fill(Self.prefixMark, in: pattern, with: prefix)) {
                throw Omission(announcement.topic, reason: fault)
            }
        }
    }

    private func devices(with sensors: TasmotaSensors, on topic: String) throws(Omission) -> [FoundDevice] {
        var parts = outputs() + buttons()
        if parts.isEmpty { parts = [part(.sensor, number: 1)] }
        for index in parts.indices where parts[index].draft.kind == .switch {
            sensors.addMeter(to: &parts[index].draft, channel: parts[index].number)
        }
        let metered = parts.filter { $0.draft.has?.contains("watts") == true }.map(\.number)
        sensors.addReadings(to: &parts[0].draft, topic: full(prefixes[2], "SENSOR"), besidesMetersOf: metered)
        guard !parts[0].draft.declaresNothing else { throw Omission(topic, reason: "it has no outputs or sensors") }
        parts[0].draft.omissions += unsupportedOptions
        return parts.enumerated().map { index, part in
            let fallback = part.draft.kind == .switch ? "\(part.number)" : "\(part.draft.kind.name) \(part.number)"
            let ownName = part.name ?? "\(name) \(fallback)"
            var device = part.draft.found(
                id: index == 0 ? mac : "\(mac)/\(part.key)", name: index == 0 ? name : ownName,
                summary: ["Tasmota", config["md"].text])
            if prefixes != Self.defaultPrefixes || !pattern.includes(Self.prefixMark) {
                device.settings = withoutPreset(device.settings)
            }
            return device
        }
    }

    /// Many devices are left with the name `Tasmota`, but no two have the same topic.
    private var name: String {
        let given = [config["dn"], config["fn"][0]].compactMap(\.filledText).first { $0 != "Tasmota" }
        return given ?? config["t"].description
    }

    // MARK: Outputs and buttons

    private func outputs() -> [Part] {
        let outputs = (config["rl"].list ?? []).prefix(Self.mostOutputs).map { $0.integer.flatMap(Output.init) }
        // The further relays of an iFan set its speed, and must not be switched one by one.
        guard config["if"] != 1 else { return [switched(.switch, number: 1), fan] }
        var parts: [Part] = []
        var halves = 0
        for (index, output) in outputs.enumerated() {
            switch output {
            case .relay: parts.append(switched(.switch, number: index + 1))
            case .light:
                let isFirst = !outputs[..<index].contains(.light)
                parts.append(light(number: index + 1, isDimmable: isFirst && !hasSplitLight))
            case .shutterHalf:
                halves += 1
                if halves.isMultiple(of: 2) { parts.append(shutter(number: halves / 2)) }
            case nil: break
            }
        }
        return parts
    }

    private func buttons() -> [Part] {
        let flags = (config["btn"].list ?? []).prefix(Self.mostOutputs)
        return flags.indices.filter { flags[$0] == 1 }.map { index in
            var button = part(.remote, number: index + 1)
            button.draft.take("action")
            return button
        }
    }

    private func part(_ kind: DeviceKind, number: Int) -> Part {
        let usualStart = "\(Self.prefixMark)/"
        let topic = pattern.hasPrefix(usualStart) ? String(pattern.dropFirst(usualStart.count)) : pattern
        var draft = DeviceDraft(
            family: "tasmota", kind: kind, topic: topic, channel: number > 1 ? Value(number) : .unknown)
        if let online = config["onln"].text, let offline = config["ofln"].text,
            online.lowercased() != "online" || offline.lowercased() != "offline"
        {
            draft.settings["availability_values"] = [online: true, offline: false]
        }
        return Part(draft: draft, key: "\(kind.name)/\(number)", number: number)
    }

    private func switched(_ kind: DeviceKind, number: Int) -> Part {
        var output = part(kind, number: number)
        output.draft.take("power")
        output.name = config["fn"][number - 1].filledText.flatMap { $0.hasPrefix("Tasmota") ? nil : $0 }
        // Whatever words it reports in, it takes ON and OFF.
        if let off = config["state"][0].text, let on = config["state"][1].text, on != "ON" || off != "OFF" {
            output.draft.state["power"] = ["values": [on: true, off: false]]
        }
        return output
    }

    private func light(number: Int, isDimmable: Bool) -> Part {
        var light = switched(.light, number: number)
        // From 1 to 5: a dimmer, two whites, RGB, RGB and a white, RGB and two whites.
        let channels = isDimmable ? config["lt_st"].integer ?? 0 : 0
        if channels >= 1 { light.draft.take("brightness") }
        if channels == 2 || channels == 5 { light.draft.take("kelvin") }
        if channels >= 3 { light.draft.take("color") }
        return light
    }

    private func shutter(number: Int) -> Part {
        var shutter = part(.cover, number: number)
        shutter.draft.take("position")
        let isInverted = (config["sho"][number - 1].integer ?? 0) & 1 == 1
        if isInverted { shutter.draft.state["position"] = ["scale": -1, "offset": 100] }
        return shutter
    }

    private var fan: Part {
        var fan = part(.fan, number: 1)
        fan.draft.take("power")
        fan.draft.take("speed")
        return fan
    }

    /// Whether the channels of its light are outputs of their own, which `Dimmer` does not address.
    private var hasSplitLight: Bool { (config["rl"].list ?? []).count { $0 == 2 } > 1 && config["lt_st"] != 0 }

    private var unsupportedOptions: [Omission] {
        var omissions: [Omission] = []
        if hasSplitLight {
            omissions.append(Omission("brightness and colour", reason: "the light is split into several outputs"))
        }
        if config["so"]["4"] == 1 {
            omissions.append(Omission("replies other than POWER", reason: "SetOption4 moves them from RESULT"))
        }
        if (config["swc"].list ?? []).contains(where: { ($0.number ?? -1) >= 0 }) {
            omissions.append(Omission("detached switches", reason: "what they send depends on their SwitchMode"))
        }
        return omissions
    }

    // MARK: Topics

    private func full(_ prefix: String, _ name: String) -> String {
        "\(pattern.replacing(Self.prefixMark, with: prefix))/\(name)"
    }

    /// The presets know only the usual prefixes, so a device with others gets what its preset would declare.
    private func withoutPreset(_ settings: Fields) -> Fields {
        let stem = "STEM"
        var declarations = Declarations()
        let expanded = ExpandedSettings(settings.merging(["topic": .text(stem)]), &declarations)
        func moved(_ value: Value) -> Value {
            if let members = value.map { return .map(Fields(distinct: members.map { ($0.name, moved($0.value)) })) }
            if let items = value.list { return .list(items.map(moved)) }
            let levels = value.text?.pieces(around: "/") ?? []
            guard levels.count == 3, levels[1] == stem, let index = Self.defaultPrefixes.firstIndex(of: levels[0])
            else { return value }
            return .text(full(prefixes[index], levels[2]))
        }
        let declared = moved(.map(expanded.settings)).without(["preset", "topic", "channel", "has"]).map ?? [:]
        return (["kind": Value(expanded.kind?.name)] as Fields).merging(declared)
    }
}
