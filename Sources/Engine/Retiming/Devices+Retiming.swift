import DriverKit
import RuleLanguage

// What a search keeps of devices and computed values.

extension DeviceState {
    mutating func keepOnly(_ relevance: Relevance) {
        failures = [:]
        let kept = slots(in: relevance)
        for slot in fields.indices where !kept.contains(slot) && fields[slot] != FieldState() {
            fields[slot] = FieldState()
        }
        if !relevance.devices.contains(name) { isSilent = false }
    }

    mutating func retime(_ retimer: inout Retimer) {
        let relevance = retimer.relevance
        guard relevance.devices.contains(name) else { return }
        if let length = definition.staleAfter, !isSilent {
            heard = heard ?? loaded
            retimer.visit(&heard, marks: [length], as: .timer)
        }
        let online = StateReference(device: name, field: DeviceManifest.online.name)
        let onlineMarks = relevance.ageMarks[online, default: []].union(relevance.changeMarks[online] ?? [])
        retimer.visit(&onlineChanged, marks: onlineMarks.sorted())
        for slot in slots(in: relevance) {
            var ages = relevance.ageMarks[reference(to: slot)] ?? []
            let lifetime = expiry(of: slot) == nil ? nil : definition.staleAfter
            let mayGoStale = fields[slot].isCurrent && lifetime != nil
            // A mark must stay while a later one is to come, since that is counted from it.
            if let lifetime, mayGoStale || ages.contains(where: { $0 > lifetime }) { ages.insert(lifetime) }
            var reported = fields[slot].reported ?? loaded
            var changed = fields[slot].changed ?? loaded
            retimer.visit(&reported, marks: ages.sorted(), as: mayGoStale ? .timer : .plain)
            retimer.visit(&changed, marks: relevance.changeMarks[reference(to: slot)]?.sorted() ?? [])
            fields[slot].reported = reported
            fields[slot].changed = changed
        }
    }

    func writeKey(to key: inout KeyWriter) {
        guard key.relevance.devices.contains(name) else { return }
        key.write(outage != nil)
        key.write(isSilent)
        for slot in slots(in: key.relevance) {
            let field = fields[slot]
            key.write(field.isCurrent)
            if field.isCurrent || key.relevance.remembered.contains(reference(to: slot)) {
                key.write(value: field.value)
            }
        }
    }

    private func slots(in relevance: Relevance) -> [Int] {
        relevance.fieldNames[name]?.compactMap(slot).sorted() ?? []
    }

    private func reference(to slot: Int) -> StateReference {
        StateReference(device: name, field: definition.manifest.state[slot].name)
    }
}

extension ComputedTable.Entry {
    mutating func retime(_ reference: StateReference, _ retimer: inout Retimer) {
        workedOut = nil
        retimer.visit(&changed, marks: retimer.relevance.changeMarks[reference]?.sorted() ?? [])
    }

    func writeKey(of reference: StateReference, to key: inout KeyWriter) {
        key.write(value: value)
        if key.relevance.remembered.contains(reference) { key.write(value: lastKnown) }
    }
}

extension WindowTable {
    /// As if each source had long had its present value. A search cannot follow a window, and proves nothing with one.
    init(steadyIn world: World) {
        self.init(world.program.derived.windows.map(WindowState.init))
        for id in world.program.derived.windows.ids {
            let window = world.program.derived.windows[id]
            guard window.measure != .count else { continue }
            let frame = world.frame(of: window.span)
            observe(world.scope().state(window.source), in: id, since: frame.start - .seconds(1), frame: frame)
        }
    }
}
