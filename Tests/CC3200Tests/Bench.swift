import CC3200Plugin
import DriverKit
import NetworkTestSupport
import TestSupport

let installation = "11111111-2222-3333-4444-555555555555"
let handMade: Fields = ["installation": .text(installation), "token": "r:secret"]

/// Making keys is slow, so the tests share the ones that the first driver makes.
private let sharedKeys = Task { () async throws -> [(key: String, value: Value)] in
    let device = Device(name: "first", settings: ["listen": "127.0.0.1:\(freePort())"])
    let harness = try DriverHarness(.init(CC3200Driver.self), devices: [device])
    try await harness.event(Event.offline)
    return try harness.context.storage.entries(prefix: "", before: nil, limit: 10)
}

/// The driver with one device, `desk`, and the board double.
struct Bench {
    let port = freePort()
    let accessPoint = freePort()
    let storage = MemoryStorage()
    let harness: DriverHarness
    let double: TestServer
    let settings: Fields

    init(_ extra: Fields = handMade, board: Fields = handMade) async throws {
        for (key, value) in try await sharedKeys.value { storage.set(value, for: key, synced: false) }
        let usual: Fields = [
            "listen": "127.0.0.1:\(port)", "access_point": "http://127.0.0.1:\(accessPoint)", "pace": "50ms",
            "confirm_within": "1m",
        ]
        settings = usual.merging(extra)
        let devices = [Device(name: "desk", settings: settings)]
        harness = try DriverHarness(.init(CC3200Driver.self), devices: devices, storage: storage)
        double = try await TestServer("board")
        try await harness.event(Event.offline)
        let root = settings["tls"] == false ? nil : harness.context.folder + "/ca.pem"
        try await tell("new", board.merging(["port": Value(port), "ca_file": Value(root)]))
    }

    /// Calls a method of the double, and returns its state.
    @discardableResult
    func tell(_ method: String, _ arguments: Fields = [:]) async throws -> Value {
        try await double.call("POST", "/" + method, .map(arguments))
    }

    func boot() async throws {
        try await tell("boot")
        try await harness.waitUntil("desk", isOnline: true)
    }

    func set(_ led: Value) async throws { try await harness.send("set_led", ["led": led], to: "desk") }

    func route(_ method: String, _ path: String, _ body: Value = [:], query: [String: String] = [:]) async throws
        -> RouteResponse
    {
        let request = RouteRequest(
            method, path, query: query, body: body.jsonBytes, caller: Caller(user: "ann", role: .admin))
        return try await harness.session.respond(to: request, for: harness.device("desk"))
    }

    var status: Value {
        get async throws {
            guard case .json(let value) = try await route("GET", "provision").body else { return .unknown }
            return value
        }
    }

    /// The board's own events so far.
    var reports: [String] {
        harness.events.filter { $0.fields.has("led") }.map {
            "\($0.name) \($0.fields["led"])\($0.isEcho ? " echo" : "")"
        }
    }
}
