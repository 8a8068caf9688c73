import DriverKit

/// An executable that has shaken hands: the pure half of its driver.
final class Plugin: Sendable {
    /// What the plugin makes of one device's settings.
    struct Description {
        var manifest: DeviceManifest
        var address: Value
        var faults: [SettingFault] = []
    }

    let executable: Executable
    let timeouts: Timeouts
    let handshake: Handshake
    let queryProcess: QueryProcess
    /// Set when a later process gives another manifest, as when a library behind an unchanged script was updated.
    let isOutdated = Locked(false)
    /// The daemon asks for addresses on the engine's thread, which must not wait for a process. They are kept from
    /// when the home was loaded: the last few of each name, since checking an edit describes devices too.
    private let descriptions = Locked<[String: [(device: Device, description: Description)]]>([:])

    init(_ executable: Executable, timeouts: Timeouts = Timeouts()) throws(PluginError) {
        self.executable = executable
        self.timeouts = timeouts
        queryProcess = QueryProcess(executable, timeouts: timeouts)
        handshake = try queryProcess.handshake()
    }

    func makeDefinition() -> DriverDefinition {
        DriverDefinition(
            manifest: handshake.manifest,
            describe: { device, faults in
                let description = self.describe(device)
                faults += description.faults
                return description.manifest
            },
            address: { self.describe($0).address },
            predict: { message, device, state in
                do {
                    return try self.predict(message, to: device, state: state)
                } catch {
                    return .failure(.refused("the plugin cannot say what would happen: \(error)"))
                }
            },
            simulate: { device, state, now in
                do { return try self.simulate(device, state: state, at: now) } catch { return [] }
            },
            complete: { (try? self.complete($0, from: $1)) ?? $0 },
            makeSession: { PluginSession(self, context: $0) }
        ).with(finder)
    }

    private var finder: DeviceFinder? {
        guard handshake.features.contains(.discover) else { return nil }
        return DeviceFinder { [queryProcess, timeouts] request in
            let limit = request.wait + timeouts.starting
            return Findings(wire: try await queryProcess.askApart("discover", request.wire, within: limit))
        }
    }

    func describe(_ device: Device) -> Description {
        var description = Description(manifest: handshake.manifest.device, address: device.wire)
        guard handshake.features.contains(.describe) else { return description }
        let known = descriptions.withLock { $0[device.name]?.first { $0.device == device } }
        if let known { return known.description }
        do {
            try extend(&description, for: device)
            descriptions.withLock { $0[device.name] = ($0[device.name] ?? []).suffix(7) + [(device, description)] }
        } catch {
            description.faults = error.faults.map { SettingFault([], "the plugin cannot describe this device: \($0)") }
        }
        return description
    }

    /// A plugin that does not predict takes every message, with an unknown answer and no events.
    func predict(_ message: Message, to device: Device, state: Fields) throws(PluginError)
        -> Result<Prediction, DeliveryError>
    {
        guard handshake.features.contains(.predict) else { return .success(Prediction()) }
        switch try queryProcess.ask("predict", message.wire.merging(["device": device.wire, "state": .map(state)])) {
        case .failure(let refusal): return .failure(refusal)
        case .success(let result):
            let fields = describe(device).manifest.message(message.name)?.answer ?? []
            let answer: Fields
            do { answer = try fields.typed(result["answer"]) } catch { throw PluginError("in its answer, \(error)") }
            return .success(Prediction(answer: answer, events: try events(in: result, from: device)))
        }
    }

    func simulate(_ device: Device, state: Fields, at now: Instant) throws(PluginError) -> [Event]? {
        guard handshake.features.contains(.simulate) else { return nil }
        let result = try ask("simulate", ["device": device.wire, "state": .map(state), "at": .instant(now)])
        return result["events"].isKnown ? try events(in: result, from: device) : nil
    }

    func complete(_ event: Event, from device: Device) throws(PluginError) -> Event {
        guard handshake.features.contains(.complete),
            let spec = describe(device).manifest.events.first(where: { $0.name == event.name })
        else { return event }
        let result = try ask("complete", event.wire.merging(["device": device.wire]))
        var completed = event
        do { completed.fields = event.fields.merging(try spec.fields.typed(result["with"])) } catch {
            throw PluginError("in its answer, \(error)")
        }
        return completed
    }

    func extend(_ description: inout Description, for device: Device) throws(PluginError) {
        let result = try ask("describe", ["device": device.wire])
        description.faults = (result["faults"].list ?? []).map(SettingFault.init(wire:))
        if result["address"].isKnown { description.address = result["address"] }
        guard result["manifest"].isKnown else { return }
        var reader = ManifestReader()
        description.manifest = reader.device(result["manifest"])
        // Faulty settings explain a faulty manifest better than the manifest does.
        guard reader.faults.isEmpty || !description.faults.isEmpty else { throw PluginError(faults: reader.faults) }
    }

    private func events(in result: Value, from device: Device) throws(PluginError) -> [Event] {
        let manifest = describe(device).manifest
        return try (result["events"].list ?? []).map { event throws(PluginError) in
            do { return try Event(wire: event, from: device.name, of: manifest) } catch {
                throw PluginError("\(error)")
            }
        }
    }

    private func ask(_ type: String, _ body: Fields) throws(PluginError) -> Value {
        switch try queryProcess.ask(type, body) {
        case .success(let result): return result
        case .failure(let error): throw PluginError(error.reason)
        }
    }
}
