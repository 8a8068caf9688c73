import DriverKit

/// The moments of an `at` or `cron` trigger.
public struct Schedule: Sendable, CustomStringConvertible {
    private enum Kind {
        case daily(DailySpan.Edge, weekdays: Set<Int>)
        case cron(Cron)
        case once(Instant, weekdays: Set<Int>)
    }

    /// In the order of `CivilTime.weekday`.
    package static let weekdays = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]

    private let kind: Kind

    /// Reads `07:30`, `sunset` or `sunrise - 15m`. The weekdays count from 0 for Monday; none means all.
    public init(at text: String, weekdays: Set<Int> = []) throws(TypeMismatch) {
        kind = .daily(try Self.edge(text.trimmed), weekdays: weekdays.count == 7 ? [] : weekdays)
    }

    public init(cron text: String) throws(TypeMismatch) { kind = .cron(try Cron(text)) }

    /// From the value of an `at` that follows state: a time of day, an instant, or text for either. Nil for any other.
    public init?(at value: Value, weekdays: Set<Int>, in zone: Zone) {
        if let time = value.time {
            kind = .daily(.clock(time), weekdays: weekdays)
        } else if let text = value.text, let edge = try? Self.edge(text.trimmed) {
            kind = .daily(edge, weekdays: weekdays)
        } else if let instant = value.instant ?? value.text.flatMap(zone.parse) {
            kind = .once(instant, weekdays: weekdays)
        } else {
            return nil
        }
    }

    /// Reads `description`.
    init?(described text: String) {
        let parts = text.pieces(around: " on ")
        let days = parts.dropFirst().flatMap { $0.pieces(around: ", ") }.compactMap(Self.weekdays.firstIndex)
        let schedule =
            text.hasPrefix("cron ")
            ? try? Schedule(cron: String(text.dropFirst(5)))
            : try? Schedule(at: String(parts[0].dropFirst(3)), weekdays: Set(days))
        guard let schedule else { return nil }
        self = schedule
    }

    private static func edge(_ text: String) throws(TypeMismatch) -> DailySpan.Edge {
        if let time = TimeOfDay(text) { return .clock(time) }
        let word = text.prefix(while: \.isLetter)
        guard let event = SunEvent(rawValue: word.lowercased()) else {
            throw TypeMismatch("'\(text.prefix(60).printable)' is not a time of day, sunrise or sunset")
        }
        let rest = text.dropFirst(word.count).trimmed
        guard let sign = rest.first else { return .sun(event, .zero) }
        guard sign == "+" || sign == "-", let offset = Duration(String(rest.dropFirst())), offset <= .day else {
            throw TypeMismatch("after \(event) must come + or - and a duration with units, of at most 24h")
        }
        return .sun(event, sign == "-" ? .zero - offset : offset)
    }

    package var recurrence: Recurrence {
        switch kind {
        case .daily(.clock, let weekdays): weekdays.isEmpty ? .daily : .weekly
        case .daily(.sun, _), .once: .irregular
        case .cron(let cron): cron.recurrence
        }
    }

    var needsSun: Bool { if case .daily(.sun, _) = kind { true } else { false } }

    /// The first moment strictly after `instant`; nil if there is none.
    public func next(after instant: Instant, in place: Place) -> Instant? {
        switch kind {
        case .cron(let cron): return cron.next(after: instant, in: place.zone)
        case .once(let moment, let weekdays):
            let isWanted = weekdays.isEmpty || weekdays.contains(place.zone.civil(moment).weekday)
            return isWanted && moment > instant ? moment : nil
        case .daily(let edge, let weekdays):
            let today = place.zone.day(of: instant)
            // Near a pole the sun sets on a few days a year, which may take years to fall on the wanted weekday.
            for day in today - 2...today + 12 * 366 {
                guard weekdays.isEmpty || weekdays.contains(CivilTime(dayNumber: day).weekday) else { continue }
                if case .sun(let event, _) = edge, place.crossing(event, day: day)?.isReal != true { continue }
                if let moment = edge.instant(day: day, in: place), moment > instant { return moment }
            }
            return nil
        }
    }

    /// ` on mon, fri`, or nothing for every day.
    public static func naming(_ days: Set<Int>) -> String {
        let names = weekdays.indices.filter(days.contains).map { weekdays[$0] }
        return names.isEmpty ? "" : " on " + names.joined(separator: ", ")
    }

    /// Such as `at 07:30 on mon, fri`, `at sunset - 15m` or `cron */5 * * * *`. Saved runs hold this form.
    public var description: String {
        switch kind {
        case .cron(let cron): return "cron \(cron.text)"
        case .once(let moment, let weekdays): return "at \(moment)\(Self.naming(weekdays))"
        case .daily(let edge, let weekdays):
            let days = Self.naming(weekdays)
            switch edge {
            case .clock(let time): return "at \(time)\(days)"
            case .sun(let event, .zero): return "at \(event)\(days)"
            case .sun(let event, let offset):
                return "at \(event) \(offset < .zero ? "- \((.zero - offset).text)" : "+ \(offset.text)")\(days)"
            }
        }
    }
}

/// How soon something on the calendar repeats itself exactly, where days have 24 hours.
package enum Recurrence: Sendable, Comparable {
    case daily, weekly
    /// It follows dates or the sun.
    case irregular
}
