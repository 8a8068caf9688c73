import DriverKit
import RuleLanguage

// What a search keeps of the ledger and of waiting messages.
//
// In a search the device itself confirms what it takes. So no off is ever taken by a broker alone, and what the ledger
// keeps for that case (`firstTaken`, prompts, the count of repeats, `hasReported`) decides nothing.

extension SwitchState {
    /// Whether that premise has failed.
    var hasOffTakenByBroker: Bool { channels.contains { $0.owed?.firstTaken != nil } }

    /// For a switch that is always just where its last message put it. Nil while a message about it is on its way.
    var keepingOnlyPosition: SwitchState? {
        guard !hasDebts, !channels.contains(where: { $0.attempt != nil }) else { return nil }
        var kept = self
        kept.channels = channels.filter { $0.position != .off }.map {
            ChannelState(channel: $0.channel, position: .mayBeOn, onArguments: $0.onArguments)
        }
        kept.hasReported = false
        kept.nextCut = nil
        return kept
    }

    mutating func retime(_ limits: Guard?, _ retimer: inout Retimer) {
        for index in channels.indices {
            var channel = channels[index]
            channel.retime(&retimer)
            if retimer.isReplacing { channels[index] = channel }
        }
        var onSince = usage.onSince
        var offSince = usage.offSince
        // However much is left of `max_per_day`, one period cannot be longer than all of it.
        let longest = earlier(limits?.maxOn, limits?.maxPerDay)
        retimer.visit(&onSince, marks: [longest].compactMap(\.self))
        retimer.visit(&offSince, marks: [limits?.minOff].compactMap(\.self), as: .lapsing)
        retimer.visit(&nextCut, marks: limits == nil ? [] : [.zero], as: .lapsing)
        usage = UsageLog(onSince: onSince, offSince: offSince, periods: [])
    }

    /// As if it had been on for all of its `max_per_day`, just before this period or this moment.
    mutating func useUp(_ allowance: Duration, at now: SteadyTime) {
        let end = usage.onSince ?? now
        let period = UsageLog.Period(start: end - min(allowance + .seconds(1), UsageLog.day), end: end)
        usage = UsageLog(onSince: usage.onSince, offSince: usage.offSince, periods: [period])
    }

    func writeKey(to key: inout KeyWriter) {
        key.write(isOn)
        key.write(value: Value(lastVagueReport))
        key.write(isStuck)
        key.write(channels.count)
        for channel in channels { channel.writeKey(to: &key) }
    }
}

extension ChannelState {
    fileprivate mutating func retime(_ retimer: inout Retimer) {
        owed?.retime(&retimer)
        settled?.retime(&retimer)
        attempt?.owed?.retime(&retimer)
        retimer.visit(&unreported.lastSent, marks: [UnreportedOns.window, UnreportedOns.slowWindow], as: .lapsing)
    }

    fileprivate func writeKey(to key: inout KeyWriter) {
        key.write(value: .map(channel))
        key.write(position)
        key.write(each: onArguments)
        key.write(unreported.rises)
        key.write(unreported.isUnanswered)
        key.write(isLastReportOn)
        key.write(isReportedOff)
        key.write(attempt != nil)
        if let attempt {
            key.write(attempt.position)
            key.write(message: attempt.id)
        }
        key.write(debt: owed)
        key.write(debt: settled)
        key.write(debt: attempt?.owed)
    }
}

extension OwedOff {
    fileprivate mutating func retime(_ retimer: inout Retimer) {
        retimer.visit(&since, marks: [Self.stuckAfter])
        retimer.visit(&expires, marks: [.zero])
        retimer.visit(&timedRepeatAt, marks: [.zero])
        for index in repeatTimes.indices { retimer.visit(&repeatTimes[index], marks: [.zero]) }
    }

    fileprivate func writeKey(to key: inout KeyWriter) {
        key.write(each: variants)
        key.write(sender)
        key.write(message: askedBy)
        key.write(mayBeOn)
        key.write(isPrecaution)
        key.write(repeatTimes.count)
    }
}

extension PendingMessage {
    mutating func retime(_ retimer: inout Retimer) {
        retimer.visit(&expires, marks: [.zero], as: .timer)
        retimer.visit(&retryAt, marks: [.zero], as: .lapsing)
        retimer.visit(&notBefore, marks: [.zero], as: .lapsing)
        var created = retimer.clock.steady(at: envelope.message.created)
        retimer.visit(&created, marks: retimer.relevance.hearsFailures ? [Engine.chainPause] : [])
        envelope.message.created = retimer.clock.wall(at: created)
    }

    func writeKey(to key: inout KeyWriter) {
        key.write(device.number)
        key.write(name)
        key.write(value: .map(arguments))
        key.write(envelope.isRepeat)
        key.write(sender)
        key.write(run: run)
        key.write(isProtected)
        key.write(isUrgent)
    }
}

extension KeyWriter {
    fileprivate mutating func write(debt: OwedOff?) {
        guard let debt else { return write(false) }
        write(true)
        debt.writeKey(to: &self)
    }

    fileprivate mutating func write(each list: [Fields]) {
        write(list.count)
        for fields in list { write(value: .map(fields)) }
    }

    fileprivate mutating func write(_ position: SwitchPosition) {
        switch position {
        case .off: write(0)
        case .mayBeOn: write(1)
        case .on: write(2)
        case .offUnconfirmed: write(3)
        }
    }
}
