import DriverKit

/// The order of jobs while the engine is behind.
///
/// Three kinds are urgent, and go ahead of other events:
/// - Events of the devices that guards depend on, so that "the tank is dry" does not wait behind a busy rule.
/// - Outcomes. A device has one message under way at a time, so behind a flood its outbox would only fill. But a
///   run that waits for an answer goes on to read state, so such an outcome keeps its place unless a switch may wait too.
/// - Requests, which may be someone switching a pump off.
///
/// A device's events keep their order, and an outcome never overtakes the device's confirmation of its message.
struct Lanes {
    private enum Source: Hashable {
        case device(String)
        case requests
    }

    private enum Turn {
        case urgent(until: Uptime)
        case ordinary(until: Uptime)
    }

    /// While both lanes have jobs they take turns of this length, so that neither can starve the other.
    static let turnLength = Duration.milliseconds(20)

    let guardInputs: Set<String>
    private var urgent: [Source: Queue<WaitingJob>] = [:]
    /// The sources of urgent jobs get one job each in turn, so that a chatty one holds up no other.
    private var rotation = Queue<Source>()
    private var ordinary = Queue<WaitingJob>()
    /// For each device, how many jobs in `ordinary` its next outcome must follow.
    private var barriers: [String: Int] = [:]
    private var turn: Turn?

    init(guardInputs: Set<String>) { self.guardInputs = guardInputs }

    var isEmpty: Bool { rotation.isEmpty && ordinary.isEmpty }

    var inOrderOfArrival: [WaitingJob] {
        (urgent.values.flatMap(\.elements) + ordinary.elements).sorted { $0.number < $1.number }
    }

    mutating func append(_ waiting: WaitingJob) {
        if let source = urgentSource(of: waiting.job) {
            if urgent[source] == nil { rotation.append(source) }
            urgent[source, default: Queue()].append(waiting)
        } else {
            if let device = Self.barredDevice(waiting.job) { barriers[device, default: 0] += 1 }
            ordinary.append(waiting)
        }
    }

    mutating func next(at now: Uptime) -> WaitingJob? {
        guard !rotation.isEmpty, !ordinary.isEmpty else {
            turn = nil
            return nextUrgent() ?? nextOrdinary()
        }
        switch turn {
        case .urgent(let end) where now < end:
            return nextUrgent()
        case .ordinary(let end) where now < end:
            return nextOrdinary()
        case .urgent:
            turn = .ordinary(until: now + Self.turnLength)
            return nextOrdinary()
        case .ordinary, nil:
            turn = .urgent(until: now + Self.turnLength)
            return nextUrgent()
        }
    }

    private func urgentSource(of job: Job) -> Source? {
        switch job {
        case .event(let event): guardInputs.contains(event.from) ? .device(event.from) : nil
        case .outcome(let attempt, _) where attempt.keepsItsPlace: nil
        case .outcome(let attempt, _): barriers[attempt.device] == nil ? .device(attempt.device) : nil
        case .request: .requests
        }
    }

    /// The device whose later outcomes may not overtake this job.
    private static func barredDevice(_ job: Job) -> String? {
        switch job {
        case .event(let event): event.isEcho ? event.from : nil
        case .outcome(let attempt, _): attempt.device
        case .request: nil
        }
    }

    private mutating func nextUrgent() -> WaitingJob? {
        guard let source = rotation.popFirst(), var queue = urgent.removeValue(forKey: source) else { return nil }
        let waiting = queue.popFirst()
        if !queue.isEmpty {
            urgent[source] = queue
            rotation.append(source)
        }
        return waiting
    }

    private mutating func nextOrdinary() -> WaitingJob? {
        guard let waiting = ordinary.popFirst() else { return nil }
        if let device = Self.barredDevice(waiting.job), let count = barriers[device] {
            barriers[device] = count > 1 ? count - 1 : nil
        }
        return waiting
    }
}
