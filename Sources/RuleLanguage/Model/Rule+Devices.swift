import DriverKit

// The devices that a rule has to do with.
extension Rule {
    /// The devices that it hears or reads, also through computed values.
    package func sources(through computed: ComputedValues) -> [String] {
        var triggers: [Trigger] = []
        if case .when(let clause) = kind { triggers = clause.triggers }
        for case .waitFor(let wait) in (steps + cleanup).flattened {
            if case .triggers(let awaited) = wait.goal { triggers += awaited }
        }
        var devices = triggers.compactMap(\.source) + expressions.flatMap(computed.devices(behind:))
        for case .changed(let reference, _, _) in triggers.map(\.plain) {
            devices += computed.devices(behind: reference)
        }
        return devices
    }

    /// A message with a computed target may go to any device that takes it.
    package func maySend(toAnyOf devices: Set<String>, in ruleSet: RuleSet) -> Bool {
        (steps + cleanup).flattened.contains { step in
            if case .restore(let scene, let isShared) = step {
                let savers = isShared ? ruleSet.allSteps : steps + cleanup
                return savers.flattened.contains { $0.saves(anyOf: devices, as: scene) }
            }
            guard case .send(let send) = step else { return false }
            guard send.targets.constant == nil else { return send.devices.contains(where: devices.contains) }
            return ruleSet.devices.contains { devices.contains($0.name) && $0.manifest.message(send.message) != nil }
        }
    }
}

extension Step {
    fileprivate func saves(anyOf devices: Set<String>, as scene: String) -> Bool {
        guard case .save(let saved, let name) = self else { return false }
        return name == scene && saved.contains(where: devices.contains)
    }
}

extension RuleSet {
    /// Those of its rules and scripts, without the nested ones.
    var allSteps: [Step] { rules.flatMap { $0.steps + $0.cleanup } + scripts.flatMap(\.steps) }

    /// The rules with this name or key. Without any, those whose names have it in them, in any case.
    package func rules(matching text: String) -> [Rule] {
        let exact = rules.filter { $0.isCalled(text) }
        guard exact.isEmpty, !text.isEmpty else { return exact }
        let part = text.lowercased()
        return rules.filter { $0.name.lowercased().includes(part) }
    }

    /// The members of a group, or the one device; nil if the name is neither.
    package func devices(named name: String) -> [String]? {
        devices.contains { $0.name == name } ? [name] : groups.first { $0.name == name }?.members
    }
}
