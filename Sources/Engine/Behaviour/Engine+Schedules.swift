import DriverKit
import RuleLanguage

// Triggers on the clock: `at`, the sun, `cron` and `every`.
extension Engine {
    /// How late a schedule may fire because the machine stalled, and still not count as missed.
    private static let grace = Duration.seconds(60)

    /// The alarms of a rule that is loaded or enabled now.
    func freshAlarms(for rule: Rule) -> [RuleState.Alarm] {
        guard case .when(let clause) = rule.kind else { return [] }
        return clause.triggers.indices.compactMap { position in
            switch clause.triggers[position] {
            case .schedule(let schedule, _):
                RuleState.Alarm(trigger: position, due: schedule.next(after: world.wall, in: world.place))
            case .every(let interval, _): RuleState.Alarm(trigger: position, due: world.now + interval)
            case .event, .changed: nil
            }
        }
    }

    mutating func armRule(_ index: Int) {
        guard rules[index].isEnabled else { return setTimer(of: index, to: nil) }
        switch rules[index].rule.kind {
        case .while(let clause): setTimer(of: index, to: earlier(deadlines(of: index, clause).min(), world.now))
        case .when(let clause):
            guard !rules[index].alarms.isEmpty else { return }
            timers[.rule(index)] = rules[index].alarms.compactMap { steadyDue(of: $0, clause) }.min()
        }
    }

    func steadyDue(of alarm: RuleState.Alarm, _ clause: WhenClause) -> Instant? {
        if case .every = clause.triggers[alarm.trigger] { alarm.due } else { alarm.due.map(world.steady) }
    }

    /// Plans again after the clock went back or the home's place changed. What is overdue is left to `ringAlarms`.
    mutating func replanSchedules(of index: Int) {
        guard case .when(let clause) = rules[index].rule.kind else { return }
        for (slot, alarm) in rules[index].alarms.enumerated() {
            guard case .schedule(let schedule, _) = clause.triggers[alarm.trigger],
                alarm.due.map({ $0 > world.wall }) != false
            else { continue }
            let due = schedule.next(after: notRepeating(alarm, after: world.wall), in: world.place)
            guard due != alarm.due else { continue }
            rules[index].alarms[slot].due = due
            changes.touch(rule: index)
        }
    }

    mutating func ringAlarms(of index: Int, _ clause: WhenClause) {
        var rang: String?
        for (slot, alarm) in rules[index].alarms.enumerated() {
            guard let due = alarm.due, let steady = steadyDue(of: alarm, clause), steady <= world.now else { continue }
            let trigger = clause.triggers[alarm.trigger]
            let isInTime: Bool
            switch trigger {
            case .schedule(let schedule, let catchUp):
                let from = max(due, world.wall(at: earliestHonoured(catchUp))) - .milliseconds(1)
                let first = schedule.next(after: notRepeating(alarm, after: from), in: world.place)
                isInTime = first.map { $0 <= world.wall } == true
                if isInTime { rules[index].alarms[slot].lastFired = max(world.wall, alarm.lastFired ?? world.wall) }
                rules[index].alarms[slot].due = schedule.next(after: world.wall, in: world.place)
            case .every(let interval, let catchUp):
                let step = max(1, interval.milliseconds)
                let latest = due + .milliseconds((world.now - due).milliseconds / step * step)
                isInTime = latest >= earliestHonoured(catchUp)
                rules[index].alarms[slot].due = latest + .milliseconds(step)
            case .event, .changed: continue
            }
            if isInTime {
                rang = trigger.text + (world.now - steady > Self.grace ? ", catching up" : "")
            } else {
                skip(
                    index, .missed,
                    "\(trigger.text) was due at \(world.clock(steady)), while Latch was down or the clock jumped")
            }
        }
        changes.touch(rule: index)
        armRule(index)
        guard let rang else { return }
        let event: Value = ["from": "latch", "name": "schedule", "echo": false]
        let start = RuleState.Start(event: event, cause: newCause(), text: rang, isScheduled: true)
        if let start = judge(start, for: index, clause, variables: ["event": event]) { admit(start, to: index, clause) }
    }

    /// The steady time before which a firing counts as missed.
    private func earliestHonoured(_ catchUp: Duration?) -> Instant {
        min(max(resumed, world.now - Self.grace), world.now - (catchUp ?? .zero))
    }

    /// A clock that was set back does not repeat a firing. One more than a day ahead was made by a wrong clock.
    private func notRepeating(_ alarm: RuleState.Alarm, after wall: Instant) -> Instant {
        guard let last = alarm.lastFired, last > wall, last - world.wall <= .seconds(86_400) else { return wall }
        return last
    }
}

extension Trigger {
    /// The trigger in a few words. For clock triggers it is also what their saved progress is filed under.
    var text: String {
        switch self {
        case .event(let name, let device, _): "\(device).\(name)"
        case .changed(let reference, _, _): "a change of \(reference)"
        case .schedule(let schedule, _): schedule.description
        case .every(let interval, _): "every \(interval.text)"
        }
    }
}
