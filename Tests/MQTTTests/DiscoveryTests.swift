import DriverKit
import TestSupport
import Testing

@testable import MQTTPlugin

private func find(_ announcements: KeyValuePairs<String, Value>, all: Bool = false) throws -> Findings {
    var heard = Announcements()
    for (topic, payload) in announcements { heard.add(.init(topic, payload.payload)) }
    return try heard.findings(includesAll: all)
}

extension FoundDevice {
    private func compiled() throws -> MQTTDevice {
        let own = Fields(distinct: settings.filter { MQTTDriver.manifest.settings[$0.name] != nil })
        return try DriverDefinition(MQTTDriver.self).configure(Device(name: "it", settings: own)).mqtt
    }

    private func events(_ topic: String, _ payload: Value) throws -> [Event] {
        var past = MQTTDevice.Past()
        let reading = try compiled().read(DevicePayload(payload.payload), on: topic, from: "it", past: &past)
        #expect(reading.fault == nil)
        return reading.events
    }

    /// The state that a publication sets.
    fileprivate func reads(_ topic: String, _ payload: Value) throws -> Value {
        let message = try events(topic, payload).first { $0.name == "message" }
        return Value.map(message?.fields ?? [:]).without(["topic", "text"])
    }

    fileprivate func fires(_ topic: String, _ payload: Value) throws -> [String] {
        try events(topic, payload).map(\.name).filter { $0 != "message" }
    }

    /// Each publication as its topic and payload.
    fileprivate func sends(_ message: String, _ arguments: Fields = [:]) throws -> [String] {
        try compiled().prepare(Message(message, arguments), state: [:]).command.publications.map {
            "\($0.topic) \(String(decoding: $0.payload, as: UTF8.self))"
        }
    }

    fileprivate func switchTurnedOn(by message: String) throws -> String? {
        try compiled().manifest.message(message)?.switchesOn
    }
}

@Suite struct ZigbeeDiscoveryTests {
    private func expose(_ type: Value, _ property: Value, access: Value = 1, _ more: Fields = [:]) -> Value {
        .map((["type": type, "name": property, "property": property, "access": access] as Fields).merging(more))
    }

    private func relay(_ endpoint: String) -> Value {
        let state = expose("binary", "state_\(endpoint)", access: 7, ["value_on": "ON", "value_off": "OFF"])
        return ["type": "switch", "endpoint": .text(endpoint), "features": [state]]
    }

    private func list(_ exposes: Value) -> Value {
        [["ieee_address": "0x1", "friendly_name": "It", "definition": ["exposes": exposes]]]
    }

    @Test func eachEndpointIsADeviceAndTheFirstHasTheMeter() throws {
        let meter = expose("numeric", "power", ["unit": "W", "category": "diagnostic"])
        let devices = try find(["z/2/bridge/devices": list([relay("l1"), relay("l2"), meter])]).devices
        try #require(devices.map(\.id) == ["0x1", "0x1/switch/l2"])
        let report: Value = ["state_l1": "ON", "state_l2": "OFF", "power": 12]
        #expect(try devices[0].reads("z/2/It", report) == ["power": true, "watts": 12])
        #expect(try devices[1].reads("z/2/It", report) == ["power": false])
        #expect(try devices[1].sends("power", ["on": true]) == [#"z/2/It/set {"state_l2":"ON"}"#])
    }

    @Test func settingsComeOnlyWithAllAndACountdownIsUnderTheGuard() throws {
        let childLock = expose("binary", "child_lock", access: 3, ["value_on": "LOCK", "value_off": "UNLOCK"])
        let contact = expose("binary", "contact", ["value_on": false, "value_off": true])
        let announced = list([
            relay("l1"), ["type": "lock", "features": [childLock]], expose("numeric", "countdown", access: 2), contact,
        ])
        let report: Value = ["contact": true, "child_lock": "LOCK"]
        let plain = try #require(find(["z/bridge/devices": announced]).devices.first)
        #expect(try plain.reads("z/It", report) == ["contact": true])
        let full = try #require(find(["z/bridge/devices": announced], all: true).devices.first)
        #expect(try full.reads("z/It", report) == ["contact": true, "child_lock": true])
        #expect(try full.sends("set_child_lock", ["child_lock": false]) == [#"z/It/set {"child_lock":"UNLOCK"}"#])
        #expect(try full.switchTurnedOn(by: "set_countdown") == "power")
    }

    @Test func aGroupIsWhatItsMembersAre() throws {
        let groups: Value = [
            ["id": 1, "friendly_name": "Relays", "members": [["ieee_address": "0x1"]]],
            ["id": 2, "friendly_name": "Flag", "members": []],
        ]
        let findings = try find(["z/bridge/devices": list([relay("l1")]), "z/bridge/groups": groups])
        #expect(try findings.devices.last?.sends("power", ["on": false]) == [#"z/Relays/set {"state":"OFF"}"#])
        #expect(findings.omissions == [Omission("z/bridge/groups, Flag", reason: "the group is empty")])
    }
}

