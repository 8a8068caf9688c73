import DriverKit
import RuleLanguage

/// What one input meant: the occurrences that triggers hear, and the fields whose conditions need another look.
struct Changes {
    var chain: CausalChain
    var occurrences: [Occurrence] = []
    var topics: [Topic] = []
    /// Whether windows and computed values have taken them in.
    var isDerivedFrom = false

    mutating func add(_ occurrence: Occurrence) {
        topics.append(occurrence.topic)
        occurrences.append(occurrence)
    }
}

// How events change devices' state, and who is told.
extension Engine {
    /// An event from a driver, a file or the API.
    mutating func receive(_ event: Event) {
        if event.from == Host.name {
            announce(event, from: .host, isDerived: false, state.loops.newChain())
            return
        }
        guard let device = activeDevice(named: event.from) else { return }
        let confirmed = event.isEcho ? state.outboxes.lastSent(to: device) : nil
        var changes = Changes(chain: confirmed?.chain ?? state.loops.newChain())
        if program.devices[device].definition.manifest.isMadeByLatch(event.name) {
            announce(event, from: device, isDerived: false, changes.chain)
            return
        }
        isAmidReport = true
        switch event.name {
        case Event.online: markOnline(device, by: event, &changes)
        case Event.offline: markOffline(device, by: event, &changes)
        default: takeReport(event, from: device, sender: event.isEcho ? confirmed?.sender.name ?? "" : nil, &changes)
        }
        isAmidReport = false
        notifyListeners(of: changes)
        if state.outboxes.count(for: device) > 0 { dispatchNext(to: device) }
    }

    /// Tells the rules of an event that says nothing about a device's state or its being alive.
    mutating func announce(_ event: Event, from device: DeviceID, isDerived: Bool, _ chain: CausalChain) {
        record(.event(event, isDerived: isDerived))
        var changes = Changes(chain: chain)
        if (device == .host && event.name != Host.start) || event.name == Event.stuck { changes.chain.isAlarm = true }
        add(event, from: device, to: &changes)
        notifyListeners(of: changes)
    }

    /// Applies a message that sets state held by Latch. The rules hear of it once the run that sent it pauses.
    mutating func applyOwnState(setBy message: PendingMessage) {
        var changes = Changes(chain: message.chain)
        for (name, value) in message.arguments {
            guard let slot = state.devices[message.device].slot(of: name) else { continue }
            set(slot, of: message.device, to: value, isLive: true, sender: message.sender.name, &changes)
        }
        armStaleness(of: message.device)
        if !changes.topics.isEmpty { notifyLater(of: changes) }
    }

    /// Listeners hear once the present work is done, but what they may read is up to date at once.
    mutating func notifyLater(of changes: Changes) {
        var changes = changes
        derive(from: &changes)
        work.append(.notify(changes))
    }

    /// Tells guards, then waiting runs, then rules in their written order.
    mutating func notifyListeners(of changes: Changes) {
        var changes = changes
        derive(from: &changes)
        let audience = listeners(to: changes.topics)
        // Every `if` is judged before any run starts, so that two rules for one event see the same state.
        var starts: [(rule: RuleID, start: RunStart)] = []
        for case .rule(let rule) in audience {
            guard case .when(let clause) = program.rules[rule].rule.kind else { continue }
            for occurrence in changes.occurrences {
                guard let start = evaluateTrigger(occurrence, of: rule, clause, chain: changes.chain) else { continue }
                if !ignoresAsSingle(start, of: rule, clause) { starts.append((rule, start)) }
            }
            guard program.rules[rule].followsState else { continue }
            for start in reviewTriggers(of: rule, clause, after: changes) {
                if !ignoresAsSingle(start, of: rule, clause) { starts.append((rule, start)) }
            }
        }
        if program.hasPromises { sightWatchers(among: &starts) }
        var pending = starts[...]
        for listener in audience {
            switch listener {
            case .guards(let device): reviewSwitches(of: device)
            case .run(let id): resume(id, hearing: changes)
            case .rule(let rule):
                switch program.rules[rule].rule.kind {
                case .while(let clause): updateWhileRule(rule, clause, chain: changes.chain)
                case .when(let clause):
                    while pending.first?.rule == rule { applyMode(pending.removeFirst().start, of: rule, clause) }
                }
            }
        }
    }

