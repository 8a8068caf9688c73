/// Recognises the reports that confirm our own messages, on devices whose protocol does not say.
public final class ExpectedEchoes: Sendable {
    private static let patience = Duration.seconds(10)
    private static let limit = 64

    private let expected = Locked<[String: [(fields: Fields, until: ContinuousClock.Instant)]]>([:])

    public init() {}

    /// Call this before sending, as the report may overtake the acknowledgement.
    public func expect(_ fields: Fields, from device: String) {
        guard !fields.isEmpty else { return }
        expected.withLock { expected in
            expected[device] = (expected[device] ?? []).suffix(Self.limit - 1) + [(fields, .now + Self.patience)]
        }
    }

    /// Whether a report has what was expected. Each expectation is met only once.
    public func confirm(_ report: Fields, from device: String) -> Bool {
        expected.withLock { expected in
            guard !expected.isEmpty, var waiting = expected[device] else { return false }
            defer { expected[device] = waiting.isEmpty ? nil : waiting }
            let now = ContinuousClock.now
            waiting.removeAll { $0.until < now }
            let match = waiting.firstIndex { candidate in
                let shared = candidate.fields.filter { report.has($0.name) }
                return !shared.isEmpty && shared.allSatisfy { report[$0.name] == $0.value }
            }
            if let match { waiting.remove(at: match) }
            return match != nil
        }
    }
}
