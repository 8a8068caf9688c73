import DriverKit
import RuleLanguage

// Guards: what may be switched on, and when Latch switches it off again by itself.
extension Engine {
    /// Who the records name for what a guard does.
    public static let guardSender = "guard"

    /// Why a guard forbids this message now; nil if none does.
    func refusal(of outgoing: Outgoing, by device: Int) -> String? {
        guard outgoing.switches == true else { return nil }
        if world.devices[device].isRetired { return "the device has been removed from the home" }
        guard let slot = guardSlot(for: outgoing.name, of: device) else { return nil }
        let state = world.devices[device].guards[slot]
        if !state.isOn, let rest = state.limits.minOff, let offSince = state.offSince, world.now < offSince + rest {
            return "refused by its guard: min_off is \(rest.text), and it went off at \(world.clock(offSince))"
        }
        // Behind a waiting `on: false` this starts a new spell, which is judged when its turn comes.
        let isStopping = state.isOn && isSwitchingOff(outgoing.name, of: device, before: outgoing.id)
        return breach(of: state, onSince: isStopping ? nil : state.onSince ?? world.now).map {
            "refused by its guard: \($0)"
        }
    }

    mutating func guardDispatched(_ outgoing: Outgoing, to device: Int) {
        guard outgoing.switches == true, let (slot, spec) = guarded(outgoing.name, of: device) else { return }
        let wasOn = world.devices[device].guards[slot].isOn
        world.devices[device].guards[slot].switchOn(outgoing.envelope.message.arguments, of: spec, at: world.now)
        world.devices[device].guards[slot].retryAt = nil
        world.devices[device].guards[slot].startedBy = wasOn ? nil : outgoing.id
        guardChanged(of: device)
    }

    mutating func guardDelivered(_ outgoing: Outgoing, to device: Int) {
        guard outgoing.switches == false, let (slot, spec) = guarded(outgoing.name, of: device) else { return }
        world.devices[device].guards[slot].switchOff(outgoing.envelope.message.arguments, of: spec, at: world.now)
        guardChanged(of: device)
    }

    mutating func guardFailed(_ outgoing: Outgoing, to device: Int, isFinal: Bool) {
        guard let switches = outgoing.switches, let slot = guardSlot(for: outgoing.name, of: device) else { return }
        let state = world.devices[device].guards[slot]
        if switches, state.startedBy == outgoing.id, !outgoing.mayHaveArrived, !state.isConfirmed {
            // It certainly never came on, so it owes neither an `on: false` nor a rest.
            world.devices[device].guards[slot].switchedOn = []
            world.devices[device].guards[slot].onSince = nil
        } else if !switches, isFinal {
            world.devices[device].guards[slot].retryAt = world.now + .seconds(30)
        }
        guardChanged(of: device)
    }

    /// A state field named as a guarded message tells how the switch really stands.
    mutating func noteSwitch(_ field: String, of device: Int, reported: Value, isLive: Bool) {
        guard let isOn = reported.bool, let (slot, spec) = guarded(field, of: device) else { return }
        var state = world.devices[device].guards[slot]
        let before = (state.isOn, state.isConfirmed)
        if isOn {
            if !state.isOn { state.switchOn(["on": true], of: spec, at: world.now) }
            if isLive { state.isConfirmed = true }
        } else if isLive, state.isConfirmed, let first = state.switchedOn.first,
            state.switchedOn.allSatisfy({ spec.isSameSwitch($0, first) })
        {
            // One bool cannot speak for several channels.
            state.switchOff([:], of: spec, at: world.now)
        }
        guard (state.isOn, state.isConfirmed) != before else { return }
        world.devices[device].guards[slot] = state
        guardChanged(of: device)
    }

    mutating func armGuards(of device: Int) {
        let dues = world.devices[device].guards.compactMap { state in
            state.onSince.flatMap { earlier(state.limit(ifOnSince: $0)?.at, world.now) }
        }
        if let due = dues.min() { timers[.guards(device: device)] = due }
    }

    /// Switches off what is in breach, and sets the timer for the next limit.
    mutating func checkGuards(of device: Int) {
        var due: Instant?
        for state in world.devices[device].guards {
            guard let onSince = state.onSince, !isSwitchingOff(state.limits.message, of: device) else { continue }
            let isRetired = world.devices[device].isRetired
            if let retryAt = state.retryAt, world.now < retryAt {
                due = earlier(due, retryAt)
            } else if let reason = isRetired ? "the device has been removed" : breach(of: state, onSince: onSince) {
                switchOff(state, of: device, because: reason)
            } else {
                due = earlier(
                    due, earlier(state.limit(ifOnSince: onSince)?.at, scope().nextChange(of: state.limits.onlyIf)))
            }
        }
        timers[.guards(device: device)] = due
    }

    private func breach(of state: GuardState, onSince: Instant?) -> String? {
        if let condition = state.limits.onlyIf {
            let result = condition.evaluate(in: scope())
            if result != true { return "only_if " + explain(condition, result, always: true) }
        }
        guard let limit = onSince.flatMap(state.limit), limit.at <= world.now else { return nil }
        return limit.reason
    }

    private mutating func switchOff(_ state: GuardState, of device: Int, because reason: String) {
        let (name, message) = (world.devices[device].name, state.limits.message)
        record(.fired("switches \(name).\(message) off: \(reason)"), rule: Self.guardSender)
        if let slot = guardSlot(for: message, of: device) {
            world.devices[device].guards[slot].retryAt = world.now + GuardState.pause
        }
        changes.touch(device: device, .prompt)
        for var arguments in state.switchedOn {
            arguments["on"] = false
            do {
                let request = Request(
                    message: message, device: name, arguments: arguments, sender: Self.guardSender, cause: newCause(),
                    isUrgent: true)
                _ = try enqueue(request)
            } catch {
                record(.problem(error.reason), rule: Self.guardSender)
            }
        }
    }

    private mutating func guardChanged(of device: Int) {
        changes.touch(device: device, .prompt)
        work.append(.checkGuards(device: device))
    }

    private func isSwitchingOff(_ message: String, of device: Int, before id: Int = .max) -> Bool {
        world.devices[device].outbox.switchOffs.oldest.contains { $0 < id && messages[$0]?.name == message }
    }

    private func guardSlot(for message: String, of device: Int) -> Int? {
        world.devices[device].guards.firstIndex { $0.limits.message == message }
    }

    private func guarded(_ message: String, of device: Int) -> (slot: Int, spec: MessageSpec)? {
        guard let slot = guardSlot(for: message, of: device),
            let spec = world.devices[device].definition.manifest.message(message)
        else { return nil }
        return (slot, spec)
    }
}
