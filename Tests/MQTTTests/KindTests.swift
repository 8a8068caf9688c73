import DriverKit
import MQTTPlugin
import NetworkTestSupport
import TestSupport
import Testing

/// Fails on any fault in the settings.
func manifest(of settings: Fields) throws -> DeviceManifest {
    var faults: [SettingFault] = []
    return mqtt.describe(try mqtt.configure(Device(name: "it", settings: settings)), &faults)
}

/// One device, with what passes between it and Latch as its family documents that.
struct Conversation: CustomTestStringConvertible {
    enum Step {
        /// The device publishes, and Latch reads these fields.
        case hears(String, Value, Fields)
        /// The device publishes, and that is the event `action`.
        case action(String, Value, Value)
        /// The device publishes these in turn, and those are all its events `action`.
        case actions(String, [Value], [Value])
        /// Latch is told to send a message, and publishes these, each as `topic payload`.
        case sends(String, Fields, [String])
    }

    let settings: Fields
    let steps: [Step]

    init(_ preset: Value, _ topic: Value, _ more: Fields = [:], _ steps: [Step]) {
        settings = (["preset": preset, "topic": topic] as Fields).merging(more)
        self.steps = steps
    }

    var testDescription: String { settings.description }

    func play(on bench: Bench) async throws {
        let harness = try await bench.start(settings)
        for step in steps {
            switch step {
            case .hears(let topic, let payload, let expected):
                #expect(try await bench.report(topic, payload, to: harness).declared == expected, "\(settings)")
            case .action(let topic, let payload, let expected):
                let start = harness.events.count
                try await bench.peer.publish(topic, payload)
                #expect(try await harness.event("action", after: start).fields == ["action": expected])
            case .actions(let topic, let payloads, let expected):
                let start = harness.events.count
                for payload in payloads { try await bench.peer.publish(topic, payload) }
                _ = try await harness.event("action", after: start) { $0.fields["action"] == expected.last }
                #expect(harness.events[start...].filter { $0.name == "action" }.map { $0.fields["action"] } == expected)
            case .sends(let name, let arguments, let expected):
                try await harness.send(name, arguments, to: "it")
                _ = try await bench.peer.payloads(on: "")
                let published = bench.peer.publications.suffix(expected.count).map { "\($0.topic) \($0.text)" }
                #expect(published == expected, "\(settings)")
            }
        }
        #expect(harness.context.unreadable.value.isEmpty, "\(settings)")
        await harness.stop()
    }
}

@Suite struct KindTests {
    private static let lights: [Value] = [
        "zigbee2mqtt_light", "tasmota_light", "esphome_light", "shelly_light", "shelly_gen1_light",
    ]

    private func predict(_ preset: Value, _ name: String, _ arguments: Fields = [:], from state: Fields = [:]) throws
        -> [Fields]
    {
        let device = try mqtt.configure(Device(name: "it", settings: ["preset": preset, "topic": "a/b/c"]))
        let events = try mqtt.predict(Message(name, arguments), device, state).get().events
        #expect(events.allSatisfy { $0.isEcho })
        return events.map(\.declared)
    }

    @Test func everyPresetHasItsKindsNamesAndTypes() throws {
        for preset in MQTTDriver.presets where preset.name != "latch" {
            let device = try manifest(of: ["preset": .text(preset.name), "topic": "a/b/c"])
            let kind = try #require(DeviceKind.named(device.kind))
            #expect(preset.name.hasSuffix("_\(kind.name)") && !preset.topics.isEmpty)
            let lacking = preset.name == "shelly_gen1_thermostat" ? ["set_mode"] : []
            let messages = kind.messages.map(\.name).filter { !lacking.contains($0) }
            #expect(device.messages.dropFirst().map(\.name).sorted() == messages.sorted())
            #expect(device.offExpires == (kind.name == "light" ? .seconds(60) : nil))
            for field in preset.device.state where field.name != "value" {
                #expect(field == kind.state[field.name], "\(preset.name).\(field.name)")
            }
            for spec in device.switches {
                #expect(spec.message.acknowledgement == .brokerThenReport)
                #expect(spec.indirectMessages.count == kind.messages.count - 1, "\(preset.name)")
            }
        }
    }

