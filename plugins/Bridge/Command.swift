import DriverKit

/// What was published on `BASE/DEVICE/set`, `BASE/DEVICE/set/MESSAGE` or `BASE/DEVICE/set/MESSAGE/ARGUMENT`.
struct Command: Sendable {
    private static let longestName = 200

    let device: String
    let message: String
    private let argument: String?
    private let payload: [UInt8]

    init?(topic: String, payload: [UInt8], under topics: Topics) {
        let levels = topic.utf8.dropFirst(topics.base.utf8.count + 1).split(separator: UInt8(ascii: "/"))
            .map { String(decoding: $0, as: UTF8.self) }
        guard topic.hasPrefix(topics.base + "/"), (2...4).contains(levels.count), levels[1] == "set" else { return nil }
        device = levels[0]
        argument = levels.dropFirst(3).first
        if levels.count > 2 {
            message = levels[2]
            self.payload = payload
        } else {
            message = String(decoding: payload.prefix(Self.longestName), as: UTF8.self).trimmed
            self.payload = []
        }
    }

    /// A JSON object has the arguments by name. Any other payload is the one argument that the topic or the manifest
    /// points to.
    func arguments(for manifest: DeviceManifest?) throws(DeliveryError) -> Fields {
        let text = String(decoding: payload, as: UTF8.self)
        if let argument { return [argument: .text(text)] }
        if text.trimmed.first == "{" {
            do { return try Value(json: payload).map ?? [:] } catch { throw .refused(error.description) }
        }
        let all = manifest?.message(message)?.arguments ?? []
        if text.isEmpty || all.isEmpty { return [:] }
        let candidates = all.count == 1 ? all : all.filter(\.isRequired)
        guard candidates.count == 1 else { throw .refused("give the arguments as a JSON object") }
        return [candidates[0].name: .text(text)]
    }
}
