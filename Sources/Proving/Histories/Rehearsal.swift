import DriverKit
import Engine
import RuleLanguage
import Simulation

/// Plays a history in the simulator, with one promise's monitor, and sees that it stays within what the promise allows.
final class Rehearsal {
    /// A fault that has begun, and the move that must end it in time.
    private struct OpenFault {
        let due: Instant
        let end: RuleTest.Step
    }

    private enum FaultKey: Hashable, Comparable {
        case down
        case offline(String)
        case held(String)
    }

    let simulator: Simulator
    /// How many inputs and timers have been played.
    private(set) var steps = 0
    /// When attempts were caught by a hold.
    private(set) var catches: [(device: String, at: Instant)] = []
    private(set) var hasLeftEnvironment = false

    private let promise: Promise
    private let failures: FailureRuns
    private var openFaults: [FaultKey: OpenFault] = [:]
    private var offline: Set<String> = []
    private var wasAssumptionFalse = false

    /// Starts as the history does. `play` takes it from there.
    init(of promise: Promise, in home: RuleSet, startingAs history: History) {
        let failures = FailureRuns(limits: promise.faults.flaky)
        self.promise = promise
        self.failures = failures
        simulator = Simulator(
            home.keeping(promises: [promise]), start: history.start, beforeStart: history.beforeStart, detail: .brief,
            output: failures.note)
        wasAssumptionFalse = isAssumptionFalse
        inspect()
    }

    var now: Instant { simulator.now }
    var breach: Breach? { hasLeftEnvironment ? nil : simulator.monitors.first?.breach }
    var isOver: Bool { hasLeftEnvironment || simulator.monitors.first?.breach != nil }

    /// The move that a fault's limit forces next.
    var forcedMove: Move? {
        let next = openFaults.min { ($0.value.due, $0.key) < ($1.value.due, $1.key) }
        return next.map { Move(at: $0.value.due, step: $0.value.end) }
    }

    /// Stops early at a breach, and at the first timer for which `shouldStop` is true afterwards.
    func advance(to target: Instant, until shouldStop: () -> Bool = { false }) {
        while !isOver, let due = simulator.nextWake, due <= target {
            simulator.advance(to: due)
            inspect()
            if shouldStop() { return }
        }
        guard !isOver, target > now else { return }
        simulator.advance(to: target)
        if let forcedMove, forcedMove.at < now { hasLeftEnvironment = true }
    }

    /// Plays the move now.
    func take(_ step: RuleTest.Step) {
        follow(step)
        simulator.take(step)
        inspect()
    }

    /// Plays the moves until the promise is broken.
    ///
    /// - Parameters:
    ///   - history: It must begin as the rehearsal did.
    ///   - isAllowed: Asked just before each move.
    /// - Returns: How many moves were played.
    @discardableResult
    func play(_ history: History, if isAllowed: (Move) -> Bool = { _ in true }) -> Int {
        for (count, move) in history.moves.enumerated() where !move.isBeforeStart {
            advance(to: move.at)
            guard !isOver else { return count }
            if isAllowed(move) { take(move.step) } else { hasLeftEnvironment = true }
        }
        advance(to: history.end)
        return history.moves.count
    }

    /// Whether the step would keep to the promise's `assume`.
    func isAssumed(_ step: RuleTest.Step) -> Bool {
        guard let assumption = promise.assumption, !wasAssumptionFalse else { return true }
        var engine = simulator.engine
        if case .event(let event) = step { engine.apply(.event(event), at: now) }
        if case .send(let message, let device, let arguments) = step {
            engine.apply(.command(.send(message, to: device, arguments: arguments), sender: .outsider("")), at: now)
        }
        return engine.value(of: assumption) != false
    }

    /// Whether one more attempt to the device may fail.
    func mayFail(_ device: String) -> Bool { failures.hasRoom(for: device) }

    func isOffline(_ device: String) -> Bool { offline.contains(device) }

