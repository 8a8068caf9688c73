import DriverKit
import RuleLanguage

/// A device as people see it. Times are by the wall clock.
public struct DeviceStatus: Sendable {
    public let definition: DeviceDefinition
    /// False until its driver has first reached it, though rules still go by what was stored.
    public let isOnline: Bool
    /// Why it is not online.
    public let reason: String?
    public let lastSeen: Instant?
    /// Every state field; unknown where a rule would find it unknown.
    public let state: Fields
    /// For each field that ever had a value: `value` (the last one, current or not), `reported`, `changed`, `set_by`.
    public let last: Fields
    public let waitingMessages: Int
    /// For each guard: its message and limits, `on_since`, and `off_at`, when a limit will be reached.
    public let guards: [Value]
}

/// A rule as people see it.
public struct RuleStatus: Sendable {
    public enum State: String, Sendable { case disabled, idle, running, holding, active }

    /// Something that the rule waits for, and when that ends at the latest.
    public struct Wait: Sendable {
        public let text: String
        public let until: Instant?
    }

    public let rule: Rule
    public let state: State
    public let lastFired: Instant?
    public let waits: [Wait]
}

// Read-only views of the engine.
extension Engine {
    /// The devices that need a driver: the home's, and removed ones that are still owed a message.
    public var servedDevices: [DeviceDefinition] {
        world.devices.indices.filter { world.deviceIndex[world.devices[$0].name] == $0 }.map {
            world.devices[$0].definition
        }
    }

    public var servedDeviceCount: Int { world.deviceIndex.count }
    public var waitingMessageCount: Int { messages.count }
    public var runCount: Int { runs.count }

    /// The devices whose drivers have not said yet whether they can be reached.
    public var connectingDevices: [String] { world.devices.filter(\.isConnecting).map(\.name) }

    public var hasConnectingDevices: Bool { world.devices.reversed().contains(where: \.isConnecting) }

    public func definition(of device: String) -> DeviceDefinition? {
        world.deviceIndex[device].map { world.devices[$0].definition }
    }

    /// The device's known state, as drivers' predictions take it.
    public func state(of device: String) -> Fields {
        world.deviceIndex[device].map { world.devices[$0].state(at: world.now) } ?? [:]
    }

    /// Why messages cannot reach the device now; nil if they can.
    public func outage(of device: String) -> String? { world.deviceIndex[device].flatMap { world.devices[$0].outage } }

    /// The guarded switches that are on, as `device.message`.
    public var guardedSwitchesOn: [String] {
        world.devices.flatMap { device in device.guards.filter(\.isOn).map { "\(device.name).\($0.limits.message)" } }
    }

    /// The real devices that are on and owed an `on: false`, each with what `edited` would make of it.
    public func devicesOwedAnOff(under edited: RuleSet) -> [(old: DeviceDefinition, new: DeviceDefinition)] {
        let owesCleanup = runs.values.contains { !$0.cleanup.isEmpty }
        return edited.devices.compactMap { new in
            guard let old = world.deviceIndex[new.name].map({ world.devices[$0] }), !old.definition.isSimulated else {
                return nil
            }
            let isOwed =
                old.guards.contains(where: \.isOn) || !old.outbox.switchOffs.isEmpty
                || (owesCleanup && !old.leftOn.isEmpty)
            return isOwed ? (old.definition, new) : nil
        }
    }

    /// Whether the run is waiting for a device's answer, as opposed to being over or waiting for time to pass.
    public func isAwaitingAnswer(run id: Int) -> Bool { if case .answers = runs[id]?.wait { true } else { false } }

    /// Whether something that has begun is unfinished: a run, a hold, a guard's limit or a message that will expire.
    ///
    /// - Parameter includingScheduled: Whether runs that the clock started count.
    public func hasPendingWork(includingScheduled: Bool) -> Bool {
        for run in runs.values where includingScheduled || !run.isScheduled {
            if due(of: run) != nil { return true }
        }
        if messages.values.contains(where: {
            !$0.isProtected && (includingScheduled || $0.run.flatMap { runs[$0] }?.isScheduled == false)
        }) {
            return true
        }
        for device in world.devices where includingScheduled {
            for state in device.guards {
                if let limit = state.onSince.flatMap(state.limit), limit.at > world.now { return true }
            }
        }
        return rules.contains { state in
            guard case .while(let clause) = state.rule.kind else { return false }
            switch state.phase {
            case .holding(let since): return since + clause.hold > world.now
            case .active(_, _, let lingeringSince?): return lingeringSince + clause.linger > world.now
            default: return false
            }
        }
    }

