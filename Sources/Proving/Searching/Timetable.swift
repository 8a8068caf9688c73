import DriverKit
import RuleLanguage

/// Finds times for the moves of a path, which only says how they lie to one another and to their deadlines.
struct Timetable {
    /// The move `later` comes at least `gap` milliseconds after the move `earlier`.
    private struct Constraint {
        let earlier: Int
        let later: Int
        let gap: Int64
    }

    /// Whole minutes, else seconds, else milliseconds.
    private static let grains: [Int64] = [60_000, 1000, 1]

    private let actions: [Action]
    private let segment: SampleCalendar.Segment
    /// After the moves comes one more point, which stands for the end of the first segment.
    private var constraints: [Constraint] = []

    init(_ path: [Exploration.Node], in calendar: SampleCalendar) {
        actions = path.map(\.edge.action)
        segment = calendar.segments[path.first?.firstSegment ?? 0]
        var deadlines: [(setAt: Int, length: Int64)] = []
        if segment.end != nil { deadlines.append((path.count, 0)) }
        for (index, node) in path.enumerated() {
            if index > 0 { constraints.append(Constraint(earlier: index - 1, later: index, gap: 0)) }
            for (deadline, (setAt, length)) in deadlines.enumerated() {
                let isDue = node.edge.action.due & (1 << UInt64(deadline)) != 0
                if isDue { constraints.append(Constraint(earlier: setAt, later: index, gap: length)) }
                constraints.append(Constraint(earlier: index, later: setAt, gap: (isDue ? 0 : 1) - length))
            }
            deadlines = node.edge.origins.map { origin in
                switch origin {
                case .kept(let deadline): deadlines[deadline]
                case .fresh(let length): (index, length)
                }
            }
        }
    }

    /// Nil only if the path cannot happen.
    var history: History? {
        // A story reads best if it starts just before the first thing that the calendar brings.
        let lateStarts = [segment.end].compactMap { $0.map { $0 - .seconds(60) } }.filter { $0 > segment.start }
        for grain in Self.grains {
            for start in lateStarts + [segment.start] {
                if let times = earliestTimes(from: start, inStepsOf: grain) { return history(at: times) }
            }
        }
        return nil
    }

    /// Bellman-Ford, in which the start and each input is rounded up to the grain.
    private func earliestTimes(from start: Instant, inStepsOf grain: Int64) -> [Instant]? {
        let end = (segment.end ?? start).milliseconds
        func rounded(_ time: Int64, for index: Int) -> Int64 {
            let isChosen = index == 0 || (index < actions.count && actions[index].due == 0)
            return isChosen ? (time + grain - 1) / grain * grain : time
        }
        var times = actions.indices.map { rounded(start.milliseconds, for: $0) } + [end]
        // Rounding can take more rounds than plain differences would.
        for _ in 0..<2 * times.count + 60 {
            var isSettled = true
            for constraint in constraints where times[constraint.later] < times[constraint.earlier] + constraint.gap {
                times[constraint.later] = rounded(times[constraint.earlier] + constraint.gap, for: constraint.later)
                isSettled = false
            }
            guard times.last == end else { return nil }
            if isSettled { return times.dropLast().map(Instant.init) }
        }
        return nil
    }

    private func history(at times: [Instant]) -> History {
        var moves: [Move] = []
        for (index, action) in actions.enumerated() {
            // What becomes of a timer's attempts must be ordered before that timer.
            let orderedAt = action.input == nil && index > 0 ? times[index - 1] : times[index]
            moves += action.stepsBefore.map { Move(at: orderedAt, step: $0, isBeforeStart: index == 0) }
            if let input = action.input { moves.append(Move(at: times[index], step: input, isByHand: action.isByHand)) }
            moves += action.stepsAfter.map { Move(at: times[index], step: $0) }
        }
        return History(start: times[0], moves: moves, end: times[times.count - 1])
    }
}
