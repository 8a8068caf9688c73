import RuleLanguage

// What is under way.
extension Engine {
    public var waitingMessageCount: Int { state.outboxes.messages.count }
    public var runCount: Int { state.runs.runs.count }

    public func hasWaitingOff(for device: String) -> Bool {
        activeDevice(named: device).map { !state.outboxes.offs(for: $0).isEmpty } ?? false
    }

    /// Whether a switch that counts as on has been asked to go off, and has not confirmed that.
    public var awaitsConfirmation: Bool {
        state.ledger.states.elements.joined().contains { $0.isOn && $0.hasDebts }
    }

    /// Whether the run is waiting for a device's answer, as opposed to being over or waiting for time to pass.
    public func isAwaitingAnswer(run id: RunID) -> Bool {
        if case .answers = state.runs[id]?.wait { true } else { false }
    }

    /// Whether its run waits for an answer, from a device that has no switch whose `on: false` could wait behind it.
    public func holdsUpOnlyItsRun(_ id: MessageID) -> Bool {
        guard let message = state.outboxes[id], state.ledger.states[message.device].isEmpty else { return false }
        return message.run.map(isAwaitingAnswer) ?? false
    }

    /// Whether something that has begun is unfinished: a run, a hold, a guard's limit, a switch that is about to be
    /// stuck, or a message that will expire.
    ///
    /// - Parameter includingScheduled: Whether runs that the clock started count.
    public func hasPendingWork(includingScheduled: Bool) -> Bool {
        func counts(_ run: Run?) -> Bool { includingScheduled || run?.isScheduled == false }
        if state.runs.runs.values.contains(where: { counts($0) && $0.due(in: world) != nil }) { return true }
        let willExpire = state.outboxes.messages.values.contains { message in
            message.expires != nil && counts(message.run.flatMap { state.runs[$0] })
        }
        if willExpire { return true }
        if includingScheduled, program.devices.ids.flatMap(program.switchIDs).contains(where: hasDeadline) {
            return true
        }
        return program.rules.ids.contains { program.rules[$0].watcher == nil && isHoldingOrLingering($0) }
    }

    private func hasDeadline(_ id: SwitchID) -> Bool {
        let ledger = state.ledger[id]
        guard ledger.isOn else { return false }
        let isAboutToStick = ledger.hasDebts && !ledger.isStuck
        return isAboutToStick || (GuardRuling(id, in: world)?.limitTime).isAhead(of: steadyNow)
    }

    private func isHoldingOrLingering(_ rule: RuleID) -> Bool {
        guard case .while(let clause) = program.rules[rule].rule.kind else {
            return zip(program.rules[rule].watchedTriggers, state.watches[rule]).contains { watched, watch in
                watched.trigger.hold != nil && watch.due(watched.trigger, in: world.scope()).isAhead(of: steadyNow)
            }
        }
        let lengths = clause.lengths(in: world.scope())
        return switch state.whileRules[rule] {
        case .holding(let since): lengths.holdEnd(from: since).isAhead(of: steadyNow)
        case .active(_, _, let lingeringSince?): lengths.lingerEnd(from: lingeringSince).isAhead(of: steadyNow)
        default: false
        }
    }
}
