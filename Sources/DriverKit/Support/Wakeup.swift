/// Tells one waiting task that there is something to look at. Raising it while nobody waits is remembered, once.
public final class Wakeup: Sendable {
    private let state = Locked<(isRaised: Bool, waiter: AsyncStream<Never>.Continuation?)>((false, nil))

    public init() {}

    public func raise() {
        let waiter = state.withLock { state in
            state.isRaised = true
            return state.waiter.take()
        }
        waiter?.finish()
    }

    /// Returns when it has been raised or, if there is a limit, when that has passed.
    public func wait(atMost limit: Duration? = nil) async throws {
        if let limit {
            _ = try? await withDeadline(limit) { await self.untilRaised() }
        } else {
            await untilRaised()
        }
        try Task.checkCancellation()
        state.withLock { $0 = (false, nil) }
    }

    private func untilRaised() async {
        let (stream, waiter) = AsyncStream<Never>.makeStream()
        state.withLock { if $0.isRaised { waiter.finish() } else { $0.waiter = waiter } }
        for await _ in stream {}
    }
}

/// Runs the jobs side by side until one of them returns or throws, and then cancels the others.
public func runTogether(_ jobs: [@Sendable () async throws -> Void]) async throws {
    try await withThrowingTaskGroup(of: Void.self) { group in
        for job in jobs { group.addTask(operation: job) }
        defer { group.cancelAll() }
        try await group.next()
    }
}
