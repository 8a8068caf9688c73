import DriverKit
import RuleLanguage

/// Every window of the home. Only readings move them, so their changes can always wait.
struct WindowTable: Sendable {
    private(set) var states = PerWindow<WindowState>()
    /// The windows whose recent slices have changed.
    private(set) var changes = ChangeSet<WindowID>()
    /// Those whose older slices have changed too. These are stored apart, as most readings leave them alone.
    private(set) var olderChanges = ChangeSet<WindowID>()

    init() {}

    init(_ states: PerWindow<WindowState>) { self.states = states }

    mutating func observe(_ value: Value, in id: WindowID, since time: SteadyTime, frame: WindowFrame) {
        let number = states[id].measure == .time ? value.bool.map { $0 ? 1.0 : 0.0 } : value.number
        mark(id, after: states[id].observe(number, since: time, in: frame))
    }

    mutating func countEvent(in id: WindowID, frame: WindowFrame) { mark(id, after: states[id].countEvent(in: frame)) }

    mutating func clearChanges() {
        changes.clear()
        olderChanges.clear()
    }

    private mutating func mark(_ id: WindowID, after growth: WindowState.Growth) {
        if growth != .none { changes.mark(id, .lazy) }
        if growth == .allSlices { olderChanges.mark(id, .lazy) }
    }
}
