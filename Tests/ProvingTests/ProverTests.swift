import DriverKit
import RuleLanguage
import Testing

@testable import Proving

@Suite struct ProverTests {
    /// The vent is the rules' to switch, and they never switch it on.
    private static let light = """
        rules:
          - {name: Light, when: {event: opened, from: door}, mode: restart, then: [ON(lamp), {wait: 5m}], finally: OFF(lamp)}
          - {name: Shut, when: {event: flush, from: shed}, then: OFF(vent)}

        """

    private func judge(_ yaml: String, moves: Int = Search.defaultMoves, triesOtherFaults: Bool = false) async throws
        -> Judgement
    {
        let home = try Homes.load(Homes.greenhouse(yaml))
        var effort = Prover.Effort()
        effort.moves = moves
        effort.triesOtherFaults = triesOtherFaults
        effort.randomSteps = 3000
        return try await Prover(home, effort: effort).judge(try #require(home.promises.first))
    }

    @Test(arguments: [
        ("is_on(lamp.power)", Search.defaultMoves, Judgement.Verdict.proved),
        ("is_on(vent.power)", Search.defaultMoves, .broken),
        ("is_on(lamp.power)", 0, .proved), ("is_on(lamp.power) and is_on(vent.power)", 0, .noCounterExample),
    ])
    func aPossibilityIsBrokenOnlyByAProof(condition: String, moves: Int, verdict: Judgement.Verdict) async throws {
        let judgement = try await judge(Self.light + "promises: {name: p, possible: \(condition)}", moves: moves)
        #expect(judgement.verdict == verdict && judgement.example?.test == nil)
    }

    /// The search gives up on the runs that pile up, and finds only that a hand can switch the lamp on sooner.
    @Test(arguments: ["7s", "30s"])
    func anInputThatOnlyBringsTheBreachForwardIsDropped(wait: String) async throws {
        let judgement = try await judge(
            """
            rules: {name: Pile, when: {every: 1s}, mode: parallel, then: [{wait: \(wait)}, ON(lamp)]}
            promises: {name: p, never: is_on(lamp.power), despite: {by_hand: lamp.power}}
            """)
        #expect(judgement.verdict == .broken)
        #expect(judgement.example?.history.inputs == 0)
    }

    /// The outage must begin within the first second, and four messages wait before it is over.
    @Test func aBreachBehindAPileOfMessagesIsFound() async throws {
        let home = try SmallHome(
            """
            rules: {name: Again, when: {every: 1s}, then: \(switchOn("lamp"))}
            promises: {name: p, never: not is_on(lamp.power), longer_than: 4s, despite: {offline: {lamp: 4s}}}
            """)
        let search = home.search()
        #expect(search.history == nil && search.hasMetPileLimit)
        var effort = Prover.Effort()
        effort.randomSteps = 0
        effort.triesOtherFaults = false
        let judgement = try await Prover(home.home, effort: effort).judge(home.promise)
        #expect(judgement.verdict == .broken)
        #expect(judgement.example?.history.inputs == 1)
    }

    @Test(arguments: [Search.defaultMoves, 0])
    func anEntryCanFailTheAttemptThatTheStartMakes(moves: Int) async throws {
        let yaml = """
            rules: {name: Warm, when: {event: start, from: latch}, then: ON(heater)}
            promises: {name: p, never: not is_on(heater.power), longer_than: 500ms, despite: {flaky: {heater: 1}}}
            """
        let example = try #require(try await judge(yaml, moves: moves).example)
        #expect(example.story.lines.map(\.kind).prefix(2) == [.input, .response])
        let entry = try #require(example.test)
        #expect(entry.includes("before_start:"), "\(entry)")
        #expect(try Homes.run(entry: entry, in: Homes.greenhouse(yaml)).failure?.isAboutPromise == true)
    }

    @Test func aWheneverThatNeverHappensIsUntested() async throws {
        let judgement = try await judge(
            Self.light + "promises: {name: p, whenever: is_on(vent.power), always: is_on(lamp.power), for: 1m}")
        #expect(judgement.isUntested && judgement.reason.hasPrefix("untested"))
    }

    @Test func aProofSaysWhatItAssumedAndWouldNotSurvive() async throws {
        let promise =
            "promises: {name: p, whenever: {event: opened, from: door}, expect: is_on(lamp.power), within: 1s}"
        let judgement = try await judge(Self.light + promise, triesOtherFaults: true)
        #expect(judgement.verdict == .proved && judgement.assumptions.contains { $0.includes("lamp") })
        #expect(judgement.fatalFaults == ["lamp offline", "lamp slow", "lamp flaky"])
    }

    @Test func aFaultIsAlsoTriedWhileASwitchIsOnThatIsHardToSwitchOn() async throws {
        let yaml = """
            rules:
              - name: Water
                while: soil.moisture == 17 and air.humidity == 40 and air.temperature == 21 and shed.left and shed.right
                for: 40m
                if_unknown: end
                then: [ON(valve), {wait: 1m}, OFF(valve)]
                finally: OFF(valve)
            promises: {name: p, never: is_on(valve.power), longer_than: 2m}
            """
        #expect(try await judge(yaml, triesOtherFaults: true).fatalFaults.contains("valve offline"))
    }

    @Test func aSearchThatIsCutShortIsNoProof() async throws {
        let judgement = try await judge(
            Self.light + "promises: {name: p, never: is_on(lamp.power) and is_on(vent.power)}", moves: 1)
        #expect(judgement.verdict == .noCounterExample && judgement.reason.includes("random histories"))
    }

    @Test func randomHistoriesMeetTheNightOnWhichTheClocksChange() async throws {
        let yaml = """
            rules: {name: Night, while: "between(22:00, 06:00)", then: ON(heater), finally: OFF(heater)}
            promises: {name: p, never: is_on(heater.power), longer_than: 8h}
            """
        #expect(try await judge(yaml, triesOtherFaults: true).fatalFaults.last == "a change of the clocks")
        let judgement = try await judge(yaml, moves: 0)
        let entry = try #require(judgement.example?.test)
        #expect(entry.includes("2026-10-2"), "\(entry)")
        #expect(try Homes.run(entry: entry, in: Homes.greenhouse(yaml)).failure != nil)
    }

    @Test func aStoryTellsTheInputsAndWhatTheRulesDid() async throws {
        let judgement = try await judge(Self.light + "promises: {name: p, never: is_on(lamp.power), longer_than: 4m}")
        #expect(
            judgement.example?.story.text == [
                "12:00:00      Latch starts, on Monday 2026-06-01", "12:00:00      door reports opened",
                "                'Light' sends lamp.power on=true",
                "12:04:00.001  BROKEN: for more than 4m from 12:00, `is_on(lamp.power)` was true (is_on(lamp.power) = true)",
            ])
    }

