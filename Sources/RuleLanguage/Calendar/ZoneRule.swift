import DriverKit

/// A POSIX zone rule, such as `CET-1CEST,M3.5.0,M10.5.0/3`. Offsets here are seconds east of Greenwich.
struct ZoneRule: Sendable {
    let standard: Int
    private var summer: (offset: Int, start: Change, end: Change)?

    init(standard: Int) { self.standard = standard }

    init?(_ text: String) {
        let parts = text.split(separator: ",")
        guard var rest = parts.first, let west = Self.takeZone(from: &rest) else { return nil }
        standard = -west
        guard !rest.isEmpty else { return }
        let offset = Self.takeZone(from: &rest).map { -$0 } ?? standard + 3600
        guard parts.count == 3, let start = Change(parts[1]), let end = Change(parts[2]) else { return nil }
        summer = (offset, start, end)
    }

    func offset(at instant: Instant) -> Int {
        guard let summer else { return standard }
        let year = CivilTime(instant, offset: standard).year
        let start = summer.start.instant(in: year, offset: standard)
        let end = summer.end.instant(in: year, offset: summer.offset)
        let isSummer = start < end ? start <= instant && instant < end : instant < end || start <= instant
        return isSummer ? summer.offset : standard
    }

    /// Takes an abbreviation and the offset after it.
    private static func takeZone(from text: inout Substring) -> Int? {
        text = text.hasPrefix("<") ? text.drop { $0 != ">" }.dropFirst() : text.drop(while: \.isLetter)
        let digits = text.prefix { $0.isNumber || "+-:".contains($0) }
        text = text.dropFirst(digits.count)
        return seconds(in: digits)
    }

    /// Reads `-3`, `5:30` or `2:45:10`.
    private static func seconds(in text: Substring) -> Int? {
        let parts = text.drop { "+-".contains($0) }.split(separator: ":").map { UInt8($0) }
        guard (1...3).contains(parts.count), !parts.contains(nil) else { return nil }
        let total = zip(parts, [3600, 60, 1]).reduce(0) { $0 + Int($1.0 ?? 0) * $1.1 }
        return text.hasPrefix("-") ? -total : total
    }

    /// The local date and time of a yearly change.
    private struct Change {
        enum Day {
            /// Week 5 is the last, and weekday 0 is Sunday.
            case weekday(month: Int, week: Int, weekday: Int)
            /// From 1, never counting 29 February.
            case julian(Int)
            /// From 0.
            case ordinal(Int)
        }

        let day: Day
        let time: Int

        init?(_ text: Substring) {
            let parts = text.split(separator: "/")
            guard let date = parts.first, let time = parts.count > 1 ? seconds(in: parts[1]) : 7200 else { return nil }
            let numbers = date.drop(while: \.isLetter).split(separator: ".").compactMap { UInt16($0).map(Int.init) }
            switch (date.first, numbers.count) {
            case ("M", 3) where (1...12).contains(numbers[0]):
                day = .weekday(month: numbers[0], week: numbers[1], weekday: numbers[2])
            case ("J", 1): day = .julian(numbers[0])
            case (_, 1): day = .ordinal(numbers[0])
            default: return nil
            }
            self.time = time
        }

        func instant(in year: Int, offset: Int) -> Instant {
            var date = CivilTime(year: year, month: 1, day: 1, second: time)
            switch day {
            case .weekday(let month, let week, let weekday):
                date.month = month
                date.day += (weekday + 6 - date.weekday) % 7 + (week - 1) * 7
                if date.day > CivilTime.days(inMonth: month, of: year) { date.day -= 7 }
            case .julian(let number): date.day = number + (number > 59 ? CivilTime.days(inMonth: 2, of: year) - 28 : 0)
            case .ordinal(let number): date.day += number
            }
            return date.instant(offset: offset)
        }
    }
}
