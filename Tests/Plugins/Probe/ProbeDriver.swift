import DriverKit

/// A plugin for tests, which uses everything that DriverKit offers a driver.
@main
struct ProbeDriver: DeviceDriver {
    static let manifest = DriverManifest(
        name: "probe", summary: "Tries out the plugin protocol.",
        settings: [Field("broken", .bool), Field("every", .duration)],
        device: DeviceManifest(
            events: [EventSpec("heard", fields: [Field("text", .text), Field("size", .integer)])],
            messages: [
                MessageSpec(
                    "try", arguments: [Field("what", .text), Field("length", .duration)], answer: [Field("got", .any)])
            ]),
        routes: [RouteSpec("POST", "echo", access: .user, help: "")])

    let context: any DriverContext

    static func address(of device: Device) -> Value { "all" }

    static func predict(_ message: Message, to device: Device, state: Fields) throws(DeliveryError) -> Prediction {
        guard let length = message.arguments["length"].duration else { throw .refused("no length") }
        return Prediction(answer: ["got": Value((length + (device.settings["every"].duration ?? .zero)).seconds)])
    }

    static func simulate(_ device: Device, state: Fields, at now: Instant) -> [Event]? {
        [Event("heard", from: device.name, fields: ["text": "\(now)"])]
    }

    static func complete(_ event: Event, from device: Device) -> Event {
        Event(event.name, from: event.from, fields: ["size": Value(event.fields["text"].text?.count)])
    }

    func run() async throws {
        guard let device = context.devices.first, device.settings["broken"] != true else {
            throw SetupError("it is broken", remedy: "mend it")
        }
        print("a stray print must not reach the protocol")
        let events = context.home.events()
        await devicesChanged()
        for await event in events { context.report(Event("heard", from: device.name, fields: event.fields)) }
    }

    func devicesChanged() async { for device in context.devices { context.reportReachable(device.name) } }

    func send(_ message: Message, to device: Device) async throws -> Fields {
        switch message.arguments["what"] {
        case "key": return ["got": .text(message.key)]
        case "storage":
            for key in ["a/1", "a/2", "a/3"] { try context.storage.set([.text(key)], for: key) }
            try context.storage.remove(prefix: "a/", before: "a/2")
            let keys = try context.storage.entries(prefix: "a/", before: nil, limit: .max).map { Value.text($0.key) }
            return ["got": .list(keys + [try context.storage.value(for: "a/3")])]
        case "home":
            let lamp = await context.home.device("lamp")
            let answer = try await context.home.send("dim", to: "lamp", arguments: ["to": 5], sender: "probe")
            return ["got": [Value(lamp?.state["lit_for"].duration?.seconds), .map(answer)]]
        case "script": try await context.home.run(script: "none", arguments: [:], sender: "probe")
        default:
            context.log(.info, "waiting")
            await untilCancelled()
            context.log(.info, "cancelled")
        }
        return [:]
    }

    func respond(to request: RouteRequest, for device: Device) async -> RouteResponse {
        .json([Value(request.query["q"]), Value(request.headers["h"]), Value(request.caller?.user), "\(request.body)"])
    }
}
