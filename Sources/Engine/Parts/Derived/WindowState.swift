import DriverKit
import RuleLanguage

/// What one window remembers: about sixty slices of time, however many readings there were.
///
/// A slice sums up the readings that came within a sixtieth of the span, and keeps the last of them exactly. So only
/// a slice that the span's start cuts in two is ever inexact.
struct WindowState: Sendable {
    /// What a stretch of time comes to.
    struct Tally: Sendable, Equatable {
        /// A mean, an extreme, a first value or a sum, as the measure needs.
        var amount: Double
        /// The milliseconds for which the value was known.
        var known = 0.0
    }

    struct Slice: Sendable, Equatable {
        /// When its first reading came.
        var first: SteadyTime
        var last: SteadyTime
        /// From `first` through `last`; nil if nothing was known.
        var tally: Tally?
        /// What holds from `last` until the next slice.
        var value: Double?
    }

    /// What a reading changed, and so what must be stored.
    enum Growth { case none, recentSlices, allSlices }

    private static let slicesPerSpan: Int64 = 60
    /// Storing all slices is costly. So this many gather first, and only then are those dropped that have left the span.
    private static let mostRecentSlices = 6
    /// One more is cut by the span's start.
    private static let mostSlices = Int(slicesPerSpan) + 1 + mostRecentSlices
    private static let longestDay = Duration.seconds(25 * 3600)
    private static let longestTick = Duration.seconds(60)
    private static let millisecondsPerHour = 3_600_000.0

    let measure: Window.Measure
    let span: Window.Span
    private(set) var slices: [Slice] = []
    /// How many of the slices are older ones. The others are recent.
    private(set) var olderCount = 0
    /// What the next rise is counted from. It outlives a time in which the value is unknown.
    private(set) var lastKnown: Double?

    init(_ window: Window) {
        measure = window.measure
        span = window.span
    }

    /// Takes over slices that were kept under this span or another.
    init(
        _ window: Window, older: [Slice], recent: [Slice], lastKnown: Double?, isSameSpan: Bool, in frame: WindowFrame
    ) {
        self.init(window)
        self.lastKnown = lastKnown
        guard !isSameSpan else {
            slices = older + recent
            olderCount = older.count
            return
        }
        for var slice in older + recent {
            // It may reach back much further than a slice of this span would.
            if slice.first < frame.start {
                slice.first = slice.last
                slice.tally = nil
            }
            add(slice, in: frame)
        }
    }

    /// - Parameters:
    ///   - value: Nil for unknown. A bool is 1 or 0.
    ///   - time: Since when it holds.
    ///   - frame: The span as it stands now.
    mutating func observe(_ value: Double?, since time: SteadyTime, in frame: WindowFrame) -> Growth {
        guard value != slices.last?.value else { return .none }
        let tally = value.map { Tally(amount: measure == .increase ? rise(to: $0) : $0) }
        lastKnown = value ?? lastKnown
        let time = max(time, slices.last?.last ?? time)
        return add(Slice(first: time, last: time, tally: tally, value: value), in: frame)
    }

    mutating func countEvent(in frame: WindowFrame) -> Growth {
        add(Slice(first: frame.now, last: frame.now, tally: Tally(amount: 1), value: nil), in: frame)
    }

    /// The source is worked out in a new way, so a step from its old values to its new ones means nothing.
    mutating func forgetBaseline() {
        lastKnown = nil
        guard measure == .change else { return }
        slices = []
        olderCount = 0
    }

    func value(in frame: WindowFrame) -> Value {
        let total = total(in: frame)
        switch measure {
        case .minimum, .maximum, .increase: return Value(total?.amount)
        case .average: return Value(total?.amount.tidied())
        case .count: return Value(total?.amount ?? 0)
        case .integral: return Value(total.map { ($0.amount * $0.known / Self.millisecondsPerHour).tidied() })
        case .time:
            guard let total, let length = Int64(exactly: (total.amount * total.known).rounded()) else {
                return .duration(.zero)
            }
            return .duration(.milliseconds(length))
        case .change:
            guard let total, let current = slices.last?.value else { return .unknown }
            return Value(current.minus(total.amount))
        }
    }

    /// How the value moves from now on: its rate, and when it may next change in any other way. Midnight is left out.
    func outlook(in frame: WindowFrame) -> (rate: Int, jump: SteadyTime?) {
        guard let newest = slices.last else { return (0, nil) }
        let departure = nextDeparture(in: frame)
        let step = min(sliceLength, Self.longestTick).milliseconds
        let tick = earlier(departure, SteadyTime(milliseconds: (frame.now.milliseconds / step + 1) * step))
        let hasOneValue = newest.last <= frame.start
        switch measure {
        case .minimum, .maximum, .change, .increase, .count: return (0, departure)
        case .average where span == .today: return (0, hasOneValue || newest.value == nil ? nil : tick)
        case .integral where span == .today: return (0, (newest.value ?? 0) == 0 ? nil : tick)
        case .average, .integral: return (0, hasOneValue ? nil : tick)
        case .time:
            let gain = newest.value == 1 ? 1 : 0
            guard span != .today, let oldest = slices.last(where: { $0.first <= frame.start }) else {
                return (gain, departure)
            }
            guard oldest.last <= frame.start else { return (0, tick) }
            return (gain - (oldest.value == 1 ? 1 : 0), departure)
        }
    }

