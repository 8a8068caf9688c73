import DriverKit
import RuleLanguage
import Testing

@testable import Proving

struct SliceTests {
    private static let lampIsOff = "promises: [{name: P, never: is_on(lamp.power)}]"

    /// The slice of a home whose one rule switches the lamp on.
    private func slice(when trigger: String = "{event: press, from: probe}", _ keys: String, first: String = "")
        throws -> Slice
    {
        let rule = "{name: A, when: \(trigger), \(keys), then: [\(first)\(switchOn("lamp"))]}"
        return try SmallHome("computed: {twice: probe.level * 2}\nrules: [\(rule)]\n\(Self.lampIsOff)").slice
    }

    private func tried(_ field: String, in slice: Slice) -> [Value] {
        slice.environment.inputs { _ in .unknown }.compactMap { input in
            guard case .event(let event) = input.step, event.from == "probe" else { return nil }
            return event.fields[field]
        }.filter(\.isKnown).distinct
    }

    @Test(arguments: [("", false), (", stale_after: 1m", true)])
    func anEmptyReportIsTriedOnlyWhereSilenceMatters(settings: String, isTried: Bool) throws {
        let home = try SmallHome(
            """
            devices: {probe: {driver: probe\(settings)}, lamp: {driver: relay}}
            rules: {name: A, while: probe.wet, then: \(switchOn("lamp"))}
            \(Self.lampIsOff)
            """)
        let inputs = home.slice.environment.inputs { _ in .unknown }
        let hasEmptyReport = inputs.contains {
            if case .event(let event) = $0.step { event.fields.isEmpty } else { false }
        }
        #expect(hasEmptyReport == isTried)
    }

    @Test func takesWhatCanBearOnThePromiseByField() throws {
        let slice = try SmallHome(
            """
            scripts:
              rest: {do: {send: set, to: house, with: {busy: false}}}
              bump: {do: {send: set, to: house, with: {count: 1}}}
            rules:
              - {name: Counts, when: {event: press, from: other}, then: {send: set, to: house, with: {count: 2}}}
              - name: Lamp
                while: house.busy
                then: [\(switchOn("lamp")), {send: say, to: pump, with: {text: "{{ other.level }} and {{ house.count }}"}}]
              - {name: Talks, when: {event: press, from: other}, then: {send: say, to: pump, with: {text: hello}}}
              - {name: Aux, when: {event: press, from: other}, then: \(switchOn("lamp", "aux"))}
              - {name: Busy, when: {event: press, from: probe}, then: {send: set, to: house, with: {busy: true}}}
              - {name: Bans, when: {changed: house.away}, then: {disable: Busy}}
            \(Self.lampIsOff)
            """
        ).slice
        #expect(slice.ruleSet.rules.map(\.name) == ["Lamp", "Busy", "Bans"])
        #expect(slice.ruleSet.scripts.map(\.name) == ["rest"])
        #expect(slice.ruleSet.devices.map(\.name) == ["probe", "lamp", "pump", "house"])
        #expect(slice.environment.outages.map(\.device) == ["probe"])
        #expect(slice.drivenFields.map(\.description) == ["house.busy", "lamp.power"])
        #expect(slice.doubts == [])
        #expect(slice.assumptions.contains("only rules change house.busy, lamp.power"))
    }

    @Test(arguments: [
        ("never: is_on(lamp.power)", false), ("never: is_on(lamp.power), despite: {slow: {lamp: 1s}}", true),
        ("never: is_on(lamp.power) and lamp.online", true), ("never: {event: failed, from: lamp}", true),
        ("never: {event: status, from: lamp}", true),
    ])
    func takesAllSendersToADeviceWhoseOutboxMatters(promise: String, isShared: Bool) throws {
        let slice = try SmallHome(
            """
            rules:
              - {name: Power, when: {event: press, from: probe}, then: \(switchOn("lamp"))}
              - {name: Aux, when: {event: press, from: other}, then: \(switchOn("lamp", "aux"))}
            promises: [{name: P, \(promise)}]
            """
        ).slice
        #expect(slice.ruleSet.rules.map(\.name) == (isShared ? ["Power", "Aux"] : ["Power"]))
    }

    @Test func aComputedTargetCountsAsEveryCandidate() throws {
        let slice = try SmallHome(
            """
            rules:
              - {name: Either, when: {event: press, from: probe}, then: {send: power, to: "{{ lamp if house.away else pump }}", with: {on: true}}}
              - {name: Pump, when: {event: press, from: probe}, then: {for_each: [pump], do: {send: power, to: item, with: {on: true}}}}
            \(Self.lampIsOff)
            """
        ).slice
        #expect(slice.ruleSet.rules.map(\.name) == ["Either"])
    }

    @Test(arguments: [
        ("probe.level > 5", [6, 4] as [Value]), ("probe.level > 5 and probe.level < 5.2", [6, 4, 5.1]),
        ("probe.level * 1.8 + 32 >= 77", [26, 24]), ("twice == 7", [4, 3.5]), ("10 - probe.level < 3", [8, 6]),
        ("probe.level in [1, 2]", [2, 3, 1]), ("known(probe.level)", [1]), ("default(probe.level, 9) > 5", [6, 4]),
        ("probe.level > (3 if house.away else 8)", [4, 9, 2]),
    ])
    func aNumberIsTriedOnceForEachOutcome(condition: String, values: [Value]) throws {
        let slice = try slice("if: \"\(condition)\"")
        #expect(Set(tried("level", in: slice)) == Set(values))
        #expect(slice.doubts == [])
    }

