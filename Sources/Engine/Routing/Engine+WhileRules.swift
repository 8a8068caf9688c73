import DriverKit
import RuleLanguage

// `while` rules: what their machines' actions do to runs and the journal.
extension Engine {
    /// Looks at the rule's conditions and moves it on. Safe to call at any time and any number of times.
    mutating func updateWhileRule(_ rule: RuleID, _ clause: WhileClause, chain: CausalChain) {
        guard state.rules.isEnabled(rule) else { return }
        let wasIdle = state.whileRules[rule] == .idle
        let (conditions, lengths) = clause.standing(in: world.scope())
        for action in state.whileRules.updateActive(rule, clause, conditions, lengths, at: steadyNow) {
            perform(action, of: rule, clause, conditions, chain: chain)
        }
        for action in state.whileRules.updateInactive(rule, clause, conditions, lengths, at: steadyNow) {
            perform(action, of: rule, clause, conditions, chain: chain)
        }
        if detail == .full, wasIdle, state.whileRules[rule] == .idle {
            skip(rule, conditions.skipCause) { "\($0.verdict(of: clause.condition, Value(conditions.start)))" }
        }
        setWhileTimer(of: rule, clause, lengths)
    }

    mutating func setWhileTimer(of rule: RuleID, _ clause: WhileClause, _ lengths: WhileMachines.Lengths) {
        let nextChange = clause.nextChange(in: world.scope())
        let nextDeadline = state.whileRules.deadlines(of: rule, lengths).filter { $0 > steadyNow }.min()
        setTimer(of: rule, to: earlier(nextChange, nextDeadline))
    }

    private mutating func perform(
        _ action: WhileMachines.Action, of rule: RuleID, _ clause: WhileClause, _ conditions: WhileMachines.Conditions,
        chain: CausalChain
    ) {
        let sender = program.rules[rule].sender
        func startVerdict(in world: World) -> Verdict { world.verdict(of: clause.condition, Value(conditions.start)) }
        func endVerdict(in world: World) -> Verdict {
            clause.until.map { world.verdict(of: $0, Value(conditions.end)) } ?? startVerdict(in: world)
        }
        switch action {
        case .endAsUnknown:
            let reason = explained { "\(conditions.start == nil ? startVerdict(in: $0) : endVerdict(in: $0))" }
            end(rule, reason: reason, chain: chain)
        case .end:
            let reason = explained { "\(endVerdict(in: $0))" }
            end(rule, reason: reason, chain: clause.linger.fixed ?? .zero > .zero ? state.loops.newChain() : chain)
        case .beganLingering(let until):
            note(sender: sender) { "\(endVerdict(in: $0)); it ends \($0.moment(until)) if that holds" }
        case .stoppedLingering: note(sender: sender) { "it stays active: \(endVerdict(in: $0))" }
        case .runAgain(let interval): runAgain(rule, after: interval)
        case .holdBroken:
            skip(rule, conditions.skipCause) { "its hold of \(clause.hold.text) was broken: \(startVerdict(in: $0))" }
        case .beganHolding(let until):
            note(sender: sender) {
                "\(startVerdict(in: $0)); it starts \($0.moment(until)) if that holds"
            }
        case .start: start(rule, clause, chain: chain)
        }
    }

    private mutating func start(_ rule: RuleID, _ clause: WhileClause, chain: CausalChain) {
        let hold = clause.hold.value(in: world.scope()) ?? .zero
        let hasWaited = hold > .zero
        // A `finally` that is still going would undo the new start, so that waits for it.
        guard state.lanes.isIdle(rule), hasWaited || mayStart(rule, after: chain) else { return }
        state.whileRules.activate(rule, at: steadyNow)
        let reason = explained { world in
            var verdict = world.verdict(of: clause.condition, true)
            verdict.heldFor = hasWaited ? hold : nil
            return "\(verdict)"
        }
        let start = RunStart(event: .unknown, chain: hasWaited ? state.loops.newChain() : chain, reason: reason)
        begin(start, in: LaneID(rule: rule))
    }

    private mutating func end(_ rule: RuleID, reason: Reason, chain: CausalChain) {
        let going = state.lanes.runs(of: rule)
        if going.isEmpty { record(.ended(.done, reason: reason), sender: program.rules[rule].sender) }
        for id in going { cancel(id, as: .done, reason: reason, chain: chain) }
    }

    /// If `then` is still going from last time, it runs again as soon as that is over.
    private mutating func runAgain(_ rule: RuleID, after interval: Duration) {
        let reason: Reason = "still active after \(interval.text)"
        guard let id = state.lanes.runs(of: rule).first else {
            state.whileRules.noteRanAgain(rule, at: steadyNow)
            let start = RunStart(event: .unknown, chain: state.loops.newChain(), reason: reason, isScheduled: true)
            begin(start, in: LaneID(rule: rule))
            return
        }
        guard var run = state.runs[id], case .ruleEnd = run.wait else { return }
        state.whileRules.noteRanAgain(rule, at: steadyNow)
        run.frames = [Run.Frame(steps: program.rules[rule].rule.steps, kind: .root)]
        run.wait = nil
        run.chain = state.loops.newChain().extended(by: run.sender)
        run.isScheduled = true
        state.rules.noteFired(rule, at: steadyNow)
        record(.fired(reason), sender: run.sender, run: id)
        execute(&run)
    }

    private func explained(_ reason: (World) -> Reason) -> Reason { detail > .brief ? reason(world) : "" }
}

extension WhileClause {
    /// With `if_unknown: end`, nothing that is unknown keeps the rule active, its `linger` included.
    func lengths(in scope: EvaluationScope) -> WhileMachines.Lengths {
        WhileMachines.Lengths(
            hold: hold.value(in: scope), linger: linger.value(in: scope) ?? (endsIfUnknown ? .zero : nil),
            againAfter: againAfter?.interval(in: scope))
    }

    fileprivate func standing(in scope: EvaluationScope) -> (WhileMachines.Conditions, WhileMachines.Lengths) {
        (conditions(in: scope), lengths(in: scope))
    }

    fileprivate func nextChange(in scope: EvaluationScope) -> SteadyTime? {
        let ofConditions = earlier(scope.nextChange(of: condition), scope.nextChange(of: until))
        return computedLengths.reduce(ofConditions) { earlier($0, scope.nextChange(of: $1)) }
    }

    private func conditions(in scope: EvaluationScope) -> WhileMachines.Conditions {
        let start = condition.evaluate(in: scope).bool
        guard let until else { return WhileMachines.Conditions(start: start, end: start.map(!)) }
        return WhileMachines.Conditions(start: start, end: until.evaluate(in: scope).bool)
    }
}

extension WhileMachines.Conditions {
    fileprivate var skipCause: Record.Skip { start == nil ? .unknown : .condition }
}
