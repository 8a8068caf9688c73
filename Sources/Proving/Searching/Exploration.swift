/// Goes through a slice's zones in the order of how many inputs lead to them.
struct Exploration {
    /// One zone of one situation, and how it was reached.
    struct Node {
        let edge: MoveGraph.Edge
        /// Nil for a fresh start.
        let parent: Int?
        /// The segment of the calendar in which its history starts.
        let firstSegment: Int
        let inputs: Int
        /// How many moves time alone has made since the last input.
        let expiriesInARow: Int
        /// Nil once another zone has taken it in.
        var bounds: Bounds?
    }

    /// Which histories are followed.
    struct Horizon {
        var inputs = Int.max
        var expiriesInARow = Int.max
    }

    private static let lookAhead = 500

    private(set) var graph: MoveGraph
    private(set) var nodes: [Node] = []
    /// All histories with fewer inputs have been followed.
    private(set) var level = 0
    private(set) var hasMetCap = false

    private let caps: Caps
    private let horizon: Horizon
    /// The first level at which it met a goal, or something that it could not follow exactly.
    private var firstOpenLevel: Int?
    /// By situation, the nodes whose zones are not within others.
    private var zones: [[Int]] = []
    /// By the number of inputs, the nodes that are yet to be followed.
    private var frontier: [[Int]] = []
    private var nextInLevel = 0
    private var storedBounds = 0
    private var effort = 0

    init(_ graph: MoveGraph, moves: Int, horizon: Horizon = Horizon()) {
        self.graph = graph
        self.horizon = horizon
        caps = Caps(moves: moves)
        for (number, segment) in graph.slice.calendar.segments.enumerated() {
            hasMetCap = isOverCap
            guard !hasMetCap else { break }
            for edge in self.graph.starts(in: number) { add(edge, from: nil, in: segment.bounds, firstSegment: number) }
        }
        noteDoubts()
    }

    /// No history of the graph's with fewer inputs comes to a goal.
    var leastInputs: Int { firstOpenLevel ?? level }

    /// Goes on until it comes to a goal, and gives that node. Nil when there is no more to follow, or at a cap.
    mutating func nextGoal() -> Int? {
        while level < frontier.count, level <= horizon.inputs, !hasMetCap {
            guard nextInLevel < frontier[level].count else {
                frontier[level] = []
                level += 1
                nextInLevel = 0
                continue
            }
            let index = frontier[level][nextInLevel]
            nextInLevel += 1
            guard case .situation(let situation) = nodes[index].edge.target else {
                leaveLevelOpen()
                return index
            }
            hasMetCap = isOverCap
            if !hasMetCap { expand(index, in: situation) }
            noteDoubts()
        }
        return nil
    }

    /// The zones in which a situation has been seen.
    func bounds(of situation: Int) -> [Bounds] { zones[situation].compactMap { nodes[$0].bounds } }

    /// From a fresh start to the node.
    func path(to index: Int) -> [Node] { sequence(first: nodes[index]) { $0.parent.map { nodes[$0] } }.reversed() }

    private var isOverCap: Bool {
        caps.stop(graph, effort: effort) || nodes.count >= caps.zones || storedBounds >= caps.storedBounds
    }

    private mutating func noteDoubts() {
        if !graph.doubts.isEmpty || graph.crowdedDevice != nil { leaveLevelOpen() }
    }

    private mutating func leaveLevelOpen() { firstOpenLevel = firstOpenLevel ?? level }

    private mutating func expand(_ index: Int, in situation: Int) {
        guard let bounds = nodes[index].bounds else { return }
        if graph.lacksInputs(from: situation) { graph.playAhead(from: nextUnplayed(after: situation)) }
        let segment = nodes[index].firstSegment
        if nodes[index].expiriesInARow < horizon.expiriesInARow {
            for (due, reached) in bounds.expiries(avoiding: graph[situation].outline.limits) {
                for edge in graph.expiries(from: situation, due: due) {
                    add(edge, from: index, in: reached, firstSegment: segment)
                }
            }
        } else {
            leaveLevelOpen()
        }
        for edge in graph.inputs(from: situation) { add(edge, from: index, in: bounds, firstSegment: segment) }
    }

    /// The situation, and the next ones of this level whose inputs have not been played.
    private func nextUnplayed(after situation: Int) -> [Int] {
        var found = [situation]
        for index in frontier[level][nextInLevel...].prefix(Self.lookAhead) where found.count < MoveGraph.batchSize {
            guard case .situation(let next) = nodes[index].edge.target, nodes[index].bounds != nil else { continue }
            if graph.lacksInputs(from: next), !found.contains(next) { found.append(next) }
        }
        return found
    }

    private mutating func add(_ edge: MoveGraph.Edge, from parent: Int?, in before: Bounds, firstSegment: Int) {
        let inputs = (parent.map { nodes[$0].inputs } ?? 0) + edge.cost
        let expiries = edge.cost > 0 ? 0 : parent.map { nodes[$0].expiriesInARow + 1 } ?? 0
        var node = Node(
            edge: edge, parent: parent, firstSegment: firstSegment, inputs: inputs, expiriesInARow: expiries)
        effort += Caps.zoneEffort
        if case .situation(let situation) = edge.target {
            let bounds = before.moved(to: edge.origins)
            guard admit(bounds, to: situation, inputs: inputs) else { return }
            node.bounds = bounds
            storedBounds += bounds.storedCount
            zones[situation].append(nodes.count)
        }
        while frontier.count <= inputs { frontier.append([]) }
        frontier[inputs].append(nodes.count)
        nodes.append(node)
    }

    /// Makes room for a zone, unless it lies within one that takes no more inputs.
    private mutating func admit(_ bounds: Bounds, to situation: Int, inputs: Int) -> Bool {
        while zones.count <= situation { zones.append([]) }
        // The newest are the likeliest to be large enough.
        for other in zones[situation].reversed() {
            effort += 1
            if nodes[other].inputs <= inputs, nodes[other].bounds?.contains(bounds) == true { return false }
        }
        effort += zones[situation].count
        var kept: [Int] = []
        for other in zones[situation] {
            // One with fewer inputs must still be followed, unless it has been.
            let isSpare = nodes[other].inputs >= inputs || nodes[other].inputs < level
            guard isSpare, let old = nodes[other].bounds, bounds.contains(old) else {
                kept.append(other)
                continue
            }
            storedBounds -= old.storedCount
            nodes[other].bounds = nil
        }
        zones[situation] = kept
        return true
    }
}
