import DriverKit

/// What a reply must have for its message to count as taken. Some bridges answer 200 with an error in the body.
struct Acceptance: Sendable {
    /// Each path with the value that must be there; nil for anything but `null` and `false`.
    private let conditions: [(path: String, value: String?)]

    init(_ declared: Value) {
        if let path = declared.text {
            conditions = [(path, nil)]
        } else {
            conditions = (declared.map ?? [:]).map { ($0.name, $0.value.description) }
        }
    }

    /// It quotes nothing of the reply, which may hold a secret.
    func check(_ reply: Value) throws(DeliveryError) {
        for (path, wanted) in conditions {
            let found = reply.member(at: Value.steps(ofPath: path)[...]) ?? .unknown
            guard let wanted else {
                if found.isKnown, found != false { continue }
                throw .refused("the server answered, but without '\(path)'")
            }
            guard found.description == wanted else {
                throw .refused("the server answered, but '\(path)' is not \(wanted)")
            }
        }
    }
}
