import DriverKit
import RuleLanguage

/// The progress of the triggers on the clock: `at`, the sun, `cron` and `every`.
struct Alarms: Sendable {
    struct Alarm: Sendable {
        enum Plan: Sendable {
            /// By the wall clock. Nothing is due if the schedule never comes again.
            case schedule(Schedule, due: Instant?, lastFired: Instant?)
            case interval(Duration, due: SteadyTime)
        }

        let trigger: Trigger
        let catchUp: Duration?
        var plan: Plan

        func due(on clock: EngineClock) -> SteadyTime? {
            switch plan {
            case .schedule(_, let due, _): due.map(clock.steady)
            case .interval(_, let due): due
            }
        }
    }

    enum Action {
        case fire(Trigger, isCatchingUp: Bool)
        case missed(Trigger, due: SteadyTime)
    }

    /// How late an alarm may fire because the machine stalled, and still not count as missed.
    static let grace = Duration.seconds(60)
    /// A firing further ahead than this was made by a wrong clock.
    private static let longestSetback = Duration.seconds(86_400)

    private var alarms: [RuleID: [Alarm]] = [:]
    private(set) var changes = ChangeSet<RuleID>()

    subscript(rule: RuleID) -> [Alarm] { alarms[rule] ?? [] }

    func nextDue(of rule: RuleID, on clock: EngineClock) -> SteadyTime? {
        self[rule].compactMap { $0.due(on: clock) }.min()
    }

    /// Sets the alarms of a rule that is loaded or enabled now, carrying on from those of `saved` that are unchanged.
    mutating func start(_ id: RuleID, _ rule: Rule, saved: Value = .unknown, on clock: EngineClock, in place: Place) {
        guard case .when(let clause) = rule.kind else { return }
        let started = clause.triggers.compactMap { trigger -> Alarm? in
            let before = saved["alarms"].items.first { $0["trigger"].text == trigger.storageKey }
            switch trigger.plain {
            case .schedule(let schedule, let catchUp):
                let due = before.map(\.["due"].savedInstant) ?? schedule.next(after: clock.wall, in: place)
                let plan = Alarm.Plan.schedule(schedule, due: due, lastFired: before?["last_fired"].savedInstant)
                return Alarm(trigger: trigger, catchUp: catchUp, plan: plan)
            case .every(let interval, let catchUp):
                let due = before?["due"].savedTime ?? clock.now + interval
                return Alarm(trigger: trigger, catchUp: catchUp, plan: .interval(interval, due: due))
            default: return nil
            }
        }
        guard !started.isEmpty else { return }
        alarms[id] = started
        changes.mark(id)
        replan(id, on: clock, in: place)
    }

    mutating func stop(_ rule: RuleID) {
        if alarms.removeValue(forKey: rule) != nil { changes.mark(rule) }
    }

    /// Plans again after the clock went back or the home's place changed. What is overdue is left to `ring`.
    mutating func replan(_ rule: RuleID, on clock: EngineClock, in place: Place) {
        for (slot, alarm) in self[rule].enumerated() {
            guard case .schedule(let schedule, let due, let lastFired) = alarm.plan else { continue }
            if let due, due <= clock.wall { continue }
            let next = schedule.next(after: Self.notRepeating(lastFired, after: clock.wall, on: clock), in: place)
            guard next != due else { continue }
            alarms[rule]?[slot].plan = .schedule(schedule, due: next, lastFired: lastFired)
            changes.mark(rule)
        }
    }

    /// Moves on each of the rule's alarms that is due.
    mutating func ring(_ rule: RuleID, on clock: EngineClock, in place: Place) -> [Action] {
        var actions: [Action] = []
        for (slot, alarm) in self[rule].enumerated() {
            guard let due = alarm.due(on: clock), due <= clock.now else { continue }
            let (isInTime, plan) = Self.advance(alarm, from: due, on: clock, in: place)
            alarms[rule]?[slot].plan = plan
            changes.mark(rule)
            let isLate = clock.now - due > Self.grace
            actions.append(isInTime ? .fire(alarm.trigger, isCatchingUp: isLate) : .missed(alarm.trigger, due: due))
        }
        return actions
    }

    func savedMembers(of rule: RuleID) -> [Fields.Element] {
        let saved = self[rule].map { alarm -> Value in
            let key = Value(alarm.trigger.storageKey)
            return switch alarm.plan {
            case .schedule(_, let due, let lastFired):
                ["trigger": key, "due": Value(saving: due), "last_fired": Value(saving: lastFired)]
            case .interval(_, let due): ["trigger": key, "due": Value(saving: due)]
            }
        }
        return saved.isEmpty ? [] : [("alarms", .list(saved))]
    }

    mutating func clearChanges() { changes.clear() }

    private static func advance(_ alarm: Alarm, from due: SteadyTime, on clock: EngineClock, in place: Place)
        -> (isInTime: Bool, plan: Alarm.Plan)
    {
        let earliestHonoured = earliestHonoured(alarm.catchUp, on: clock)
        switch alarm.plan {
        case .schedule(let schedule, _, let lastFired):
            let from = clock.wall(at: max(due, earliestHonoured)) - .milliseconds(1)
            let first = schedule.next(after: notRepeating(lastFired, after: from, on: clock), in: place)
            let isInTime = first.map(clock.steady).isDue(by: clock.now)
            let next = schedule.next(after: clock.wall, in: place)
            return (
                isInTime, .schedule(schedule, due: next, lastFired: isInTime ? later(clock.wall, lastFired) : lastFired)
            )
        case .interval(let interval, _):
            let step = max(1, interval.milliseconds)
            let latest = due + .milliseconds((clock.now - due).milliseconds / step * step)
            return (latest >= earliestHonoured, .interval(interval, due: latest + .milliseconds(step)))
        }
    }

    /// What was due before this has been missed.
    static func earliestHonoured(_ catchUp: Duration?, on clock: EngineClock) -> SteadyTime {
        min(max(clock.resumed, clock.now - grace), clock.now - (catchUp ?? .zero))
    }

    /// A clock that was set back does not repeat a firing.
    static func notRepeating(_ lastFired: Instant?, after wall: Instant, on clock: EngineClock) -> Instant {
        guard let lastFired, lastFired > wall, lastFired - clock.wall <= longestSetback else { return wall }
        return lastFired
    }
}

// MARK: For a search

extension Alarms {
    mutating func retime(_ retimer: inout Retimer) {
        for rule in alarms.keys.sorted() {
            for (slot, alarm) in self[rule].enumerated() {
                let plan: Alarm.Plan
                switch alarm.plan {
                case .schedule(let schedule, var due, _):
                    retimer.visit(&due, of: [schedule])
                    plan = .schedule(schedule, due: due, lastFired: nil)
                case .interval(let interval, var due):
                    // One that is missed keeps its rhythm.
                    retimer.visit(&due, marks: retimer.isDown ? [.zero, interval] : [.zero])
                    plan = .interval(interval, due: due)
                }
                if retimer.isReplacing { alarms[rule]?[slot].plan = plan }
            }
        }
    }
}
