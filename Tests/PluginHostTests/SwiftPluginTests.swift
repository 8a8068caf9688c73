import DriverKit
import TestSupport
import Testing

@testable import PluginHost

/// A home with one lamp, which has just said something.
private struct LampHome: HomeAccess {
    func device(_ name: String) -> DeviceSnapshot? {
        DeviceSnapshot(
            name: name, label: name, manifest: DeviceManifest(state: [Field("lit_for", .duration)]), isOnline: true,
            state: ["lit_for": .duration(.seconds(90))])
    }

    func events() -> AsyncStream<Event> {
        AsyncStream { $0.yield(Event("said", from: "lamp", fields: ["text": "hello"])) }
    }

    func send(_ message: String, to device: String, arguments: Fields, sender: String) -> Fields {
        ["sent": "\(sender) \(device).\(message) \(arguments)"]
    }

    func run(script: String, arguments: Fields, sender: String) throws(DeliveryError) { throw .refused("no \(script)") }
    func authenticate(user: String?, password: String?, address: String, forwardedFor: String?) -> Caller? { nil }
    func allows(_ caller: Caller, device: String) -> Bool { false }
    func allows(_ caller: Caller, script: String) -> Bool { false }
}

/// A `DeviceDriver` must not be able to tell that it runs in a process of its own.
@Suite struct SwiftPluginTests {
    let driver: DriverDefinition

    @MainActor init() throws {
        driver = try Plugin(Executable(path: builtProgram("probe"), home: "/"), timeouts: .generous).makeDefinition()
    }

    @MainActor @Test func thePureHalfKeepsItsTypes() throws {
        let device = Device(name: "p", settings: ["every": .duration(.seconds(30))])
        let message = Message("try", ["length": .duration(.milliseconds(1500))])
        #expect(driver.predict(message, device, [:]) == .success(Prediction(answer: ["got": 31.5])))
        #expect(driver.predict(Message("try"), device, [:]) == .failure(.refused("no length")))
        #expect(driver.address(device) == "all")
        let simulated = driver.simulate(device, [:], Instant(milliseconds: 1500))
        #expect(simulated?.map(\.fields) == [["text": "1970-01-01T00:00:01.500Z"]])
        let completed = driver.complete(Event("heard", from: "p", fields: ["text": "four"]), device)
        #expect(completed.fields == ["text": "four", "size": 4])
    }

    @Test func theRunningHalfHasItsWholeContext() async throws {
        let harness = try DriverHarness(driver, devices: [Device(name: "p")], home: LampHome())
        #expect(try await harness.event("heard").fields == ["text": "hello"])
        try await harness.update([Device(name: "p"), Device(name: "q")])
        try await harness.waitUntil("q", isOnline: true)
        let message = try harness.message("try", ["what": "key"], to: "q")
        #expect(try await harness.deliver(message, to: "q")["got"] == .text(message.key))
        #expect(try await harness.send("try", ["what": "storage"], to: "p")["got"] == ["a/3", "a/2", ["a/3"]])
        #expect(
            try await harness.send("try", ["what": "home"], to: "p")["got"] == [
                90, ["sent": #"probe lamp.dim {"to":5}"#],
            ])
        await #expect(throws: DeliveryError.refused("no none")) {
            try await harness.send("try", ["what": "script"], to: "p")
        }
        let request = RouteRequest(
            "POST", "echo", query: ["q": "1"], headers: ["h": "2"], body: [255],
            caller: Caller(user: "ann", role: .admin))
        let response = try await harness.session.respond(to: request, for: harness.device("p"))
        #expect(response == .json(["1", "2", "ann", "[255]"]))

        let waiting = Task { try await harness.send("try", to: "p") }
        try await waitUntil("the message") { harness.context.logged.value.contains("waiting") }
        waiting.cancel()
        try await waitUntil("the cancellation") { harness.context.logged.value.contains("cancelled") }
        try await waitUntil("the print") {
            harness.context.logged.value.contains("a stray print must not reach the protocol")
        }
        await harness.stop()
        #expect(harness.context.unreadable.value == [])
    }

    @Test func aSetupErrorStaysOne() async throws {
        let harness = try DriverHarness(driver, devices: [Device(name: "p", settings: ["broken": true])])
        await harness.stop()
        let error = await #expect(throws: SetupError.self) { try await harness.session.run() }
        #expect(error?.description == "it is broken; mend it")
    }
}
