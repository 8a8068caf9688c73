import DriverKit

extension DriverDefinition {
    /// What `latch check` would say of these settings, each fault as `path.to.setting: message`.
    public func faults(in settings: Fields) throws -> [String] {
        var faults: [SettingFault] = []
        _ = describe(Device(name: "it", settings: try manifest.settings.accept(settings)), &faults)
        return faults.map { "\($0.path.joined(separator: ".")): \($0.message)" }
    }
}

extension DriverHarness {
    /// Starts the driver for one device, named `it`, and waits until that is reachable.
    public static func online(_ driver: DriverDefinition, _ settings: Fields) async throws -> DriverHarness {
        let harness = try DriverHarness(driver, devices: [Device(name: "it", settings: settings)])
        try await harness.waitUntil("it", isOnline: true)
        return harness
    }

    /// Why the device did not take a message, as it must not.
    public func failure(of name: String, _ arguments: Fields = [:], to device: String) async throws -> DeliveryError {
        do { try await send(name, arguments, to: device) } catch let error as DeliveryError { return error }
        throw TestFailure("\(device) took \(name)")
    }

    /// Waits for `count` events of that name, and returns all that there are then.
    @discardableResult
    public func events(_ name: String, atLeast count: Int) async throws -> [Event] {
        try await eventually("\(count) of '\(name)'; so far \(events.suffix(20))") {
            let found = events.filter { $0.name == name }
            return found.count >= count ? found : nil
        }
    }

    /// Waits until a device is reported unreachable, and returns why.
    public func offlineReason(after start: Int = 0) async throws -> String {
        try await event(Event.offline, after: start).fields["reason"].description
    }
}
