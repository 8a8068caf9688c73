import Engine

/// How the engine's thread answers a request.
enum Reply<Answer> {
    case now(Answer)
    /// `probe` is given each batch's records until it has an answer. There is a batch at `wakeAt`, however quiet the home.
    case later(wakeAt: Uptime? = nil, probe: ([Record]) -> Answer?)
}

extension Intake {
    /// The one way to ask the engine. `request` runs on its thread, and rules wait meanwhile.
    func ask<Answer: Sendable>(_ request: @escaping @Sendable (EngineLoop) -> Reply<Answer>) async -> Answer {
        await withCheckedContinuation { continuation in
            add(.request { loop in loop.waiters.add(request(loop)) { continuation.resume(returning: $0) } })
        }
    }
}

/// The requests that have no answer yet.
struct Waiters {
    private struct Waiter {
        var wakeAt: Uptime?
        /// Returns whether it has answered.
        let tryAnswering: ([Record]) -> Bool
    }

    private var waiters: [Waiter] = []

    var nextWake: Uptime? { waiters.reduce(nil) { earlier($0, $1.wakeAt) } }

    mutating func add<Answer>(_ reply: Reply<Answer>, respond: @escaping (Answer) -> Void) {
        switch reply {
        case .now(let answer):
            respond(answer)
        case .later(let wakeAt, let probe):
            let waiter = Waiter(wakeAt: wakeAt) { records in
                guard let answer = probe(records) else { return false }
                respond(answer)
                return true
            }
            waiters.append(waiter)
        }
    }

    mutating func probe(with records: [Record], at now: Uptime) {
        waiters.removeAll { $0.tryAnswering(records) }
        for index in waiters.indices {
            if let wakeAt = waiters[index].wakeAt, wakeAt <= now { waiters[index].wakeAt = nil }
        }
    }
}
