import DriverKit

/// The topics and keys of one component of a Shelly of Gen2 or later.
private struct Shelly {
    let prefix: String
    /// Shelly counts from 0.
    let id: Int

    init(_ address: Preset.Address) {
        prefix = address.topic
        id = address.channel.flatMap { Int($0) } ?? 0
    }

    var notifications: Value { "\(prefix)/events/rpc" }

    func command(to component: String) -> Value { "\(prefix)/command/\(component):\(id)" }

    /// A value comes in a notification and, if the owner has enabled that, in its component's status.
    func field(_ key: String, of component: String, _ more: Fields = [:]) -> Value {
        let place: Fields = [
            "path": ["params.\(component):\(id).\(key)", .text(key)],
            "topic": [notifications, "\(prefix)/status/\(component):\(id)"],
        ]
        return .map(place.merging(more))
    }

    /// It counts watt-hours.
    func meter(of component: String) -> Fields {
        ["watts": field("apower", of: component), "kwh": field("aenergy.total", of: component, ["scale": 0.001])]
    }

    func call(_ method: Value, _ parameters: Fields = [:], arguments: Value = [:]) -> Value {
        let all = (["id": Value(id)] as Fields).merging(parameters)
        let request: Value = ["id": 1, "src": "latch", "method": method, "params": .map(all)]
        return ["topic": "\(prefix)/rpc", "payload": request, "arguments": arguments]
    }

    func settings(asking component: String, _ declarations: Fields) -> Fields {
        declarations.merging([
            "availability": "\(prefix)/online",
            "request_state": ["topic": command(to: component), "payload": "status_update"],
        ])
    }
}

/// The topics of a Shelly of Gen1.
private struct ShellyGen1 {
    let base: String
    let id: Int

    init(_ address: Preset.Address) {
        base = address.topic.contains("/") ? address.topic : "shellies/\(address.topic)"
        id = address.channel.flatMap { Int($0) } ?? 0
    }

    func topic(_ component: String, _ suffix: String = "") -> Value { "\(base)/\(component)/\(id)\(suffix)" }

    func sensor(_ name: String, _ more: Fields = [:]) -> Value {
        .map(more.merging(["topic": "\(base)/sensor/\(name)"]))
    }

    /// It counts watt-minutes.
    func meter(of component: String) -> Fields {
        [
            "watts": ["topic": topic(component, "/power")],
            "kwh": ["topic": topic(component, "/energy"), "path": "$", "scale": .number(1 / 60_000)],
        ]
    }

    func settings(_ declarations: Fields) -> Fields { declarations.merging(["availability": "\(base)/online"]) }

    /// Unasked, it reports only every 30 seconds.
    func settings(asking declarations: Fields) -> Fields {
        settings(declarations).merging(["request_state": ["topic": "\(base)/command", "payload": "update"]])
    }
}

// A sensor on batteries says that it is offline between all its readings, so the sensors have no availability.
extension Preset {
    private static let shellyPrefix = "the MQTT prefix of a Gen2 or later"
    private static let shellyID = "the device id of a Gen1"
    private static let shellyChannels = ValueType.integer(0...299)

    static let shelly = [
        Preset("shelly_switch", .switch, topic: shellyPrefix, channels: shellyChannels) {
            let shelly = Shelly($0)
            let state = (["power": shelly.field("output", of: "switch")] as Fields).merging(shelly.meter(of: "switch"))
            let messages = relayMessages(on: shelly.command(to: "switch"), lowerCase: true)
            return shelly.settings(asking: "switch", ["state": .map(state), "messages": .map(messages)])
        },
        Preset("shelly_light", .light, topic: shellyPrefix, channels: shellyChannels, optional: ["watts", "kwh"]) {
            let shelly = Shelly($0)
            let state: Fields = [
                "power": shelly.field("output", of: "light"), "brightness": shelly.field("brightness", of: "light"),
            ]
            let messages: Value = [
                "power": shelly.call("Light.Set", ["on": "{{ on }}"]), "toggle": shelly.call("Light.Toggle"),
                "light": shelly.call(
                    "Light.Set",
                    ["on": true, "brightness": "{{ brightness }}", "transition_duration": "{{ transition }}"],
                    arguments: ["transition": ["scale": 1]]),
            ]
            return shelly.settings(
                asking: "light", ["state": .map(state.merging(shelly.meter(of: "light"))), "messages": messages])
        },
        Preset("shelly_cover", .cover, topic: shellyPrefix, channels: shellyChannels, optional: ["tilt"]) {
            let shelly = Shelly($0)
            let state: Value = [
                "position": shelly.field("current_pos", of: "cover"), "tilt": shelly.field("slat_pos", of: "cover"),
            ]
            let messages: Value = [
                "open": ["payload": "open"], "close": ["payload": "close"], "stop": ["payload": "stop"],
                "move": ["payload": "pos,{{ position }}"],
            ]
            return shelly.settings(
                asking: "cover", ["publish": shelly.command(to: "cover"), "state": state, "messages": messages])
        },
        Preset("shelly_thermostat", .thermostat, topic: shellyPrefix, channels: shellyChannels) {
            let shelly = Shelly($0)
            let state: Value = [
                "temperature": shelly.field("current_C", of: "thermostat", ["possible": Possible.temperature]),
                "target": shelly.field("target_C", of: "thermostat"),
                "heating": shelly.field("output", of: "thermostat"),
                "mode": shelly.field("enable", of: "thermostat", ["values": ["true": "heat", "false": "off"]]),
            ]
            let mode: Value = ["type": ["off", "heat"], "values": ["true": "heat", "false": "off"]]
            let messages: Value = [
                "set_target": shelly.call("Thermostat.SetConfig", ["config": ["target_C": "{{ target }}"]]),
                "set_mode": shelly.call(
                    "Thermostat.SetConfig", ["config": ["enable": "{{ mode }}"]], arguments: ["mode": mode]),
            ]
            return ["availability": "\(shelly.prefix)/online", "state": state, "messages": messages]
        },
        Preset("shelly_sensor", .sensor, topic: shellyPrefix, channels: shellyChannels, optional: ["smoke"]) {
            let shelly = Shelly($0)
            let state: Value = [
                "temperature": shelly.field("tC", of: "temperature", ["possible": Possible.temperature]),
                "humidity": shelly.field("rh", of: "humidity", ["possible": Possible.humidity]),
                "battery": shelly.field("battery.percent", of: "devicepower", ["possible": Possible.percentage]),
                "smoke": shelly.field("alarm", of: "smoke"),
            ]
            return ["state": state]
        },
        Preset("shelly_remote", .remote, topic: shellyPrefix, channels: shellyChannels) {
            let shelly = Shelly($0)
            // An input also tells of a change to its settings.
            let presses: Value = ["btn_down", "btn_up", "single_push", "double_push", "triple_push", "long_push"]
            let action: Value = [
                "topic": shelly.notifications, "each": "params.events",
                "match": ["component": "input:\(shelly.id)", "event": presses],
                "fields": ["action": ["path": "event"]],
            ]
            return ["availability": "\(shelly.prefix)/online", "events": ["action": action]]
        },
    ]

