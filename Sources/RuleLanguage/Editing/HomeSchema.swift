import DriverKit

extension RuleSet {
    /// A JSON Schema (draft 7) for this home's files, with which editors complete its devices, events and messages.
    ///
    /// It never refuses what the loader takes. It cannot judge expressions, so it does not replace the check.
    public func schema(drivers: [DriverDefinition]) -> Value { HomeSchema(home: self, drivers: drivers).document }
}

private struct HomeSchema {
    let home: RuleSet
    let drivers: [DriverDefinition]
    /// Devices that have one manifest share one part of the schema.
    private let kinds: [(names: [String], manifest: DeviceManifest)]

    init(home: RuleSet, drivers: [DriverDefinition]) {
        self.home = home
        self.drivers = drivers
        let byManifest = Dictionary(grouping: home.devices, by: \.manifest)
        kinds = home.devices.map(\.manifest).distinct.map { (byManifest[$0, default: []].map(\.name), $0) }
    }

    var document: Value {
        let settings = drivers.map { ($0.name, deviceKeys(of: $0)) }
        let sections: Fields = [
            "home": Shape.of(.record(HomeSection.fields)),
            "drivers": Shape.object(Fields(settings)),
            "devices": Shape.map(of: device(settings)),
            "groups": Shape.map(of: Shape.oneOrMany(Shape.choice(deviceNames + home.groups.map(\.name)))),
            "values": Shape.map(of: true), "computed": Shape.map(of: computed),
            "rules": Shape.oneOrMany(rule), "scripts": Shape.map(of: script),
            "tests": Shape.oneOrMany(test), "promises": Shape.oneOrMany(promise),
        ]
        let head: Fields = [
            "$schema": "http://json-schema.org/draft-07/schema#", "title": "A Latch home",
            "patternProperties": ["^x-": true],
            "definitions": [
                "steps": Shape.oneOrMany(step), "triggers": Shape.oneOrMany(trigger), "message": message,
                "device": Shape.choice(deviceNames), "devices": devices,
            ],
        ]
        return .map(head.merging(Shape.object(Keys.file, sections).map ?? [:]))
    }

    private var computed: Value {
        [
            "if": ["type": "object"],
            "then": Shape.object(Keys.computed, ["unit": Shape.of(.text), "label": Shape.of(.text)]),
        ]
    }

    private var deviceNames: [String] { home.devices.map(\.name) }

    private func reference(_ name: String) -> Value { ["$ref": "#/definitions/\(name)"] }

    /// Devices, groups, and whatever starts from `item` or a value.
    private var devices: Value {
        let names = home.values.names + home.computed.all.map(\.name) + home.groups.map(\.name)
        let roots = (["item"] + names).joined(separator: "|")
        return Shape.oneOrMany(
            Shape.any(Shape.choice(deviceNames + home.groups.map(\.name)), Shape.text("^(\(roots))($|[.\\[])|\\{\\{")))
    }

    private func deviceKeys(of driver: DriverDefinition) -> Value {
        let limit = Shape.any(Shape.of(.duration), Shape.choice(["never"]), Shape.never)
        let limits = Shape.object(Keys.limits, ["max_on": limit, "min_off": limit, "max_per_day": limit])
        let core = Shape.properties(
            Keys.device,
            [
                "simulate": Shape.of(.bool), "guests": Shape.of(.bool), "stale_after": limit,
                "hidden": Shape.of(.bool), "keep_state": Shape.of(.bool), "off_expires": limit,
                "guards": Shape.map(of: Shape.any(limits, Shape.never)),
            ])
        // An editor sees the name after `!secret` as the value, whatever the setting's type.
        let settings = driver.manifest.settings.map { field in
            (field.name, Shape.described(Shape.any(Shape.of(field.type), Shape.text()), field.help))
        }
        return Shape.object(core.merging(Fields(settings)))
    }

    private func device(_ settings: [(String, Value)]) -> Value {
        [
            "type": "object", "properties": ["driver": Shape.choice(drivers.map(\.name))],
            "allOf": Shape.all(settings.map { Shape.when("driver", in: [$0], then: $1) }),
        ]
    }

    private var rule: Value {
        let duration = Shape.of(.duration)
        return Shape.object(
            Keys.rule,
            [
                "when": reference("triggers"), "then": reference("steps"), "finally": reference("steps"),
                "enabled": Shape.of(.bool), "mode": Shape.choice(WhenClause.Mode.allCases.map(\.rawValue)),
                "if_unknown": Shape.choice(["end", "keep"]), "cooldown": duration, "for": duration, "linger": duration,
                "again_after": duration,
            ])
    }

    private var script: Value {
        Shape.object(Keys.script, ["do": reference("steps"), "guests": Shape.of(.bool), "hidden": Shape.of(.bool)])
    }

    private var fieldNames: [String] {
        kinds.flatMap { names, manifest in
            names.flatMap { name in (manifest.state + [DeviceManifest.online]).map { "\(name).\($0.name)" } }
        }
    }

