import DriverKit
import TestSupport
import Testing

extension Bench {
    /// Runs one attempt with a board whose network has the key `right key&`, and returns how it ended.
    fileprivate func provision(_ body: Value, replies: Bool = true) async throws -> Value {
        #expect(try await route("POST", "provision", body).status == 202)
        try await tell(
            "open_access_point", ["port": Value(accessPoint), "wifi_key": "right key&", "replies": .bool(replies)])
        return try await outcome()
    }

    fileprivate func outcome() async throws -> Value {
        try await eventually("provisioning to end") {
            let status = try await status
            return status["state"] == "done" || status["state"] == "failed" ? status : nil
        }
    }
}

@Suite(.serialized) struct ProvisioningTests {
    @Test func aNewBoardJoinsIsResetAndJoinsAgainByTheSavedNetwork() async throws {
        let bench = try await Bench([:], board: [:])
        let status = try await bench.provision(["ssid": "Café + co", "key": "right key&", "save": true])
        #expect(status["state"] == "done" && status["owner"] == "ann" && status["name"] == "desk")
        try await bench.set("blink")
        let given = try await bench.tell("state")["settings"]
        #expect(given["ssid"] == "Café + co" && given["security"] == "2")
        let stored = try bench.storage.value(for: "board/desk").json + bench.harness.context.logged.value.joined()
        #expect(!stored.contains(given["token"].description) && !stored.contains("right key"))
        let networks: Value = ["networks": [["ssid": "Café + co", "security": "wpa"]]]
        #expect(try await bench.route("GET", "networks") == .json(networks))

        await #expect(throws: DeliveryError.refused("'led' must be on, off or blink")) {
            try await bench.harness.deliver(Message("set_led", ["led": "deprovisioning"]), to: "desk")
        }
        #expect(try await bench.route("POST", "factory_reset", ["confirm": "yes"]).status == 400)
        #expect(try await bench.route("POST", "factory_reset", ["confirm": "desk"]).status == 200)
        try await waitUntil("the reset") { try await bench.tell("state")["alerts"] == ["blink", "deprovisioning"] }
        #expect(try await bench.status["provisioned"] == false)

        #expect(try await bench.provision(["ssid": "Café + co"], replies: false)["state"] == "done")
        #expect(try await bench.route("DELETE", "networks", query: ["ssid": "Café + co"]) == .json(["networks": []]))
    }

    @Test func aWrongKeyLeavesNothingBehind() async throws {
        let bench = try await Bench([:], board: [:])
        try await bench.tell("open_access_point", ["port": Value(bench.accessPoint), "wifi_key": "right key&"])
        _ = try await bench.route("POST", "provision", ["ssid": "a", "key": "wrong key", "save": true])
        try await waitUntil("the form to be taken") { try await bench.status["state"] == "waiting" }
        _ = try await bench.route("POST", "cancel")
        #expect(try await bench.tell("boot")["statuses"].list?.last == 400)
        #expect(try await bench.route("GET", "networks") == .json(["networks": []]))
    }

    @Test func anAttemptTimesOutOrIsCancelledAndTheOldTokenStays() async throws {
        let bench = try await Bench()
        _ = try await bench.route("POST", "provision", ["ssid": "a", "security": "open", "timeout": "50ms"])
        #expect(try await bench.outcome()["message"].text?.hasPrefix("no board answered") == true)
        #expect(try await bench.route("POST", "provision", ["ssid": "a", "key": ""]).status == 202)
        #expect(try await bench.route("POST", "provision", ["ssid": "a", "key": ""]).status == 409)
        _ = try await bench.route("POST", "cancel")
        #expect(try await bench.outcome()["message"] == "provisioning was cancelled")
        try await bench.boot()

        _ = try await bench.route("DELETE", "provision")
        #expect(try await bench.tell("press")["statuses"].list?.last == 400)
        #expect(bench.reports == ["booted off"])
    }

    @Test func fieldsMustFitTheBoard() async throws {
        let bench = try await Bench([:], board: [:])
        func text(_ count: Int) -> Value { .text(String(repeating: "x", count: count)) }
        let longest: Fields = ["ssid": text(32), "key": text(49), "label": text(64)]
        let faults: [Fields] = [
            ["ssid": text(33)], ["ssid": ""], ["key": text(50)], ["key": text(7)], ["label": text(65)],
            ["label": "a\"b"],
            ["security": "open"], ["key": .unknown], ["colour": "red"],
            ["ssid": .text(String(repeating: "é", count: 17))],
        ]
        for fault in faults {
            #expect(try await bench.route("POST", "provision", .map(longest.merging(fault))).status == 400, "\(fault)")
        }
        #expect(try await bench.route("POST", "provision", .map(longest)).status == 202)
    }
}
