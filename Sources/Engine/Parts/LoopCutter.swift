import DriverKit

/// The rules that led to something with no wait in between.
struct CausalChain: Sendable {
    /// The same along one chain, however it branches.
    var origin = 0
    var rules: [String] = []
    /// Whether it began with `stuck` or `problem`, and so probably tells someone.
    var isAlarm = false

    func extended(by sender: Sender) -> CausalChain {
        CausalChain(origin: origin, rules: rules + [sender.name], isAlarm: isAlarm)
    }

    var saved: Value { .list(rules.map(Value.text)) }
}

/// Ends chains of rules that would go on for ever.
struct LoopCutter: Sendable {
    enum Ruling {
        case allowed
        /// With the error to report, the first time for each chain.
        case cut(Report?)
        /// An earlier cut still holds for this rule.
        case stillCut(until: SteadyTime)
    }

    struct Report {
        var rule: String
        var text: String
    }

    /// What is known of a chain that has come back to one of its rules.
    private struct Loop {
        var revisits = 0
        var isReported = false
    }

    /// Past this depth ordinary messages are not sent.
    private static let depthLimit = 16
    /// Past this depth no rule starts, which ends a loop made only of messages that are never cut.
    private static let hardLimit = 20
    /// How often, over all of its branches, a chain may come back to a rule. A loop that forks at every turn would
    /// take for ever to reach the depth limit.
    private static let revisitLimit = 500
    /// After such a cut no chain may come back to that rule for this long. The loop has left runs that are waiting,
    /// and each of them starts a new chain when it wakes, which could otherwise fork 500 times again.
    private static let revisitCooldown = Duration.seconds(60)
    /// A chain's end is not known, so past this many the oldest are forgotten.
    private static let rememberedLoops = 256

    private var lastOrigin: Int
    /// By the origins of their chains.
    private var loops: [Int: Loop] = [:]
    private(set) var cooldowns: [RuleID: SteadyTime] = [:]
    private(set) var changes = ChangeSet<RuleID>()

    init(after previous: LoopCutter?) { lastOrigin = previous?.lastOrigin ?? 0 }

    mutating func newChain(through rules: [String] = []) -> CausalChain {
        lastOrigin += 1
        return CausalChain(origin: lastOrigin, rules: rules)
    }

    mutating func ruling(onSendingAfter chain: CausalChain) -> Ruling {
        guard chain.rules.count > Self.depthLimit else { return .allowed }
        return .cut(report(chain, "at depth \(Self.depthLimit)"))
    }

    mutating func ruling(onStarting rule: RuleID, as sender: Sender, after chain: CausalChain, at now: SteadyTime)
        -> Ruling
    {
        guard !chain.rules.isEmpty else { return .allowed }
        let isRevisit = chain.rules.contains(sender.name)
        if isRevisit {
            if let end = cooldowns[rule], now < end { return .stillCut(until: end) }
            update(chain) { $0.revisits += 1 }
        }
        guard chain.rules.count < Self.hardLimit else { return .cut(report(chain, "at depth \(Self.depthLimit)")) }
        guard loops[chain.origin]?.revisits ?? 0 > Self.revisitLimit else { return .allowed }
        if isRevisit { setCooldown(of: rule, to: now + Self.revisitCooldown) }
        return .cut(report(chain.extended(by: sender), "that forks, after \(Self.revisitLimit) turns"))
    }

    mutating func setCooldown(of rule: RuleID, to end: SteadyTime) {
        cooldowns[rule] = end
        changes.mark(rule)
    }

    mutating func clearChanges() { changes.clear() }

    private mutating func report(_ chain: CausalChain, _ limit: String) -> Report? {
        guard loops[chain.origin]?.isReported != true, let last = chain.rules.last else { return nil }
        update(chain) { $0.isReported = true }
        let turn = chain.rules[(chain.rules.dropLast().lastIndex(of: last) ?? 0)...]
        return Report(rule: last, text: "cut a loop \(limit): \(turn.map { "'\($0)'" }.joined(separator: " → "))")
    }

    private mutating func update(_ chain: CausalChain, _ change: (inout Loop) -> Void) {
        if loops.count >= Self.rememberedLoops, loops[chain.origin] == nil, let oldest = loops.keys.min() {
            loops[oldest] = nil
        }
        change(&loops[chain.origin, default: Loop()])
    }
}

// MARK: For a search

extension LoopCutter {
    var hasLoops: Bool { !loops.isEmpty }
    var hasCut: Bool { loops.values.contains(where: \.isReported) }

    /// A search that has seen a loop cut proves nothing, so it need not follow what the cut leaves behind.
    mutating func forgetAll(but origins: Set<Int>) {
        if !loops.isEmpty { loops = loops.filter { origins.contains($0.key) && !$0.value.isReported } }
        cooldowns = [:]
    }

    func writeKey(of chain: CausalChain, to key: inout KeyWriter) {
        key.write(origin: chain.origin)
        key.write(loops[chain.origin]?.revisits ?? 0)
        key.write(chain.rules.count)
        for name in chain.rules { key.write(name) }
    }
}
