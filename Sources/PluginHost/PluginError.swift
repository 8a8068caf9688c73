import Support

/// Why a plugin cannot be used, or has stopped.
struct PluginError: Error, CustomStringConvertible {
    let faults: [String]

    init(_ fault: String) { faults = [fault] }
    init(faults: [String]) { self.faults = faults }
    init(_ action: String, code: Int32) { self.init("\(action): \(SystemError(code: code))") }

    var description: String { faults.joined(separator: "; ") }
}
