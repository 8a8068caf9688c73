import DriverKit
import Engine
import RuleLanguage
import Store

/// The engine's thread: takes jobs in short batches, has them committed, and hands messages to the drivers.
///
/// It never waits for anything but its next job. Everything here belongs to that thread; others use `Intake.ask`.
final class EngineLoop: @unchecked Sendable {
    enum Phase {
        case running
        /// Only fail-safe messages still go out, so that what is in flight can finish.
        case stopping
        /// The last commit is being written.
        case closing
        case closed
    }

    /// The longest sleep, which is also how long a change of the system's clock can go unnoticed.
    private static let longestSleep = Duration.seconds(5)
    /// No further job is begun once a batch has taken this long.
    private static let batchLength = Duration.milliseconds(10)
    /// How long messages and overdue timers wait for drivers to connect.
    private static let connectingLimit = Duration.seconds(5)
    private static let sheddingReportInterval = Duration.seconds(5)

    private(set) var engine: Engine
    /// Nil for a home without promises.
    private(set) var promises: LivePromises?
    private(set) var committer: Committer
    private(set) var clock: EngineClock
    private(set) var counters = Counters()
    private(set) var phase = Phase.running
    let supervisor: Supervisor
    let computedObservers = Observers<[ComputedReading]>()
    var waiters = Waiters()

    private let intake: Intake
    private let log: Log
    private let store: StoreThread
    private let observers: Observers<[Record]>
    private let deliveries: Deliveries
    private var held = HeldMessages()
    private var recordLogger: RecordLogger
    private var redactor: Redactor
    private var retention: Retention
    private var effects = Effects()
    /// Those of the present batch.
    private var records: [Record] = []
    private var connectingUntil: Uptime?
    private var shedReported = 0
    private var nextSheddingReport: Uptime

    init(
        engine: Engine, promises: LivePromises?, store: StoreThread, services: DriverServices,
        observers: Observers<[Record]>,
        clock: any DaemonClock
    ) {
        self.engine = engine
        self.promises = promises
        self.store = store
        self.observers = observers
        self.clock = EngineClock(clock)
        intake = services.intake
        log = services.log
        committer = Committer(at: clock.uptime)
        supervisor = Supervisor(services)
        deliveries = Deliveries(supervisor: supervisor, intake: intake)
        recordLogger = RecordLogger(log)
        redactor = log.redactor
        retention = engine.ruleSet.home.retention
        nextSheddingReport = clock.uptime
    }

    func run() {
        connectDrivers()
        finishBatch()
        while phase != .closing {
            intake.waitForWork(atMost: sleepLength)
            if let jump = clock.detectJump() { apply(.clockJumped(by: jump)) }
            takeCommitResult()
            performJobs()
            apply(.time)
            finishConnecting()
            finishBatch()
        }
        writeLastCommit()
    }

    // MARK: What requests may do

    /// Whether any message is held, or is with its driver.
    var isDelivering: Bool { !deliveries.isEmpty || !held.isEmpty }

    @discardableResult
    func apply(_ input: Input) -> Receipt { engine.apply(input, at: clock.now) }

    /// Tells the rules and the inbox of a fault of Latch's own.
    func raiseProblem(_ text: String) {
        apply(.event(Event(Host.problem, from: Host.name, fields: ["text": .text(redactor.redact(text))])))
    }

    func reload(_ ruleSet: RuleSet) {
        // They were meant for the devices as those are now, and the edit may give one another address.
        postpone(held.withdrawAll(), because: "the home is being reloaded")
        apply(.reload(ruleSet))
        promises = LivePromises(for: engine, after: promises)
        committer.requireSnapshot()
        retention = ruleSet.home.retention
        redactor = log.redactor
        connectDrivers()
    }

    func beginStopping() {
        phase = .stopping
        apply(.stopping)
    }

    /// Ends the loop after this batch.
    func close() { phase = .closing }

    /// Holds back a reply until everything so far is stored, or storing it has failed.
    func onceStored<Answer>(_ reply: Reply<Answer>) -> Reply<Answer> {
        let commit = committer.demandCommit(at: clock.uptime)
        switch reply {
        case .now(let answer):
            return .later { [self] _ in isSettled(commit) ? answer : nil }
        case .later(let wakeAt, let probe):
            var answer: Answer?
            return .later(wakeAt: wakeAt) { [self] records in
                answer = answer ?? probe(records)
                return isSettled(commit) ? answer : nil
            }
        }
    }

