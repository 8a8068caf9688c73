import DriverKit
import Testing

@Suite struct ScheduleTests {
    private func rule(_ trigger: String, home: String = "timezone: UTC", start: String = "2026-06-01 08:00") throws
        -> Home
    {
        try Home("home: {\(home)}\nrules: [{name: R, when: {\(trigger)}, then: \(say("{{ now.day }}"))}]", start: start)
    }

    @Test(arguments: [
        ("Europe/Berlin", "2026-03-28", "02:15", ["03:00 29", "02:15 30"]),
        ("Europe/Berlin", "2026-10-24", "02:15", ["02:15 25", "02:15 26"]),
        ("America/Santiago", "2026-09-05", "00:00", ["01:00 6", "00:00 7"]),
        ("America/Havana", "2026-10-31", "00:30", ["00:30 1", "00:30 2"]),
        ("Australia/Lord_Howe", "2026-10-03", "02:10", ["02:30 4", "02:10 5"]),
        ("Australia/Lord_Howe", "2026-04-04", "01:45", ["01:45 5", "01:45 6"]),
        ("Asia/Kathmandu", "2026-03-28", "02:15", ["02:15 29", "02:15 30"]),
    ])
    func aDailyTimeFiresOnceADayThroughEveryKindOfShift(zone: String, day: String, time: String, expected: [String])
        throws
    {
        #expect(try rule("at: '\(time)'", home: "timezone: \(zone)", start: "\(day) 12:00").play("2d") == expected)
    }

    @Test func anHourlyCronFiresInEveryRealHour() throws {
        let home = try rule("cron: '30 * * * *'", home: "timezone: Europe/Berlin", start: "2026-10-25 01:00")
        #expect(try home.play("4h") == ["01:30 25", "02:30 25", "02:30 25", "03:30 25"])
    }

    @Test func daysLimitASchedule() throws {
        #expect(try rule("at: '09:00', days: [wed, sun]").play("8d") == ["09:00 3", "09:00 7"])
    }

    @Test(arguments: [("2026-06-10", "sunset", 0), ("2026-12-10", "sunrise", 0), ("2026-09-10", "sunset", 10)])
    func farNorthThereMayBeNoSunset(day: String, event: String, count: Int) throws {
        let home = try rule(
            "at: \(event)", home: "timezone: Europe/Oslo, latitude: 78.2, longitude: 15.6", start: "\(day) 12:00")
        #expect(try home.play("10d").count == count)
    }

    @Test(arguments: [
        ("2026-06-21 00:30", 78.2, 0), ("2026-12-21 12:00", 78.2, 1), ("2026-06-21 12:00", -78.2, 1),
        ("2026-06-21 01:00", 52.0, 1),
    ])
    func nightRunsPastMidnightAndThroughAPolarWinter(start: String, latitude: Double, count: Int) throws {
        let home = try Home(
            """
            home: {timezone: UTC, latitude: \(latitude), longitude: 0}
            rules: [{name: R, when: {event: bell, from: hall}, if: 'between(sunset + 1h, sunrise)', then: \(say("dark"))}]
            """, start: start)
        #expect(try home.play("hall.bell").count == count)
    }

    @Test func anIntervalIsCountedFromFirstLoadAcrossRestarts() throws {
        let home = try rule("every: 50h")
        #expect(
            try home.play("20h", "latch.stop", "3h", "latch.start", "30h", "latch.stop", "60h", "latch.start", "40h")
                == ["10:00 3", "14:00 7"])
    }

    @Test(
        arguments: [("", "2h", []), (", catch_up: 2h", "3h", ["11:00 1"]), (", catch_up: 2h", "3h1s", [])]
            as [(String, String, [String])])
    func aMissedScheduleFiresOnlyWithinItsCatchUp(keys: String, down: String, expected: [String]) throws {
        #expect(try rule("at: '09:00'\(keys)").play("latch.stop", down, "latch.start", "1h") == expected)
    }

    @Test func manyMissedFiringsCatchUpOnce() throws {
        #expect(
            try rule("cron: '*/5 * * * *', catch_up: 1d").play("latch.stop", "302m", "latch.start", "2m") == ["13:02 1"]
        )
    }

    @Test func aClockThatJumpsCausesNoBurstAndShortensNoWait() throws {
        let home = try Home(
            """
            rules:
              - {name: Often, when: {cron: '*/20 * * * *'}, then: \(say("cron"))}
              - {name: Interval, when: {every: 25m}, then: \(say("every"))}
              - {name: Water, when: {event: bell, from: hall}, then: {wait: 10m}, finally: \(say("waited"))}
            """)
        try home.play("hall.bell", "1m")
        home.simulator.jumpClock(by: .seconds(30 * 86_400 + 3600))
        #expect(try home.play("25m") == ["09:10 waited", "09:20 cron", "09:25 every"])
    }

    @Test func aClockSetBackRepeatsNothing() throws {
        let home = try rule("at: '08:30'")
        #expect(try home.play("40m") == ["08:30 1"])
        home.simulator.jumpClock(by: .seconds(-3600))
        #expect(try home.play("25h") == ["08:30 2"])
    }

    @Test func aBootWithAnUnsetClockKeepsWaitsWhole() throws {
        let home = try Home(
            "rules: [{name: R, when: {event: bell, from: hall}, then: {wait: 10m}, finally: \(say("waited"))}]")
        try home.play("hall.bell", "4m", "latch.stop")
        let error = home.simulator.now - Instant(milliseconds: 0)
        home.simulator.jumpClock(by: .zero - error)
        try home.play("latch.start", "1m")
        home.simulator.jumpClock(by: error + .seconds(3600))
        #expect(try home.play("1h") == ["09:10 waited"])
    }
}
