import DriverKit
import NetworkTestSupport
import TestSupport
import Testing

@Suite struct PresetTests {
    struct Plug: CustomTestStringConvertible {
        let preset: Value
        let topic: Value
        let command: (topic: String, on: String, off: String)
        let report: (topic: String, on: Value)
        let offline: (topic: String, payload: Value)
        var request: (topic: String, payload: String)?

        var testDescription: String { preset.description }
    }

    static let plugs = [
        Plug(
            preset: "zigbee2mqtt_switch", topic: "desk plug",
            command: ("zigbee2mqtt/desk plug/set", #"{"state":"ON"}"#, #"{"state":"OFF"}"#),
            report: ("zigbee2mqtt/desk plug", ["state": "ON", "linkquality": 80]),
            offline: ("zigbee2mqtt/bridge/state", ["state": "offline"]),
            request: ("zigbee2mqtt/desk plug/get", #"{"state":""}"#)),
        Plug(
            preset: "tasmota_switch", topic: "plug", command: ("cmnd/plug/POWER", "ON", "OFF"),
            report: ("stat/plug/POWER", "ON"), offline: ("tele/plug/LWT", "Offline"), request: ("cmnd/plug/POWER", "")),
        Plug(
            preset: "esphome_switch", topic: "node/switch/relay", command: ("node/switch/relay/command", "ON", "OFF"),
            report: ("node/switch/relay/state", "ON"), offline: ("node/status", "offline")),
        Plug(
            preset: "shelly_switch", topic: "plus1", command: ("plus1/command/switch:0", "on", "off"),
            report: (
                "plus1/events/rpc", ["method": "NotifyStatus", "params": ["ts": 1, "switch:0": ["output": true]]]
            ),
            offline: ("plus1/online", "false"), request: ("plus1/command/switch:0", "status_update")),
        Plug(
            preset: "shelly_gen1_switch", topic: "s1", command: ("shellies/s1/relay/0/command", "on", "off"),
            report: ("shellies/s1/relay/0", "on"), offline: ("shellies/s1/online", "false"),
            request: ("shellies/s1/command", "update")),
    ]

    @Test(arguments: plugs) func aPlugSwitchesConfirmsAndGoesOffline(plug: Plug) async throws {
        let bench = try await Bench()
        let harness = try await bench.start(["preset": plug.preset, "topic": plug.topic])
        if let request = plug.request {
            #expect(try await bench.peer.payloads(on: request.topic, atLeast: 1) == [request.payload])
        }
        let message = try harness.message("power", ["on": true], to: "it")
        try await harness.deliver(message, to: "it")
        let confirmation = try await bench.report(plug.report.topic, plug.report.on, to: harness)
        #expect(confirmation.declared == ["power": true] && confirmation.isEcho)
        #expect(try mqtt.predict(message, harness.device("it"), [:]).get().events.map(\.declared) == [["power": true]])
        #expect(try await !bench.report(plug.report.topic, plug.report.on, to: harness).isEcho)

        try await harness.send("power", ["on": false], to: "it")
        #expect(try await bench.peer.payloads(on: plug.command.topic).suffix(2) == [plug.command.on, plug.command.off])
        try await bench.peer.publish(plug.offline.topic, plug.offline.payload)
        try await harness.waitUntil("it", isOnline: false)
    }

    @Test func sensorsReportTheirReadings() async throws {
        let bench = try await Bench()
        let cases: [(preset: Value, base: Value, topic: String, payload: Value, expected: Fields)] = [
            (
                "zigbee2mqtt_sensor", "zigbee2mqtt/hall/door", "zigbee2mqtt/hall/door",
                ["contact": false, "battery": 90], ["contact": false, "battery": 90]
            ),
            (
                "tasmota_sensor", "t", "tele/t/SENSOR",
                ["Time": "2026-06-01T08:00:00", "DS18B20": ["Temperature": 19]],
                ["temperature": 19]
            ),
            ("tasmota_switch", "p", "tele/p/SENSOR", ["ENERGY": ["Power": 40]], ["watts": 40]),
            ("tasmota_switch", "p", "tele/p/STATE", ["POWER1": "OFF"], ["power": false]),
            ("esphome_sensor", "n/sensor/level", "n/sensor/level/state", "3.5", ["value": 3.5]),
            ("shelly_sensor", "ht", "ht/status/temperature:0", ["id": 0, "tC": 18], ["temperature": 18]),
            ("shelly_sensor", "ht", "ht/events/rpc", ["params": ["humidity:0": ["rh": 55]]], ["humidity": 55]),
        ]
        for (preset, base, topic, payload, expected) in cases {
            let harness = try await bench.start(["preset": preset, "topic": base])
            #expect(try await bench.report(topic, payload, to: harness).declared == expected)
        }
    }

    @Test func aButtonsActionIsAnEventAndOwnDeclarationsAddToThePreset() async throws {
        let bench = try await Bench()
        let harness = try await bench.start(["preset": "zigbee2mqtt_sensor", "topic": "b", "state": ["co2": "number"]])
        let event = try await bench.report("zigbee2mqtt/b", ["action": "", "co2": 400, "battery": 9], to: harness)
        #expect(event.declared == ["co2": 400, "battery": 9])
        try await bench.peer.publish("zigbee2mqtt/b", ["action": "single"])
        #expect(try await harness.event("action").fields == ["action": "single"])
    }
}
