import DriverKit

/// Compiles the `alert` of each state field in a device's manifest.
struct AlertReader {
    let literals: LiteralReader
    /// The device's name as it is written.
    let key: Node
    /// Where the device declares its state, if it does.
    let declaredState: Node?

    func alerts(of manifest: DeviceManifest) -> [FieldAlert] {
        manifest.state.compactMap { field in
            field.alert.map { FieldAlert(field: field.name, condition: condition($0, on: field)) }
        }
    }

    private func condition(_ source: String, on field: Field) -> Expression {
        if let written = declaredState?[field.name]?["alert"], written.text == source {
            return Self.compile(written, on: field, with: literals)
        }
        // It comes from the driver, so there is no place in the home's files to point at.
        let aside = LiteralReader(report: Report(), names: literals.names, secrets: nil)
        let condition = Self.compile(Node(plain: source), on: field, with: aside)
        if let fault = aside.report.sorted.first(where: { $0.severity == .error }) {
            literals.report.error(key, "the alert of '\(field.name)' is faulty: \(fault.message)")
        }
        return condition
    }

    private static func compile(_ node: Node, on field: Field, with literals: LiteralReader) -> Expression {
        var reader = ExpressionReader(literals: literals)
        reader.variables[FieldAlert.variable] = Typed(.variable(FieldAlert.variable), Kind(field.type))
        let condition = reader.condition(node, named: "alert")
        if condition.term.readsTheHome {
            literals.report.error(
                node, "an alert can read only 'value' and constants", fix: "use a rule for state and the time")
        }
        return condition
    }
}

extension Term {
    fileprivate var readsTheHome: Bool {
        switch self {
        case .state, .lookup, .window, .clock, .between: true
        default: children.contains(where: \.readsTheHome)
        }
    }
}
