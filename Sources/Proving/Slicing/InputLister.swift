import DriverKit
import RuleLanguage

/// Lists the inputs of a slice: each event, `set` and script with every combination of the values to try.
struct InputLister {
    private enum Choice {
        case absent
        case value(Value)
        case repeated
        case byHand(Value)
    }

    private typealias Combination = [(field: String, choice: Choice)]

    /// Past this many combinations of one input's fields, they are tried two at a time.
    private static let combinationLimit = 500

    private let slicer: Slicer
    private let values: [Source: [Value]]
    private let areEventsComplete: Bool
    private(set) var templates: [Environment.Template] = []
    private(set) var doubts: Set<String> = []

    init(_ slicer: Slicer, values: [Source: [Value]], areEventsComplete: Bool) {
        self.areEventsComplete = areEventsComplete
        self.slicer = slicer
        self.values = values
        let home = slicer.survey.home
        for device in home.devices where slicer.relevance.devices.contains(device.name) {
            addReports(of: device)
            if let setter = device.setter { addSets(of: device, by: setter) } else { addMessagesByHand(to: device) }
        }
        for spec in Host.events where spec.name != Host.start && isHeard(spec.name, from: Host.name) {
            add(spec, from: Host.name, choices: spec.fields.map { options(for: $0, in: spec, from: Host.name) })
        }
        for script in slicer.survey.actors.filter(slicer.actors.contains).compactMap(\.script) { addRuns(of: script) }
    }

    // MARK: Events

    private mutating func addReports(of device: DeviceDefinition) {
        let manifest = device.manifest
        // What Latch holds is `set`, and never fails to have a reading.
        let echoesOfSet = device.setter.map { MessageEffects(of: $0, with: [:], on: device).events } ?? []
        let uncarried = manifest.state.filter { field in !manifest.events.contains { $0.fields[field.name] != nil } }
        var events = manifest.events
        if !manifest.hasOwnEvent(Event.state) { events.append(EventSpec(Event.state, fields: uncarried)) }
        // Events that no rule hears differ only in what they carry.
        var carriedUnheard: Set<[String]> = []
        for spec in events {
            let choices = spec.fields.map { options(for: $0, in: spec, from: device.name) }
            let carried = choices.filter { $0.options.count > 1 }.map(\.field)
            let isUnheard = !isHeard(spec.name, from: device.name)
            if isUnheard {
                guard !echoesOfSet.contains(spec.name) else { continue }
                guard carriedUnheard.insert(carried + [String(spec.keepsOffline)]).inserted else { continue }
            }
            // One that carries nothing is only a sign of life, and `online` does all that it would.
            let mayBeEmpty = !isUnheard || device.staleAfter != nil
            add(spec, from: device.name, choices: choices, mayBeEmpty: mayBeEmpty)
        }
    }

    private func options(for field: Field, in spec: EventSpec, from device: String) -> (
        field: String, options: [Choice]
    ) {
        let reference = StateReference(device: device, field: field.name)
        guard slicer.survey.field(reference) != nil else {
            let tried = values[.eventField(reference, event: spec.name)] ?? []
            let mayBeAbsent = !areEventsComplete || tried.isEmpty
            return (field.name, (mayBeAbsent ? [.absent] : []) + tried.map(Choice.value))
        }
        guard slicer.relevance.fields.contains(reference) else { return (field.name, [.absent]) }
        let tried = values[.field(reference)] ?? []
        guard slicer.survey.drivenFields.contains(reference) else {
            return (field.name, [.absent] + (tried + [.unknown]).map(Choice.value))
        }
        return (field.name, [.absent, .repeated] + tried.map(Choice.byHand))
    }

    private mutating func add(
        _ spec: EventSpec, from device: String, choices: [(field: String, options: [Choice])], mayBeEmpty: Bool = true
    ) {
        for combination in combinations(of: choices, in: "\(device).\(spec.name)") {
            let fields = Self.fields(of: combination)
            let repeated = combination.filter { if case .repeated = $0.choice { true } else { false } }
            guard mayBeEmpty || !fields.isEmpty || !repeated.isEmpty else { continue }
            let event = asWritten(Event(spec.name, from: device, fields: fields))
            templates.append(
                Environment.Template(
                    step: .event(event), repeated: repeated.map { StateReference(device: device, field: $0.field) },
                    isByHand: Self.isByHand(combination)))
        }
    }

    /// A test completes an event as its driver would. This adds what makes that change nothing that matters.
    private func asWritten(_ event: Event) -> Event {
        guard let device = slicer.survey.devices[event.from] else { return event }
        func isAsked(_ name: String) -> Bool {
            values[.eventField(StateReference(device: event.from, field: name), event: event.name)] != nil
        }
        var written = event
        let completed = device.driver.complete(event, device.device)
        for name in completed.fields.names where isAsked(name) && !event.fields.has(name) {
            written.fields[name] = .unknown
        }
        guard completed.isReplayed else { return written }
        // The driver ignores it, as it does a stranger's chat message. The home's tests may know an author.
        for example in slicer.survey.home.testEvents where example.from == event.from && example.name == event.name {
            for (name, value) in example.fields where !isAsked(name) && device.manifest.state[name] == nil {
                var mended = written
                mended.fields[name] = value
                if !device.driver.complete(mended, device.device).isReplayed { return mended }
            }
        }
        return written
    }

