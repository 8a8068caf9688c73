import DriverKit
import Support

/// A moment on a clock that nobody can set. Every wait of the daemon is measured on it.
public struct Uptime: Sendable, Comparable {
    public let milliseconds: Int64

    public init(milliseconds: Int64) { self.milliseconds = milliseconds }

    public static func < (left: Uptime, right: Uptime) -> Bool { left.milliseconds < right.milliseconds }

    public static func + (start: Uptime, length: Duration) -> Uptime {
        Uptime(milliseconds: start.milliseconds + length.milliseconds)
    }

    public static func - (end: Uptime, start: Uptime) -> Duration {
        .milliseconds(end.milliseconds - start.milliseconds)
    }
}

/// Where the daemon reads the time.
public protocol DaemonClock: Sendable {
    var uptime: Uptime { get }
    /// May be set to anything at any moment.
    var wall: Instant { get }
}

public struct SystemClock: DaemonClock {
    public init() {}

    public var uptime: Uptime { Uptime(milliseconds: MonotonicClock.milliseconds) }
    public var wall: Instant { .now }
}
