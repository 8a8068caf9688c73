import DriverKit
import Engine
import RuleLanguage

/// Plays the moves from one situation on the real engine. It changes nothing else, so several can work at once.
struct MovePlayer: Sendable {
    struct Outcome: Sendable {
        enum Reached: Sendable {
            /// What is looked for has happened.
            case goal
            case known(Int)
            case new(Snapshot)
        }

        let action: Action
        let reached: Reached
        var origins: [Bounds.Origin] = []
    }

    /// The situations that a search has numbered.
    typealias Known = [Outline.Key: Int]

    /// What moves have shown besides where they lead.
    struct Notes: Sendable {
        /// How many the engine has taken.
        var moves = 0
        /// The caps that were met, and whatever else could not be followed exactly.
        var doubts: Set<String> = []
        var hasMetPileLimit = false
        var wasTriggered = false
        /// The keys of the rules that have fired.
        var firedRules: Set<String> = []
        /// A device for which the order of its messages turned out to matter, though some of its senders are left out.
        var crowdedDevice: String?

        mutating func add(_ later: Notes) {
            moves += later.moves
            doubts.formUnion(later.doubts)
            hasMetPileLimit = hasMetPileLimit || later.hasMetPileLimit
            wasTriggered = wasTriggered || later.wasTriggered
            firedRules.formUnion(later.firedRules)
            crowdedDevice = crowdedDevice ?? later.crowdedDevice
        }
    }

    /// How many of one move's attempts may each go wrong.
    private static let attemptLimit = 6

    /// There is none for a move that the environment would not make, or that the search cannot follow.
    private(set) var outcomes: [Outcome] = []
    private(set) var notes = Notes()

    private let stage: Stage
    /// Nil for a fresh start.
    private let before: Snapshot?
    /// Most moves lead to one of these, and their engines need not be kept. It is let go of when all are played, or
    /// the search would have to copy it to add another.
    private var known: Known = [:]

    /// The fresh starts in one segment of the calendar. Their only deadline before the move is the segment's end.
    init(startsInSegment number: Int, on stage: Stage) {
        self.stage = stage
        before = nil
        let segment = slice.calendar.segments[number]
        let now = segment.end.map { $0 - .milliseconds(1) } ?? segment.start
        var engine = Engine(slice.ruleSet, at: now)
        engine.detail = .brief
        let monitors = slice.ruleSet.promises.indices.map { Monitor(promiseAt: $0, of: slice.ruleSet, at: now) }
        let fresh = Situation(
            engine: engine, monitors: monitors, lookout: stage.lookout, now: now, segment: number,
            segmentEnd: segment.end == nil ? nil : now + Outline.offset(ofDeadline: 0),
            links: stage.faultyDevices.map { _ in Situation.Link() })
        play(Action(), from: fresh)
    }

    /// The moves that may come at any moment before the next deadline.
    init(inputsAfter snapshot: Snapshot, on stage: Stage, known: Known) {
        self.stage = stage
        before = snapshot
        self.known = known
        defer { self.known = [:] }
        let actions = stage.steps(in: snapshot.situation).map { Action(input: $0.step, isByHand: $0.isByHand) }
        if let first = actions.first {
            let ready = snapshot.placed(for: first, on: stage)
            for action in actions {
                if play(action, from: ready) { useUpBudgets(in: action, from: snapshot) }
            }
        }
        // The moment at which a budget runs out is no deadline that a zone has.
        if isSpendingBudget(snapshot.situation) { useUpBudgets(in: Action(), from: snapshot) }
    }

    /// The moves at which just these deadlines fall due.
    init(expiriesAfter snapshot: Snapshot, due: UInt64, on stage: Stage, known: Known) {
        self.stage = stage
        before = snapshot
        self.known = known
        defer { self.known = [:] }
        let isDown = snapshot.situation.downtime != nil
        for action in [Action(due: due)] + (isDown ? [Action(due: due, input: .host(Host.start))] : []) {
            let isAsked = play(action, from: snapshot.placed(for: action, on: stage))
            if isAsked || isSpendingBudget(snapshot.situation) { useUpBudgets(in: action, from: snapshot) }
        }
    }

    private var slice: Slice { _read { yield stage.slice } }

    private func isSpendingBudget(_ situation: Situation) -> Bool {
        guard !stage.usedUpBudgets.isEmpty, situation.downtime == nil else { return false }
        return slice.budgets.contains(where: situation.engine.isOn)
    }

    private mutating func useUpBudgets(in action: Action, from snapshot: Snapshot) {
        for usedUp in stage.usedUpBudgets {
            var varied = action
            varied.usedUp = usedUp
            play(varied, from: snapshot.placed(for: varied, on: stage))
        }
    }

