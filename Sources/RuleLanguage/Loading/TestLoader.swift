import DriverKit

/// Reads the `tests` section. Values in tests are literal: `{{ }}` is only text here.
struct TestLoader {
    /// The steps that may also stand beside `steps`, and then come last.
    private static let promiseChecks = ["keeps", "breaks"]
    private static let checks = ["expect", "assert"] + promiseChecks

    private let literals: LiteralReader
    private let scripts: ScriptLoader
    private let rules: RuleDirectory
    private let promises: [String: [Promise]]
    private let zone: Zone
    /// The `watch` of the test that is being read.
    private var watched: Set<String>?
    private var names: [String: Node] = [:]

    private var report: Report { literals.report }

    init(
        literals: LiteralReader, scripts: ScriptLoader, rules: RuleDirectory, promises: [String: [Promise]], zone: Zone
    ) {
        self.literals = literals
        self.scripts = scripts
        self.rules = rules
        self.promises = promises
        self.zone = zone
    }

    mutating func read(_ node: Node) -> RuleTest? {
        let members = Members(node, keys: Keys.test.names, of: "a test", report: report)
        let title = members.require("name", fix: "say what the test shows")
        if let title { report.claim(title.text, at: title, as: "a test's name", in: &names) }
        let start =
            members["start"].flatMap { instant($0, named: "start") }
            ?? zone.instant(CivilTime(year: 2026, month: 6, day: 1, hour: 12))
        guard let list = members.require("steps", fix: "add events, waits and an 'expect'") else { return nil }
        let items = list.items.filter { !reportsStateCheck($0) }
        var variants = items.compactMap {
            Members.variant($0, among: Keys.testSteps, of: "a test's step", report: report)
        }
        variants += Self.promiseChecks.filter { members[$0] != nil }.map { ($0, members) }
        let canFail = items.count < list.items.count || variants.contains { Self.checks.contains($0.kind) }
        if !canFail, !node.hasLostKeys {
            report.error(
                title ?? node, "this test has no 'expect' or 'assert', so it cannot fail",
                fix: "add one; expect: [] expects silence")
        }
        watched = members["watch"].flatMap { ExpressionReader(literals: literals).fixedDevices($0, named: "watch") }
            .map(Set.init)
        var test = RuleTest(
            name: literals.text(title, named: "name") ?? "", start: start, steps: variants.flatMap(steps),
            position: node.position)
        test.beforeStart = (members["before_start"]?.items ?? []).compactMap(stepBeforeStart)
        test.rules = members["rules"].map { rules.keys(namedBy: $0, literals: literals) }
        test.watched = watched
        return test
    }

    private func stepBeforeStart(_ node: Node) -> RuleTest.Step? {
        Members.variant(node, among: Keys.attemptSteps, of: "a step before the start", report: report).flatMap(step)
    }

    /// Finds a guess at how to test state, such as `expect_state`, which is no misspelt `expect`.
    private func reportsStateCheck(_ step: Node) -> Bool {
        guard let key = step.entries.first?.key, key.text.hasPrefix("expect_") || key.text.hasPrefix("assert_") else {
            return false
        }
        report.error(
            key, "a test has no step \(key.text.quoted)",
            fix: "write assert: CONDITION for state, and 'expect' for messages")
        return true
    }

    private func steps(_ kind: String, _ members: Members) -> [RuleTest.Step] {
        guard kind == "send", let subject = members[kind] else { return step(kind, members).map { [$0] } ?? [] }
        return recipients(of: subject, members).map { device, spec in
            .send(spec.name, to: device, arguments: arguments(members, for: spec.arguments, at: subject))
        }
    }

    private func step(_ kind: String, _ members: Members) -> RuleTest.Step? {
        guard let subject = members[kind] else { return nil }
        switch kind {
        case "event": return event(subject, members).map(RuleTest.Step.event)
        case "wait": return literals.value(subject, as: .duration, named: kind).duration.map(RuleTest.Step.wait)
        case "drop": return device(subject, named: kind).map { .drop(device: $0.name) }
        case "hold": return device(subject, named: kind).map { .hold(device: $0.name) }
        case "deliver": return device(subject, named: kind).map { .deliver(device: $0.name) }
        case "fail":
            let kinds = ValueType.choice(AttemptFailure.allCases.map(\.rawValue))
            let failure = members["as"].flatMap { literals.value($0, as: kinds, named: "as").text }
            return device(subject, named: kind).map {
                .fail(device: $0.name, failure.flatMap(AttemptFailure.init) ?? .notSent)
            }
        case "keeps", "breaks":
            let keys = promiseKeys(subject, named: kind)
            return .judge(promises: keys, areKept: kind == "keeps", (members.key(kind) ?? subject).position)
        case "expect":
            if subject.isNull {
                report.error(subject, "'expect' has no value", fix: "write expect: [] to expect silence")
            }
            return .expect(subject.items.flatMap(expectations), (members.key(kind) ?? subject).position)
        case "assert":
            let condition = ExpressionReader(literals: literals).condition(subject, named: kind)
            return .assert(condition, (members.key(kind) ?? subject).position)
        default:
            guard let script = scripts.script(calledAt: subject)?.script else { return nil }
            return .run(script: script.name, arguments: arguments(members, for: script.parameters, at: subject))
        }
    }

