import Dispatch
import DriverKit

/// The one way into the engine's thread: a bounded, ordered queue of work from every other thread.
final class Intake: Sendable {
    enum Job: Sendable {
        case event(Event)
        case outcome(message: Int, Result<Fields, DeliveryError>)
        case call(@Sendable (EngineLoop) -> Void)
    }

    private struct State {
        var jobs: [Job] = []
        var weight = 0
        /// Events from each device since the queue passed half of its limit.
        var shares: [String: Int] = [:]
        /// The latest `online` or `offline` of each device that found no place.
        var lastLinks: [String: Event] = [:]
        var shed = 0
        var isAsleep = false
    }

    static let countLimit = 20_000
    static let byteLimit = 16 << 20

    private let state = Locked(State())
    private let wakeUp = DispatchSemaphore(value: 0)

    /// How many events have been shed so far.
    var shed: Int { state.withLock { $0.shed } }

    /// Outcomes and calls are never shed; each has a bound of its own.
    func add(_ job: Job) { enqueue { $0.jobs.append(job) } }

    /// Once the queue is half full, each device gets only a few more places, so that a flood from one does not
    /// crowd out another's "the tank is dry".
    func add(_ event: Event) {
        let weight = Value.map(event.fields).weight
        enqueue { state in
            let load = max(state.jobs.count * 2 / Self.countLimit, state.weight * 2 / Self.byteLimit)
            if load >= 1 {
                state.shares[event.from, default: 0] += 1 + weight / 4096
                guard state.shares[event.from, default: 0] <= 8, load < 2 else {
                    let isLink = event.name == Event.online || event.name == Event.offline
                    if !isLink || state.lastLinks.updateValue(event, forKey: event.from) != nil { state.shed += 1 }
                    return
                }
            }
            state.jobs.append(.event(event))
            state.weight += weight
        }
    }

    /// Swaps the waiting jobs into the empty `jobs`, first sleeping up to `milliseconds` if there are none.
    func take(into jobs: inout [Job], waiting milliseconds: Int64) {
        func swapOut(orSleep: Bool) {
            state.withLock { state in
                if !state.lastLinks.isEmpty {
                    state.jobs += state.lastLinks.values.map(Job.event)
                    state.lastLinks = [:]
                }
                swap(&state.jobs, &jobs)
                (state.weight, state.isAsleep) = (0, orSleep && jobs.isEmpty)
                if !state.shares.isEmpty { state.shares = [:] }
            }
        }
        swapOut(orSleep: milliseconds > 0)
        guard jobs.isEmpty, milliseconds > 0 else { return }
        _ = wakeUp.wait(timeout: .now() + .milliseconds(Int(milliseconds)))
        swapOut(orSleep: false)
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
