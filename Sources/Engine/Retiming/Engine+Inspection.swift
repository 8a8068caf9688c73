import DriverKit
import RuleLanguage

// What a search asks of an engine at rest.
extension Engine {
    /// The most runs and queued triggers that any one rule or script has.
    package var greatestLoad: Int {
        var loads: [Sender: Int] = [:]
        var laneLoads: [RuleID: Int] = [:]
        for run in state.runs.runs.values {
            if let lane = run.lane { laneLoads[lane.rule, default: 0] += 1 } else { loads[run.sender, default: 0] += 1 }
        }
        for (lane, _) in state.lanes.queued.values { laneLoads[lane.rule, default: 0] += 1 }
        return max(loads.values.max() ?? 0, laneLoads.values.max() ?? 0)
    }

    package var longestOutbox: Int { program.devices.ids.map(state.outboxes.count).max() ?? 0 }

    /// Why its key and its stored times may not tell all about its future; nil if they do.
    package func unmodelledState(at wall: Instant) -> String? {
        if state.loops.hasCut { return "a loop is cut" }
        if state.ledger.states.elements.joined().contains(where: \.hasOffTakenByBroker) {
            return "an off is taken by a broker alone"
        }
        let time = state.clock.steady(at: wall)
        let isOverdue = state.runs.runs.values.contains { $0.hasOverduePulse(at: time) }
        return isOverdue ? "a wait for a device runs out while Latch is down" : nil
    }

    /// As the ledger has it. The reference's field is the switch's message.
    package func isOn(_ reference: StateReference) -> Bool { world.scope().isOn(reference) }

    package func hasFired(rule key: String) -> Bool {
        guard let rule = program.ruleID(forKey: key) else { return false }
        return state.rules.entries[rule].lastFired != nil
    }

    /// Whether it is a `while` rule that has started and not ended.
    package func isActive(rule key: String) -> Bool {
        guard let rule = program.ruleID(forKey: key) else { return false }
        return state.whileRules[rule].isActive
    }

    /// Whether a run of the rule has steps left, other than those of a `finally` that waits for the rule's end.
    package func hasStepsLeft(rule key: String) -> Bool {
        guard let rule = program.ruleID(forKey: key) else { return false }
        return state.lanes.runs(of: rule).contains { state.runs[$0]?.frames.isEmpty == false }
    }

    /// The engine that a start makes of what this one has stored. It shares this one's program, and is not ready.
    package func restarted(at wall: Instant) throws(JSONError) -> Engine {
        var killed = self
        var json = JSONWriter()
        killed.writeSnapshot(to: &json)
        var saved = SavedState()
        try saved.apply(json.bytes)
        let started = Engine(ruleSet, saved: saved, at: wall)
        var engine = self
        engine.state = started.state
        engine.effects = started.effects
        return engine
    }
}
