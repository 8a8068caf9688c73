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
        var text = "`"
        text.reserveCapacity(96)
        text += expression.source
        text += "` "
        text += tense
        text += " "
        text += result.brief()
        text += suffix
        let readings = expression.readings(in: scope(variables, draw: draws))
        for (position, reading) in readings.enumerated() {
            text += position == 0 ? " (" : "; "
            text += reading.label
            text += " = "
            text += reading.value.brief()
            if let reference = reading.reference { text += provenance(of: reference, isKnown: reading.value.isKnown) }
        }
        return readings.isEmpty ? text : text + ")"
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