    @Test(arguments: lights) func aDryRunIsTheSameForEveryLight(preset: Value) throws {
        #expect(try predict(preset, "light", ["brightness": 40.2]) == [["power": true, "brightness": 40]])
        #expect(try predict(preset, "light", ["brightness": 0]) == [["power": false]])
        #expect(try predict(preset, "toggle", from: ["power": true]) == [["power": false]])
        #expect(try predict(preset, "toggle") == [["power": true]])
        #expect(
            try predict(preset, "dim", ["by": 30], from: ["brightness": 80]) == [["power": true, "brightness": 100]])
        #expect(
            try predict(preset, "dim", ["by": -90], from: ["brightness": 80]) == [["power": true, "brightness": 1]])
        #expect(try predict(preset, "dim", ["by": 5]) == [["power": true]])
    }

    @Test func aDryRunPredictsTheOtherKinds() throws {
        let warm: Fields = ["kelvin": 2700, "color": "#FF8800"]
        #expect(try predict("tasmota_light", "light", warm) == [["power": true, "kelvin": 2700, "color": "#ff8800"]])
        #expect(throws: DeliveryError.self) { try predict("tasmota_light", "light", ["color": "orange"]) }
        #expect(try predict("shelly_cover", "open") == [["position": 100]])
        #expect(try predict("shelly_cover", "close") == [["position": 0]])
        #expect(try predict("shelly_cover", "move", ["position": 30]) == [["position": 30]])
        #expect(try predict("shelly_cover", "stop").isEmpty)
        #expect(try predict("esphome_thermostat", "set_target", ["target": 20.5]) == [["target": 20.5]])
        #expect(try predict("esphome_thermostat", "set_mode", ["mode": "heat"]) == [["mode": "heat"]])
        #expect(try predict("zigbee2mqtt_lock", "lock") == [["locked": true]])
        #expect(try predict("zigbee2mqtt_lock", "unlock") == [["locked": false]])
        #expect(try predict("tasmota_fan", "set_speed", ["speed": 67]) == [["power": true, "speed": 67]])
    }

    @Test func hasNarrowsStateArgumentsAndMessages() throws {
        let white = try manifest(of: ["preset": "zigbee2mqtt_light", "topic": "a", "has": ["brightness", "watts"]])
        #expect(white.state.map(\.name) == ["power", "brightness", "watts"])
        #expect(white.message("light")?.arguments.map(\.name).sorted() == ["brightness", "transition"])
        let plain = try manifest(of: ["preset": "tasmota_light", "topic": "a", "has": []])
        #expect(plain.messages.map(\.name) == ["publish", "power", "toggle", "light"])
        let door = try manifest(of: ["preset": "zigbee2mqtt_sensor", "topic": "a", "has": ["contact", "battery"]])
        #expect(door.state.map(\.name) == ["battery", "contact"] && door.event("action") == nil)
        let gate = try manifest(of: ["preset": "esphome_cover", "topic": "a/b/c", "has": []])
        #expect(gate.messages.map(\.name) == ["publish", "open", "close", "stop"])
    }

    @Test func aDeclarationKeepsThePresetsKeysThatItDoesNotGive() throws {
        let valve = try manifest(of: [
            "preset": "zigbee2mqtt_thermostat", "topic": "a",
            "state": ["mode": ["off", "heat"], "temperature": ["label": "Room", "alert": "value < 5"]],
            "messages": ["set_target": ["arguments": ["target": ["min": "5", "max": "30"]]]],
        ])
        #expect(valve.message("set_mode")?.arguments["mode"]?.type == .choice(["off", "heat"]))
        #expect(valve.message("set_target")?.arguments["target"]?.type == .number(5...30))
        let temperature = try #require(valve.state["temperature"])
        #expect(temperature.label == "Room" && temperature.alert == "value < 5" && temperature.unit == "°C")
        let remote = try manifest(of: [
            "preset": "shelly_remote", "topic": "a", "events": ["action": ["fields": ["action": ["single_push"]]]],
        ])
        #expect(remote.event("action")?.fields["action"]?.type == .choice(["single_push"]))
    }

    @Test func aHomesOwnDeclarationsWinOverWhatAPresetHas() async throws {
        let relay: Value = ["type": "bool", "values": ["ON": "true", "OFF": "false"]]
        let conversations = [
            Conversation(
                "shelly_switch", "s",
                ["state": ["kwh": ["type": "number", "topic": "s/status/switch:0", "path": "aenergy.total"]]],
                [.hears("s/status/switch:0", ["aenergy": ["total": 1500]], ["kwh": 1500])]),
            Conversation(
                "zigbee2mqtt_sensor", "z", ["fields": ["smoke": "text"]],
                [.hears("zigbee2mqtt/z", ["smoke": "thick"], ["smoke": "thick"])]),
            Conversation(
                "shelly_gen1_switch", "g",
                ["state": ["energy": ["type": "number", "topic": "shellies/g/relay/0/energy"]]],
                [.hears("shellies/g/relay/0/energy", "30000", ["kwh": 0.5, "energy": 30000])]),
            Conversation(
                "tasmota_switch", "t",
                [
                    "state": ["power": ["type": "bool", "topic": "stat/t/POWER2"]],
                    "messages": [
                        "power": ["topic": "cmnd/t/POWER2", "payload": "{{ on }}", "arguments": ["on": relay]]
                    ],
                ],
                [.hears("stat/t/POWER2", "ON", ["power": true]), .sends("toggle", [:], ["cmnd/t/POWER2 OFF"])]),
            Conversation(
                "zigbee2mqtt_switch", "p", ["publish": "elsewhere"],
                [.sends("power", ["on": true], [#"zigbee2mqtt/p/set {"state":"ON"}"#])]),
        ]
        let bench = try await Bench()
        for conversation in conversations { try await conversation.play(on: bench) }
    }

    @Test func aDeviceWithoutAPresetMayFollowAKind() async throws {
        let bench = try await Bench()
        let harness = try await bench.start([
            "kind": "light", "publish": "strip/set", "subscribe": "strip",
            "state": ["power": ["path": "on"], "brightness": ["path": "bri", "full_scale": "255"]],
            "messages": ["power": [:], "light": ["payload": ["on": true, "bri": "{{ brightness }}"]]],
        ])
        let described = try harness.manifest(of: "it")
        #expect(described.messages.map(\.name) == ["publish", "power", "light", "toggle", "dim"])
        #expect(try await harness.failure(of: "dim", ["by": 10], to: "it").kind == .refused)
        _ = try await bench.report("strip", ["on": true, "bri": 51], to: harness)
        for _ in 0..<2 { try await harness.send("dim", ["by": 20], to: "it") }
        try await harness.send("toggle", to: "it")
        #expect(
            try await bench.peer.payloads(on: "strip/set") == [
                #"{"on":true,"bri":102}"#, #"{"on":true,"bri":153}"#, #"{"on":false}"#,
            ])
    }

    @Test func aLightsReportIsAnEchoThoughItRoundsWhatItWasSent() async throws {
        let bench = try await Bench()
        let harness = try await bench.start(["preset": "zigbee2mqtt_light", "topic": "bulb"])
        try await harness.send("light", ["brightness": 30, "kelvin": 2700], to: "it")
        let report: Value = ["state": "ON", "brightness": 76, "color_temp": 370]
        #expect(try await bench.report("zigbee2mqtt/bulb", report, to: harness).isEcho)
    }
}
