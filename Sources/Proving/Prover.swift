import DriverKit
import Engine
import RuleLanguage
import Simulation
import YAML

/// What `latch prove` does with a home. Each job is bounded by counts and stands alone, so neither the machine's speed
/// nor its number of cores changes a result.
package struct Prover: Sendable {
    package enum Job: Sendable {
        case promise(Promise)
        /// With the places of the rules that the home's tests fire, which have been seen to fire whatever it finds.
        case builtIn(BuiltInCheck, tested: Set<SourcePosition>)
    }

    package enum Result: Sendable {
        case judgement(Judgement)
        case warnings([Warning])
    }

    /// How much work is spent on a promise.
    package struct Effort: Sendable {
        package var moves = Search.defaultMoves
        package var randomSteps = RandomHistories.defaultSteps
        /// Whether a promise that holds is also tried under each fault that it does not declare.
        package var triesOtherFaults = true

        package init() {}
    }

    /// How a history was found, which tells how much there may be to shrink.
    private enum Source {
        case exactSearch
        case inexactSearch
        case randomDraw
    }

    /// Little is left for them to find then.
    private static let randomStepsAfterClosedSearch = 5000
    /// The brief try under one undeclared fault.
    private static let movesPerFault = 2500
    private static let randomStepsPerFault = 2000
    private static let movesPerLead = 20_000
    private static let mostLeads = 4
    private static let randomStepsForClockChanges = 4000
    /// Each search holds its own frontier, so this bounds the memory.
    private static let mostThreads = 4

    private let home: RuleSet
    private let survey: HomeSurvey
    private let effort: Effort

    package init(_ home: RuleSet, effort: Effort = Effort()) {
        self.home = home
        self.effort = effort
        survey = HomeSurvey(home)
    }

    package var builtInJobs: [Job] {
        let fired = Set(home.tests.flatMap { TestRunner(home).run($0).fired })
        let untested = home.rules.filter { !fired.contains($0.name) }
        let tested = Set(home.rules.map(\.position)).subtracting(untested.map(\.position))
        return BuiltIns.checks(in: survey).map { .builtIn($0, tested: tested) }
    }

    /// Spreads the jobs over the cores.
    ///
    /// - Parameters:
    ///   - jobs: What to do.
    ///   - report: Called as each ends, with how many have, and the results that are next in the jobs' order.
    /// - Throws: If a test cannot be written.
    package func run(_ jobs: [Job], report: (_ finished: Int, [Result]) -> Void) async throws {
        try await withThrowingTaskGroup(of: (Int, Result).self) { group in
            var waiting = jobs.enumerated().makeIterator()
            func beginNext() {
                guard let (index, job) = waiting.next() else { return }
                group.addTask { (index, try await perform(job)) }
            }
            for _ in 0..<Self.mostThreads { beginNext() }
            var early: [Int: Result] = [:]
            var reported = 0
            while let (index, result) = try await group.next() {
                beginNext()
                early[index] = result
                var next: [Result] = []
                while let result = early.removeValue(forKey: reported + next.count) { next.append(result) }
                reported += next.count
                report(reported + early.count, next)
            }
        }
    }

    private func perform(_ job: Job) async throws -> Result {
        switch job {
        case .promise(let promise): return .judgement(try await judge(promise))
        case .builtIn(let check, let tested):
            let findings = check.run().filter { finding in
                guard finding.kind == .notSeenToFire, let position = finding.position else { return true }
                return !tested.contains(position)
            }
            return .warnings(findings.map { Warning($0, in: home) })
        }
    }

    package func judge(_ promise: Promise) async throws(YAMLWriteError) -> Judgement {
        let slice = Slice(for: promise, in: survey)
        let triesFaults = effort.triesOtherFaults && !promise.isPossibility
        let firstSteps = min(effort.randomSteps, Self.randomStepsAfterClosedSearch)
        // These begin on any core that is free. One that turns out not to be needed is cancelled, and never read.
        async let fatalFaults = triesFaults ? fatalFaults(of: promise, on: slice) : []
        async let drawn = randomHistories(against: promise, on: slice, steps: firstSteps, seed: 0)
        let search = Search.run(on: slice, moves: effort.moves) { replays($0, promise) }
        let piled = Search.historyWithLongPiles(after: search, on: slice, moves: effort.moves) { replays($0, promise) }
        if let found = piled ?? search.history {
            let source: Source = search.isShortest ? .exactSearch : .inexactSearch
            return try judgement(of: promise, on: slice, shownBy: found, from: source)
        }
        var random = search.isProof ? RandomHistories.Outcome() : await drawn
        if random.history == nil, !search.hasClosed {
            random.add(randomHistories(against: promise, on: slice, steps: effort.randomSteps - firstSteps, seed: 1))
        }
        if let found = random.history {
            return try judgement(of: promise, on: slice, shownBy: found, from: .randomDraw)
        }
        var judgement = Judgement(promise, after: search, and: random)
        judgement.assumptions = slice.assumptions
        if triesFaults, !judgement.isUntested {
            judgement.fatalFaults = await fatalFaults
            if search.isProof, breaksWhenClocksChange(promise, on: slice) {
                judgement.fatalFaults.append("a change of the clocks")
            }
        }
        return judgement
    }

    private func randomHistories(against promise: Promise, on slice: Slice, steps: Int, seed: UInt64)
        -> RandomHistories.Outcome
    {
        guard steps > 0 else { return RandomHistories.Outcome() }
        var histories = RandomHistories(against: promise, on: slice, seed: seed, leads: leads(in: slice))
        return histories.run(steps: steps) { replays($0, promise) }
    }

    /// The shortest history that switches each of the promise's switches on. A guarded pump may need three readings and
    /// a wait for that, and only then can a fault do harm.
    private func leads(in slice: Slice) -> [History] {
        let switches = slice.interest.promise?.conditions.flatMap(\.switchesRead).distinct ?? []
        return switches.prefix(Self.mostLeads).compactMap { reference in
            guard !Task.isCancelled else { return nil }
            let own = Slice(Interest(switches: [reference]), in: survey)
            let moves = min(effort.moves, Self.movesPerLead)
            return Search.explore(own, lookout: Lookout(.switchingOn(reference)), moves: moves) { _ in true }.result
                .history
        }
    }

    private func replays(_ history: History, _ promise: Promise) -> Bool {
        history.replay(on: home, promise: promise) != nil
    }

    private func judgement(of promise: Promise, on slice: Slice, shownBy found: History, from source: Source)
        throws(YAMLWriteError) -> Judgement
    {
        let driven = DrivenFields(of: slice, for: promise)
        var shrinker = Shrinker(found, breaking: promise, in: slice.ruleSet, driven: driven)
        shrinker.dropInputs()
        if source != .exactSearch { shrinker.dropHasteners() }
        if source == .randomDraw {
            shrinker.tidyTimes()
            shrinker.dropInputs()
        }
        shrinker.postponeHolds()
        // It was shrunk on the slice, which is quicker, but only the whole home's word counts.
        for history in [shrinker.history, found] {
            guard let breach = history.replay(on: home, promise: promise) else { continue }
            return try Judgement(promise, shownBy: history, breach, about: slice.ruleSet.rules, in: home)
        }
        return Judgement(promise, verdict: .noCounterExample, reason: "a suspect history did not replay")
    }

    /// A proof covers every day of 24 hours, so what breaks on another date breaks by daylight saving.
    private func breaksWhenClocksChange(_ promise: Promise, on slice: Slice) -> Bool {
        var histories = RandomHistories(against: promise, on: slice)
        guard histories.meetsClockChanges else { return false }
        return histories.run(steps: Self.randomStepsForClockChanges) { replays($0, promise) }.history != nil
    }

    private func fatalFaults(of promise: Promise, on slice: Slice) -> [String] {
        let leads = leads(in: slice)
        return slice.undeclaredFaults.filter { fault in
            guard !Task.isCancelled else { return false }
            let harder = promise.with(faults: fault.added(to: promise.faults))
            let wider = Slice(for: harder, in: survey)
            func confirm(_ history: History) -> Bool { replays(history, harder) }
            var histories = RandomHistories(against: harder, on: wider, roamsTheYear: false, leads: leads)
            return histories.run(steps: Self.randomStepsPerFault, confirm: confirm).history != nil
                || Search.run(on: wider, moves: Self.movesPerFault, confirm: confirm).history != nil
        }.map(\.text)
    }
}