    /// Nil for a name that the home does not have, or has let go of.
    func activeDevice(named name: String) -> DeviceID? {
        program.deviceID(named: name).flatMap { state.devices[$0].isReleased ? nil : $0 }
    }

    func hasListeners(_ topic: Topic) -> Bool {
        program.listeners(to: topic) != nil || state.runs.listeners(to: topic) != nil
            || program.derived.followers(of: topic) != nil
    }

    private func listeners(to topics: [Topic]) -> [Listener] {
        var audience: [Listener] = []
        for topic in topics {
            if let fixed = program.listeners(to: topic) { audience = audience.isEmpty ? fixed : audience + fixed }
            if let runs = state.runs.listeners(to: topic) { audience += runs.map(Listener.run) }
        }
        let isInOrder = zip(audience, audience.dropFirst()).allSatisfy { $0 < $1 }
        return isInOrder ? audience : Set(audience).sorted()
    }

    private func add(_ event: Event, from device: DeviceID, to changes: inout Changes) {
        let topic = Topic(device: device, kind: .event, name: event.name)
        guard hasListeners(topic) else { return }
        changes.add(Occurrence(topic, from: event.from, isEcho: event.isEcho, fields: event.fields))
    }

    private func addChange(of topic: Topic, from old: Value, to new: Value, isEcho: Bool, to changes: inout Changes) {
        // The listener may be a `wait_for` that the sending run has yet to reach.
        guard isEcho || hasListeners(topic) else { return }
        let values = Fields(distinct: [("old", old), ("new", new)])
        changes.add(Occurrence(topic, from: program.devices[topic.device].name, isEcho: isEcho, fields: values))
    }

    // MARK: Online and offline

    /// A replayed `online` is the driver saying that it has a connection; a live one is the device itself.
    private mutating func markOnline(_ device: DeviceID, by event: Event, _ changes: inout Changes) {
        let isAlive = !event.isReplayed
        let hasWork = state.outboxes.count(for: device) > 0 || state.ledger.hasDebts(to: device)
        if state.devices[device].outage != nil || isAlive || hasWork { record(.event(event, isDerived: false)) }
        // A device that has never been heard has no other way of showing that it is back.
        let isFromDevice = isAlive || state.devices[device].heard == nil
        if isAlive { state.devices.markAlive(device, at: steadyNow) }
        state.devices.markConnected(device)
        setLink(
            of: device, outage: nil, isSilent: state.devices[device].isSilent && !isAlive, isRecorded: true, &changes)
        state.outboxes.retryNow(device)
        tellSwitches(of: device, .returned(isFromDevice: isFromDevice))
    }

    private mutating func markOffline(_ device: DeviceID, by event: Event, _ changes: inout Changes) {
        let reason = event.fields["reason"].text ?? "unreachable"
        if state.devices[device].outage != reason {
            record(.event(Event(Event.offline, from: event.from, fields: ["reason": .text(reason)]), isDerived: false))
        }
        state.devices.markConnected(device)
        setLink(of: device, outage: reason, isSilent: state.devices[device].isSilent, isRecorded: true, &changes)
    }

    /// - Returns: Whether the device was offline until now.
    private mutating func markAlive(_ device: DeviceID, _ changes: inout Changes) -> Bool {
        state.devices.markAlive(device, at: steadyNow)
        state.devices.markConnected(device)
        guard !state.devices[device].isOnline else { return false }
        setLink(of: device, outage: nil, isSilent: false, isRecorded: false, &changes)
        state.outboxes.retryNow(device)
        return true
    }

    /// - Parameter isRecorded: Whether the journal has the event that caused this already.
    private mutating func setLink(
        of device: DeviceID, outage: String?, isSilent: Bool, isRecorded: Bool, _ changes: inout Changes
    ) {
        let change = state.devices.setLink(of: device, outage: outage, isSilent: isSilent, at: steadyNow)
        armStaleness(of: device)
        guard let change else { return }
        let definition = program.devices[device].definition
        let isOnline = change == .cameOnline
        changes.topics += definition.manifest.state.map { Topic(device: device, kind: .field, name: $0.name) }
        let fields: Fields = isOnline ? [:] : ["reason": .text(outage ?? "stale")]
        let event = Event(isOnline ? Event.online : Event.offline, from: definition.name, fields: fields)
        if !isRecorded { record(.event(event, isDerived: true)) }
        add(event, from: device, to: &changes)
        let online = Topic(device: device, kind: .field, name: DeviceManifest.online.name)
        addChange(of: online, from: .bool(!isOnline), to: .bool(isOnline), isEcho: false, to: &changes)
        if !isOnline { tellSwitches(of: device, .wentOffline(isStale: outage == nil)) }
    }

