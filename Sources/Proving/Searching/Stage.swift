import DriverKit
import Engine
import RuleLanguage

/// What all moves of one search share: the slice, and what the world may do to it.
/// It is a class so that no move copies the slice.
final class Stage: Sendable {
    /// Runs and messages can pile up without end, and each one more multiplies the situations.
    static let usualPileLimit = 3

    let slice: Slice
    let relevance: CompiledRelevance
    let lookout: Lookout?
    let faultyDevices: [String]
    /// Each set of switches that may have had all of their `max_per_day`.
    let usedUpBudgets: [[StateReference]]
    /// The most runs of one rule, or messages that wait for one device, that are followed.
    let pileLimit: Int

    init(_ slice: Slice, lookout: Lookout?, usesUpBudgets: Bool, pileLimit: Int) {
        self.slice = slice
        self.pileLimit = pileLimit
        relevance = CompiledRelevance(slice.relevance, in: slice.ruleSet)
        self.lookout = lookout
        faultyDevices = slice.faultyDevices
        let subsets = slice.budgets.reduce([[StateReference]()]) { subsets, next in
            subsets + subsets.map { $0 + [next] }
        }
        usedUpBudgets = usesUpBudgets ? Array(subsets.dropFirst()) : []
    }

    /// The inputs that the world may give it.
    func steps(in situation: Situation) -> [(step: RuleTest.Step, isByHand: Bool)] {
        let environment = slice.environment
        let changed = situation.downtime?.links.map(\.from) ?? []
        var steps = environment.devicesWithOutages.filter { !changed.contains($0) }.map { device in
            RuleTest.Step.event(Event(situation.isOffline(device) ? Event.online : Event.offline, from: device))
        }
        if let downtime = situation.downtime {
            let mayStart = downtime.earliestStart.map { $0 <= situation.now } ?? true
            return (steps + (mayStart ? [.host(Host.start)] : [])).map { ($0, false) }
        }
        if environment.down != nil { steps.append(.host(Host.stop)) }
        for (device, link) in zip(faultyDevices, situation.links) where link.held != nil {
            steps.append(.deliver(device: device))
            guard link.failuresInARow < environment.flaky[device] ?? 0 else { continue }
            steps += AttemptFailure.allCases.map { .fail(device: device, $0) }
        }
        return environment.inputs { situation.engine.lastValue(of: $0) } + steps.map { ($0, false) }
    }

    /// How the device's next attempt may go other than well.
    func mishaps(at device: String, after action: Action, in situation: Situation) -> [Action.Attempt.Fate] {
        guard let index = faultyDevices.firstIndex(of: device) else { return [] }
        let earlier = action.fates(of: device, count: action.attempts.count { $0.device == device })
        let failures = earlier.reduce(situation.links[index].failuresInARow) { $1.failuresInARow(after: $0) }
        let mayFail = failures < slice.environment.flaky[device] ?? 0
        return (slice.environment.slow[device] == nil ? [] : [.held])
            + (mayFail ? AttemptFailure.allCases.map(Action.Attempt.Fate.failed) : [])
    }
}

extension RuleTest.Step {
    /// A kill or a start of Latch.
    static func host(_ event: String) -> RuleTest.Step { .event(Event(event, from: Host.name)) }
}
