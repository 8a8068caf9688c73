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
        write(devices: changes.devices, rules: changes.rules, runs: changes.runs, messages: changes.messages, to: &json)
        changes.clear()
    }

    /// Writes every entry, and starts noting changes afresh.
    public mutating func writeSnapshot(to json: inout JSONWriter) {
        writeEverything(to: &json)
        changes.clear()
    }

    var saved: SavedState {
        var (json, state) = (JSONWriter(), SavedState())
        writeEverything(to: &json)
        try? state.apply(json.bytes)
        return state
    }

    private func writeEverything(to json: inout JSONWriter) {
        let withState = rules.indices.filter { rules[$0].hasSavedState }
        write(
            devices: world.devices.indices, rules: withState, runs: runs.keys.sorted(),
            messages: messages.keys.sorted(), to: &json)
    }

    private func write(
        devices: some Sequence<Int>, rules indices: some Sequence<Int>, runs runIDs: some Sequence<Int>,
        messages messageIDs: some Sequence<Int>, to json: inout JSONWriter
    ) {
        func line(_ key: String, _ writeEntry: (inout JSONWriter) -> Void) {
            json.beginList()
            json.write(text: key)
            writeEntry(&json)
            json.endList()
            json.endLine()
        }
        line("clock", writeClock)
        for index in devices where !world.devices[index].isRetired {
            line("device/" + world.devices[index].name) { $0.write(world.devices[index].saved) }
        }
        for index in indices {
            line("rule/" + rules[index].rule.key) { if let entry = rules[index].saved { $0.write(entry) } }
        }
        for id in runIDs { line("run/" + String(id)) { if let run = runs[id] { $0.write(saved(run)) } } }
        for id in messageIDs {
            line("message/" + String(id)) { if let outgoing = messages[id] { write(outgoing, to: &$0) } }
        }
    }

    // The clock and messages are in nearly every commit, so they go straight to JSON.

    private func writeClock(to json: inout JSONWriter) {
        json.beginObject()
        json.member("now", integer: world.now.milliseconds)
        json.member("skew", integer: world.skew)
        json.member("born", integer: world.born.milliseconds)
        json.member("salt", Value(world.salt))
        json.member("last_id", Value(lastID))
        json.member("draws", Value(draws))
        json.member("ready", .bool(isReady))
        json.endObject()
    }

    private func write(_ outgoing: Outgoing, to json: inout JSONWriter) {
        json.beginObject()
        json.member("to", text: outgoing.envelope.device)
        json.member("send", text: outgoing.name)
        json.member("with", Value.map(outgoing.envelope.message.arguments).tagged)
        json.member("created", integer: outgoing.envelope.message.created.milliseconds)
        json.member("sender", text: outgoing.sender)
        json.member("attempts", integer: Int64(outgoing.attempts))
        if let run = outgoing.run { json.member("run", integer: Int64(run)) }
        if let time = outgoing.expires { json.member("expires", integer: time.milliseconds) }
        if let time = outgoing.retryAt { json.member("retry_at", integer: time.milliseconds) }
        if let time = outgoing.notBefore { json.member("not_before", integer: time.milliseconds) }
        if let error = outgoing.lastError { json.member("error", text: error) }
        if outgoing.cause.rules.count > 1 { json.member("chain", outgoing.cause.saved) }
        if outgoing.mayHaveArrived { json.member("may_have_arrived", true) }
        if outgoing.isUrgent { json.member("urgent", true) }
        if world.deviceIndex[outgoing.envelope.device].map({ world.devices[$0].outbox.inFlight }) == outgoing.id {
            json.member("in_flight", true)
        }
        json.endObject()
    }

    private func saved(_ run: Run) -> Value {
        var entry = run.savedProgress
        if let index = run.rule {
            entry["rule"] = .text(rules[index].rule.key)
            if run.ending == nil { entry["fingerprint"] = .text(rules[index].rule.fingerprint) }
        }
        return Value(saving: entry)
    }
}

extension Cause {
    var saved: Value { .list(rules.map(Value.text)) }
}
