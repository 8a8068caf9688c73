import DriverKit

/// Where a bridge publishes and listens.
struct Topics: Sendable {
    let base: String
    /// Nil when Home Assistant is not told.
    let discovery: String?

    init(_ bridge: Device) {
        base = bridge.settings["topic"].text ?? "latch/\(bridge.name)"
        discovery = bridge.settings["discovery"] == false ? nil : bridge.settings["discovery_prefix"].text
    }

    var status: String { "\(base)/status" }

    func state(_ device: String) -> String { "\(base)/\(device)/state" }
    func availability(_ device: String) -> String { "\(base)/\(device)/availability" }
    func event(_ name: String, of device: String) -> String { "\(base)/\(device)/event/\(name)" }
    func refusals(_ device: String) -> String { "\(base)/\(device)/refused" }
    func taken(_ path: String, by device: String) -> String { "\(base)/\(device)/taken/\(path)" }
    func commands(to device: String) -> String { "\(base)/\(device)/set" }
    func command(_ path: String, to device: String) -> String { "\(commands(to: device))/\(path)" }

    func commandFilters(of device: String) -> [String] {
        [commands(to: device), command("+", to: device), command("+/+", to: device)]
    }
}
