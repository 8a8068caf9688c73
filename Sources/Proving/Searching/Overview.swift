import DriverKit

/// A search that keeps one zone for each situation, large enough for all the ways in which that is reached.
///
/// The zone may have timings that no history has. So what an overview reaches need not be possible, but what it does
/// not reach is certainly impossible. That proves most promises without counting how often a short timer fits into a
/// long one.
struct Overview {
    private struct Place {
        var bounds: Bounds
        var growths = 0
        var isWaiting = true
    }

    /// After a zone has grown so often, what still grows is dropped.
    private static let patience = 6

    private(set) var graph: MoveGraph
    /// Whether it came to its end without meeting the goal, a cap or a doubt.
    private(set) var isProof = false

    private var places: [Int: Place] = [:]
    private var waiting: [Int] = []
    private var effort = 0
    private var hasMetGoal = false

    init(_ graph: MoveGraph, moves: Int) {
        self.graph = graph
        let caps = Caps(moves: moves)
        var hasFailed: Bool { hasMetGoal || !self.graph.doubts.isEmpty || caps.stop(self.graph, effort: effort) }
        for (number, segment) in graph.slice.calendar.segments.enumerated() where !hasFailed {
            for edge in self.graph.starts(in: number) { follow(edge, from: segment.bounds) }
        }
        while !waiting.isEmpty, !hasFailed {
            let round = waiting
            waiting = []
            var unplayed = round.filter(self.graph.lacksInputs)[...]
            for situation in round where !hasFailed {
                if situation == unplayed.first {
                    self.graph.playAhead(from: Array(unplayed.prefix(MoveGraph.batchSize)))
                    unplayed = unplayed.dropFirst(MoveGraph.batchSize)
                }
                expand(situation)
            }
        }
        isProof = !hasFailed
    }

    func bounds(of situation: Int) -> [Bounds] { [places[situation]?.bounds].compactMap(\.self) }

    private mutating func expand(_ situation: Int) {
        guard let bounds = places[situation]?.bounds.tightened else { return }
        places[situation]?.isWaiting = false
        for (due, reached) in bounds.expiries(avoiding: graph[situation].outline.limits) {
            for edge in graph.expiries(from: situation, due: due) { follow(edge, from: reached) }
        }
        for edge in graph.inputs(from: situation) { follow(edge, from: bounds) }
    }

    private mutating func follow(_ edge: MoveGraph.Edge, from before: Bounds) {
        guard case .situation(let situation) = edge.target else {
            hasMetGoal = true
            return
        }
        effort += Caps.zoneEffort
        let reached = before.moved(to: edge.origins)
        guard var place = places[situation] else {
            places[situation] = Place(bounds: reached)
            waiting.append(situation)
            return
        }
        guard !place.bounds.contains(reached) else { return }
        place.bounds =
            place.growths < Self.patience ? place.bounds.joined(with: reached) : place.bounds.widened(by: reached)
        if !place.isWaiting {
            place.growths += 1
            place.isWaiting = true
            waiting.append(situation)
        }
        places[situation] = place
    }
}

extension SampleCalendar.Segment {
    /// The zone of a fresh start in it.
    var bounds: Bounds { end.map { Bounds(within: ($0 - start).milliseconds) } ?? Bounds() }
}
