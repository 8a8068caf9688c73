import DriverKit

/// Where each switch stands, and which are owed an `on: false`. Guards, reloads, repeats and status read this and
/// nothing else.
struct SwitchLedger: Sendable {
    private(set) var states: PerDevice<[SwitchState]>
    private(set) var changes = ChangeSet<DeviceID>()

    init(_ states: PerDevice<[SwitchState]>) { self.states = states }

    subscript(id: SwitchID) -> SwitchState {
        _read { yield states[id.device][id.index] }
    }

    func hasDebts(to device: DeviceID) -> Bool { states[device].contains(where: \.hasDebts) }

    /// - Returns: Whether anything changed.
    mutating func apply(
        _ input: SwitchInput, to id: SwitchID, _ compiled: CompiledSwitch, isOnline: Bool, at now: SteadyTime
    ) -> Bool {
        let before = self[id]
        states[id.device][id.index].apply(input, to: compiled, isOnline: isOnline, at: now)
        guard self[id] != before else { return false }
        changes.mark(id.device)
        return true
    }

    mutating func review(_ id: SwitchID, _ compiled: CompiledSwitch, at now: SteadyTime) -> [SwitchState.Action] {
        guard self[id].isStuck || self[id].hasDebts else { return [] }
        return update(id) { $0.review(compiled, at: now) }
    }

    /// - Returns: The arguments of each `on: false` to send.
    mutating func cut(_ id: SwitchID, _ compiled: CompiledSwitch, at now: SteadyTime) -> [Fields] {
        update(id) { $0.cut(compiled, at: now) }
    }

    /// Someone else answers for the switch from now on, or nobody does.
    mutating func forget(_ id: SwitchID) {
        update(id) { state in
            let wasStuck = state.isStuck
            state = SwitchState()
            state.isStuck = wasStuck
        }
    }

    /// For a search, which stores nothing.
    mutating func replace(_ id: SwitchID, with state: SwitchState) { states[id.device][id.index] = state }

    mutating func clearChanges() { changes.clear() }

    private mutating func update<Result>(_ id: SwitchID, _ change: (inout SwitchState) -> Result) -> Result {
        let before = self[id]
        let result = change(&states[id.device][id.index])
        if self[id] != before { changes.mark(id.device) }
        return result
    }
}
