import DriverKit
import Engine
import RuleLanguage

// What promises, rules and scripts bring into a slice.
extension Slicer {
    mutating func follow(_ promise: Promise) {
        let actor = Actor(listeningFor: promise.triggers)
        for trigger in promise.triggers { hear(trigger, in: actor) }
        for condition in promise.conditions { decide(by: condition, in: actor) }
        decide(by: promise.assumption, in: .nobody)
        // A promise's own `is_on` is the monitor's, which changes when a message is taken and not when it is sent.
        sensitiveDevices = []
        let ledgerReaders = promise.triggers.flatMap(\.expressions)
        sensitiveDevices.formUnion(ledgerReaders.flatMap(\.switchesRead).map(\.device))
        if let length = promise.deadlineLength { lengths.insert(length) }
        for pattern in promise.messages {
            if survey.devices[pattern.device]?.guards.isEmpty == false { sensitiveDevices.insert(pattern.device) }
            observe(StateReference(device: pattern.device, field: pattern.message))
            for sending in survey.sendings(to: pattern.device) where sending.spec.name == pattern.message {
                observe(sending)
                if sending.send == nil { askAllOf(sending) }
                for (name, value) in pattern.arguments {
                    if let site = sending.site(ofArgument: name) { ask(.equals(value), of: site) }
                }
            }
        }
    }

    mutating func join(_ actor: Actor) {
        guard actors.insert(actor).inserted else { return }
        tasks.append { slicer in
            if let rule = actor.rule { slicer.followHead(of: rule, actor) }
            for step in actor.steps { slicer.follow(step, in: actor) }
            for sending in slicer.survey.sendings(by: actor) {
                // A wrong argument fails the run, whether or not anything observes the message.
                slicer.check(sending.send?.arguments ?? [], against: sending.spec.arguments, in: actor)
                if sending.send?.answer != nil { slicer.share(sending.device.name) }
            }
        }
    }

    private mutating func followHead(of rule: Rule, _ actor: Actor) {
        for other in survey.actors where other.steps.contains(where: { mayEnable(rule, by: $0, in: other) }) {
            join(other)
        }
        switch rule.kind {
        case .while(let clause):
            decide(by: clause.condition, in: actor)
            decide(by: clause.until, in: actor)
            for length in [clause.hold, clause.linger, clause.againAfter] { follow(length, in: actor) }
        case .when(let clause):
            for trigger in clause.triggers { hear(trigger, in: actor) }
            decide(by: clause.condition, in: actor)
            decide(by: clause.per, in: actor)
            follow(clause.cooldown, in: actor)
            guard clause.mode == .restart else { return }
            // The engine compares what the old run's `finally` would send with what the new one's would.
            for expression in rule.cleanup.flatMap(\.expressions) where expression.term.readsVariable {
                decide(by: expression, in: actor)
            }
        }
    }

    private mutating func follow(_ step: Step, in actor: Actor) {
        switch step {
        case .send(let send):
            decide(by: send.targets, in: actor)
            if let expires = send.expires { lengths.insert(expires) }
            // Until the answers come, the variable's shape says whether there is one or a list of them.
            if let name = send.answer { relevance.variables.insert(name) }
        case .wait(let length):
            guard follow(wait: length, in: actor) else { return }
            // A wait of no length ends when the switch has taken its message, or at once if that was refused.
            for sending in survey.sendings(by: actor) where sending.touchedSwitch != nil { observe(sending) }
        case .waitFor(let wait):
            _ = follow(wait: wait.timeout, in: actor)
            switch wait.goal {
            case .condition(let condition): decide(by: condition, in: actor)
            case .triggers(let triggers): for trigger in triggers { hear(trigger, in: actor) }
            }
        case .branch(let only, _, _), .forEach(let only, _): decide(by: only, in: actor)
        case .repeat(let count, let until, _):
            decide(by: count, in: actor)
            decide(by: until, in: actor)
        case .run(_, let parameters, let arguments, _): check(arguments, against: parameters, in: actor)
        case .setEnabled(_, let names):
            for name in names { decide(by: name, in: actor) }
            namedRules.formUnion(survey.home.rules.filter { mayEnable($0, by: step, in: actor) }.map(\.key))
        case .assign, .stop, .notify, .save, .restore: break
        }
    }

    private func mayEnable(_ rule: Rule, by step: Step, in actor: Actor) -> Bool {
        guard case .setEnabled(_, let names) = step else { return false }
        return names.contains { name in
            guard let values = possible.of(Site(name.term, in: actor)) else { return true }
            return values.contains { rule.isCalled($0.description) }
        }
    }

    // MARK: Time

    private mutating func follow(_ length: Length?, in actor: Actor) {
        if let fixed = length?.fixed { lengths.insert(fixed) }
        guard let expression = length?.expression else { return }
        doubts.insert("the length `\(expression.source)` follows state")
        decide(by: expression, in: actor)
    }

    /// - Returns: Whether it may be of no length.
    private mutating func follow(wait: Expression, in actor: Actor) -> Bool {
        decide(by: wait, in: actor)
        guard let values = possible.of(Site(wait.term, in: actor)) else {
            doubts.insert("the wait `\(wait.source)` may be of any length")
            return true
        }
        let waits = values.compactMap { $0.duration ?? $0.text.flatMap(Duration.init) }.map { max($0, .zero) }
        lengths.formUnion(waits)
        return waits.contains(.zero)
    }

    // MARK: Triggers

    private mutating func hear(_ trigger: Trigger, in actor: Actor) {
        for expression in trigger.expressions { decide(by: expression, in: actor) }
        follow(trigger.hold, in: actor)
        switch trigger.plain {
        case .event(let name, let device, _): hear(name, from: device)
        case .changed(let reference, let wanted, _):
            ask(.changes, of: reference)
            if let wanted { ask(.equals(wanted), of: reference) }
        case .schedule(let schedule, let catchUp): calendar.add(schedule, catchUp: faults.down == nil ? nil : catchUp)
        case .every(let interval, let catchUp):
            lengths.insert(interval)
            guard let down = faults.down, catchUp != nil || (down.length ?? .longest) >= interval else { return }
            doubts.insert("'every \(interval.text)' may fire late after Latch has been down")
        case .computedSchedule(let time, _, _):
            doubts.insert("the time `\(time.source)` follows state")
            for value in possible.of(Site(time.term, in: actor)) ?? [] {
                if let schedule = Schedule(at: value, weekdays: [], in: survey.home.home.place.zone) {
                    calendar.add(schedule, catchUp: nil)
                }
            }
        case .computedEvery(let length, _): doubts.insert("the length `\(length.source)` follows state")
        case .turns, .qualified: break
        }
    }

    mutating func hear(_ event: String, from device: String) {
        guard let definition = survey.devices[device] else {
            heardEvents.insert(StateReference(device: device, field: event))
            return
        }
        relevance.devices.insert(device)
        if event == Event.failed { relevance.hearsFailures = true }
        guard definition.manifest.hasOwnEvent(event) || event == Event.state else {
            share(device)
            return
        }
        heardEvents.insert(StateReference(device: device, field: event))
        let echoing = survey.sendings(to: device).filter { $0.effects.events.contains(event) }
        guard !echoing.isEmpty else { return }
        share(device)
        // A channel confirms whatever it is told, but a device may not report what changes nothing.
        guard !definition.manifest.traits.contains(.channel) else { return }
        for sending in echoing where !sending.spec.setsState { askAllOf(sending) }
    }
}

extension Term {
    fileprivate var readsVariable: Bool {
        switch self {
        case .variable, .field: true
        default: children.contains(where: \.readsVariable)
        }
    }
}
