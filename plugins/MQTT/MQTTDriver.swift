import DriverKit
import MQTTDevices

/// The devices on one MQTT broker.
public final class MQTTDriver: DeviceDriver, CallingBackSession {
    /// What a device has said before, for those that need it.
    private struct Memory {
        let device: Device
        var past = MQTTDevice.Past()
        /// As last reported or commanded.
        var state = Fields()
    }

    private let context: any DriverContext
    private let link: BrokerLink
    private let memories = Locked<[String: Memory]>([:])

    public init(context: any DriverContext) {
        self.context = context
        link = BrokerLink(context: context) { $0.mqtt.subscriber }
    }

    public func run() async throws {
        guard let device = context.devices.first else { return }
        try await link.run(device.settings, receive: receive)
    }

    public func devicesChanged() async {
        let served = Set(context.devices)
        memories.withLock { $0 = $0.filter { served.contains($0.value.device) } }
        link.devicesChanged()
    }

    // MARK: Sending

    public func sendImmediately(_ message: Message, to device: Device) -> Result<Fields, DeliveryError>? {
        guard device.mqtt.qos(of: message) == 0 else { return nil }
        do {
            let prepared = try prepare(message, for: device)
            try link.sendImmediately(prepared.command, to: device)
            remember(prepared.expectedState, of: device)
            return .success(Fields())
        } catch {
            return .failure(error)
        }
    }

    package func startSending(_ message: Message, to device: Device, completion: @escaping Completion)
        -> Cancellation?
    {
        guard !device.mqtt.hasSeparateArguments(in: message) else { return nil }
        do {
            let prepared = try prepare(message, for: device)
            return try link.startSending(prepared.command, to: device) { [self, state = prepared.expectedState] error in
                if error == nil { remember(state, of: device) }
                completion(error.map(Result.failure) ?? .success(Fields()))
            }
        } catch {
            completion(.failure(error))
            return {}
        }
    }

    public func send(_ message: Message, to device: Device) async throws -> Fields {
        let prepared = try prepare(message, for: device)
        try await link.send(prepared.command, to: device)
        remember(prepared.expectedState, of: device)
        return Fields()
    }

    private func prepare(_ message: Message, for device: Device) throws(DeliveryError) -> MQTTDevice.PreparedMessage {
        try device.mqtt.prepare(message, state: withMemory(of: device) { $0.state })
    }

    private func remember(_ commanded: Fields, of device: Device) {
        guard device.mqtt.schema.needsMemory else { return }
        withMemory(of: device) { $0.state = $0.state.merging(commanded) }
    }

    // MARK: Receiving

    @Sendable private func receive(_ arrival: Arrival) {
        let device = arrival.device
        let compiled = device.mqtt
        let reading = withMemory(of: device) { memory in
            let reading = compiled.read(arrival.payload, on: arrival.topic, from: device.name, past: &memory.past)
            if !compiled.schema.derivedMessages.isEmpty {
                for event in reading.events {
                    memory.state = memory.state.merging(compiled.schema.state.fitting(event.fields))
                }
            }
            return reading
        }
        switch arrival.origin {
        case .device: reportLive(reading.events, of: arrival)
        case .store: report(reading.events, isEcho: false, isReplayed: true)
        case .latch(let isSwitching):
            let events = reading.asOwnPublication(isSwitching: isSwitching, switchFields: compiled.schema.switchFields)
            for event in events { context.report(event) }
            return
        }
        if let fault = reading.fault { context.reportUnreadable(from: device.name, cause: fault) }
    }

    private func reportLive(_ events: [Event], of arrival: Arrival) {
        guard !events.isEmpty else { return }
        link.markAlive(arrival.device)
        var isEcho = false
        for event in events {
            isEcho = isEcho || link.isEcho(event.fields, from: arrival.device, on: arrival.topic)
            report([event], isEcho: isEcho, isReplayed: false)
        }
    }

    private func report(_ events: [Event], isEcho: Bool, isReplayed: Bool) {
        for var event in events {
            event.isEcho = isEcho
            event.isReplayed = isReplayed
            context.report(event)
        }
    }

    /// A device that needs no memory gets an empty one each time.
    private func withMemory<Result>(of device: Device, _ body: (inout Memory) -> Result) -> Result {
        guard device.mqtt.schema.needsMemory else {
            var memory = Memory(device: device)
            return body(&memory)
        }
        return memories.withLock { body(&$0[device.name, default: Memory(device: device)]) }
    }
}
