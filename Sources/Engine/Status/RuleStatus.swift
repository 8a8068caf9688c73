import DriverKit
import RuleLanguage

/// A rule as people see it.
public struct RuleStatus: Sendable {
    public enum State: String, Sendable { case disabled, idle, running, holding, active }

    /// Something that the rule waits for, and when that ends at the latest.
    public struct Wait: Sendable {
        public let text: String
        public let until: Instant?
    }

    public let rule: Rule
    public let state: State
    public let lastFired: Instant?
    public let waits: [Wait]
}

extension Engine {
    /// The most runs, and the most lanes, of one rule that its status lists.
    private static let listedLimit = 20

    public func status(ofRule key: String) -> RuleStatus? {
        guard let id = program.ruleID(forKey: key) else { return nil }
        let rule = program.rules[id].rule
        var waits = state.lanes.runs(of: id).prefix(Self.listedLimit).compactMap { state.runs[$0].flatMap(wait) }
        var summary = waits.isEmpty ? RuleStatus.State.idle : .running
        switch rule.kind {
        case _ where !state.rules.isEnabled(id): summary = .disabled
        case .when(let clause): waits += self.waits(of: id, clause)
        case .while(let clause):
            waits += self.waits(of: id, clause)
            if case .holding = state.whileRules[id] { summary = .holding }
            if state.whileRules[id].isActive { summary = .active }
        }
        return RuleStatus(rule: rule, state: summary, lastFired: wall(state.rules.entries[id].lastFired), waits: waits)
    }

    private func wait(_ text: String, until time: SteadyTime? = nil) -> RuleStatus.Wait {
        RuleStatus.Wait(text: text, until: wall(time))
    }

    private func wait(of run: Run) -> RuleStatus.Wait? {
        let subject = run.ending == nil ? "a run waits" : "a run's finally waits"
        switch (run.wait, run.step) {
        case (.sleeping(let until), _): return wait(subject, until: until)
        case (.pulse(let length, _, let latest), _):
            return wait("\(subject) for its message to be taken, and then \(length.text)", until: latest + length)
        case (.answers, .send(let send)): return wait("\(subject) for the answer to \(send.message)")
        case (.listening(let until, _), .waitFor(let step)): return wait("\(subject) \(step.text)", until: until)
        default: return nil
        }
    }

    private func waits(of rule: RuleID, _ clause: WhenClause) -> [RuleStatus.Wait] {
        var waits: [RuleStatus.Wait] = []
        for key in state.lanes.keys(of: rule).prefix(Self.listedLimit) {
            let lane = state.lanes[LaneID(rule: rule, key: key)]
            if !lane.queue.isEmpty { waits.append(wait("\(lane.queue.count) queued\(Self.naming(key))")) }
            if lane.coolsUntil.isAhead(of: steadyNow) {
                let end = lane.coolsIndefinitely ? nil : lane.coolsUntil
                waits.append(wait("cooling down\(Self.naming(key))", until: end))
            }
        }
        for alarm in state.alarms[rule] {
            waits.append(wait("waits for its schedule, \(alarm.trigger.text)", until: alarm.due(on: state.clock)))
        }
        let watches = zip(program.rules[rule].watchedTriggers.map(\.trigger), state.watches[rule])
        waits += watches.prefix(Self.listedLimit).map(wait(for:_:))
        let heard = clause.triggers.filter { $0.storageKey == nil && !$0.isWatched }.prefix(
            Step.WaitFor.namedTriggerLimit)
        if !heard.isEmpty { waits.append(wait("waits for " + heard.map(\.text).joined(separator: " or "))) }
        return waits
    }

    private func wait(for trigger: Trigger, _ watch: TriggerWatch) -> RuleStatus.Wait {
        let due = watch.due(trigger, in: world.scope())
        switch (trigger.plain, watch) {
        case (_, .holding): return wait("fires if this lasts: \(trigger.text)", until: due)
        case (.turns(let condition), _):
            return wait("waits for a turn from false to true: \(presentVerdict(of: condition))")
        case (.computedSchedule(let time, _, _), _), (.computedEvery(let time, _), _):
            let subject = due == nil ? "nothing is due" : "waits for its schedule"
            return wait("\(subject): \(presentVerdict(of: time))", until: due)
        default: return wait("waits for \(trigger.text)")
        }
    }

    private func waits(of rule: RuleID, _ clause: WhileClause) -> [RuleStatus.Wait] {
        let lengths = clause.lengths(in: world.scope())
        switch state.whileRules[rule] {
        case .idle: return [wait("waits to start: \(presentVerdict(of: clause.condition))")]
        case .holding(let since) where !lengths.holdEnd(from: since).isDue(by: steadyNow):
            return [
                wait(
                    "starts if this lasts: \(presentVerdict(of: clause.condition))", until: lengths.holdEnd(from: since)
                )
            ]
        case .holding:
            let verdicts = [clause.condition, clause.until].compactMap(\.self).map(presentVerdict)
            return [wait("waits to start: " + verdicts.joined(separator: ", "))]
        case .active(_, let lastRun, let lingeringSince):
            let staying = clause.until == nil ? "goes on as long as this is true" : "goes on, as its 'until' is not met"
            let verb = lingeringSince == nil ? staying : "lingering"
            let verdict = presentVerdict(of: clause.until ?? clause.condition)
            let end = wait("\(verb): \(verdict)", until: lengths.lingerEnd(from: lingeringSince))
            guard clause.againAfter != nil else { return [end] }
            return [end, wait("waits to run again", until: lengths.nextRun(after: lastRun))]
        }
    }

    private func presentVerdict(of condition: Expression) -> String {
        let verdict = world.verdict(of: condition, condition.evaluate(in: world.scope()))
        return verdict.text(in: program.place.zone, seenFrom: now, tense: "is")
    }
}
