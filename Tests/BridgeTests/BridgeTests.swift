import BridgePlugin
import DriverKit
import NetworkTestSupport
import TestSupport
import Testing

private let bridge = DriverDefinition(BridgeDriver.self)

/// A home with one tank, which refuses the lamp and never answers `pump {on: true}`.
private final class TankHome: HomeAccess {
    static let manifest = DeviceManifest(
        state: [Field("temp", .number, unit: "°C"), Field("pump", .bool), Field("water_ok", .bool)],
        events: [EventSpec("reading", fields: [Field("temp", .number)])],
        messages: [
            MessageSpec("pump", arguments: [Field("on", .bool, required: true)]),
            MessageSpec("dose", arguments: [Field("ml", .integer(1...50), required: true)]), MessageSpec("flush"),
        ])

    let sent = Locked<[String]>([])
    private let tank = Locked(
        DeviceSnapshot(
            name: "tank", label: "Herb tank", manifest: manifest, isOnline: true,
            state: ["temp": 20, "pump": false, "water_ok": .unknown]))
    private let readers = Locked<[AsyncStream<Event>.Continuation]>([])

    func happen(_ event: Event) {
        tank.withLock { tank in
            tank.isOnline = event.name != Event.offline
            tank.state = tank.state.merging(event.fields)
        }
        for reader in readers.value { reader.yield(event) }
    }

    func device(_ name: String) -> DeviceSnapshot? { name == "tank" ? tank.value : nil }

    func events() -> AsyncStream<Event> { AsyncStream { reader in readers.withLock { $0.append(reader) } } }

    func send(_ message: String, to device: String, arguments: Fields, sender: String) async throws(DeliveryError)
        -> Fields
    {
        sent.withLock { $0.append("\(sender): \(device).\(message) \(arguments)") }
        if message == "lamp" { throw .refused("refused by its guard") }
        if arguments["on"] == true { await untilCancelled() }
        return [:]
    }

    func run(script: String, arguments: Fields, sender: String) throws(DeliveryError) { throw .refused("no scripts") }
    func authenticate(user: String?, password: String?, address: String, forwardedFor: String?) -> Caller? { nil }
    func allows(_ caller: Caller, device: String) -> Bool { false }
    func allows(_ caller: Caller, script: String) -> Bool { false }
}

@Suite struct BridgeTests {
    private let home = TankHome()
    private let storage = MemoryStorage()
    private let broker: TestServer
    private let peer: BrokerPeer

    init() async throws {
        broker = try await TestServer("mosquitto")
        peer = try await BrokerPeer(broker)
    }

    /// Returns once the broker has heard that the bridge is online for the `round`th time.
    private func start(_ settings: Fields = [:], round: Int = 1) async throws -> DriverHarness {
        let own: Fields = ["broker": .text(broker.url("mqtt")), "devices": "tank"]
        let device = Device(name: "shed", settings: own.merging(settings))
        let harness = try DriverHarness(bridge, devices: [device], storage: storage, home: home)
        try await peer.payloads(on: "latch/shed/status", atLeast: round * 2 - 1)
        return harness
    }

    private func retained() async throws -> [String: String] {
        Dictionary(uniqueKeysWithValues: try await BrokerPeer(broker).publications.map { ($0.topic, $0.text) })
    }

    @Test func stateEventsAndAvailabilityAreMirrored() async throws {
        let harness = try await start(["discovery": false])
        #expect(
            try await retained() == [
                "latch/shed/status": "online", "latch/shed/tank/availability": "online",
                "latch/shed/tank/state": #"{"temp":20,"pump":false,"water_ok":null}"#,
            ])
        home.happen(Event("reading", from: "tank", fields: ["temp": 20], replayed: true))
        home.happen(Event("reading", from: "boiler", fields: ["temp": 20]))
        home.happen(Event("reading", from: "tank", fields: ["temp": 20]))
        #expect(try await peer.payloads(on: "latch/shed/tank/event/reading", atLeast: 1) == [#"{"temp":20}"#])
        #expect(try await peer.payloads(on: "latch/shed/tank/state").count == 2)

        home.happen(Event(Event.offline, from: "tank", fields: ["temp": .unknown]))
        #expect(try await peer.payloads(on: "latch/shed/tank/availability", atLeast: 2) == ["online", "offline"])
        #expect(try await peer.payloads(on: "latch/shed/tank/state").count == 2)
        home.happen(Event("reading", from: "tank", fields: ["temp": 22]))
        try await peer.payloads(on: "latch/shed/tank/availability", atLeast: 3)
        #expect(try await peer.payloads(on: "latch/shed/tank/state").last?.hasPrefix(#"{"temp":22,"#) == true)
        #expect(!peer.publications.contains { $0.topic.contains("boiler") })