    private func isHeard(_ event: String, from device: String) -> Bool {
        slicer.heardEvents.contains(StateReference(device: device, field: event))
    }

    // MARK: Messages and scripts

    private mutating func addSets(of device: DeviceDefinition, by setter: MessageSpec) {
        let choices = setter.arguments.map { argument -> (field: String, options: [Choice]) in
            let reference = StateReference(device: device.name, field: argument.name)
            let isDriven = slicer.survey.drivenFields.contains(reference)
            let tried = values[.field(reference)] ?? []
            return (argument.name, [.absent] + tried.map(isDriven ? Choice.byHand : Choice.value))
        }
        for combination in combinations(of: choices, in: "\(device.name).\(setter.name)") {
            let fields = Self.fields(of: combination)
            // Its echo may be heard, or be the sign of life that a device needs.
            guard !fields.isEmpty || slicer.sharedDevices.contains(device.name) || device.staleAfter != nil else {
                continue
            }
            let step = RuleTest.Step.send(setter.name, to: device.name, arguments: fields)
            templates.append(Environment.Template(step: step, isByHand: Self.isByHand(combination)))
        }
    }

    private mutating func addMessagesByHand(to device: DeviceDefinition) {
        var messages: [Message] = []
        for reference in slicer.faults.byHand where reference.device == device.name {
            guard slicer.relevance.fields.contains(reference) else { continue }
            let tried = values[.field(reference)] ?? []
            messages += tried.flatMap { value in
                device.manifest.messages(restoring: (["power": true] as Fields).merging([reference.field: value]))
            }.filter { message in
                guard let spec = device.manifest.message(message.name) else { return false }
                return MessageEffects(of: spec, with: message.arguments, on: device).fields.contains(reference.field)
            }
            for spec in device.manifest.switches where spec.stateField == reference.field {
                messages += channels(of: spec, on: device).flatMap { channel in
                    [true, false].map { Message(spec.name, channel.merging([SwitchSpec.argument: $0])) }
                }
            }
        }
        templates += messages.distinct.map {
            Environment.Template(step: .send($0.name, to: device.name, arguments: $0.arguments), isByHand: true)
        }
    }

    private mutating func channels(of spec: SwitchSpec, on device: DeviceDefinition) -> [Fields] {
        if spec.channelArguments.contains(where: { $0.allValues == nil }) {
            doubts.insert("only some channels of \(device.name).\(spec.name) are switched by hand")
        }
        let choices = spec.channelArguments.map { ($0.name, $0.typicalValues.map(Choice.value)) }
        return combinations(of: choices, in: "\(device.name).\(spec.name)").map(Self.fields)
    }

    private mutating func addRuns(of script: Script) {
        let choices = script.parameters.map { parameter -> (field: String, options: [Choice]) in
            let tried = values[.parameter(parameter.name, script: script.name)]
            guard parameter.isRequired else { return (parameter.name, [.absent] + (tried ?? []).map(Choice.value)) }
            return (parameter.name, (tried ?? Array(parameter.typicalValues.prefix(1))).map(Choice.value))
        }
        for combination in combinations(of: choices, in: "the script \(script.name)") {
            templates.append(
                Environment.Template(step: .run(script: script.name, arguments: Self.fields(of: combination))))
        }
    }

    // MARK: Combinations

    /// In the order of how many fields differ from their first option.
    private mutating func combinations(of choices: [(field: String, options: [Choice])], in input: String)
        -> [Combination]
    {
        let total = choices.reduce(1.0) { $0 * Double($1.options.count) }
        let isComplete = total <= Double(Self.combinationLimit)
        if !isComplete { doubts.insert("the fields of \(input) are tried two at a time") }
        var found: [(combination: Combination, varied: Int)] = [([], 0)]
        for (field, options) in choices {
            found = found.flatMap { start in
                options.prefix(isComplete || start.varied < 2 ? options.count : 1).enumerated().map { place, option in
                    (start.combination + [(field, option)], start.varied + min(place, 1))
                }
            }
        }
        return found.sorted { $0.varied < $1.varied }.prefix(Self.combinationLimit).map(\.combination)
    }

    private static func fields(of combination: Combination) -> Fields {
        Fields(
            distinct: combination.compactMap { field, choice in
                switch choice {
                case .absent, .repeated: nil
                case .value(let value), .byHand(let value): (field, value)
                }
            })
    }

    private static func isByHand(_ combination: Combination) -> Bool {
        combination.contains { if case .byHand = $0.choice { true } else { false } }
    }
}

extension RuleSet {
    /// The events of its tests, which show what its devices really say.
    var testEvents: [Event] {
        tests.flatMap(\.steps).compactMap { step in if case .event(let event) = step { event } else { nil } }
    }
}
