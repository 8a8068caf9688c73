import DriverKit
import RuleLanguage

// Lets a search take an engine at rest apart into a key and a list of times, and give it other times. A stored property
// that is added to any part must be keyed, retimed or excused: `StoredPropertyTests` has the list.
extension Engine {
    /// Forgets what cannot matter, and gives back the memory of its buffers and timers. It needs `retime` before its
    /// next input.
    package mutating func keepOnly(_ relevance: CompiledRelevance) {
        for id in program.devices.ids {
            if let kept = state.devices[id].keepingOnly(relevance.devices[id]) { state.devices.replace(id, with: kept) }
        }
        for id in relevance.obedientSwitches {
            if let kept = state.ledger[id].keepingOnlyPosition { state.ledger.replace(id, with: kept) }
        }
        for id in relevance.ignoredSwitches where state.ledger[id] != SwitchState() {
            state.ledger.replace(id, with: SwitchState())
        }
        state.lanes.forgetEmptyLanes(at: steadyNow)
        state.loops.forgetAll(but: state.loops.hasLoops ? liveOrigins : [])
        state.timers = TimerQueue()
        effects = Effects()
        work = []
    }

    /// In an order that is the same for all engines with one key. It changes nothing, and mutates only because it
    /// shares its way through the parts with `retime`.
    package mutating func storedTimes(at wall: Instant, _ relevance: CompiledRelevance, isDown: Bool) -> [StoredTime] {
        let world = world
        var retimer = Retimer(listingAt: wall, relevance, isDown: isDown, in: world)
        visitTimes(&retimer, in: world)
        return retimer.found
    }

    /// Sets the clock, replaces the times that `storedTimes` lists, and sets the timers without looking at anything.
    ///
    /// - Parameters:
    ///   - times: One for each. A schedule that is given none is planned afresh.
    ///   - wall: The time now. No timer is due before a millisecond later.
    ///   - usedUp: The switches that have had all of their `max_per_day`. The others have had none of it.
    ///   - relevance: As `storedTimes` was given it.
    ///   - isDown: Likewise.
    package mutating func retime(
        _ times: [Instant?], at wall: Instant, usedUp: [StateReference], _ relevance: CompiledRelevance, isDown: Bool
    ) {
        // Lengths that follow state must be read as `storedTimes` read them.
        let before = world
        state.clock.retime(to: state.clock.steady(at: wall))
        var retimer = Retimer(replacingWith: times, relevance, isDown: isDown, in: world)
        visitTimes(&retimer, in: before)
        if !program.derived.windows.elements.isEmpty { state.windows = WindowTable(steadyIn: world) }
        for id in usedUp.compactMap(program.switchID) {
            guard let allowance = program[id].limits?.maxPerDay else { continue }
            var spent = state.ledger[id]
            spent.useUp(allowance, at: steadyNow)
            state.ledger.replace(id, with: spent)
        }
        if !isDown { setTimers(relevance) }
    }

    package func writeKey(to key: inout KeyWriter) {
        let relevance = key.relevance
        for id in program.devices.ids { state.devices[id].writeKey(relevance.devices[id], to: &key) }
        for id in relevance.switches { state.ledger[id].writeKey(to: &key) }
        for id in relevance.computed.ids { state.computed.entries[id].writeKey(relevance.computed[id], to: &key) }
        for rule in program.rules.ids {
            key.write(state.rules.isEnabled(rule))
            state.whileRules.writeKey(of: rule, to: &key)
            for watch in state.watches[rule] { watch.writeKey(to: &key) }
        }
        for name in relevance.sharedScenes { key.write(value: state.scenes[name]) }
        state.outboxes.writeKey(to: &key, loops: state.loops)
        state.lanes.writeKey(to: &key, loops: state.loops)
        let mayBeEchoed = !state.outboxes.messages.isEmpty || !state.lanes.queued.isEmpty
        key.write(state.runs.runs.count)
        for id in key.runs { state.runs[id]?.writeKey(to: &key, loops: state.loops, mayBeEchoed: mayBeEchoed) }
    }

