import DriverKit
import RuleLanguage

/// A `Relevance` with its names looked up in one home, so that no move of a search has to do that again.
package final class CompiledRelevance: Sendable {
    /// A field or a computed value that matters. All marks are in rising order.
    struct Reading: Sendable {
        /// Whether its last known value matters while it is unknown.
        let isRemembered: Bool
        let changeMarks: [Duration]
    }

    struct Field: Sendable {
        /// Its place in the manifest's state.
        let slot: Int
        let reading: Reading
        /// If its last known value may be reported again, what stands in where there has been none.
        let firstRepeat: Value?
        let ageMarks: [Duration]
        /// Those and its lifetime; nil if it cannot go stale.
        let marksUntilStale: [Duration]?
    }

    struct Device: Sendable {
        /// Whether its being online matters. If not, no field of it does.
        let matters: Bool
        let onlineMarks: [Duration]
        let fields: [Field]
        let ignoredSlots: [Int]
    }

    struct Variable: Sendable {
        let name: String
        /// Nil if it matters as a whole.
        let members: [String]?
    }

    let devices: PerDevice<Device>
    let computed: PerComputed<Reading>
    /// The switches that matter.
    let switches: [SwitchID]
    let obedientSwitches: [SwitchID]
    let ignoredSwitches: [SwitchID]
    /// By name, as are the scenes.
    let variables: [Variable]
    let sharedScenes: [String]
    let hearsFailures: Bool

    package init(_ relevance: Relevance, in home: RuleSet) {
        let program = Program(home, former: [])
        let all = program.devices.ids.flatMap(program.switchIDs)
        let followed = Set(relevance.switches.compactMap(program.switchID))
        let obedient = Set(relevance.obedientSwitches.compactMap(program.switchID))
        devices = program.devices.map { Device($0.definition, relevance) }
        computed = program.derived.computed.map { Reading($0.definition.reference, relevance) }
        switches = all.filter(followed.contains)
        obedientSwitches = all.filter(obedient.contains)
        ignoredSwitches = all.filter { !followed.contains($0) && !obedient.contains($0) }
        variables = relevance.variables.union(relevance.members.keys).sorted().map { name in
            Variable(name: name, members: relevance.variables.contains(name) ? nil : relevance.members[name]?.sorted())
        }
        sharedScenes = program.sharedScenes.sorted()
        hearsFailures = relevance.hearsFailures
    }
}

extension CompiledRelevance.Reading {
    fileprivate init(_ reference: StateReference, _ relevance: Relevance) {
        isRemembered = relevance.remembered.contains(reference)
        changeMarks = relevance.changeMarks[reference, default: []].sorted()
    }
}

extension CompiledRelevance.Field {
    /// Nil for one that does not matter.
    fileprivate init?(in slot: Int, of device: DeviceDefinition, _ relevance: Relevance) {
        let field = device.manifest.state[slot]
        let reference = StateReference(device: device.name, field: field.name)
        guard relevance.fields.contains(reference) else { return nil }
        let lifetime = field.isMeasured ? device.staleAfter : nil
        var ages = relevance.ageMarks[reference, default: []]
        // A mark must stay while a later one is to come, since that is counted from it.
        if let lifetime, ages.contains(where: { $0 > lifetime }) { ages.insert(lifetime) }
        let isOfSwitch = device.manifest.switches.contains { $0.stateField == field.name }
        self.slot = slot
        reading = CompiledRelevance.Reading(reference, relevance)
        firstRepeat = relevance.repeated.contains(reference) ? .some(isOfSwitch ? false : .unknown) : nil
        ageMarks = ages.sorted()
        marksUntilStale = lifetime.map { ages.union([$0]).sorted() }
    }
}

extension CompiledRelevance.Device {
    fileprivate init(_ device: DeviceDefinition, _ relevance: Relevance) {
        let online = StateReference(device: device.name, field: DeviceManifest.online.name)
        let slots = device.manifest.state.indices
        let followed = slots.compactMap { CompiledRelevance.Field(in: $0, of: device, relevance) }
        matters = relevance.devices.contains(device.name)
        onlineMarks = relevance.ageMarks[online, default: []].union(relevance.changeMarks[online] ?? []).sorted()
        fields = followed
        ignoredSlots = Set(slots).subtracting(followed.map(\.slot)).sorted()
    }
}
