import DriverKit
import Engine
import RuleLanguage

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

    private struct Vertex {
        let snapshot: Snapshot
        var inputs: [Edge]?
        var expiries: [UInt64: [Edge]] = [:]
    }

    private struct Effect: Hashable {
        let target: Edge.Target
        let origins: [Bounds.Origin]
    }

    private static let runLimit = 3
    private static let waitingLimit = 3
    /// How many of one move's attempts may each go wrong.
    private static let attemptLimit = 6

    /// How many moves the engine has taken.
    private(set) var moves = 0
    /// The caps that were met, and whatever else could not be followed exactly.
    private(set) var doubts: Set<String> = []
    private(set) var wasTriggered = false
    /// The keys of the rules that have fired in any move.
    private(set) var firedRules: Set<String> = []
    /// A device for which the order of its messages turned out to matter, though some of its senders are left out.
    private(set) var crowdedDevice: String?

    private let lookout: Lookout?
    /// Each set of switches that may have had all of their `max_per_day`.
    private let budgets: [[StateReference]]
    private let stage: Stage
    private var vertices: [Vertex] = []
    private var numbers: [[UInt8]: Int] = [:]

    /// - Parameters:
    ///   - slice: What to search.
    ///   - lookout: What to look for, in a slice that has no promise.
    ///   - usesUpBudgets: Whether a `max_per_day` may be used up at any time, or else never is but by one period.
    init(of slice: Slice, lookout: Lookout?, usesUpBudgets: Bool) {
        self.lookout = lookout
        stage = Stage(slice)
        let subsets = slice.budgets.reduce([[StateReference]()]) { subsets, next in
            subsets + subsets.map { $0 + [next] }
        }
        budgets = usesUpBudgets ? Array(subsets.dropFirst()) : []
    }

    var slice: Slice { _read { yield stage.slice } }
    var count: Int { vertices.count }

    subscript(number: Int) -> Snapshot { vertices[number].snapshot }

    func number(ofKey key: [UInt8]) -> Int? { numbers[key] }

    /// Where the moves that have been asked for lead.
    func successors(of number: Int) -> [Int] {
        let edges = (vertices[number].inputs ?? []) + vertices[number].expiries.values.joined()
        return edges.compactMap { if case .situation(let next) = $0.target { next } else { nil } }
    }

    /// The fresh starts in one segment of the calendar. Their only deadline before the move is the segment's end.
    mutating func starts(in number: Int) -> [Edge] {
        let segment = slice.calendar.segments[number]
        let now = segment.end.map { $0 - .milliseconds(1) } ?? segment.start
        var engine = Engine(slice.ruleSet, at: now)
        engine.detail = .brief
        let monitors = slice.ruleSet.promises.indices.map { Monitor(promiseAt: $0, of: slice.ruleSet, at: now) }
        let fresh = Situation(
            engine: engine, monitors: monitors, lookout: lookout, now: now, segment: number,
            segmentEnd: segment.end == nil ? nil : now + Snapshot.offset(ofDeadline: 0),
            links: stage.faultyDevices.map { _ in Situation.Link() })
        var edges: [Edge] = []
        play(Action(), from: fresh, after: nil, into: &edges)
        return edges
    }

    /// The moves that may come at any moment before the next deadline.
    mutating func inputs(from number: Int) -> [Edge] {
        if let known = vertices[number].inputs { return known }
        let snapshot = self[number]
        var placed: Situation?
        var edges: [Edge] = []
        for (step, isByHand) in stage.steps(in: snapshot.situation) {
            let action = Action(input: step, isByHand: isByHand)
            let ready = placed ?? snapshot.placed(for: action, in: slice)
            placed = ready
            if play(action, from: ready, after: snapshot, into: &edges) {
                useUpBudgets(in: action, from: snapshot, &edges)
            }
        }
        // The moment at which a budget runs out is no deadline that a zone has.
        if isSpendingBudget(snapshot.situation) { useUpBudgets(in: Action(), from: snapshot, &edges) }
        let unchanged = Effect(target: .situation(number), origins: snapshot.remaining.indices.map { .kept($0) })
        edges = Self.cheapest(of: edges, without: unchanged)
        vertices[number].inputs = edges
        return edges
    }

    /// The moves at which just these deadlines fall due.
    mutating func expiries(from number: Int, due: UInt64) -> [Edge] {
        if let known = vertices[number].expiries[due] { return known }
        let snapshot = self[number]
        let isDown = snapshot.situation.downtime != nil
        var edges: [Edge] = []
        for action in [Action(due: due)] + (isDown ? [Action(due: due, input: .host(Host.start))] : []) {
            let isAsked = play(action, from: snapshot.placed(for: action, in: slice), after: snapshot, into: &edges)
            if isAsked || isSpendingBudget(snapshot.situation) { useUpBudgets(in: action, from: snapshot, &edges) }
        }
        edges = Self.cheapest(of: edges, without: nil)
        vertices[number].expiries[due] = edges
        return edges
    }

    private func isSpendingBudget(_ situation: Situation) -> Bool {
        !budgets.isEmpty && situation.downtime == nil && slice.budgets.contains(where: situation.engine.isOn)
    }

    private mutating func useUpBudgets(in action: Action, from snapshot: Snapshot, _ edges: inout [Edge]) {
        for usedUp in budgets {
            var varied = action
            varied.usedUp = usedUp
            play(varied, from: snapshot.placed(for: varied, in: slice), after: snapshot, into: &edges)
        }
    }

    private static func cheapest(of edges: [Edge], without unchanged: Effect?) -> [Edge] {
        var seen = Set([unchanged].compactMap(\.self))
        return edges.sorted { $0.cost < $1.cost }.filter {
            seen.insert(Effect(target: $0.target, origins: $0.origins)).inserted
        }
    }

    // MARK: Playing a move

    /// Takes the move, and then again with each other fate for each of the attempts that it has not ordered.
    ///
    /// - Returns: Whether a `max_per_day` might have changed what it did.
    @discardableResult
    private mutating func play(
        _ action: Action, from ready: Situation, after before: Snapshot?, into edges: inout [Edge]
    ) -> Bool {
        moves += 1
        var performance = Performance(from: ready, attempts: action.attempts, on: stage)
        if before == nil { performance.begin() } else { performance.perform(action) }
        let attempts = performance.attempts
        let records = performance.records
        if let edge = edge(for: action, consume performance, after: before) { edges.append(edge) }
        if attempts.count > Self.attemptLimit {
            doubts.insert("only the first \(Self.attemptLimit) attempts of one moment go wrong")
        }
        var varied = action
        for device in attempts.prefix(Self.attemptLimit).dropFirst(action.attempts.count) {
            for fate in stage.mishaps(at: device, after: varied, in: ready) {
                var other = varied
                other.attempts.append(Action.Attempt(device: device, fate: fate))
                play(other, from: ready, after: before, into: &edges)
            }
            varied.attempts.append(Action.Attempt(device: device, fate: .taken))
        }
        guard !budgets.isEmpty else { return false }
        let addressees = records.compactMap(\.kind.envelope?.device)
        // A start looks at the guards, and an attempt that goes wrong may lead anywhere.
        return ready.downtime != nil || !attempts.isEmpty
            || slice.budgets.contains { addressees.contains($0.device) }
    }

    // MARK: What a move leads to

    /// Nil if the environment would not make the move, or the search cannot follow it.
    private mutating func edge(for action: Action, _ performance: consuming Performance, after before: Snapshot?)
        -> Edge?
    {
        let records = performance.records
        let failure = performance.failure
        // An engine is slow to copy, and one that is shared copies each part that changes.
        var situation = (consume performance).situation
        if situation.isAssumptionFalse, before?.situation.isAssumptionFalse == false { return nil }
        noteNews(in: situation, records)
        let isSeen = situation.lookout?.sees(records, in: situation.engine) != nil
        if isSeen || situation.monitors.contains(where: { $0.breach != nil }) {
            return Edge(action, to: .goal, origins: [])
        }
        if let doubt = situation.engine.unmodelledState(at: situation.now) { doubts.insert(doubt) }
        if let cap = failure ?? Self.cap(metBy: situation.engine) {
            doubts.insert(cap)
            return nil
        }
        let deadlineCount = before?.remaining.count ?? (situation.segmentEnd == nil ? 0 : 1)
        let snapshot = snapshot(of: consume situation, after: action, from: before)
        guard snapshot.remaining.count <= Snapshot.deadlineLimit else {
            doubts.insert("at most \(Snapshot.deadlineLimit) deadlines at once")
            return nil
        }
        if let doubt = snapshot.doubt { doubts.insert(doubt) }
        let number = numbers[snapshot.key] ?? vertices.count
        if number == vertices.count {
            numbers[snapshot.key] = number
            vertices.append(Vertex(snapshot: snapshot))
        }
        return Edge(action, to: .situation(number), origins: snapshot.origins(after: deadlineCount))
    }

    private static func cap(metBy engine: Engine) -> String? {
        if engine.runCount > 0, engine.greatestLoad > runLimit { return "at most \(runLimit) runs of a rule at once" }
        let isFull = engine.waitingMessageCount > waitingLimit && engine.longestOutbox > waitingLimit
        return isFull ? "at most \(waitingLimit) waiting messages" : nil
    }

    private mutating func noteNews(in situation: Situation, _ records: [Record]) {
        if situation.monitors.contains(where: \.hasBeenTested) { wasTriggered = true }
        for key in slice.interest.actors.compactMap(\.rule?.key) where situation.engine.hasFired(rule: key) {
            firedRules.insert(key)
        }
        // An `on: true` that waits behind another message is dropped by an off, where one that is in flight is not.
        for reference in slice.switchesWithCompany.sorted(by: { $0.description < $1.description }) {
            let device = slice.survey.devices[reference.device]
            let asked = records.compactMap(\.kind.envelope).filter {
                $0.device == reference.device && device?.switchTouched(by: $0.message.name) == reference
            }
            let directions = Set(asked.map { $0.message.arguments[SwitchSpec.argument] == false })
            if directions.count > 1 { crowdedDevice = crowdedDevice ?? reference.device }
        }
    }

    private mutating func snapshot(of found: consuming Situation, after action: Action, from before: Snapshot?)
        -> Snapshot
    {
        var situation = consume found
        guard let before, before.situation.downtime != nil, var downtime = situation.downtime else {
            situation.engine.keepOnly(slice.relevance)
            return Snapshot(of: situation, in: slice)
        }
        // Overdue timers fire in order, also among schedules. So each is put just after the start of its segment.
        let segment = slice.calendar.segments[before.situation.segment]
        let width = segment.end.map { ($0 - segment.start).milliseconds }
        let isNewSegment = before.segmentDeadline.map { action.due & (1 << UInt64($0)) != 0 } ?? false
        var overdue: [Int: Int64] = [:]
        for case (let place, .overdue(_, let at)) in before.standings.enumerated() {
            overdue[place] = at - (isNewSegment ? width ?? 0 : 0)
        }
        let timers = before.timers(among: action.due)
        if isNewSegment {
            downtime.overdueMoments = 0
        } else if !timers.isEmpty {
            downtime.overdueMoments += 1
            if let width, downtime.overdueMoments >= width - 1 { doubts.insert("two times of day lie very close") }
        }
        for place in timers { overdue[place] = Int64(downtime.overdueMoments) }
        situation.downtime = downtime
        return Snapshot(of: situation, in: slice, overdue: overdue)
    }
}
