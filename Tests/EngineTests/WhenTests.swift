import DriverKit
import Testing

@Suite struct WhenTests {
    private func rule(_ keys: String, then: String = "[\(say("a{{ event.n }}")), {wait: 1m}, \(say("z{{ event.n }}"))]")
        throws -> Home
    {
        try Home("rules: [{name: R, when: {event: tick, from: hall}, \(keys), then: \(then)}]")
    }

    @Test(arguments: [
        ("queued", ["08:00 a1", "08:01 z1", "08:01 a2", "08:02 z2"]), ("single", ["08:00 a1", "08:01 z1"]),
        ("restart", ["08:00 a1", "08:00:30 a2", "08:01:30 z2"]),
        ("parallel", ["08:00 a1", "08:00:30 a2", "08:01 z1", "08:01:30 z2"]),
    ])
    func modeSaysWhatASecondTriggerDoes(mode: String, expected: [String]) throws {
        #expect(try rule("mode: \(mode)").play("hall.tick n=1", "30s", "hall.tick n=2", "5m") == expected)
    }

    @Test(arguments: [(101, 0), (102, 1)])
    func aHundredTriggersMayWait(count: Int, overflows: Int) throws {
        let home = try rule("mode: queued")
        for number in 1...count { try home.play("hall.tick n=\(number)") }
        #expect(home.problems.count == overflows)
        #expect(try home.play("3h").last == "09:41 z101")
    }

    @Test(arguments: [("mode: parallel", 1000), ("per: event.n", 1000)])
    func aRuleHasAThousandRunsAtMost(keys: String, limit: Int) throws {
        let home = try rule(keys, then: "{wait: 1m}")
        for number in 1...limit { try home.play("hall.tick n=\(number)") }
        #expect(home.problems.isEmpty)
        try home.play("hall.tick n=0")
        #expect(home.problems == ["dropped a trigger: 1000 runs are going or queued already, which is the limit"])
    }

    @Test func keysAreBoundedAndFreedWhenTheirCooldownEnds() throws {
        let home = try rule("per: event.n, cooldown: 1h", then: "{let: {x: 1}}")
        for number in 1...10_000 { home.simulator.receive(Event("tick", from: "hall", fields: ["n": Value(number)])) }
        #expect(home.problems.isEmpty)
        try home.play("hall.tick n=0", "1h", "hall.tick n=0")
        #expect(home.problems == ["dropped a trigger: 10000 'per' keys are in use already, which is the limit"])
    }

    @Test func cooldownIsKeptByKeyAndEndsOnTime() throws {
        let home = try rule("cooldown: 10m, per: event.n", then: say("{{ event.n }}"))
        let sent = try home.play(
            "hall.tick n=1", "599s", "hall.tick n=1", "hall.tick n=2", "1s", "hall.tick n=1", "hall.tick n=2")
        #expect(sent == ["08:00 1", "08:09:59 2", "08:10 1"])
        #expect(home.trace.contains("did not fire: its cooldown for 1 lasts until 08:10"))
    }

    @Test func restartLeavesAnEqualFinallyToTheNewRun() throws {
        let home = try rule("mode: restart, finally: \(shut)", then: "[\(open), {wait: 3m}]")
        let sent = try home.play("hall.tick", "2m", "hall.tick", "1h")
        #expect(sent == ["08:00 valve.flow on=true", "08:02 valve.flow on=true", "08:05 valve.flow on=false"])
    }

    @Test func restartRunsAFinallyThatWouldDiffer() throws {
        let home = try rule("mode: restart, finally: \(say("end {{ event.n }}"))", then: "{wait: 3m}")
        #expect(try home.play("hall.tick n=1", "2m", "hall.tick n=2", "1h") == ["08:02 end 1", "08:05 end 2"])
    }

