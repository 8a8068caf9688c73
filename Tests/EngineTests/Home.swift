import DriverKit
import RuleLanguage
import TestSupport
import VirtualPlugin

@testable import Engine
@testable import Simulation

/// A home on a virtual clock, driven a line at a time. It starts at 08:00 UTC on Monday 2026-06-01.
final class Home {
    static let devices = """
        devices:
          hall:
            driver: virtual
            state: {night: {type: bool, initial: false}, count: {type: number, initial: 0}, name_of: text}
            events: {bell: {}, card: {id: text}, tick: {n: number}}
          probe: {driver: rig}
          valve: {driver: rig}
          out: {driver: rig}

        """

    let simulator: Simulator
    private(set) var ruleSet: RuleSet
    private let log = Locked<[Record]>([])
    private var reported = 0

    init(_ yaml: String, start: String = "2026-06-01 08:00") throws {
        ruleSet = try Self.load(yaml)
        guard let start = ruleSet.home.place.zone.parse(start) else { throw TestFailure("'\(start)' is not a time") }
        simulator = Simulator(ruleSet, start: start, detail: .full) { [log] record in log.withLock { $0.append(record) }
        }
    }

    /// Without sections of its own for them, the home has the usual devices and is in UTC.
    static func load(_ yaml: String) throws -> RuleSet {
        let text =
            (yaml.contains("home:") ? "" : "home: {timezone: UTC}\n") + (yaml.contains("devices:") ? "" : devices)
            + yaml
        let drivers = [
            DriverDefinition(VirtualDriver.self), DriverDefinition(Rig.self), DriverDefinition(RelayDriver.self),
            DriverDefinition(KindDriver.self),
        ]
        let result = Loader(drivers: drivers, secrets: nil).load([SourceFile(path: "home.yaml", text: text)])
        guard let ruleSet = result.ruleSet else {
            throw TestFailure(result.diagnostics.map { $0.render(colour: false) }.joined(separator: "\n"))
        }
        return ruleSet
    }

    var records: [Record] { log.value }
    var trace: String { records.map { $0.timelineLine(in: ruleSet.home.place.zone) }.joined(separator: "\n") }
    var problems: [String] { texts(ofKind: "problem") }

    /// As `08:05 stuck valve.flow`.
    var alerts: [String] {
        records.compactMap { record in
            guard case .alert(let alert) = record.kind else { return nil }
            return "\(clock(record.at)) \(alert.kind.rawValue) \(alert.device).\(alert.message)"
        }
    }

    func texts(ofKind kind: String) -> [String] {
        records.filter { $0.kind.name == kind }.map { $0.text(in: ruleSet.home.place.zone) }
    }

    private func clock(_ time: Instant) -> String { ruleSet.home.place.zone.shortStamp(time, seenFrom: time) }

    /// Each step is a duration to wait, an event as `--event` takes it (perhaps after `replayed`), `send` and a
    /// message, or `drop` and a device.
    /// Gives the messages that devices took meanwhile, and since the last call, as `08:05 valve.flow on=true`.
    @discardableResult
    func play(_ steps: String...) throws -> [String] {
        for step in steps {
            if let length = Duration(step) {
                simulator.advance(to: simulator.now + length)
            } else if step.hasPrefix("drop ") {
                simulator.dropNextMessage(to: String(step.dropFirst(5)))
            } else if step.hasPrefix("replayed ") {
                var event = try EventReader(ruleSet).read(shorthand: String(step.dropFirst(9)))
                event.isReplayed = true
                simulator.receive(event)
            } else if step.hasPrefix("send ") {
                let written = try Shorthand(words: Shorthand.words(in: String(step.dropFirst(5))))
                let arguments = try simulator.engine.definition(of: written.device)?.arguments(
                    written.assignments, for: written.name)
                simulator.perform(.send(written.name, to: written.device, arguments: arguments ?? [:]), sender: .cli)
            } else {
                simulator.receive(try EventReader(ruleSet).read(shorthand: step))
            }
        }
        defer { reported = records.count }
        return records[reported...].compactMap { record in
            guard case .delivered(let envelope, _) = record.kind else { return nil }
            let text = envelope.message.name == "say" ? "\(envelope.message.arguments["text"])" : "\(envelope)"
            return "\(clock(record.at)) \(text)"
        }
    }

