import DriverKit
import RuleLanguage
import Testing

@testable import Proving

struct SearchTests {
    private static let onAndOff = "then: \(switchOn("lamp")), finally: \(switchOff("lamp"))"
    private static let followsWet = "{name: Wet, while: probe.wet, if_unknown: end, \(onAndOff)}"
    private static let litWhenDry = "never: \"is_on(lamp.power) and not default(probe.wet, false)\""

    private func search(_ rules: String, _ promise: String, devices: String = "", moves: Int = 20_000) throws
        -> Search.Result
    {
        try SmallHome("\(devices)\nrules: [\(rules)]\npromises: [{name: P, \(promise)}]").searchTwice(moves: moves)
    }

    private func guarded(_ limits: String) -> String {
        "devices: {probe: {driver: probe}, lamp: {driver: relay, guards: {power: {\(limits)}}}}"
    }

    // MARK: Time

    @Test(arguments: [("7m", "+5m"), ("7m10s", "+5m10s"), ("7m10s500ms", "+5m10s500ms")])
    func findsAnInputThatMustComeAtOnePointBetweenTimers(hold: String, second: String) throws {
        let result = try search(
            """
            {name: A, while: probe.wet, for: \(hold), \(Self.onAndOff)},
            {name: B, while: other.wet, for: 2m, then: \(switchOn("pump"))}
            """, "whenever: \(switchOn("lamp")), never: \(switchOn("pump")), for: 100ms")
        #expect(result.history?.lines == ["+0s probe.reading wet=true", "\(second) other.reading wet=true"])
    }

    @Test(arguments: [("2m", true), ("1m59s999ms", false)])
    func aLimitIsExactToTheMillisecond(limit: String, holds: Bool) throws {
        let rule = "{name: A, while: probe.wet, linger: 2m, if_unknown: end, \(Self.onAndOff)}"
        let result = try search(rule, "\(Self.litWhenDry), longer_than: \(limit)")
        #expect(result.isProof == holds)
        #expect(result.history?.inputs == (holds ? nil : 2))
    }

    @Test func tellsAnAgeThatIsReachedFromOneThatIsPassed() throws {
        let rule = "{name: A, while: age(probe.wet) >= 1m, \(Self.onAndOff)}"
        #expect(try search(rule, "never: age(probe.wet) > 1m and not is_on(lamp.power)").isProof)
        #expect(try search(rule, "never: age(probe.wet) <= 1m and is_on(lamp.power)").history?.inputs == 0)
    }

    @Test func anAgeGoesOnPastAnOutageThatEndsItsReading() throws {
        let devices = "devices: {probe: {driver: probe, stale_after: 3m}, lamp: {driver: relay}}"
        let rule = "{name: A, while: age(probe.wet) >= 4m, \(Self.onAndOff)}"
        let promise = "whenever: probe.wet, never: \(switchOn("lamp")), for: "
        #expect(try search(rule, promise + "4m", devices: devices).isProof)
        #expect(try search(rule, promise + "4m1s", devices: devices).history?.inputs == 1)
    }

    @Test func aHistoryMayBeginOnAnyDayOfTheWeek() throws {
        let rule = "{name: A, when: {at: \"03:00\", days: [thu]}, if: house.away, then: \(switchOn("lamp"))}"
        let history = try #require(try search(rule, "never: is_on(lamp.power)").history)
        #expect(history.lines == ["+0s send house.set away=true"])
        #expect(["2026-06-04T02:59:00Z", "2026-06-11T02:59:00Z"].contains(history.start.description))
    }

    // MARK: Faults

    @Test(arguments: [
        ("offline: {lamp: 10s}", "20s", true), ("offline: {lamp: 10s}", "9s", false), ("slow: {lamp: 5s}", "10s", true),
        ("slow: {lamp: 5s}", "4s", false), ("flaky: {lamp: 2}", "1m", true), ("flaky: {lamp: 2}", "2s", false),
        ("by_hand: lamp.power", "1m", false), ("down: 1m", "0s", true),
    ])
    func aFaultGoesAsFarAsItsLimit(fault: String, limit: String, holds: Bool) throws {
        // The cooldown keeps messages from piling up behind the fault.
        let rule = """
            {name: A, when: {changed: probe.wet, becomes: true}, cooldown: 10m, mode: single,
             then: [\(switchOn("lamp")), {wait_until: "not default(probe.wet, false)", timeout: 5m}], finally: \(switchOff("lamp"))}
            """
        let result = try search(rule, "\(Self.litWhenDry), longer_than: \(limit), despite: {\(fault)}", moves: 100_000)
        #expect(result.reasons == [])
        #expect(result.isProof == holds, "\(result.history?.lines ?? [])")
    }

    @Test(arguments: [("slow: {lamp: 5s}", "first hold lamp"), ("flaky: {lamp: 1}", "first fail lamp not_sent")])
    func theAttemptThatAStartMakesMayGoWrongToo(fault: String, order: String) throws {
        let result = try search(
            "{name: A, when: {event: start, from: latch}, then: \(switchOn("lamp"))}",
            "never: not is_on(lamp.power), longer_than: 500ms, despite: {\(fault)}")
        #expect(result.history?.lines == [order])
    }

