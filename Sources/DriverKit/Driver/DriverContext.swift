public enum LogLevel: String, Sendable, CaseIterable { case debug, info, warning, error }

/// What Latch gives a running driver. Every member may be used from any thread.
public protocol DriverContext: Sendable {
    /// The devices that this instance serves, never empty. A reload may change them: see `devicesChanged`.
    var devices: [Device] { get }

    /// Hands an event to the rules. It does not wait for them, and calls from one thread keep their order.
    func report(_ event: Event)

    /// A payload could not be read. Latch counts each and logs a cause once, not every time.
    func reportUnreadable(from device: String, cause: String)

    func log(_ level: LogLevel, _ text: String)

    /// Data of the driver's own, shared by its instances and included in backups.
    var storage: any DriverStorage { get }

    /// A folder of the driver's own for files that people need, such as a certificate. It may not exist yet.
    var folder: String { get }

    /// The rest of the home, for drivers that serve it to other systems.
    var home: any HomeAccess { get }
}

extension DriverContext {
    /// The device can take messages. This is no sign of life from a silent sensor, as a live event is.
    public func reportReachable(_ device: String) {
        report(Event(Event.online, from: device, replayed: true))
    }

    public func reportUnreachable(_ device: String, reason: String) {
        report(Event(Event.offline, from: device, fields: ["reason": .text(reason)]))
    }
}

/// Thrown from `run` for what the person must mend, such as a port in use. While the daemon is starting, it ends
/// the daemon with this one line; later it is retried like any other error.
public struct SetupError: Error, Sendable, CustomStringConvertible {
    public let description: String

    public init(_ cause: String, remedy: String) { description = "\(cause); \(remedy)" }

    package init(wholeLine: String) { description = wholeLine }
}

/// Keys to JSON values, sorted by key. A write has been committed when it returns.
public protocol DriverStorage: Sendable {
    /// Unknown if there is no such key.
    func value(for key: String) throws -> Value

    /// Unknown removes the key. With `synced` the write also survives a power cut.
    func set(_ value: Value, for key: String, synced: Bool) throws

    /// The last `limit` entries whose keys start with `prefix` and sort before `before`, the last first.
    func entries(prefix: String, before: String?, limit: Int) throws -> [(key: String, value: Value)]

    /// Removes the entries whose keys start with `prefix` and sort before `before`.
    func remove(prefix: String, before: String?) throws
}

extension DriverStorage {
    public func set(_ value: Value, for key: String) throws { try set(value, for: key, synced: false) }
}
