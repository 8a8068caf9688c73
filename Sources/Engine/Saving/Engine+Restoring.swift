import DriverKit
import RuleLanguage

// Builds an engine from saved state. A reload is the same as a restart that keeps what is in flight, so an edit
// has the same effect whether it is made while Latch runs or while it is down.
extension Engine {
    init(_ ruleSet: RuleSet, saved: SavedState, at wall: Instant, salt: Int, replacing previous: Engine?, isLive: Bool)
    {
        let clock = saved.entries["clock"] ?? .unknown
        self.ruleSet = ruleSet
        world = World(
            place: ruleSet.home.place, now: wall, salt: clock["salt"].integer ?? salt,
            born: clock["born"].savedInstant ?? wall)
        world.skew = Int64(clock["skew"].integer ?? 0)
        // A clock behind the last commit is unset, as on a board with no battery: time carries on from that commit.
        let stored = clock["now"].savedInstant
        world.now = max(world.steady(at: wall), stored ?? wall)
        world.skew = wall.milliseconds - world.now.milliseconds
        resumed = previous?.resumed ?? world.now
        lastID = clock["last_id"].integer ?? 0
        lastRestoredID = lastID
        draws = world.now == stored ? clock["draws"].integer ?? 0 : 0
        if let previous {
            (effects, detail, lastOrigin) = (previous.effects, previous.detail, previous.lastOrigin)
            (changes.isEnabled, changes.urgency) = (previous.changes.isEnabled, previous.changes.urgency)
        }
        changes.urgency.raise(to: .prompt)
        record(.lifecycle(previous == nil ? .started : .reloaded))

        restoreDevices(saved, previous: previous)
        restoreRules(saved)
        indexListeners()
        let isClockUnset =
            !isLive && stored.map { $0 - .seconds(5) > wall - .milliseconds(clock["skew"].integer ?? 0) } == true
        let interrupted = restoreMessages(saved, isLive: isLive)
        if previous == nil { reportAbandonedSwitches(in: saved) }
        for var run in restoreRuns(saved) {
            end(&run, .edited, reason: "its rule was edited, disabled or removed")
            execute(&run)
        }
        for id in interrupted {
            completeAttempt(id, with: .failure(.inDoubt("Latch stopped while sending it")))
            messages[id]?.retryAt = nil
        }
        for (id, outgoing) in messages.sorted(by: { $0.key < $1.key })
        where isClockUnset && outgoing.switches == true && !outgoing.isProtected {
            guard let device = world.deviceIndex[outgoing.envelope.device] else { continue }
            giveUp(id, in: device, reason: "the clock is not set, so Latch cannot tell how old this is")
        }
        for index in retiredDevices { checkGuards(of: index) }
        isReady = isLive && clock["ready"] == true
        finishWork()
        if isReady { armEverything() }
    }

    /// Lets go of removed devices once nothing is owed to them.
    mutating func releaseRetiredDevices() {
        guard !runs.values.contains(where: { $0.ending != nil }) else { return }
        for index in retiredDevices where world.devices[index].outbox.queue.isEmpty {
            // A run that names it by an expression has survived the edit, and may yet switch it off.
            guard world.devices[index].leftOn.isEmpty || !runs.keys.contains(where: { $0 <= lastRestoredID }) else {
                continue
            }
            world.deviceIndex[world.devices[index].name] = nil
            world.devices[index].guards = []
            retiredDevices.removeAll { $0 == index }
        }
    }

    private mutating func restoreDevices(_ saved: SavedState, previous: Engine?) {
        world.devices.reserveCapacity(ruleSet.devices.count)
        world.deviceIndex.reserveCapacity(ruleSet.devices.count)
        for definition in ruleSet.devices {
            var device = DeviceState(definition, at: world.now)
            if let entry = saved.entries["device/" + definition.name] { device.restore(entry) }
            if let previous, let old = previous.world.deviceIndex[definition.name].map({ previous.world.devices[$0] }) {
                device.carryOver(from: old)
            }
            add(device)
        }
        guard let previous else { return }
        for index in previous.world.deviceIndex.values.sorted()
        where world.deviceIndex[previous.world.devices[index].name] == nil {
            var device = previous.world.devices[index]
            (device.isRetired, device.outbox) = (true, Outbox())
            retiredDevices.append(world.devices.count)
            add(device)
        }
    }

    /// With no definition of a device as it was, nothing can be sent to it: only a person can switch it off.
    private mutating func reportAbandonedSwitches(in saved: SavedState) {
        for (key, entry) in saved.entries.filter(\.value["guards"].isKnown).sorted(by: { $0.key < $1.key })
        where entry["simulated"] != true {
            let name = String(key.dropFirst("device/".count))
            let now = world.deviceIndex[name].map { world.devices[$0].definition }
            guard now.map({ $0.isSimulated || entry["driver"].text != $0.driver.name }) != false else { continue }
            for (message, state) in entry["guards"].map ?? [:] where state["on_since"].isKnown {
                record(
                    .problem(
                        "\(name).\(message) was on when Latch stopped, and is no longer a real device of the home: switch it off by hand"
                    ))
            }
        }
    }

    private mutating func add(_ device: DeviceState) {
        let index = world.devices.count
        world.deviceIndex[device.name] = index
        world.devices.append(device)
        // A guard that is new finds out from the state whether its switch is on.
        for state in device.guards where !state.isOn && state.offSince == nil {
            guard let slot = device.slot(of: state.limits.message) else { continue }
            noteSwitch(state.limits.message, of: index, reported: device.value(in: slot, at: world.now), isLive: false)
        }
    }