    @Test func roundingHidesNoOutcome() throws {
        let slice = try slice("if: probe.level * 3 >= 1 and probe.level < 0.33333333333333337")
        let narrow = tried("level", in: slice).compactMap(\.number).filter { $0 * 3 >= 1 && $0 < 0.33333333333333337 }
        #expect(narrow.count == 1)
    }

    @Test func whatIsHeardChangingHasTwoValuesForEachOutcome() throws {
        let slice = try slice(when: "{changed: probe.level}", "if: event.new > 5")
        #expect(tried("level", in: slice).count == 4)
        #expect(tried("level", in: slice).count { $0.number ?? 0 > 5 } == 2)
        #expect(slice.doubts == [])
    }

    @Test func textIsTriedAsEachConstantAndOneOther() throws {
        let slice = try slice("if: \"event.word in ['up', 'down'] or event.word == 'stop'\"")
        #expect(Set(tried("word", in: slice)) == ["up", "down", "stop", "something"])
        #expect(slice.doubts == [])
    }

    @Test func aValueIsFollowedThroughVariablesAndSets() throws {
        let first = "{let: {n: event.n + 1}}, {send: set, to: house, with: {count: \"{{ n }}\"}}, "
        let slice = try slice("if: house.count > 10", first: first)
        #expect(Set(tried("n", in: slice)) == [10, 8])
        #expect(slice.doubts == [])
    }

    @Test func anArgumentsRangeIsATest() throws {
        let slice = try slice("mode: single", first: "{send: dial, to: pump, with: {dial: \"{{ event.n }}\"}}, ")
        #expect(tried("n", in: slice).compactMap(\.number).sorted() == [-1, 1, 101])
        #expect(slice.doubts == [])
    }

    @Test(arguments: [
        ("if: probe.level > other.level + 2", "", "probe.level tried at"),
        ("if: round(probe.level) == 3", "", "probe.level tried at"),
        ("if: probe.level % 2 == 1", "", "probe.level tried at"),
        ("if: 10 / probe.level > 1", "", "probe.level tried at"),
        ("if: \"contains(event.word, 'go')\"", "", "probe.word tried at"),
        ("if: \"event.word > 'm'\"", "", "probe.word tried at"),
        ("per: event.word", "", "probe.word tried at"),
        ("if: \"pick([true, false])\"", "", "'pick' is tried with one draw"),
        ("if: \"avg_over(probe.level, 1h) > 5\"", "", "is tried only with steady values"),
        ("if: used(lamp.power) < 1h", "", "used(lamp.power) is not followed"),
        ("if: age(probe.wet) * 2 > 1m", "", "other than in a comparison with a constant"),
        ("if: sun.up", "", "solstices"), ("if: now.month == 3", "", "solstices"),
        ("cooldown: \"{{ probe.level * 1s }}\"", "", "follows state"),
        ("mode: single", "{wait: 50ms}, ", "a duration is under 100ms"),
        ("mode: single", "{wait: \"{{ event.n * 1s }}\"}, ", "may be of any length"),
        (
            "mode: single", "{send: say, to: pump, with: {text: hi}, as: r}, {if: r.length > 1, then: {stop: long}}, ",
            "answer"
        ),
    ])
    func saysWhyItIsNotExact(keys: String, first: String, reason: String) throws {
        let doubts = try slice(keys, first: first).doubts
        #expect(doubts.contains { $0.includes(reason) }, "\(doubts)")
    }

    @Test func whatIsOnlyShownIsNotFollowed() throws {
        let say = "{send: say, to: pump, with: {text: \"{{ now.time }}: {{ round(probe.level) }}\"}}, "
        for step in [say, "{send: say, to: pump, with: {text: \"It is {{ now.time }}\"}}, "] {
            let slice = try slice("mode: single", first: step)
            #expect(tried("level", in: slice) == [])
            #expect(slice.doubts == [])
        }
    }

    @Test func anArgumentIsReadAsItsParametersType() throws {
        let slice = try SmallHome(
            """
            scripts:
              fresh: {params: {limit: duration}, do: {if: age(probe.wet) >= limit, then: {stop: too old}}}
            rules:
              - name: A
                when: {event: press, from: probe}
                then: [{run: fresh, with: {limit: "{{ 3 if house.away else 4 }}m"}}, \(switchOn("lamp"))]
            \(Self.lampIsOff)
            """
        ).slice
        let marks = slice.relevance.ageMarks[StateReference(device: "probe", field: "wet")] ?? []
        #expect(marks == [.seconds(180), .seconds(240)])
    }

    @Test func aCopyThatIsHeardChangingIsNotExact() throws {
        let slice = try SmallHome(
            """
            rules:
              - {name: Copy, when: {event: press, from: probe}, then: {send: set, to: house, with: {count: "{{ event.n }}"}}}
              - {name: Lamp, when: {changed: house.count}, then: \(switchOn("lamp"))}
            \(Self.lampIsOff)
            """
        ).slice
        #expect(slice.doubts.contains { $0.hasPrefix("probe.n tried at") })
    }

    @Test(arguments: [
        ("{at: \"07:00\"}", "between(06:00, 22:00)", 3), ("{cron: \"*/5 * * * *\"}", "true", 1),
        ("{at: \"07:00\", days: [mon, tue]}", "true", 2), ("{event: press, from: probe}", "now.hour >= 22", 2),
        ("{event: press, from: probe}", "now.weekday == 'sun' and house.away", 2),
    ])
    func theCalendarIsCutOnlyWhereSomethingChanges(trigger: String, condition: String, segments: Int) throws {
        let slice = try slice(when: trigger, condition == "true" ? "mode: single" : "if: \"\(condition)\"")
        #expect(slice.calendar.segments.count == segments)
        #expect(slice.doubts == [])
    }
}