@Suite struct SwellingAnnouncementTests {
    private let long = Value.text(String(repeating: "x", count: 500_000))

    @Test func aTasmotaTopicThatWouldFillTheMemoryIsLeftOut() throws {
        let full = Value.text(String(repeating: "%topic%", count: 50_000))
        let findings = try find(["tasmota/discovery/A1/config": ["t": long, "ft": full, "tp": ["a", "b", "c"]]])
        #expect(findings.omissions.map(\.reason) == ["its topic is over the limit of 4096 bytes"])
    }

    @Test func aCommandThatWouldFillTheMemoryIsLeftOut() throws {
        let template = Value.text(String(repeating: "{{value}}", count: 20_000))
        let button: Value = ["command_topic": "a", "command_template": template, "payload_press": long]
        let findings = try find(["homeassistant/button/a/config": button])
        #expect(findings.devices.isEmpty)
        #expect(findings.omissions.first?.reason.hasPrefix("its command_template has no counterpart") == true)
    }
}

@Suite struct TasmotaDiscoveryTests {
    private func board(_ keys: Fields, sensors: Value = [:]) throws -> [FoundDevice] {
        let usual: Fields = ["dn": "Tasmota", "t": "shed", "ft": "%prefix%/%topic%/", "tp": ["cmnd", "stat", "tele"]]
        return try find([
            "tasmota/discovery/A1B2C3D4E5F6/config": .map(usual.merging(keys)),
            "tasmota/discovery/A1B2C3D4E5F6/sensors": ["sn": sensors],
        ]).devices
    }

    @Test func relaysShuttersAndProbesAreToldApart() throws {
        let sample: Value = [
            "DS18B20-1": ["Id": "01", "Temperature": 50], "DS18B20-2": ["Temperature": 68],
            "ENERGY": ["Power": [1, 2, 3, 4]], "TempUnit": "F",
        ]
        let devices = try board(
            ["rl": [3, 3, 1, 1], "sho": [1], "fn": [.unknown, .unknown, "Pump"]], sensors: sample)
        try #require(devices.map(\.name) == ["shed", "Pump", "shed 4"])
        #expect(try devices[0].sends("move", ["position": 30]) == ["cmnd/shed/ShutterPosition1 70"])
        let readings = try devices[0].reads("tele/shed/SENSOR", sample)
        #expect(readings["ds18b20_1_temperature"] == 10 && readings["ds18b20_2_temperature"] == 20)
        #expect(try devices[1].reads("tele/shed/SENSOR", sample) == ["watts": 3])
        #expect(try devices[2].sends("power", ["on": true]) == ["cmnd/shed/POWER4 ON"])
    }

    @Test(arguments: [["cmnd", "stat", "tele"], ["do", "said", "told"]])
    func itsOwnLayoutAndWordsAreKept(prefixes: [String]) throws {
        let keys: Fields = [
            "rl": [1], "ft": "%topic%-%id%/%prefix%/", "tp": .list(prefixes.map(Value.text)), "state": ["UIT", "AAN"],
        ]
        let plug = try #require(board(keys).first)
        #expect(try plug.sends("power", ["on": false]) == ["shed-D4E5F6/\(prefixes[0])/POWER OFF"])
        #expect(try plug.reads("shed-D4E5F6/\(prefixes[1])/POWER", "AAN") == ["power": true])
    }
}

@Suite struct EntityDiscoveryTests {
    private func entity(_ component: String, _ keys: Fields) throws -> FoundDevice {
        let common: Fields = [
            "~": "n", "name": "It", "stat_t": "~/s", "cmd_t": "~/c", "dev": ["ids": "x", "name": "N"],
        ]
        let findings = try find(["homeassistant/\(component)/n/it/config": .map(common.merging(keys))])
        return try #require(findings.devices.first, "\(findings.omissions)")
    }