    static let shellyGen1 = [
        Preset("shelly_gen1_switch", .switch, topic: shellyID, channels: shellyChannels) {
            let shelly = ShellyGen1($0)
            // A relay that has cut itself off says so in place of `off`.
            let power: Value = ["topic": shelly.topic("relay"), "values": ["overpower": false]]
            let state = (["power": power] as Fields).merging(shelly.meter(of: "relay"))
            let messages = relayMessages(on: shelly.topic("relay", "/command"), lowerCase: true)
            return shelly.settings(asking: ["state": .map(state), "messages": .map(messages)])
        },
        Preset("shelly_gen1_light", .light, topic: shellyID, channels: shellyChannels, optional: ["watts", "kwh"]) {
            let shelly = ShellyGen1($0)
            let status = shelly.topic("light", "/status")
            let state: Fields = [
                "power": ["topic": [shelly.topic("light"), status], "path": "ison"], "brightness": ["topic": status],
            ]
            let messages: Value = [
                "power": [
                    "topic": shelly.topic("light", "/command"), "payload": "{{ on }}",
                    "arguments": powerArguments(on: "on", off: "off"),
                ],
                "light": [
                    "topic": shelly.topic("light", "/set"),
                    "payload": ["turn": "on", "brightness": "{{ brightness }}", "transition": "{{ transition }}"],
                    "arguments": ["transition": ["scale": 0.001]],
                ],
            ]
            return shelly.settings(asking: [
                "state": .map(state.merging(shelly.meter(of: "light"))), "messages": messages,
            ])
        },
        Preset("shelly_gen1_cover", .cover, topic: shellyID) {
            let shelly = ShellyGen1($0)
            // Until it has been calibrated, it says -1.
            let position: Value = ["topic": shelly.topic("roller", "/pos"), "no_reading": [-1]]
            let messages: Value = [
                "open": ["payload": "open"], "close": ["payload": "close"], "stop": ["payload": "stop"],
                "move": ["topic": shelly.topic("roller", "/command/pos"), "payload": "{{ position }}"],
            ]
            return shelly.settings(asking: [
                "publish": shelly.topic("roller", "/command"), "state": ["position": position], "messages": messages,
            ])
        },
        Preset("shelly_gen1_thermostat", .thermostat, topic: shellyID, optional: ["battery"]) {
            let shelly = ShellyGen1($0)
            let state: Value = [
                "temperature": ["path": "thermostats[0].tmp.value", "possible": Possible.temperature],
                "target": ["path": "thermostats[0].target_t.value"],
                "battery": ["path": "bat.value", "possible": Possible.percentage],
            ]
            let setTarget: Value = [
                "topic": shelly.topic("thermostat", "/command/target_t"), "payload": "{{ target }}",
                "arguments": ["target": ["min": 4, "max": 31]],
            ]
            return shelly.settings([
                "subscribe": "\(shelly.base)/info", "state": state, "messages": ["set_target": setTarget],
            ])
        },
        Preset("shelly_gen1_remote", .remote, topic: shellyID, channels: shellyChannels, optional: ["battery"]) {
            let shelly = ShellyGen1($0)
            // Before firmware 1.10 each periodic update repeats the last press, and the Button1 may still do so.
            let action: Value = [
                "topic": shelly.topic("input_event"), "counter": "event_cnt",
                "fields": ["action": ["path": "event"]],
            ]
            let battery = shelly.sensor("battery", ["possible": Possible.percentage])
            return ["state": ["battery": battery], "events": ["action": action]]
        },
        Preset("shelly_gen1_sensor", .sensor, topic: shellyID, optional: ["smoke", "vibration"]) {
            let shelly = ShellyGen1($0)
            let state: Value = [
                "temperature": shelly.sensor("temperature", ["possible": Possible.temperature]),
                "humidity": shelly.sensor("humidity", ["possible": Possible.humidity]),
                "illuminance": shelly.sensor("lux", ["possible": Possible.illuminance]),
                "battery": shelly.sensor("battery", ["possible": Possible.percentage]),
                "contact": shelly.sensor("state", ["values": ["close": true, "open": false]]),
                "water_leak": shelly.sensor("flood"), "smoke": shelly.sensor("smoke"),
                "vibration": shelly.sensor("vibration", ["no_reading": [-1]]),
            ]
            return ["state": state]
        },
    ]
}
