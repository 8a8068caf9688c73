import DriverKit
import RuleLanguage

// How a message leaves its outbox: dispatch, outcomes and expiry.
extension Engine {
    /// What an attempt's success stands for.
    enum Reach {
        /// As much as its driver's kind of acknowledgement says.
        case acknowledged
        case confirmed
        case withheld
    }

    /// A failure that comes this long after its message counts as a wait, and starts a new chain.
    static let chainPause = Duration.seconds(1)

    /// Dispatches the device's next message, if one can go, or else sets the timer for when one can.
    mutating func dispatchNext(to device: DeviceID) {
        withdrawNeedlessRepeats(to: device)
        while state.outboxes.inFlight(to: device) == nil, !state.devices[device].isConnecting {
            let isReachable = state.devices[device].outage == nil
            let hold = isReachable ? holdOnHead(for: device) : nil
            switch state.outboxes.next(for: device, isReachable: isReachable, at: steadyNow, hold: hold) {
            case .wait(let until):
                state.timers[.retry(device)] = until
                return
            case .send(let message):
                if message.hasExpired(at: steadyNow) {
                    giveUpAsExpired(message)
                } else if let reason = refusal(of: message, isDispatch: true) {
                    giveUp(message, reason: reason)
                } else {
                    dispatch(message)
                }
            }
        }
    }

    mutating func completeAttempt(_ id: MessageID, with result: Result<Fields, DeliveryError>, reach: Reach) {
        guard let message = state.outboxes[id] else { return }
        switch result {
        case .success(let answer):
            var envelope = message.envelope
            envelope.isWithheld = reach == .withheld
            record(.delivered(envelope, answer: answer), sender: message.sender, run: message.run)
            remove(message, .success(answer))
            // An `on: true` that it overtook must not follow it, even one that looks meant for another channel.
            if message.isOff, !message.envelope.isRepeat {
                for on in state.outboxes.waitingOns(before: message) { drop(on) }
            }
            tellSwitch(of: message, .delivered(message, isConfirmed: reach != .acknowledged))
            inheritFormerSwitches(by: message)
        case .failure(let error):
            record(.attemptFailed(message.envelope, error), sender: message.sender, run: message.run)
            let aftermath = state.outboxes.failAttempt(message, with: error, at: steadyNow)
            tellSwitch(of: message, .attemptFailed(message, error))
            if error.kind == .inDoubt { inheritFormerSwitches(by: message) }
            switch aftermath {
            case .retry: armExpiry(of: message)
            case .giveUp(let reason): giveUp(message, reason: Reason(reason))
            case .drop: drop(message)
            }
        }
        dispatchNext(to: message.device)
        for heir in heirs(of: message.device) { dispatchNext(to: heir.device) }
    }

    mutating func armExpiry(of message: PendingMessage) {
        if let expires = message.expires { state.timers[.expiry(message.id)] = expires }
    }

    /// A message in flight is let finish; if it fails, its timer is set again.
    mutating func expire(_ id: MessageID) {
        guard let message = state.outboxes[id], state.outboxes.inFlight(to: message.device) != id else { return }
        giveUpAsExpired(message)
        dispatchNext(to: message.device)
    }

    mutating func giveUp(_ message: PendingMessage, reason: Reason) {
        remove(message, .failure(StepFailure(reason)))
        report(message, failure: reason)
    }

    mutating func drop(_ message: PendingMessage) {
        record(.dropped(message.envelope), sender: message.sender, run: message.run)
        remove(message, message.isOff ? .success([:]) : .failure(StepFailure("on: false came before it went out")))
    }

    /// The ledger tells of a switch whose repeats fail, so those are only journalled.
    mutating func report(_ message: PendingMessage, failure reason: Reason) {
        record(.failed(message.envelope, reason: reason), sender: message.sender, run: message.run)
        guard !message.envelope.isRepeat else { return }
        switch state.devices.countFailure(of: message.name, to: message.device, at: steadyNow) {
        case .silence: break
        case .announce:
            let hasWaited = now - message.envelope.message.created >= Self.chainPause
            let chain = hasWaited ? state.loops.newChain() : message.chain
            raise(.failed, about: message.name, of: message.device, reason: reason, chain: chain)
        case .limitReached(let until):
            let subject = "\(message.envelope.device).\(message.name)"
            let excess = "has failed more than the limit of \(FailureCount.limit) times in a minute"
            let end = state.clock.wall(at: until)
            record(
                .problem("\(subject) \(excess): until \(time: end) rules hear no more of it"), sender: message.sender)
        }
    }

    /// Tells people, and the rules unless the device has an event of that name itself.
    mutating func raise(
        _ kind: Alert.Kind, about message: String, of device: DeviceID, reason: Reason, chain: CausalChain? = nil
    ) {
        let name = program.devices[device].familiarName
        record(.alert(Alert(kind: kind, device: name, message: message, reason: reason)))
        guard let source = activeDevice(named: name),
            program.devices[source].definition.manifest.isMadeByLatch(kind.rawValue)
        else { return }
        var fields: Fields = ["message": .text(message)]
        if kind != .unstuck { fields["reason"] = .text(reason.text(in: program.place.zone, seenFrom: now)) }
        let event = Event(kind.rawValue, from: name, fields: fields)
        work.append(.derivedEvent(event, from: source, chain ?? state.loops.newChain()))
    }

    private mutating func dispatch(_ message: PendingMessage) {
        state.outboxes.beginAttempt(message)
        effects.dispatches.append(Dispatch(envelope: message.envelope, isFailSafe: message.isFailSafe))
        tellSwitch(of: message, .dispatched(message))
    }

    /// Why the head of an outbox must wait, though its device could take it.
    private func holdOnHead(for device: DeviceID) -> Outboxes.Next? {
        guard let head = state.outboxes.head(for: device), head.maySwitchOn, let id = head.switchID else { return nil }
        // What is overdue after a restart may well drop a restored `on: true`.
        if !state.isReady, state.clock.isRestored(head.id) { return .wait(until: nil) }
        if isPredecessorBeingSwitchedOff(of: id) { return .wait(until: nil) }
        let until = GuardRuling(id, in: world)?.awaitsConfirmationUntil
        return until.isAhead(of: steadyNow) ? .wait(until: later(until, head.readyAt)) : nil
    }

    private mutating func withdrawNeedlessRepeats(to device: DeviceID) {
        for message in state.outboxes.waitingRepeats(for: device) {
            guard let id = message.switchID, let channel = message.switching?.channel else { continue }
            if !state.ledger[id].isOwed(channel) { drop(message) }
        }
    }

    private mutating func giveUpAsExpired(_ message: PendingMessage) {
        let cause = state.devices[message.device].outage.map { "the device is offline: \($0)" } ?? message.lastError
        let verb = message.mayHaveArrived ? "expired in doubt" : "expired"
        giveUp(message, reason: Reason(verb + (cause.map { " (\($0))" } ?? "")))
        if message.isOff { tellSwitch(of: message, .offExpired(message)) }
    }

    private mutating func remove(_ message: PendingMessage, _ result: Result<Fields, StepFailure>) {
        state.outboxes.remove(message)
        state.timers[.expiry(message.id)] = nil
        if let run = message.run { work.append(.messageFinished(message.id, of: run, result)) }
    }
}
