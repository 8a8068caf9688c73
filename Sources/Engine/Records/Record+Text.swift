import DriverKit
import RuleLanguage

extension Record {
    /// The record as one line for people, without its time and rule. Control characters are spelled out.
    public var text: String { plainText.printable }

    private var plainText: String {
        switch kind {
        case .event(let event, _):
            let isOld = event.isReplayed && event.name != Event.online
            let marks = event.isEcho ? (isOld ? " (assumed)" : " (echo)") : isOld ? " (replayed)" : ""
            return "\(event.from).\(event.name)\(event.fields.assignments)\(marks)"
        case .command(.send(let name, let device, let arguments)):
            return "asked to send \(device).\(name)\(arguments.assignments)"
        case .command(.run(let script, let arguments)):
            return "asked to run the script \(script)\(arguments.assignments)"
        case .command(.trigger(let rule)): return "asked to run '\(rule)' now"
        case .command(.enable(let rule, let isEnabled)): return "\(isEnabled ? "enabled" : "disabled") '\(rule)'"
        case .lifecycle(.ready): return "Latch is ready"
        case .lifecycle(let stage): return "Latch \(stage.rawValue)"
        case .clockJumped(let length):
            return
                "the clock jumped \(length < .zero ? "back by \((.zero - length).text)" : "forward by \(length.text)")"
        case .fired(let text): return "fired: \(text)"
        case .skipped(_, let text): return "did not fire: \(text)"
        case .note(let text), .problem(let text): return text
        case .ended(let ending, let reason):
            let verb = [Ending.done: "ended", .edited: "was cut short"][ending] ?? ending.rawValue
            return reason.isEmpty ? verb : "\(verb): \(reason)"
        case .queued(let envelope): return "queued \(envelope)"
        case .delivered(let envelope, let answer):
            return "sent \(envelope)" + (answer.isEmpty ? "" : ", answered\(answer.known.assignments)")
        case .attemptFailed(let envelope, let error): return "could not deliver \(envelope): \(error.reason)"
        case .failed(let envelope, let reason): return "gave up on \(envelope): \(reason)"
        case .dropped(let envelope): return "dropped \(envelope): on=false came before it went out"
        }
    }
}

extension Envelope: CustomStringConvertible {
    /// As `latch send` takes it: `tank.pump on=true`.
    public var description: String { "\(device).\(message.name)\(message.arguments.assignments)" }
}

extension Fields {
    /// ` name=value` for each field, with long values cut short.
    public var assignments: String {
        var text = ""
        for (name, value) in self { text += " \(name)=\(value.brief(quotingWords: false))" }
        return text
    }
}

extension Value {
    /// A form for traces that shows the type and stays short.
    public func brief(quotingWords: Bool = true) -> String {
        let full: String
        switch self {
        case .text(let text) where !quotingWords && text.utf8.count < 40 && text.isName: return text
        case .text, .list, .map: full = json
        default: return description
        }
        return full.utf8.count > 200 ? String(decoding: full.utf8.prefix(200), as: UTF8.self) + "…" : full
    }
}

extension Zone {
    /// `2026-06-01 08:05:00` on this zone's clocks.
    public func stamp(_ instant: Instant) -> String {
        let time = civil(instant)
        return "\(Self.date(time)) \(time.hour.padded(to: 2)):\(time.minute.padded(to: 2)):\(time.second.padded(to: 2))"
    }

    /// `23:10` for a time within a day of `now`, else with the date in front.
    public func shortStamp(_ instant: Instant, seenFrom now: Instant) -> String {
        let time = civil(instant)
        let clock = TimeOfDay(seconds: time.hour * 3600 + time.minute * 60 + time.second).description
        return abs((instant - now).milliseconds) < 86_400_000 ? clock : "\(Self.date(time)) \(clock)"
    }

    private static func date(_ time: CivilTime) -> String {
        "\(time.year)-\(time.month.padded(to: 2))-\(time.day.padded(to: 2))"
    }
}