    private var sliceLength: Duration {
        let length = (span.length ?? Self.longestDay).milliseconds
        return .milliseconds((length + Self.slicesPerSpan - 1) / Self.slicesPerSpan)
    }

    /// A fall is a meter's reset.
    private func rise(to value: Double) -> Double {
        guard let lastKnown else { return 0 }
        return value >= lastKnown ? value.minus(lastKnown) : max(value, 0)
    }

    @discardableResult
    private mutating func add(_ slice: Slice, in frame: WindowFrame) -> Growth {
        // No slice lies across midnight, so that a day is exact.
        if var newest = slices.last, slice.first - newest.first < sliceLength, frame.contains(newest.first) {
            let between = held(newest.value, for: slice.first - newest.last)
            newest.tally = joined(joined(newest.tally, between), slice.tally)
            newest.last = slice.last
            newest.value = slice.value
            slices[slices.count - 1] = newest
            return .recentSlices
        }
        let isGathering = slices.count - olderCount < Self.mostRecentSlices
        if !isGathering {
            slices.removeFirst(slices.dropFirst().prefix { $0.first <= frame.start }.count)
            olderCount = slices.count
        }
        // Left to double by itself, the array would end with room for more than it can ever hold.
        if slices.count > Self.mostSlices / 4 { slices.reserveCapacity(Self.mostSlices) }
        slices.append(slice)
        return isGathering ? .recentSlices : .allSlices
    }

    private func total(in frame: WindowFrame) -> Tally? {
        var total: Tally?
        for (index, slice) in slices.enumerated() {
            if frame.contains(slice.last), var tally = slice.tally {
                if slice.first < frame.start {
                    let inside = Double((slice.last - frame.start).milliseconds)
                    tally.known *= inside / Double((slice.last - slice.first).milliseconds)
                }
                total = joined(total, tally)
            }
            let isNewest = index == slices.count - 1
            let end = isNewest ? frame.now : slices[index + 1].first
            if isNewest || end > frame.start {
                total = joined(total, held(slice.value, for: end - max(slice.last, frame.start)))
            }
        }
        return total
    }

    /// When the span's start next passes the first or last reading of a slice.
    private func nextDeparture(in frame: WindowFrame) -> SteadyTime? {
        guard let length = span.length, let oldest = slices.first(where: { $0.last > frame.start }) else { return nil }
        return (oldest.first > frame.start ? oldest.first : oldest.last) + length
    }

    private func held(_ value: Double?, for length: Duration) -> Tally? {
        value.map { Tally(amount: measure == .increase ? 0 : $0, known: Double(length.milliseconds)) }
    }

    private func joined(_ earlier: Tally?, _ later: Tally?) -> Tally? {
        guard let earlier, let later else { return earlier ?? later }
        let known = earlier.known + later.known
        let amount =
            switch measure {
            case .minimum: min(earlier.amount, later.amount)
            case .maximum: max(earlier.amount, later.amount)
            case .change: earlier.amount
            case .increase, .count: later.amount == 0 ? earlier.amount : (earlier.amount + later.amount).tidied()
            case .average, .integral, .time:
                // In this form the mean of a steady value is that value, to the last digit.
                earlier.known == 0
                    ? later.amount : earlier.amount + (later.amount - earlier.amount) * (later.known / known)
            }
        return Tally(amount: amount, known: known)
    }
}

extension Double {
    /// As expressions subtract, without the noise of binary fractions.
    fileprivate func minus(_ other: Double) -> Double { (self - other).tidied(within: max(abs(self), abs(other))) }
}

/// The stretch of time that a span covers at one moment.
struct WindowFrame {
    let start: SteadyTime
    let now: SteadyTime
    /// Midnight belongs to its day, but what came exactly an hour ago has left the last hour.
    private let includesStart: Bool

    init(_ span: Window.Span, on clock: EngineClock, in zone: @autoclosure () -> Zone) {
        now = clock.now
        includesStart = span == .today
        switch span {
        case .last(let length): start = clock.now - length
        case .today: start = clock.steady(at: zone().startOfDay(clock.wall))
        }
    }

    func contains(_ time: SteadyTime) -> Bool { includesStart ? time >= start : time > start }
}
