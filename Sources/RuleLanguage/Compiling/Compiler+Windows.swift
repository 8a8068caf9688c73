import DriverKit

// `avg_over` and its kin, and `since_change`.
extension Compiler {
    /// A field or an event of one device, or of each of a list.
    private struct Subject {
        var devices: Term
        var name: String
        var candidates: [String]
        var isList = false
    }

    mutating func window(_ measure: Window.Measure, _ arguments: [Syntax]) -> Typed {
        let subject = measure == .count ? countedEvent(arguments[0]) : measuredField(arguments[0], by: measure)
        guard let span = span(arguments[1]), let subject else { return .faulty }
        let call = WindowCall(measure: measure, span: span, field: subject.name, candidates: subject.candidates)
        guard names.addWindows(call.windows) else {
            return fault(
                arguments[0].range, "a home may have \(Window.limit) windows at most",
                fix: "use the same span wherever you can")
        }
        let kind: Kind = measure == .time ? .duration : .number
        return Typed(.window(call, devices: subject.devices), subject.isList ? .list(kind) : kind)
    }

    mutating func sinceChange(of syntax: Syntax) -> Typed {
        let value = compile(syntax)
        guard let subject = field(value, at: syntax, for: "since_change") else { return .faulty }
        let term = Term.lookup(
            .sinceChange, devices: subject.devices, field: subject.name, candidates: subject.candidates)
        return Typed(term, subject.isList ? .list(.duration) : .duration)
    }

    private func field(_ value: Typed, at syntax: Syntax, for function: String) -> Subject? {
        switch value.term {
        case .state(let reference):
            return Subject(
                devices: .constant(.text(reference.device)), name: reference.field, candidates: [reference.device])
        case .lookup(.state, let devices, let name, let candidates):
            return Subject(devices: devices, name: name, candidates: candidates, isList: value.isPerDevice)
        default:
            guard !value.term.hasFault else { return nil }
            fault(
                syntax.range, "'\(function)' takes a device's state field or a computed value",
                fix: "give this a name under 'computed', and write that name here")
            return nil
        }
    }

    private mutating func measuredField(_ syntax: Syntax, by measure: Window.Measure) -> Subject? {
        let value = compile(syntax)
        guard let subject = field(value, at: syntax, for: measure.rawValue) else { return nil }
        let found = subject.isList ? value.kind.element ?? .any : value.kind
        let wanted: Kind = measure == .time ? .bool : .number
        guard found != wanted, found != .any else { return subject }
        let fix =
            switch found {
            case .bool: "use time_over(…) for how long it was true"
            case _ where wanted == .bool: "name a comparison under 'computed', and write that name here"
            case .duration: "name seconds(…) of it under 'computed', and write that name here"
            default: "name a number under 'computed', and write that name here"
            }
        fault(syntax.range, "'\(measure.rawValue)' looks back over \(wanted), not \(found)", fix: fix)
        return nil
    }

    private mutating func countedEvent(_ syntax: Syntax) -> Subject? {
        let misuse = "'count_over' takes a device's event"
        let usage = "write count_over(device.event, span)"
        guard case .member(let name, let nameRange) = syntax.form, let ownerSyntax = syntax.parts.first else {
            fault(syntax.range, misuse, fix: usage)
            return nil
        }
        let owner = compile(ownerSyntax)
        if owner.isFaulty { return nil }
        guard let devices = asDevices(owner) else {
            fault(syntax.range, misuse, fix: usage)
            return nil
        }
        func events(of device: String) -> [String] { names.manifests[device]?.audibleEvents.map(\.name) ?? [] }
        func hasEvent(_ device: String) -> Bool { name != Event.state && names.manifests[device]?.event(name) != nil }
        var subject = Subject(devices: devices.term, name: name, candidates: [], isList: devices.kind.element != nil)
        guard let listed = devices.kind.listedDevices else {
            subject.candidates = names.deviceNames.filter(hasEvent)
            if subject.candidates.isEmpty { fault(nameRange, "no device has the event \(name.quoted)", fix: usage) }
            return subject
        }
        if let stray = listed.first(where: { !hasEvent($0) }) {
            guard names.manifests[stray] != nil else { return nil }
            fault(nameRange, "'\(stray)' has no event \(name.quoted)", fix: events(of: stray).hint(for: name))
            return nil
        }
        subject.candidates = listed
        return subject
    }

    private mutating func span(_ syntax: Syntax) -> Window.Span? {
        let today = Window.Span.today.description
        // The home's own `today` wins wherever it could be a span.
        let own = (variables[today] ?? names.constants[today]).flatMap { convert($0, to: .duration) }
        if syntax.name == today, own == nil { return .today }
        let written = compile(syntax)
        if written.term.constant == .text(today) { return .today }
        let value = require(written, toBeOneOf: [.duration], at: syntax.range)
        if value.term.hasFault { return nil }
        guard let length = value.term.fixedValue?.duration else {
            fault(
                syntax.range, "a span must be known when the home is loaded",
                fix: "write a duration such as 10m, one of 'values', or today")
            return nil
        }
        guard (Window.Span.shortest...Window.Span.longest).contains(length) else {
            fault(syntax.range, "a span must be from \(Window.Span.shortest.text) to \(Window.Span.longest.text)")
            return nil
        }
        return .last(length)
    }
}
