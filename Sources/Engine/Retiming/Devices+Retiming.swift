import DriverKit
import RuleLanguage

// What a search keeps of devices and computed values.

extension DeviceState {
    /// Nil if it has nothing to forget, as after most moves.
    func keepingOnly(_ relevance: CompiledRelevance.Device) -> DeviceState? {
        let filled = relevance.ignoredSlots.filter { fields[$0] != FieldState() }
        let isNeedlesslySilent = isSilent && !relevance.matters
        guard !filled.isEmpty || !failures.isEmpty || isNeedlesslySilent else { return nil }
        var kept = self
        kept.failures = [:]
        for slot in filled { kept.fields[slot] = FieldState() }
        if isNeedlesslySilent { kept.isSilent = false }
        return kept
    }

    mutating func retime(_ relevance: CompiledRelevance.Device, _ retimer: inout Retimer) {
        guard relevance.matters else { return }
        if let length = definition.staleAfter, !isSilent {
            heard = heard ?? loaded
            retimer.visit(&heard, marks: [length], as: .timer)
        }
        retimer.visit(&onlineChanged, marks: relevance.onlineMarks)
        for field in relevance.fields {
            var reported = fields[field.slot].reported ?? loaded
            var changed = fields[field.slot].changed ?? loaded
            if fields[field.slot].isCurrent, let marks = field.marksUntilStale {
                retimer.visit(&reported, marks: marks, as: .timer)
            } else {
                retimer.visit(&reported, marks: field.ageMarks)
            }
            retimer.visit(&changed, marks: field.reading.changeMarks)
            guard retimer.isReplacing else { continue }
            fields[field.slot].reported = reported
            fields[field.slot].changed = changed
        }
    }

    func writeKey(_ relevance: CompiledRelevance.Device, to key: inout KeyWriter) {
        guard relevance.matters else { return }
        key.write(outage != nil)
        key.write(isSilent)
        for field in relevance.fields {
            let isCurrent = fields[field.slot].isCurrent
            let value = fields[field.slot].value
            key.write(isCurrent)
            if isCurrent || field.reading.isRemembered {
                key.write(value: value)
            } else if let firstRepeat = field.firstRepeat {
                key.write(value: value.isKnown ? value : firstRepeat)
            }
        }
    }
}

extension ComputedTable.Entry {
    mutating func retime(_ relevance: CompiledRelevance.Reading, _ retimer: inout Retimer) {
        workedOut = nil
        retimer.visit(&changed, marks: relevance.changeMarks)
    }

    func writeKey(_ relevance: CompiledRelevance.Reading, to key: inout KeyWriter) {
        key.write(value: value)
        if relevance.isRemembered { key.write(value: lastKnown) }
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
