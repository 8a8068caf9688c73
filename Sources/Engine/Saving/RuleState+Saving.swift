import DriverKit
import RuleLanguage

extension RuleState {
    var hasSavedState: Bool {
        enabledOverride != nil || phase != .idle || !lanes.isEmpty || !alarms.isEmpty || lastFired != nil
    }

    /// Nil if there is nothing to remember. Its runs are entries of their own.
    var saved: Value? {
        guard hasSavedState else { return nil }
        let lanes = lanes.filter { !$0.value.queue.isEmpty || $0.value.coolsUntil != nil }.sorted { $0.key < $1.key }
        var entry: Fields = ["enabled": Value(enabledOverride), "last_fired": Value(saving: lastFired)]
        if let lapsBannedUntil { entry["laps_banned_until"] = Value(saving: lapsBannedUntil) }
        if phase != .idle || lanes.contains(where: { !$0.value.queue.isEmpty }) {
            entry["fingerprint"] = .text(rule.fingerprint)
        }
        switch phase {
        case .idle: break
        case .holding(let since): entry["holding_since"] = Value(saving: since)
        case .active(let since, let lastRun, let lingeringSince):
            entry["active_since"] = Value(saving: since)
            entry["last_run"] = Value(saving: lastRun)
            entry["lingering_since"] = Value(saving: lingeringSince)
        }
        if !lanes.isEmpty { entry["lanes"] = .list(lanes.map { $0.value.saved(key: $0.key) }) }
        if case .when(let clause) = rule.kind, !alarms.isEmpty {
            entry["alarms"] = .list(
                alarms.map {
                    [
                        "trigger": .text(clause.triggers[$0.trigger].text), "due": Value(saving: $0.due),
                        "last_fired": Value(saving: $0.lastFired),
                    ]
                })
        }
        return Value(saving: entry)
    }

    /// An edit keeps cooldowns and unchanged schedules, and drops the phase and the queue.
    ///
    /// - Returns: How many queued triggers were dropped.
    mutating func restore(_ entry: Value) -> Int {
        enabledOverride = entry["enabled"].bool == rule.isEnabled ? nil : entry["enabled"].bool
        lastFired = entry["last_fired"].savedInstant
        lapsBannedUntil = entry["laps_banned_until"].savedInstant
        let carriesOn = isEnabled && entry["fingerprint"].text.map { $0 == rule.fingerprint } == true
        if carriesOn, let since = entry["holding_since"].savedInstant { phase = .holding(since: since) }
        if carriesOn, let since = entry["active_since"].savedInstant {
            phase = .active(
                since: since, lastRun: entry["last_run"].savedInstant ?? since,
                lingeringSince: entry["lingering_since"].savedInstant)
        }
        guard case .when(let clause) = rule.kind else { return 0 }
        var dropped = 0
        for lane in entry["lanes"].items {
            let queue = lane["queue"].items.map {
                Start(
                    event: $0["event"].untagged, cause: Cause(rules: $0["chain"].items.compactMap(\.text)),
                    text: $0["text"].text ?? "",
                    isScheduled: $0["scheduled"] == true)
            }
            let coolsUntil = clause.cooldown == nil ? nil : lane["cools_until"].savedInstant
            lanes[lane["key"].text ?? ""] = Lane(queue: carriesOn ? queue : [], coolsUntil: coolsUntil)
            if carriesOn { load += queue.count } else { dropped += queue.count }
        }
        for slot in alarms.indices {
            let name = clause.triggers[alarms[slot].trigger].text
            guard let saved = entry["alarms"].items.first(where: { $0["trigger"].text == name }) else { continue }
            (alarms[slot].due, alarms[slot].lastFired) = (saved["due"].savedInstant, saved["last_fired"].savedInstant)
        }
        return dropped
    }
}

extension RuleState.Lane {
    fileprivate func saved(key: String) -> Value {
        let queue = queue.map {
            [
                "event": $0.event.tagged, "text": .text($0.text), "scheduled": .bool($0.isScheduled),
                "chain": $0.cause.saved,
            ] as Value
        }
        return ["key": .text(key), "cools_until": Value(saving: coolsUntil), "queue": .list(queue)]
    }
}
