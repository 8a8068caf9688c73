import DriverKit

/// Where the ledger says that a switch stands.
///
/// A message that may switch it on makes it `mayBeOn`, and a report makes it `on`. An `on: false` makes it `off` if
/// the device itself acknowledges that, and else `offUnconfirmed` until a report does.
public enum SwitchPosition: String, Sendable {
    case off
    case mayBeOn = "may_be_on"
    case on
    case offUnconfirmed = "off_unconfirmed"
}

/// What can show that an `on: false` has arrived.
enum Proof: Sendable {
    /// The outcome of sending it.
    case acknowledgement
    /// The device has reported this switch before.
    case report
    /// The manifest says that the device reports this switch, but it never has.
    case promisedReport
    /// The device reports the switch without saying which channel it means.
    case vagueReport
    case none

    var awaitsReport: Bool { self == .report || self == .promisedReport }
}

/// One entry of the ledger: one channel of one switch. It errs towards "on".
struct ChannelState: Sendable, Equatable {
    /// A message in flight that may switch it on, and how things stood before.
    struct Attempt: Sendable, Equatable {
        var id: MessageID
        var position: SwitchPosition
        var owed: OwedOff?
    }

    /// How long a precaution is kept, in case the device turns out to have been away. A broker takes up to
    /// one and a half keep-alive periods to notice that.
    private static let precautionLifetime = Duration.seconds(90)
    /// After this, a report of "on" that follows a precaution is someone's hand.
    private static let precautionClaim = Duration.seconds(10)
    /// How often an off is repeated by the clock alone where no answer can be relied on.
    private static let precautionRepeats = 2
    private static let vagueRepeats = 3
    /// A device that goes offline this soon after an off may have been gone already.
    private static let doubtWindow = Duration.seconds(120)

    /// Empty for a switch with one channel, and for a channel that the device did not name.
    var channel: Fields
    var position = SwitchPosition.off
    /// The arguments of each `on: true` that no `on: false` has answered.
    var onArguments: [Fields] = []
    var owed: OwedOff?
    /// An off that a report confirmed while an earlier `on: true` was still unreported.
    var settled: OwedOff?
    var attempt: Attempt?
    var unreported = UnreportedOns()
    var lastReport: Bool?
    /// Whether the device says that it is off, and nothing has happened since that could have changed that.
    var isReportedOff = false
    /// Whether Latch switched it on, as opposed to someone's hand.
    var isByLatch = false

    var isUnfinished: Bool { position != .off || owed != nil || attempt != nil }
    var isLastReportOn: Bool { lastReport == true }

    /// An `on: true` in flight ends a debt only if it arrives.
    var standingDebt: OwedOff? { owed ?? attempt?.owed }

    /// Whether guards and `is_on` take it to be on.
    func countsAsOn(given proof: Proof) -> Bool {
        switch position {
        case .on, .mayBeOn: true
        case .off: false
        case .offUnconfirmed: proof.awaitsReport && owed?.mayBeOn == true
        }
    }

    /// From when it is stuck, unless the off is confirmed first.
    func stuckTime(given proof: Proof) -> SteadyTime? {
        guard let debt = standingDebt, debt.mayBeOn else { return nil }
        if debt.variants.isEmpty { return debt.since }
        if debt.firstTaken == nil || proof.awaitsReport { return debt.since + OwedOff.stuckAfter }
        return debt.doubtedSince.map { $0 + OwedOff.stuckAfter }
    }

    /// When the debt ends unconfirmed.
    var lapseTime: SteadyTime? {
        guard let owed else { return nil }
        return earlier(owed.expires, owed.isPrecaution ? owed.firstTaken.map { $0 + Self.precautionLifetime } : nil)
    }
}

// MARK: Messages

extension ChannelState {
    /// An `on: false` was queued. One that is only being sent or acknowledged makes a debt if something came between.
    mutating func owe(_ off: PendingMessage, isNew: Bool, at now: SteadyTime) {
        if owed != nil {
            if isNew { owed?.askAgain(with: off.arguments, by: off.id, expires: off.expires) }
            return
        }
        guard isNew || position != .off else { return }
        settled = nil
        owed = OwedOff(
            variants: [off.arguments], sender: off.sender, askedBy: off.id, since: now, expires: off.expires,
            mayBeOn: position != .off, isPrecaution: isReportedOff && !unreported.isExpecting(at: now))
        if owed?.isPrecaution == true { owed?.mayBeOn = false }
    }

    mutating func dispatchOn(_ message: PendingMessage, at now: SteadyTime) {
        let endsDebt = owed.map { $0.askedBy < message.id } ?? false
        attempt = Attempt(id: message.id, position: position, owed: endsDebt ? owed.take() : nil)
        owed?.mayBeOn = true
        owed?.isPrecaution = false
        settled = nil
        isReportedOff = false
        unreported.noteSent(at: now, isRise: position == .off || position == .offUnconfirmed)
        if position != .on {
            position = .mayBeOn
            isByLatch = true
        }
        if !onArguments.contains(message.arguments), onArguments.count < OwedOff.variantLimit {
            onArguments.append(message.arguments)
        }
    }

    /// - Parameter isCertainlyOn: Whether the device itself took an `on: true`, and no guard needs more proof.
    mutating func noteOnMayHaveArrived(_ message: PendingMessage, isCertainlyOn: Bool) {
        attempt = nil
        // A report of "off" since the dispatch may have been made before it.
        if message.isOn, position == .off {
            position = .mayBeOn
            isReportedOff = false
        }
        if isCertainlyOn { position = .on }
    }

