import DriverKit
import RuleLanguage

// `while` rules: idle, holding, active, and back.
extension Engine {
    /// Looks at the rule's conditions and moves it on. Safe to call at any time and any number of times.
    mutating func follow(_ index: Int, _ clause: WhileClause, cause: Cause) {
        guard rules[index].isEnabled else { return }
        let before = rules[index].phase
        let condition = clause.condition.evaluate(in: scope()).bool
        let until = clause.until.map { $0.evaluate(in: scope()).bool } ?? condition.map { !$0 }
        if case .active = before { followActive(index, clause, condition: condition, until: until, cause: cause) }
        if case .active = rules[index].phase {
        } else {
            followInactive(index, clause, condition: condition, until: until, cause: cause)
        }
        if rules[index].phase != before {
            changes.touch(rule: index)
        } else if detail == .full, before == .idle {
            skip(index, condition == nil ? .unknown : .condition, explain(clause.condition, Value(condition)))
        }
        let clock = earlier(scope().nextChange(of: clause.condition), scope().nextChange(of: clause.until))
        setTimer(of: index, to: earlier(clock, deadlines(of: index, clause).filter { $0 > world.now }.min()))
    }

    /// When the rule's `for`, `linger` or `again_after` is up.
    func deadlines(of index: Int, _ clause: WhileClause) -> [Instant] {
        switch rules[index].phase {
        case .idle: []
        case .holding(let since): [since + clause.hold]
        case .active(_, let lastRun, let lingeringSince):
            [lingeringSince.map { $0 + clause.linger }, clause.againAfter.map { lastRun + $0 }].compactMap { $0 }
        }
    }

    mutating func setTimer(of index: Int, to due: Instant?) {
        var isActive = false
        if case .active = rules[index].phase { isActive = true }
        timers[.activeRule(index)] = isActive ? due : nil
        timers[.rule(index)] = isActive ? nil : due
    }

    private mutating func followInactive(
        _ index: Int, _ clause: WhileClause, condition: Bool?, until: Bool?, cause: Cause
    ) {
        let name = rules[index].rule.name
        let isBlind = clause.endsIfUnknown && (condition == nil || until == nil)
        if condition == false || isBlind {
            if case .holding = rules[index].phase, clause.hold > .zero {
                let reason =
                    "its hold of \(clause.hold.text) was broken: " + explain(clause.condition, Value(condition))
                skip(index, condition == nil ? .unknown : .condition, reason)
            }
            rules[index].phase = .idle
            return
        }
        guard condition == true else { return }
        if rules[index].phase == .idle {
            rules[index].phase = .holding(since: world.now)
            if clause.hold > .zero {
                let due = world.clock(world.now + clause.hold)
                note("\(explain(clause.condition, true)); it starts at \(due) if that holds", rule: name)
            }
        }
        // A `finally` that is still going would undo the new start, so that waits for it.
        guard case .holding(let since) = rules[index].phase, since + clause.hold <= world.now, until != true,
            rules[index].load == 0, clause.hold > .zero || !isRunaway(cause, starting: index)
        else { return }
        rules[index].phase = .active(since: world.now, lastRun: world.now, lingeringSince: nil)
        let held = clause.hold > .zero ? " for \(clause.hold.text)" : ""
        let text = explain(clause.condition, true, suffix: held)
        begin(RuleState.Start(event: .unknown, cause: clause.hold > .zero ? newCause() : cause, text: text), of: index)
    }

    private mutating func followActive(
        _ index: Int, _ clause: WhileClause, condition: Bool?, until: Bool?, cause: Cause
    ) {
        guard case .active(let since, var lastRun, var lingeringSince) = rules[index].phase else { return }
        let name = rules[index].rule.name
        let judged = clause.until ?? clause.condition
        let result = Value(clause.until == nil ? condition : until)
        if clause.endsIfUnknown, condition == nil || until == nil {
            let unknown = condition == nil ? clause.condition : judged
            return deactivate(index, reason: explain(unknown, .unknown), cause: cause)
        }
        switch until {
        case true?:
            let start = lingeringSince ?? world.now
            guard world.now < start + clause.linger else {
                return deactivate(
                    index, reason: explain(judged, result), cause: clause.linger > .zero ? newCause() : cause)
            }
            if lingeringSince == nil {
                let due = world.clock(start + clause.linger)
                note("\(explain(judged, result)); it ends at \(due) if that holds", rule: name)
            }
            lingeringSince = start
        case false?:
            if lingeringSince != nil { note("it stays active: \(explain(judged, result))", rule: name) }
            lingeringSince = nil
            if let interval = clause.againAfter, lastRun + interval <= world.now, runAgain(index, after: interval) {
                lastRun = world.now
            }
        case nil: break
        }
        rules[index].phase = .active(since: since, lastRun: lastRun, lingeringSince: lingeringSince)
    }

    private mutating func deactivate(_ index: Int, reason: String, cause: Cause) {
        rules[index].phase = .idle
        let going = rules[index].runs
        if going.isEmpty { record(.ended(.done, reason: reason), rule: rules[index].rule.name) }
        for id in going { cancel(run: id, .done, reason: reason, cause: cause) }
    }

    /// False if `then` is still going from last time; it runs again as soon as that is over.
    private mutating func runAgain(_ index: Int, after interval: Duration) -> Bool {
        let text = "still active after \(interval.text)"
        guard let id = rules[index].runs.first else {
            begin(RuleState.Start(event: .unknown, cause: newCause(), text: text, isScheduled: true), of: index)
            return true
        }
        guard var run = runs[id], case .holding = run.wait else { return false }
        run.frames = [Run.Frame(steps: rules[index].rule.steps, kind: .root)]
        (run.wait, run.cause, run.isScheduled) = (nil, caused(by: run.sender, after: newCause()), true)
        rules[index].lastFired = world.now
        record(.fired(text), rule: run.sender, run: id)
        execute(&run)
        return true
    }
}
