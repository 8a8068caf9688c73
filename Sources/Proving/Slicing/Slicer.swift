import DriverKit
import Engine
import RuleLanguage

/// What a search is about.
struct Interest: Sendable {
    var promise: Promise?
    var actors: [Actor] = []
    /// With each switch's message as the field.
    var switches: [StateReference] = []
    var fields: [StateReference] = []
    /// The devices of which every sender is wanted.
    var sharedDevices: [String] = []
    var faults = Faults()
    /// Whether an event always has those of its fields that are no state.
    var takesEventsAsComplete = false
}

/// Gathers all that can bear on an interest, by following demands back from where values are used to where they arise.
///
/// A rule that joins the slice joins whole. A message of it that nothing in the slice can observe is *inert*: it is
/// sent, but its device's other senders stay out.
struct Slicer {
    typealias Sending = HomeSurvey.Sending

    struct VariableDemand: Hashable {
        let actor: Actor
        let name: String
        let member: String?
        let demand: Demand
    }

    let survey: HomeSurvey
    let faults: Faults
    let possible: PossibleValues

    var actors: Set<Actor> = []
    /// The devices of which every sender has joined.
    var sharedDevices: Set<String> = []
    var heardEvents: Set<StateReference> = []
    /// The rules that a step may enable or disable.
    var namedRules: Set<String> = []
    /// The state fields of the switches that matter.
    var switchFields: Set<StateReference> = []
    var observed: Set<ObjectIdentifier> = []
    var guardedMessages: Set<StateReference> = []
    /// The devices for which it matters exactly when, within one instant, a message is dispatched.
    var sensitiveDevices: Set<String> = []

    var relevance = Relevance()
    var demands: [Source: Set<Demand>] = [:]
    var sourceFields: [Source: Field] = [:]
    var computedNames: Set<String> = []
    var variableDemands: Set<VariableDemand> = []
    var windows: Set<Window> = []
    var calendar = CalendarUses()
    var lengths: Set<Duration> = []
    var doubts: Set<String> = []
    /// What is yet to be followed. A list and not recursion, since a chain of rules may be as long as the home.
    var tasks: [(inout Slicer) -> Void] = []

    init(_ interest: Interest, in survey: HomeSurvey) {
        self.survey = survey
        faults = interest.faults
        possible = PossibleValues(
            writers: { [faults] in faults.byHand.contains($0) ? nil : survey.sitesSetting($0) }, field: survey.field,
            computed: survey.home.computed)
        if let promise = interest.promise { follow(promise) }
        for actor in interest.actors { join(actor) }
        for reference in interest.switches { observe(switch: reference) }
        for reference in interest.fields { ask(.whole, of: reference) }
        for device in interest.sharedDevices { share(device) }
        repeat {
            while let task = tasks.popLast() { task(&self) }
            for device in survey.home.devices where mustShare(device) { share(device.name) }
        } while !tasks.isEmpty
    }

    func isObserved(_ sending: Sending) -> Bool { observed.contains(ObjectIdentifier(sending)) }
}

extension HomeSurvey {
    /// Nil unless the field is driven, and only by `set` steps.
    fileprivate func sitesSetting(_ field: StateReference) -> [Site]? {
        let writers = writers(of: field)
        let sites = writers.filter(\.spec.setsState).compactMap { $0.site(ofArgument: field.field) }
        return sites.count == writers.count && !sites.isEmpty ? sites : nil
    }
}
