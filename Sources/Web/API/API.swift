import Daemon
import DriverKit
import Engine
import RuleLanguage
import Store

/// What the routes work with. Each file in `Routes` extends it with the routes of one subject.
struct API: Sendable {
    let daemon: Daemon
    let gate: Gate
    let live: Live
    let recorder: Recorder
    let editor: FileEditor
    let reads = Worker("latch.reads", backlog: 64)
    private let listening: String

    init(_ daemon: Daemon, adminToken: String, listening: String) throws {
        (self.daemon, self.listening) = (daemon, listening)
        gate = try Gate(
            accounts: Accounts(database: daemon.database), adminToken: adminToken,
            perimeter: Perimeter(daemon.ruleSet.home, listening: listening))
        live = Live(daemon, gate: gate)
        recorder = Recorder(daemon) { [live] in live.note(.notifications) }
        editor = FileEditor(daemon, key: adminToken)
    }

    var ruleSet: RuleSet { daemon.ruleSet }

    var routes: [Route] {
        let description = Route.json(
            "GET openapi.json", .anyone, "This document.", reply: Schema.map(Schema.anything)
        ) { _ in OpenAPI.document(for: self.routes) }
        let subjects = [
            sessionRoutes, userRoutes, credentialRoutes, deviceRoutes, driverRoutes, historyRoutes, scriptRoutes,
            musicRoutes, daemonRoutes, ruleRoutes, fileRoutes,
        ]
        return subjects.joined() + [description]
    }

    /// Takes each batch of records, on the engine's thread.
    @Sendable func take(_ records: [Record]) {
        for record in records {
            switch record.kind {
            case .event(let event, _): recorder.take(event, at: record.at)
            case .lifecycle(.reloaded):
                let ruleSet = ruleSet
                recorder.adopt(ruleSet)
                gate.perimeter.withLock { $0 = Perimeter(ruleSet.home, listening: listening) }
                live.note(.home)
            default: break
            }
        }
        live.take(records)
    }

    func devices(for visitor: Visitor) -> [DeviceDefinition] { ruleSet.devices.filter { visitor.mayUse($0.sharing) } }

    /// The device that a path names. One that is not shared with the caller does not exist for them.
    func device(_ call: Call) throws -> DeviceDefinition {
        let found = ruleSet.devices.first { $0.name == call.subject }
        guard let found, call.visitor.mayUse(found.sharing) else {
            throw APIError.missing("device", call.subject, among: devices(for: call.visitor).map(\.name))
        }
        return found
    }

    /// A query's time: ISO 8601, in the home's zone unless it has an offset, or a duration before now.
    func time(_ name: String, in call: Call) throws -> Instant? {
        guard let text = call.query[name].text else { return nil }
        guard let time = Duration(text).map({ Instant.now - $0 }) ?? ruleSet.home.place.zone.parse(text) else {
            throw APIError(400, "'\(name)' must be a time such as 2026-06-01T08:00:00Z or a duration such as 7d")
        }
        return time
    }
}

/// Asks the engine about a long list a part at a time, so that rules run in between.
func inParts(_ names: [String], ask: ([String]) async -> [Fields]) async -> [Fields] {
    var answers: [Fields] = []
    for start in stride(from: 0, to: names.count, by: 100) {
        answers += await ask(Array(names[start...].prefix(100)))
    }
    return answers
}
