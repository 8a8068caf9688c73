import DriverKit
import Testing

@Suite struct StepTests {
    private func run(_ steps: String, finally: String = say("{{ ended }}"), more: String = "") throws -> Home {
        let home = try Home(
            "\(more)\nrules: [{name: R, when: {event: bell, from: hall}, then: [\(steps)], finally: \(finally)}]")
        return home
    }

    @Test(arguments: [
        (say("x"), ["08:00 x", "08:00 done"]), ("{stop: enough}, \(say("x"))", ["08:00 stopped"]),
        ("{send: say, to: out, with: {text: refuse}, as: a}, \(say("x"))", ["08:00 failed"]),
        ("\(say("refuse")), \(say("x"))", ["08:00 x", "08:00 done"]),
        ("{send: flow, to: valve, with: {on: '{{ probe.wet }}'}}, \(say("x"))", ["08:00 failed"]),
        ("{if: probe.wet, then: \(say("yes")), else: \(say("no"))}", ["08:00 done"]),
        (say("{{ probe.level }} {{ 1 / hall.count }}"), ["08:00 unknown unknown", "08:00 done"]),
        ("{for_each: '[1, 2]', do: [\(say("{{ item }}")), {wait: 1m}]}", ["08:00 1", "08:01 2", "08:02 done"]),
        (
            "{let: {n: 0}}, {repeat: 9, until: n >= 2, do: [{let: {n: n + 1}}, \(say("{{ n }}"))]}",
            ["08:00 1", "08:00 2", "08:00 done"]
        ),
        ("{wait_until: hall.night, timeout: 5m, else: \(say("late"))}, \(say("x"))", ["08:05 late", "08:05 stopped"]),
        (
            "{wait_until: hall.night, timeout: 5m, optional: true, as: came}, \(say("{{ came }}"))",
            ["08:05 false", "08:05 done"]
        ),
        ("{wait_until: now.minute == 3, timeout: 5m}", ["08:03 done"]),
        ("{wait_for: {at: '08:02'}, timeout: 5m}", ["08:02 done"]),
        ("{repeat: 10000, do: {repeat: 10000, do: {let: {n: 1}}}}", ["08:00 failed"]),
    ])
    func aRunEndsInItsFinally(steps: String, expected: [String]) throws {
        #expect(try run(steps).play("hall.bell", "1h") == expected)
    }

    @Test(arguments: [("29m", "08:29 done"), ("30m", "08:30 stopped")])
    func onlyTheRightReplyInTimeGoesAhead(delay: String, expected: String) throws {
        let home = try run("{wait_for: {event: reply, from: out, where: \"lower(event.text) == 'ok'\"}, timeout: 30m}")
        #expect(try home.play("hall.bell", "out.reply text=what", delay, "out.reply text=OK", "1h") == [expected])
    }

    @Test(arguments: ["", ", as: answer"])
    func aReplyThatOvertakesTheAnswerIsHeard(awaiting: String) throws {
        let home = try run(
            "{send: ask, to: probe, with: {text: hi}\(awaiting)}, {wait_for: {event: reply, from: probe}, timeout: 1m, as: r}, \(say("{{ r.text }}"))"
        )
        #expect(try home.play("hall.bell").contains("08:00 re: hi"))
    }

    @Test(arguments: [
        ("hall", "{send: set, to: hall, with: {count: 1}, as: answer}", true),
        ("hall", "{send: set, to: hall, with: {count: 1}}", false),
        ("valve", "{send: ask, to: valve, with: {text: hi}, as: answer}", false),
    ])
    func onlyAnAwaitedMessageToADeviceWithNoSwitchHoldsUpNothingElse(device: String, step: String, isAlone: Bool) throws
    {
        let home = try run(step)
        home.delayAnswers(of: device)
        try home.play("hall.bell")
        #expect(home.holdsUpOnlyItsRun(messageTo: device) == isAlone)
    }

    @Test func setIsInEffectBeforeTheNextStep() throws {
        let add = "{send: set, to: hall, with: {count: '{{ hall.count + 1 }}'}}"
        #expect(try run("\(add), \(add), \(say("{{ hall.count }}"))").play("hall.bell").contains("08:00 2"))
    }

    @Test func aScriptHasItsOwnVariablesAndMayWait() throws {
        let script = "scripts: {twice: {params: {n: number}, do: [{wait: 1m}, {let: {m: n * 2}}, \(say("{{ m }}"))]}}"
        let home = try run("{let: {m: 1}}, {run: twice, with: {n: 4}}", finally: say("{{ m }}"), more: script)
        #expect(try home.play("hall.bell", "30s", "latch.stop", "latch.start", "1h") == ["08:01 8", "08:01 1"])
    }

    @Test(arguments: [("20s", "08:00:30"), ("5m", "08:05")])
    func aPulseKeepsItsLengthWhenTheDeviceIsSlow(delay: String, end: String) throws {
        let home = try run("\(open), {wait: 10s}", finally: shut)
        home.delayAnswers(of: "valve")
        try home.play("hall.bell", delay)
        home.delayAnswers(of: "nothing")
        try home.answer("valve")
        #expect(try home.play("1h").last == "\(end) valve.flow on=false")
    }

    @Test func aFailingStepOfFinallyDoesNotCostTheRest() throws {
        let home = try run(
            open,
            finally: "[{send: say, to: out, with: {text: refuse}, as: a}, {wait: '{{ probe.level * 1s }}'}, \(shut)]")
        #expect(try home.play("hall.bell").last == "08:00 valve.flow on=false")
        #expect(home.problems.count == 2)
    }

    @Test func aDeadDeviceHoldsUpAFinallyForAMinuteAtMost() throws {
        let home = try run(open, finally: "[{send: flow, to: probe, with: {on: false}, as: a}, \(shut)]")
        let sent = try home.play("probe.offline", "hall.bell", "30s", "latch.stop", "latch.start", "1h", "probe.online")
        #expect(sent == ["08:00 valve.flow on=true", "08:01 valve.flow on=false", "09:00:30 probe.flow on=false"])
    }

    @Test func aDecimalInsideAPayloadIsANumberAndOtherwiseStaysAsWritten() throws {
        let home = try Home(
            """
            devices: {hall: {driver: virtual, events: {bell: {}}, messages: {post: {body: any, alone: any}}}}
            values: {limit: 21.0, limits: [20.0, 20.5], code: 007}
            rules:
              - name: R
                when: {event: bell, from: hall}
                then:
                  send: post
                  to: hall
                  with: {alone: 24.10, body: [0.50, '0.50', 0000, "{{ limit }}", "{{ limits }}", "{{ code }}"]}
            """)
        #expect(
            try home.play("hall.bell") == [
                #"08:00 hall.post alone="24.10" body=[0.5,"0.50","0000",21,[20,20.5],"007"]"#
            ])
    }

    @Test func pickIsTheSameInEveryDryRunAndVariesWithinOne() throws {
        let picks = try (0..<2).map { _ in
            try run("{repeat: 20, do: \(say("{{ pick([1, 2, 3]) }}"))}").play("hall.bell")
        }
        #expect(picks[0] == picks[1])
        #expect(Set(picks[0]) == ["08:00 1", "08:00 2", "08:00 3", "08:00 done"])
    }
}
