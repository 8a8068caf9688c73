import DriverKit
import Engine
import RuleLanguage

/// A situation with its times taken out. It stands for all that have its key, wherever their deadlines lie.
///
/// The engine only ever asks which marks of a time have passed. So for a move it is enough to put the deadlines that
/// fall due at the move's moment, and the others anywhere after it. Deadline `i` is put `i + 2` ms after, and can be
/// told by that afterwards, since no new one is set so near.
final class Snapshot: Sendable {
    /// How long ago a time's last mark is taken to have passed. One that set a timer did so before all overdue ones.
    private static let lately: Int64 = 1000
    private static let longAgo: Int64 = 400 * 86_400_000

    let situation: Situation
    let outline: Outline

    init(_ situation: Situation, _ outline: Outline) {
        self.situation = situation
        self.outline = outline
    }

    /// The situation with times that make just the action's deadlines fall due at its `now`.
    func placed(for action: Action, on stage: Stage) -> Situation {
        let due = action.due
        var placed = situation
        let segment = stage.slice.calendar.segments[situation.segment]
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
                let offset = due & (1 << deadline) != 0 ? 0 : isImminent ? 1 : Outline.firstOffset + Int64(deadline)
                deadline += 1
                return moment + .milliseconds(offset - mark)
            }
        }
        var own = times.suffix(ownTimeCount)
        placed.visitOwnTimes { time, _ in time = own.popFirst() ?? nil }
        // For a move that time makes, the engine stands a millisecond before it.
        let clock = due != 0 || action.input == nil ? moment - .milliseconds(1) : moment
        placed.engine.retime(
            times.dropLast(ownTimeCount), at: clock, usedUp: action.usedUp, stage.relevance,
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

    private var standings: [Outline.Standing] { outline.standings }

    private var pendingPlaces: [Int] {
        standings.indices.filter { if case .pending = standings[$0] { true } else { false } }
    }

    private var ownTimeCount: Int {
        1 + situation.monitors.count + 2 * situation.links.count + (situation.downtime == nil ? 0 : 2)
    }
}
