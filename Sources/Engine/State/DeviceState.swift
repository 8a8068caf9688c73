import DriverKit
import RuleLanguage

struct FieldState {
    /// The last known value. It outlives an outage, so that `changed` has something to compare with.
    var value = Value.unknown
    /// False from an outage, or from going stale, until the next report.
    var isCurrent = false
    /// The last live report.
    var reported: Instant?
    var changed: Instant?
    /// Who sent the message that the change confirmed.
    var setBy: String?
    /// A replayed reading that is too old to act on, kept for display.
    var retained = Value.unknown
}

struct DeviceState {
    let definition: DeviceDefinition
    /// In the order of the manifest's state.
    var fields: [FieldState]
    var guards: [GuardState]
    var outbox = Outbox()

    /// Why the driver cannot reach it; nil while it can.
    var outage: String?
    /// Nothing has come from it for its `stale_after`. This blocks no message.
    var isSilent = false
    /// Its driver has not said yet whether it can be reached, so messages wait.
    var isConnecting = true
    /// It is no longer in the home's files, and stays only until what is owed to it has gone out.
    var isRetired = false
    /// The messages that have switched it on and not off again, as far as this engine has seen.
    var leftOn: Set<String> = []
    var loaded: Instant
    var onlineChanged: Instant
    /// The last live event.
    var heard: Instant?
    /// The last message that went to it, which an echo confirms.
    var lastSent: (sender: String, cause: Cause)?
    /// By the names of its messages.
    var failures: [String: FailureCount] = [:]

    init(_ definition: DeviceDefinition, at now: Instant) {
        self.definition = definition
        (loaded, onlineChanged) = (now, now)
        fields = definition.manifest.state.map { FieldState(value: $0.initial, isCurrent: $0.initial.isKnown) }
        guards = definition.guards.map(GuardState.init)
    }

    var name: String { definition.name }
    var isOnline: Bool { outage == nil && !isSilent }

    func slot(of field: String) -> Int? {
        let state = definition.manifest.state
        return state.indices.first { state[$0].name == field }
    }

    /// Checks the age itself, because after a restart events come before the overdue timers have fired.
    func value(in slot: Int, at now: Instant) -> Value {
        guard fields[slot].isCurrent, isOnline, expiry(of: slot).map({ now < $0 }) != false else { return .unknown }
        return fields[slot].value
    }

    /// When the field goes stale, if it can.
    func expiry(of slot: Int) -> Instant? {
        guard let length = definition.staleAfter, definition.manifest.state[slot].isMeasured else { return nil }
        return (fields[slot].reported ?? loaded) + length
    }

    var silenceDeadline: Instant? { isSilent ? nil : definition.staleAfter.map { (heard ?? loaded) + $0 } }

    func state(at now: Instant) -> Fields {
        Fields(distinct: fields.indices.map { (definition.manifest.state[$0].name, value(in: $0, at: now)) })
    }
}
