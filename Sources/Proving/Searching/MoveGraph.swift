import Dispatch
import DriverKit

/// The situations of a slice and the moves between them, worked out as they are asked for.
///
/// What a move does depends on the key and on which deadlines fall due, but not on the zone. So the engine takes each
/// move once, however many zones make it.
struct MoveGraph {
    final class Edge {
        enum Target: Hashable {
            case situation(Int)
            /// What is looked for has happened.
            case goal
        }

        let action: Action
        let cost: Int
        let target: Target
        let origins: [Bounds.Origin]

        init(_ action: Action, to target: Target, origins: [Bounds.Origin]) {
            self.action = action
            self.target = target
            self.origins = origins
            cost = action.cost
        }
    }

    /// The inputs from a situation, or one set of its expiries.
    private struct Moves {
        let edges: [Edge]
        let notes: MovePlayer.Notes
        /// The last search that asked for them.
        var search: Int?
    }

    private struct Vertex {
        let snapshot: Snapshot
        var inputs: Moves?
        var expiries: [UInt64: Moves] = [:]
    }

    private struct Effect: Hashable {
        let target: Edge.Target
        let origins: [Bounds.Origin]
    }

    /// For so many situations the inputs are played at once.
    static let batchSize = 32

    let stage: Stage
    private var notes = MovePlayer.Notes()
    private var search = 0
    private var vertices: [Vertex] = []
    private var numbers: MovePlayer.Known = [:]
    /// By situation, inputs that have been played and not yet asked for. Until then they count for nothing, so that no
    /// result depends on the batches.
    private var playedAhead: [Int: MovePlayer] = [:]

    /// - Parameters:
    ///   - slice: What to search.
    ///   - lookout: What to look for, in a slice that has no promise.
    ///   - usesUpBudgets: Whether a `max_per_day` may be used up at any time, or else never is but by one period.
    ///   - pileLimit: The most runs of one rule, or messages that wait for one device, to follow.
    init(of slice: Slice, lookout: Lookout?, usesUpBudgets: Bool, pileLimit: Int = Stage.usualPileLimit) {
        stage = Stage(slice, lookout: lookout, usesUpBudgets: usesUpBudgets, pileLimit: pileLimit)
    }

    var slice: Slice { _read { yield stage.slice } }
    var count: Int { vertices.count }
    var moves: Int { notes.moves }
    var doubts: Set<String> { notes.doubts }
    var hasMetPileLimit: Bool { notes.hasMetPileLimit }
    var wasTriggered: Bool { notes.wasTriggered }
    var firedRules: Set<String> { notes.firedRules }
    var crowdedDevice: String? { notes.crowdedDevice }

    subscript(number: Int) -> Snapshot { vertices[number].snapshot }

    func number(ofKey key: Outline.Key) -> Int? { numbers[key] }

    /// Where the moves that have been asked for lead.
    func successors(of number: Int) -> [Int] {
        let edges = (vertices[number].inputs?.edges ?? []) + vertices[number].expiries.values.flatMap(\.edges)
        return edges.compactMap { if case .situation(let next) = $0.target { next } else { nil } }
    }

    /// Begins another search, which need not play the same moves again. It learns only from those that it asks for.
    mutating func forgetNotes() {
        notes = MovePlayer.Notes()
        search += 1
    }

    mutating func starts(in segment: Int) -> [Edge] {
        let player = MovePlayer(startsInSegment: segment, on: stage)
        notes.add(player.notes)
        return edges(of: player)
    }

    /// Whether `inputs` would have to run the engine.
    func lacksInputs(from number: Int) -> Bool { vertices[number].inputs == nil && playedAhead[number] == nil }

    /// Plays the inputs of situations that will soon be asked for, on all cores.
    mutating func playAhead(from situations: [Int]) {
        let snapshots = situations.map { self[$0] }
        let players = Locked<[Int: MovePlayer]>([:])
        DispatchQueue.concurrentPerform(iterations: situations.count) { [stage, numbers] index in
            let player = MovePlayer(inputsAfter: snapshots[index], on: stage, known: numbers)
            players.withLock { $0[situations[index]] = player }
        }
        playedAhead.merge(players.value) { earlier, _ in earlier }
    }

    mutating func inputs(from number: Int) -> [Edge] {
        let moves = noting(vertices[number].inputs ?? playInputs(from: number))
        vertices[number].inputs = moves
        return moves.edges
    }

    mutating func expiries(from number: Int, due: UInt64) -> [Edge] {
        let moves = noting(vertices[number].expiries[due] ?? playExpiries(from: number, due: due))
        vertices[number].expiries[due] = moves
        return moves.edges
    }

    private mutating func noting(_ moves: Moves) -> Moves {
        guard moves.search != search else { return moves }
        notes.add(moves.notes)
        return Moves(edges: moves.edges, notes: moves.notes, search: search)
    }

    private mutating func playInputs(from number: Int) -> Moves {
        let snapshot = self[number]
        let player =
            playedAhead.removeValue(forKey: number) ?? MovePlayer(inputsAfter: snapshot, on: stage, known: numbers)
        let deadlines = snapshot.outline.remaining.indices
        let unchanged = Effect(target: .situation(number), origins: deadlines.map { .kept($0) })
        return Moves(edges: Self.cheapest(of: edges(of: player), without: unchanged), notes: player.notes)
    }

    private mutating func playExpiries(from number: Int, due: UInt64) -> Moves {
        let player = MovePlayer(expiriesAfter: self[number], due: due, on: stage, known: numbers)
        return Moves(edges: Self.cheapest(of: edges(of: player), without: nil), notes: player.notes)
    }

    private mutating func edges(of player: MovePlayer) -> [Edge] {
        player.outcomes.map { outcome in
            let target: Edge.Target =
                switch outcome.reached {
                case .goal: .goal
                case .known(let number): .situation(number)
                case .new(let snapshot): .situation(number(of: snapshot))
                }
            return Edge(outcome.action, to: target, origins: outcome.origins)
        }
    }

    private mutating func number(of snapshot: Snapshot) -> Int {
        if let known = numbers[snapshot.outline.key] { return known }
        numbers[snapshot.outline.key] = vertices.count
        vertices.append(Vertex(snapshot: snapshot))
        return vertices.count - 1
    }

    private static func cheapest(of edges: [Edge], without unchanged: Effect?) -> [Edge] {
        var seen = Set([unchanged].compactMap(\.self))
        return edges.sorted { $0.cost < $1.cost }.filter {
            seen.insert(Effect(target: $0.target, origins: $0.origins)).inserted
        }
    }
}
