import DriverKit
import RuleLanguage

/// A message as a rule, a guard or a person asks for it.
struct Request {
    var message: String
    var device: String
    var arguments: Fields
    var sender: String
    var run: Int?
    var cause: Cause
    var expires: Duration?
    var isCleanup = false
    var isUrgent = false
}

// Each device's ordered outbox: admission, one message in flight, retries and expiry.
extension Engine {
    /// Queues a message and gives its id.
    ///
    /// A refusal by a guard or a full outbox is a result, and a `failed` event. A request that is wrong in itself throws.
    mutating func enqueue(_ request: Request) throws(StepFailure) -> Result<Int, DeliveryError> {
        guard let device = world.deviceIndex[request.device] else {
            throw StepFailure("cannot send \(request.message): there is no device '\(request.device.prefix(80))'")
        }
        guard let spec = world.devices[device].definition.manifest.message(request.message) else {
            throw StepFailure("\(request.device) has no message '\(request.message)'")
        }
        let arguments: Fields
        do {
            arguments = try spec.arguments.accept(request.arguments)
        } catch {
            throw StepFailure("cannot send \(request.device).\(request.message): \(error)")
        }
        let switches = spec.isSwitch ? arguments["on"].bool : nil
        let isProtected = request.isCleanup || switches == false
        if !isProtected, request.cause.rules.count > Cause.depthLimit {
            reportLoop(request.cause, "at depth \(Cause.depthLimit)")
            throw StepFailure("\(request.device).\(request.message) was not sent, to cut a loop")
        }
        let message = Message(request.message, arguments, id: nextID(), created: world.wall)
        let outgoing = Outgoing(
            envelope: Envelope(device: request.device, message: message), sender: request.sender, run: request.run,
            cause: request.cause, expires: isProtected ? nil : world.now + (request.expires ?? spec.expires),
            isRepeatable: spec.isRepeatable || switches == false, switches: switches, isUrgent: request.isUrgent)

        if let reason = refusal(of: outgoing, by: device) ?? makeRoom(for: outgoing, in: device) {
            report(outgoing, failure: reason)
            return .failure(.refused(reason))
        }
        record(.queued(outgoing.envelope), rule: request.sender, run: request.run)
        if switches == false { dropSwitchOns(before: outgoing, in: device) { spec.isSameSwitch($0, arguments) } }
        insert(outgoing, in: device)
        if spec.setsState { applyOwnState(arguments, to: device, sender: request.sender, cause: request.cause) }
        pump(device)
        if world.devices[device].outbox.inFlight != message.id { armExpiry(of: message.id) }
        return .success(message.id)
    }

    mutating func insert(_ outgoing: Outgoing, in device: Int) {
        messages[outgoing.id] = outgoing
        world.devices[device].outbox.queue.insert(
            outgoing.id, at: outgoing.isUrgent ? 0 : world.devices[device].outbox.queue.count)
        world.devices[device].outbox.weight += outgoing.weight
        if outgoing.switches == true { world.devices[device].outbox.switchOns.append(outgoing.id) }
        if outgoing.switches == false { world.devices[device].outbox.switchOffs.append(outgoing) }
        changes.touch(message: outgoing.id)
    }

    /// Dispatches the device's next message, if one can go, or else sets the timer for when one can.
    mutating func pump(_ device: Int) {
        while world.devices[device].outbox.inFlight == nil, !world.devices[device].isConnecting {
            let (next, retryAt) = nextToSend(to: device)
            if retryAt != nil || next == nil { timers[.retry(device: device)] = retryAt }
            guard let next, var outgoing = messages[next] else { return }
            if outgoing.expires.map({ $0 < world.now || ($0 == world.now && outgoing.attempts > 0) }) == true {
                expire(message: next, thenPump: false)
            } else if let reason = refusal(of: outgoing, by: device) {
                giveUp(next, in: device, reason: reason)
            } else {
                outgoing.attempts += 1
                messages[next] = outgoing
                world.devices[device].outbox.inFlight = next
                world.devices[device].lastSent = (outgoing.sender, outgoing.cause)
                changes.touch(message: next)
                if outgoing.switches == true {
                    changes.urgency.raise(to: .synced)
                    world.devices[device].leftOn.insert(outgoing.name)
                }
                let isFailSafe = outgoing.isProtected && outgoing.isRepeatable && outgoing.switches != true
                effects.dispatches.append(Dispatch(envelope: outgoing.envelope, isFailSafe: isFailSafe))
                guardDispatched(outgoing, to: device)
            }
        }
    }

