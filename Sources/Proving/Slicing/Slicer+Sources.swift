import DriverKit
import RuleLanguage

// Passes a demand on from a field or a variable to all that can put a value there.
extension Slicer {
    mutating func ask(_ demand: Demand, of reference: StateReference) {
        guard demands[.field(reference), default: []].insert(demand).inserted else { return }
        if demand == .changes { relevance.remembered.insert(reference) }
        // Whether a copy changes depends on more than two values for each outcome can show.
        let passed = demand == .changes ? Demand.whole : demand
        tasks.append { slicer in
            if reference.isComputed {
                slicer.ask(passed, ofComputed: reference.field)
            } else if let field = slicer.survey.field(reference) {
                slicer.ask(passed, ofWritersOf: reference, field)
            } else {
                // `online`, which every echo bears on.
                slicer.share(reference.device)
            }
        }
    }

    private mutating func ask(_ demand: Demand, ofComputed name: String) {
        guard let definition = survey.home.computed[name] else { return }
        computedNames.insert(name)
        ask(demand, of: Site(definition.expression.term, in: .nobody))
    }

    private mutating func ask(_ demand: Demand, ofWritersOf reference: StateReference, _ field: Field) {
        guard let definition = survey.devices[reference.device] else { return }
        sourceFields[.field(reference)] = field
        relevance.include(reference)
        if let length = definition.staleAfter { lengths.insert(length) }
        if let setter = definition.setter { observe(StateReference(device: reference.device, field: setter.name)) }
        let isDriven = survey.drivenFields.contains(reference)
        if isDriven { relevance.repeated.insert(reference) }
        for spec in definition.manifest.switches where spec.stateField == reference.field {
            guard isDriven || definition.limits(of: spec.name) != nil else { continue }
            observe(switch: StateReference(device: reference.device, field: spec.name))
        }
        for writer in survey.writers(of: reference) {
            guard writer.spec.setsState, let site = writer.site(ofArgument: reference.field) else {
                askAllOf(writer)
                continue
            }
            observe(writer)
            ask(demand, of: site)
        }
    }

    mutating func ask(_ demand: Demand, ofVariable name: String, member: String?, in actor: Actor) {
        let asked = VariableDemand(actor: actor, name: name, member: member, demand: demand)
        guard variableDemands.insert(asked).inserted else { return }
        if let member {
            relevance.members[name, default: []].insert(member)
        } else {
            relevance.variables.insert(name)
        }
        tasks.append { slicer in
            for origin in actor.origins[name] ?? [] { slicer.ask(demand, of: origin, member: member, in: actor) }
        }
    }

    private mutating func ask(_ demand: Demand, of origin: Actor.Origin, member: String?, in actor: Actor) {
        let ofAll = member == nil ? demand : .whole(hints: demand.hints)
        switch origin {
        case .term(let term), .argument(let term, _), .item(let term): ask(ofAll, of: Site(term, in: actor))
        case .parameter(let field, let script): note(ofAll, on: .parameter(field.name, script: script), field)
        case .answer(let send): doubts.insert("the answer to '\(send.message)' is tried only as its driver predicts it")
        case .scene(let devices): for device in devices { askAllOfScene(device) }
        case .trigger(let trigger):
            // Whether an event came at all is in the key.
            guard member != nil || demand != .known else { return }
            ask(member == nil ? .whole : demand, ofEventOf: trigger.plain, member: member)
        case .engine: break
        }
    }

    /// - Parameters:
    ///   - demand: What is asked.
    ///   - trigger: Whose event it is.
    ///   - member: Nil for all of them.
    private mutating func ask(_ demand: Demand, ofEventOf trigger: Trigger, member: String?) {
        switch trigger {
        case .changed(let reference, _, _):
            if member == nil || member == "old" || member == "new" { ask(demand, of: reference) }
            if reference.isComputed, member == nil || member == "echo" {
                doubts.insert("event.echo is read for the computed value \(reference)")
            }
        case .event(let name, let device, _):
            let manifest = survey.devices[device]?.manifest
            let spec = manifest?.event(name) ?? Host.events.first { $0.name == name }
            for field in spec?.fields ?? [] where member == nil || member == field.name {
                ask(demand, of: field, inEvent: name, from: device)
            }
        default: break
        }
    }

    private mutating func ask(_ demand: Demand, of field: Field, inEvent event: String, from device: String) {
        let reference = StateReference(device: device, field: field.name)
        if let manifest = survey.devices[device]?.manifest, !manifest.hasOwnEvent(event), event != Event.state {
            if field.name == "reason" { doubts.insert("the reason of \(device).\(event) is read") }
            return
        }
        guard survey.field(reference) == nil else {
            ask(demand, of: reference)
            return
        }
        note(demand, on: .eventField(reference, event: event), field)
        for sending in survey.sendings(to: device) where sending.effects.events.contains(event) { askAllOf(sending) }
    }

    private mutating func note(_ demand: Demand, on source: Source, _ field: Field) {
        demands[source, default: []].insert(demand)
        sourceFields[source] = field
    }
}
