import DriverKit
import Testing

/// What each preset sends and reads, on a real broker.
@Suite struct FamilyTests {
    private static let everything: Fields = ["brightness": 50, "kelvin": 2500, "color": "#FF8000", "transition": "2s"]

    private func play(_ conversations: Conversation...) async throws {
        let bench = try await Bench()
        for conversation in conversations { try await conversation.play(on: bench) }
    }

    @Test func zigbee2MQTT() async throws {
        func set(_ payload: String) -> [String] { ["z/a/set \(payload)"] }
        try await play(
            Conversation(
                "zigbee2mqtt_light", "z/a", [:],
                [
                    .sends(
                        "light", Self.everything,
                        set(
                            ##"{"state":"ON","brightness":127,"color_temp":400,"color":{"hex":"#ff8000"},"transition":2}"##
                        )
                    ),
                    .sends("light", ["brightness": 0], set(#"{"state":"OFF"}"#)),
                    .sends("dim", ["by": -10], set(#"{"state":"ON","brightness_step":-25}"#)),
                    .sends("toggle", [:], set(#"{"state":"TOGGLE"}"#)),
                    .hears("z/a", ["brightness": 1, "color_temp": 370], ["brightness": 1, "kelvin": 2703]),
                    .hears("z/a", ["brightness": 255, "color_temp": 65535], ["brightness": 100, "kelvin": .unknown]),
                    .hears("z/a", ["color": ["x": 0.64, "y": 0.33]], ["color": "#ff0000"]),
                    .hears("z/a", ["color": ["hue": 180, "saturation": 100]], ["color": "#00ffff"]),
                ]),
            Conversation(
                "zigbee2mqtt_switch", "z/a", ["channel": "2"],
                [
                    .sends("power", ["on": true], set(#"{"state_l2":"ON"}"#)),
                    .hears(
                        "z/a", ["state_l1": "ON", "state_l2": "OFF", "energy_l2": 1.5], ["power": false, "kwh": 1.5]),
                ]),
            Conversation(
                "zigbee2mqtt_switch", "z/a", ["channel": "left"],
                [.sends("toggle", [:], set(#"{"state_left":"TOGGLE"}"#))]),
            Conversation(
                "zigbee2mqtt_cover", "z/a", [:],
                [
                    .sends("close", [:], set(#"{"state":"CLOSE"}"#)),
                    .sends("move", ["position": 30], set(#"{"position":30}"#)),
                    .hears("z/a", ["state": "OPEN", "position": 70], ["position": 70]),
                ]),
            Conversation(
                "zigbee2mqtt_thermostat", "z/a", [:],
                [
                    .sends(
                        "set_target", ["target": 20.5],
                        set(#"{"occupied_heating_setpoint":20.5,"current_heating_setpoint":20.5}"#)),
                    .sends("set_mode", ["mode": "off"], set(#"{"system_mode":"off"}"#)),
                    .hears(
                        "z/a", ["local_temperature": 19, "current_heating_setpoint": 21, "running_state": "heat"],
                        ["temperature": 19, "target": 21, "heating": true]),
                ]),
            Conversation(
                "zigbee2mqtt_lock", "z/a", [:],
                [
                    .sends("unlock", [:], set(#"{"state":"UNLOCK"}"#)),
                    .hears("z/a", ["state": "LOCK", "lock_state": "not_fully_locked"], ["locked": false]),
                    .hears("z/a", ["state": "LOCK"], ["locked": true]),
                ]),
            Conversation(
                "zigbee2mqtt_fan", "z/a", [:],
                [
                    .sends("set_speed", ["speed": 10], set(#"{"fan_mode":"low"}"#)),
                    .hears("z/a", ["fan_state": "ON", "fan_mode": "medium"], ["power": true, "speed": 67]),
                    .sends("toggle", [:], set(#"{"fan_state":"OFF"}"#)),
                ]),
            Conversation(
                "zigbee2mqtt_sensor", "z/a", [:],
                [.hears("z/a", ["illuminance": 10001, "illuminance_lux": 10], ["illuminance": 10])]),
            Conversation("zigbee2mqtt_remote", "z/a", [:], [.action("z/a", ["action": "double"], "double")]))
    }

    @Test func tasmota() async throws {
        try await play(
            Conversation(
                "tasmota_light", "a", [:],
                [
                    .sends(
                        "light", Self.everything,
                        [
                            "cmnd/a/Speed2 4", "cmnd/a/Dimmer 50", "cmnd/a/CT 400", "cmnd/a/Color2 #ff8000",
                            "cmnd/a/POWER ON",
                        ]
                    ),
                    .hears(
                        "stat/a/RESULT", ["POWER": "ON", "Dimmer": 40, "HSBColor": "120,100,40", "CT": 250],
                        ["power": true, "brightness": 40, "kelvin": 4000, "color": "#00ff00"]),
                    .sends("dim", ["by": 15], ["cmnd/a/Dimmer 55", "cmnd/a/POWER ON"]),
                ]),
            Conversation(
                "tasmota_switch", "a", [:],
                [
                    .hears("stat/a/RESULT", ["POWER": "ON"], ["power": true]),
                    .hears(
                        "tele/a/SENSOR", ["ENERGY": ["Total": 8.1, "Power": [412, 0]]], ["watts": 412, "kwh": 8.1]),
                ]),
            Conversation(
                "tasmota_switch", "a/%prefix%", ["channel": "2"],
                [
                    .sends("toggle", [:], ["a/cmnd/POWER2 TOGGLE"]),
                    .hears("a/tele/STATE", ["POWER1": "ON", "POWER2": "OFF"], ["power": false]),
                    .hears("a/tele/SENSOR", ["ENERGY": ["Total": 8.1, "Power": [412, 7]]], ["watts": 7]),
                ]),
            Conversation(
                "tasmota_cover", "a", [:],
                [
                    .sends("stop", [:], ["cmnd/a/ShutterStop1 "]),
                    .sends("move", ["position": 30], ["cmnd/a/ShutterPosition1 30"]),
                    .hears("stat/a/RESULT", ["Shutter1": ["Position": 30, "Direction": 0]], ["position": 30]),
                ]),
            Conversation(
                "tasmota_fan", "a", [:],
                [
                    .sends("set_speed", ["speed": 100], ["cmnd/a/FanSpeed 3"]),
                    .sends("power", ["on": false], ["cmnd/a/FanSpeed 0"]),
                    .hears("stat/a/RESULT", ["FanSpeed": 2], ["power": true, "speed": 67]),
                ]),
            Conversation(
                "tasmota_remote", "a", [:], [.action("stat/a/RESULT", ["Button1": ["Action": "HOLD"]], "HOLD")]))
    }

    @Test func esphome() async throws {
        try await play(
            Conversation(
                "esphome_light", "n/light/a", [:],
                [
                    .sends(
                        "light", Self.everything,
                        [
                            #"n/light/a/command {"state":"ON","brightness":128,"color_temp":400,"#
                                + #""color":{"r":255,"g":128,"b":0},"transition":2}"#
                        ]),
                    .hears(
                        "n/light/a/state", ["state": "OFF", "brightness": 255, "color": [:]],
                        ["power": false, "brightness": 100, "color": .unknown]),
                ]),
            Conversation(
                "esphome_cover", "n/cover/a", [:],
                [
                    .sends("open", [:], ["n/cover/a/command OPEN"]),
                    .sends("move", ["position": 5], ["n/cover/a/position/command 5"]),
                    .hears("n/cover/a/tilt/state", "40", ["tilt": 40]),
                ]),
            Conversation(
                "esphome_thermostat", "n/climate/a", [:],
                [
                    .sends("set_target", ["target": 19], ["n/climate/a/target_temperature/command 19"]),
                    .hears("n/climate/a/action/state", "idle", ["heating": false]),
                    .hears("n/climate/a/mode/state", "heat_cool", ["mode": "heat_cool"]),
                ]),
            Conversation(
                "esphome_lock", "n/lock/a", [:],
                [
                    .sends("lock", [:], ["n/lock/a/command LOCK"]),
                    .hears("n/lock/a/state", "LOCKED", ["locked": true]),
                    .hears("n/lock/a/state", "UNKNOWN", ["locked": .unknown]),
                    .hears("n/lock/a/state", "JAMMED", ["locked": .unknown]),
                ]),
            Conversation(
                "esphome_fan", "n/fan/a", [:],
                [.sends("set_speed", ["speed": 40], ["n/fan/a/speed_level/command 40", "n/fan/a/command ON"])]),
            Conversation(
                "esphome_sensor", "n/sensor/a", ["has": "temperature"],
                [.hears("n/sensor/a/state", "4.5", ["temperature": 4.5])]),
            Conversation(
                "esphome_binary_sensor", "n/binary_sensor/a", ["has": ["value", "contact"]],
                [.hears("n/binary_sensor/a/state", "ON", ["value": true, "contact": false])]),
            Conversation("esphome_remote", "n/event/a", [:], [.action("n/event/a/state", ["event_type": "tap"], "tap")])
        )
    }

    @Test func shelly() async throws {
        let pushes: Value = [
            ["component": "input:0", "event": "btn_down"], ["component": "input:1", "event": "btn_up"],
            ["component": "input:1", "event": "config_changed"], ["component": "input:1", "event": "long_push"],
        ]
        let presses: [Value] = [
            ["event": "L", "event_cnt": 6], ["event": "S", "event_cnt": 7], ["event": "S", "event_cnt": 7],
            ["event": "", "event_cnt": 0], ["event": "SS", "event_cnt": 1],
        ]
        let valve: Value = ["thermostats": [["target_t": ["value": 21], "tmp": ["value": 18.4]]], "bat": ["value": 9]]
        try await play(
            Conversation(
                "shelly_switch", "a", ["channel": "1"],
                [
                    .sends("toggle", [:], ["a/command/switch:1 toggle"]),
                    .hears("a/events/rpc", ["params": ["switch:0": ["output": true]]], [:]),
                    .hears("a/events/rpc", ["params": ["switch:1": ["aenergy": ["total": 1234.5]]]], ["kwh": 1.2345]),
                ]),
            Conversation(
                "shelly_light", "a", [:],
                [
                    .sends(
                        "light", ["brightness": 20],
                        [
                            #"a/rpc {"id":1,"src":"latch","method":"Light.Set","params":{"id":0,"on":true,"brightness":20}}"#
                        ]
                    ),
                    .hears("a/status/light:0", ["output": true, "brightness": 20], ["power": true, "brightness": 20]),
                ]),
            Conversation(
                "shelly_cover", "a", [:],
                [
                    .sends("move", ["position": 70], ["a/command/cover:0 pos,70"]),
                    .hears("a/status/cover:0", ["state": "stopped", "current_pos": 70], ["position": 70]),
                ]),
            Conversation(
                "shelly_remote", "a", ["channel": "1"],
                [.actions("a/events/rpc", [["params": ["events": pushes]]], ["btn_up", "long_push"])]),
            Conversation(
                "shelly_thermostat", "a", [:],
                [
                    .sends(
                        "set_target", ["target": 20.5],
                        [
                            #"a/rpc {"id":1,"src":"latch","method":"Thermostat.SetConfig","#
                                + #""params":{"id":0,"config":{"target_C":20.5}}}"#
                        ]),
                    .sends(
                        "set_mode", ["mode": "off"],
                        [
                            #"a/rpc {"id":1,"src":"latch","method":"Thermostat.SetConfig","#
                                + #""params":{"id":0,"config":{"enable":false}}}"#
                        ]),
                    .hears("a/events/rpc", ["params": ["thermostat:0": ["enable": true]]], ["mode": "heat"]),
                    .hears(
                        "a/status/thermostat:0", ["target_C": 20.5, "current_C": 19, "output": true],
                        ["temperature": 19, "target": 20.5, "heating": true]),
                ]),
            Conversation(
                "shelly_gen1_thermostat", "a", [:],
                [
                    .sends("set_target", ["target": 21], ["shellies/a/thermostat/0/command/target_t 21"]),
                    .hears("shellies/a/info", valve, ["temperature": 18.4, "target": 21]),
                ]),
            Conversation("shelly_gen1_remote", "a", [:], [.actions("shellies/a/input_event/0", presses, ["S", "SS"])]),
            Conversation(
                "shelly_gen1_remote", "a", ["events": ["action": ["counter": ""]]],
                [.actions("shellies/a/input_event/0", [presses[0], presses[3], presses[1]], ["L", "S"])]),
            Conversation(
                "shelly_gen1_switch", "a", [:], [.hears("shellies/a/relay/0", "overpower", ["power": false])]),
            Conversation(
                "shelly_gen1_light", "a", [:],
                [
                    .sends(
                        "light", ["transition": "1.5s"], [#"shellies/a/light/0/set {"turn":"on","transition":1500}"#]),
                    .hears("shellies/a/light/0", "off", ["power": false]),
                    .hears(
                        "shellies/a/light/0/status", ["ison": true, "brightness": 9], ["power": true, "brightness": 9]),
                ]),
            Conversation(
                "shelly_gen1_cover", "a", [:],
                [
                    .sends("move", ["position": 70], ["shellies/a/roller/0/command/pos 70"]),
                    .hears("shellies/a/roller/0/pos", "-1", ["position": .unknown]),
                ]),
            Conversation(
                "shelly_gen1_sensor", "a", ["has": ["contact", "vibration"]],
                [
                    .hears("shellies/a/sensor/state", "close", ["contact": true]),
                    .hears("shellies/a/sensor/vibration", "1", ["vibration": true]),
                ]))
    }
}
