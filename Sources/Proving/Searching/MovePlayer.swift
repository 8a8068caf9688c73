import DriverKit
import Engine
import RuleLanguage

/// Plays the moves from one situation on the real engine. It changes nothing else, so several can work at once.
struct MovePlayer: Sendable {
    struct Outcome: Sendable {
        let action: Action
        /// Nil if what is looked for has happened.
        let reached: Snapshot?
        var origins: [Bounds.Origin] = []
    }

    /// What moves have shown besides where they lead.
    struct Notes: Sendable {
        /// How many the engine has taken.
        var moves = 0
        /// The caps that were met, and whatever else could not be followed exactly.
        var doubts: Set<String> = []
        var wasTriggered = false
        /// The keys of the rules that have fired.
        var firedRules: Set<String> = []
        /// A device for which the order of its messages turned out to matter, though some of its senders are left out.
        var crowdedDevice: String?

        mutating func add(_ later: Notes) {
            moves += later.moves
            doubts.formUnion(later.doubts)
            wasTriggered = wasTriggered || later.wasTriggered
            firedRules.formUnion(later.firedRules)
            crowdedDevice = crowdedDevice ?? later.crowdedDevice
        }
    }

    private static let runLimit = 3
    private static let waitingLimit = 3
    /// How many of one move's attempts may each go wrong.
    private static let attemptLimit = 6

    /// There is none for a move that the environment would not make, or that the search cannot follow.
    private(set) var outcomes: [Outcome] = []
    private(set) var notes = Notes()

    private let stage: Stage
    /// Nil for a fresh start.
    private let before: Snapshot?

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
            segmentEnd: segment.end == nil ? nil : now + Snapshot.offset(ofDeadline: 0),
            links: stage.faultyDevices.map { _ in Situation.Link() })
        play(Action(), from: fresh)
    }

    /// The moves that may come at any moment before the next deadline.
    init(inputsAfter snapshot: Snapshot, on stage: Stage) {
        self.stage = stage
        before = snapshot
        var placed: Situation?
        for (step, isByHand) in stage.steps(in: snapshot.situation) {
            let action = Action(input: step, isByHand: isByHand)
            let ready = placed ?? snapshot.placed(for: action, in: slice)
            placed = ready
            if play(action, from: ready) { useUpBudgets(in: action, from: snapshot) }
        }
        // The moment at which a budget runs out is no deadline that a zone has.
        if isSpendingBudget(snapshot.situation) { useUpBudgets(in: Action(), from: snapshot) }
    }

    /// The moves at which just these deadlines fall due.
    init(expiriesAfter snapshot: Snapshot, due: UInt64, on stage: Stage) {
        self.stage = stage
        before = snapshot
        let isDown = snapshot.situation.downtime != nil
        for action in [Action(due: due)] + (isDown ? [Action(due: due, input: .host(Host.start))] : []) {
            let isAsked = play(action, from: snapshot.placed(for: action, in: slice))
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
            play(varied, from: snapshot.placed(for: varied, in: slice))
        }
    }

    /// Takes the move, and then again with each other fate for each of the attempts that it has not ordered.
    ///
    /// - Returns: Whether a `max_per_day` might have changed what it did.
    @discardableResult
    private mutating func play(_ action: Action, from ready: Situation) -> Bool {
        notes.moves += 1
        var performance = Performance(from: ready, attempts: action.attempts, on: stage)
        if before == nil { performance.begin() } else { performance.perform(action) }
        let attempts = performance.attempts
        let records = performance.records
        follow(action, consume performance)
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

    private mutating func follow(_ action: Action, _ performance: consuming Performance) {
        let records = performance.records
        let failure = performance.failure
        // An engine is slow to copy, and one that is shared copies each part that changes.
        var situation = (consume performance).situation
        if situation.isAssumptionFalse, before?.situation.isAssumptionFalse == false { return }
        noteNews(in: situation, records)
        let isSeen = situation.lookout?.sees(records, in: situation.engine) != nil
        if isSeen || situation.monitors.contains(where: { $0.breach != nil }) {
            outcomes.append(Outcome(action: action, reached: nil))
            return
        }
        if let doubt = situation.engine.unmodelledState(at: situation.now) { notes.doubts.insert(doubt) }
        if let cap = failure ?? Self.cap(metBy: situation.engine) {
            notes.doubts.insert(cap)
            return
        }
        let deadlineCount = before?.remaining.count ?? (situation.segmentEnd == nil ? 0 : 1)
        let snapshot = snapshot(of: consume situation, after: action)
        guard snapshot.remaining.count <= Snapshot.deadlineLimit else {
            notes.doubts.insert("at most \(Snapshot.deadlineLimit) deadlines at once")
            return
        }
        if let doubt = snapshot.doubt { notes.doubts.insert(doubt) }
        // Most moves change nothing. Letting go of their engines here is work that another core can do.
        let reached = before.flatMap { $0.key == snapshot.key ? $0 : nil } ?? snapshot
        outcomes.append(Outcome(action: action, reached: reached, origins: snapshot.origins(after: deadlineCount)))
    }

    private static func cap(metBy engine: Engine) -> String? {
        if engine.runCount > 0, engine.greatestLoad > runLimit { return "at most \(runLimit) runs of a rule at once" }
        let isFull = engine.waitingMessageCount > waitingLimit && engine.longestOutbox > waitingLimit
        return isFull ? "at most \(waitingLimit) waiting messages" : nil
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

    private mutating func snapshot(of found: consuming Situation, after action: Action)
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
            if let width, downtime.overdueMoments >= width - 1 {
                notes.doubts.insert("two times of day lie very close")
            }
        }
        for place in timers { overdue[place] = Int64(downtime.overdueMoments) }
        situation.downtime = downtime
        return Snapshot(of: situation, in: slice, overdue: overdue)
    }
}