    private var isAssumptionFalse: Bool { promise.assumption.map { simulator.engine.value(of: $0) } == false }

    /// Notes the faults that the move begins or ends.
    private func follow(_ step: RuleTest.Step) {
        switch step {
        case .event(let event) where event.from == Host.name:
            let start = RuleTest.Step.event(Event(Host.start, from: Host.name))
            if event.name == Host.stop { begin(.down, limit: promise.faults.down?.length, end: start) }
            if event.name == Host.start { openFaults[.down] = nil }
        case .event(let event) where event.name == Event.offline:
            offline.insert(event.from)
            let limit = promise.faults.offline[event.from]?.length
            begin(.offline(event.from), limit: limit, end: .event(Event(Event.online, from: event.from)))
        case .event(let event) where event.name == Event.online: endOutage(of: event.from)
        case .deliver(let device), .fail(let device, _): openFaults[.held(device)] = nil
        default: break
        }
    }

    private func endOutage(of device: String) {
        offline.remove(device)
        openFaults[.offline(device)] = nil
    }

    private func begin(_ fault: FaultKey, limit: Duration?, end: RuleTest.Step) {
        guard let limit, openFaults[fault] == nil else { return }
        openFaults[fault] = OpenFault(due: now + limit, end: end)
    }

    private func inspect() {
        steps += 1
        if let forcedMove, forcedMove.at < now { hasLeftEnvironment = true }
        for (device, limit) in promise.faults.slow {
            if simulator.isHolding(device), !simulator.isDown {
                if openFaults[.held(device)] == nil { catches.append((device, now)) }
                begin(.held(device), limit: limit, end: .deliver(device: device))
            } else {
                openFaults[.held(device)] = nil
            }
        }
        // A report brings a device back as well.
        for device in offline where !simulator.isDown && simulator.engine.outage(of: device) == nil {
            endOutage(of: device)
        }
        let isFalse = isAssumptionFalse
        if failures.isOverLimit || (isFalse && !wasAssumptionFalse) { hasLeftEnvironment = true }
        wasAssumptionFalse = isFalse
    }
}

/// Counts the attempts in a row that a history makes fail.
private final class FailureRuns {
    private let limits: [String: Int]
    private var counts: [String: Int] = [:]
    private(set) var isOverLimit = false

    init(limits: [String: Int]) { self.limits = limits }

    func hasRoom(for device: String) -> Bool { counts[device, default: 0] < limits[device, default: 0] }

    func note(_ record: Record) {
        switch record.kind {
        case .attemptFailed(let envelope, let error) where AttemptFailure.allCases.map(\.error).contains(error):
            if !hasRoom(for: envelope.device) { isOverLimit = true }
            counts[envelope.device, default: 0] += 1
        case .delivered(let envelope, _) where !counts.isEmpty: counts[envelope.device] = nil
        default: break
        }
    }
}

extension History {
    /// A `max_per_day` looks back this far.
    private static let longestRunOn = Duration.seconds(86_400)
    static let mostStepsOfRunOn = 1000

    /// How the history breaks the promise on this home or, for `possible`, reaches it. Nil if it does not, or if it
    /// needs more than the promise allows: a fault that lasts too long, or an `assume` that turns false.
    package func replay(on home: RuleSet, promise: Promise) -> Breach? {
        let rehearsal = Rehearsal(of: promise, in: home, startingAs: self)
        rehearsal.play(self)
        return rehearsal.breach
    }

    /// The same inputs, followed for longer. Nil if no breach comes soon.
    func runningOn(untilItBreaks promise: Promise, in home: RuleSet) -> History? {
        let rehearsal = Rehearsal(of: promise, in: home, startingAs: self)
        rehearsal.play(self)
        let lastStep = rehearsal.steps + Self.mostStepsOfRunOn
        rehearsal.advance(to: end + Self.longestRunOn) { rehearsal.steps >= lastStep }
        guard rehearsal.breach != nil else { return nil }
        return History(start: start, moves: moves, end: max(end, rehearsal.now))
    }
}
