/// Recognises the reports that confirm our own messages, on devices whose protocol does not say.
public final class ExpectedEchoes: Sendable {
    private struct Expectation {
        let fields: Fields
        var deadline: ContinuousClock.Instant
        /// The topics on which it has been met.
        var topics: [String] = []

        func isMet(by report: Fields) -> Bool {
            let shared = fields.filter { report.has($0.name) }
            return !shared.isEmpty && shared.allSatisfy { report[$0.name] == $0.value }
        }
    }

    private static let timeout = Duration.seconds(10)
    /// How long after its first confirmation a device may say the same on its other topics.
    private static let copyTimeout = Duration.seconds(2)
    private static let limit = 64
    /// A copy follows its confirmation at once, so only the latest of those that have been met can still get one.
    private static let metLimit = 8

    private let expected = Locked<[String: [Expectation]]>([:])
    private let clock: @Sendable () -> ContinuousClock.Instant

    public convenience init() { self.init(clock: { .now }) }

    package init(clock: @escaping @Sendable () -> ContinuousClock.Instant) { self.clock = clock }

    /// Call this before sending, as the report may overtake the acknowledgement.
    public func expect(_ fields: Fields, from device: String) {
        guard !fields.isEmpty else { return }
        let expectation = Expectation(fields: fields, deadline: clock() + Self.timeout)
        expected.withLock { expected in
            var waiting = expected.removeValue(forKey: device) ?? []
            let hasManyMet = waiting.count { !$0.topics.isEmpty } >= Self.metLimit
            if hasManyMet, let oldest = waiting.firstIndex(where: { !$0.topics.isEmpty }) { waiting.remove(at: oldest) }
            if waiting.count == Self.limit { waiting.removeFirst() }
            waiting.append(expectation)
            expected[device] = waiting
        }
    }

    /// Whether a report has what was expected. Each expectation is met only once.
    public func confirm(_ report: Fields, from device: String) -> Bool { confirm(report, from: device, on: "") }

    /// As above, but once on each topic, since Tasmota and Shelly confirm a command on two.
    package func confirm(_ report: Fields, from device: String, on topic: String) -> Bool {
        expected.withLock { expected in
            guard !expected.isEmpty, var waiting = expected.removeValue(forKey: device) else { return false }
            defer { if !waiting.isEmpty { expected[device] = waiting } }
            let now = clock()
            waiting.removeAll { $0.deadline < now }
            guard let match = waiting.firstIndex(where: { !$0.topics.contains(topic) && $0.isMet(by: report) }) else {
                return false
            }
            waiting[match].topics.append(topic)
            waiting[match].deadline = min(waiting[match].deadline, now + Self.copyTimeout)
            return true
        }
    }
}
