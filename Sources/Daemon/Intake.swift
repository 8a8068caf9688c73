import Dispatch
import DriverKit

/// The one way into the engine's thread: a bounded queue of work from every other thread.
///
/// It is first in, first out until it backs up. Then outcomes and calls go ahead, since each device has one message
/// under way at a time: behind a flood, outboxes would fill far faster than they emptied.
final class Intake: Sendable {
    enum Job: Sendable {
        case event(Event)
        case outcome(message: Int, Result<Fields, DeliveryError>)
        case call(@Sendable (EngineLoop) -> Void)
    }

    private struct State {
        /// Oldest first, each with at most `batchLimit` jobs.
        var batches: [Batch] = []
        var ahead: [Job] = []
        var count = 0
        var weight = 0
        /// Events from each device since the queue passed half of its limit.
        var shares: [String: Int] = [:]
        /// The latest `online` or `offline` of each device that found no place.
        var lastLinks: [String: Event] = [:]
        var shed = 0
        var isAsleep = false

        /// 1 from half of a limit, 2 from the limit.
        var load: Int { max(count * 2 / countLimit, weight * 2 / byteLimit) }

        mutating func append(_ job: Job, weight: Int = 0) {
            if batches.last.map({ $0.jobs.count >= batchLimit || $0.weight >= byteLimit / 16 }) != false {
                batches.append(Batch())
            }
            batches[batches.count - 1].jobs.append(job)
            batches[batches.count - 1].weight += weight
            (count, self.weight) = (count + 1, self.weight + weight)
        }

        mutating func takeBatch() -> [Job] {
            guard !batches.isEmpty else { return [] }
            let batch = batches.removeFirst()
            (count, weight) = (count - batch.jobs.count, weight - batch.weight)
            guard load == 0, !shares.isEmpty else { return batch.jobs }
            for link in lastLinks.values { append(.event(link)) }
            (shares, lastLinks) = ([:], [:])
            return batch.jobs
        }
    }

    /// The jobs that share one commit.
    private struct Batch {
        var jobs: [Job] = []
        var weight = 0
        /// The devices that have confirmed a message here.
        var echoes: Set<String> = []
    }

    static let countLimit = 20_000
    static let byteLimit = 16 << 20
    private static let batchLimit = 512

    private let state = Locked(State())
    private let wakeUp = DispatchSemaphore(value: 0)

    /// How many events have been shed so far.
    var shed: Int { state.withLock { $0.shed } }

    /// Calls are never shed; their callers have bounds of their own.
    func call(inOrder: Bool = false, _ body: @escaping @Sendable (EngineLoop) -> Void) {
        enqueue { if $0.batches.count > 1, !inOrder { $0.ahead.append(.call(body)) } else { $0.append(.call(body)) } }
    }

    /// An outcome is never shed, and never overtakes the device's confirmation.
    func complete(_ id: Int, to device: String, with result: Result<Fields, DeliveryError>) {
        enqueue { state in
            let mayOvertake = state.batches.count > 1 && !state.batches.contains { $0.echoes.contains(device) }
            if mayOvertake {
                state.ahead.append(.outcome(message: id, result))
            } else {
                state.append(.outcome(message: id, result))
            }
        }
    }

    /// Once the queue is half full, each device gets only a few more places, so that a flood from one does not
    /// crowd out another's "the tank is dry".
    func add(_ event: Event) {
        let weight = Value.map(event.fields).weight
        enqueue { state in
            if state.load >= 1 {
                let isLink = event.name == Event.online || event.name == Event.offline
                if isLink, state.lastLinks.removeValue(forKey: event.from) != nil { state.shed += 1 }
                state.shares[event.from, default: 0] += 1 + weight / 4096
                guard state.shares[event.from, default: 0] <= 8, state.load < 2 else {
                    if isLink { state.lastLinks[event.from] = event } else { state.shed += 1 }
                    return
                }
            }
            state.append(.event(event), weight: weight)
            if event.isEcho { state.batches[state.batches.count - 1].echoes.insert(event.from) }
        }
    }

    /// The next jobs, after sleeping up to `milliseconds` if there are none.
    ///
    /// - Parameter isStarved: Whether the queue must move on, even if there are jobs that went ahead of it.
    /// - Returns: The jobs, and whether the queue moved on.
    func take(waiting milliseconds: Int64, isStarved: Bool) -> (jobs: [Job], hasMoved: Bool) {
        func next(orSleep: Bool) -> (jobs: [Job], hasMoved: Bool) {
            state.withLock { state in
                let (ahead, moves) = (state.ahead, state.ahead.isEmpty || isStarved)
                let jobs = !moves ? ahead : ahead.isEmpty ? state.takeBatch() : ahead + state.takeBatch()
                (state.ahead, state.isAsleep) = ([], orSleep && jobs.isEmpty)
                return (jobs, moves)
            }
        }
        let first = next(orSleep: milliseconds > 0)
        guard first.jobs.isEmpty, milliseconds > 0 else { return first }
        _ = wakeUp.wait(timeout: .now() + .milliseconds(Int(milliseconds)))
        return next(orSleep: false)
    }

    private func enqueue(_ change: (inout State) -> Void) {
        let wasAsleep = state.withLock { state in
            change(&state)
            defer { state.isAsleep = false }
            return state.isAsleep
        }
        if wasAsleep { wakeUp.signal() }
    }
}
