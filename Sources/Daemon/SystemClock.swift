import DriverKit
import Glibc

/// The wall clock, told in a way that never jumps unannounced.
///
/// It counts elapsed time and adds an offset. Setting the system's clock changes only that offset, and only when
/// `detectJump` has reported it, so no timer ever sees a jump as time passing.
struct SystemClock {
    private var offset = Instant.now.milliseconds - Self.elapsed

    /// Milliseconds since boot, suspension included.
    static var elapsed: Int64 {
        var time = timespec()
        clock_gettime(CLOCK_BOOTTIME, &time)
        return Int64(time.tv_sec) * 1000 + Int64(time.tv_nsec) / 1_000_000
    }

    var now: Instant { Instant(milliseconds: Self.elapsed + offset) }

    /// By how much the system's clock was set since the last call, if by a second or more.
    mutating func detectJump() -> Duration? {
        let (before, wall, after) = (Self.elapsed, Instant.now, Self.elapsed)
        let jump = wall.milliseconds - after - offset
        // A thread that was suspended between the readings has not measured anything.
        guard abs(jump) >= 1000, after - before < 100 else { return nil }
        offset += jump
        return .milliseconds(jump)
    }
}
