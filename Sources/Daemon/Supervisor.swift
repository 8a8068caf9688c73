import DriverKit
import Engine
import RuleLanguage

/// Keeps one driver instance running for each address in the home, and routes messages to them.
///
/// It belongs to the engine's thread.
final class Supervisor {
    private struct Address: Hashable {
        let driver: ObjectIdentifier
        let value: Value
    }

    private let services: DriverServices
    private let simulated: SimulatedDevices
    private var instances: [Address: DriverInstance] = [:]
    private var routes: [String: (definition: DeviceDefinition, instance: DriverInstance?)] = [:]
    /// The last instances of each driver to be stopped. Their successors wait for them, as they may hold a port.
    private var stopping: [String: [DriverInstance]] = [:]

    init(_ services: DriverServices) { (self.services, simulated) = (services, SimulatedDevices(services.intake)) }

    var deviceCount: Int { routes.count }

    /// Starts and stops instances to match the devices. One whose address is still in use keeps its connection.
    func serve(_ definitions: [DeviceDefinition]) {
        var wanted: [Address: [DeviceDefinition]] = [:]
        for definition in definitions where !definition.isSimulated {
            let address = Address(
                driver: ObjectIdentifier(definition.driver), value: definition.driver.address(definition.device))
            wanted[address, default: []].append(definition)
        }
        for (address, instance) in instances where wanted[address] == nil {
            instance.cancel()
            stopping[instance.driver.name] =
                stopping[instance.driver.name, default: []].filter { !$0.hasStopped } + [instance]
            instances[address] = nil
        }
        let previous = routes
        routes = Dictionary(minimumCapacity: definitions.count)
        for (address, group) in wanted {
            let (driver, devices) = (group[0].driver, group.map(\.device))
            let instance =
                instances[address]
                ?? DriverInstance(driver, devices: devices, services, after: stopping[driver.name] ?? [])
            instance.update(devices)
            instances[address] = instance
            for definition in group { routes[definition.name] = (definition, instance) }
        }
        let pretended = definitions.filter(\.isSimulated)
        for definition in pretended { routes[definition.name] = (definition, nil) }
        simulated.serve(pretended, new: pretended.filter { previous[$0.name]?.definition.isSimulated != true })
    }

    /// The outcome comes back through the intake, after any confirmation that the driver reported meanwhile.
    func deliver(_ envelope: Envelope, state: @autoclosure () -> Fields) {
        guard let (definition, instance) = routes[envelope.device] else {
            return services.intake.complete(
                envelope.message.id, to: envelope.device, with: .failure(.refused("the device has no driver")))
        }
        if let instance {
            instance.deliver(envelope.message, to: definition)
        } else {
            simulated.deliver(envelope.message, to: definition, state: state())
        }
    }

    /// Nil for a simulated device.
    func session(of device: String) -> (any DriverSession)? { routes[device]?.instance?.session }

    /// Cancels every instance, and returns them to be waited for.
    func stop() -> [DriverInstance] {
        simulated.serve([], new: [])
        let all = Array(instances.values) + stopping.values.joined()
        for instance in all { instance.cancel() }
        return all
    }
}
