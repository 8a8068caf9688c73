import DriverKit

/// Spaces out what one connection sends.
final class Pacer: Sendable {
    /// A bucket that holds `burst` pieces and gains one each `pace`, kept as the time at which it will be full.
    struct Schedule {
        private var full = Duration.zero
        private var heldUntil = Duration.zero

        /// How long the next piece must wait. With no wait, it has been counted.
        mutating func admit(at now: Duration, pace: Duration, burst: Int) -> Duration {
            let wait = max(heldUntil, full - pace * (burst - 1)) - now
            guard wait <= .zero else { return wait }
            full = max(full, now) + pace
            return .zero
        }

        mutating func hold(until time: Duration) { heldUntil = max(heldUntil, time) }
    }

    /// A longer wait is left to the outbox, where the message can expire and survives a restart.
    private static let longestWait = Duration.seconds(30)

    private let start = ContinuousClock.now
    private let schedule = Locked(Schedule())

    /// Lets nothing out for a time, as the service has asked.
    func hold(for length: Duration) { schedule.withLock { $0.hold(until: .now - start + length) } }

    func waitForTurn(pace: Duration, burst: Int) async throws(DeliveryError) {
        while true {
            let wait = schedule.withLock { $0.admit(at: .now - start, pace: pace, burst: burst) }
            guard wait > .zero else { return }
            guard wait <= Self.longestWait, (try? await Task.sleep(for: wait)) != nil else {
                throw .retry("waiting for the service's rate limit", after: wait)
            }
        }
    }
}
