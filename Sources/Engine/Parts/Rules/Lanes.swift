import DriverKit
import RuleLanguage

/// A trigger that has passed its `if`.
struct RunStart: Sendable {
    var event: Value
    var chain: CausalChain
    var reason: Reason
    var isScheduled = false
}

/// One `per` key of one rule. A rule without `per` has one lane, whose key is empty.
struct LaneID: Hashable, Sendable {
    var rule: RuleID
    var key = ""
}

/// For each lane: the runs that are going, the triggers that wait their turn, and the cooldown.
struct Lanes: Sendable {
    struct Lane: Sendable {
        var runs: [RunID] = []
        var queue: [Ticket] = []
        var coolsUntil: SteadyTime?
        /// Kept only for a cooldown that follows state.
        var coolingSince: SteadyTime?

        /// Whether it is cooling down for a length that is unknown.
        var coolsIndefinitely: Bool { coolsUntil != nil && coolsUntil == coolingSince.map { $0 + .longest } }

        var isBusy: Bool { !runs.isEmpty || !queue.isEmpty }

        func isEmpty(at now: SteadyTime) -> Bool { !isBusy && !coolsUntil.isAhead(of: now) }
    }

    /// A queued trigger's number. Each is stored on its own, so that one more costs the same however many there are.
    typealias Ticket = Int

    /// What a trigger may do, by its rule's cooldown and mode.
    enum Admission {
        case begin
        case queue
        /// End these runs, and then queue or begin.
        case replace([RunID])
        case coolingDown(until: SteadyTime)
        case ignoredAsSingle
        case overLimit(String)
    }

    enum Changed: Hashable, Sendable {
        case lane(LaneID)
        case ticket(Ticket)
    }

    private struct RuleLanes: Sendable {
        var lanes: [String: Lane] = [:]
        /// Runs going or queued.
        var load = 0
        var queuedBytes = 0
    }

    static let queueLimit = 100
    /// The most runs, going or queued, that a rule may have over all of its keys.
    private static let runLimit = 1000
    private static let queuedByteLimit = 16 << 20
    private static let laneLimit = 10_000
    /// From this many lanes on, those that are empty are swept away now and then.
    private static let sweepThreshold = 16

    private var rules: [RuleID: RuleLanes] = [:]
    private(set) var queued: [Ticket: (lane: LaneID, start: RunStart)] = [:]
    private var lastTicket = 0
    private(set) var changes = ChangeSet<Changed>()

    subscript(id: LaneID) -> Lane { rules[id.rule]?.lanes[id.key] ?? Lane() }

    var all: [LaneID] { rules.flatMap { rule, lanes in lanes.lanes.keys.map { LaneID(rule: rule, key: $0) } } }

    func keys(of rule: RuleID) -> [String] { rules[rule]?.lanes.keys.sorted() ?? [] }
    func runs(of rule: RuleID) -> [RunID] { rules[rule]?.lanes.values.flatMap(\.runs).sorted() ?? [] }
    func isIdle(_ rule: RuleID) -> Bool { rules[rule]?.load ?? 0 == 0 }

    mutating func admission(to id: LaneID, _ clause: WhenClause, heedsCooldown: Bool, at now: SteadyTime) -> Admission {
        guard rules[id.rule] != nil else { return .begin }
        let lane = self[id]
        if heedsCooldown, let end = lane.coolsUntil, now < end { return .coolingDown(until: end) }
        if lane.isBusy, clause.mode == .single { return .ignoredAsSingle }
        if lane.isBusy, clause.mode == .restart {
            dropQueue(of: id)
            return .replace(lane.runs)
        }
        let isNew = clause.per != nil && rules[id.rule]?.lanes[id.key] == nil
        if isNew { sweep(id.rule, at: now) }
        let mustQueue = lane.isBusy && clause.mode != .parallel
        if let limit = limitReached(in: id, isNew: isNew, mustQueue: mustQueue) { return .overLimit(limit) }
        return mustQueue ? .queue : .begin
    }

    /// - Parameter ticket: The number that it was saved under, if it is being restored.
    mutating func enqueue(_ start: RunStart, in id: LaneID, as ticket: Ticket? = nil) {
        let ticket = ticket ?? lastTicket + 1
        lastTicket = max(lastTicket, ticket)
        queued[ticket] = (id, start)
        update(id) { $0.queue.append(ticket) }
        rules[id.rule]?.load += 1
        rules[id.rule]?.queuedBytes += start.event.weight
        changes.mark(.ticket(ticket))
    }

    /// The next in the queue, if no run is going.
    mutating func takeNext(in id: LaneID) -> RunStart? {
        guard self[id].runs.isEmpty, let ticket = self[id].queue.first else { return nil }
        update(id) { $0.queue.removeFirst() }
        return release(ticket)
    }

    mutating func dropQueues(of rule: RuleID) {
        for key in keys(of: rule) { dropQueue(of: LaneID(rule: rule, key: key)) }
    }

