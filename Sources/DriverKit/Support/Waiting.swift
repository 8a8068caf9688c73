/// Thrown by `withDeadline`.
public struct DeadlineExceeded: Error, CustomStringConvertible {
    public let length: Duration
    public var description: String { "no answer within \(length.text)" }
}

/// Runs `work`, and cancels it if it takes longer than `length`. The work must heed cancellation.
public func withDeadline<Result: Sendable>(
    _ length: Duration, _ work: @escaping @Sendable () async throws -> Result
) async throws -> Result {
    try await withThrowingTaskGroup(of: Result.self) { group in
        group.addTask(operation: work)
        group.addTask {
            try await Task.sleep(for: length)
            throw DeadlineExceeded(length: length)
        }
        defer { group.cancelAll() }
        guard let result = try await group.next() else { throw CancellationError() }
        return result
    }
}

/// Suspends, without waking, until the task is cancelled.
public func untilCancelled() async {
    let (stream, continuation) = AsyncStream<Never>.makeStream()
    for await _ in stream {}
    continuation.finish()
}
