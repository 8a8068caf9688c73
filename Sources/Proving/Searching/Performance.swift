import DriverKit
import Engine
import RuleLanguage
import Simulation

/// One move, carried out on the real engine with the simulator's own delivery.
struct Performance {
    private final class Log {
        var records: [Record] = []
        var attempts: [String] = []
    }

    private static let sender = Sender.outsider("test")
    /// Timers that set each other for the same instant are cut as a loop long before this.
    private static let roundLimit = 1000

    var situation: Situation
    /// Why the search cannot go on from here; nil if it can.
    private(set) var failure: String?
    private let stage: Stage
    private let log: Log
    private var delivery: SimulatedDelivery

    var records: [Record] { log.records }
    /// The devices that may be slow or flaky, once for each attempt that was made to them.
    var attempts: [String] { log.attempts }

    /// - Parameters:
    ///   - situation: Ready for the move.
    ///   - attempts: What becomes of the first attempts.
    ///   - stage: Whose it is.
    init(from situation: Situation, attempts: [Action.Attempt], on stage: Stage) {
        let log = Log()
        let held = situation.links.compactMap(\.held).map { ($0.device, $0) }
        var fates: [String: [SimulatedDelivery.Fate]] = [:]
        for attempt in attempts { fates[attempt.device, default: []].append(attempt.fate.ordered(at: situation.now)) }
        delivery = SimulatedDelivery(
            monitors: situation.monitors, held: Dictionary(held) { first, _ in first }, fates: fates,
            onAttempt: { envelope in
                if stage.slice.environment.mayFail(envelope.device) { log.attempts.append(envelope.device) }
            }, output: { log.records.append($0) })
        self.situation = situation
        self.stage = stage
        self.log = log
    }

    private var now: Instant { situation.now }

    /// The first start of a history. The action only says what becomes of its attempts.
    mutating func begin(_ action: Action) {
        apply(.ready)
        finish(action)
    }

    mutating func perform(_ action: Action) {
        for index in delivery.monitors.indices { delivery.monitors[index].advance(to: now, in: situation.engine) }
        switch action.input {
        case nil where situation.downtime != nil:
            let isOnlyThePause = situation.downtime?.earliestStart == now && action.due.nonzeroBitCount == 1
            let next = now + .milliseconds(1)
            if !isOnlyThePause { situation.downtime?.earliestStart = next }
            judge()
        case nil: apply(.time)
        case .event(let event): receive(event)
        case .send(let message, let device, let arguments):
            apply(.command(.send(message, to: device, arguments: arguments), sender: Self.sender))
        case .run(let script, let arguments):
            apply(.command(.run(script: script, arguments: arguments), sender: Self.sender))
        case .deliver(let device): release(device, as: nil)
        case .fail(let device, let failure): release(device, as: failure)
        case .wait, .drop, .hold, .expect, .assert, .judge: break
        }
        finish(action)
    }

    private mutating func receive(_ event: Event) {
        switch (event.from, event.name) {
        case (Host.name, Host.stop): stop()
        case (Host.name, Host.start): start()
        case _ where situation.downtime != nil: situation.downtime?.links.append(event)
        default: apply(.event(event))
        }
    }

    private mutating func stop() {
        apply(.stopped)
        situation.engine.keepOnly(stage.relevance)
        situation.downtime = Situation.Downtime(limit: stage.slice.environment.down?.length.map(limit))
    }

    private mutating func start() {
        guard let downtime = situation.downtime.take() else { return }
        do {
            situation.engine = try situation.engine.restarted(at: now)
        } catch {
            failure = "the saved state cannot be read: \(error)"
        }
        for link in downtime.links { situation.engine.apply(.event(link), at: now) }
        situation.engine.apply(.assumeConnected, at: now)
        apply(.ready)
    }

    private mutating func release(_ device: String, as failure: AttemptFailure?) {
        delivery.release(device, as: failure, &situation.engine, at: now)
        apply(.time)
    }

    private mutating func apply(_ input: Input) {
        situation.engine.apply(input, at: now)
        for _ in 0..<Self.roundLimit {
            delivery.finish(&situation.engine, at: now)
            judge()
            guard let wake = situation.engine.nextWake, wake <= now else { return }
            situation.engine.apply(.time, at: now)
        }
        failure = "the home does not come to rest"
    }

    private mutating func judge() {
        for index in delivery.monitors.indices { delivery.monitors[index].rest(in: situation.engine, at: now) }
    }

    private mutating func finish(_ action: Action) {
        situation.monitors = delivery.monitors
        situation.engine.discardChanges()
        for (index, device) in stage.faultyDevices.enumerated() { updateLink(index, of: device, after: action) }
        if let end = situation.segmentEnd, end <= now {
            situation.segment = stage.slice.calendar.segments[situation.segment].next
            let segment = stage.slice.calendar.segments[situation.segment]
            situation.segmentEnd = segment.end.map { now + ($0 - segment.start) }
        }
        if let assumption = stage.slice.interest.promise?.assumption, situation.downtime == nil {
            situation.isAssumptionFalse = situation.engine.value(of: assumption) == false
        }
    }

    private mutating func updateLink(_ index: Int, of device: String, after action: Action) {
        var link = situation.links[index]
        let outageLimit = stage.slice.environment.outages.first { $0.device == device }?.limit
        link.outageLimit = situation.isOffline(device) ? link.outageLimit ?? outageLimit.map(limit) : nil
        let held = situation.downtime == nil ? delivery.held[device] : nil
        let isNew = held?.id != link.held?.id || attempts.contains(device)
        if isNew { link.heldLimit = held == nil ? nil : stage.slice.environment.slow[device].map(limit) }
        link.held = held
        let fates = action.fates(of: device, count: attempts.count { $0 == device })
        link.failuresInARow = fates.reduce(link.failuresInARow) { $1.failuresInARow(after: $0) }
        situation.links[index] = link
    }

    private func limit(_ length: Duration) -> Instant { now + length.advancedPastItsEnd }
}

extension Situation {
    /// While Latch is down, as the next start will hear it.
    func isOffline(_ device: String) -> Bool {
        guard let link = downtime?.links.last(where: { $0.from == device }) else {
            return engine.outage(of: device) != nil
        }
        return link.name == Event.offline
    }
}

extension Action {
    /// What became of the attempt that its input ended, and then of so many further attempts to the device.
    func fates(of device: String, count: Int) -> [Attempt.Fate] {
        let ordered = attempts.filter { $0.device == device }.map(\.fate)
        let fates = (ordered + Array(repeating: .taken, count: count)).prefix(count)
        switch input {
        case .deliver(device): return [.taken] + fates
        case .fail(device, let failure): return [.failed(failure)] + fates
        default: return Array(fates)
        }
    }
}

extension Action.Attempt.Fate {
    func failuresInARow(after count: Int) -> Int {
        switch self {
        case .taken: 0
        case .held: count
        case .failed: count + 1
        }
    }
}