    private var trigger: Value {
        let events = kinds.map { names, manifest in
            let known = manifest.audibleEvents.map(\.name)
            let event = Shape.oneOrMany(Shape.of(.choice(known)))
            return Shape.when("from", in: names, then: ["properties": ["event": event]])
        }
        let types: Fields = [
            "event": Shape.oneOrMany(Shape.suggesting(eventNames)),
            "from": Shape.any(reference("devices"), Shape.choice([Host.name])),
            "changed": Shape.oneOrMany(Shape.suggesting(fieldNames)), "every": Shape.oneOrMany(Shape.of(.duration)),
            "for": Shape.of(.duration), "catch_up": Shape.of(.duration),
            "days": Shape.oneOrMany(Shape.suggesting(Schedule.weekdays)),
        ]
        return Shape.variants(Keys.triggers, types, and: events)
    }

    private var eventNames: [String] {
        (kinds.flatMap(\.manifest.audibleEvents) + Host.events).map(\.name).distinct
    }

    /// What `send`, `to` and `with` ask of one another, and so too `run` and `with`.
    private var message: Value {
        let messages = kinds.map { names, manifest in
            let arguments = manifest.messages.map { Shape.when("send", in: [$0.name], then: with($0.arguments)) }
            let send = Shape.choice(manifest.messages.map(\.name))
            return Shape.when("to", in: names, then: ["properties": ["send": send], "allOf": Shape.all(arguments)])
        }
        let scripts = home.scripts.map { Shape.when("run", in: [$0.name], then: with($0.parameters)) }
        return [
            "properties": [
                "send": Shape.choice(kinds.flatMap(\.manifest.messages).map(\.name).distinct),
                "run": Shape.choice(home.scripts.map(\.name)),
            ], "allOf": Shape.all(messages + scripts),
        ]
    }

    private func with(_ fields: [Field]) -> Value { ["properties": ["with": Shape.of(.record(fields))]] }

    private var step: Value {
        let steps = reference("steps")
        let duration = Shape.of(.duration)
        let rules = Shape.oneOrMany(Shape.any(Shape.choice(home.rules.map(\.name).distinct), Shape.of(.text)))
        let types: Fields = [
            // A variable may stand here too, and that can have any name.
            "to": Shape.any(reference("devices"), Shape.oneOrMany(Shape.text())), "wait": duration,
            "expires": duration, "timeout": duration, "wait_for": reference("triggers"), "then": steps, "else": steps,
            "do": steps, "optional": Shape.of(.bool), "repeat": Shape.of(.integer(0...Step.passLimit)),
            "let": Shape.map(of: true), "choose": Shape.oneOrMany(Shape.object(Keys.option, ["then": steps])),
            "save": reference("devices"), "enable": rules, "disable": rules,
        ]
        return Shape.variants(Keys.steps, types, and: [reference("message")])
    }

    private var promise: Value {
        let duration = Shape.of(.duration)
        let sent: Value = [
            "allOf": [Shape.object(Keys.promisedMessage, ["to": reference("devices")]), reference("message")]
        ]
        let happening: Value = ["if": ["required": ["send"]], "then": sent, "else": reference("triggers")]
        let subject = Shape.oneOrMany(["if": ["type": "object"], "then": happening])
        let limit = Shape.any(duration, Shape.choice(["forever"]))
        let faults: Fields = [
            "offline": Shape.map(of: limit), "down": limit, "slow": Shape.map(of: duration),
            "flaky": Shape.map(of: Shape.of(.integer(nil))), "by_hand": Shape.oneOrMany(Shape.suggesting(fieldNames)),
        ]
        return Shape.object(
            Keys.promise,
            [
                "never": subject, "whenever": subject, "expect": subject, "possible": subject, "longer_than": duration,
                "within": duration, "for": duration, "despite": Shape.object(Keys.faults, faults),
                "samples": Shape.map(of: true),
            ])
    }

    private var test: Value {
        let promises = Shape.oneOrMany(Shape.any(Shape.choice(home.promises.map(\.title)), Shape.of(.text)))
        let events = kinds.map { names, manifest in
            let specs = manifest.audibleEvents + [manifest.event(Event.state)].compactMap { $0 }
            let fields = specs.map { Shape.when("event", in: [$0.name], then: with($0.fields)) }
            let event = Shape.choice(specs.map(\.name).distinct)
            return Shape.when("from", in: names, then: ["properties": ["event": event], "allOf": Shape.all(fields)])
        }
        let expectation: Value = [
            "allOf": [Shape.object(Keys.expectation, ["to": reference("device")]), reference("message")]
        ]
        let types: Fields = [
            "event": Shape.suggesting(eventNames), "from": Shape.choice(deviceNames + [Host.name]),
            "wait": Shape.of(.duration), "expect": Shape.oneOrMany(expectation), "to": reference("device"),
            "echo": Shape.of(.bool), "replayed": Shape.of(.bool), "drop": reference("device"),
            "hold": reference("device"), "deliver": reference("device"), "fail": reference("device"),
            "as": Shape.choice(AttemptFailure.allCases.map(\.rawValue)), "keeps": promises, "breaks": promises,
        ]
        let step = Shape.variants(Keys.testSteps, types, and: events + [reference("message")])
        let rules = Shape.oneOrMany(Shape.any(Shape.choice(home.rules.map(\.name).distinct), Shape.of(.text)))
        return Shape.object(
            Keys.test,
            [
                "steps": Shape.oneOrMany(step), "rules": rules, "watch": reference("devices"), "keeps": promises,
                "breaks": promises, "before_start": Shape.oneOrMany(Shape.variants(Keys.attemptSteps, types, and: [])),
            ])
    }
}
