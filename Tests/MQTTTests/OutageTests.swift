import DriverKit
import NetworkTestSupport
import TestSupport
import Testing

/// What becomes of messages, above all of `on: false`, when the broker or the device is gone.
@Suite struct OutageTests {
    private let valve: Fields = [
        "subscribe": "valve", "publish": "valve/set", "qos": 0, "state": ["valve": "bool", "flow": "number"],
        "messages": ["valve": ["arguments": ["on": "bool"]]],
    ]

    @Test func afterARestartOfTheBrokerItResubscribesAndSendsNothingOld() async throws {
        let bench = try await Bench()
        let harness = try await bench.start(valve)
        bench.broker.kill()
        try await harness.waitUntil("it", isOnline: false)
        #expect(try await harness.failure(of: "valve", ["on": true], to: "it").kind == .retry)
        #expect(try await harness.failure(of: "publish", ["payload": "x", "retain": true], to: "it").kind == .retry)

        try await bench.broker.start()
        try await harness.waitUntil("it", isOnline: true)
        let peer = try await BrokerPeer(bench.broker)
        try await peer.publish("valve", ["flow": 2])
        #expect(try await harness.event("message").fields["flow"] == 2)
        #expect(try await peer.payloads(on: "valve/set").isEmpty)
    }

    @Test func aSwitchIsInDoubtWhenTheBrokerDiesInMidPublishEvenAtQoS0() async throws {
        let bench = try await Bench()
        let harness = try await bench.start(valve)
        bench.broker.setFrozen(true)
        async let failure = harness.failure(of: "valve", ["on": false], to: "it")
        try await waitUntil("the publication to arrive") { try bench.broker.hasUnreadBytes }
        bench.broker.kill()
        #expect(try await failure.kind == .inDoubt)
    }

    @Test(arguments: ["valve", "valve/#"])
    func anOffThatWentOutBeforeTheDeviceWasBackIsRepeated(subscription: String) async throws {
        let bench = try await Bench()
        let harness = try await bench.start(valve.merging(["subscribe": .text(subscription)]))
        bench.broker.kill()
        try await harness.waitUntil("it", isOnline: false)
        try await bench.broker.start()
        try await harness.waitUntil("it", isOnline: true)
        try await harness.send("valve", ["on": false], to: "it")

        let device = try await BrokerPeer(bench.broker)
        try await device.publish("valve", ["flow": 2])
        #expect(try await device.payloads(on: "valve/set", atLeast: 1) == [#"{"on":false}"#])
    }

    @Test func messagesWaitForADeviceThatIsOfflineButAnOffIsAlsoTried() async throws {
        let bench = try await Bench()
        try await bench.peer.publish("hub", ["state": "offline"], retained: true)
        let harness = try DriverHarness(
            mqtt, devices: [bench.device("it", valve.merging(["availability": ["hub", "valve/up"]]))])
        #expect(try await harness.offlineReason() == "hub says that it is offline")
        #expect(try await harness.failure(of: "valve", ["on": true], to: "it").kind == .retry)
        #expect(try await harness.failure(of: "valve", ["on": false], to: "it").kind == .inDoubt)
        #expect(try await bench.peer.payloads(on: "valve/set", atLeast: 1) == [#"{"on":false}"#])

        try await bench.peer.publish("valve/up", "Online")
        try await bench.peer.publish("valve/up", "maybe")
        try await waitUntil("the complaint") { !harness.context.unreadable.value.isEmpty }
        #expect(!harness.events.contains { $0.name == "online" })
        try await bench.peer.publish("hub", "online")
        try await harness.waitUntil("it", isOnline: true)
        try await harness.send("valve", ["on": true], to: "it")
    }

    @Test func anOffJustBeforeTheWillIsRepeatedWhenTheDeviceIsBack() async throws {
        let bench = try await Bench()
        let harness = try await bench.start(valve.merging(["availability": "valve/up"]))
        try await harness.send("valve", ["on": false], to: "it")
        for word: Value in ["offline", "online"] { try await bench.peer.publish("valve/up", word) }
        #expect(try await bench.peer.payloads(on: "valve/set", atLeast: 2) == [#"{"on":false}"#, #"{"on":false}"#])
    }

    @Test func aLiveReportOverrulesTheAvailability() async throws {
        let bench = try await Bench()
        let harness = try await bench.start(valve.merging(["availability": "valve/up"]))
        try await bench.peer.publish("valve/up", "offline")
        _ = try await bench.report("valve", ["flow": 0], to: harness)
        try await harness.send("valve", ["on": true], to: "it")
        #expect(try await bench.peer.payloads(on: "valve/set") == [#"{"on":true}"#])
    }

    @Test(arguments: [
        ("off, 1s", 0), ("off, 61s", 1), ("off, 61s, 200s", 1), ("off, lost, 1s", 1), ("lost, 1s, off, 2s", 0),
        ("off, 61s=off", 0), ("0s=off, off, 61s=on", 0), ("0s=off, on, off, 61s", 1), ("off, on, 61s", 0),
        ("off, 0s=on", 0), ("off, 30s=on", 1), ("off, 0s=on, 30s=on", 1),
    ])
    func whenAnOffIsRepeated(story: String, repeats: Int) {
        let (offs, start) = (UnheardSwitchOffs { _ in }, ContinuousClock.now)
        var repeated = 0
        for step in story.split(separator: ", ").map({ $0.split(separator: "=") }) {
            if let time = Duration(String(step[0])) {
                let report: Fields = step.count > 1 ? ["pump": .bool(step[1] == "on")] : [:]
                offs.heard(report, from: "tank", at: max(start + time, .now)) { _ in repeated += 1 }
            } else if step[0] == "lost" {
                offs.connectionEnded()
            } else {
                let message = Message("pump", ["on": .bool(step[0] == "on")])
                offs.willSend(message, to: "tank")
                offs.didSend(message, to: "tank")
            }
        }
        #expect(repeated == repeats)
    }
}
