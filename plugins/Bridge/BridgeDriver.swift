import DriverKit
import MQTTDevices
import Networking

/// Mirrors chosen devices onto an MQTT broker, for Home Assistant and for other Latch nodes, and takes commands there.
public final class BridgeDriver: DeviceDriver {
    public static let manifest = DriverManifest(
        name: "bridge", summary: "Shares devices over MQTT, with Home Assistant and with other Latch nodes.",
        settings: Field.brokerSettings + Field.clientCertificateSettings + [
            Field("devices", .list(.device), help: "The devices to mirror."),
            Field("topic", .text, help: "What all its topics start with; latch/NAME by default."),
            Field("commands", .bool, help: "Whether those on the broker may send the devices messages.", initial: true),
            Field("discovery", .bool, help: "Whether to announce the devices to Home Assistant.", initial: true),
            Field("discovery_prefix", .text, help: "Home Assistant's discovery prefix.", initial: "homeassistant"),
        ])

    /// The most commands that may wait to be handed to the home, and the most that may await one device's answer.
    private static let commandLimit = 1000
    /// How long a command is given to reach its outbox before the next one is started.
    private static let headStart = Duration.milliseconds(250)

    private let context: any DriverContext
    private let client = MQTTClient()
    private let unanswered = Locked<[String: Int]>([:])

    public init(context: any DriverContext) { self.context = context }

    public static func describe(_ device: Device, faults: inout [SettingFault]) -> DeviceManifest {
        var declarations = Declarations()
        declarations.checkBroker(in: device.settings)
        for key in ["topic", "discovery_prefix"] {
            declarations.checkTopics(device.settings[key], asFilters: false, at: [key])
        }
        if device.mirrored.contains(device.name) { declarations.fault(["devices"], "a bridge cannot mirror itself") }
        faults += declarations.faults
        return manifest.device
    }

    public static func predict(_ message: Message, to device: Device, state: Fields) throws(DeliveryError) -> Prediction
    {
        throw .refused("a bridge takes no messages")
    }

    public func send(_ message: Message, to device: Device) async throws -> Fields {
        try Self.predict(message, to: device, state: [:]).answer
    }

    public func run() async throws {
        guard let bridge = context.devices.first else { return }
        guard bridge.settings.has("broker") else {
            context.reportUnreachable(bridge.name, reason: "no 'broker' is set")
            await untilCancelled()
            return
        }
        let topics = Topics(bridge)
        var options = try MQTTClient.Options { bridge.settings[$0].text }
        options.will = .init(topics.status, Array("offline".utf8), retained: true)
        let (notices, noticeSink) = AsyncStream<String>.makeStream(bufferingPolicy: .bufferingNewest(8))
        let queues = Dictionary(
            uniqueKeysWithValues: Set(bridge.mirrored).map {
                ($0, AsyncStream<Command>.makeStream(bufferingPolicy: .bufferingNewest(Self.commandLimit)))
            })
        let mirror = Mirror(bridge, context: context, client: client)
        try await client.run(options) { publication in
            // A retained command is an old one. Acting on it would switch the pump on at every reconnection.
            guard !publication.isRetained, !publication.isOversized else { return }
            if let command = Command(topic: publication.topic, payload: publication.payload, under: topics) {
                guard case .dropped(let shed) = queues[command.device]?.continuation.yield(command) else { return }
                self.refuse(shed, because: .refused("too many commands are waiting"), topics)
            } else if publication.payload.elementsEqual(
                (publication.topic == topics.status ? "offline" : "online").utf8)
            {
                noticeSink.yield(publication.topic)
            }
        } session: { [context, client] in
            let commands = bridge.takesCommands ? bridge.mirrored.flatMap(topics.commandFilters) : []
            try await client.subscribe(
                to: Set(commands + [topics.status] + (topics.discovery.map { ["\($0)/status"] } ?? [])))
            let changes = context.home.mirroredChanges()
            try await mirror.start()
            context.reportReachable(bridge.name)
            let jobs: [@Sendable () async throws -> Void] = [
                { for await change in changes { try await mirror.follow(change) } },
                {
                    try await mirror.showLateStarters()
                    await untilCancelled()
                },
                // Home Assistant has restarted, or the will of an earlier connection has come late.
                {
                    for await topic in notices {
                        try await topic == topics.status ? mirror.goOnline() : mirror.announce()
                    }
                },
            ]
            try await runTogether(
                jobs + queues.values.map { queue in { try await self.obey(queue.stream, topics, mirror) } })
        }
    }

    /// Commands keep their order, but none waits for the answer to the one before: behind an `on: true` that is being
    /// retried, an `on: false` must reach the outbox to cancel it.
    private func obey(_ commands: AsyncStream<Command>, _ topics: Topics, _ mirror: Mirror) async throws {
        for await command in commands {
            let manifest = await context.home.device(command.device)?.manifest
            let started = Wakeup()
            let answered = Wakeup()
            Task {
                defer { answered.raise() }
                started.raise()
                do throws(DeliveryError) {
                    let message = try await carryOut(command, manifest)
                    // A connection that has failed ends the session by itself.
                    try? await mirror.showObeyed(message, by: command.device)
                } catch {
                    refuse(command, because: error, topics)
                }
            }
            try await started.wait()
            try await answered.wait(atMost: Self.headStart)
        }
    }

    private func carryOut(_ command: Command, _ manifest: DeviceManifest?) async throws(DeliveryError) -> Message {
        let arguments = try command.arguments(for: manifest)
        let waiting = unanswered.withLock { counts in
            counts[command.device, default: 0] += 1
            return counts[command.device, default: 0]
        }
        defer { unanswered.withLock { $0[command.device, default: 0] -= 1 } }
        guard waiting <= Self.commandLimit || (try? ValueType.bool.coerce(arguments["on"])) == false else {
            throw .refused("too many commands are waiting")
        }
        let sender = "bridge \(context.devices.first?.name ?? "")"
        _ = try await context.home.send(command.message, to: command.device, arguments: arguments, sender: sender)
        return Message(command.message, arguments)
    }

    private func refuse(_ command: Command, because error: DeliveryError, _ topics: Topics) {
        let refusal: Value = [
            "message": .text(command.message), "reason": .text(error.reason), "queued": .bool(error.kind == .inDoubt),
        ]
        _ = client.publishImmediately(.init(topics.refusals(command.device), refusal.jsonBytes, qos: 0))
    }
}

extension Device {
    var mirrored: [String] { settings["devices"].list?.compactMap(\.text) ?? [] }
    var takesCommands: Bool { settings["commands"] != false }
}

extension BridgeDriver: ShadowAwareDriver {
    /// A bridge publishes from the moment that it connects.
    package static func shadowRole(of device: Device) -> ShadowRole { .staysAway }
}
