import DriverKit

// The journal's stored form. Released versions must read it for ever: add members and kinds, never change them.

extension Record {
    /// Writes one JSON object. Values are `tagged`, so that reading them back loses no type.
    /// The time is left out if it is that of the line before.
    public func write(to json: inout JSONWriter, after previous: Instant? = nil) {
        json.beginObject()
        if at != previous { json.member("at", integer: at.milliseconds) }
        json.member("kind", text: kind.name)
        if let rule { json.member("rule", text: rule) }
        if let run { json.member("run", integer: Int64(run)) }
        switch kind {
        case .event(let event, let isDerived): event.writeMembers(to: &json, isDerived: isDerived)
        case .command(let command): json.member("command", command.saved)
        case .lifecycle: break
        case .clockJumped(let length): json.member("by_ms", integer: length.milliseconds)
        case .fired(let text), .note(let text), .problem(let text): json.member("text", text: text)
        case .skipped(let cause, let text):
            json.member("cause", text: cause.rawValue)
            json.member("text", text: text)
        case .ended(let ending, let reason):
            json.member("ended", text: ending.rawValue)
            json.member("text", text: reason)
        case .queued(let envelope), .dropped(let envelope): envelope.writeMembers(to: &json, withArguments: true)
        case .delivered(let envelope, let answer):
            envelope.writeMembers(to: &json, withArguments: false)
            if !answer.isEmpty { json.member("answer", Value.map(answer).tagged) }
        case .attemptFailed(let envelope, let error):
            envelope.writeMembers(to: &json, withArguments: false)
            json.member("cause", text: error.kind.rawValue)
            json.member("text", text: error.reason)
            if let pause = error.retryAfter { json.member("retry_after_ms", integer: pause.milliseconds) }
        case .failed(let envelope, let reason):
            envelope.writeMembers(to: &json, withArguments: true)
            json.member("text", text: reason)
        }
        json.endObject()
    }

    /// Nil for a line that this version does not understand.
    public init?(saved line: Value, after previous: Instant? = nil) {
        guard let at = line["at"].savedInstant ?? previous, let kind = Kind(saved: line) else { return nil }
        self.init(at: at, kind, rule: line["rule"].text, run: line["run"].integer)
    }
}

extension Record.Kind {
    public var name: String {
        switch self {
        case .event: "event"
        case .command: "command"
        case .lifecycle(let stage): stage.rawValue
        case .clockJumped: "clock_jumped"
        case .fired: "fired"
        case .skipped: "skipped"
        case .note: "note"
        case .ended: "ended"
        case .problem: "problem"
        case .queued: "queued"
        case .delivered: "delivered"
        case .attemptFailed: "attempt_failed"
        case .failed: "failed"
        case .dropped: "dropped"
        }
    }

    /// The message that the record is about, if any.
    public var envelope: Envelope? {
        switch self {
        case .queued(let envelope), .delivered(let envelope, _), .attemptFailed(let envelope, _),
            .failed(let envelope, _), .dropped(let envelope):
            envelope
        default: nil
        }
    }

    fileprivate init?(saved line: Value) {
        let (name, text, cause) = (line["kind"].text ?? "", line["text"].text ?? "", line["cause"].text ?? "")
        let fields = line["with"].untagged.map ?? [:]
        let message = Message(line["message"].text ?? "", fields, id: line["id"].integer ?? 0)
        let envelope = Envelope(device: line["to"].text ?? "", message: message)
        switch name {
        case "event":
            let event = Event(
                line["event"].text ?? "", from: line["from"].text ?? "", fields: fields, echo: line["echo"] == true,
                replayed: line["replayed"] == true)
            self = .event(event, isDerived: line["derived"] == true)
        case "command":
            guard let command = Command(saved: line["command"]) else { return nil }
            self = .command(command)
        case "clock_jumped": self = .clockJumped(by: .milliseconds(line["by_ms"].integer ?? 0))
        case "fired": self = .fired(text)
        case "skipped": self = .skipped(Record.Skip(rawValue: cause) ?? .condition, text)
        case "note": self = .note(text)
        case "ended": self = .ended(Ending(rawValue: line["ended"].text ?? "") ?? .done, reason: text)
        case "problem": self = .problem(text)
        case "queued": self = .queued(envelope)
        case "delivered": self = .delivered(envelope, answer: line["answer"].untagged.map ?? [:])
        case "attempt_failed":
            let pause = line["retry_after_ms"].integer.map { Duration.milliseconds($0) }
            let error = DeliveryError(DeliveryError.Kind(rawValue: cause) ?? .retry, text, retryAfter: pause)
            self = .attemptFailed(envelope, error)
        case "failed": self = .failed(envelope, reason: text)
        case "dropped": self = .dropped(envelope)
        default:
            guard let stage = Record.Lifecycle(rawValue: name) else { return nil }
            self = .lifecycle(stage)
        }
    }
}

extension Event {
    fileprivate func writeMembers(to json: inout JSONWriter, isDerived: Bool) {
        json.member("event", text: name)
        json.member("from", text: from)
        json.member("with", Value.map(fields).tagged)
        if isEcho { json.member("echo", true) }
        if isReplayed { json.member("replayed", true) }
        if isDerived { json.member("derived", true) }
    }
}

extension Envelope {
    fileprivate func writeMembers(to json: inout JSONWriter, withArguments: Bool) {
        json.member("id", integer: Int64(message.id))
        json.member("message", text: message.name)
        json.member("to", text: device)
        if withArguments { json.member("with", Value.map(message.arguments).tagged) }
    }
}

extension Command {
    fileprivate var saved: Value {
        switch self {
        case .send(let name, let device, let arguments):
            ["send": .text(name), "to": .text(device), "with": Value.map(arguments).tagged]
        case .run(let script, let arguments): ["run": .text(script), "with": Value.map(arguments).tagged]
        case .trigger(let rule): ["trigger": .text(rule)]
        case .enable(let rule, let isEnabled): ["enable": .text(rule), "enabled": .bool(isEnabled)]
        }
    }

    fileprivate init?(saved: Value) {
        let arguments = saved["with"].untagged.map ?? [:]
        if let name = saved["send"].text, let device = saved["to"].text {
            self = .send(name, to: device, arguments: arguments)
        } else if let script = saved["run"].text {
            self = .run(script: script, arguments: arguments)
        } else if let rule = saved["trigger"].text {
            self = .trigger(rule: rule)
        } else if let rule = saved["enable"].text {
            self = .enable(rule: rule, saved["enabled"] == true)
        } else {
            return nil
        }
    }
}

extension [Record] {
    /// Writes a line for each. `previous` is the time of the line before them, if there is one.
    public func write(to json: inout JSONWriter, after previous: Instant?) {
        for index in indices {
            self[index].write(to: &json, after: index == 0 ? previous : self[index - 1].at)
            json.endLine()
        }
    }

    /// A message's arguments are stored once, when it is queued. This gives them to its later records too.
    public var withArgumentsRestored: [Record] {
        var queued: [Int: Envelope] = [:]
        return map { record in
            var record = record
            switch record.kind {
            case .queued(let envelope): queued[envelope.message.id] = envelope
            case .delivered(let envelope, let answer):
                record.kind = .delivered(queued[envelope.message.id] ?? envelope, answer: answer)
            case .attemptFailed(let envelope, let error):
                record.kind = .attemptFailed(queued[envelope.message.id] ?? envelope, error)
            default: break
            }
            return record
        }
    }
}
