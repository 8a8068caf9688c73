/// A date and time as a calendar and a wall clock show them, in no particular zone.
public struct CivilTime: Sendable, Hashable {
    public var year: Int
    public var month: Int
    public var day: Int
    public var hour: Int
    public var minute: Int
    public var second: Int
    public var millisecond: Int

    public init(year: Int, month: Int, day: Int, hour: Int = 0, minute: Int = 0, second: Int = 0, millisecond: Int = 0)
    {
        (self.year, self.month, self.day) = (year, month, day)
        (self.hour, self.minute, self.second, self.millisecond) = (hour, minute, second, millisecond)
    }

    /// What clocks `offset` seconds east of Greenwich show at that instant.
    public init(_ instant: Instant, offset: Int = 0) {
        let local = instant.milliseconds &+ Int64(offset) * 1000
        var (days, rest) = local.quotientAndRemainder(dividingBy: 86_400_000)
        if rest < 0 { (days, rest) = (days - 1, rest + 86_400_000) }
        self.init(dayNumber: Int(days))
        let clock = Int(rest)
        (hour, minute, second, millisecond) = (clock / 3_600_000, clock / 60_000 % 60, clock / 1000 % 60, clock % 1000)
    }

    /// Midnight of the day that many days after 1970-01-01.
    public init(dayNumber: Int) {
        var year = 1970 + Int((Double(dayNumber) / 365.2425).rounded(.down))
        while Self.dayNumber(ofYear: year) > dayNumber { year -= 1 }
        while Self.dayNumber(ofYear: year + 1) <= dayNumber { year += 1 }
        var (month, left) = (1, dayNumber - Self.dayNumber(ofYear: year))
        while left >= Self.days(inMonth: month, of: year) {
            left -= Self.days(inMonth: month, of: year)
            month += 1
        }
        self.init(year: year, month: month, day: left + 1)
    }

    /// Days since 1970-01-01.
    public var dayNumber: Int {
        var number = Self.dayNumber(ofYear: year) + day - 1
        for earlier in 1..<max(1, month) { number += Self.days(inMonth: earlier, of: year) }
        return number
    }

    /// 0 for Monday to 6 for Sunday.
    public var weekday: Int { ((dayNumber + 3) % 7 + 7) % 7 }

    /// The instant at which clocks `offset` seconds east of Greenwich show this.
    public func instant(offset: Int = 0) -> Instant {
        let seconds = Int64(dayNumber) * 86_400 + Int64(hour * 3600 + minute * 60 + second - offset)
        return Instant(milliseconds: seconds * 1000 + Int64(millisecond))
    }

    public static func days(inMonth month: Int, of year: Int) -> Int {
        switch month {
        case 2: year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28
        case 4, 6, 9, 11: 30
        default: 31
        }
    }

    private static func dayNumber(ofYear year: Int) -> Int {
        func floored(_ value: Int, _ divisor: Int) -> Int { (value >= 0 ? value : value - divisor + 1) / divisor }
        let leapDays = floored(year - 1, 4) - floored(year - 1, 100) + floored(year - 1, 400)
        return (year - 1970) * 365 + leapDays - 477
    }

    /// Reads `2026-06-01`, `2026-06-01 8:00` or `2026-06-01T08:00:00.250+02:00`; the offset is in seconds.
    public static func parse(_ text: String) -> (time: CivilTime, offset: Int?)? {
        var text = text
        return text.withUTF8 { bytes in
            var scanner = DigitScanner(bytes)
            guard let year = scanner.number(4...4), scanner.take("-"), let month = scanner.number(1...2),
                scanner.take("-"), let day = scanner.number(1...2), (1...12).contains(month),
                (1...days(inMonth: month, of: year)).contains(day)
            else { return nil }
            var time = CivilTime(year: year, month: month, day: day)
            if scanner.isAtEnd { return (time, nil) }
            guard scanner.take("T") || scanner.take("t") || scanner.take(" "), let clock = scanner.clock() else {
                return nil
            }
            (time.hour, time.minute, time.second) = clock
            if scanner.take(".") { time.millisecond = scanner.thousandths() }
            _ = scanner.take(" ")
            if scanner.isAtEnd { return (time, nil) }
            guard let offset = scanner.zoneOffset(), scanner.isAtEnd else { return nil }
            return (time, offset)
        }
    }
}