    /// The device is back: forget the backoff.
    mutating func retryNow(_ device: Int) {
        let outbox = world.devices[device].outbox
        for id in Array(outbox.queue.prefix(1)) + outbox.switchOffs.all where messages[id]?.retryAt != nil {
            messages[id]?.retryAt = nil
            changes.touch(message: id)
        }
    }

    mutating func completeAttempt(_ id: Int, with result: Result<Fields, DeliveryError>) {
        guard var outgoing = messages[id], let device = world.deviceIndex[outgoing.envelope.device] else { return }
        if world.devices[device].outbox.inFlight == id { world.devices[device].outbox.inFlight = nil }
        switch result {
        case .success(let answer):
            record(.delivered(outgoing.envelope, answer: answer), rule: outgoing.sender, run: outgoing.run)
            remove(outgoing, from: device, result)
            // An `on: true` that it overtook must not follow it, even one that looks meant for another channel.
            if outgoing.switches == false { dropSwitchOns(before: outgoing, in: device) { _ in true } }
            if outgoing.switches == false { world.devices[device].leftOn.remove(outgoing.name) }
            guardDelivered(outgoing, to: device)
        case .failure(let error):
            record(.attemptFailed(outgoing.envelope, error), rule: outgoing.sender, run: outgoing.run)
            outgoing.mayHaveArrived = outgoing.mayHaveArrived || error.kind == .inDoubt
            outgoing.lastError = error.reason
            outgoing.retryAt = world.now + .seconds(min(60, 1 << min(max(outgoing.attempts - 1, 0), 6)))
            outgoing.notBefore = error.retryAfter.map {
                world.now + min($0, .seconds(outgoing.switches == false ? 60 : 86_400))
            }
            messages[id] = outgoing
            changes.touch(message: id)
            guardFailed(outgoing, to: device, isFinal: error.kind == .refused)
            if error.kind == .refused {
                giveUp(id, in: device, reason: error.reason)
            } else if error.kind == .inDoubt, !outgoing.isRepeatable {
                giveUp(id, in: device, reason: "in doubt, and not safe to repeat: \(error.reason)")
            } else if isSuperseded(outgoing, in: device) {
                drop(outgoing, from: device)
            } else {
                armExpiry(of: id)
            }
        }
        pump(device)
    }

    mutating func armExpiry(of id: Int) {
        if let expires = messages[id]?.expires { timers[.expiry(message: id)] = expires }
    }

    /// A message in flight is let finish; if it fails, its timer is set again.
    mutating func expire(message id: Int, thenPump: Bool = true) {
        guard let outgoing = messages[id], let device = world.deviceIndex[outgoing.envelope.device],
            world.devices[device].outbox.inFlight != id
        else { return }
        let cause = world.devices[device].outage.map { "the device is offline: \($0)" } ?? outgoing.lastError
        giveUp(
            id, in: device,
            reason: (outgoing.mayHaveArrived ? "expired in doubt" : "expired") + (cause.map { " (\($0))" } ?? ""))
        if thenPump { pump(device) }
    }

    mutating func giveUp(_ id: Int, in device: Int, reason: String) {
        guard let outgoing = messages[id] else { return }
        remove(outgoing, from: device, .failure(.refused(reason)))
        report(outgoing, failure: reason)
    }

    mutating func report(_ outgoing: Outgoing, failure reason: String) {
        record(.failed(outgoing.envelope, reason: reason), rule: outgoing.sender, run: outgoing.run)
        guard mayAnnounceFailure(of: outgoing) else { return }
        let fields: Fields = ["message": .text(outgoing.name), "reason": .text(reason)]
        let hasWaited = world.wall - outgoing.envelope.message.created >= .seconds(1)
        work.append(
            .derived(
                Event(Event.failed, from: outgoing.envelope.device, fields: fields),
                hasWaited ? newCause() : outgoing.cause))
    }

