import DriverKit
import Engine
import RuleLanguage

// What messages, switches and guards bring into a slice.
extension Slicer {
    mutating func observe(_ sending: Sending) {
        guard observed.insert(ObjectIdentifier(sending)).inserted else { return }
        join(sending.actor)
        let device = sending.device.name
        observe(StateReference(device: device, field: sending.spec.name))
        lengths.insert(sending.spec.expires)
        guard !sending.effects.stateRead.isEmpty else { return }
        // What such a driver reads was found by trial, so all that rules set is taken to be read as well.
        share(device)
        let driven = survey.drivenFields.filter { $0.device == device }.map(\.field)
        for name in sending.effects.stateRead.union(driven) {
            ask(.whole, of: StateReference(device: device, field: name))
        }
    }

    /// Follows what decides whether a message goes out, whoever sends it. The reference's field is the message.
    mutating func observe(_ message: StateReference) {
        guard let definition = survey.devices[message.device], guardedMessages.insert(message).inserted else { return }
        relevance.devices.insert(message.device)
        if let reference = definition.switchTouched(by: message.field) { observe(switch: reference) }
        guard let condition = definition.limits(of: message.field)?.onlyIf else { return }
        decide(by: condition, in: .nobody)
        let expressions = survey.home.computed.expressions(behind: condition)
        let readsRulesWork =
            expressions.flatMap(\.reads).contains(where: survey.drivenFields.contains)
            || expressions.contains { !$0.switchesRead.isEmpty }
        if readsRulesWork { sensitiveDevices.insert(message.device) }
    }

    mutating func observe(switch reference: StateReference) {
        guard let definition = survey.devices[reference.device], relevance.switches.insert(reference).inserted else {
            return
        }
        observe(reference)
        let limits = definition.limits(of: reference.field)
        let own = [limits?.maxOn, limits?.minOff, limits?.maxPerDay, definition.options.offExpires]
        lengths.formUnion(own.compactMap(\.self))
        if let spec = definition.manifest.switches.first(where: { $0.name == reference.field }),
            let name = spec.stateField
        {
            let field = StateReference(device: reference.device, field: name)
            switchFields.insert(field)
            if isObedient(spec, reportedIn: field) {
                relevance.obedientSwitches.insert(reference)
            } else {
                ask(.whole, of: field)
            }
        }
        for sending in survey.sendings(to: reference.device) where sending.touchedSwitch == reference {
            askAllOf(sending)
        }
    }

    /// Whether the switch takes each message at once, and reports nothing but what the last one said.
    private func isObedient(_ spec: SwitchSpec, reportedIn field: StateReference) -> Bool {
        guard !faults.affectMessages(to: field.device), !faults.byHand.contains(where: { $0.device == field.device }),
            spec.channelArguments.isEmpty, !spec.message.setsState, survey.drivenFields.contains(field),
            let declared = survey.field(field), !declared.isMeasured, declared.initial != true
        else { return false }
        return survey.sendings(to: field.device).allSatisfy { sending in
            let effects = sending.effects
            guard sending.spec.name == spec.name else {
                return !effects.fields.contains(field.field) && !spec.indirectMessages.contains(sending.spec.name)
            }
            return effects.fields.contains(field.field) && !effects.fieldsUnlikeOn.contains(field.field)
        }
    }

    /// For a message whose arguments go through a driver, which may make anything of them.
    mutating func askAllOf(_ sending: Sending) {
        observe(sending)
        for argument in sending.send?.arguments ?? [] { decide(by: argument.value, in: sending.actor) }
        guard case .restore(let name, let isShared) = sending.step else { return }
        relevance.variables.insert(name)
        for saver in isShared ? survey.actors : [sending.actor]
        where saver.devicesSaved(as: name).contains(sending.device.name) {
            join(saver)
        }
        askAllOfScene(sending.device.name)
    }

    /// A `save` also looks at the messages that are on their way.
    mutating func askAllOfScene(_ device: String) {
        share(device)
        for field in survey.devices[device]?.manifest.restorableFields ?? [] {
            ask(.whole, of: StateReference(device: device, field: field))
        }
    }

    mutating func share(_ device: String) {
        guard let definition = survey.devices[device], sharedDevices.insert(device).inserted else { return }
        relevance.devices.insert(device)
        tasks.append { slicer in
            for sending in slicer.survey.sendings(to: device) { slicer.observe(sending) }
            for limits in definition.guards { slicer.observe(StateReference(device: device, field: limits.message)) }
        }
    }

    /// Whether the device's inert messages could still make a difference, by way of its outbox or its being alive.
    func mustShare(_ device: DeviceDefinition) -> Bool {
        let name = device.name
        guard !sharedDevices.contains(name) else { return false }
        let sendings = survey.sendings(to: name)
        let hasFault = faults.affectMessages(to: name)
        // A wait after a switch's message starts when that is taken.
        if hasFault, sendings.contains(where: { actors.contains($0.actor) && $0.touchedSwitch != nil }) { return true }
        guard relevance.devices.contains(name) else { return false }
        if hasFault || sensitiveDevices.contains(name) { return true }
        let fields = relevance.fields.filter { $0.device == name }
        if device.setter == nil, fields.contains(where: faults.byHand.contains) { return true }
        return device.staleAfter != nil && !fields.isEmpty && sendings.contains(where: \.effects.isLive)
    }
}

extension Faults {
    fileprivate func affectMessages(to device: String) -> Bool {
        offline[device] != nil || slow[device] != nil || flaky[device] != nil
    }
}
