import DriverKit
import RuleLanguage

// Writes the engine's state in the form that `SavedState` reads.
extension Engine {
    /// How soon what has changed since the last `writeChanges` or `writeSnapshot` must be stored.
    public var urgency: Urgency { changes.urgency }

    /// Whether changes are noted for `writeChanges`. Without a store, they would only pile up.
    public var tracksChanges: Bool {
        get { changes.isEnabled }
        set { changes.isEnabled = newValue }
    }

    /// Writes the entries that have changed, and starts noting changes afresh.
    public mutating func writeChanges(to json: inout JSONWriter) {
        Self.write("clock", savedClock, to: &json)
        for index in changes.devices where !world.devices[index].isRetired {
            Self.write("device/" + world.devices[index].name, world.devices[index].saved, to: &json)
        }
        for index in changes.rules { Self.write("rule/" + rules[index].rule.key, rules[index].saved, to: &json) }
        for id in changes.runs { Self.write("run/" + String(id), runs[id].map(saved), to: &json) }
        for id in changes.messages { Self.write("message/" + String(id), messages[id].map(saved), to: &json) }
        changes.clear()
    }

    /// Writes every entry, and starts noting changes afresh.
    public mutating func writeSnapshot(to json: inout JSONWriter) {
        forEachEntry { Self.write($0, $1, to: &json) }
        changes.clear()
    }

    var saved: SavedState {
        var state = SavedState()
        forEachEntry { state.entries[$0] = $1 }
        return state
    }

    private func forEachEntry(_ body: (String, Value) -> Void) {
        body("clock", savedClock)
        for device in world.devices where !device.isRetired { body("device/" + device.name, device.saved) }
        for rule in rules { if let entry = rule.saved { body("rule/" + rule.rule.key, entry) } }
        for id in runs.keys.sorted() { if let run = runs[id] { body("run/\(id)", saved(run)) } }
        for id in messages.keys.sorted() { if let message = messages[id] { body("message/\(id)", saved(message)) } }
    }

    private static func write(_ key: String, _ entry: Value?, to json: inout JSONWriter) {
        json.beginList()
        json.write(text: key)
        if let entry { json.write(entry) }
        json.endList()
        json.endLine()
    }

    private var savedClock: Value {
        .map(
            Fields(distinct: [
                ("now", Value(saving: world.now)), ("skew", .number(Double(world.skew))),
                ("born", Value(saving: world.born)),
                ("salt", Value(world.salt)), ("last_id", Value(lastID)), ("draws", Value(draws)),
                ("ready", .bool(isReady)),
            ]))
    }

    private func saved(_ run: Run) -> Value {
        var entry = run.savedProgress
        if let index = run.rule {
            entry["rule"] = .text(rules[index].rule.key)
            if run.ending == nil { entry["fingerprint"] = .text(rules[index].rule.fingerprint) }
        }
        return Value(saving: entry)
    }

    private func saved(_ outgoing: Outgoing) -> Value {
        let message = outgoing.envelope.message
        var entry: [Fields.Element] = [
            ("to", .text(outgoing.envelope.device)), ("send", .text(message.name)),
            ("with", Value.map(message.arguments).tagged),
            ("created", Value(saving: message.created)), ("sender", .text(outgoing.sender)),
        ]
        entry.reserveCapacity(12)
        func add(_ name: String, _ value: Value) { if value.isKnown { entry.append((name, value)) } }
        add("run", Value(outgoing.run))
        add("expires", Value(saving: outgoing.expires))
        add("attempts", Value(outgoing.attempts))
        add("retry_at", Value(saving: outgoing.retryAt))
        add("not_before", Value(saving: outgoing.notBefore))
        add("error", Value(outgoing.lastError))
        if outgoing.cause.rules.count > 1 { add("chain", outgoing.cause.saved) }
        if outgoing.mayHaveArrived { add("may_have_arrived", true) }
        if outgoing.isUrgent { add("urgent", true) }
        if let device = world.deviceIndex[outgoing.envelope.device], world.devices[device].outbox.inFlight == message.id
        {
            add("in_flight", true)
        }
        return .map(Fields(distinct: entry))
    }
}

extension Cause {
    var saved: Value { .list(rules.map(Value.text)) }
}
