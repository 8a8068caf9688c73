import Dispatch
import DriverKit
import Networking

/// Does work that blocks or takes long, one job at a time, away from the few threads that drivers' tasks share.
final class Worker: Sendable {
    private let queue: DispatchQueue
    private let backlog: Int
    private let waiting = Locked(0)

    /// - Parameter backlog: How many jobs may wait before more are refused.
    init(_ name: String, backlog: Int) { (queue, self.backlog) = (DispatchQueue(label: name), backlog) }

    func run<Result: Sendable>(_ job: @escaping @Sendable () throws -> Result) async throws -> Result {
        try waiting.withLock { waiting in
            guard waiting < backlog else { throw APIError(429, "Latch is busy with other requests; try again") }
            waiting += 1
        }
        let result = Promise<Result>()
        queue.async {
            do { result.succeed(try job()) } catch { result.fail(error) }
            self.waiting.withLock { $0 -= 1 }
        }
        return try await result.value
    }
}