    func reload(_ yaml: String) throws {
        ruleSet = try Self.load(yaml)
        simulator.reload(ruleSet)
    }

    /// From now on a device's messages stay in flight until `answer` is called.
    func delayAnswers(of device: String) {
        simulator.delivery.handling = { envelope, _ in envelope.device == device ? .leave : .predict }
    }

    func inFlight(to device: String) -> String? { message(inFlightTo: device)?.envelope.description }

    func holdsUpOnlyItsRun(messageTo device: String) -> Bool? {
        message(inFlightTo: device).map { simulator.engine.holdsUpOnlyItsRun($0.id) }
    }

    func answer(_ device: String, _ result: Result<Fields, DeliveryError> = .success([:])) throws {
        guard let id = message(inFlightTo: device)?.id else {
            throw TestFailure("nothing is in flight to \(device)\n\(trace)")
        }
        simulator.apply(.outcome(id, result))
    }

    private func message(inFlightTo device: String) -> PendingMessage? {
        let engine = simulator.engine
        return engine.activeDevice(named: device).flatMap(engine.state.outboxes.inFlight).flatMap {
            engine.state.outboxes[$0]
        }
    }
}

extension Sender {
    static let cli = Sender.outsider("cli")
}

/// A device with one of everything: readings, a switch, a message that is unsafe to repeat and one that answers.
struct Rig: DeviceDriver {
    private static let readings = [Field("level", .number, measured: true), Field("wet", .bool, measured: true)]

    static let manifest = DriverManifest(
        name: "rig", summary: "A test rig.",
        device: DeviceManifest(
            state: readings + [Field("flow", .bool), Field("zone", .bool)],
            events: [
                EventSpec("reading", fields: readings), EventSpec("switched", fields: [Field("flow", .bool)]),
                EventSpec("reply", fields: [Field("text", .text)]),
            ],
            messages: [
                MessageSpec("flow", arguments: [Field("on", .bool, required: true)], repeatable: true),
                MessageSpec(
                    "zone", arguments: [Field("on", .bool, required: true), Field("n", .number, required: true)]),
                MessageSpec("dim", arguments: [Field("on", .bool, required: true), Field("n", .number, initial: 1)]),
                MessageSpec("say", arguments: [Field("text", .text, required: true)], expires: .seconds(3600)),
                MessageSpec(
                    "ask", arguments: [Field("text", .text, required: true)], answer: [Field("length", .number)]),
            ]))

    init(context: any DriverContext) {}

    static func predict(_ message: Message, to device: Device, state: Fields) throws(DeliveryError) -> Prediction {
        let text = message.arguments["text"]
        guard text != "refuse" else { throw .refused("it will not") }
        switch message.name {
        case "flow":
            return Prediction(events: [
                Event("switched", from: device.name, fields: ["flow": message.arguments["on"]], echo: true)
            ])
        case "ask":
            let reply = Event("reply", from: device.name, fields: ["text": "re: \(text)"], echo: text != "again")
            return Prediction(answer: ["length": Value(text.description.count)], events: [reply])
        default: return Prediction()
        }
    }

    func run() async { await untilCancelled() }
    func send(_ message: Message, to device: Device) throws -> Fields {
        try Self.predict(message, to: device, state: [:]).answer
    }
}

/// Steps that the tests use all the time.
func say(_ text: String) -> String { "{send: say, to: out, with: {text: \"\(text)\"}}" }
let open = "{send: flow, to: valve, with: {on: true}}"
let shut = "{send: flow, to: valve, with: {on: false}}"
