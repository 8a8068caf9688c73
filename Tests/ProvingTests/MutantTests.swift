import Foundation
import RuleLanguage
import TestSupport
import Testing

@testable import Proving

/// The examples and the mended homes, with one slip each. What random histories can break must never be proved.
///
/// `LATCH_MUTANTS=200` tries that many in place of a few, and searches further.
@Suite struct MutantTests {
    private static let wanted = ProcessInfo.processInfo.environment["LATCH_MUTANTS"].flatMap { Int($0) }
    private static let examples =
        ["rules"] + ["anydevice", "house", "hydroponics", "sjtek", "uchat"].map { "examples/\($0)" }

    private var effort: Prover.Effort {
        var effort = Prover.Effort()
        effort.triesOtherFaults = false
        effort.randomSteps = 0
        effort.moves = Self.wanted == nil ? 2000 : 20_000
        return effort
    }

    @Test(arguments: examples)
    func aFewRandomHistoriesKeepAnExamplesPromises(example: String) async throws {
        let home = try Homes.load(HomeFiles.read("\(projectRoot)/\(example)"))
        var effort = effort
        effort.moves = 0
        effort.randomSteps = 300
        let prover = Prover(home, effort: effort)
        #expect(!home.promises.isEmpty)
        for promise in home.promises {
            let judgement = try await prover.judge(promise)
            #expect(judgement.verdict != .broken, "\(promise.title): \(judgement.example?.story.text ?? [])")
        }
    }

    /// The examples have most of the slips, and the small homes most of the proofs, so each kind gives half.
    @Test(arguments: [("examples", 2), ("mended homes", 8)])
    func noMutantThatRandomHistoriesBreakIsProved(kind: String, few: Int) async throws {
        let goal = Self.wanted.map { $0 / 2 } ?? few
        let examples = try Self.examples.map { example in
            try HomeFiles.read("\(projectRoot)/\(example)").filter { !$0.path.includes("/tests") }
        }
        let mutators = try (kind == "examples" ? examples : FaultyHome.all.map(\.mended)).map(Mutator.init)
        let slips = mutators.flatMap { mutator in (0..<mutator.count).map { (mutator, $0) } }
        var generator = SeededGenerator(seed: 1)
        var verdicts: [Judgement.Verdict: Int] = [:]
        var tried = 0
        for (mutator, number) in slips.shuffled(using: &generator) where tried < goal {
            let found = try await self.verdicts(on: try mutator.mutant(number))
            for verdict in found { verdicts[verdict, default: 0] += 1 }
            if !found.isEmpty { tried += 1 }
        }
        let counts = verdicts.map { "\($1) \($0.rawValue)" }.sorted()
        if Self.wanted != nil { print("\(tried) mutants of the \(kind): \(counts)") }
        #expect(kind == "examples" || (verdicts[.broken] != nil && verdicts[.proved] != nil), "they test nothing")
    }

    /// One for each promise that the slip can bear on.
    private func verdicts(on mutant: Mutant) async throws -> [Judgement.Verdict] {
        guard let home = try? Homes.load(mutant.files) else { return [] }
        let survey = HomeSurvey(home)
        let prover = Prover(home, effort: effort)
        var verdicts: [Judgement.Verdict] = []
        for promise in home.promises {
            let slice = Slice(for: promise, in: survey)
            guard
                slice.ruleSet.rules.contains(where: { $0.isCalled(mutant.victim) })
                    || slice.ruleSet.devices.contains(where: { $0.name == mutant.victim })
            else { continue }
            let judgement = try await prover.judge(promise)
            verdicts.append(judgement.verdict)
            let subject = "'\(promise.title)' where \(mutant.description)"
            if let entry = judgement.example?.test {
                #expect(
                    try Homes.run(entry: entry, in: mutant.files).failure?.isAboutPromise == true,
                    "\(subject):\n\(entry)")
            }
            // For a `possible`, the claim that no history reaches it is the one that needs a proof.
            guard judgement.verdict == (promise.isPossibility ? .broken : .proved) else { continue }
            var histories = RandomHistories(against: promise, on: slice, seed: 1, roamsTheYear: false)
            let outcome = histories.run(steps: Self.wanted == nil ? 500 : 10_000) {
                $0.replay(on: home, promise: promise) != nil
            }
            let story = outcome.history.map { Story(of: $0, in: home, about: slice.ruleSet.rules).text }
            #expect(story == nil, "a false proof of \(subject)")
        }
        return verdicts
    }
}