    /// Replies as soon as `condition` holds, or after `limit`, with whether it holds.
    func waiting(atMost limit: Duration, until condition: @escaping () -> Bool) -> Reply<Bool> {
        let deadline = clock.uptime + limit
        return .later(wakeAt: deadline) { [self] _ in
            if condition() { return true }
            return clock.uptime >= deadline ? false : nil
        }
    }

    // MARK: A batch

    /// Reading a property of the engine straight from this class would first copy all of its members.
    private func inspect<Answer>(_ question: (inout Engine) -> Answer) -> Answer { question(&engine) }

    private var sleepLength: Duration {
        let now = clock.uptime
        var wake = now + Self.longestSleep
        for case let due? in [
            committer.due, connectingUntil, deliveries.nextDeadline, held.nextCheck, waiters.nextWake,
        ] {
            wake = min(wake, due)
        }
        if phase == .running, let look = promises?.nextLook(in: engine) { wake = min(wake, now + (look - clock.now)) }
        guard let timer = inspect({ $0.nextWake }) else { return wake - now }
        return min(wake - now, timer - clock.now)
    }

    /// Each job first fires the timers that are due, and its fail-safe messages go out before the next job begins.
    private func performJobs() {
        var now = clock.uptime
        let end = now + Self.batchLength
        while now < end, phase != .closing, let job = intake.nextJob(at: now) {
            perform(job)
            collectEffects()
            now = clock.uptime
        }
    }

    private func perform(_ job: Job) {
        switch job {
        case .event(let event):
            apply(.event(event))
        case .outcome(let attempt, let result):
            guard let message = deliveries.finish(attempt) else { return }
            if attempt.isWithheld, case .success(let answer) = result {
                apply(.withheld(message, answer: answer))
            } else {
                apply(.outcome(message, result.mapError(redactor.redact)))
            }
        case .request(let body):
            apply(.time)
            collectEffects()
            body(self)
        }
    }

    private func finishBatch() {
        collectEffects()
        let now = clock.uptime
        deliveries.expire(at: now)
        withdrawOverdueMessages(at: now)
        reportShedding(at: now)
        committer.add(redactor.redactForJournal(records))
        beginCommitIfDue(at: now)

        counters.count(records)
        recordLogger.write(records)
        if !records.isEmpty { observers.notify(records) }
        waiters.probe(with: records, at: now)
        records.removeAll(keepingCapacity: records.capacity <= 1024)
        if phase == .running, supervisor.deviceCount != inspect({ $0.servedDeviceCount }) { serveDevices() }
    }

    private func reportProblem(_ text: String) { records.append(Record(at: clock.now, .problem(Reason(text)))) }

    private func reportShedding(at now: Uptime) {
        guard now >= nextSheddingReport else { return }
        nextSheddingReport = now + Self.sheddingReportInterval
        let shed = intake.shedCount - shedReported
        guard shed > 0 else { return }
        shedReported += shed
        reportProblem("overloaded: shed \(shed) events past the limit of \(Backlog.countLimit / 2) waiting")
    }

    // MARK: Drivers

    private func serveDevices() {
        let devices = engine.servedDevices
        intake.setGuardInputs(Set(devices.flatMap { $0.guardInputs(through: engine.ruleSet.computed) }))
        supervisor.serve(devices)
    }

    private func connectDrivers() {
        serveDevices()
        connectingUntil = connectingUntil ?? clock.uptime + Self.connectingLimit
    }

    private func finishConnecting() {
        guard let deadline = connectingUntil, clock.uptime >= deadline || !engine.hasConnectingDevices else { return }
        connectingUntil = nil
        for name in engine.connectingDevices {
            apply(.event(Event(Event.offline, from: name, fields: ["reason": "not connected yet"])))
        }
        apply(.ready)
    }

    // MARK: Messages

    private func collectEffects() {
        engine.takeEffects(into: &effects)
        records.append(contentsOf: effects.records)
        if !effects.computed.isEmpty { computedObservers.notify(effects.computed) }
        for dispatch in effects.dispatches { route(dispatch) }
        if promises != nil { judgePromises() }
    }

    private func judgePromises() {
        promises?.observe(effects, in: engine)
        guard phase == .running, let broken = promises?.judge(in: engine), !broken.isEmpty else { return }
        for text in broken.map({ $0.text(in: log.zone) }) {
            log.write(.error, text.printable)
            raiseProblem(text)
        }
        collectEffects()
    }

