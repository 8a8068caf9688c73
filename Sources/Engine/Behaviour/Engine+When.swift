import DriverKit
import RuleLanguage

// `when` rules: from a trigger through `where`, `if`, cooldown and mode to a run.
extension Engine {
    /// Whether the occurrence starts the rule, as far as its triggers and `if` decide.
    mutating func judge(_ occurrence: Occurrence, for index: Int, _ clause: WhenClause, cause: Cause) -> RuleState
        .Start?
    {
        let variables = Fields(distinct: [("event", occurrence.event)])
        switch match(occurrence, against: clause.triggers, variables: variables) {
        case .unrelated: return nil
        case .rejected(let reason):
            if rules[index].isEnabled { skip(index, .filter, reason) }
            return nil
        case .matched:
            let start = RuleState.Start(
                event: occurrence.event, cause: cause, text: detail > .brief ? occurrence.text : "")
            return judge(start, for: index, clause, variables: variables)
        }
    }

    mutating func judge(_ start: RuleState.Start, for index: Int, _ clause: WhenClause, variables: Fields) -> RuleState
        .Start?
    {
        guard rules[index].isEnabled else {
            skip(index, .disabled, "it is disabled")
            return nil
        }
        guard let condition = clause.condition else { return start }
        let result = condition.evaluate(in: scope(variables, draw: draws))
        let reason = explain(condition, result, variables)
        guard result == true else {
            skip(index, result.isKnown ? .condition : .unknown, reason)
            return nil
        }
        var start = start
        if detail > .brief { start.text += ", and " + reason }
        return start
    }

    enum Match {
        case unrelated, matched
        case rejected(String)
    }

    /// `variables` must have the occurrence as `event`.
    func match(_ occurrence: Occurrence, against triggers: [Trigger], variables: Fields) -> Match {
        var match = Match.unrelated
        for trigger in triggers where Topic(trigger) == occurrence.topic {
            var filter: Expression?
            switch trigger {
            case .changed(_, let wanted?, _) where wanted != occurrence.event["new"]:
                match = .rejected(detail > .brief ? "\(occurrence.text), not to \(wanted.brief())" : "")
                continue
            case .event(_, _, let condition), .changed(_, _, let condition): filter = condition
            case .schedule, .every: continue
            }
            guard let filter else { return .matched }
            let result = filter.evaluate(in: scope(variables, draw: draws))
            if result == true { return .matched }
            match = .rejected(explain(filter, result, variables))
        }
        return match
    }

    /// Applies the cooldown and the mode.
    mutating func admit(_ start: RuleState.Start, to index: Int, _ clause: WhenClause, ignoringCooldown: Bool = false) {
        guard !isRunaway(start.cause, starting: index) else { return }
        let key = clause.per.map { $0.evaluate(in: scope(["event": start.event])).json } ?? ""
        let lane = rules[index].lanes[key] ?? RuleState.Lane()
        let forKey = key.isEmpty ? "" : " for \(key.prefix(80))"
        if !ignoringCooldown, let end = lane.coolsUntil, world.now < end {
            return skip(index, .cooldown, "its cooldown\(forKey) lasts until \(world.clock(end))")
        }
        let isBusy = !lane.runs.isEmpty || !lane.queue.isEmpty
        if isBusy, clause.mode == .single {
            return skip(index, .mode, "a run\(forKey) is still going, and the mode is single")
        }
        let replaces = isBusy && clause.mode == .restart
        guard replaces || hasRoom(in: index, for: lane, isNew: clause.per != nil && rules[index].lanes[key] == nil)
        else { return }
        if replaces {
            rules[index].load -= lane.queue.count
            rules[index].lanes[key]?.queue = []
            for id in lane.runs { replace(run: id, with: start) }
        }
        // A replaced run whose `finally` waits is let finish first.
        if isBusy, clause.mode != .parallel,
            rules[index].lanes[key].map({ !$0.runs.isEmpty || !$0.queue.isEmpty }) == true
        {
            rules[index].lanes[key]?.queue.append(start)
            rules[index].load += 1
            changes.touch(rule: index)
            return note("queued behind the run that is going: \(start.text)", rule: rules[index].rule.name)
        }
        begin(start, of: index, lane: key)
    }

    /// A run has left its lane: the next in the queue starts, or a `while` rule may start again.
    mutating func laneFreed(_ key: String, of index: Int, cause: Cause) {
        if case .while(let clause) = rules[index].rule.kind { follow(index, clause, cause: cause) }
        while let lane = rules[index].lanes[key], lane.runs.isEmpty, let next = lane.queue.first {
            rules[index].lanes[key]?.queue.removeFirst()
            rules[index].load -= 1
            changes.touch(rule: index)
            begin(next, of: index, lane: key)
        }
        guard let lane = rules[index].lanes[key], lane.isEmpty(at: world.now) else { return }
        rules[index].lanes[key] = nil
        if lane.coolsUntil != nil { changes.touch(rule: index) }
    }

    mutating func begin(_ start: RuleState.Start, of index: Int, lane: String = "") {
        let rule = rules[index].rule
        if case .when(let clause) = rule.kind, let cooldown = clause.cooldown {
            rules[index].lanes[lane, default: RuleState.Lane()].coolsUntil = world.now + cooldown
            changes.touch(rule: index)
        }
        var run = newRun(
            rule.steps, sender: rule.name, variables: Fields(distinct: [("event", start.event)]), cause: start.cause)
        (run.rule, run.lane, run.cleanup, run.isScheduled) = (index, lane, rule.cleanup, start.isScheduled)
        if !rule.cleanup.isEmpty { changes.urgency.raise(to: .synced) }
        rules[index].lastFired = world.now
        if detail > .brief {
            record(.fired(rule.item.map { "for \($0), \(start.text)" } ?? start.text), rule: rule.name, run: run.id)
        }
        execute(&run)
    }

    mutating func skip(_ index: Int, _ cause: Record.Skip, _ reason: String) {
        guard detail > .brief else { return }
        let rule = rules[index].rule
        record(.skipped(cause, rule.item.map { "for \($0), \(reason)" } ?? reason), rule: rule.name)
    }

    mutating func note(_ text: String, rule: String, run: Int? = nil) {
        if detail > .brief { record(.note(text), rule: rule, run: run) }
    }

    private mutating func hasRoom(in index: Int, for lane: RuleState.Lane, isNew: Bool) -> Bool {
        // Sweeping at each power of two keeps expired cooldowns from piling up at a constant cost a trigger.
        let count = rules[index].lanes.count
        if isNew, count >= 16, count.nonzeroBitCount == 1 || count >= RuleState.laneLimit {
            rules[index].lanes = rules[index].lanes.filter { [now = world.now] in !$0.value.isEmpty(at: now) }
            changes.touch(rule: index)
        }
        let limit: String
        if lane.queue.count >= RuleState.queueLimit {
            limit = "\(RuleState.queueLimit) triggers are queued already"
        } else if rules[index].load >= RuleState.runLimit {
            limit = "\(RuleState.runLimit) runs are going or queued already"
        } else if isNew, rules[index].lanes.count >= RuleState.laneLimit {
            limit = "\(RuleState.laneLimit) 'per' keys are in use already"
        } else {
            return true
        }
        record(.problem("dropped a trigger: \(limit), which is the limit"), rule: rules[index].rule.name)
        return false
    }
}
