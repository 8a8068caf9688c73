import DriverKit
import RuleLanguage

struct FieldState: Sendable, Equatable {
    /// The last known value. It outlives an outage, so that `changed` has something to compare with.
    var value = Value.unknown
    /// False from an outage, or from going stale, until the next report.
    var isCurrent = false
    /// The last live report.
    var reported: SteadyTime?
    var changed: SteadyTime?
    /// Who sent the message that the change confirmed.
    var setBy: String?
    /// A replayed reading that is too old to act on, kept for display.
    var retained = Value.unknown
}

/// How often one message of a device has failed within a minute.
struct FailureCount: Sendable {
    static let limit = 100
    static let period = Duration.seconds(60)

    var since: SteadyTime
    var count = 0
}

/// What is known of one device. Only the `DeviceTable` changes it.
struct DeviceState: Sendable {
    let definition: DeviceDefinition
    /// In the order of the manifest's state.
    var fields: [FieldState]

    /// Why the driver cannot reach it; nil while it can.
    var outage: String?
    /// Nothing has come from it for its `stale_after`. This blocks no message.
    var isSilent = false
    /// Its driver has not said yet whether it can be reached, so messages wait.
    var isConnecting = true
    /// A former device that Latch has let go of.
    var isReleased = false
    var loaded: SteadyTime
    var onlineChanged: SteadyTime
    /// The last live event.
    var heard: SteadyTime?
    /// By the names of its messages.
    var failures: [String: FailureCount] = [:]

    init(_ definition: DeviceDefinition, at now: SteadyTime) {
        self.definition = definition
        loaded = now
        onlineChanged = now
        fields = definition.manifest.state.map { FieldState(value: $0.initial, isCurrent: $0.initial.isKnown) }
    }

    var name: String { definition.name }
    var isOnline: Bool { outage == nil && !isSilent }

    func slot(of field: String) -> Int? {
        let state = definition.manifest.state
        return state.indices.first { state[$0].name == field }
    }

    /// Checks the age itself, because after a restart events come before the overdue timers have fired.
    func value(in slot: Int, at now: SteadyTime) -> Value {
        let isTrusted = isOnline || (!isSilent && definition.manifest.state[slot].isKnownOffline)
        guard fields[slot].isCurrent, isTrusted, !expiry(of: slot).isDue(by: now) else { return .unknown }
        return fields[slot].value
    }

    /// When the field goes stale, if it can.
    func expiry(of slot: Int) -> SteadyTime? {
        guard let length = definition.staleAfter, definition.manifest.state[slot].isMeasured else { return nil }
        return (fields[slot].reported ?? loaded) + length
    }

    var silenceDeadline: SteadyTime? { isSilent ? nil : definition.staleAfter.map { (heard ?? loaded) + $0 } }

    /// When a reading next goes stale, or the device falls silent.
    var nextExpiry: SteadyTime? {
        fields.indices.reduce(silenceDeadline) { due, slot in
            fields[slot].isCurrent ? earlier(due, expiry(of: slot)) : due
        }
    }

    func state(at now: SteadyTime) -> Fields {
        Fields(distinct: fields.indices.map { (definition.manifest.state[$0].name, value(in: $0, at: now)) })
    }
}
