import DriverKit
import Engine
import RuleLanguage

/// A situation with its times taken out. It stands for all that have its key, wherever their deadlines lie.
///
/// The engine only ever asks which marks of a time have passed. So for a move it is enough to put the deadlines that
/// fall due at the move's moment, and the others anywhere after it. Deadline `i` is put `i + 2` ms after, and can be
/// told by that afterwards, since no new one is set so near.
final class Snapshot: Sendable {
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
    private static let firstOffset: Int64 = 2
    /// How long ago a time's last mark is taken to have passed. One that set a timer did so before all overdue ones.
    private static let lately: Int64 = 1000
    private static let longAgo: Int64 = 400 * 86_400_000

    let situation: Situation
    let key: [UInt8]
    /// The engine's times, and then the situation's own.
    let standings: [Standing]
    /// For each deadline, how many milliseconds it was ahead when this was taken.
    let remaining: [Int64]
    /// The deadlines that are faults' limits.
    let limits: UInt64
    /// Why it may stand for situations that differ from it; nil if it does not.
    let doubt: String?

    /// - Parameters:
    ///   - found: A situation at rest.
    ///   - slice: Whose it is.
    ///   - overdue: While Latch stays down, where the timers that are overdue lie, by their place among the times.
    init(of found: consuming Situation, in slice: Slice, overdue: [Int: Int64] = [:]) {
        var situation = consume found
        let isDown = situation.downtime != nil
        var times = situation.engine.storedTimes(slice.relevance, isDown: isDown)
        var limitPlaces: [Int] = []
        situation.visitOwnTimes { time, isLimit in
            if isLimit, time != nil { limitPlaces.append(times.count) }
            times.append(StoredTime(time, marks: [.zero], kind: .lapsing))
        }
        var key = KeyWriter(for: situation.engine, slice.relevance)
        situation.writeKey(to: &key)
        var standings: [Standing] = []
        standings.reserveCapacity(times.count)
        var remaining: [Int64] = []
        var limits: UInt64 = 0
        var doubt: String?
        for (place, stored) in times.enumerated() {
            let age = stored.time.map { (situation.now - $0).milliseconds }
            let marks = age == nil ? [] : stored.marks.map(\.milliseconds)
            if let at = overdue[place], let mark = marks.last {
                standings.append(.overdue(mark: mark, at: at))
                key.write(1)
                key.write(Int(at))
            } else if let age, stored.kind != .scheduled, let next = marks.firstIndex(where: { $0 > age }) {
                let gap = next == 0 ? marks[0] : marks[next] - marks[next - 1]
                if gap > 1, gap < Slice.shortestLength.milliseconds { doubt = "two limits on one time lie very close" }
                let isOffset = marks[next] - age < Slice.shortestLength.milliseconds
                if marks[next] > 0, !isOffset, age != 0, !marks.contains(age) {
                    doubt = "a deadline cannot be followed"
                }
                let setsTimer = stored.kind == .timer && next == marks.count - 1
                standings.append(.pending(mark: marks[next], isImminent: gap == 1, setsTimer: setsTimer))
                if limitPlaces.contains(place) { limits |= 1 << UInt64(remaining.count) }
                remaining.append(marks[next] - age)
                key.write(3 + next)
            } else if let age, stored.kind == .scheduled, age >= 0, isDown {
                // It has only just come, with the start of this segment.
                standings.append(.overdue(mark: 0, at: 0))
                key.write(1)
                key.write(0)
            } else if age != nil, stored.kind == .plain || stored.kind == .timer, let mark = marks.last {
                standings.append(.passed(mark: mark, setTimer: stored.kind == .timer))
                key.write(2)
            } else {
                standings.append(.absent)
                key.write(0)
            }
        }
        let spentTimers = standings.count { if case .passed(_, setTimer: true) = $0 { true } else { false } }
        if isDown, spentTimers > 1 { doubt = "two timers that were spent before a kill fire again in either order" }
        self.situation = situation
        self.key = key.bytes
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

    /// The situation with times that make just the action's deadlines fall due at its `now`.
    func placed(for action: Action, in slice: Slice) -> Situation {
        let due = action.due
        var placed = situation
        let segment = slice.calendar.segments[situation.segment]
        let endsSegment = segmentDeadline.map { due & (1 << UInt64($0)) != 0 } ?? false
        let moment = segment.end.map { endsSegment ? $0 : $0 - .milliseconds(1) } ?? segment.start + .seconds(3600)
        var deadline: UInt64 = 0
        let times = standings.map { standing -> Instant? in
            switch standing {
            case .absent: return nil
            case .passed(let mark, let setTimer):
                return moment - .milliseconds(mark + (setTimer ? Self.longAgo : Self.lately))
            case .overdue(let mark, let at): return segment.start + .milliseconds(at - mark)
            case .pending(let mark, let isImminent, _):
                let offset = due & (1 << deadline) != 0 ? 0 : isImminent ? 1 : Self.firstOffset + Int64(deadline)
                deadline += 1
                return moment + .milliseconds(offset - mark)
            }
        }
        var own = times.suffix(ownTimeCount)
        placed.visitOwnTimes { time, _ in time = own.popFirst() ?? nil }
        // For a move that time makes, the engine stands a millisecond before it.
        let clock = due != 0 || action.input == nil ? moment - .milliseconds(1) : moment
        placed.engine.retime(
            times.dropLast(ownTimeCount), at: clock, usedUp: action.usedUp, slice.relevance,
            isDown: placed.downtime != nil)
        for index in placed.monitors.indices { placed.monitors[index].clock = clock }
        placed.now = moment
        return placed
    }

    /// The places of the times whose timers fall due with these deadlines.
    func timers(among due: UInt64) -> [Int] {
        pendingPlaces.enumerated().compactMap { deadline, place in
            guard due & (1 << UInt64(deadline)) != 0, case .pending(_, _, setsTimer: true) = standings[place] else {
                return nil
            }
            return place
        }
    }

    /// Which deadline is the end of the segment.
    var segmentDeadline: Int? { pendingPlaces.firstIndex(of: standings.count - ownTimeCount) }

    private var pendingPlaces: [Int] {
        standings.indices.filter { if case .pending = standings[$0] { true } else { false } }
    }

    private var ownTimeCount: Int {
        1 + situation.monitors.count + 2 * situation.links.count + (situation.downtime == nil ? 0 : 2)
    }
}
