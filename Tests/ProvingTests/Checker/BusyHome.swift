import DriverKit
import Engine
import RuleLanguage
import Simulation

/// A home that uses every part of the engine.
enum BusyHome {
    static func load() throws -> RuleSet {
        try SmallHome(
            """
            devices:
              probe: {driver: probe, stale_after: 1h}
              lamp: {driver: relay, guards: {power: {max_on: 1m, max_per_day: 1h}}}
              pump: {driver: relay}
              house: {driver: virtual, state: {busy: {type: bool, initial: false}, alarm: {type: time, initial: "07:00"}, gap: {type: duration, initial: 1h}}}
            computed: {twice: probe.level * 2}
            scripts:
              nested: {do: {repeat: 2, do: {for_each: [1, 2], do: {if: probe.wet, then: {wait: 1h}}}}}
              back: {do: {restore: scene}}
            rules:
              - {name: Nested, when: {event: press, from: probe}, cooldown: 1s, then: [{save: house, as: scene}, {run: nested}]}
              - {name: Pulse, when: {event: press, from: probe}, then: [\(switchOn("pump")), {wait: 1h}]}
              - name: Asks
                when: {event: press, from: probe}
                then: [{send: say, to: pump, with: {text: hi}, as: reply}, {wait_for: {event: press, from: probe}, timeout: 1h}]
              - {name: Listens, when: {event: press, from: probe}, then: {wait_for: {turns: house.busy}, timeout: 1h}}
              - {name: Holds, while: probe.wet, for: 1h, then: {notify: held}}
              - {name: Active, while: probe.wet, \("then: " + switchOn("lamp")), finally: \(switchOff("lamp"))}
              - name: Clocks
                when: [{at: "07:00"}, {every: 1h}, {at: "{{ house.alarm }}"}, {every: "{{ house.gap }}"}, {turns: probe.wet, for: 1h}]
                then: {notify: now}
              - {name: Loops, when: [{changed: house.busy}, {changed: probe.level}], then: {send: set, to: house, with: {busy: "{{ not house.busy }}"}}}
            promises: [{name: P, never: is_on(lamp.power)}]
            """
        ).home
    }

    /// Between them they have a value of each type that an engine stores.
    static func engines() throws -> [Engine] {
        let simulator = Simulator(try load(), start: Instant(milliseconds: 1_780_315_200_000), detail: .brief) { _ in }
        let press = RuleTest.Step.event(Event("press", from: "probe"))
        func reading(_ fields: Fields) -> RuleTest.Step { .event(Event("reading", from: "probe", fields: fields)) }
        let steps: [RuleTest.Step] = [
            reading(["wet": false, "level": 1]), reading(["wet": true, "level": 2]), .hold(device: "pump"), press,
            .wait(.seconds(2)), press, .hold(device: "lamp"), reading(["wet": false]), .deliver(device: "lamp"),
            .wait(.seconds(10)),
        ]
        return steps.map { step in
            simulator.take(step)
            return simulator.engine
        }
    }
}