    @Test(arguments: [
        ("{wait: 3m}", "{for_each: '[1, 2]', do: {if: item == event.n, then: \(say("end {{ item }}"))}}"),
        (
            "[{if: event.n == 2, then: {stop: early}}, {let: {n: 1}}, {wait: 3m}]",
            "{if: known(n), then: \(say("end 1"))}"
        ),
        ("[{let: {n: 1}}, {wait: 3m}, {let: {n: 2}}]", say("end {{ n }}")),
    ])
    func restartRunsAFinallyThatTheNewRunIsNotSureToRepeat(then: String, finally: String) throws {
        #expect(
            try rule("mode: restart, finally: \(finally)", then: then).play("hall.tick n=1", "2m", "hall.tick n=2") == [
                "08:02 end 1"
            ])
    }

    @Test func changedIgnoresTheFirstValueRepeatsAndOutages() throws {
        let home = try Home(
            "rules: [{name: R, when: {changed: probe.level}, then: \(say("{{ event.old }}>{{ event.new }}"))}]")
        let sent = try home.play(
            "probe.reading level=1", "probe.reading level=1", "probe.reading level=2", "probe.offline", "probe.online",
            "probe.reading level=2",
            "probe.offline", "probe.reading level=3")
        #expect(sent == ["08:00 1>2", "08:00 2>3"])
    }

    @Test func everyIfSeesTheStateAsTheEventLeftIt() throws {
        let home = try Home(
            """
            rules:
              - {name: On, when: {event: bell, from: hall}, if: not hall.night, then: {send: set, to: hall, with: {night: true}}}
              - {name: Off, when: {event: bell, from: hall}, if: hall.night, then: {send: set, to: hall, with: {night: false}}}
            """)
        #expect(try home.play("hall.bell", "hall.bell") == ["08:00 hall.set night=true", "08:00 hall.set night=false"])
    }

    @Test func aSkipNamesTheValueAndWhoSetIt() throws {
        let home = try Home(
            """
            rules:
              - {name: Bedtime, when: {at: "23:10"}, then: {send: set, to: hall, with: {night: true}}}
              - {name: Bell, when: {event: bell, from: hall}, if: not hall.night, then: \(say("ring"))}
              - {name: Level, when: {event: bell, from: hall}, if: probe.level > 1, then: \(say("high"))}
            """, start: "2026-06-01 23:00")
        #expect(try home.play("8h2m", "hall.bell") == ["23:10 hall.set night=true"])
        #expect(
            home.trace.contains(
                "did not fire: `not hall.night` was false (hall.night = true since 23:10, set by 'Bedtime')"))
        #expect(home.trace.contains("did not fire: `probe.level > 1` was unknown (probe.level"))
    }

    @Test func replayedInputSetsStateAndFiresNoEventRule() throws {
        let home = try Home("rules: [{name: R, when: {event: switched, from: valve}, then: \(say("heard"))}]")
        home.simulator.receive(Event("switched", from: "valve", fields: ["flow": true], replayed: true))
        #expect(try home.play().isEmpty)
        #expect(home.simulator.engine.state(of: "valve")["flow"] == true)
    }

    @Test func aLoopIsCutWithOneErrorThatNamesIt() throws {
        let home = try Home(
            """
            rules:
              - {name: Up, when: {changed: hall.count}, then: {send: set, to: hall, with: {count: "{{ hall.count + 1 }}"}}}
            """)
        #expect(try home.play("hall.report count=1").count == 16)
        #expect(home.problems == ["cut a loop at depth 16: 'Up' → 'Up'"])
    }

    @Test func aLoopThroughADevicesEchoIsCutAndEndsSwitchedOff() throws {
        let home = try Home(
            """
            rules:
              - {name: Shut, when: {event: switched, from: valve, where: event.flow}, then: \(shut)}
              - {name: Open, when: {event: switched, from: valve, where: not event.flow}, then: \(open)}
            """)
        #expect(try home.play("valve.switched flow=true").last == "08:00 valve.flow on=false")
        #expect(home.problems == ["cut a loop at depth 16: 'Open' → 'Shut' → 'Open'"])
    }

    @Test func aLoopThatForksIsCutBeforeItExplodes() throws {
        let add = "{send: set, to: hall, with: {count: '{{ hall.count + 1 }}'}}"
        let home = try Home("rules: [{name: Up, when: {changed: hall.count}, then: {repeat: 5, do: \(add)}}]")
        #expect(try home.play("hall.report count=1").count == 5 * 501)
        #expect(home.problems == ["cut a loop that forks, after 500 turns: 'Up' → 'Up'"])
    }

    @Test func aLoopThatForksGetsNoNewLapsForAMinute() throws {
        let add = "{send: set, to: hall, with: {count: '{{ hall.count + 1 }}'}}"
        let home = try Home("rules: [{name: Up, when: {changed: hall.count}, then: [\(add), \(add)]}]")
        #expect(try home.play("hall.report count=1").count == 2 * 501)
        #expect(try home.play("59s", "latch.stop", "latch.start", "hall.report count=1").count == 2)
        #expect(home.problems.count == 1)
        #expect(try home.play("1s", "hall.report count=1").count == 2 * 501)
    }

    @Test(arguments: [("hi", 16), ("again", 10_000)])
    func aLoopThroughAnswersAndTheQueueEnds(text: String, count: Int) throws {
        let home = try Home(
            "rules: [{name: R, when: {event: reply, from: out}, then: {send: ask, to: out, with: {text: \(text)}, as: a}}]"
        )
        #expect(try home.play("out.reply").count == count)
    }

    @Test(arguments: [false, true])
    func aChainWithAWaitInItIsNoLoop(isQueuedBehindIt: Bool) throws {
        let steps = ["{wait: 1s}", "{send: set, to: hall, with: {count: '{{ hall.count + 1 }}'}}"]
        let then = (isQueuedBehindIt ? steps.reversed() : steps).joined(separator: ", ")
        let home = try Home("rules: [{name: Up, when: {changed: hall.count}, then: [\(then)]}]")
        #expect(try home.play("hall.report count=1", "100s").count == (isQueuedBehindIt ? 101 : 100))
        #expect(home.problems.isEmpty)
    }
}
