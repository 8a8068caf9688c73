/// Looks among the histories that a search has left out for one that is shorter than any known.
struct SecondLook {
    /// The brief look is given one part in so many of the moves.
    private static let briefShare = 10
    /// Timers, or a rule that sends much at once, can build such a pile with little help.
    private static let longPileLimit = 12
    /// Where only piles were left out. One that takes more inputs than this is most likely made of them, one by one.
    private static let mostInputsToLongPiles = 5
    /// A short timer that goes round and round through a long wait can take all of a search's zones.
    private static let mostExpiriesInARow = 60

    /// The search's, perhaps with a shorter history, or with more of the shorter ones ruled out.
    private(set) var result: Search.Result
    private var slice: Slice

    /// - Parameters:
    ///   - search: With the shortest history that is known, whatever has found it.
    ///   - slice: The one that was searched.
    ///   - moves: As the search was given.
    ///   - confirm: Likewise.
    init(after search: Search.Result, on slice: Slice, moves: Int, confirm: (History) -> Bool) {
        result = search
        self.slice = slice
        // A search lets a `max_per_day` run out only once it has found nothing without that.
        if search.history != nil, !slice.budgets.isEmpty {
            look(within: Exploration.Horizon(), moves: moves, confirm: confirm) {
                MoveGraph(of: $0, lookout: nil, usesUpBudgets: true)
            }
        }
        if search.hasMetPileLimit || search.hasMetCap {
            let horizon = Exploration.Horizon(
                inputs: search.hasMetCap ? .max : Self.mostInputsToLongPiles, expiriesInARow: Self.mostExpiriesInARow)
            look(within: horizon, moves: moves / Self.briefShare, confirm: confirm) {
                MoveGraph(of: $0, lookout: nil, usesUpBudgets: false, pileLimit: Self.longPileLimit)
            }
        }
    }

    private mutating func look(
        within widest: Exploration.Horizon, moves: Int, confirm: (History) -> Bool, graph: (Slice) -> MoveGraph
    ) {
        var horizon = widest
        if let known = result.history { horizon.inputs = min(horizon.inputs, known.inputs - 1) }
        while horizon.inputs >= result.leastInputs {
            var exploration = Exploration(graph(slice), moves: moves, horizon: horizon)
            let found = Search.search(&exploration, confirm: confirm)
            result.history = found.history ?? result.history
            result.leastInputs = max(result.leastInputs, found.leastInputs)
            guard found.history == nil, let device = exploration.graph.crowdedDevice else { return }
            slice = slice.sharing(device)
        }
    }
}
