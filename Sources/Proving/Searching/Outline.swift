import DriverKit
import Engine

/// What tells a situation from others: its key, and its deadlines.
struct Outline: Sendable {
    /// The bytes are compared whole, so no collision can hide a situation.
    struct Key: Hashable, Sendable {
        fileprivate let bytes: [UInt8]

        func hash(into hasher: inout Hasher) { bytes.withUnsafeBytes { hasher.combine(bytes: $0) } }
    }

    /// How one time stands.
    enum Standing {
        case absent
        /// Even its last mark has passed.
        case passed(mark: Int64, setTimer: Bool)
        /// That mark set a timer, and passed while Latch was down, at this distance from the segment's start.
        case overdue(mark: Int64, at: Int64)
        /// This mark is a deadline. It is imminent if the mark before it was only a millisecond earlier.
        case pending(mark: Int64, isImminent: Bool, setsTimer: Bool)
    }

    /// One bit of a set stands for each deadline, and their offsets must stay under the shortest length.
    static let deadlineLimit = 60
    static let firstOffset: Int64 = 2
    private static let shortestLength = Slice.shortestLength.milliseconds

    let key: Key
    /// The engine's times, and then the situation's own.
    let standings: [Standing]
    /// For each deadline, how many milliseconds it was ahead when this was taken.
    let remaining: [Int64]
    /// The deadlines that are faults' limits.
    let limits: UInt64
    /// Why it may stand for situations that differ from it; nil if it does not.
    let doubt: String?

    /// - Parameters:
    ///   - situation: At rest. It is left as it is.
    ///   - stage: Whose it is.
    ///   - overdue: While Latch stays down, where the timers that are overdue lie, by their place among the times.
    init(of situation: inout Situation, on stage: Stage, overdue: [Int: Int64] = [:]) {
        let now = situation.now
        let isDown = situation.downtime != nil
        var times = situation.engine.storedTimes(at: now, stage.relevance, isDown: isDown)
        var limitPlaces: [Int] = []
        situation.visitOwnTimes { time, isLimit in
            if isLimit, time != nil { limitPlaces.append(times.count) }
            times.append(StoredTime(time, marks: [.zero], kind: .lapsing, at: now))
        }
        var key = KeyWriter(for: situation.engine, stage.relevance)
        situation.writeKey(to: &key)
        var standings: [Standing] = []
        standings.reserveCapacity(times.count)
        var remaining: [Int64] = []
        remaining.reserveCapacity(times.count { $0.next != nil })
        var limits: UInt64 = 0
        var doubt: String?
        for (place, stored) in times.enumerated() {
            if stored.age != nil, let at = overdue[place] {
                standings.append(.overdue(mark: stored.lastMark, at: at))
                key.write(1)
                key.write(Int(at))
            } else if let age = stored.age, stored.kind != .scheduled, let next = stored.next {
                if next.gap > 1, next.gap < Self.shortestLength { doubt = "two limits on one time lie very close" }
                let isOffset = next.mark - age < Self.shortestLength
                if next.mark > 0, !isOffset, !stored.isAtMark { doubt = "a deadline cannot be followed" }
                let setsTimer = stored.kind == .timer && next.isLast
                standings.append(.pending(mark: next.mark, isImminent: next.gap == 1, setsTimer: setsTimer))
                if limitPlaces.contains(place) { limits |= 1 << UInt64(remaining.count) }
                remaining.append(next.mark - age)
                key.write(3 + next.place)
            } else if let age = stored.age, stored.kind == .scheduled, age >= 0, isDown {
                // It has only just come, with the start of this segment.
                standings.append(.overdue(mark: 0, at: 0))
                key.write(1)
                key.write(0)
            } else if stored.age != nil, stored.kind == .plain || stored.kind == .timer {
                standings.append(.passed(mark: stored.lastMark, setTimer: stored.kind == .timer))
                key.write(2)
            } else {
                standings.append(.absent)
                key.write(0)
            }
        }
        let spentTimers = standings.count { if case .passed(_, setTimer: true) = $0 { true } else { false } }
        if isDown, spentTimers > 1 { doubt = "two timers that were spent before a kill fire again in either order" }
        self.key = Key(bytes: key.bytes)
        self.standings = standings
        self.remaining = remaining
        self.limits = limits
        self.doubt = doubt
    }

    static func offset(ofDeadline deadline: Int) -> Duration { .milliseconds(firstOffset + Int64(deadline)) }

    /// Where each of its deadlines comes from, if it was taken after a move from a snapshot with so many.
    func origins(after deadlineCount: Int) -> [Bounds.Origin] {
        remaining.map { length in
            let deadline = Int(length - Self.firstOffset)
            return (0..<deadlineCount).contains(deadline) ? .kept(deadline) : .fresh(length)
        }
    }
}
