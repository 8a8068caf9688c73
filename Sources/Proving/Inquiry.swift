import DriverKit
import Engine
import RuleLanguage
import YAML

/// All that is tried against one promise: the search, random histories, and the faults that it does not declare.
struct Inquiry: Sendable {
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

    private let promise: Promise
    private let slice: Slice
    private let survey: HomeSurvey
    private let effort: Prover.Effort
    private let knownLeads = Locked<[History]?>(nil)

    init(into promise: Promise, in survey: HomeSurvey, effort: Prover.Effort) {
        self.promise = promise
        self.survey = survey
        self.effort = effort
        slice = Slice(for: promise, in: survey)
    }

    func judgement() async throws(YAMLWriteError) -> Judgement {
        let triesFaults = effort.triesOtherFaults && !promise.isPossibility
        let firstSteps = min(effort.randomSteps, Self.randomStepsAfterClosedSearch)
        // These begin on any core that is free. One that turns out not to be needed is cancelled, and never read.
        async let fatalFaults = triesFaults ? fatalFaults() : []
        async let drawn = randomHistories(steps: firstSteps, seed: 0)
        var search = Search.run(on: slice, moves: effort.moves, confirm: replays)
        var random = RandomHistories.Outcome()
        if let found = search.history {
            search.history = shrunk(found, from: search.isShortest ? .exactSearch : .inexactSearch)
        } else if !search.isProof {
            random = await drawn
            if random.history == nil, !search.hasClosed {
                random.add(randomHistories(steps: effort.randomSteps - firstSteps, seed: 1))
            }
            search.history = random.history.map { shrunk($0, from: .randomDraw) }
        }
        if let shown = try judgement(byShortestAfter: search) { return shown }
        var judgement = Judgement(promise, after: search, and: random)
        judgement.assumptions = slice.assumptions
        if triesFaults, !judgement.isUntested {
            judgement.fatalFaults = await fatalFaults
            if search.isProof, breaksWhenClocksChange() { judgement.fatalFaults.append("a change of the clocks") }
        }
        return judgement
    }

    // MARK: A history to show

    /// Nil if the second look has no history either.
    private func judgement(byShortestAfter search: Search.Result) throws(YAMLWriteError) -> Judgement? {
        var best = SecondLook(after: search, on: slice, moves: effort.moves, confirm: replays).result
        guard let found = best.history else { return nil }
        let isFromSecondLook = found.inputs != search.history?.inputs
        let history = isFromSecondLook ? shrunk(found, from: .inexactSearch) : found
        best.history = history
        guard let breach = history.replay(on: survey.home, promise: promise) else {
            return Judgement(promise, verdict: .noCounterExample, reason: "a suspect history did not replay")
        }
        return try Judgement(
            promise, shownBy: history, isShortest: best.isShortest, breach,
            about: slice.ruleSet.rules, in: survey.home)
    }

    private func replays(_ history: History) -> Bool { history.replay(on: survey.home, promise: promise) != nil }

    private func shrunk(_ found: History, from source: Source) -> History {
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
        return replays(shrinker.history) ? shrinker.history : found
    }

    // MARK: Beyond the search

    private func randomHistories(steps: Int, seed: UInt64) -> RandomHistories.Outcome {
        guard steps > 0 else { return RandomHistories.Outcome() }
        var histories = RandomHistories(against: promise, on: slice, seed: seed, leads: leads)
        return histories.run(steps: steps, confirm: replays)
    }

    /// The shortest history that switches each of the promise's switches on. A guarded pump may need three readings and
    /// a wait for that, and only then can a fault do harm. Whoever asks first works them out.
    private var leads: [History] {
        knownLeads.withLock { known in
            let leads =
                known ?? promise.conditions.flatMap(\.switchesRead).distinct.prefix(Self.mostLeads).compactMap(lead)
            known = leads
            return leads
        }
    }

    private func lead(to reference: StateReference) -> History? {
        guard !Task.isCancelled else { return nil }
        let own = Slice(Interest(switches: [reference]), in: survey)
        let moves = min(effort.moves, Self.movesPerLead)
        return Search.explore(own, lookout: Lookout(.switchingOn(reference)), moves: moves) { _ in true }.result.history
    }

    /// A proof covers every day of 24 hours, so what breaks on another date breaks by daylight saving.
    private func breaksWhenClocksChange() -> Bool {
        var histories = RandomHistories(against: promise, on: slice)
        guard histories.meetsClockChanges else { return false }
        return histories.run(steps: Self.randomStepsForClockChanges, confirm: replays).history != nil
    }

    private func fatalFaults() -> [String] {
        slice.undeclaredFaults.filter { fault in
            guard !Task.isCancelled else { return false }
            let harder = promise.with(faults: fault.added(to: promise.faults))
            let wider = Slice(for: harder, in: survey)
            func confirm(_ history: History) -> Bool { history.replay(on: survey.home, promise: harder) != nil }
            var histories = RandomHistories(against: harder, on: wider, roamsTheYear: false, leads: leads)
            return histories.run(steps: Self.randomStepsPerFault, confirm: confirm).history != nil
                || Search.run(on: wider, moves: Self.movesPerFault, confirm: confirm).history != nil
        }.map(\.text)
    }
}
