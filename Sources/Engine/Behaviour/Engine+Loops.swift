/// The chain of rules that led to something with no wait in between.
struct Cause {
    /// The same along one chain, however it branches.
    var origin = 0
    var rules: [String] = []

    /// Past this depth ordinary messages are not sent.
    static let depthLimit = 16
    /// Past this depth no rule starts, which ends a loop made only of messages that are never cut.
    static let hardLimit = 20
    /// How often, over all of its branches, a chain may come back to a rule. A loop that forks at every turn would
    /// take for ever to reach the depth limit.
    static let lapLimit = 500
}

/// What is known of a chain that has come back to one of its rules.
struct Loop {
    var laps = 0
    var isReported = false
}

// Cutting loops.
extension Engine {
    /// Whether the chain has gone on so long that it may not start the rule.
    mutating func isRunaway(_ cause: Cause, starting index: Int) -> Bool {
        guard !cause.rules.isEmpty else { return false }
        let name = rules[index].rule.name
        if cause.rules.contains(name) { noteLoop(cause) { $0.laps += 1 } }
        if cause.rules.count >= Cause.hardLimit {
            reportLoop(cause, "at depth \(Cause.depthLimit)")
        } else if loops[cause.origin].map({ $0.laps > Cause.lapLimit }) == true {
            reportLoop(caused(by: name, after: cause), "that forks, after \(Cause.lapLimit) turns")
        } else {
            return false
        }
        return true
    }

    /// Once for each chain.
    mutating func reportLoop(_ cause: Cause, _ limit: String) {
        guard loops[cause.origin]?.isReported != true, let last = cause.rules.last else { return }
        noteLoop(cause) { $0.isReported = true }
        let lap = cause.rules[(cause.rules.dropLast().lastIndex(of: last) ?? 0)...]
        record(.problem("cut a loop \(limit): \(lap.map { "'\($0)'" }.joined(separator: " → "))"), rule: last)
    }

    /// The run has really waited, and so have the triggers that are queued behind it.
    mutating func breakChains(behind run: Run) {
        guard let index = run.rule, let queue = rules[index].lanes[run.lane]?.queue else { return }
        for position in queue.indices where !queue[position].cause.rules.isEmpty {
            let cause = newCause()
            rules[index].lanes[run.lane]?.queue[position].cause = cause
            changes.touch(rule: index)
        }
    }

    /// A chain's end is not known, so the oldest are forgotten.
    private mutating func noteLoop(_ cause: Cause, _ change: (inout Loop) -> Void) {
        if loops.count >= 256, loops[cause.origin] == nil, let oldest = loops.keys.min() { loops[oldest] = nil }
        change(&loops[cause.origin, default: Loop()])
    }
}
