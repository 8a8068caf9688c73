import DriverKit
import RuleLanguage
import TestSupport
import VirtualPlugin

@testable import Proving

/// A sensor with two readings, and a button.
struct SmallProbe: DeviceDriver {
    private static let readings = [Field("level", .number, measured: true), Field("wet", .bool, measured: true)]

    static let manifest = DriverManifest(
        name: "probe", summary: "A sensor.",
        device: DeviceManifest(
            state: readings,
            events: [
                EventSpec("reading", fields: readings),
                EventSpec("press", fields: [Field("n", .integer), Field("word", .text)]),
            ]))

    init(context: any DriverContext) {}

    static func predict(_ message: Message, to device: Device, state: Fields) -> Prediction { Prediction() }

    func run() async { await untilCancelled() }
    func send(_ message: Message, to device: Device) -> Fields { [:] }
}

/// Two switches behind a broker, a dial and a display. With `assumed`, it confirms nothing itself.
struct SmallRelay: DeviceDriver {
    private static let state = [Field("power", .bool), Field("aux", .bool), Field("dial", .integer(0...100))]

    static let manifest = DriverManifest(
        name: "relay", summary: "Switches.", settings: [Field("assumed", .bool, initial: false)],
        device: DeviceManifest(
            state: state, events: [EventSpec("status", fields: state)],
            messages: [
                switching("power"), switching("aux"),
                MessageSpec("dial", arguments: [Field("dial", .integer(0...100), required: true)], repeatable: true),
                MessageSpec(
                    "say", arguments: [Field("text", .text, required: true)], answer: [Field("length", .number)],
                    expires: .seconds(3)),
            ]))

    init(context: any DriverContext) {}

    private static func switching(_ name: String) -> MessageSpec {
        var spec = MessageSpec(
            name, arguments: [Field("on", .bool, required: true)], repeatable: true, expires: .seconds(4))
        spec.acknowledgement = .brokerThenReport
        return spec
    }

    static func predict(_ message: Message, to device: Device, state: Fields) -> Prediction {
        guard message.name != "say" else { return Prediction(answer: ["length": 1]) }
        let fields: Fields = message.name == "dial" ? message.arguments : [message.name: message.arguments["on"]]
        let isAssumed = device.settings["assumed"] == true
        return Prediction(events: [Event("status", from: device.name, fields: fields, echo: true, replayed: isAssumed)])
    }

    func run() async { await untilCancelled() }
    func send(_ message: Message, to device: Device) -> Fields { [:] }
}

/// A home of these drivers, and the search for its first promise.
struct SmallHome {
    private static let drivers = [
        DriverDefinition(VirtualDriver.self), DriverDefinition(SmallProbe.self), DriverDefinition(SmallRelay.self),
    ]

    private static let devices = """
        devices:
          probe: {driver: probe}
          other: {driver: probe}
          lamp: {driver: relay}
          pump: {driver: relay}
          house:
            driver: virtual
            state:
              away: {type: bool, initial: false}
              busy: {type: bool, initial: false}
              count: {type: number, initial: 0}

        """

    let home: RuleSet
    let survey: HomeSurvey

    /// Without a section of its own for them, it has the usual devices.
    init(_ yaml: String) throws {
        let place = yaml.contains("home:") ? "" : "home: {timezone: UTC, latitude: 52, longitude: 5}\n"
        let text = place + (yaml.contains("devices:") ? "" : Self.devices) + yaml
        let result = Loader(drivers: Self.drivers, secrets: nil).load([SourceFile(path: "home.yaml", text: text)])
        guard let home = result.ruleSet else {
            throw TestFailure(result.diagnostics.map { $0.render(colour: false) }.joined(separator: "\n") + "\n" + text)
        }
        self.home = home
        survey = HomeSurvey(home)
    }

    var promise: Promise { home.promises[0] }
    var slice: Slice { Slice(for: promise, in: survey) }

    func search(_ other: Slice? = nil, moves: Int = Search.defaultMoves) -> Search.Result {
        Search.run(on: other ?? slice, moves: moves, confirm: isBroken)
    }

    func searchTwice(_ other: Slice? = nil, moves: Int = Search.defaultMoves) -> Search.Result {
        SecondLook(after: search(other, moves: moves), on: other ?? slice, moves: moves, confirm: isBroken).result
    }

    private func isBroken(by history: History) -> Bool { history.replay(on: home, promise: promise) != nil }
}

func switchOn(_ device: String, _ message: String = "power") -> String {
    "{send: \(message), to: \(device), with: {on: true}}"
}

func switchOff(_ device: String, _ message: String = "power") -> String {
    "{send: \(message), to: \(device), with: {on: false}}"
}

extension History {
    /// Each move as `+1m probe.reading wet=true`.
    var lines: [String] {
        moves.map { move in
            let text =
                switch move.step {
                case .event(let event): "\(event.from).\(event.name)\(Self.words(event.fields))"
                case .send(let message, let device, let arguments): "send \(device).\(message)\(Self.words(arguments))"
                case .run(let script, let arguments): "run \(script)\(Self.words(arguments))"
                case .hold(let device): "hold \(device)"
                case .deliver(let device): "deliver \(device)"
                case .fail(let device, let failure): "fail \(device) \(failure.rawValue)"
                default: "\(move.step)"
                }
            return move.isBeforeStart ? "first \(text)" : "+\((move.at - start).text) \(text)"
        }
    }

    private static func words(_ fields: Fields) -> String { fields.map { " \($0.name)=\($0.value)" }.joined() }
}
