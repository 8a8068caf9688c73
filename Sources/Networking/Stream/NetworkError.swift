import Support

/// Why a connection could not be made or has ended, in words for a log.
public struct NetworkError: Error, Sendable, Equatable, CustomStringConvertible {
    public let description: String
    /// The system's error number, if there was one.
    public let code: Int32?

    public init(_ description: String) {
        self.description = description
        code = nil
    }

    init(_ action: String, code: Int32) {
        description = "\(action): \(SystemError(code: code))"
        self.code = code
    }

    static let closed = NetworkError("the connection is closed")
}

/// Runs `work`, which must heed cancellation, and throws `failure` if it takes longer than `limit`.
func within<Result: Sendable>(
    _ limit: Duration, else failure: NetworkError, _ work: @escaping @Sendable () async throws -> Result
) async throws -> Result {
    try await withThrowingTaskGroup(of: Result?.self) { group in
        group.addTask(operation: work)
        group.addTask { (try? await Task.sleep(for: limit)).flatMap { nil } }
        defer { group.cancelAll() }
        if let result = try await group.next() ?? nil { return result }
        try Task.checkCancellation()
        throw failure
    }
}
