import RuleLanguage

/// Tries every order and timing of a slice's inputs on the real engine, the histories with the fewest inputs first.
package enum Search {
    package struct Result: Sendable {
        /// One with the fewest inputs that was confirmed: a breach or, for `possible`, a witness.
        package var history: History?
        /// Every history with fewer inputs than this has been ruled out.
        package var leastInputs = 0
        /// If there is no such history, why that is no proof that there is none.
        package var reasons: [String] = []
        /// Whether the promise's `whenever` happened in any history.
        package var wasTriggered = false
        /// Whether it came to its end with exact values. It may still have left out long queues.
        package var hasClosed = false
        /// Whether it has left out histories in which runs or messages pile up.
        package var hasMetPileLimit = false
        /// Whether it stopped for want of moves or memory.
        package var hasMetCap = false
        /// How many moves the engine took.
        package var moves = 0
        package var situations = 0
        package var zones = 0

        /// Whether no history of any length has what was looked for.
        package var isProof: Bool { history == nil && reasons.isEmpty }
        /// Whether it has a history, and none can have fewer inputs.
        package var isShortest: Bool { history.map { $0.inputs <= leastInputs } ?? false }
    }

    package static let defaultMoves = 300_000
    /// After so many histories that were not confirmed, the slice is too far from the home for more to be of use.
    private static let suspectLimit = 20

    /// - Parameters:
    ///   - slice: That of a promise.
    ///   - moves: How far to go. The caps on memory are in proportion.
    ///   - confirm: Whether a history that was found also does that on the whole home.
    /// - Returns: What was found, or how far the search came.
    package static func run(on slice: Slice, moves: Int = defaultMoves, confirm: (History) -> Bool) -> Result {
        run(on: slice, lookout: nil, moves: moves, confirm: confirm).result
    }

    /// - Returns: The result, and the keys of the rules of the slice's interest that may have fired.
    static func run(on slice: Slice, lookout: Lookout?, moves: Int, confirm: (History) -> Bool)
        -> (result: Result, firedRules: Set<String>)
    {
        var slice = slice
        var spentMoves = 0
        var played: MoveGraph?
        while slice.doubts.isEmpty {
            let overview = Overview(MoveGraph(of: slice, lookout: lookout, usesUpBudgets: true), moves: moves / 2)
            let graph = overview.graph
            spentMoves += graph.moves
            if overview.isProof {
                let count = graph.count
                let result = Result(
                    wasTriggered: graph.wasTriggered, hasClosed: true, moves: spentMoves, situations: count,
                    zones: count)
                return (result, graph.firedRules)
            }
            guard let device = graph.crowdedDevice else {
                // The exploration begins without used-up budgets, so with those its moves are others.
                played = slice.budgets.isEmpty ? graph : nil
                break
            }
            slice = slice.sharing(device)
        }
        var exact = explore(slice, lookout: lookout, moves: moves, after: consume played, confirm: confirm)
        exact.result.moves += spentMoves
        return (exact.result, exact.exploration.graph.firedRules)
    }

    /// Follows only what really can happen.
    ///
    /// - Returns: The result, and the last exploration that led to it.
    static func explore(
        _ slice: Slice, lookout: Lookout?, moves: Int, after earlier: consuming MoveGraph? = nil,
        confirm: (History) -> Bool
    ) -> (result: Result, exploration: Exploration) {
        var played = consume earlier
        played?.forgetNotes()
        var slice = slice
        // A history in which a `max_per_day` is used up out of nowhere will not replay, so those come last.
        var usesUpBudgets = false
        var spentMoves = 0
        while true {
            let graph = played.take() ?? MoveGraph(of: slice, lookout: lookout, usesUpBudgets: usesUpBudgets)
            var exploration = Exploration(graph, moves: moves)
            var result = search(&exploration, confirm: confirm)
            spentMoves += result.moves
            result.moves = spentMoves
            if result.history == nil, let device = exploration.graph.crowdedDevice {
                slice = slice.sharing(device)
            } else if result.isProof, !usesUpBudgets, !slice.budgets.isEmpty {
                usesUpBudgets = true
            } else {
                return (result, exploration)
            }
        }
    }

    /// Follows the exploration to its first goal that is confirmed.
    static func search(_ exploration: inout Exploration, confirm: (History) -> Bool) -> Result {
        let slice = exploration.graph.slice
        var result = Result()
        var suspects = 0
        while suspects < suspectLimit, let goal = exploration.nextGoal() {
            result.history = confirmedHistory(along: exploration.path(to: goal), on: slice, confirm: confirm)
            if result.history != nil { break }
            suspects += 1
        }
        result.wasTriggered = exploration.graph.wasTriggered
        result.hasMetPileLimit = exploration.graph.hasMetPileLimit
        result.hasMetCap = exploration.hasMetCap
        result.moves = exploration.graph.moves
        result.situations = exploration.graph.count
        result.zones = exploration.nodes.count
        let leavesOutBudgets = !slice.budgets.isEmpty && exploration.graph.stage.usedUpBudgets.isEmpty
        if slice.doubts.isEmpty, !leavesOutBudgets { result.leastInputs = exploration.leastInputs }
        guard result.history == nil else { return result }
        result.hasClosed = !exploration.hasMetCap && suspects == 0 && slice.doubts.isEmpty
        if exploration.hasMetCap { result.reasons.append(depth(reached: exploration.level - 1)) }
        if suspects > 0 { result.reasons.append("a suspect history did not replay") }
        result.reasons += slice.doubts + exploration.graph.doubts.sorted()
        return result
    }

    private static func confirmedHistory(along path: [Exploration.Node], on slice: Slice, confirm: (History) -> Bool)
        -> History?
    {
        guard let history = Timetable(path, in: slice.calendar).history else { return nil }
        if confirm(history) { return history }
        // Where the path takes a `max_per_day` to be used up, the timers may really use it up a little later.
        guard path.contains(where: { !$0.edge.action.usedUp.isEmpty }), let promise = slice.interest.promise,
            let longer = history.runningOn(untilItBreaks: promise, in: slice.ruleSet)
        else { return nil }
        return confirm(longer) ? longer : nil
    }

    private static func depth(reached inputs: Int) -> String {
        switch inputs {
        case ..<0: "stopped before the first input"
        case 1: "up to 1 input"
        default: "up to \(inputs) inputs"
        }
    }
}