    /// The run ahead of them has really waited, and so have the triggers in the queue: their chains end here.
    mutating func restartChains(in id: LaneID, with newChain: () -> CausalChain) {
        for ticket in self[id].queue where queued[ticket]?.start.chain.rules.isEmpty == false {
            queued[ticket]?.start.chain = newChain()
            changes.mark(.ticket(ticket))
        }
    }

    mutating func add(_ run: RunID, to id: LaneID) {
        update(id) { $0.runs.append(run) }
        rules[id.rule]?.load += 1
    }

    mutating func remove(_ run: RunID, from id: LaneID) {
        update(id) { $0.runs.removeAll { $0 == run } }
        rules[id.rule]?.load -= 1
    }

    mutating func coolDown(_ id: LaneID, until end: SteadyTime, since start: SteadyTime? = nil) {
        update(id) {
            $0.coolsUntil = end
            $0.coolingSince = start
        }
        changes.mark(.lane(id))
    }

    /// Gives a new length to the cooldowns that follow state and are not over. One that is unknown does not end.
    mutating func moveCooldowns(of rule: RuleID, to length: Duration?, at now: SteadyTime) {
        for (key, lane) in rules[rule]?.lanes ?? [:] where lane.coolsUntil.isAhead(of: now) {
            guard let start = lane.coolingSince else { continue }
            let end = start + (length ?? .longest)
            if end != lane.coolsUntil { coolDown(LaneID(rule: rule, key: key), until: end, since: start) }
        }
    }

    mutating func forgetIfEmpty(_ id: LaneID, at now: SteadyTime) {
        guard let lane = rules[id.rule]?.lanes[id.key], lane.isEmpty(at: now) else { return }
        rules[id.rule]?.lanes[id.key] = nil
        if rules[id.rule]?.lanes.isEmpty == true { rules[id.rule] = nil }
        if lane.coolsUntil != nil { changes.mark(.lane(id)) }
    }

    mutating func clearChanges() { changes.clear() }

    private mutating func update(_ id: LaneID, _ change: (inout Lane) -> Void) {
        change(&rules[id.rule, default: RuleLanes()].lanes[id.key, default: Lane()])
    }

    private mutating func dropQueue(of id: LaneID) {
        for ticket in self[id].queue { _ = release(ticket) }
        update(id) { $0.queue = [] }
    }

    private mutating func release(_ ticket: Ticket) -> RunStart? {
        guard let (lane, start) = queued.removeValue(forKey: ticket) else { return nil }
        rules[lane.rule]?.load -= 1
        rules[lane.rule]?.queuedBytes -= start.event.weight
        changes.mark(.ticket(ticket))
        return start
    }

    /// Sweeping at each power of two keeps expired cooldowns from piling up, at a constant cost a trigger.
    private mutating func sweep(_ rule: RuleID, at now: SteadyTime) {
        let count = rules[rule]?.lanes.count ?? 0
        guard count >= Self.sweepThreshold, count.nonzeroBitCount == 1 || count >= Self.laneLimit else { return }
        let empty = rules[rule]?.lanes.filter { $0.value.isEmpty(at: now) } ?? [:]
        for key in empty.keys { forgetIfEmpty(LaneID(rule: rule, key: key), at: now) }
    }

    private func limitReached(in id: LaneID, isNew: Bool, mustQueue: Bool) -> String? {
        guard let rule = rules[id.rule] else { return nil }
        if self[id].queue.count >= Self.queueLimit { return "\(Self.queueLimit) triggers are queued already" }
        if rule.load >= Self.runLimit { return "\(Self.runLimit) runs are going or queued already" }
        if mustQueue, rule.queuedBytes >= Self.queuedByteLimit {
            return "\(Self.queuedByteLimit >> 20) MiB of triggers are queued already"
        }
        return isNew && rule.lanes.count >= Self.laneLimit ? "\(Self.laneLimit) 'per' keys are in use already" : nil
    }
}

// MARK: For a search

extension Lanes {
    private var inOrder: [LaneID] { all.sorted { ($0.rule, $0.key) < ($1.rule, $1.key) } }

    mutating func forgetEmptyLanes(at now: SteadyTime) {
        for id in all { forgetIfEmpty(id, at: now) }
    }

    mutating func retime(_ retimer: inout Retimer) {
        for id in inOrder {
            var coolsUntil = self[id].coolsUntil
            retimer.visit(&coolsUntil, marks: [.zero], as: .lapsing)
            guard retimer.isReplacing else { continue }
            update(id) { lane in
                lane.coolsUntil = coolsUntil
                lane.coolingSince = nil
            }
        }
    }

    /// Each run tells which lane it is in.
    func writeKey(to key: inout KeyWriter, loops: LoopCutter) {
        let lanes = inOrder
        key.write(lanes.count)
        for id in lanes {
            let queue = self[id].queue
            key.write(id)
            key.write(queue.count)
            for start in queue.compactMap({ queued[$0]?.start }) {
                key.write(start.event, ofVariable: "event")
                loops.writeKey(of: start.chain, to: &key)
            }
        }
    }
}