    /// Those of the chains that may go on.
    private var liveOrigins: Set<Int> {
        let chains =
            state.outboxes.messages.values.map(\.chain) + state.runs.runs.values.map(\.chain)
            + state.lanes.queued.values.map(\.start.chain)
        return Set(chains.map(\.origin))
    }

    private mutating func visitTimes(_ retimer: inout Retimer, in world: World) {
        let relevance = retimer.relevance
        for id in program.devices.ids {
            var device = state.devices[id]
            device.retime(relevance.devices[id], &retimer)
            if retimer.isReplacing { state.devices.replace(id, with: device) }
        }
        for id in relevance.switches {
            var switchState = state.ledger[id]
            switchState.retime(program[id].limits, &retimer)
            if retimer.isReplacing { state.ledger.replace(id, with: switchState) }
        }
        if !program.derived.isEmpty {
            var entries = state.computed.entries
            for id in entries.ids { entries[id].retime(relevance.computed[id], &retimer) }
            if retimer.isReplacing { state.computed = ComputedTable(entries) }
        }
        for rule in program.rules.ids { retime(rule, in: world, &retimer) }
        state.alarms.retime(&retimer)
        state.lanes.retime(&retimer)
        state.outboxes.retime(&retimer)
        for id in state.runs.runs.keys.sorted() {
            guard var run = state.runs[id] else { continue }
            run.retime(in: world, &retimer)
            if retimer.isReplacing { state.runs.update(run) }
        }
    }

    private mutating func retime(_ rule: RuleID, in world: World, _ retimer: inout Retimer) {
        if state.whileRules[rule] != .idle, case .while(let clause) = program.rules[rule].rule.kind {
            state.whileRules.retime(rule, clause.lengths(in: world.scope()), &retimer)
        }
        var watches = state.watches[rule]
        for (index, watched) in zip(watches.indices, program.rules[rule].watchedTriggers) {
            watches[index].retime(watched.trigger, in: world.scope(), &retimer)
        }
        if retimer.isReplacing { state.watches.set(rule, to: watches) }
    }

    /// Unlike `armEverything`, this gives no rule a look that it would not have had.
    private mutating func setTimers(_ relevance: CompiledRelevance) {
        state.timers = TimerQueue()
        for device in program.devices.ids {
            if relevance.devices[device].matters { armStaleness(of: device) }
            state.timers[.switches(device)] = nextReview(of: device)
            let isReachable = state.devices[device].outage == nil
            let next = state.outboxes.next(for: device, isReachable: isReachable, at: steadyNow, hold: nil)
            if case .wait(let until) = next { state.timers[.retry(device)] = until }
        }
        for message in state.outboxes.messages.values where message.expires.isAhead(of: steadyNow) {
            armExpiry(of: message)
        }
        for id in program.derived.computed.ids {
            state.timers[.computed(id)] = world.scope().nextChange(
                of: program.derived.computed[id].definition.expression)
        }
        for run in state.runs.runs.values { state.timers[.run(run.id)] = run.due(in: world) }
        for rule in program.rules.ids where state.rules.isEnabled(rule) {
            switch program.rules[rule].rule.kind {
            case .when(let clause): setAlarmTimer(of: rule, clause)
            case .while(let clause): setWhileTimer(of: rule, clause, clause.lengths(in: world.scope()))
            }
        }
    }

    /// When `reviewSwitches` next has something to do.
    private func nextReview(of device: DeviceID) -> SteadyTime? {
        var due: SteadyTime?
        for id in program.switchIDs(of: device) {
            due = earlier(due, state.ledger[id].nextReview(of: program[id]))
            guard let ruling = GuardRuling(id, in: world) else { continue }
            if ruling.breach == nil {
                due = earlier(due, ruling.nextCheck)
            } else if isLeftOn(id) {
                due = earlier(due, state.ledger[id].nextCut ?? steadyNow)
            } else if state.outboxes.offs(for: device).contains(where: { !$0.isUrgent }) {
                due = steadyNow
            }
        }
        return due.map { max($0, steadyNow + .milliseconds(1)) }
    }
}
