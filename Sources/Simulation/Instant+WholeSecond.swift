import DriverKit

extension Instant {
    /// Without its milliseconds, as tests and dry runs write times.
    package var wholeSecond: Instant { Instant(milliseconds: milliseconds / 1000 * 1000) }
}
