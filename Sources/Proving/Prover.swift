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
        try await Inquiry(into: promise, in: survey, effort: effort).judgement()
    }
}