    private mutating func restoreRules(_ saved: SavedState) {
        rules.reserveCapacity(ruleSet.rules.count)
        ruleIndex.reserveCapacity(ruleSet.rules.count)
        for rule in ruleSet.rules {
            var state = RuleState(rule)
            state.alarms = freshAlarms(for: rule)
            let dropped = saved.entries["rule/" + rule.key].map { state.restore($0) } ?? 0
            if dropped > 0 { note("the edit dropped \(dropped) queued triggers", rule: rule.name) }
            if !state.isEnabled { state.alarms = [] }
            for (key, lane) in state.lanes {
                for position in lane.queue.indices {
                    state.lanes[key]?.queue[position].cause.origin = newCause().origin
                }
            }
            ruleIndex[rule.key] = rules.count
            rules.append(state)
            if !state.alarms.isEmpty { replanSchedules(of: rules.count - 1) }
        }
    }

    private mutating func indexListeners() {
        func subscribe(_ listener: Listener, to topics: [Topic]) {
            for topic in topics where listeners[topic]?.last != listener {
                listeners[topic, default: []].append(listener)
            }
        }
        for (index, device) in world.devices.enumerated() {
            let reads = device.guards.flatMap { $0.limits.onlyIf?.reads ?? [] }
            subscribe(.guards(device: index), to: reads.map(Topic.init))
        }
        for (index, rule) in ruleSet.rules.enumerated() {
            switch rule.kind {
            case .when(let clause): subscribe(.rule(index), to: clause.triggers.compactMap(Topic.init))
            case .while(let clause):
                subscribe(.rule(index), to: (clause.condition.reads + (clause.until?.reads ?? [])).map(Topic.init))
            }
        }
    }

    /// - Returns: The messages that were in flight when Latch stopped.
    private mutating func restoreMessages(_ saved: SavedState, isLive: Bool) -> [Int] {
        var interrupted: [Int] = []
        for (id, entry) in saved.numbered("message/") {
            let message = Message(
                entry["send"].text ?? "", entry["with"].savedFields, id: id,
                created: entry["created"].savedInstant ?? world.wall)
            let sender = entry["sender"].text ?? ""
            var outgoing = Outgoing(
                envelope: Envelope(device: entry["to"].text ?? "", message: message), sender: sender,
                run: entry["run"].integer,
                cause: Cause(origin: newCause().origin, rules: entry["chain"].list?.compactMap(\.text) ?? [sender]),
                expires: entry["expires"].savedInstant, isRepeatable: false, isUrgent: entry["urgent"] == true,
                attempts: entry["attempts"].integer ?? 0, retryAt: entry["retry_at"].savedInstant,
                notBefore: entry["not_before"].savedInstant, lastError: entry["error"].text,
                mayHaveArrived: entry["may_have_arrived"] == true)
            guard let device = world.deviceIndex[outgoing.envelope.device],
                let spec = world.devices[device].definition.manifest.message(message.name),
                let arguments = try? spec.arguments.accept(message.arguments),
                outgoing.isProtected || !world.devices[device].isRetired || entry["in_flight"] == true
            else {
                let reason = "the home no longer has this device or message"
                report(outgoing, failure: reason)
                if let run = outgoing.run { work.append(.settle(run: run, message: id, .failure(.refused(reason)))) }
                continue
            }
            outgoing.envelope.message.arguments = arguments
            outgoing.switches = spec.isSwitch ? arguments["on"].bool : nil
            outgoing.isRepeatable = spec.isRepeatable || outgoing.switches == false
            insert(outgoing, in: device)
            guard entry["in_flight"] == true else { continue }
            world.devices[device].outbox.inFlight = id
            if !isLive { interrupted.append(id) }
        }
        return interrupted
    }

    /// - Returns: The runs whose rules have changed, which must turn to their `finally`.
    private mutating func restoreRuns(_ saved: SavedState) -> [Run] {
        var edited: [Run] = []
        for (id, entry) in saved.numbered("run/") {
            var run = Run(id: id, saved: entry, origin: newCause().origin)
            run.rule = entry["rule"].text.flatMap { ruleIndex[$0] }
            var steps = run.ending == nil ? [Step](saved: entry["steps"]) : run.cleanup
            if let index = run.rule {
                let rule = rules[index].rule
                if run.ending == nil, rules[index].isEnabled, entry["fingerprint"].text == rule.fingerprint {
                    steps = rule.steps
                }
                run.sender = rule.name
                rules[index].lanes[run.lane, default: RuleState.Lane()].runs.append(id)
                rules[index].load += 1
            }
            if let steps, run.resume(entry, in: steps) {
                startWaiting(&run, withTimer: false)
            } else {
                run.abandonPlace(entry)
                edited.append(run)
            }
            runs[id] = run
        }
        return edited
    }
}

extension DeviceState {
    /// What a reload keeps that a restart does not.
    fileprivate mutating func carryOver(from old: DeviceState) {
        (isConnecting, lastSent, leftOn) = (old.isConnecting, old.lastSent, old.leftOn)
        for (slot, field) in definition.manifest.state.enumerated() {
            fields[slot].retained = old.slot(of: field.name).map { old.fields[$0].retained } ?? .unknown
        }
    }
}