        await harness.stop()
        #expect(try await peer.payloads(on: "latch/shed/status", atLeast: 2) == ["online", "offline"])
    }

    @Test func homeAssistantIsToldOfEachFieldControlAndEvent() async throws {
        let harness = try await start()
        var entities: [String: Value] = [:]
        for (topic, text) in try await retained() where topic.hasPrefix("homeassistant/") {
            let levels = topic.split(separator: "/")
            #expect(levels[2] == "latch-shed-tank" && levels[4] == "config")
            entities["\(levels[1]) \(levels[3])"] = try Value(json: text)
        }
        #expect(
            entities.keys.sorted() == [
                "binary_sensor water_ok", "button flush", "device_automation reading", "number dose-ml", "sensor temp",
                "switch pump",
            ])
        let (temp, pump) = try (#require(entities["sensor temp"]), #require(entities["switch pump"]))
        #expect(temp["value_template"] == "{{ value_json['temp'] }}" && temp["unit_of_measurement"] == "°C")
        #expect(temp["state_topic"] == "latch/shed/tank/state" && temp["device"]["name"] == "Herb tank")
        #expect(pump["availability"] == [["topic": "latch/shed/status"], ["topic": "latch/shed/tank/availability"]])
        #expect(entities["number dose-ml"]?["min"] == 1 && entities["number dose-ml"]?["max"] == 50)

        try await peer.publish(pump["command_topic"].description, "OFF")
        try await waitUntil("the command") { home.sent.value == [#"bridge shed: tank.pump {"on":"OFF"}"#] }
        try await peer.publish("homeassistant/status", "online")
        try await peer.payloads(on: "homeassistant/switch/latch-shed-tank/pump/config", atLeast: 2)
        await harness.stop()
    }

    @Test func commandsKeepTheirOrderAndOldOrStrayOnesAreIgnored() async throws {
        try await peer.publish("latch/shed/tank/set/flush", "{}", retained: true)
        let harness = try await start()
        let commands: [(String, Value)] = [
            ("boiler/set/pump", "on"), ("tank/set/pump", ["on": true]), ("tank/set/pump", "off"),
            ("tank/set/dose", "{"),
            ("tank/set/dose/ml", 5), ("tank/set/lamp", ["on": false]),
        ]
        for (topic, payload) in commands { try await peer.publish("latch/shed/\(topic)", payload) }
        let refusals = try await peer.payloads(on: "latch/shed/tank/refused", atLeast: 2).map { try Value(json: $0) }
        #expect(refusals.map { $0["message"] } == ["dose", "lamp"])
        #expect(refusals[1] == ["message": "lamp", "reason": "refused by its guard", "queued": false])
        #expect(
            home.sent.value
                == [#"pump {"on":true}"#, #"pump {"on":"off"}"#, #"dose {"ml":"5"}"#, #"lamp {"on":false}"#].map {
                    "bridge shed: tank." + $0
                })
        await harness.stop()
    }

    @Test func withoutCommandsTheControlsAreWithdrawnAndNothingIsObeyed() async throws {
        await (try start()).stop()
        let harness = try await start(["commands": false], round: 2)
        let components = try await retained().keys.filter { $0.hasPrefix("home") }.map { $0.split(separator: "/")[1] }
        #expect(Set(components) == ["sensor", "binary_sensor", "device_automation"])
        try await peer.publish("latch/shed/tank/set/flush", "")
        try await peer.publish("homeassistant/status", "online")
        try await peer.payloads(on: "homeassistant/sensor/latch-shed-tank/temp/config", atLeast: 3)
        await harness.stop()
        #expect(home.sent.value.isEmpty)
    }

    @Test func aBrokerThatHasForgottenEverythingIsToldAgain() async throws {
        let harness = try await start()
        let before = try await retained()
        broker.kill()
        try await harness.waitUntil("shed", isOnline: false)
        try await broker.start()
        try await BrokerPeer(broker).payloads(on: "latch/shed/status", atLeast: 1)
        #expect(try await retained() == before)
        await harness.stop()
    }

    @Test func faultsInSettingsAreNamed() throws {
        #expect(
            try bridge.faults(in: ["topic": "a/+", "devices": "it"]) == [
                "topic: this topic may not have the wildcards + and #", "devices: a bridge cannot mirror itself",
            ])
        let plain: Fields = ["broker": "mqtt://hub", "cert_file": "own.pem"]
        #expect(try bridge.faults(in: plain).first?.hasPrefix("cert_file: a certificate needs TLS") == true)
    }
}