    /// The head of the queue if it can go. While that is stuck or the device seems offline, an `on: false` is tried
    /// all the same: the report may be wrong, and nothing is lost by trying.
    private func nextToSend(to device: Int) -> (id: Int?, retryAt: Instant?) {
        guard let head = world.devices[device].outbox.queue.first else { return (nil, nil) }
        var retryAt: Instant?
        // What is overdue after a restart may well drop a restored `on: true`.
        let isHeld = !isReady && head <= lastRestoredID && messages[head]?.switches == true
        if world.devices[device].outage == nil, !isHeld {
            guard let readyAt = messages[head].flatMap({ $0.attempts == 0 ? nil : $0.readyAt }), world.now < readyAt
            else { return (head, nil) }
            retryAt = readyAt
        }
        for id in world.devices[device].outbox.switchOffs.oldest.prefix(SwitchOffs.overtakingLimit) {
            guard let readyAt = messages[id]?.readyAt, world.now < readyAt else { return (id, nil) }
            retryAt = earlier(retryAt, readyAt)
        }
        return (nil, retryAt)
    }

    /// Nil if there is room. What must not overflow takes the place of an equal message that is still waiting.
    private mutating func makeRoom(for outgoing: Outgoing, in device: Int) -> String? {
        if messages.count >= Outbox.totalLimit, !outgoing.isProtected,
            world.devices[device].outbox.queue.count >= Outbox.share
        {
            return "all outboxes together are at their limit of \(Outbox.totalLimit) messages"
        }
        guard world.devices[device].outbox.isFull else { return nil }
        guard outgoing.isProtected else {
            return "the outbox is at its limit of \(Outbox.countLimit) messages or \(Outbox.byteLimit >> 20) MiB"
        }
        let inFlight = world.devices[device].outbox.inFlight
        let twin = world.devices[device].outbox.queue.suffix(64).lazy.compactMap { [messages] in messages[$0] }.last {
            $0.id != inFlight && $0.name == outgoing.name
                && $0.envelope.message.arguments == outgoing.envelope.message.arguments
        }
        if let twin { giveUp(twin.id, in: device, reason: "the outbox is full, and an equal message takes its place") }
        return nil
    }

    private mutating func dropSwitchOns(before off: Outgoing, in device: Int, where isMeant: (Fields) -> Bool) {
        let inFlight = world.devices[device].outbox.inFlight
        for id in world.devices[device].outbox.switchOns where id < off.id && id != inFlight {
            guard let waiting = messages[id], waiting.name == off.name, isMeant(waiting.envelope.message.arguments)
            else { continue }
            drop(waiting, from: device)
        }
    }

    /// Whether an `on: false` came while this `on: true` was in flight.
    private func isSuperseded(_ outgoing: Outgoing, in device: Int) -> Bool {
        guard outgoing.switches == true, let spec = world.devices[device].definition.manifest.message(outgoing.name)
        else { return false }
        return world.devices[device].outbox.switchOffs.newest.contains { id in
            guard id > outgoing.id, let off = messages[id], off.name == outgoing.name else { return false }
            return spec.isSameSwitch(off.envelope.message.arguments, outgoing.envelope.message.arguments)
        }
    }

    private mutating func drop(_ outgoing: Outgoing, from device: Int) {
        record(.dropped(outgoing.envelope), rule: outgoing.sender, run: outgoing.run)
        remove(outgoing, from: device, .failure(.refused("on: false came before it went out")))
    }

    private mutating func remove(_ outgoing: Outgoing, from device: Int, _ result: Result<Fields, DeliveryError>) {
        let id = outgoing.id
        messages[id] = nil
        if let position = world.devices[device].outbox.queue.firstIndex(of: id) {
            world.devices[device].outbox.queue.remove(at: position)
        }
        world.devices[device].outbox.weight -= outgoing.weight
        if outgoing.switches == true { world.devices[device].outbox.switchOns.removeAll { $0 == id } }
        if outgoing.switches == false { world.devices[device].outbox.switchOffs.remove(outgoing) }
        timers[.expiry(message: id)] = nil
        changes.touch(message: id)
        if let run = outgoing.run { work.append(.settle(run: run, message: id, result)) }
    }
}
