import Dispatch

/// One result that one task awaits. The first outcome counts, and cancelling the task ends the wait.
public struct Promise<Success: Sendable>: Sendable {
    private let pipe = AsyncThrowingStream<Success, any Error>.makeStream(bufferingPolicy: .bufferingOldest(1))

    public init() {}

    public func succeed(_ value: Success) {
        pipe.continuation.yield(value)
        pipe.continuation.finish()
    }

    public func fail(_ error: any Error) { pipe.continuation.finish(throwing: error) }

    public var value: Success {
        get async throws {
            for try await value in pipe.stream { return value }
            throw CancellationError()
        }
    }

    /// Does work that blocks, such as a name lookup, off the threads that tasks share.
    public init(blocking work: @escaping @Sendable () throws -> Success) {
        DispatchQueue.global().async { [self] in
            do { succeed(try work()) } catch { fail(error) }
        }
    }
}
