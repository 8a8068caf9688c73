import Testing

@Suite struct WhileTests {
    private let low = "probe.reading level=10"
    private let between = "probe.reading level=50"
    private let high = "probe.reading level=90"

    private func rule(_ keys: String = "", stale: String = "never", then: String = say("on")) throws -> Home {
        try Home(
            """
            devices: {probe: {driver: rig, stale_after: \(stale)}, out: {driver: rig}}
            rules: [{name: R, while: probe.level < 30, until: probe.level > 70, then: \(then), finally: \(say("{{ ended }}")), \(keys)}]
            """)
    }

    @Test func jitterInsideTheBandIsOneSpell() throws {
        #expect(
            try rule().play(low, between, low, between, high, between, low) == ["08:00 on", "08:00 done", "08:00 on"])
    }

    @Test(arguments: [("299s", []), ("300s", ["08:05 on"])])
    func itStartsOnceTheHoldIsUp(wait: String, expected: [String]) throws {
        #expect(try rule("for: 5m").play(low, wait, between, "1h") == expected)
    }

    @Test func aLingerIsBrokenByAReturn() throws {
        #expect(try rule("linger: 5m").play(low, high, "4m", between, "1m", high, "1h") == ["08:00 on", "08:10 done"])
    }

    @Test func endingCancelsWhatIsLeft() throws {
        let home = try rule(then: "{repeat: 9, do: [\(say("on")), {wait: 10m}]}")
        #expect(try home.play(low, "20m", high, "5h") == ["08:00 on", "08:10 on", "08:20 on", "08:20 done"])
    }

    @Test func aFailedThenRunsFinallyOnceAndDoesNotSpin() throws {
        let home = try rule(then: "{send: say, to: out, with: {text: refuse}, as: a}")
        #expect(try home.play(low, "1m", low, high) == ["08:00 failed"])
    }

    @Test func itRunsAgainWhileActive() throws {
        #expect(
            try rule("again_after: 1h").play(low, "150m", high, "5h") == [
                "08:00 on", "09:00 on", "10:00 on", "10:30 done",
            ])
    }

    /// An outage of ten minutes, from 08:02, in each state of the rule, and of each kind.
    @Test(
        arguments: [
            ("", [], 10, ["08:12 on"]), ("for: 5m", [10], 10, ["08:12 on"]), ("for: 5m", [10], 50, []),
            ("for: 20m", [10], 10, ["08:20 on"]), ("", [10], 10, ["08:00 on"]),
            ("", [10], 90, ["08:00 on", "08:12 done"]),
            ("linger: 5m", [10, 90], 90, ["08:00 on", "08:12 done"]), ("linger: 5m", [10, 90], 50, ["08:00 on"]),
            ("if_unknown: end", [10], 10, ["08:00 on", "08:02 done", "08:12 on"]),
        ] as [(String, [Int], Int, [String])], ["offline", "stale", "no reading"])
    func unknownIsNoNews(scene: (keys: String, before: [Int], after: Int, expected: [String]), outage: String) throws {
        let home = try rule(scene.keys, stale: outage == "stale" ? "2m" : "never")
        var sent = try scene.before.flatMap { try home.play("probe.reading level=\($0)") } + home.play("2m")
        if outage == "offline" { sent += try home.play("probe.offline") }
        if outage == "no reading" {
            home.simulator.receive(.init("reading", from: "probe", fields: ["level": .unknown]))
        }
        sent += try home.play("10m")
        for _ in 0..<10 { sent += try home.play("probe.reading level=\(scene.after)", "1m") }
        #expect(sent == scene.expected)
    }

    @Test func itCannotStartWhileUntilIsTrue() throws {
        let home = try Home("rules: [{name: R, while: probe.wet, until: hall.night, then: \(say("on"))}]")
        #expect(
            try home.play("hall.report night=true", "probe.reading wet=true", "1m", "hall.report night=false") == [
                "08:01 on"
            ])
    }

    @Test func aConditionOnAgeWakesByItself() throws {
        let home = try Home(
            "rules: [{name: R, while: age(probe.level) >= 3h, then: \(say("silent")), finally: \(say("back"))}]")
        #expect(try home.play("1h", low, "5h", low) == ["12:00 silent", "14:00 back"])
    }

    @Test func powerThatReturnsInsideAWindowActsAtOnce() throws {
        let home = try Home(
            "rules: [{name: R, while: 'between(09:00, 02:00)', then: \(say("on")), finally: \(say("off"))}]")
        #expect(try home.play("latch.stop", "4h", "latch.start", "1d") == ["12:00 on", "02:00 off", "09:00 on"])
    }

    @Test func aSilentDeviceGoesOfflineAndOnlyItsOwnWordBringsItBack() throws {
        let home = try Home(
            """
            devices: {probe: {driver: rig, stale_after: 10m}, out: {driver: rig}}
            rules:
              - {name: Lost, when: {event: offline, from: probe}, then: \(say("{{ event.reason }} {{ probe.level }}"))}
              - {name: Back, when: {event: online, from: probe}, then: \(say("back {{ probe.level }} {{ probe.wet }}"))}
            """)
        let sent = try home.play(
            "probe.reading level=1 wet=true", "15m", "send probe.say text=refuse", "send probe.say text=heard", "1m",
            low)
        #expect(sent == ["08:10 stale unknown", "08:15 heard", "08:16 back 10 unknown"])
    }
}
