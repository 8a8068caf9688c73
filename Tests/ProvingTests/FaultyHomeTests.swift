import RuleLanguage
import Testing

@testable import Proving

/// The prover against homes whose faults are known.
@Suite struct FaultyHomeTests {
    private func judge(_ files: [SourceFile], moves: Int = Search.defaultMoves) async throws -> Judgement {
        let home = try Homes.load(files)
        var effort = Prover.Effort()
        effort.moves = moves
        effort.triesOtherFaults = false
        return try await Prover(home, effort: effort).judge(try #require(home.promises.first))
    }

    private func checkEntry(of judgement: Judgement, _ pair: FaultyHome) throws {
        let entry = try #require(judgement.example?.test, "\(judgement.reason)")
        #expect(try Homes.run(entry: entry, in: pair.faulty).failure?.isAboutPromise == true, "\(entry)")
        #expect(try Homes.run(entry: entry, in: pair.mended).failure == nil, "\(entry)")
    }

    @Test(arguments: FaultyHome.all)
    func theSearchFindsTheFewestInputs(pair: FaultyHome) async throws {
        let judgement = try await judge(pair.faulty)
        #expect(judgement.verdict == .broken)
        #expect(judgement.example?.history.inputs == pair.inputs, "\(judgement.example?.story.text ?? [])")
        try checkEntry(of: judgement, pair)
    }

    @Test(arguments: FaultyHome.all)
    func theMendedHomeIsProved(pair: FaultyHome) async throws {
        let judgement = try await judge(pair.mended)
        #expect(judgement.verdict == .proved, "\(judgement.reason) \(judgement.example?.story.text ?? [])")
        #expect(!judgement.isUntested)
    }

    @Test(arguments: FaultyHome.all)
    func randomHistoriesFindItTooAndAreShrunk(pair: FaultyHome) async throws {
        let judgement = try await judge(pair.faulty, moves: 0)
        let inputs = try #require(judgement.example?.history.inputs, "\(judgement.reason)")
        #expect((pair.inputs...pair.inputs + 2).contains(inputs), "\(judgement.example?.story.text ?? [])")
        try checkEntry(of: judgement, pair)
    }
}
