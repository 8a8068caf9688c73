import DriverKit
import Engine
import RuleLanguage
import Simulation

/// A history as people read it: what the world did, and what the home did about it.
package struct Story: Sendable {
    package struct Line: Sendable {
        package enum Kind: Sendable { case input, response, ending }

        package let at: Instant
        package let kind: Kind
        package let text: String
    }

    /// Of the responses between two inputs, so many are kept at either end.
    private static let keptResponses = 6
    private static let weekdays = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]

    package private(set) var lines: [Line] = []
    private let start: Instant
    private let zone: Zone

    /// - Parameters:
    ///   - history: What to tell.
    ///   - home: The whole home, on which it is played.
    ///   - rules: The only rules whose doings are told.
    ///   - ending: The last line, at the history's end.
    package init(of history: History, in home: RuleSet, about rules: [Rule], ending: String? = nil) {
        start = history.start
        zone = home.home.place.zone
        let cast = Cast(rules: rules, in: home)
        var responses: [Line] = []
        let simulator = Simulator(
            home.keeping(promises: []), start: start, beforeStart: history.beforeStart, detail: .normal
        ) { [zone] record in
            guard cast.includes(record), let text = record.storyText(in: zone) else { return }
            responses.append(Line(at: record.at, kind: .response, text: text))
        }
        lines = history.moves.filter(\.isBeforeStart).map(\.line)
        for move in history.movesAfterStart {
            simulator.advance(to: move.at)
            lines += Self.shortened(responses)
            responses = []
            lines.append(move.line)
            simulator.take(move.step)
        }
        simulator.advance(to: history.end)
        lines += Self.shortened(responses)
        if let ending { lines.append(Line(at: history.end, kind: .ending, text: ending.printable)) }
    }

    /// Each line with its time in front. The date is given at the start, and again whenever it changes.
    package var text: [String] {
        let hasFractions = lines.contains { $0.at.milliseconds % 1000 != 0 }
        var text = ["\(clock(start, hasFractions))  Latch starts, on \(date(start))"]
        var last = start
        for line in lines {
            if date(line.at) != date(last) { text.append(date(line.at)) }
            let time = clock(line.at, hasFractions)
            let isSameMoment = line.at == last && line.kind == .response
            let margin = isSameMoment ? String(repeating: " ", count: time.count) : time
            text.append("\(margin)  \(line.kind == .response ? "  " : "")\(line.text)")
            last = line.at
        }
        return text
    }

    private func date(_ time: Instant) -> String {
        "\(Self.weekdays[zone.civil(time).weekday]) \(zone.stamp(time).prefix { $0 != " " })"
    }

    private func clock(_ time: Instant, _ hasFractions: Bool) -> String {
        let seconds = String(zone.stamp(time).drop { $0 != " " }.dropFirst())
        guard hasFractions else { return seconds }
        let fraction = zone.civil(time).millisecond
        return seconds + (fraction == 0 ? "    " : ".\(fraction.padded(to: 3))")
    }

    /// A line that is only repeated, as a retry's is, stands once.
    private static func withoutRepeats(_ responses: [Line]) -> [Line] {
        var lines: [Line] = []
        var rest = responses[...]
        while let first = rest.first {
            let count = rest.prefix { $0.text == first.text }.count
            lines.append(
                count == 1 ? first : Line(at: first.at, kind: .response, text: "\(first.text) (\(count) times)"))
            rest = rest.dropFirst(count)
        }
        return lines
    }

    private static func shortened(_ all: [Line]) -> [Line] {
        let responses = withoutRepeats(all)
        let surplus = responses.count - 2 * keptResponses
        guard surplus > 1 else { return responses }
        let gap = Line(at: responses[keptResponses - 1].at, kind: .response, text: "… \(surplus) more lines …")
        return responses.prefix(keptResponses) + [gap] + responses.suffix(keptResponses)
    }
}

/// Who takes part in a story.
private struct Cast {
    let rules: Set<String>
    let devices: Set<String>

    init(rules: [Rule], in home: RuleSet) {
        self.rules = Set(rules.map(\.name))
        devices = Set(home.targets(of: rules) + rules.flatMap { $0.sources(through: home.computed) })
    }

    func includes(_ record: Record) -> Bool {
        switch (record.sender, record.kind) {
        case (.rule(let name), _): rules.contains(name)
        case (.script, _): true
        // What a person sends is an input, and told as one. Only its fate is news.
        case (.outsider, .delivered): false
        case (_, .event(let event, _)): devices.contains(event.from)
        case (_, .alert(let alert)): devices.contains(alert.device)
        default: record.kind.envelope.map { devices.contains($0.device) } ?? false
        }
    }
}

extension RuleSet {
    /// The devices that these rules may send to.
    func targets(of rules: [Rule]) -> [String] {
        devices.map(\.name).filter { name in rules.contains { $0.maySend(toAnyOf: [name], in: self) } }
    }
}

extension Record {
    /// Nil for what a short story leaves out.
    fileprivate func storyText(in zone: Zone) -> String? {
        let actor =
            switch sender {
            case .rule(let name): "'\(name.printable)'"
            case .guard: "a guard"
            case .script(let name): "the script \(name)"
            case .outsider, nil: "Latch"
            }
        switch kind {
        case .delivered(let envelope, _): return "\(actor) sends \(envelope)".printable
        case .attemptFailed, .failed, .dropped, .problem, .ended(.failed, _): return "\(actor): \(text(in: zone))"
        case .skipped(.mode, _), .skipped(.cooldown, _), .skipped(.missed, _), .skipped(.unknown, _):
            return "\(actor) \(text(in: zone))"
        case .alert(let alert) where alert.kind == .cutOff || alert.kind == .stuck: return text(in: zone)
        case .event(let event, isDerived: true) where event.name == Event.offline:
            return "\(event.from) has been silent for too long, and is stale"
        case .event(let event, isDerived: true) where event.name == Event.state:
            return event.fields.names.map { "\(event.from).\($0)" }.joined(separator: " and ") + " goes stale"
        default: return nil
        }
    }
}

extension Move {
    fileprivate var line: Story.Line { Story.Line(at: at, kind: .input, text: text.printable) }

    private var text: String {
        switch step {
        case .event(let event) where event.from == Host.name:
            event.name == Host.stop
                ? "Latch is killed" : event.name == Host.start ? "Latch starts again" : "Latch has a problem"
        case .event(let event) where event.name == Event.offline: "\(event.from) goes offline"
        case .event(let event) where event.name == Event.online: "\(event.from) comes back online"
        case .event(let event):
            "\(event.from) \(isByHand ? "is changed by hand, and " : "")reports \(event.name)\(event.fields.assignments)"
        case .send(let message, let device, let arguments): "someone sends \(device).\(message)\(arguments.assignments)"
        case .run(let script, let arguments): "someone runs the script \(script)\(arguments.assignments)"
        case .hold(let device): "\(device) becomes slow: its next message stays in flight"
        case .deliver(let device): "\(device) takes its message"
        case .fail(let device, .notSent): "an attempt to reach \(device) fails"
        case .fail(let device, .lost): "a message to \(device) is lost, and no answer comes"
        case .fail(let device, .taken): "\(device) takes a message, but no answer comes"
        case .wait, .drop, .expect, .assert, .judge: ""
        }
    }
}