    private func promiseKeys(_ node: Node, named name: String) -> [String] {
        if node.items.isEmpty { report.error(node, "'\(name)' names no promise") }
        return node.items.flatMap { item -> [String] in
            guard let title = literals.text(item, named: name) else { return [] }
            guard let found = promises[title] else {
                literals.unknownName(item, of: "promise", among: promises.keys.sorted())
                return []
            }
            if name == "breaks", found.contains(where: \.isPossibility) {
                report.error(
                    item, "one history cannot break a promise with 'possible'", fix: "'keeps' shows that it is reached")
            }
            return found.map(\.key)
        }
    }

    private func event(_ subject: Node, _ members: Members) -> Event? {
        guard let name = literals.text(subject, named: "event"),
            let from = members.require("from", fix: "add from: DEVICE")
        else { return nil }
        if from.text == Host.name { return hostEvent(subject, members) }
        guard let (device, manifest) = device(from, named: "from") else { return nil }
        guard let spec = manifest.event(name) else {
            report.unknownEvent(subject, name, of: device, manifest)
            return nil
        }
        var fields = values(members["with"], for: spec.fields, noun: "field", owner: "the event '\(name)'")
        for node in members["no_reading"]?.items ?? [] {
            let field = literals.value(node, as: .choice(spec.fields.map(\.name)), named: "no_reading").text
            if let field { fields[field] = .unknown }
        }
        return Event(
            name, from: device, fields: fields,
            echo: literals.bool(members["echo"], named: "echo") ?? false,
            replayed: literals.bool(members["replayed"], named: "replayed") ?? false)
    }

    private func hostEvent(_ subject: Node, _ members: Members) -> Event? {
        let name = literals.value(subject, as: .choice(Host.testEvents.map(\.name)), named: "event").text
        guard let spec = Host.testEvents.first(where: { $0.name == name }) else { return nil }
        let given = spec.fields.isEmpty ? nil : members["with"]
        let fields = values(given, for: spec.fields, noun: "field", owner: "the event '\(spec.name)'")
        return Event(spec.name, from: Host.name, fields: fields)
    }

    private func expectations(_ node: Node) -> [RuleTest.Expectation] {
        let members = Members(node, keys: Keys.expectation.names, of: "an expected message", report: report)
        let at = members["at"].flatMap { instant($0, named: "at") }
        guard let subject = members.require("send", fix: "name the message") else { return [] }
        return recipients(of: subject, members).map { device, spec in
            if let watched, !watched.contains(device) {
                report.error(members["to"] ?? node, "this test does not watch '\(device)'", fix: "add it to 'watch'")
            }
            let arguments = written(
                members["with"], for: spec.arguments, noun: "argument", owner: "the message '\(spec.name)'")
            var expectation = RuleTest.Expectation(message: spec.name, device: device, arguments: arguments, at: at)
            expectation.numericArguments = withNumbers(arguments, from: members["with"], for: spec.arguments)
            return expectation
        }
    }

    /// The devices of `to`, which may be a group or a list, each with its form of the message.
    private func recipients(of subject: Node, _ members: Members) -> [(device: String, spec: MessageSpec)] {
        guard let to = members.require("to", fix: "add to: DEVICE") else { return [] }
        let devices = ExpressionReader(literals: literals).fixedDevices(to, named: "to", taking: subject.text) ?? []
        return devices.compactMap { device in
            guard let manifest = literals.names.manifests[device] else { return nil }
            guard let spec = manifest.message(subject.text) else {
                report.unknownMessage(subject, of: device, manifest)
                return nil
            }
            return (device, spec)
        }
    }

    private func device(_ node: Node, named name: String) -> (name: String, manifest: DeviceManifest)? {
        guard let device = literals.value(node, as: .device, named: name).text else { return nil }
        return literals.names.manifests[device].map { (device, $0) }
    }

    /// Everything that a message or script needs.
    private func arguments(_ members: Members, for fields: [Field], at subject: Node) -> Fields {
        let given = values(members["with"], for: fields, noun: "argument", owner: subject.text.quoted)
        for field in fields where field.isRequired && !given.has(field.name) {
            report.error(
                subject, "\(subject.text.quoted) needs the argument '\(field.name)'",
                fix: "add with: {\(field.name): …}")
        }
        return (try? fields.accept(given)) ?? given
    }

    private func values(_ node: Node?, for fields: [Field], noun: String, owner: String) -> Fields {
        withNumbers(written(node, for: fields, noun: noun, owner: owner), from: node, for: fields)
    }

    /// Free lists and maps hold the numbers that a device's JSON would give.
    private func withNumbers(_ values: Fields, from node: Node?, for fields: [Field]) -> Fields {
        var values = values
        for field in fields where [.any, .list(.any), .map(.any)].contains(field.type) && values.has(field.name) {
            guard let written = node?[field.name] else { continue }
            values[field.name] = literals.typingMembers(of: values[field.name], from: written)
        }
        return values
    }

    /// `null` stands for unknown, except where text is wanted.
    private func written(_ node: Node?, for fields: [Field], noun: String, owner: String) -> Fields {
        guard let node else { return Fields() }
        let members = Members(node, keys: fields.map(\.name), noun: noun, of: owner, report: report)
        return Fields(
            members.names.compactMap { name in
                guard let value = members[name], let field = fields[name] else { return nil }
                if value.isNull, field.type != .text || field.isDate { return (name, .unknown) }
                return (name, literals.value(value, for: field, use: .plain))
            })
    }

    private func instant(_ node: Node, named name: String) -> Instant? {
        guard let text = literals.text(node, named: name) else { return nil }
        let instant = zone.parse(text)
        if instant == nil {
            report.error(
                node, "'\(name)' must be a date and time, not \(text.quoted)", fix: "write such as 2026-06-01 08:00")
        }
        return instant
    }
}
