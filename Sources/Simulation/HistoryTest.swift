import DriverKit
import Engine
import RuleLanguage
import YAML

/// Turns a stretch of the journal into a `tests:` entry.
///
/// The test opens with the state that the devices had then, and expects what the given rules send for the recorded
/// events, so it passes as printed.
public struct HistoryTest {
    /// Past this a test is of no use to a reader.
    public static let stepLimit = 5000

    private let ruleSet: RuleSet
    private let reader: EventReader

    public init(_ ruleSet: RuleSet) {
        self.ruleSet = ruleSet
        reader = EventReader(ruleSet)
    }

    /// - Parameters:
    ///   - saved: The snapshot that the journal follows.
    ///   - since: Where the test starts, unless the journal starts later.
    ///   - until: Where it ends; the last record if nil.
    ///   - journal: The records, oldest first.
    public func yaml(from saved: SavedState, since: Instant, until: Instant?, journal: () throws -> Record?) throws
        -> String
    {
        var past = Engine(ruleSet, continuing: saved)
        var effects = Effects()
        var next = try journal()
        while let record = next, record.at < since {
            if case .event(let event, isDerived: false) = record.kind { past.apply(.event(event), at: record.at) }
            if case .delivered(let envelope, let answer) = record.kind {
                past.apply(.confirmed(envelope.id, answer: answer), at: record.at)
            }
            past.takeEffects(into: &effects)
            past.discardChanges()
            next = try journal()
        }
        let start = max(since, past.now).wholeSecond
        past.apply(.time, at: start)
        var steps = ruleSet.devices.compactMap { opening(of: $0, in: past) }
        var clock = start
        func wait(until time: Instant) {
            if time > clock { steps.append(.wait(time - clock)) }
            clock = max(clock, time)
        }
        var last = start
        while let record = next, record.at <= until ?? record.at {
            last = record.at
            if let step = step(for: record) {
                wait(until: record.at)
                steps.append(step)
            }
            guard steps.count <= Self.stepLimit else {
                throw InputError(
                    "that stretch has more than the limit of \(Self.stepLimit) steps; narrow it with --since and --until"
                )
            }
            next = try journal()
        }
        wait(until: until ?? last)
        return try render(steps, start: start)
    }

    private func opening(of device: DeviceDefinition, in engine: Engine) -> RuleTest.Step? {
        if engine.outage(of: device.name) != nil { return .event(Event(Event.offline, from: device.name)) }
        let state = engine.state(of: device.name).known.filter { $0.value != device.manifest.state[$0.name]?.initial }
        return state.isEmpty ? nil : .event(Event(Event.state, from: device.name, fields: Fields(distinct: state)))
    }

    /// Confirmations are left out, since a test makes its own, and so is whatever the home no longer has.
    private func step(for record: Record) -> RuleTest.Step? {
        switch record.kind {
        case .event(let event, isDerived: false)
        where !event.isEcho && (!event.isReplayed || event.name == Event.online):
            var fields = event.fields.known
            // The test's own questions will have other ids.
            let isChannel = ruleSet.devices.contains { $0.name == event.from && $0.manifest.traits.contains(.channel) }
            if isChannel { fields.remove(Trait.questionField) }
            let line: Value = ["event": .text(event.name), "from": .text(event.from), "with": .map(fields)]
            return (try? reader.read(line)).map { .event($0.event) }
        case .command(.send(let message, let device, let arguments)):
            let definition = ruleSet.devices.first { $0.name == device }
            return (try? definition?.arguments(arguments, for: message)).map {
                .send(message, to: device, arguments: $0)
            }
        case .command(.run(let script, let arguments)) where ruleSet.scripts.contains { $0.name == script }:
            return .run(script: script, arguments: arguments)
        case .lifecycle(.stopped): return .event(Event(Host.stop, from: Host.name))
        case .lifecycle(.ready): return .event(Event(Host.start, from: Host.name))
        default: return nil
        }
    }

    private func render(_ steps: [RuleTest.Step], start: Instant) throws -> String {
        var sent: [YAMLValue] = []
        let simulator = Simulator(ruleSet.keeping(promises: []), start: start, detail: .brief) { record in
            guard case .delivered(let envelope, _) = record.kind else { return }
            let names = [("send", envelope.message.name), ("to", envelope.device)]
            sent.append(YAMLValue(line: names, with: envelope.message.arguments.known, at: record.at.wholeSecond))
        }
        var lines: [YAMLValue] = []
        func expect() {
            lines.append(.map([("expect", .list(sent))]))
            sent = []
        }
        for step in steps {
            if !sent.isEmpty { expect() }
            simulator.take(step)
            if let line = step.written { lines.append(line) }
        }
        expect()
        let test = YAMLValue.map([
            ("name", .text("As it happened from \(ruleSet.home.place.zone.stamp(start))")),
            ("start", .plain(start.description)),
            ("steps", .list(lines)),
        ])
        return try YAMLValue.map([("tests", .list([test]))]).document()
    }
}
