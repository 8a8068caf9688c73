import DriverKit
import Engine
import RuleLanguage

/// Totals since the daemon started.
public struct Counters: Sendable {
    public var events = 0
    public var fired = 0
    public var delivered = 0
    public var failed = 0
    public var problems = 0

    mutating func count(_ records: [Record]) {
        for index in records.indices {
            switch records[index].kind {
            case .event: events += 1
            case .fired: fired += 1
            case .delivered: delivered += 1
            case .failed: failed += 1
            case .problem: problems += 1
            default: break
            }
        }
    }
}

/// The engine's thread: takes inputs in batches, commits, and only then hands messages to the drivers.
///
/// Everything here belongs to that thread. Others reach it through the `Intake`.
final class EngineLoop: @unchecked Sendable {
    /// The longest sleep, which is also how long a change of the system's clock can go unnoticed.
    private static let longestSleep: Int64 = 5000
    /// How long jobs that go ahead may keep the queue waiting.
    private static let starvationLimit: Int64 = 20
    /// How long messages and overdue timers wait for drivers to connect.
    private static let connectingLimit: Int64 = 5000

    var engine: Engine
    var committer: Committer
    let supervisor: Supervisor
    private(set) var clock = SystemClock()
    private(set) var counters = Counters()
    var observers: [Int: @Sendable ([Record]) -> Void] = [:]
    /// Looked at after each batch, with its records, until they return true.
    var watchers: [(EngineLoop, [Record]) -> Bool] = []
    /// Set to start nothing new, so that what is in flight can finish.
    var isStopping = false
    var isRunning = true
    private(set) var inFlight = 0

    private let intake: Intake
    private let log: Log
    private var recordLogger: RecordLogger
    private var redactor: Redactor
    private var effects = Effects()
    private var connectingUntil: Int64?
    private var shedReported = (count: 0, at: Int64(0))
    /// Replies that may be given only once what they report is stored.
    private var afterCommit: [(EngineLoop) -> Void] = []

    init(engine: Engine, committer: Committer, supervisor: Supervisor, intake: Intake, log: Log) {
        (self.engine, self.committer, self.supervisor, self.intake, self.log) = (
            engine, committer, supervisor, intake, log
        )
        (recordLogger, redactor) = (RecordLogger(log), log.redactor)
    }

    func run() {
        connectDrivers()
        settle()
        var lastMoved = SystemClock.elapsed
        while isRunning {
            let (jobs, hasMoved) = intake.take(
                waiting: sleepLength, isStarved: SystemClock.elapsed - lastMoved >= Self.starvationLimit)
            if let jump = clock.detectJump() { engine.clockJumped(by: jump, at: clock.now) }
            for job in jobs { perform(job) }
            if hasMoved { lastMoved = SystemClock.elapsed }
            engine.advance(to: clock.now)
            finishConnecting()
            settle()
        }
    }

    /// Commits at the end of this batch, and then runs `reply`.
    func commit(then reply: @escaping (EngineLoop) -> Void) { afterCommit.append(reply) }

    func reload(_ ruleSet: RuleSet) {
        engine.reload(ruleSet, at: clock.now)
        committer.requireSnapshot()
        committer.writer.retention = ruleSet.home.retention
        redactor = log.redactor
        connectDrivers()
    }

    /// Reading a property of the engine straight from this class would first copy all of its members.
    private func ask<Answer>(_ question: (inout Engine) -> Answer) -> Answer { question(&engine) }

    private func perform(_ job: Intake.Job) {
        switch job {
        case .event(let event): engine.receive(event, at: clock.now)
        case .outcome(let id, let result):
            inFlight -= 1
            engine.complete(id, with: result.mapError(redactor.redact), at: clock.now)
        case .call(let body):
            engine.advance(to: clock.now)
            body(self)
        }
    }

    private var sleepLength: Int64 {
        let now = SystemClock.elapsed
        var length = min(Self.longestSleep, (committer.due ?? .max) - now, (connectingUntil ?? .max) - now)
        if let wake = ask({ $0.nextWake }) { length = min(length, (wake - clock.now).milliseconds) }
        return length
    }

    private func connectDrivers() {
        supervisor.serve(engine.servedDevices)
        connectingUntil = connectingUntil ?? SystemClock.elapsed + Self.connectingLimit
    }

    private func finishConnecting() {
        guard let deadline = connectingUntil, SystemClock.elapsed >= deadline || !engine.hasConnectingDevices else {
            return
        }
        connectingUntil = nil
        for name in engine.connectingDevices {
            engine.receive(Event(Event.offline, from: name, fields: ["reason": "not connected yet"]), at: clock.now)
        }
        engine.ready(at: clock.now)
    }

    /// Records, commits, dispatches and tells, in that order.
    private func settle() {
        engine.takeEffects(into: &effects)
        noteShedding()
        if !redactor.isEmpty { effects.records = effects.records.map(redactor.redact) }
        committer.add(effects.records)
        committer.plan(for: ask { $0.urgency })
        let isDue = committer.due.map { $0 <= SystemClock.elapsed } == true
        if isDue || !effects.dispatches.isEmpty || !afterCommit.isEmpty { dispatch(isStored: commit()) }

        counters.count(effects.records)
        recordLogger.write(effects.records)
        if !effects.records.isEmpty { for observer in observers.values { observer(effects.records) } }
        let replies = afterCommit
        afterCommit = []
        for reply in replies { reply(self) }
        if !watchers.isEmpty { watchers = watchers.filter { !$0(self, effects.records) } }
        if supervisor.deviceCount != ask({ $0.servedDeviceCount }), !isStopping {
            supervisor.serve(engine.servedDevices)
        }
    }

    private func commit() -> Bool {
        let before = committer.fault
        let isStored = committer.commit(&engine)
        if let fault = committer.fault, fault != before {
            let text =
                "cannot store anything (\(fault)); until that is mended, only messages that switch off or clean up go out"
            effects.records.append(Record(at: clock.now, .problem(text)))
            committer.add(Array(effects.records.suffix(1)))
        } else if isStored, before != nil {
            log.write(.info, "storage works again")
        }
        return isStored
    }

    /// A message that is not stored could go out twice, or switch on what a restart would know nothing about.
    private func dispatch(isStored: Bool) {
        for dispatch in effects.dispatches {
            inFlight += 1
            if dispatch.isFailSafe || (isStored && !isStopping) {
                supervisor.deliver(dispatch.envelope, state: engine.state(of: dispatch.envelope.device))
            } else {
                let reason =
                    isStopping ? "Latch is stopping" : "Latch cannot store it: \(committer.fault?.description ?? "")"
                intake.complete(
                    dispatch.envelope.message.id, to: dispatch.envelope.device, with: .failure(.retry(reason)))
            }
        }
    }

    private func noteShedding() {
        let now = SystemClock.elapsed
        guard now - shedReported.at >= 5000 else { return }
        let shed = intake.shed
        if shed > shedReported.count {
            let text =
                "overloaded: shed \(shed - shedReported.count) events past the limit of \(Intake.countLimit / 2) waiting"
            effects.records.append(Record(at: clock.now, .problem(text)))
        }
        shedReported = (shed, now)
    }
}
