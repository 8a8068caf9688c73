import DriverKit
import FoundationEssentials

/// A switch that Linux shows as a file holding 0 or 1, such as an LED's `brightness` or a GPIO pin's `value`.
@main
struct RelayDriver: DeviceDriver {
    static let manifest = DriverManifest(
        name: "relay",
        summary: "A relay or LED behind a file that holds 0 or 1.",
        settings: [
            Field("file", .text, help: "Such as /sys/class/leds/ACT/brightness.", required: true),
            Field("poll", .duration, help: "How often to read it.", initial: .duration(.seconds(1))),
        ],
        device: DeviceManifest(
            state: [Field("power", .bool)],
            events: [EventSpec("switched", help: "It has gone on or off.", fields: [Field("power", .bool)])],
            messages: [
                MessageSpec(
                    "power", help: "Switches it.", arguments: [Field("on", .bool, required: true)], repeatable: true)
            ]))

    private let context: any DriverContext
    /// What Latch has been told. Nil while the file cannot be read.
    private let reported = Locked<Bool?>(nil)

    init(context: any DriverContext) { self.context = context }

    static func describe(_ device: Device, faults: inout [SettingFault]) -> DeviceManifest {
        if let poll = device.settings["poll"].duration, poll < .milliseconds(10) {
            faults.append(SettingFault(["poll"], "'poll' is too short", fix: "use 10ms or more"))
        }
        return manifest.device
    }

    static func predict(_ message: Message, to device: Device, state: Fields) -> Prediction {
        let event = Event("switched", from: device.name, fields: ["power": message.arguments["on"]], echo: true)
        return Prediction(events: state["power"] == message.arguments["on"] ? [] : [event])
    }

    /// Each device has an instance of its own. If this throws, Latch marks it offline and tries again later.
    func run() async throws {
        guard let device = context.devices.first else { return }
        defer { reported.withLock { $0 = nil } }
        while true {
            try reported.withLock { reported in
                let isOn =
                    try String(contentsOfFile: device.settings["file"].description, encoding: .utf8).trimmed != "0"
                if reported != isOn {
                    let name = reported == nil ? Event.state : "switched"
                    context.report(Event(name, from: device.name, fields: ["power": .bool(isOn)]))
                }
                if reported == nil { context.reportReachable(device.name) }
                reported = isOn
            }
            try await Task.sleep(for: device.settings["poll"].duration ?? .seconds(1))
        }
    }

    func send(_ message: Message, to device: Device) async throws -> Fields {
        let isOn = message.arguments["on"] == true
        try reported.withLock { reported in
            guard reported != nil else { throw DeliveryError.retry("the file cannot be read") }
            try (isOn ? "1" : "0").write(
                toFile: device.settings["file"].description, atomically: false, encoding: .utf8)
            for event in Self.predict(message, to: device, state: ["power": Value(reported)]).events {
                context.report(event)
            }
            reported = isOn
        }
        return [:]
    }
}
