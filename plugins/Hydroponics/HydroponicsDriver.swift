import DriverKit
import Networking

/// Growing tanks, which report over MQTT, by webhook or through a polled flow, and take commands over MQTT.
public final class HydroponicsDriver: DeviceDriver {
    private let context: any DriverContext
    private let client = MQTTClient()
    private let flow = Locked(FlowReader())
    private let echoes = ExpectedEchoes()
    private let switchOffs: UnheardSwitchOffs
    private let reloaded = Wakeup()

    public init(context: any DriverContext) {
        self.context = context
        switchOffs = UnheardSwitchOffs { context.log(.warning, $0) }
    }

    public func run() async throws {
        guard let device = context.devices.first else { return }
        defer { switchOffs.connectionEnded() }
        var jobs: [@Sendable () async throws -> Void] = []
        if device.usesBroker {
            let options = try MQTTClient.Options { device.settings[$0].text }
            jobs.append { try await self.client.run(options, receive: self.receive, session: self.keepSubscribed) }
        }
        if device.settings.has("url") { jobs.append { try await self.poll(for: device) } }
        guard jobs.isEmpty else { return try await runTogether(jobs) }
        if device.usesHTTP {
            context.reportReachable(device.name)
        } else {
            context.reportUnreachable(
                device.name,
                reason: "it has no source: set 'broker' and 'topic', a webhook's 'token', or a 'url' to poll")
        }
        await untilCancelled()
    }

    public func devicesChanged() async { reloaded.raise() }

    public func send(_ message: Message, to device: Device) async throws -> Fields {
        let prediction = try Self.predict(message, to: device, state: [:])
        guard device.usesBroker else { throw DeliveryError.retry("the device has no 'broker' and 'topic' yet") }
        echoes.expect([message.name: message.arguments["on"]], from: device.name)
        switchOffs.willSend(message, to: device.name)
        do { try await client.publish(Self.command(message, to: device)) } catch {
            throw DeliveryError.interrupted(error.description, mayHaveArrived: error.mayHaveBeenSent)
        }
        switchOffs.didSend(message, to: device.name)
        for event in prediction.events { context.report(event) }
        return prediction.answer
    }

    public func respond(to request: RouteRequest, for device: Device) async -> RouteResponse {
        if let refusal = request.refusal(unlessTokenOf: device) { return refusal }
        if let fault = take(request.body, from: device, isFresh: true) {
            return .error(400, "unreadable payload: \(fault)")
        }
        return .json(["ok": true])
    }

    private static func command(_ message: Message, to device: Device) -> MQTTClient.Publication {
        .init("\(device.settings["topic"])/set", Value.map([message.name: message.arguments["on"]]).jsonBytes)
    }

    @Sendable private func keepSubscribed() async throws {
        var served: [Device] = []
        while true {
            let devices = context.devices
            let fresh = devices.filter { !served.contains($0) }
            func topics(_ devices: [Device]) -> Set<String> { Set(devices.compactMap { $0.settings["topic"].text }) }
            let refused = try await client.subscribe(to: topics(devices), renewing: topics(fresh))
            for device in fresh {
                if refused.isDisjoint(with: topics([device])) {
                    context.reportReachable(device.name)
                } else {
                    context.reportUnreachable(device.name, reason: "the broker refused the subscription")
                }
            }
            served = devices
            try await reloaded.wait()
        }
    }

    @Sendable private func receive(_ publication: MQTTClient.Publication) {
        for device in context.devices where device.settings["topic"].text == publication.topic {
            if publication.isOversized {
                context.reportUnreadable(from: device.name, cause: "the payload is over the limit of 1 MiB")
            } else if !publication.payload.isEmpty {
                take(publication.payload, from: device, isFresh: !publication.isRetained)
            }
        }
    }

    /// A failing flow never ends the run, as that would take the broker, and with it the pump's off switch, too.
    private func poll(for device: Device) async throws {
        let every = device.settings["every"].duration ?? .seconds(10)
        var isReachable: Bool?
        while true {
            var (reader, pause) = (flow.value, every)
            do {
                let drops = try await reader.poll(device.settings)
                flow.withLock { $0 = reader }
                if isReachable != true, !device.usesBroker { context.reportReachable(device.name) }
                isReachable = true
                for (drop, isFresh) in drops { take(from: device, isFresh: isFresh) { drop } }
            } catch {
                try Task.checkCancellation()
                if device.usesBroker {
                    context.reportUnreadable(from: device.name, cause: error.description)
                } else if isReachable != false {
                    context.reportUnreachable(device.name, reason: error.description)
                }
                (isReachable, pause) = (false, max(every, error.retryAfter ?? .zero))
            }
            try await Task.sleep(for: pause)
        }
    }

    @discardableResult
    private func take(_ payload: [UInt8], from device: Device, isFresh: Bool) -> String? {
        take(from: device, isFresh: isFresh) { try Value(deviceJSON: payload) }
    }

    /// Reports what a payload says, or that it cannot be read, and then returns why.
    @discardableResult
    private func take(from device: Device, isFresh: Bool, document: () throws -> Value) -> String? {
        let drop: Drop
        do { drop = try Drop(document(), settings: device.settings) } catch {
            context.reportUnreadable(from: device.name, cause: "\(error)")
            return "\(error)"
        }
        func report(_ event: String, _ fields: Fields, isEcho: Bool = false) {
            if fields.isEmpty { return }
            context.report(Event(event, from: device.name, fields: fields, echo: isEcho, replayed: !isFresh))
        }
        if isFresh {
            switchOffs.heard(drop.switches, from: device.name) {
                _ = client.publishImmediately(Self.command($0, to: device))
            }
        }
        report(Event.state, drop.switches, isEcho: isFresh && echoes.confirm(drop.switches, from: device.name))
        report("reading", drop.readings)
        if let text = drop.notification { report("notification", ["text": .text(text)]) }
        for name in drop.impossible {
            context.reportUnreadable(from: device.name, cause: "'\(name)' has no possible value")
        }
        return nil
    }
}
