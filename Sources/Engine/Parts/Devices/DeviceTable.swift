import DriverKit
import RuleLanguage

/// The devices' readings, and whether each can be reached.
struct DeviceTable: Sendable {
    enum LinkChange { case cameOnline, wentOffline }

    /// Whether the rules hear of a failure.
    enum FailureRuling {
        case announce
        /// The first past the limit. No more are announced until then.
        case limitReached(until: SteadyTime)
        case silence
    }

    private(set) var states: PerDevice<DeviceState>
    private(set) var changes = ChangeSet<DeviceID>()

    init(_ states: PerDevice<DeviceState>) { self.states = states }

    subscript(device: DeviceID) -> DeviceState {
        _read { yield states[device] }
    }

    mutating func markConnected(_ device: DeviceID) { states[device].isConnecting = false }

    /// Something live has come from the device.
    mutating func markAlive(_ device: DeviceID, at now: SteadyTime) {
        let isFirst = self[device].heard == nil
        states[device].heard = now
        if isFirst || self[device].definition.staleAfter != nil { changes.mark(device, .lazy) }
    }

    /// - Returns: Nil if the device is as online, or as offline, as it was.
    mutating func setLink(of device: DeviceID, outage: String?, isSilent: Bool, at now: SteadyTime) -> LinkChange? {
        guard self[device].outage != outage || self[device].isSilent != isSilent else { return nil }
        let wasOnline = self[device].isOnline
        states[device].outage = outage
        states[device].isSilent = isSilent
        changes.mark(device)
        guard self[device].isOnline != wasOnline else { return nil }
        states[device].onlineChanged = now
        guard wasOnline else { return .cameOnline }
        if !self[device].definition.options.keepsState {
            for (slot, field) in self[device].definition.manifest.state.enumerated() where !field.isKnownOffline {
                states[device].fields[slot].isCurrent = false
            }
        }
        return .wentOffline
    }

    /// - Parameters:
    ///   - slot: The field's place in the manifest.
    ///   - device: Whose field it is.
    ///   - value: Unknown if the device has no valid reading.
    ///   - isLive: Whether it counts as fresh.
    ///   - sender: Whose message this confirms; nil if it is no echo.
    ///   - now: The time.
    /// - Returns: The last known value, if the new one differs from it.
    mutating func set(
        _ slot: Int, of device: DeviceID, to value: Value, isLive: Bool, sender: String?, at now: SteadyTime
    ) -> Value? {
        let old = self[device].fields[slot]
        var new = old
        new.isCurrent = value.isKnown
        if value.isKnown, isLive {
            new.reported = now
            new.retained = .unknown
        }
        let isChange = value.isKnown && value != old.value
        if isChange {
            new.value = value
            new.changed = now
            new.setBy = sender
        }
        states[device].fields[slot] = new
        let isDrift = !isChange || (self[device].definition.manifest.state[slot].isMeasured && value.number != nil)
        let canWait = isDrift && old.isCurrent == new.isCurrent && sender == nil
        changes.mark(device, canWait ? .lazy : .prompt)
        return isChange && old.value.isKnown ? old.value : nil
    }

    /// Keeps a replayed reading that is too old to act on.
    mutating func retain(_ value: Value, in slot: Int, of device: DeviceID) {
        states[device].fields[slot].retained = value
    }

    /// A rule might answer each failure with two messages that fail in turn. Since an expiry is a wait, that is never
    /// cut as a loop, and only this limit keeps it from doubling without end.
    mutating func countFailure(of message: String, to device: DeviceID, at now: SteadyTime) -> FailureRuling {
        var failures = self[device].failures.filter { now < $0.value.since + FailureCount.period }
        var counted = failures[message] ?? FailureCount(since: now)
        guard counted.count <= FailureCount.limit else { return .silence }
        counted.count += 1
        failures[message] = counted
        states[device].failures = failures
        changes.mark(device)
        return counted.count <= FailureCount.limit
            ? .announce : .limitReached(until: counted.since + FailureCount.period)
    }

    mutating func release(_ device: DeviceID) {
        states[device].isReleased = true
        states[device].isConnecting = false
        changes.mark(device)
    }

    /// For a search, which stores nothing.
    mutating func replace(_ device: DeviceID, with state: DeviceState) { states[device] = state }

    mutating func clearChanges() { changes.clear() }
}
