import DriverKit
import RuleLanguage

extension DeviceState {
    var saved: Value {
        let state = zip(definition.manifest.state, fields).compactMap { field, state -> Fields.Element? in
            guard state.reported != nil || state.changed != nil || state.isCurrent != field.initial.isKnown else {
                return nil
            }
            let entry: Fields = [
                "value": state.value.tagged, "current": .bool(state.isCurrent),
                "reported": Value(saving: state.reported),
                "changed": Value(saving: state.changed), "set_by": Value(state.setBy),
            ]
            return (field.name, Value(saving: entry))
        }
        let guards = guards.map { ($0.limits.message, $0.saved) as Fields.Element }
        let failures = failures.sorted { $0.key < $1.key }.map {
            ($0.key, ["since": Value(saving: $0.value.since), "count": Value($0.value.count)]) as Fields.Element
        }
        return Value(
            saving: Fields(distinct: [
                ("driver", .text(definition.driver.name)), ("simulated", definition.isSimulated ? true : .unknown),
                ("loaded", Value(saving: loaded)), ("heard", Value(saving: heard)),
                ("online_changed", Value(saving: onlineChanged == loaded ? nil : onlineChanged)),
                ("outage", Value(outage)),
                ("silent", isSilent ? true : .unknown),
                ("state", state.isEmpty ? .unknown : .map(Fields(distinct: state))),
                ("guards", guards.isEmpty ? .unknown : .map(Fields(distinct: guards))),
                ("failures", failures.isEmpty ? .unknown : .map(Fields(distinct: failures))),
            ]))
    }

    /// Takes over what still fits the device's definition. Made-up readings never pass for real ones, so nothing
    /// carries over to another driver or across a change of `simulate`.
    mutating func restore(_ entry: Value) {
        guard entry["driver"].text == definition.driver.name, (entry["simulated"] == true) == definition.isSimulated
        else { return }
        loaded = entry["loaded"].savedInstant ?? loaded
        heard = entry["heard"].savedInstant
        onlineChanged = entry["online_changed"].savedInstant ?? loaded
        outage = entry["outage"].text
        isSilent = entry["silent"] == true && definition.staleAfter != nil
        for (slot, field) in definition.manifest.state.enumerated() {
            let saved = entry["state"][field.name]
            guard saved.isKnown, let value = try? field.type.accept(saved["value"].untagged) else { continue }
            fields[slot] = FieldState(
                value: value, isCurrent: saved["current"] == true, reported: saved["reported"].savedInstant,
                changed: saved["changed"].savedInstant, setBy: saved["set_by"].text)
        }
        for slot in guards.indices { guards[slot].restore(entry["guards"][guards[slot].limits.message]) }
        for (message, counted) in entry["failures"].map ?? [:] {
            failures[message] = counted["since"].savedInstant.map {
                FailureCount(since: $0, count: counted["count"].integer ?? 0)
            }
        }
    }
}

extension GuardState {
    fileprivate var saved: Value {
        Value(
            saving: [
                "on_since": Value(saving: onSince), "on": .list(switchedOn.map { Value.map($0).tagged }),
                "confirmed": .bool(isConfirmed), "started_by": Value(startedBy), "off_since": Value(saving: offSince),
                "retry_at": Value(saving: retryAt),
                "spells": .list(spells.map { [Value(saving: $0.start), Value(saving: $0.end)] }),
            ] as Fields)
    }

    fileprivate mutating func restore(_ entry: Value) {
        (onSince, offSince) = (entry["on_since"].savedInstant, entry["off_since"].savedInstant)
        (isConfirmed, startedBy) = (entry["confirmed"] == true, entry["started_by"].integer)
        switchedOn = entry["on"].items.map(\.savedFields)
        retryAt = entry["retry_at"].savedInstant
        spells = entry["spells"].items.compactMap { spell in
            guard let start = spell[0].savedInstant, let end = spell[1].savedInstant else { return nil }
            return (start, end)
        }
    }
}
