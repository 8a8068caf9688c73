import DriverKit
import Engine
import RuleLanguage

/// Turns a stretch of the journal into a `tests:` entry.
///
/// The test opens with the state that the devices had then, and expects what the given rules send for the recorded
/// events, so it passes as printed.
public struct HistoryTest {
    /// Past this a test is of no use to a reader.
    public static let stepLimit = 5000

    private let ruleSet: RuleSet
    private let reader: EventReader

    public init(_ ruleSet: RuleSet) { (self.ruleSet, reader) = (ruleSet, EventReader(ruleSet)) }

    /// - Parameters:
    ///   - saved: The snapshot that the journal follows.
    ///   - since: Where the test starts, unless the journal starts later.
    ///   - until: Where it ends; the last record if nil.
    ///   - journal: The records, oldest first.
    public func yaml(from saved: SavedState, since: Instant, until: Instant?, journal: () throws -> Record?) throws
        -> String
    {
        var past = Engine(ruleSet, continuing: saved)
        var (effects, next) = (Effects(), try journal())
        while let record = next, record.at < since {
            if case .event(let event, isDerived: false) = record.kind { past.receive(event, at: record.at) }
            if case .delivered(let envelope, let answer) = record.kind {
                past.complete(envelope.message.id, with: .success(answer), at: record.at)
            }
            past.takeEffects(into: &effects)
            next = try journal()
        }
        let start = Instant(milliseconds: max(since, past.now).milliseconds / 1000 * 1000)
        past.advance(to: start)
        var steps = ruleSet.devices.compactMap { opening(of: $0, in: past) }
        var clock = start
        func wait(until time: Instant) {
            if time > clock { steps.append(.wait(time - clock)) }
            clock = max(clock, time)
        }
        var last = start
        while let record = next, until.map({ record.at <= $0 }) != false {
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
        return render(steps, start: start)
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
            let line: Value = ["event": .text(event.name), "from": .text(event.from), "with": .map(event.fields.known)]
            return (try? reader.read(line)).map { .event($0.event) }
        case .command(.send(let message, let device, let arguments)):
            let definition = ruleSet.devices.first { $0.name == device }
            return (try? definition?.arguments(arguments, for: message)).map {
                .send(message, to: device, arguments: $0)
            }
        case .command(.run(let script, let arguments)) where ruleSet.scripts.contains { $0.name == script }:
            return .run(script: script, arguments: arguments)
        case .lifecycle(.stopped): return .event(Event("stop", from: Simulator.host))
        case .lifecycle(.ready): return .event(Event("start", from: Simulator.host))
        default: return nil
        }
    }

    private func render(_ steps: [RuleTest.Step], start: Instant) -> String {
        var sent: [String] = []
        let simulator = Simulator(ruleSet, start: start, detail: .brief) { record in
            guard case .delivered(let envelope, _) = record.kind else { return }
            let second = Instant(milliseconds: record.at.milliseconds / 1000 * 1000)
            sent.append(
                "{send: \(envelope.message.name), to: \(envelope.device)\(with(envelope.message.arguments)), at: \(second)}"
            )
        }
        var lines = [
            "tests:", "  - name: As it happened from \(ruleSet.home.place.zone.stamp(start))", "    start: \(start)",
            "    steps:",
        ]
        func expect() {
            lines += sent.isEmpty ? ["      - expect: []"] : ["      - expect:"] + sent.map { "          - \($0)" }
            sent = []
        }
        for step in steps {
            if !sent.isEmpty { expect() }
            simulator.take(step)
            switch step {
            case .event(let event):
                lines.append("      - {event: \(event.name), from: \(event.from)\(with(event.fields))}")
            case .wait(let length): lines.append("      - wait: \(length.text)")
            case .send(let message, let device, let arguments):
                lines.append("      - {send: \(message), to: \(device)\(with(arguments))}")
            case .run(let script, let arguments): lines.append("      - {run: \(script)\(with(arguments))}")
            case .expect: break
            }
        }
        expect()
        return lines.joined(separator: "\n") + "\n"
    }
}

/// JSON is YAML too, but for the characters that YAML does not allow unescaped.
private func with(_ fields: Fields) -> String {
    guard !fields.known.isEmpty else { return "" }
    var json = JSONWriter(spaced: true)
    json.write(.map(fields.known))
    return json.text.unicodeScalars.reduce(into: ", with: ") { text, scalar in
        let needsEscape =
            (0x80...0x9F).contains(scalar.value) || [0x2028, 0x2029, 0xFEFF, 0xFFFE, 0xFFFF].contains(scalar.value)
        text += needsEscape ? "\\u" + [UInt8(scalar.value >> 8), UInt8(scalar.value & 0xFF)].hex : String(scalar)
    }
}