    @Test(arguments: [(1, true), (2, false)])
    func anAttemptThatFailsAtTheStartCountsTowardsTheLimit(failures: Int, holds: Bool) throws {
        let result = try search(
            "{name: A, when: {event: start, from: latch}, then: \(switchOn("lamp"))}",
            "never: not is_on(lamp.power), longer_than: 1500ms, despite: {flaky: {lamp: \(failures)}}")
        #expect(result.isProof == holds, "\(result.reasons)")
        #expect(result.history?.inputs == (holds ? nil : 2))
    }

    /// The promise is about a first message that is slow, so only the second can be what fails.
    @Test func anAttemptBehindAHeldOneMayFail() throws {
        let say = "{send: say, to: lamp, with: {text: hello}}"
        let result = try search(
            "{name: A, when: {changed: house.away}, cooldown: 1h, then: [\(say), \(switchOn("lamp"))]}",
            """
            whenever: \(say), if: since_change(house.away) >= 200ms and since_change(house.away) < 400ms,
            expect: \(switchOn("lamp")), within: 500ms, despite: {slow: {lamp: 300ms}, flaky: {lamp: 1}}
            """)
        #expect(result.history?.inputs == 5)
        #expect(result.isShortest)
    }

    @Test(arguments: [("", false), (", catch_up: 9m", false), (", catch_up: 10m", true)])
    func aScheduleIsCaughtUpOnlyWithinItsLimit(catchUp: String, holds: Bool) throws {
        let result = try search(
            """
            {name: Up, when: {at: "06:00"}, then: \(switchOn("lamp"))},
            {name: Down, when: {at: "08:00"\(catchUp)}, then: \(switchOff("lamp"))}
            """, "never: \"is_on(lamp.power) and not between(06:00, 09:00)\", despite: {down: 10m}")
        #expect(result.isProof == holds)
        #expect(result.history?.inputs == (holds ? nil : 2))
    }

    @Test func overdueTimersFireInTheirOrder() throws {
        let rules = """
            {name: Late, when: {event: press, from: probe}, mode: single, then: [{wait: 2m}, \(switchOff("lamp")), {wait: 10m}]},
            {name: Early, when: {event: press, from: probe}, mode: single, if: not house.busy,
             then: [{send: set, to: house, with: {busy: true}}, {wait: 1m}, \(switchOn("lamp"))]}
            """
        #expect(try search(rules, "never: is_on(lamp.power), longer_than: 7m, despite: {down: 5m}").isProof)
    }

    @Test func noMoveTurnsAnAssumptionFalse() throws {
        let rule = "{name: A, while: probe.level > 50, \(Self.onAndOff)}"
        #expect(try search(rule, "never: is_on(lamp.power)").history?.inputs == 1)
        #expect(try search(rule, "never: is_on(lamp.power), assume: probe.level < 40").isProof)
    }

    @Test func aSwitchSaysThatItIsOffBeforeAnythingIsSent() throws {
        let rule = "{name: A, while: probe.wet and not lamp.power, then: \(switchOn("lamp"))}"
        let lines = try search(rule, "possible: is_on(lamp.power)").history?.lines
        #expect(lines?.sorted() == ["+0s lamp.status power=false", "+0s probe.reading wet=true"])
    }

    @Test func anyScriptMayBeRun() throws {
        let home = try SmallHome(
            """
            scripts: {boost: {params: {by: number}, do: {if: by > 7, then: \(switchOn("lamp"))}}}
            promises: [{name: P, never: is_on(lamp.power)}]
            """)
        #expect(home.search().history?.lines == ["+0s run boost by=8"])
    }

    // MARK: Honest verdicts

    @Test func aProofStandsWheneverTheDailyLimitRunsOut() throws {
        let devices = guarded("max_on: 2m, max_per_day: 30m")
        #expect(try search(Self.followsWet, "never: is_on(lamp.power), longer_than: 2m", devices: devices).isProof)
        // Only fifteen full periods would show it, which is beyond what the search follows.
        let result = try search(
            Self.followsWet,
            "whenever: \(switchOn("lamp")), always: is_on(lamp.power), for: 1m, unless: \"not default(probe.wet, false)\"",
            devices: devices)
        #expect(result.reasons == ["a suspect history did not replay"])
    }

    /// Each cut starts the rule again, and so the timers alone spend the day's limit.
    @Test(arguments: ["", ", despite: {flaky: {lamp: 2}}"], ["1m", "7m"])
    func aDailyLimitThatRunsOutByItselfTakesNoFurtherInput(faults: String, limit: String) throws {
        let result = try search(
            "{name: Again, while: not is_on(lamp.power), for: 3m, then: \(switchOn("lamp"))}",
            "never: probe.wet and not is_on(lamp.power), longer_than: 3m\(faults)",
            devices: guarded("max_on: 2m, max_per_day: \(limit)"))
        #expect(result.history?.inputs == 1)
    }

