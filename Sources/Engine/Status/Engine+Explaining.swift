import DriverKit
import RuleLanguage

extension Engine {
    /// "`not house.night` was false (house.night = true since 23:10, set by 'Bedtime')". Empty at `Detail.brief`.
    func explain(
        _ expression: Expression, _ result: Value, _ variables: Fields = [:], suffix: String = "",
        tense: String = "was",
        always: Bool = false
    ) -> String {
        guard detail > .brief || always else { return "" }
        let readings = expression.readings(in: scope(variables, draw: draws))
        var parts: [String] = []
        parts.reserveCapacity(8 + 5 * readings.count)
        parts += ["`", expression.source, "` ", tense, " ", result.brief(), suffix]
        for (position, reading) in readings.enumerated() {
            let since = reading.reference.map { provenance(of: $0, isKnown: reading.value.isKnown) } ?? ""
            parts += [position == 0 ? " (" : "; ", reading.label, " = ", reading.value.brief(), since]
        }
        if !readings.isEmpty { parts.append(")") }
        return concatenated(parts)
    }

    private func provenance(of reference: StateReference, isKnown: Bool) -> String {
        guard let index = world.deviceIndex[reference.device] else { return "" }
        let device = world.devices[index]
        guard let slot = device.slot(of: reference.field) else { return " since \(world.clock(device.onlineChanged))" }
        let field = device.fields[slot]
        guard isKnown else {
            if !device.isOnline { return ": \(device.name) is offline since \(world.clock(device.onlineChanged))" }
            guard let reported = field.reported else {
                return field.retained.isKnown ? ": only a replayed value" : ": never reported"
            }
            return ": last reported at \(world.clock(reported))"
        }
        guard let changed = field.changed else { return "" }
        guard let sender = field.setBy, !sender.isEmpty else { return " since \(world.clock(changed))" }
        return " since \(world.clock(changed)), set by '\(sender)'"
    }
}

/// Several times faster than `+=` or `joined`, which matters for a sentence that is made for every event.
private func concatenated(_ parts: [String]) -> String {
    String(unsafeUninitializedCapacity: parts.reduce(0) { $0 + $1.utf8.count }) { buffer in
        var end = 0
        for var part in parts { end = part.withUTF8 { buffer[end...].initialize(fromContentsOf: $0) } }
        return end
    }
}
