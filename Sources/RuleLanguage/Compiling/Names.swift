import DriverKit

/// Everything in a home that an expression can name.
final class Names {
    static let reserved = Lexer.keywords.union(["event", "now", "sun", "sunrise", "sunset", "item", "ended", "latch"])

    private(set) var deviceNames: [String] = []
    /// A device whose driver is unknown has none, and nothing said about it is reported.
    var manifests: [String: DeviceManifest] = [:]
    /// Groups and values.
    var constants: [String: Typed] = [:]
    var hasSun = false
    private var devices = Set<String>()

    func addDevice(_ name: String) {
        deviceNames.append(name)
        devices.insert(name)
    }

    func isDevice(_ name: String) -> Bool { devices.contains(name) }

    func stateField(_ name: String, of device: String) -> Field? {
        name == DeviceManifest.online.name ? DeviceManifest.online : manifests[device]?.state[name]
    }
}

/// The variables that a step can see.
typealias Variables = [String: Typed]