    /// A message that is not stored could go out twice, or switch on what a restart would know nothing about. So only
    /// a fail-safe one goes ahead of its commit.
    private func route(_ dispatch: Dispatch) {
        let now = clock.uptime
        let commit = committer.demandCommit(at: now)
        if dispatch.isFailSafe {
            send(dispatch.envelope, isFailSafe: true)
        } else if phase != .running {
            postpone([dispatch.envelope], because: "Latch is stopping")
        } else if let fault = committer.fault {
            postpone([dispatch.envelope], because: "Latch cannot store it: \(fault)")
        } else {
            held.hold(dispatch.envelope, until: commit, at: now)
        }
    }

    private func send(_ envelope: Envelope, isFailSafe: Bool) {
        let keepsItsPlace = inspect { $0.holdsUpOnlyItsRun(envelope.id) }
        deliveries.send(
            envelope, isFailSafe: isFailSafe, keepsItsPlace: keepsItsPlace, state: engine.state(of: envelope.device),
            at: clock.uptime)
    }

    private func postpone(_ envelopes: [Envelope], because reason: String) {
        for envelope in envelopes { deliveries.postpone(envelope, because: reason) }
    }

    private func sendStoredMessages() {
        for envelope in held.release(where: { committer.hasFinished($0) }) { send(envelope, isFailSafe: false) }
    }

    private func withdrawOverdueMessages(at now: Uptime) {
        guard !held.isEmpty else { return }
        let overdue = held.withdrawOverdue(at: now) { engine.hasWaitingOff(for: $0) }
        postpone(overdue, because: "Latch cannot store it yet: the database is slow or locked")
    }

    // MARK: Commits

    private func isSettled(_ commit: Committer.Ticket) -> Bool {
        committer.hasFinished(commit) || committer.fault != nil
    }

    private func beginCommitIfDue(at now: Uptime) {
        let urgency = max(inspect { $0.urgency }, promises?.urgency ?? .none)
        committer.plan(for: urgency, at: now)
        let commit = committer.begin(urgency: urgency, at: now) { form, json in
            switch form {
            case .readings, .changes:
                engine.writeChanges(to: &json)
                promises?.writeChanges(to: &json)
            case .snapshot:
                engine.writeSnapshot(to: &json)
                promises?.writeSnapshot(to: &json)
            }
        }
        if let commit {
            store.write(commit, at: inspect { $0.now }, retention: retention)
        } else {
            // A commit that had nothing to store is over at once.
            sendStoredMessages()
        }
    }

    private func takeCommitResult() {
        guard let result = intake.takeCommitResult() else { return }
        let previousFault = committer.fault
        committer.finish(result, at: clock.uptime)
        switch result {
        case .stored:
            if previousFault != nil { log.write(.info, "storage works again") }
            sendStoredMessages()
        case .failed(let fault):
            postpone(held.withdrawAll(), because: "Latch cannot store it: \(fault)")
            guard fault != previousFault else { return }
            let text =
                "cannot store anything (\(fault)); until that is mended, only messages that switch off, clean up or "
                + "answer an alarm go out"
            reportProblem(text)
            raiseProblem("Latch " + text)
        }
    }

    private func writeLastCommit() {
        // No driver is left to take them, and the next start should know that they never went out.
        for envelope in held.withdrawAll() {
            apply(.outcome(envelope.id, .failure(.retry("Latch is stopping"))))
        }
        apply(.stopped)
        committer.requireSnapshot()
        let commit = committer.demandCommit(at: clock.uptime)
        finishBatch()
        while !committer.hasFinished(commit) {
            intake.waitForCommitResult(atMost: committer.due.map { $0 - clock.uptime } ?? Self.longestSleep)
            takeCommitResult()
            if !committer.hasFinished(commit) { beginCommitIfDue(at: clock.uptime) }
        }
        store.stop()
        recordLogger.write(records)
        for standing in engine.unfinishedSwitches where standing.onSince != nil {
            let name = "\(standing.device).\(standing.message)"
            if standing.isOwedAnOff {
                log.write(.warning, "\(name) has not confirmed its on=false, and may be on until Latch is back")
            } else if standing.isGuarded {
                log.write(.warning, "\(name) is on, and nothing guards it until Latch is back")
            }
        }
        phase = .closed
        waiters.probe(with: [], at: clock.uptime)
    }
}

extension DeviceDefinition {
    /// The devices whose events this one's guards act on.
    fileprivate func guardInputs(through computed: ComputedValues) -> [String] {
        guard !guards.isEmpty else { return [] }
        return [name] + guards.compactMap(\.onlyIf).flatMap(computed.devices(behind:))
    }
}