    /// Takes the move, and then again with each other fate for each of the attempts that it has not ordered.
    ///
    /// - Returns: Whether a `max_per_day` might have changed what it did.
    @discardableResult
    private mutating func play(_ action: Action, from ready: Situation) -> Bool {
        notes.moves += 1
        var performance = Performance(from: ready, attempts: action.attempts, on: stage)
        if before == nil { performance.begin(action) } else { performance.perform(action) }
        let attempts = performance.attempts
        let records = performance.records
        follow(action, to: &performance.situation, records, failure: performance.failure)
        if attempts.count > Self.attemptLimit {
            notes.doubts.insert("only the first \(Self.attemptLimit) attempts of one moment go wrong")
        }
        var varied = action
        for device in attempts.prefix(Self.attemptLimit).dropFirst(action.attempts.count) {
            for fate in stage.mishaps(at: device, after: varied, in: ready) {
                var other = varied
                other.attempts.append(Action.Attempt(device: device, fate: fate))
                play(other, from: ready)
            }
            varied.attempts.append(Action.Attempt(device: device, fate: .taken))
        }
        guard !stage.usedUpBudgets.isEmpty else { return false }
        let addressees = records.compactMap(\.kind.envelope?.device)
        // A start looks at the guards, and an attempt that goes wrong may lead anywhere.
        return ready.downtime != nil || !attempts.isEmpty
            || slice.budgets.contains { addressees.contains($0.device) }
    }

    // MARK: What a move leads to

    /// The situation is `inout` because an engine is slow to copy.
    private mutating func follow(_ action: Action, to situation: inout Situation, _ records: [Record], failure: String?)
    {
        if situation.isAssumptionFalse, before?.situation.isAssumptionFalse == false { return }
        noteNews(in: situation, records)
        let isSeen = situation.lookout?.sees(records, in: situation.engine) != nil
        if isSeen || situation.monitors.contains(where: { $0.breach != nil }) {
            outcomes.append(Outcome(action: action, reached: .goal))
            return
        }
        if let doubt = situation.engine.unmodelledState(at: situation.now) { notes.doubts.insert(doubt) }
        if let failure {
            notes.doubts.insert(failure)
            return
        }
        if let cap = Self.cap(stage.pileLimit, metBy: situation.engine) {
            notes.doubts.insert(cap)
            notes.hasMetPileLimit = true
            return
        }
        let deadlineCount = before?.outline.remaining.count ?? (situation.segmentEnd == nil ? 0 : 1)
        let outline = outline(of: &situation, after: action)
        guard outline.remaining.count <= Outline.deadlineLimit else {
            notes.doubts.insert("at most \(Outline.deadlineLimit) deadlines at once")
            return
        }
        if let doubt = outline.doubt { notes.doubts.insert(doubt) }
        let reached = known[outline.key].map(Outcome.Reached.known) ?? .new(Snapshot(situation, outline))
        outcomes.append(Outcome(action: action, reached: reached, origins: outline.origins(after: deadlineCount)))
    }

    private static func cap(_ limit: Int, metBy engine: Engine) -> String? {
        if engine.runCount > 0, engine.greatestLoad > limit { return "at most \(limit) runs of a rule at once" }
        let isFull = engine.waitingMessageCount > limit && engine.longestOutbox > limit
        return isFull ? "at most \(limit) waiting messages" : nil
    }

    private mutating func noteNews(in situation: Situation, _ records: [Record]) {
        if situation.monitors.contains(where: \.hasBeenTested) { notes.wasTriggered = true }
        for key in slice.interest.actors.compactMap(\.rule?.key) where situation.engine.hasFired(rule: key) {
            notes.firedRules.insert(key)
        }
        // An `on: true` that waits behind another message is dropped by an off, where one that is in flight is not.
        for reference in slice.switchesWithCompany.sorted(by: { $0.description < $1.description }) {
            let device = slice.survey.devices[reference.device]
            let asked = records.compactMap(\.kind.envelope).filter {
                $0.device == reference.device && device?.switchTouched(by: $0.message.name) == reference
            }
            let directions = Set(asked.map { $0.message.arguments[SwitchSpec.argument] == false })
            if directions.count > 1 { notes.crowdedDevice = notes.crowdedDevice ?? reference.device }
        }
    }

    private mutating func outline(of situation: inout Situation, after action: Action) -> Outline {
        guard let before, before.situation.downtime != nil, var downtime = situation.downtime else {
            situation.engine.keepOnly(stage.relevance)
            return Outline(of: &situation, on: stage)
        }
        // Overdue timers fire in order, also among schedules. So each is put just after the start of its segment.
        let segment = slice.calendar.segments[before.situation.segment]
        let width = segment.end.map { ($0 - segment.start).milliseconds }
        let isNewSegment = before.segmentDeadline.map { action.due & (1 << UInt64($0)) != 0 } ?? false
        var overdue: [Int: Int64] = [:]
        for case (let place, .overdue(_, let at)) in before.outline.standings.enumerated() {
            overdue[place] = at - (isNewSegment ? width ?? 0 : 0)
        }
        let timers = before.timers(among: action.due)
        if isNewSegment {
            downtime.overdueMoments = 0
        } else if !timers.isEmpty {
            downtime.overdueMoments += 1
            if let width, downtime.overdueMoments >= width - 1 {
                notes.doubts.insert("two times of day lie very close")
            }
        }
        for place in timers { overdue[place] = Int64(downtime.overdueMoments) }
        situation.downtime = downtime
        return Outline(of: &situation, on: stage, overdue: overdue)
    }
}