    // MARK: State

    /// - Parameter sender: Whose message the event confirms; nil if it is no echo.
    private mutating func takeReport(_ event: Event, from device: DeviceID, sender: String?, _ changes: inout Changes) {
        if detail > .brief { record(.event(event, isDerived: false)) }
        let isLive = !event.isReplayed
        let hasReturned = isLive && !keepsOffline(event, from: device) && markAlive(device, &changes)
        for (name, reported) in event.fields {
            guard let slot = state.devices[device].slot(of: name) else { continue }
            // State that Latch holds is already ahead of the echo of an earlier `set`.
            if event.isEcho, isAboutToSet(name, of: device) { continue }
            let value = (try? program.devices[device].definition.manifest.state[slot].accept(reported)) ?? .unknown
            if let isOn = value.bool { tellSwitches(of: device, that: name, is: isOn, by: event) }
            if !isLive, state.devices[device].expiry(of: slot) != nil {
                state.devices.retain(value, in: slot, of: device)
            } else {
                set(slot, of: device, to: value, isLive: isLive, sender: sender, &changes)
            }
        }
        armStaleness(of: device)
        guard isLive else { return }
        add(event, from: device, to: &changes)
        guard state.ledger.hasDebts(to: device) else { return }
        if hasReturned {
            tellSwitches(of: device, .returned(isFromDevice: true))
        } else if !event.isEcho {
            tellSwitches(of: device, .heard)
        }
    }

    private mutating func set(
        _ slot: Int, of device: DeviceID, to value: Value, isLive: Bool, sender: String?, _ changes: inout Changes
    ) {
        let name = program.devices[device].definition.manifest.state[slot].name
        let topic = Topic(device: device, kind: .field, name: name)
        if let old = state.devices.set(slot, of: device, to: value, isLive: isLive, sender: sender, at: steadyNow) {
            addChange(of: topic, from: old, to: value, isEcho: sender != nil, to: &changes)
        } else {
            changes.topics.append(topic)
        }
    }

    private func keepsOffline(_ event: Event, from device: DeviceID) -> Bool {
        guard state.devices[device].outage != nil else { return false }
        return program.devices[device].definition.manifest.event(event.name)?.keepsOffline == true
    }

    private func isAboutToSet(_ field: String, of device: DeviceID) -> Bool {
        guard let setter = program.devices[device].definition.manifest.messages.first(where: \.setsState) else {
            return false
        }
        return state.outboxes.contains(for: device) { $0.name == setter.name && $0.arguments.has(field) }
    }

    // MARK: Staleness

    /// A timer that is set stays: reports only push the deadline back, and it sets itself again when it fires early.
    mutating func armStaleness(of device: DeviceID) {
        guard program.devices[device].definition.staleAfter != nil, state.isReady,
            state.timers[.staleness(device)] == nil
        else { return }
        state.timers[.staleness(device)] = state.devices[device].nextExpiry
    }

    mutating func expireReadings(of device: DeviceID) {
        let before = state.devices[device]
        guard !before.isReleased else { return }
        var changes = Changes(chain: state.loops.newChain())
        var expired = Fields()
        isAmidReport = true
        for (slot, field) in before.definition.manifest.state.enumerated() {
            guard before.fields[slot].isCurrent, before.expiry(of: slot).isDue(by: steadyNow) else { continue }
            set(slot, of: device, to: .unknown, isLive: false, sender: nil, &changes)
            expired[field.name] = .unknown
        }
        if before.silenceDeadline.isDue(by: steadyNow) {
            setLink(of: device, outage: before.outage, isSilent: true, isRecorded: false, &changes)
        } else if !expired.isEmpty {
            record(.event(Event(Event.state, from: before.name, fields: expired), isDerived: true))
        }
        isAmidReport = false
        armStaleness(of: device)
        notifyListeners(of: changes)
    }
}
