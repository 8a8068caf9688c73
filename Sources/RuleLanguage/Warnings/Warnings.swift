import DriverKit

/// Finds rules that are valid but likely to do harm.
final class Warnings {
    let rules: [(rule: Rule, node: Node)]
    let devices: [String: DeviceDefinition]
    let computed: ComputedValues
    let report: Report
    private var mistakes = Set<[String]>()

    init(rules: [(rule: Rule, node: Node)], devices: [DeviceDefinition], computed: ComputedValues, report: Report) {
        self.rules = rules.filter { $0.rule.isEnabled && !$0.node.hasLostKeys }
        self.devices = Dictionary(devices.map { ($0.name, $0) }) { first, _ in first }
        self.computed = computed
        self.report = report
    }

    func check() {
        for (rule, node) in rules {
            let steps = rule.steps.flattened
            checkPulse(rule, steps, node)
            checkSelfDisabling(rule, node)
            switch rule.kind {
            case .when where node["mode"] == nil && steps.contains(where: \.waits):
                warn(
                    node, "this rule waits but names no 'mode', so triggers meanwhile queue up",
                    fix: "add mode: restart, single, parallel or queued")
            case .while(let clause) where node["if_unknown"] == nil: checkSensor(clause, steps, node)
            default: break
            }
        }
        checkOpposites()
        checkCircles()
    }

    /// One mistake draws one warning, however many copies of the rule and devices of a group it shows in.
    ///
    /// - Parameter other: The second rule of a mistake that takes two.
    func warn(_ rule: Node, with other: Rule? = nil, _ message: @autoclosure () -> String, fix: String) {
        guard mistakes.insert(["\(rule.position)", other?.position.description ?? "", fix]).inserted else { return }
        report.warning(rule["name"] ?? rule, message(), fix: fix)
    }

    /// A message with a bool `on`, to one device.
    private struct Switch: Hashable {
        var device: String
        var message: String
    }

    /// The switches without a guard that a step sets to `state`.
    private func unguarded(_ step: Step, setting state: Bool) -> [Switch] {
        guard case .send(let send) = step, send.constantArguments["on"] == .bool(state) else { return [] }
        return send.devices.compactMap { name in
            guard let device = devices[name], let spec = device.manifest.message(send.message), spec.isSwitch,
                !spec.setsState,
                !device.guards.contains(where: { $0.message == send.message })
            else { return nil }
            return Switch(device: name, message: send.message)
        }
    }

    private func checkPulse(_ rule: Rule, _ steps: [Step], _ node: Node) {
        guard steps.contains(where: \.waits) else { return }
        let safe = Set(rule.cleanup.flattened.flatMap { unguarded($0, setting: false) })
        var on = Set<Switch>()
        var waited = Set<Switch>()
        for step in steps {
            if step.waits { waited.formUnion(on) }
            on.formUnion(unguarded(step, setting: true))
            for found in unguarded(step, setting: false)
            where on.remove(found) != nil && waited.contains(found) && !safe.contains(found) {
                warn(
                    node,
                    "'\(found.message)' of '\(found.device)' stays on if this run fails or is edited during its wait",
                    fix: "send on: false in 'finally', or give the device a guard with 'max_on'")
            }
        }
    }

    private func checkSensor(_ clause: WhileClause, _ steps: [Step], _ node: Node) {
        guard let found = steps.flatMap({ unguarded($0, setting: true) }).first else { return }
        let reads = [clause.condition, clause.until].compactMap(\.self).flatMap(\.term.exposedReads)
        // Lazily, since each of a thousand rules may read a computed value of a thousand sensors.
        let sensor = reads.lazy.flatMap(computed.exposedReads(behind:)).first { reference in
            guard let field = devices[reference.device]?.manifest.state[reference.field] else { return false }
            return field.isMeasured || !field.initial.isKnown
        }
        guard let sensor else { return }
        warn(
            node, "'\(found.message)' of '\(found.device)' stays on for as long as \(sensor) is unknown",
            fix: "add if_unknown: end (or keep, if that is meant), or give the device a guard")
    }
}

extension Term {
    /// The state fields that can make it unknown: those whose absence it does not handle itself.
    var exposedReads: [StateReference] {
        switch self {
        case .call(.default, let terms), .call(.known, let terms), .call(.python, let terms):
            terms.dropFirst().flatMap(\.exposedReads)
        case .lookup(let aspect, _, _, _) where aspect != .state: []
        case .window(let call, _) where call.measure == .time: []
        case .state, .lookup, .window: Expression(self, source: "").reads
        default: children.flatMap(\.exposedReads)
        }
    }
}
