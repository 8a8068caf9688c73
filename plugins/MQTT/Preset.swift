import DriverKit

/// The settings of a well-known family of devices, given one device's base topic.
enum Preset: String, CaseIterable {
    case zigbeeSwitch = "zigbee2mqtt_switch"
    case zigbeeSensor = "zigbee2mqtt_sensor"
    case tasmotaSwitch = "tasmota_switch"
    case tasmotaSensor = "tasmota_sensor"
    case esphomeSwitch = "esphome_switch"
    case esphomeSensor = "esphome_sensor"
    case shellySwitch = "shelly_switch"
    case shellySensor = "shelly_sensor"
    case shellyGen1Switch = "shelly_gen1_switch"
    case latch

    /// A device's own settings, laid over those of its preset. Declarations are laid over them name by name.
    static func expand(_ own: Fields) -> Fields {
        guard let preset = own["preset"].text.flatMap(Preset.init) else { return own }
        let topic = own["topic"].text ?? "topic"
        let ready = preset.settings(topic)
        var settings = ready.merging(own)
        for section in ["state", "events", "messages"] {
            guard var declared = own[section].map else { continue }
            if preset == .latch, section != "state" {
                for (name, declaration) in declared {
                    let place: Fields = ["topic": "\(topic)/\(section == "events" ? "event" : "set")/\(name)"]
                    declared[name] = .map(place.merging(declaration.map ?? [:]))
                }
            }
            settings[section] = .map((ready[section].map ?? [:]).merging(declared))
        }
        return settings
    }

    private func settings(_ topic: String) -> Fields {
        switch self {
        case .zigbeeSwitch, .zigbeeSensor: zigbee(topic.contains("/") ? topic : "zigbee2mqtt/\(topic)")
        case .tasmotaSwitch, .tasmotaSensor: tasmota(topic)
        case .esphomeSwitch, .esphomeSensor: esphome(topic)
        case .shellySwitch, .shellySensor: shelly(topic)
        case .shellyGen1Switch: shellyGen1(topic.contains("/") ? topic : "shellies/\(topic)")
        case .latch: mirror(topic)
        }
    }

    private func zigbee(_ base: String) -> Fields {
        var settings: Fields = [
            "subscribe": .text(base), "publish": "\(base)/set",
            "availability": ["\(base)/availability", "\(base.prefix { $0 != "/" })/bridge/state"],
        ]
        if self == .zigbeeSwitch {
            settings["state"] = ["power": relay(path: "state"), "watts": reading("W", path: "power")]
            settings["messages"] = power(on: "\(base)/set", payload: ["state": "{{ on }}"])
            settings["request_state"] = ["topic": "\(base)/get", "payload": ["state": ""]]
        } else {
            settings["state"] = [
                "temperature": reading("°C"), "humidity": reading("%"), "illuminance": reading("lx"),
                "battery": reading("%"), "occupancy": "bool", "contact": "bool", "water_leak": "bool",
            ]
            settings["events"] = ["action": ["fields": ["action": "text"]]]
        }
        return settings
    }

    private func tasmota(_ name: String) -> Fields {
        var settings: Fields = ["availability": "tele/\(name)/LWT"]
        if self == .tasmotaSwitch {
            settings["state"] = [
                "power": relay(
                    path: ["POWER", "POWER1"],
                    topic: ["stat/\(name)/POWER", "stat/\(name)/POWER1", "tele/\(name)/STATE"]),
                "watts": reading("W", path: "ENERGY.Power", topic: "tele/\(name)/SENSOR"),
            ]
            settings["messages"] = power(on: "cmnd/\(name)/POWER")
            settings["request_state"] = ["topic": "cmnd/\(name)/POWER"]
        } else {
            settings["subscribe"] = "tele/\(name)/SENSOR"
            settings["state"] = [
                "temperature": reading("°C", path: "*.Temperature"), "humidity": reading("%", path: "*.Humidity"),
            ]
        }
        return settings
    }

    private func esphome(_ entity: String) -> Fields {
        var settings: Fields = ["subscribe": "\(entity)/state", "availability": "\(ancestor(2, of: entity))/status"]
        if self == .esphomeSwitch {
            settings["state"] = ["power": relay(path: "state")]
            settings["messages"] = power(on: "\(entity)/command")
        } else {
            settings["state"] = ["value": "number"]
        }
        return settings
    }

    private func shelly(_ prefix: String) -> Fields {
        func paths(_ component: String, _ key: String) -> Value { ["params.\(component).\(key)", .text(key)] }
        func topics(_ component: String) -> Value { ["\(prefix)/events/rpc", "\(prefix)/status/\(component)"] }
        var settings: Fields = ["availability": "\(prefix)/online"]
        if self == .shellySwitch {
            settings["state"] = [
                "power": relay(path: paths("switch:0", "output"), topic: topics("switch:0")),
                "watts": reading("W", path: paths("switch:0", "apower"), topic: topics("switch:0")),
            ]
            settings["messages"] = power(on: "\(prefix)/command/switch:0", words: ("on", "off"))
            settings["request_state"] = ["topic": "\(prefix)/command/switch:0", "payload": "status_update"]
        } else {
            // A sensor on batteries says that it is offline between all its readings.
            settings.remove("availability")
            settings["state"] = [
                "temperature": reading("°C", path: paths("temperature:0", "tC"), topic: topics("temperature:0")),
                "humidity": reading("%", path: paths("humidity:0", "rh"), topic: topics("humidity:0")),
            ]
        }
        return settings
    }

    private func shellyGen1(_ base: String) -> Fields {
        [
            "availability": "\(base)/online",
            "state": [
                "power": relay(topic: "\(base)/relay/0"), "watts": reading("W", topic: "\(base)/relay/0/power"),
            ],
            "messages": power(on: "\(base)/relay/0/command", words: ("on", "off")),
        ]
    }

    /// A device that another Latch mirrors with its `bridge` driver.
    private func mirror(_ base: String) -> Fields {
        let refused: Value = [
            "help": "The other node has not carried out a message; if it is queued, it still may.",
            "topic": "\(base)/refused",
            "fields": ["message": "text", "reason": "text", "queued": "bool"],
        ]
        return [
            "subscribe": "\(base)/state", "events": ["refused": refused],
            "availability": ["\(base)/availability", "\(ancestor(1, of: base))/status"],
        ]
    }

    private func ancestor(_ levels: Int, of topic: String) -> String {
        topic.split(separator: "/", omittingEmptySubsequences: false).dropLast(levels).joined(separator: "/")
    }

    private func reading(_ unit: Value, path: Value = .unknown, topic: Value = .unknown) -> Value {
        .map((["type": "number", "unit": unit, "path": path, "topic": topic] as Fields).known)
    }

    private func relay(path: Value = .unknown, topic: Value = .unknown) -> Value {
        .map((["type": "bool", "measured": false, "path": path, "topic": topic] as Fields).known)
    }

    /// The message is named as the state field, so that a guard also sees the relay being switched by hand.
    private func power(on topic: String, payload: Value = "{{ on }}", words: (on: String, off: String) = ("ON", "OFF"))
        -> Value
    {
        let argument: Value = ["type": "bool", "values": [words.on: true, words.off: false]]
        return [
            "power": [
                "help": "Switches it on or off.", "arguments": ["on": argument], "topic": .text(topic),
                "payload": payload,
            ]
        ]
    }
}