    /// Seven runs pile up before the first switches the lamp on, and thirty are more than any look follows.
    @Test(arguments: [("restart", "7s", 1, true), ("parallel", "7s", 0, true), ("parallel", "30s", 1, false)])
    func aHistoryIsKnownToBeShortestOnlyIfNoShorterOneWasLeftOut(
        mode: String, wait: String, inputs: Int, isShortest: Bool
    ) throws {
        let result = try search(
            "{name: Pile, when: {every: 1s}, mode: \(mode), then: [{wait: \(wait)}, \(switchOn("lamp"))]}",
            "never: is_on(lamp.power), despite: {by_hand: lamp.power}")
        #expect(result.history?.inputs == inputs)
        #expect(result.isShortest == isShortest)
    }

    @Test func aPileThatOneRuleMakesAtOnceDoesNotHideAShortHistory() throws {
        let burst = Array(repeating: switchOn("lamp"), count: 5).joined(separator: ", ")
        let home = try SmallHome(
            """
            rules: {name: Burst, when: {changed: house.away}, then: [\(burst)]}
            promises:
              name: P
              whenever: house.away and probe.wet
              expect: is_on(lamp.power)
              within: 2s
              despite: {flaky: {lamp: 2}}
            """)
        #expect(home.search(moves: 20_000).history == nil)
        #expect(home.searchTwice(moves: 100_000).history?.inputs == 4)
    }

    /// One input starts a blinking that the search follows towards the next noon, and so it never comes to the third.
    @Test func aLoopThroughALongWaitDoesNotHideAShortHistory() throws {
        let home = try SmallHome(
            """
            rules:
              - {name: Arm, when: {event: press, from: probe}, if: "between(12:00:02, 12:00:03)", then: \(switchOn("lamp"))}
              - name: Blink
                when: {changed: lamp.power, becomes: true}
                mode: restart
                then: [{wait: 2s}, \(switchOff("lamp")), {wait: 2s}, \(switchOn("lamp"))]
            promises: {name: P, never: is_on(lamp.power) and probe.wet and other.wet}
            """)
        let search = home.search(moves: 20_000)
        #expect(search.history == nil && search.hasMetCap)
        #expect(home.searchTwice(moves: 20_000).history?.inputs == 3)
    }

    @Test func aMessageOfARuleThatIsLeftOutStillHoldsUpTheOutbox() throws {
        // Behind the first rule's message, the second's `on: true` is dropped by its own off.
        let result = try search(
            """
            {name: Aux, when: {event: press, from: probe}, if: house.away, then: \(switchOn("lamp", "aux"))},
            {name: Blink, when: {event: press, from: probe}, then: [\(switchOn("lamp")), \(switchOff("lamp"))]}
            """, "whenever: {event: press, from: probe}, expect: \(switchOn("lamp")), within: 1s")
        #expect(result.history?.lines == ["+0s send house.set away=true", "+0s probe.press"])
    }

    @Test(arguments: [
        ("mode: queued, then: [{wait: 1m}, \(switchOff("lamp"))]", "", "at most 3 runs of a rule at once"),
        ("then: \(switchOff("lamp"))", ", despite: {slow: {lamp: 1s}}", "at most 3 waiting messages"),
    ])
    func aCapIsNoProof(rule: String, despite: String, reason: String) throws {
        let result = try search(
            "{name: A, when: {event: press, from: probe}, \(rule)}", "never: is_on(lamp.power)\(despite)")
        #expect(result.reasons == [reason])
    }

    @Test func aSearchWithoutEndSaysHowFarItCame() throws {
        let rules = """
            {name: Count, when: {event: press, from: probe}, then: {send: set, to: house, with: {count: "{{ house.count + 1 }}"}}},
            {name: Lamp, while: house.count > 1000, \(Self.onAndOff)}
            """
        let results = try (0..<2).map { _ in try search(rules, "never: is_on(lamp.power)", moves: 2000) }
        #expect(results[0].reasons.count == 1)
        #expect(results[0].reasons[0].hasPrefix("up to "))
        #expect(results[0].situations < 100)
        #expect(results[0].reasons == results[1].reasons)
    }

    @Test func aLoopThatIsCutIsNoProof() throws {
        let rule =
            "{name: A, when: [{changed: house.busy}, {event: press, from: probe}], then: {send: set, to: house, with: {busy: \"{{ not house.busy }}\"}}}"
        #expect(try search(rule, "never: house.busy and is_on(lamp.power)").reasons == ["a loop is cut"])
    }

    @Test func tellsWhetherAWheneverEverHappened() throws {
        let promise = "expect: \(switchOn("lamp")), within: 1s"
        #expect(try search(Self.followsWet, "whenever: {send: aux, to: lamp}, \(promise)").wasTriggered == false)
        #expect(try search(Self.followsWet, "whenever: probe.wet, \(promise)").wasTriggered)
    }
}
