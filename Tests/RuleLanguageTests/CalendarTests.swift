import DriverKit
import Foundation
import Testing

@testable import RuleLanguage

private func firings(_ schedule: Schedule, after start: String, in place: Place, count: Int) throws -> [String] {
    sequence(first: try instant(start)) { schedule.next(after: $0, in: place) }.dropFirst().prefix(count).map {
        String($0.description.dropLast(4))
    }
}

/// Past 2037 a zone file lists no changes, and only its closing rule applies.
@Test(arguments: [
    "Europe/Amsterdam", "Europe/Dublin", "America/New_York", "America/Santiago", "America/Havana", "America/Nuuk",
    "America/St_Johns", "Asia/Kathmandu", "Asia/Beirut", "Asia/Jerusalem", "Australia/Lord_Howe", "Pacific/Chatham",
    "Pacific/Apia", "Africa/Cairo", "Africa/Casablanca", "Antarctica/Troll",
])
func offsetsAgreeWithZdump(name: String) throws {
    let (zdump, pipe) = (Process(), Pipe())
    zdump.executableURL = URL(fileURLWithPath: "/usr/bin/zdump")
    (zdump.arguments, zdump.standardOutput) = (["-V", "-c", "1980,2060", name], pipe)
    try zdump.run()
    let lines = String(decoding: pipe.fileHandleForReading.readDataToEndOfFile(), as: UTF8.self).split(separator: "\n")
    let (zone, months) = (try place(name).zone, "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(separator: " "))
    try #require(!lines.isEmpty)
    for words in lines.map({ $0.split(separator: " ") }) {
        let month = try #require(months.firstIndex(of: words[2])) + 1
        let moment = try instant("\(words[5])-\(month)-\(words[3])T\(words[4])Z")
        try #require("gmtoff=\(zone.offset(at: moment))" == String(words[words.count - 1]), "at \(moment)")
    }
}

@Test(arguments: [
    ("Europe/Paris", "02:30", "2024-03-30T12:00Z", ["2024-03-31T01:00", "2024-04-01T00:30"]),
    ("Europe/Paris", "02:30", "2024-10-26T12:00Z", ["2024-10-27T00:30", "2024-10-28T01:30"]),
    // A shift of half an hour.
    ("Australia/Lord_Howe", "02:15", "2024-10-05T00:00Z", ["2024-10-05T15:30", "2024-10-06T15:15"]),
    ("Australia/Lord_Howe", "01:45", "2024-04-06T00:00Z", ["2024-04-06T14:45", "2024-04-07T15:15"]),
    // A day with no midnight, one with two, and one that ends twice.
    ("America/Santiago", "00:00", "2024-09-07T12:00Z", ["2024-09-08T04:00", "2024-09-09T03:00"]),
    ("America/Havana", "00:00", "2024-11-02T12:00Z", ["2024-11-03T04:00", "2024-11-04T05:00"]),
    ("America/Santiago", "23:30", "2024-04-06T12:00Z", ["2024-04-07T02:30", "2024-04-08T03:30"]),
    // A gap that ends at midnight, and a day that never was.
    ("America/Nuuk", "23:30", "2025-03-29T12:00Z", ["2025-03-30T01:00", "2025-03-31T00:30"]),
    ("Pacific/Apia", "12:00", "2011-12-29T23:00Z", ["2011-12-30T10:00", "2011-12-30T22:00"]),
    ("Asia/Kathmandu", "06:00", "2026-01-01T00:15Z", ["2026-01-02T00:15", "2026-01-03T00:15"]),
])
func aDailyTimeFiresOnceWhateverTheClocksDo(zone: String, time: String, start: String, expected: [String]) throws {
    let clock = time.pieces(around: ":")
    for schedule in [try Schedule(at: time), try Schedule(cron: "\(clock[1]) \(clock[0]) * * *")] {
        #expect(try firings(schedule, after: start, in: place(zone), count: 2) == expected, "\(schedule)")
    }
}

@Test(arguments: [
    ("*/20 * * * *", "2026-06-01T07:50Z", ["2026-06-01T08:00", "2026-06-01T08:20", "2026-06-01T08:40"]),
    ("30 * * * *", "2024-10-27T00:00Z", ["2024-10-27T00:30", "2024-10-27T01:30", "2024-10-27T02:30"]),
    ("30 * * * *", "2024-03-31T00:00Z", ["2024-03-31T00:30", "2024-03-31T01:30", "2024-03-31T02:30"]),
    ("0 9-17/4 * * mon-fri", "2026-06-05T10:00Z", ["2026-06-05T11:00", "2026-06-05T15:00", "2026-06-08T07:00"]),
    ("0 12 * * fri-sun", "2026-06-06T00:00Z", ["2026-06-06T10:00", "2026-06-07T10:00", "2026-06-12T10:00"]),
    ("0 12 13 * 5", "2026-06-01T00:00Z", ["2026-06-05T10:00", "2026-06-12T10:00", "2026-06-13T10:00"]),
    ("0 12 29 FEB *", "2026-01-01T00:00Z", ["2028-02-29T11:00", "2032-02-29T11:00", "2036-02-29T11:00"]),
    ("@monthly", "2026-01-15T00:00Z", ["2026-01-31T23:00", "2026-02-28T23:00", "2026-03-31T22:00"]),
])
func cronFiresInParis(line: String, start: String, expected: [String]) throws {
    #expect(try firings(Schedule(cron: line), after: start, in: place("Europe/Paris"), count: 3) == expected)
}

@Test(arguments: [
    "", "* * * * * *", "60 * * * *", "*/0 * * * *", "*/61 * * * *", "0 */25 * * *", "5-1 * * * *", "0 0 0 * *",
    "0 0 30 feb *", "0 0 * 13 *", "0 0 * * 8", "1,,2 * * * *", "-1 * * * *", "0 0 * * funday",
])
func impossibleCronIsRefused(line: String) { #expect(throws: TypeMismatch.self) { try Schedule(cron: line) } }

@Test func daysAreLocalWeekdays() throws {
    let schedule = try Schedule(at: "00:30", weekdays: [0, 4])
    #expect(
        try firings(schedule, after: "2026-06-01T00:00Z", in: place("Pacific/Auckland"), count: 2) == [
            "2026-06-04T12:30", "2026-06-07T12:30",
        ])
}

/// The times were computed with the Python library astral.
@Test(arguments: [
    ("Europe/Amsterdam", 52.37, 4.9, "2026-06-21", "05:18:23", "22:06:02"),
    ("Europe/Amsterdam", 52.37, 4.9, "2026-12-21", "08:48:30", "16:28:25"),
    ("Australia/Sydney", -33.87, 151.21, "2026-01-10", "05:55:07", "20:09:36"),
    ("America/Guayaquil", -0.18, -78.47, "2026-03-20", "06:18:09", "18:24:19"),
    ("America/Anchorage", 61.22, -149.9, "2026-11-01", "08:28:40", "16:56:35"),
    ("Pacific/Kiritimati", 1.87, -157.43, "2026-08-01", "06:30:21", "18:41:51"),
])
func theSunRisesAndSetsOnTime(zone: String, north: Double, east: Double, day: String, rise: String, set: String) throws
{
    let place = try place(zone, north, east)
    for (event, time) in [(SunEvent.sunrise, rise), (.sunset, set)] {
        let expected = try #require(place.zone.parse("\(day) \(time)"))
        let found = try #require(place.time(of: event, onDayOf: expected))
        #expect(abs((found - expected).seconds) < 60, "\(event)")
    }
}

@Test func withNoSunsetNothingFires() throws {
    let tromso = try place("Europe/Oslo", 69.65, 18.96)
    let summer = try firings(Schedule(at: "sunset"), after: "2026-06-01T00:00Z", in: tromso, count: 1)
    let winter = try firings(Schedule(at: "sunrise"), after: "2026-12-01T00:00Z", in: tromso, count: 1)
    #expect(summer.first?.hasPrefix("2026-07-2") == true && winter.first?.hasPrefix("2027-01-1") == true)
}

@Test func aSunsetAfterMidnightBelongsToTheDayBefore() throws {
    let friday = try Schedule(at: "sunset", weekdays: [4])
    let times = try firings(
        friday, after: "2026-06-18T00:00Z", in: place("Atlantic/Reykjavik", 64.15, -21.94), count: 1)
    #expect(times.first?.hasPrefix("2026-06-20T00:0") == true)
}

/// Day and night never overlap or leave a gap, and agree with the sun's height, polar nights and days included.
@Test(arguments: [
    ("Europe/Oslo", 69.65, 18.96), ("Arctic/Longyearbyen", 78.22, 15.63), ("Antarctica/McMurdo", -77.85, 166.67),
    ("Pacific/Kiritimati", 1.87, -157.43), ("Asia/Shanghai", 39.47, 75.99), ("UTC", 90, 0),
])
func dayAndNightTileTheYear(zone: String, latitude: Double, longitude: Double) throws {
    let (day, night) = (try expression("sun.up"), try expression("between(sunset, sunrise)"))
    var scope = SampleScope(place: try place(zone, latitude, longitude))
    for _ in 0..<500 {
        scope.now = scope.now + .seconds(63_103)
        let (isDay, height) = (day.evaluate(in: scope), try #require(scope.place.sunElevation(at: scope.now)))
        try #require(isDay.bool.map { !$0 } == night.evaluate(in: scope).bool, "at \(scope.now)")
        if abs(height + 0.833) > 0.5 { try #require(isDay == .bool(height > -0.833), "at \(scope.now)") }
    }
}
