/// A time on the wall clock, to the second.
public struct TimeOfDay: Sendable, Hashable, Comparable, CustomStringConvertible {
    /// Seconds since midnight, below 86,400.
    public let seconds: Int

    /// Wraps around midnight in either direction.
    public init(seconds: Int) { self.seconds = (seconds % 86_400 + 86_400) % 86_400 }

    /// Reads `7:30`, `07:30:15`, `7:30pm`, `7:30 PM` or `7pm`.
    public init?(_ text: String) {
        var clock = text.trimmed.lowercased()
        let afternoon = clock.hasSuffix("pm")
        let twelveHour = afternoon || clock.hasSuffix("am")
        if twelveHour {
            clock = clock.dropLast(2).trimmed
            if !clock.contains(":") { clock += ":00" }
        }
        let parts: (hour: Int, minute: Int, second: Int)? = clock.withUTF8 {
            var scanner = DigitScanner($0)
            let parts = scanner.clock()
            return scanner.isAtEnd ? parts : nil
        }
        guard let parts, !twelveHour || (1...12).contains(parts.hour) else { return nil }
        let hour = twelveHour ? parts.hour % 12 + (afternoon ? 12 : 0) : parts.hour
        self.init(seconds: hour * 3600 + parts.minute * 60 + parts.second)
    }

    public static func < (left: TimeOfDay, right: TimeOfDay) -> Bool { left.seconds < right.seconds }

    public var description: String {
        let clock = "\((seconds / 3600).padded(to: 2)):\((seconds / 60 % 60).padded(to: 2))"
        return seconds % 60 == 0 ? clock : "\(clock):\((seconds % 60).padded(to: 2))"
    }
}
