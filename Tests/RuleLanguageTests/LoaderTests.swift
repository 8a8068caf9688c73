import DriverKit
import TestSupport
import Testing

@testable import RuleLanguage

private func device(_ text: String, shared: String = "{}") throws -> DeviceDefinition {
    try #require(home("drivers: \(shared)\ndevices: {it: \(text)}").devices.last)
}

private func firstSend(_ rule: Rule?) throws -> Step.Send {
    guard case .send(let send) = rule?.steps.first else { throw TestFailure("the rule sends nothing") }
    return send
}

@Test(arguments: ["off", "no", "10:00", "0000", "24.10", "1e3", "null", "~", "0x1F", "2026-06-01"])
func aScalarStaysAsWrittenWhereTextIsWanted(word: String) throws {
    let rules = try home("rules: {name: a, when: {every: 1h}, then: {send: say, to: lounge, with: {text: \(word)}}}")
    #expect(try firstSend(rules.rules.first).constantArguments["text"] == .text(word))
}

@Test func settingsComeFromTheDeviceThenTheDriverThenTheManifest() throws {
    #expect(try device("{driver: tank}").device.settings == ["port": 1883])
    let shared = "{tank: {topic: a, port: 1, simulate: YES, stale_after: 1 min}}"
    let tank = try device("{driver: tank, port: 2, label: Big tank}", shared: shared)
    #expect(tank.device.settings == ["topic": "a", "port": 2])
    #expect(tank.isSimulated && tank.staleAfter == .seconds(60) && tank.label == "Big tank")
    #expect(try device("{driver: tank}").staleAfter == .seconds(600))
    #expect(try device("{driver: tank, stale_after: never}").staleAfter == nil)
}

@Test func neighboursKeepTheirOwnDeclarations() throws {
    let written = ["{a: x, b: y}", "{a: x, b: y}", "{b: y, a: x}", "{b: y, a: [x]}", "{b: y, a: [!env x]}"]
    let devices = written.enumerated().map { "  d\($0): {driver: valve, parts: \($1)}\n" }
    #expect(
        try home("devices:\n" + devices.joined()).devices.suffix(5).map(\.device.settings["parts"].json) == [
            #"{"a":"x","b":"y"}"#, #"{"a":"x","b":"y"}"#, #"{"b":"y","a":"x"}"#, #"{"b":"y","a":["x"]}"#,
            #"{"b":"y","a":[null]}"#,
        ])
}

@Test func guardsAreLaidOverTheDefaultKeyByKey() throws {
    let limits = try #require(device("{driver: tank, guards: {pump: {max_on: 1m, min_off: 10m}}}").guards.first)
    #expect(limits.onlyIf?.source == "it.water_ok" && limits.maxOn == .seconds(60) && limits.minOff == .seconds(600))
    #expect(try device("{driver: tank, guards: {pump: {only_if: true}}}").guards.map(\.onlyIf?.source) == [nil])
    #expect(try device("{driver: tank, guards: {pump: none}}").guards.isEmpty)
}

@Test func anOwnerMakesADevicePrivateUntilItIsShared() throws {
    #expect(try device("{driver: chat}").sharing.members == nil)
    #expect(try device("{driver: chat, owner: anna}").sharing.members == [])
    #expect(try device("{driver: chat, owner: anna, shared: [bram]}").sharing.members == ["bram"])
    let open = try device("{driver: chat, owner: anna, shared: true, guests: true}").sharing
    #expect(open.owner == "anna" && open.members == nil && open.guests)
}

@Test func theHomeSectionMayBeSpreadOverDocuments() throws {
    let settings = try home(
        """
        home: {name: Attic, timezone: Asia/Tokyo, guest_networks: [10.0.0.0/8, "::1"], hosts: Latch.Example}
        ---
        home: {proxies: 127.0.0.1, tls: {certificate: /a.pem, key: b.pem}, retention: {journal: 3d}}
        """
    ).home
    #expect(settings.name == "Attic" && settings.place.zone.name == "Asia/Tokyo" && settings.hosts == ["latch.example"])
    #expect(settings.guestNetworks == ["10.0.0.0/8", "::1/128"] && settings.proxies == ["127.0.0.1/32"])
    #expect(settings.tls?.certificate == "/a.pem" && settings.tls?.key.hasPrefix("/") == true)
    #expect(settings.retention.journal == .seconds(3 * 86_400))
}

@Test func anchorsAndMergeKeysWork() throws {
    let tank = try home(
        """
        x-first: &first {driver: tank, topic: a, port: 1}
        x-second: &second {topic: b, label: L}
        devices: {it: {port: 2, <<: [*first, *second]}}
        """
    ).devices.last
    #expect(tank?.device.settings == ["topic": "a", "port": 2] && tank?.label == "L")
}

@Test func forEachMakesACopyWithItsOwnIdentity() throws {
    let rules = try home(
        """
        rules:
          name: "Water {{ item }}"
          id: water
          for_each: tanks
          while: item.soil < 30
          then: {send: pump, to: item, with: {on: true}}
        """
    ).rules
    #expect(rules.map(\.name) == ["Water tank", "Water spare"] && rules.map(\.key) == ["water[tank]", "water[spare]"])
    #expect(try rules.map { try firstSend($0).devices } == [["tank"], ["spare"]])
}

