import DriverKit

/// A moment on a clock that follows the wall clock, except when that is set. Deadlines and ages use it, so that
/// setting the wall clock shortens no wait.
struct SteadyTime: Sendable, Hashable, Comparable {
    var milliseconds: Int64

    static func < (left: Self, right: Self) -> Bool { left.milliseconds < right.milliseconds }

    static func + (time: Self, length: Duration) -> Self {
        Self(milliseconds: time.milliseconds &+ length.milliseconds)
    }

    static func - (time: Self, length: Duration) -> Self {
        Self(milliseconds: time.milliseconds &- length.milliseconds)
    }

    static func - (later: Self, earlier: Self) -> Duration {
        .milliseconds(later.milliseconds &- earlier.milliseconds)
    }
}

/// The earlier of two moments, either of which may be absent.
package func earlier<Moment: Comparable>(_ first: Moment?, _ second: Moment?) -> Moment? {
    guard let first, let second else { return first ?? second }
    return min(first, second)
}

/// The later of two moments, either of which may be absent.
func later<Moment: Comparable>(_ first: Moment?, _ second: Moment?) -> Moment? {
    guard let first, let second else { return first ?? second }
    return max(first, second)
}

extension SteadyTime? {
    /// Whether there is such a time, and it has come.
    func isDue(by now: SteadyTime) -> Bool {
        guard let self else { return false }
        return self <= now
    }

    /// Whether there is such a time, and it is still to come.
    func isAhead(of now: SteadyTime) -> Bool {
        guard let self else { return false }
        return now < self
    }
}
