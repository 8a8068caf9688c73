import DriverKit
import RuleLanguage
import TestSupport
import Testing

@testable import Proving

/// Holds the search to things that share none of its reasoning. See `CheckerRun` for the long run.
struct CheckerTests {
    @Test func whatBruteForceBreaksTheProverBreaksInNoMoreInputs() async throws {
        var counts: [String: Int] = [:]
        try await CheckerRun.forEachHome(quick: 16) { seed, tiny, home in
            let result = home.searchTwice(moves: CheckerRun.moves)
            var brute = BruteForce(home, text: tiny.yaml)
            let budget = CheckerRun.isLong ? 4000 : 200
            var shown = result.history
            var shorter = brute.breach(inUnder: shown?.inputs ?? .max, budget: budget, seed: seed)
            let isSure = result.isProof || result.isShortest
            // The whole prover is slow, so it is asked only if a brief search is beaten where it claims nothing.
            if shorter != nil, !isSure {
                counts["left to the whole prover", default: 0] += 1
                shown = try await Prover(home.home).judge(home.promise).example?.history
                var again = BruteForce(home, text: tiny.yaml)
                shorter = again.breach(inUnder: shown?.inputs ?? .max, budget: budget, seed: seed)
            }
            #expect(shorter?.lines == nil, "seed \(seed), against \(shown?.lines ?? ["no breach"])\n\(tiny.yaml)")
            // What is said to be ruled out must be, even where no shortest history is claimed.
            #expect(result.leastInputs <= shown?.inputs ?? .max, "seed \(seed)\n\(tiny.yaml)")
            if result.history != nil, !isSure { counts["broken, but not known to be shortest", default: 0] += 1 }
            counts[result.isProof ? "proved" : result.history == nil ? "open" : "broken", default: 0] += 1
            counts["histories", default: 0] += brute.played
            if result.isProof { counts["proofs against all of \(brute.completeDepth) inputs", default: 0] += 1 }
            for reason in result.reasons { counts[reason.hasPrefix("up to") ? "at the cap" : reason, default: 0] += 1 }
        }
        if CheckerRun.isLong { print(counts.sorted { $0.key < $1.key }.map { "\($0): \($1)" }.joined(separator: "\n")) }
        #expect(counts["proved", default: 0] > 0)
        // Most breaches must be known to be the shortest, or the search itself would hardly be compared.
        #expect(counts["broken", default: 0] > 5 * counts["broken, but not known to be shortest", default: 0])
    }

    @Test func everyStateOfARandomHistoryLiesInAZoneOfItsKey() async {
        var states = 0
        var homes = 0
        await CheckerRun.forEachHome(quick: 16) { seed, tiny, home in
            let reaches = Self.reaches(of: home.slice)
            guard !reaches.isEmpty else { return }
            homes += 1
            for turn in 0..<UInt64(CheckerRun.isLong ? 30 : 6) {
                let walk = ZoneWalk(through: reaches[Int(turn) % reaches.count], seed: seed << 8 + turn)
                let miss = walk.miss(within: 25)
                states += walk.statesFound
                guard let miss else { continue }
                Issue.record("seed \(seed)\n\(tiny.yaml)\(miss)")
                return
            }
        }
        if CheckerRun.isLong { print("\(states) states of \(homes) homes") }
        #expect(states > 500)
    }

    @Test func aDeadlineThatIsLeftOutOfTheKeyIsNoticed() throws {
        let home = try SmallHome(
            """
            rules: [{name: Old, while: age(probe.wet) >= 2s, then: \(switchOn("lamp")), finally: \(switchOff("lamp"))}]
            promises: [{name: P, never: is_on(lamp.power) and is_on(pump.power)}]
            """)
        func misses(_ slice: Slice) throws -> Int {
            let reach = try #require(Self.reaches(of: slice).first)
            return (0..<5).count { ZoneWalk(through: reach, seed: $0).miss(within: 25) != nil }
        }
        var forgetful = home.slice
        forgetful.relevance.ageMarks = [:]
        #expect(try misses(home.slice) == 0)
        #expect(try misses(forgetful) > 0)
    }

    @Test func theWholeHomeAndFurtherValuesGiveTheSameVerdict() async throws {
        var compared = 0
        try await CheckerRun.forEachHome(quick: 10) { seed, tiny, home in
            var random = SeededGenerator(seed: seed)
            let levels = (0..<2).map { _ in Double(Int.random(in: -40...80, using: &random)) / 4 }
            let sampled = try SmallHome(tiny.yaml(adding: ", samples: {probe.level: \(levels)}"))
            let plain = home.searchTwice(moves: CheckerRun.moves)
            guard plain.isProof || plain.history != nil else { return }
            let others = [
                home.searchTwice(Self.unsliced(home), moves: CheckerRun.moves),
                sampled.searchTwice(moves: CheckerRun.moves),
            ]
            for other in others where other.isProof || other.history != nil {
                compared += 1
                #expect(
                    other.history?.inputs == plain.history?.inputs,
                    "seed \(seed)\n\(tiny.yaml)\(other.history?.lines ?? [])")
            }
        }
        if CheckerRun.isLong { print("\(compared) verdicts compared") }
        #expect(compared > 10)
    }

    /// Those of the two searches that are exact and come to an end. The exploration goes on past a breach.
    private static func reaches(of slice: Slice) -> [ZoneWalk.Reach] {
        guard slice.doubts.isEmpty else { return [] }
        let graph = MoveGraph(of: slice, lookout: nil, usesUpBudgets: true)
        var reaches: [ZoneWalk.Reach] = []
        var exploration = Exploration(graph, moves: CheckerRun.moves)
        while exploration.nextGoal() != nil {}
        if !exploration.hasMetCap, exploration.graph.doubts.allSatisfy({ $0.hasPrefix("at most 3") }) {
            reaches.append(ZoneWalk.Reach(graph: exploration.graph, zones: exploration.bounds(of:)))
        }
        let overview = Overview(graph, moves: CheckerRun.moves)
        if overview.isProof { reaches.append(ZoneWalk.Reach(graph: overview.graph, zones: overview.bounds(of:))) }
        return reaches
    }

    private static func unsliced(_ home: SmallHome) -> Slice {
        var interest = home.slice.interest
        interest.actors = home.survey.actors
        interest.fields = Array(home.survey.drivenFields)
        interest.sharedDevices = ["lamp", "pump", "house"].filter { !home.survey.sendings(to: $0).isEmpty }
        return Slice(interest, in: home.survey)
    }
}