    public func status(ofDevice name: String) -> DeviceStatus? {
        guard let index = world.deviceIndex[name], !world.devices[index].isRetired else { return nil }
        let device = world.devices[index]
        let last = zip(device.definition.manifest.state, device.fields).compactMap { field, state -> Fields.Element? in
            let value = state.retained.isKnown && !state.isCurrent ? state.retained : state.value
            let times: Value = [
                "value": value, "reported": wall(state.reported), "changed": wall(state.changed),
                "set_by": Value(state.setBy),
            ]
            return value.isKnown ? (field.name, times) : nil
        }
        let guards = device.guards.map { state -> Value in
            [
                "message": .text(state.limits.message), "only_if": Value(state.limits.onlyIf?.source),
                "max_on": Value(state.limits.maxOn?.text), "min_off": Value(state.limits.minOff?.text),
                "max_per_day": Value(state.limits.maxPerDay?.text), "on_since": wall(state.onSince),
                "off_at": wall(state.onSince.flatMap(state.limit)?.at),
            ]
        }
        return DeviceStatus(
            definition: device.definition, isOnline: device.isOnline && !device.isConnecting,
            reason: device.outage ?? (device.isSilent ? "stale" : device.isConnecting ? "connecting" : nil),
            lastSeen: device.heard.map(world.wall), state: device.state(at: world.now), last: Fields(distinct: last),
            waitingMessages: device.outbox.queue.count, guards: guards)
    }

    public func status(ofRule key: String) -> RuleStatus? {
        guard let index = ruleIndex[key] else { return nil }
        let state = rules[index]
        var waits = state.runs.prefix(20).compactMap { runs[$0].flatMap(wait) }
        var summary = waits.isEmpty ? RuleStatus.State.idle : .running
        switch state.rule.kind {
        case _ where !state.isEnabled: summary = .disabled
        case .when(let clause): waits += self.waits(of: state, clause)
        case .while(let clause):
            waits += self.waits(of: state, clause)
            if case .holding = state.phase { summary = .holding }
            if case .active = state.phase { summary = .active }
        }
        return RuleStatus(rule: state.rule, state: summary, lastFired: state.lastFired.map(world.wall), waits: waits)
    }

    private func wall(_ steady: Instant?) -> Value { Value(steady.map(world.wall)) }

    private func wait(_ text: String, until steady: Instant? = nil) -> RuleStatus.Wait {
        RuleStatus.Wait(text: text, until: steady.map(world.wall))
    }

    private func wait(of run: Run) -> RuleStatus.Wait? {
        let subject = run.ending == nil ? "a run waits" : "a run's finally waits"
        switch (run.wait, run.step) {
        case (.sleeping(let until), _): return wait(subject, until: until)
        case (.pulse(let length, _, let latest), _):
            return wait("\(subject) for its message to be taken, and then \(length.text)", until: latest + length)
        case (.answers, .send(let send)): return wait("\(subject) for the answer to \(send.message)")
        case (.listening(let until, _), .waitFor(let step)): return wait("\(subject) \(step.text)", until: until)
        default: return nil
        }
    }

    private func waits(of state: RuleState, _ clause: WhenClause) -> [RuleStatus.Wait] {
        var waits: [RuleStatus.Wait] = []
        for (key, lane) in state.lanes.sorted(by: { $0.key < $1.key }).prefix(20) {
            let forKey = key.isEmpty ? "" : " for \(key.prefix(80))"
            if !lane.queue.isEmpty { waits.append(wait("\(lane.queue.count) queued\(forKey)")) }
            if let end = lane.coolsUntil, end > world.now { waits.append(wait("cooling down\(forKey)", until: end)) }
        }
        for alarm in state.alarms {
            waits.append(
                wait(
                    "waits for its schedule, \(clause.triggers[alarm.trigger].text)",
                    until: steadyDue(of: alarm, clause)))
        }
        let heard = clause.triggers.filter { Topic($0) != nil }
        if !heard.isEmpty { waits.append(wait("waits for " + heard.prefix(8).map(\.text).joined(separator: " or "))) }
        return waits
    }

    private func waits(of state: RuleState, _ clause: WhileClause) -> [RuleStatus.Wait] {
        func now(_ expression: Expression) -> String {
            explain(expression, expression.evaluate(in: scope()), tense: "is", always: true)
        }
        switch state.phase {
        case .idle: return [wait("waits to start: \(now(clause.condition))")]
        case .holding(let since):
            guard since + clause.hold <= world.now else {
                return [wait("holding: \(now(clause.condition))", until: since + clause.hold)]
            }
            return [
                wait(
                    "waits to start: "
                        + ([clause.condition] + (clause.until.map { [$0] } ?? [])).map(now).joined(separator: ", "))
            ]
        case .active(_, let lastRun, let lingeringSince):
            let verdict = now(clause.until ?? clause.condition)
            let end = wait(
                "\(lingeringSince == nil ? "waits to end" : "lingering"): \(verdict)",
                until: lingeringSince.map { $0 + clause.linger })
            return [end] + (clause.againAfter.map { [wait("waits to run again", until: lastRun + $0)] } ?? [])
        }
    }
}