    @Test(arguments: [
        ("{{ value }}", "12.5", 12.5), ("{{value|float(0)|round(1)}}", "3", 3),
        ("{{ value_json.a['b c'][1] | is_defined }}", #"{"a": {"b c": [1, 2]}}"#, 2),
        ("{{- value_json.get('v', 0) / 10 - 1 -}}", #"{"v": 215}"#, 20.5),
        ("{{ ((float(value) + 1) * 4) | int }}", "1", 8), ("{{ {'low': 1, 'high': 9}[value] }}", "high", 9),
    ])
    func commonTemplatesAreTranslated(template: String, payload: String, expected: Double) throws {
        let sensor = try entity("sensor", ["val_tpl": .text(template), "unit_of_meas": "m"])
        #expect(try sensor.reads("n/s", .text(payload)) == ["it": .number(expected)])
    }

    @Test(arguments: [
        "{{ value | abs }}", "{{ value }} m", "{{ value_json.a + value_json.b }}", "{{ value / 0 }}", "{{ 'open",
        "{{ value | int(0, 16) }}", "{{ 'ON' if value else 'OFF' }}", "{{ 'ON' if value_json.a > 3 else 'OFF' }}",
        "{{ value_json.a[-1] }}", "{{ value ** 2 }}", "{{ value // 2 }}",
    ])
    func othersAreListedWithTheirTemplate(template: String) throws {
        let findings = try find(["homeassistant/sensor/a/config": ["stat_t": "s", "val_tpl": .text(template)]])
        #expect(findings.devices.isEmpty)
        #expect(findings.omissions.map { $0.reason.hasSuffix(template) } == [true])
    }

    @Test func sensorsGetStandardNamesUnitsAndSenses() throws {
        let probe = try entity("sensor", ["dev_cla": "temperature", "unit_of_meas": "°F", "exp_aft": 90])
        #expect(try probe.reads("n/s", "212") == ["temperature": 100])
        #expect(probe.settings["stale_after"] == .duration(.seconds(90)))
        let door = try entity("binary_sensor", ["dev_cla": "door", "val_tpl": "{{ 'ON' if value_json.o else 'OFF' }}"])
        #expect(try door.reads("n/s", ["o": true]) == ["contact": false])
        let motion = try entity("binary_sensor", ["off_dly": 30])
        #expect(try motion.fires("n/s", "ON") == ["it"])
        #expect(try motion.fires("n/s", "OFF") == [])
    }

    @Test func controlsBecomeStandardKinds() throws {
        let bulb = try entity("light", ["schema": "json", "sup_clrm": ["color_temp", "rgb"]])
        #expect(
            try bulb.sends("light", ["brightness": 20, "color": "#ff0000"])
                == [#"n/c {"state":"ON","brightness":51,"color":{"r":255,"g":0,"b":0}}"#])
        #expect(try bulb.reads("n/s", ["state": "OFF", "color_temp": 250]) == ["power": false, "kelvin": 4000])
        let dimmer = try entity("light", ["bri_cmd_t": "~/b", "bri_scl": 10, "pl_on": "go"])
        #expect(try dimmer.sends("light", ["brightness": 50]) == ["n/b 5", "n/c go"])

        let blind = try entity("cover", ["pos_t": "~/p", "set_pos_t": "~/m", "pos_open": 0, "pos_clsd": 200])
        #expect(try blind.reads("n/p", "50") == ["position": 75])
        #expect(try blind.sends("move", ["position": 75]) + blind.sends("stop") == ["n/m 50", "n/c STOP"])

        let template = "{% if value in ('6', '7') %}3{% else %}{{ value }}{% endif %}"
        let lock = try entity("lock", ["val_tpl": .text(template), "stat_locked": 1, "stat_unlocked": 3, "pl_unlk": 9])
        #expect(try ["1", "3", "7"].map { try lock.reads("n/s", $0)["locked"] } == [true, false, false])
        #expect(try lock.sends("unlock") == ["n/c 9"])

        let fan = try entity("fan", ["pct_cmd_t": "~/v", "spd_rng_max": 4, "cmd_tpl": #"{"fan": "{{ value }}"}"#])
        #expect(try fan.sends("set_speed", ["speed": 75]) == ["n/v 3"])
        #expect(try fan.sends("power", ["on": false]) == [#"n/c {"fan":"OFF"}"#])

        let heater = try entity("climate", ["temp_cmd_t": "~/t", "curr_temp_t": "~/now", "temp_unit": "F"])
        #expect(try heater.sends("set_target", ["target": 20]) == ["n/t 68"])
        #expect(try heater.reads("n/now", "50") == ["temperature": 10])
    }

    @Test func aDevicesComponentsInheritItsTopicsAndOneThatCannotBeExpressedSpoilsNoOther() throws {
        let components: Value = [
            "a": ["p": "sensor", "name": "Level", "val_tpl": "{{ value_json.l }}"], "b": ["p": "camera", "t": "pic"],
            "c": ["p": "number", "name": "Limit", "cmd_t": "lim", "val_tpl": "{{ value_json.m / 10 }}"],
            "d": ["p": "sensor", "name": "Signal", "ent_cat": "diagnostic"],
        ]
        let announced: Value = ["dev": ["ids": ["t"], "name": "Tank"], "stat_t": "s", "cmps": components]
        let tank = try #require(find(["homeassistant/device/t/config": announced]).devices.first)
        #expect(try tank.reads("s", ["l": 4, "m": 70]) == ["level": 4, "limit": 7])
        #expect(try tank.sends("set_limit", ["limit": 7]) == ["lim 7"])
        #expect(tank.omissions.map(\.subject) == ["homeassistant/device/t/config, b"])
    }
}