@Test func targetsKeepTheirWrittenOrder() throws {
    let rules = try home(
        """
        rules:
          name: a
          when: {event: message, from: lounge}
          then: {send: pump, to: ["{{ [x for x in tanks if not x.online] }}", tank], with: {on: false}}
        """)
    #expect(try firstSend(rules.rules.first).targets.evaluate(in: SampleScope()) == ["spare", "tank"])
}

@Test func groupsNestAndChannelsAreAGroup() throws {
    let groups = try home("groups: {all: [tanks, tank, channels]}").groups
    #expect(groups.last?.members == ["tank", "spare", "lounge"])
}

@Test func aTestHasEveryKindOfStep() throws {
    let test = try home(
        """
        home: {timezone: Europe/Amsterdam}
        scripts: {greet: {params: {who: {type: text, initial: you}}, do: []}}
        tests:
          name: t
          start: 2026-01-05 08:00
          steps:
            - {event: state, from: tank, with: {soil: 3, temp: null}}
            - {send: pump, to: tank, with: {on: ON}}
            - {run: greet}
            - wait: 5 min
            - expect: {send: say, to: lounge, with: {text: "{{ x }}"}, at: 2026-01-05 08:05}
        """
    ).tests[0]
    guard case .event(let event) = test.steps[0], case .send("pump", "tank", ["on": true]) = test.steps[1],
        case .run("greet", ["who": "you"]) = test.steps[2], case .wait(.seconds(300)) = test.steps[3],
        case .expect(let expected, _) = test.steps[4]
    else { throw TestFailure("\(test.steps)") }
    #expect(test.start.description == "2026-01-05T07:00:00Z" && event.fields == ["soil": 3, "temp": .unknown])
    #expect(expected[0].arguments == ["text": "{{ x }}"] && expected[0].at == test.start + .seconds(300))
}

private let everyStep = """
    home: {latitude: 1, longitude: 2}
    scripts:
      greet:
        params: {who: {type: text, initial: you}, level: {type: integer, min: 1, max: 9}, mood: [calm, loud]}
        do: {send: say, to: lounge, with: {text: "Hi {{ who }}"}, expires: 5m}
    rules:
      name: a
      when: {event: message, from: lounge}
      mode: single
      then:
        - let: {words: split(event.text), both: {a: tank.soil, b: 1m}}
        - {send: find, to: music, as: link}
        - {if: link.found, then: {wait: 1m}, else: {stop: nothing}}
        - {repeat: 3, until: tank.water_ok, do: {for_each: tanks, do: {send: pump, to: item, with: {on: false}}}}
        - wait_for:
            - {event: pressed, from: desk, where: event.led == 'on'}
            - {changed: music.volume, becomes: 3}
            - {at: sunset - 15m, days: [mon, fri]}
            - {cron: "*/5 * * * *"}
          timeout: 1h
          as: reply
        - {wait_until: tank.soil > 3, timeout: 1m, optional: true, else: {send: pause, to: music}}
        - {run: greet, with: {level: 2, mood: calm}}
    """

@Test func everyStepSurvivesBeingSaved() throws {
    let steps = try home(everyStep).rules[0].steps
    let restored = try #require([Step](saved: try Value(json: steps.saved.jsonBytes)))
    #expect(steps.count == 7 && restored.saved == steps.saved)
    #expect(String(reflecting: restored) == String(reflecting: steps))
}

@Test func damagedSavedStepsAreRefusedWithoutATrap() throws {
    let tokens = try #require(home(everyStep).rules[0].steps.saved.list)
    for index in tokens.indices {
        #expect([Step](saved: .list(Array(tokens[..<index]))) == nil)
        var damaged = tokens
        damaged[index] = [-1, 1e18, "binary", .unknown][index % 4]
        _ = [Step](saved: .list(damaged))
    }
    #expect([Step](saved: .list([2] + tokens.dropFirst())) == nil)
}

/// A new value here would make an upgrade end every active rule as edited.
@Test func theFingerprintNeverChanges() throws {
    let fingerprint = try home(everyStep).rules[0].fingerprint
    #expect(fingerprint == "3662dab5e836cd88")
}

@Test func onlyBehaviourCountsInAFingerprint() throws {
    func print(_ name: String, _ condition: String, _ hold: String) throws -> String {
        try home("rules: {name: \(name), while: \(condition), for: \(hold), then: []}").rules[0].fingerprint
    }
    let original = try print("a", "tank.soil < 35", "5m")
    #expect(try print("b", "(tank.soil<35.0)", "300s") == original)
    #expect(try print("a", "tank.soil < 36", "5m") != original && print("a", "tank.soil < 35", "6m") != original)
}

@Test(arguments: ["tank.soil", "avg_over(tank.soil, 1h)", "now.hour"])
func anAlertReadsOnlyItsOwnValue(other: String) {
    let declared = DriverDefinition(
        manifest: DriverManifest(name: "gauge", summary: "", device: DeviceManifest()),
        describe: { _, _ in
            var level = Field("level", .number)
            level.alert = "value > \(other)"
            return DeviceManifest(state: [level])
        }, address: { .text($0.name) }, predict: { _, _, _ in .success(Prediction(events: [])) },
        makeSession: { _ in fatalError("the loader never connects") })
    let file = SourceFile(path: "home.yaml", text: "devices: {cistern: {driver: gauge}}")
    let faults = Loader(drivers: Sample.drivers + [declared]).load([Sample.devices, file]).diagnostics.map(\.message)
    #expect(faults == ["the alert of 'level' is faulty: an alert can read only 'value' and constants"])
}