    /// - Returns: Whether it turns out never to have been on.
    mutating func undoOn(_ id: MessageID) -> Bool {
        guard let before = attempt, before.id == id else { return false }
        attempt = nil
        owed = owed ?? before.owed
        guard position == .mayBeOn, before.position != .mayBeOn else { return false }
        position = before.position
        if position == .off {
            onArguments = []
            unreported = UnreportedOns()
            owed?.mayBeOn = false
        }
        return true
    }

    /// The device itself took an `on: false`.
    mutating func confirmOff() {
        markOff()
        settled = nil
        unreported = UnreportedOns()
    }

    /// A broker took an `on: false`.
    mutating func noteOffTaken(given proof: Proof, isOnline: Bool, at now: SteadyTime) {
        guard var debt = owed else { return }
        debt.noteTaken(at: now, timedRepeatLimit: timedRepeatLimit(of: debt, given: proof))
        debt.doubtedSince = isOnline ? nil : debt.doubtedSince
        owed = debt
        if !debt.isPrecaution || position != .off { position = debt.isPrecaution ? .off : .offUnconfirmed }
        let hasHadItsRepeats = debt.promptsLeft == 0 && debt.repeatTimes.isEmpty
        if proof != .report, hasHadItsRepeats { markOff() }
    }

    mutating func noteOffRefused(because reason: String, at now: SteadyTime) {
        guard owed?.mayBeOn == true else {
            forgive()
            return
        }
        owed?.noteRefused(because: reason, at: now)
    }

    /// The messages that it was waiting for went to another device, or were never stored.
    mutating func noteNothingOnTheWay(given proof: Proof, at now: SteadyTime) {
        attempt = nil
        guard let debt = owed, debt.nextRepeat == nil, !debt.isPrecaution, !debt.variants.isEmpty else { return }
        if debt.firstTaken == nil || proof.awaitsReport { owed?.timedRepeatAt = now }
    }

    /// Ends the debt unconfirmed, and takes the switch to be off.
    mutating func forgive() {
        if owed != nil { markOff() }
    }

    private func timedRepeatLimit(of debt: OwedOff, given proof: Proof) -> Int {
        if proof == .none { return 0 }
        if debt.isPrecaution { return Self.precautionRepeats }
        return proof.awaitsReport ? .max : Self.vagueRepeats
    }

    private mutating func markOff() {
        position = .off
        onArguments = []
        owed = nil
        isByLatch = false
    }
}

// MARK: What the device says

extension ChannelState {
    mutating func noteReportedOn(at now: SteadyTime) {
        if unreported.mayExplainOn(at: now), let earlierOff = settled.take() { owed = owed ?? earlierOff }
        unreported.noteReportedOn(isRise: !isLastReportOn)
        if !unreported.isExpecting(at: now) { settled = nil }
        lastReport = true
        isReportedOff = false
        if let debt = owed, debt.isPrecaution, debt.firstTaken.isDue(by: now - Self.precautionClaim) { owed = nil }
        guard var debt = owed else {
            position = .on
            return
        }
        if !debt.mayBeOn { debt.since = now }
        debt.mayBeOn = true
        debt.isPrecaution = false
        if let taken = debt.lastTaken, debt.nextRepeat == nil {
            debt.timedRepeatAt = max(now, taken + OwedOff.crossing)
        }
        owed = debt
        position = debt.firstTaken == nil ? .on : .offUnconfirmed
    }

    /// - Parameter isGuarded: A guard believes "off" only from a device that has reported the last `on: true`.
    mutating func noteReportedOff(isGuarded: Bool, at now: SteadyTime) {
        lastReport = false
        let isOnExpected = unreported.isExpecting(at: now)
        isReportedOff = !isOnExpected
        let mayPrecedeOn = position == .mayBeOn && unreported.isUnanswered && (isOnExpected || isGuarded)
        // Once an off has been asked for after it, a late "on" brings the debt back, so "off" can be believed.
        guard !mayPrecedeOn || (owed != nil && attempt == nil) else { return }
        settled = isOnExpected ? owed ?? settled : nil
        markOff()
    }

    /// A retained value may be of any age, so it is believed only where it does no harm.
    mutating func noteReplayed(isOn: Bool) {
        let isThoughtOn = owed.map(\.mayBeOn) ?? (position != .off)
        if isOn {
            isReportedOff = false
            if owed != nil {
                owed?.mayBeOn = true
                owed?.isPrecaution = false
            }
            if position == .off { position = .mayBeOn }
        } else if !isThoughtOn {
            markOff()
            isReportedOff = true
        }
    }

    /// The device reported something live that did not confirm the off.
    mutating func noteHeard(given proof: Proof, at now: SteadyTime) {
        guard let debt = owed, !debt.isPrecaution, let taken = debt.lastTaken else { return }
        guard proof == .none || taken + OwedOff.crossing <= now else { return }
        owed?.prompt(at: now)
    }

    /// - Parameter isFromDevice: False if it may be only Latch's own connection that is back.
    mutating func noteReturn(given proof: Proof, isFromDevice: Bool, at now: SteadyTime) {
        guard owed != nil else { return }
        endPrecaution()
        if proof == .report { owed?.promptsLeft = OwedOff.promptLimit }
        owed?.noteReturn(at: now, usingPrompt: isFromDevice)
    }

    /// - Parameter isStale: Whether it fell silent, as opposed to its driver losing it.
    mutating func noteOffline(isStale: Bool, at now: SteadyTime) {
        isReportedOff = false
        endPrecaution()
        guard let debt = owed, debt.doubtedSince == nil else { return }
        if isStale || debt.lastTaken.isAhead(of: now - Self.doubtWindow) { owed?.doubtedSince = now }
    }

    private mutating func endPrecaution() { owed?.isPrecaution = false }
}
