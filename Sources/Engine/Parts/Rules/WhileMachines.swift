import DriverKit
import RuleLanguage

/// Where each `while` rule stands.
struct WhileMachines: Sendable {
    /// Idle becomes holding when the condition is true, and holding becomes active once that has lasted for `for`.
    /// Either goes back to idle: holding when the condition is false, active when `until` has lasted for `linger`.
    enum Phase: Sendable, Equatable {
        case idle
        case holding(since: SteadyTime)
        case active(since: SteadyTime, lastRun: SteadyTime, lingeringSince: SteadyTime?)

        var isActive: Bool { if case .active = self { true } else { false } }
    }

    /// A rule's conditions as they are now; nil where one is unknown.
    struct Conditions {
        var start: Bool?
        var end: Bool?

        var hasUnknown: Bool { start == nil || end == nil }
    }

    /// A rule's `for`, `linger` and `again_after` as they are now; nil where one is unknown or absent.
    struct Lengths {
        var hold: Duration?
        var linger: Duration?
        var againAfter: Duration?

        func holdEnd(from start: SteadyTime) -> SteadyTime? { hold.map { start + $0 } }
        func lingerEnd(from start: SteadyTime?) -> SteadyTime? {
            linger.flatMap { length in start.map { $0 + length } }
        }
        func nextRun(after last: SteadyTime) -> SteadyTime? { againAfter.map { last + $0 } }
    }

    enum Action {
        /// The rule has ended because a condition is unknown.
        case endAsUnknown
        case end
        case beganLingering(until: SteadyTime?)
        case stoppedLingering
        /// Answer with `noteRanAgain` if it did.
        case runAgain(after: Duration)
        case holdBroken
        case beganHolding(until: SteadyTime?)
        /// Answer with `activate` unless something stands in the way.
        case start
    }

    /// Only those that are not idle.
    private var phases: [RuleID: Phase] = [:]
    private(set) var changes = ChangeSet<RuleID>()

    subscript(rule: RuleID) -> Phase { phases[rule] ?? .idle }

    /// When the rule's `for`, `linger` and `again_after` are up.
    func deadlines(of rule: RuleID, _ lengths: Lengths) -> [SteadyTime] {
        switch self[rule] {
        case .idle: []
        case .holding(let since): [lengths.holdEnd(from: since)].compactMap(\.self)
        case .active(_, let lastRun, let lingeringSince):
            [lengths.lingerEnd(from: lingeringSince), lengths.nextRun(after: lastRun)].compactMap(\.self)
        }
    }

    /// Does nothing for a rule that is not active.
    mutating func updateActive(
        _ rule: RuleID, _ clause: WhileClause, _ conditions: Conditions, _ lengths: Lengths, at now: SteadyTime
    )
        -> [Action]
    {
        guard case .active(let since, let lastRun, let lingeringSince) = self[rule] else { return [] }
        if clause.endsIfUnknown, conditions.hasUnknown {
            set(rule, to: .idle)
            return [.endAsUnknown]
        }
        guard let isOver = conditions.end else { return [] }
        guard isOver else {
            set(rule, to: .active(since: since, lastRun: lastRun, lingeringSince: nil))
            var actions: [Action] = lingeringSince == nil ? [] : [.stoppedLingering]
            if let interval = lengths.againAfter, lastRun + interval <= now {
                actions.append(.runAgain(after: interval))
            }
            return actions
        }
        let start = lingeringSince ?? now
        let end = lengths.lingerEnd(from: start)
        guard !end.isDue(by: now) else {
            set(rule, to: .idle)
            return [.end]
        }
        set(rule, to: .active(since: since, lastRun: lastRun, lingeringSince: start))
        return lingeringSince == nil ? [.beganLingering(until: end)] : []
    }

    /// Does nothing for a rule that is active.
    mutating func updateInactive(
        _ rule: RuleID, _ clause: WhileClause, _ conditions: Conditions, _ lengths: Lengths, at now: SteadyTime
    )
        -> [Action]
    {
        let before = self[rule]
        guard !before.isActive else { return [] }
        let hasHold = lengths.hold != .zero
        if conditions.start == false || (clause.endsIfUnknown && conditions.hasUnknown) {
            set(rule, to: .idle)
            return before != .idle && hasHold ? [.holdBroken] : []
        }
        guard conditions.start == true else { return [] }
        var actions: [Action] = []
        if before == .idle {
            set(rule, to: .holding(since: now))
            if hasHold { actions.append(.beganHolding(until: lengths.holdEnd(from: now))) }
        }
        if case .holding(let since) = self[rule], lengths.holdEnd(from: since).isDue(by: now), conditions.end != true {
            actions.append(.start)
        }
        return actions
    }

    mutating func activate(_ rule: RuleID, at now: SteadyTime) {
        set(rule, to: .active(since: now, lastRun: now, lingeringSince: nil))
    }

    mutating func noteRanAgain(_ rule: RuleID, at now: SteadyTime) {
        guard case .active(let since, _, let lingeringSince) = self[rule] else { return }
        set(rule, to: .active(since: since, lastRun: now, lingeringSince: lingeringSince))
    }

    mutating func reset(_ rule: RuleID) { set(rule, to: .idle) }

    func savedMembers(of rule: RuleID) -> [Fields.Element] {
        switch self[rule] {
        case .idle: []
        case .holding(let since): [("holding_since", Value(saving: since))]
        case .active(let since, let lastRun, let lingeringSince):
            [
                ("active_since", Value(saving: since)), ("last_run", Value(saving: lastRun)),
                ("lingering_since", Value(saving: lingeringSince)),
            ]
        }
    }

    mutating func restore(_ rule: RuleID, from entry: Value) {
        if let since = entry["holding_since"].savedTime { set(rule, to: .holding(since: since)) }
        guard let since = entry["active_since"].savedTime else { return }
        let lastRun = entry["last_run"].savedTime ?? since
        set(rule, to: .active(since: since, lastRun: lastRun, lingeringSince: entry["lingering_since"].savedTime))
    }

    mutating func clearChanges() { changes.clear() }

    private mutating func set(_ rule: RuleID, to phase: Phase) {
        guard phase != self[rule] else { return }
        phases[rule] = phase == .idle ? nil : phase
        changes.mark(rule)
    }
}

// MARK: For a search

extension WhileMachines {
    mutating func retime(_ rule: RuleID, _ lengths: Lengths, _ retimer: inout Retimer) {
        switch self[rule] {
        case .idle: break
        case .holding(var since):
            retimer.visit(&since, marks: [lengths.hold ?? .zero], as: .timer)
            if retimer.isReplacing { phases[rule] = .holding(since: since) }
        case .active(let since, var lastRun, var lingeringSince):
            retimer.visit(&lastRun, marks: [lengths.againAfter].compactMap(\.self), as: .timer)
            retimer.visit(&lingeringSince, marks: [lengths.linger ?? .zero], as: .timer)
            guard retimer.isReplacing else { return }
            phases[rule] = .active(since: since, lastRun: lastRun, lingeringSince: lingeringSince)
        }
    }

    func writeKey(of rule: RuleID, to key: inout KeyWriter) {
        switch self[rule] {
        case .idle: key.write(0)
        case .holding: key.write(1)
        case .active: key.write(2)
        }
    }
}
