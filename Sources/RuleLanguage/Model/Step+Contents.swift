import DriverKit

extension [Step] {
    /// Every step, nested ones too, in written order.
    package var flattened: [Step] { flatMap { [$0] + $0.children.flattened } }
}

extension Step {
    var waits: Bool {
        switch self {
        case .wait, .waitFor: true
        default: false
        }
    }
}

extension Step.Send {
    /// Its targets, if they are fixed.
    var devices: [String] { targets.constant.map { ($0.list ?? [$0]).compactMap(\.text) } ?? [] }

    /// With unknown for each argument that is computed.
    var constantArguments: Fields { Fields(distinct: arguments.map { ($0.name, $0.value.constant ?? .unknown) }) }
}
