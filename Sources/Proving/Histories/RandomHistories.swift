import DriverKit
import Engine
import RuleLanguage
import Simulation

/// Tries seeded histories in plain time. They go deeper than the search, and cover what it only samples: other dates,
/// and the nights on which the clocks change.
package struct RandomHistories {
    package struct Outcome: Sendable {
        /// The first that breaks the promise on the slice, or reaches it.
        package var history: History?
        package var count = 0
        /// Whether the promise's `whenever` happened in any.
        package var wasTriggered = false

        mutating func add(_ later: Outcome) {
            history = history ?? later.history
            count += later.count
            wasTriggered = wasTriggered || later.wasTriggered
        }
    }

    /// How many inputs and timers are played in all. It is a count, so that every machine tries the same histories.
    package static let defaultSteps = 20_000
    private static let inputsEach = 40
    /// A home with a quick `every` would otherwise spend all on one long wait.
    private static let timersEachWait = 60
    private static let mostKnownInputs = 32
    /// At one start in so many, the first attempt to a device that may be slow or flaky goes wrong.
    private static let startsPerMishap = 4

    private let promise: Promise
    private let slice: Slice
    private var times: TimeDrawer
    private var generator: SplitMix
    private let repeatedFields: [StateReference]
    /// The inputs in their groups, by the values of the `repeatedFields`.
    private var knownInputs: [[Value]: [[Move]]] = [:]
    private let leads: [History]

    /// - Parameters:
    ///   - promise: What to break.
    ///   - slice: The promise's.
    ///   - seed: Another gives other histories.
    ///   - roamsTheYear: False keeps to the week that the search covers.
    ///   - leads: Beginnings that chance would seldom find. Every second history goes on from one of them.
    package init(
        against promise: Promise, on slice: Slice, seed: UInt64 = 0, roamsTheYear: Bool = true, leads: [History] = []
    ) {
        self.leads = leads
        self.promise = promise
        self.slice = slice
        times = TimeDrawer(for: promise, on: slice, roamsTheYear: roamsTheYear)
        generator = SplitMix(seed: seed)
        repeatedFields = slice.environment.repeatedFields
    }

    /// Whether some begin just before the clocks change, in a slice that can tell.
    var meetsClockChanges: Bool { times.meetsClockChanges }

    /// - Parameters:
    ///   - steps: How much to play.
    ///   - confirm: Whether a history that breaks the slice counts.
    package mutating func run(steps: Int = defaultSteps, confirm: (History) -> Bool) -> Outcome {
        var outcome = Outcome()
        var stepsLeft = steps
        while stepsLeft > 0, outcome.history == nil, !Task.isCancelled {
            let lead = nextLead()
            let rehearsal = Rehearsal(of: promise, in: slice.ruleSet, startingAs: lead)
            let moves = play(in: rehearsal, after: lead)
            let history = History(start: lead.start, moves: moves, end: rehearsal.now)
            outcome.count += 1
            stepsLeft -= rehearsal.steps
            if rehearsal.simulator.monitors.contains(where: \.hasBeenTested) { outcome.wasTriggered = true }
            guard rehearsal.breach != nil else { continue }
            if confirm(history) { outcome.history = history }
            // Playing it on the whole home was work too.
            stepsLeft -= rehearsal.steps
        }
        return outcome
    }

    private mutating func nextLead() -> History {
        if !leads.isEmpty, generator.below(2) == 0, let lead = generator.pick(leads) { return lead }
        let start = times.start(using: &generator)
        var lead = History(start: start, moves: [], end: start)
        let mishaps = attemptSteps(isHolding: { _ in false }, mayFail: { _ in true })
        if !mishaps.isEmpty, generator.below(Self.startsPerMishap) == 0, let mishap = generator.pick(mishaps) {
            lead.moves = [Move(at: start, step: mishap, isBeforeStart: true)]
        }
        return lead
    }

    private mutating func play(in rehearsal: Rehearsal, after lead: History) -> [Move] {
        var moves = Array(lead.moves.prefix(rehearsal.play(lead)))
        // Each history leaves out some kinds of move, so that those that undo one another do not always meet.
        let shyness = generator.next()
        if !moves.isEmpty, !rehearsal.isOver, generator.below(2) == 0, let fault = drawDeclaredFault(in: rehearsal) {
            moves.append(fault)
            rehearsal.take(fault.step)
        }
        for _ in 0..<Self.inputsEach where !rehearsal.isOver {
            let target = times.next(in: rehearsal.simulator, using: &generator)
            let forced = rehearsal.forcedMove
            let lastStep = rehearsal.steps + Self.timersEachWait
            rehearsal.advance(to: min(target, forced?.at ?? target)) {
                rehearsal.steps >= lastStep || rehearsal.forcedMove?.at != forced?.at
            }
            guard !rehearsal.isOver else { break }
            let isForced = rehearsal.forcedMove?.at == rehearsal.now
            guard let move = isForced ? rehearsal.forcedMove : draw(in: rehearsal, shyness: shyness) else { continue }
            moves.append(move)
            rehearsal.take(move.step)
        }
        return moves
    }

    /// A fault does most harm just when something has been switched on.
    private mutating func drawDeclaredFault(in rehearsal: Rehearsal) -> Move? {
        let outages = slice.environment.outages.map(\.device).filter {
            promise.faults.offline[$0] != nil && !rehearsal.isOffline($0)
        }
        let steps = faults(in: rehearsal) + outages.map { .event(Event(Event.offline, from: $0)) }
        guard let step = generator.pick(steps), rehearsal.isAssumed(step) else { return nil }
        return Move(at: rehearsal.now, step: step)
    }

    private mutating func draw(in rehearsal: Rehearsal, shyness: UInt64) -> Move? {
        let troubles = [faults(in: rehearsal), links(in: rehearsal)].map {
            $0.map { Move(at: rehearsal.now, step: $0) }
        }
        let kinds = troubles + inputs(in: rehearsal)
        let liked = kinds.indices.filter { !kinds[$0].isEmpty && shyness >> ($0 % 32 * 2) & 3 != 0 }
        guard let kind = generator.pick(liked), var move = generator.pick(kinds[kind]) else { return nil }
        move.at = rehearsal.now
        return rehearsal.isAssumed(move.step) ? move : nil
    }

    /// In groups by their device or script, so that one with many values does not crowd out the others.
    private mutating func inputs(in rehearsal: Rehearsal) -> [[Move]] {
        guard !rehearsal.simulator.isDown else { return [] }
        let engine = rehearsal.simulator.engine
        let values = repeatedFields.map { engine.lastValue(of: $0) }
        if let known = knownInputs[values] { return known }
        let moves = slice.environment.inputs(lastValue: engine.lastValue).map {
            Move(at: rehearsal.now, step: $0.step, isByHand: $0.isByHand)
        }
        let groups = Dictionary(grouping: moves, by: \.subject)
        let inputs = moves.map(\.subject).distinct.compactMap { groups[$0] }
        if knownInputs.count == Self.mostKnownInputs { knownInputs = [:] }
        knownInputs[values] = inputs
        return inputs
    }

    private func links(in rehearsal: Rehearsal) -> [RuleTest.Step] {
        slice.environment.outages.map {
            .event(Event(rehearsal.isOffline($0.device) ? Event.online : Event.offline, from: $0.device))
        }
    }

    private func faults(in rehearsal: Rehearsal) -> [RuleTest.Step] {
        let simulator = rehearsal.simulator
        var steps: [RuleTest.Step] = []
        if promise.faults.down != nil {
            steps.append(.event(Event(simulator.isDown ? Host.start : Host.stop, from: Host.name)))
        }
        guard !simulator.isDown else { return steps }
        return steps + attemptSteps(isHolding: simulator.isHolding, mayFail: rehearsal.mayFail)
    }

    /// What may become of the attempts to the devices that are slow or flaky.
    private func attemptSteps(isHolding: (String) -> Bool, mayFail: (String) -> Bool) -> [RuleTest.Step] {
        var steps: [RuleTest.Step] = []
        for device in promise.faults.slow.keys.sorted() {
            steps.append(isHolding(device) ? .deliver(device: device) : .hold(device: device))
        }
        for device in promise.faults.flaky.keys.sorted() where mayFail(device) {
            steps += AttemptFailure.allCases.map { .fail(device: device, $0) }
        }
        return steps
    }
}
