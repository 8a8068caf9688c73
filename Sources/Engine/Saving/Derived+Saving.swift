import DriverKit
import RuleLanguage

// The stored forms of windows and computed values.

extension Engine {
    func addDerived(_ extent: SaveExtent, to entries: inout [SavedEntry]) {
        let derived = program.derived
        for id in extent == .changes ? Array(state.computed.changes.keys) : Array(derived.computed.ids) {
            let definition = derived.computed[id].definition
            let entry = state.computed.entries[id]
            let saved = Value.object([
                ("value", entry.lastKnown.tagged), ("changed", Value(saving: entry.changed)),
                ("fingerprint", .text(definition.fingerprint)),
            ])
            entries.append(SavedEntry(.computed(definition.name), saved))
        }
        for id in extent == .changes ? Array(state.windows.changes.keys) : Array(derived.windows.ids) {
            entries.append(SavedEntry(.window(derived.windows[id]), state.windows.states[id].savedRecent))
        }
        for id in extent == .changes ? Array(state.windows.olderChanges.keys) : Array(derived.windows.ids) {
            entries.append(SavedEntry(.slices(derived.windows[id]), state.windows.states[id].savedOlder))
        }
    }
}

extension ComputedTable {
    init(restoring saved: SavedState, in world: World) {
        self.init(
            world.program.derived.computed.map { compiled in
                let isInherited = world.canInherit(compiled.definition.reference, from: saved)
                let entry = isInherited ? saved[.computed(compiled.definition.name)] : .unknown
                return Entry(lastKnown: entry["value"].untagged, changed: entry["changed"].savedTime ?? world.now)
            })
    }
}

extension WindowTable {
    /// A window with a new span takes over from the saved one that reaches back just far enough, or else furthest.
    init(restoring saved: SavedState, in world: World) {
        let savedWindows = saved.all(.window).compactMap { Window(savedName: $0.name) }
        let spans = Dictionary(grouping: savedWindows) { Window($0.measure, of: $0.source, over: .today) }
        self.init(
            world.program.derived.windows.map { window in
                let kin = spans[Window(window.measure, of: window.source, over: .today), default: []]
                    .sorted { $0.span.reach < $1.span.reach }
                let nearest = kin.first { $0.span.reach >= window.span.reach } ?? kin.last
                guard let donor = kin.contains(window) ? window : nearest, world.canInherit(window.source, from: saved)
                else { return WindowState(window) }
                var state = WindowState(window, restoring: donor, from: saved, in: world.frame(of: window.span))
                if window.source.isComputed {
                    let fingerprint = world.program.ruleSet.computed[window.source.field]?.fingerprint
                    if saved[.computed(window.source.field)]["fingerprint"].text != fingerprint {
                        state.forgetBaseline()
                    }
                }
                return state
            })
    }
}

extension World {
    /// False if a device behind it has another driver now, or is no longer real or no longer simulated.
    fileprivate func canInherit(_ source: StateReference, from saved: SavedState) -> Bool {
        program.ruleSet.computed.devices(behind: source).allSatisfy { name in
            guard let device = program.deviceID(named: name), saved[.device(name)].isKnown else { return true }
            return program.devices[device].definition.canInherit(from: saved[.device(name)])
        }
    }
}

extension WindowState {
    fileprivate var savedRecent: Value? {
        guard let recent = Self.saved(slices[olderCount...]) else { return nil }
        return .object([("slices", recent), ("last_known", Value(measure == .increase ? lastKnown : nil))])
    }

    fileprivate var savedOlder: Value? { Self.saved(slices[..<olderCount]) }

    fileprivate init(_ window: Window, restoring donor: Window, from saved: SavedState, in frame: WindowFrame) {
        let recent = saved[.window(donor)]
        self.init(
            window, older: Self.slices(saved: saved[.slices(donor)]), recent: Self.slices(saved: recent["slices"]),
            lastKnown: recent["last_known"].number, isSameSpan: donor == window, in: frame)
    }

    private static func saved(_ slices: ArraySlice<Slice>) -> Value? {
        guard !slices.isEmpty else { return nil }
        let starts = [SteadyTime.origin] + slices.map(\.first)
        return .list(zip(slices, starts).map { $0.saved(after: $1) })
    }

    private static func slices(saved: Value) -> [Slice] {
        var slices: [Slice] = []
        for entry in saved.items {
            if let slice = Slice(saved: entry, after: slices.last?.first ?? .origin) { slices.append(slice) }
        }
        return slices
    }
}

extension WindowState.Slice {
    /// `[FIRST, LAST, VALUE, AMOUNT, KNOWN]`, in which each time counts from the one before it.
    fileprivate func saved(after previous: SteadyTime) -> Value {
        [
            .number(Double((first - previous).milliseconds)), .number(Double((last - first).milliseconds)),
            Value(value), Value(tally?.amount), Value(tally?.known),
        ]
    }

    fileprivate init?(saved: Value, after previous: SteadyTime) {
        guard let distance = saved[0].integer, let length = saved[1].integer else { return nil }
        let first = previous + .milliseconds(distance)
        // JSON has no form for an amount that has overflowed.
        let tally = saved[4].number.map { WindowState.Tally(amount: saved[3].number ?? .infinity, known: $0) }
        self.init(first: first, last: first + .milliseconds(length), tally: tally, value: saved[2].number)
    }
}

extension SteadyTime {
    fileprivate static let origin = SteadyTime(milliseconds: 0)
}

extension Window {
    /// Such as `avg_over/tank/temp/3600000`. It must never change.
    var savedName: String {
        let spanName = span.length.map { String($0.milliseconds) } ?? Span.today.description
        return "\(measure.rawValue)/\(source.device)/\(source.field)/\(spanName)"
    }

    fileprivate init?(savedName: String) {
        let parts = savedName.split(separator: "/").map(String.init)
        guard parts.count == 4, let measure = Measure(rawValue: parts[0]) else { return nil }
        let span = Int64(parts[3]).map { Span.last(.milliseconds($0)) } ?? .today
        self.init(measure, of: StateReference(device: parts[1], field: parts[2]), over: span)
    }
}

extension Window.Span {
    /// How far back it can look.
    fileprivate var reach: Duration { length ?? .seconds(86_400) }
}
