import DriverKit
import RuleLanguage

/// All that the world may do to a slice.
package struct Environment: Sendable {
    /// A device that may go offline.
    package struct Outage: Sendable {
        package let device: String
        /// Nil for as long as it likes.
        package let limit: Duration?
        /// Whether a report with no readings does all that the outage would, so that a search need not try it.
        let isLikeNoReading: Bool
    }

    /// An input, but for the fields that repeat whatever value they have.
    struct Template: Sendable {
        var step: RuleTest.Step
        var repeated: [StateReference] = []
        var isByHand = false
    }

    var templates: [Template] = []
    /// The state fields of switches, which are false until something is known of them.
    var switchFields: Set<StateReference> = []
    package internal(set) var outages: [Outage] = []
    package internal(set) var down: Faults.Limit?
    package internal(set) var slow: [String: Duration] = [:]
    package internal(set) var flaky: [String: Int] = [:]

    /// The driven fields that inputs repeat. The inputs are the same for as long as these are.
    var repeatedFields: [StateReference] { templates.flatMap(\.repeated).distinct }

    /// The devices that a search takes offline.
    var devicesWithOutages: [String] { outages.filter { !$0.isLikeNoReading }.map(\.device) }

    /// Whether an attempt to the device may be slow, or go wrong.
    func mayFail(_ device: String) -> Bool { slow[device] != nil || flaky[device] != nil }

    /// The reports, `set`s, scripts and moves by hand, the simplest first.
    ///
    /// - Parameter lastValue: Gives a driven field's last known value, as `Engine.lastValue` does.
    /// - Returns: The inputs, each with whether it is a person's hand.
    package func inputs(lastValue: (StateReference) -> Value) -> [(step: RuleTest.Step, isByHand: Bool)] {
        templates.compactMap { template in
            guard case .event(var event) = template.step else { return (template.step, template.isByHand) }
            for reference in template.repeated {
                let value = lastValue(reference)
                guard value.isKnown || switchFields.contains(reference) else { return nil }
                event.fields[reference.field] = value.isKnown ? value : false
            }
            return (.event(event), template.isByHand)
        }
    }
}

/// One thing that a promise may be asked to survive.
package enum Fault: Sendable, Hashable {
    case offline(String)
    case down
    case byHand(StateReference)
    case slow(String)
    case flaky(String)
}