    @Test func anEntryKeepsAwkwardNamesAsTextAndTakesAFreeName() async throws {
        let yaml = """
            promises: {name: "It's: #1 \\"[x]\\"\\n{{ no }}", never: {event: opened, from: door}}
            tests: {name: "What once broke 'It's: #1 \\"[x]\\"\\n{{ no }}'", steps: {expect: []}}
            """
        let entry = try #require(try await judge(yaml).example?.test)
        #expect(try Homes.run(entry: entry, in: Homes.greenhouse(yaml)).failure?.isAboutPromise == true)
    }

    @Test(arguments: [
        (
            "despite: {offline: {lamp: 1m}}", "{event: offline, from: lamp}, {wait: 1m}, {event: online, from: lamp}",
            true
        ),
        (
            "despite: {offline: {lamp: 1m}}", "{event: offline, from: lamp}, {wait: 61s}, {event: online, from: lamp}",
            false
        ),
        ("despite: {down: 1m}", "{event: stop, from: latch}, {wait: 61s}, {event: start, from: latch}", false),
        ("despite: {slow: {lamp: 5s}}", "{hold: lamp}, {wait: 1m}, ON(lamp), {wait: 5s}, {deliver: lamp}", true),
        ("despite: {slow: {lamp: 5s}}", "{hold: lamp}, ON(lamp), {wait: 6s}, {deliver: lamp}", false),
        ("despite: {flaky: {lamp: 1}}", "{fail: lamp}, ON(lamp), {wait: 5s}, {fail: lamp}, ON(lamp)", true),
        ("despite: {flaky: {lamp: 1}}", "{fail: lamp}, {fail: lamp}, ON(lamp), {wait: 5s}", false),
        ("assume: not shed.left", "{send: set, to: shed, with: {right: true}}", true),
        ("assume: not shed.left", "{send: set, to: shed, with: {left: true}}", false),
    ])
    func aHistoryCountsOnlyWithinWhatThePromiseAllows(terms: String, steps: String, counts: Bool) throws {
        let home = try Homes.load(
            Homes.greenhouse(
                """
                promises: {name: p, never: {event: opened, from: door}, \(terms)}
                tests: {name: t, steps: [\(steps), {event: opened, from: door}], breaks: p}
                """))
        let test = try #require(home.tests.first)
        var history = History(start: test.start, moves: [], end: test.start)
        for step in test.steps.dropLast() {
            if case .wait(let length) = step {
                history.end = history.end + length
            } else {
                history.moves.append(Move(at: history.end, step: step))
            }
        }
        #expect((history.replay(on: home, promise: try #require(home.promises.first)) != nil) == counts)
    }
}
