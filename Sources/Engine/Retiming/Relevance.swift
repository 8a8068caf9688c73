import DriverKit
import RuleLanguage

/// Which of an engine's state can bear on a question. A search forgets the rest, so that it tells fewer states apart.
package struct Relevance: Sendable {
    /// Those whose being online matters.
    package var devices: Set<String> = []
    package private(set) var fields: Set<StateReference> = []
    /// The fields and computed values whose last known value matters while they are unknown.
    package var remembered: Set<StateReference> = []
    /// The fields whose last known value a device may report again. A switch that has none reports that it is off.
    package var repeated: Set<StateReference> = []
    /// The ages at which a test of `age` changes its result.
    package var ageMarks: [StateReference: Set<Duration>] = [:]
    /// The same for `since_change`.
    package var changeMarks: [StateReference: Set<Duration>] = [:]
    /// With each switch's message as the field.
    package var switches: Set<StateReference> = []
    /// Those among them that are always just where their last message put them. What the ledger keeps for late or
    /// contrary reports then decides nothing.
    package var obedientSwitches: Set<StateReference> = []
    /// The variables that matter as a whole.
    package var variables: Set<String> = []
    /// Of other variables, the members that matter.
    package var members: [String: Set<String>] = [:]
    /// Whether anything hears `failed`, whose chain depends on how long the message has waited.
    package var hearsFailures = false

    package init() {}

    package mutating func include(_ field: StateReference) {
        devices.insert(field.device)
        fields.insert(field)
    }
}
