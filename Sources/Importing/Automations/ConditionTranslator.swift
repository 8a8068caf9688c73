import DriverKit
import RuleLanguage

/// Translates conditions. Home Assistant's errors pass through `and`, `or` and `not` just as Latch's unknown does.
struct ConditionTranslator {
    let rule: RuleContext
    var scope: Scope
    /// Whether an error must come out as unknown. Otherwise false will do, and reads better.
    var showsErrors = false

    /// True if all of them pass.
    func all(_ list: Item?) throws -> Code {
        var inner = self
        var parts: [Code] = []
        for item in list?.items ?? [] {
            guard let part = try inner.unfinished(item).map(finished) else { continue }
            parts.append(part)
            inner.scope = inner.scope.given(part)
        }
        return try Code.all(parts).limited()
    }

    private func any(_ list: Item?) throws -> Code { .any(try list?.items.compactMap(unfinished).map(finished) ?? []) }

    private func none(_ list: Item?) throws -> Code {
        let inner = ConditionTranslator(rule: rule, scope: scope, showsErrors: true)
        return .all(try list?.items.compactMap(inner.unfinished).map { finished($0.negated) } ?? [])
    }

    /// With some of its errors still as checks. Nil if it is disabled.
    private func unfinished(_ written: Item) throws -> Code? {
        if let source = written.text { return try template(source) }
        guard try written.flag("enabled", default: true) else { return nil }
        let item = try Self.spelledOut(written)
        guard let kind = item["condition"]?.text else { throw Unsupported("a condition names no kind") }
        func allow(_ keys: String...) throws { try item.allowOnly(["condition"] + keys, in: "the condition '\(kind)'") }
        switch kind {
        case "and", "or", "not":
            try allow("conditions")
            if kind == "and" { return try all(item["conditions"]) }
            if kind == "or" { return try any(item["conditions"]) }
            return try none(item["conditions"])
        case "template":
            try allow("value_template")
            return try template(item.required("value_template", of: "a condition").scalar?.description ?? "")
        case "state":
            try allow("entity_id", "state", "attribute", "for", "match")
            let parts = try entities(of: item).map { try isInState($0, item) }
            guard item["match"]?.text == "any" else { return parts.count == 1 ? parts[0] : .all(parts.map(finished)) }
            // One missing entity is an error even if another matches.
            return Code.any(parts).checking(try entities(of: item).map(\.exists))
        case "numeric_state":
            try allow("entity_id", "attribute", "above", "below")
            return .all(try entities(of: item).map { try isInRange($0, item) })
        case "time":
            try allow("after", "before", "weekday")
            return try time(item)
        case "sun":
            try allow("after", "before", "after_offset", "before_offset")
            return try sun(item)
        case "trigger":
            try allow("id")
            let ids = try item.required("id", of: "a condition").items.compactMap(\.word)
            return rule.firedBy(rule.triggers.indices.filter { ids.contains(rule.triggers[$0].id) })
        case "device": return try unfinished(DeviceAutomation.condition(item))
        default: throw Unsupported("it has the condition \(kind.quoted)")
        }
    }

    /// The long form of `or: […]`, of `condition: […]` and of `condition: "{{ … }}"`.
    private static func spelledOut(_ item: Item) throws -> Item {
        if let word = ["and", "or", "not"].first(where: { item[$0] != nil }) {
            return item.setting(word, to: nil).setting("conditions", to: item[word]).setting(
                "condition", to: .text(word))
        }
        guard let short = item["condition"], short.isList || short.template != nil else { return item }
        let long = item.setting(short.isList ? "conditions" : "value_template", to: short)
        return long.setting("condition", to: short.isList ? "and" : "template")
    }

    private func finished(_ code: Code) -> Code { showsErrors ? code.exposingErrors : code.passing }

    private func template(_ source: String) throws -> Code {
        try Template(source, scope: scope, rule: rule).condition()
    }

    private func entities(of item: Item) throws -> [Entity] {
        try rule.entities(item.required("entity_id", of: "a condition"))
    }

    // MARK: State

    private func isInState(_ entity: Entity, _ item: Item) throws -> Code {
        let wanted = try item.required("state", of: "a condition").items.map {
            try $0.scalar ?? $0.constant(in: "a condition's 'state'")
        }
        let helpers = ["input_select.", "input_text.", "input_number.", "input_boolean.", "input_datetime."]
        guard !wanted.contains(where: { helpers.contains(where: $0.description.hasPrefix) }) else {
            throw Unsupported("a condition's 'state' is an entity")
        }
        var test: Code
        if let name = item["attribute"]?.word {
            guard !wanted.contains(.unknown) else { throw Unsupported("a condition's 'state' is null") }
            test = entity.attribute(name).equals(anyOf: wanted)
        } else {
            guard wanted.allSatisfy({ $0.text != nil }) else {
                throw Unsupported("a condition's 'state' is not text, and Home Assistant refuses that too")
            }
            test = entity.isIn(wanted)
        }
        if showsErrors { test = test.checking([entity.exists]) }
        guard let length = try item["for"]?.duration(in: scope, rule: rule) else { return test }
        let age = Code("now", entity.lastChanged.sort).infix("-", entity.lastChanged, level: .sum, gives: .duration)
        // Home Assistant asks for more than that, but looks a moment later, after a hold of the same length too.
        return test.and(age.compared(">=", length))
    }

    /// False without a value, and unknown for a missing entity or what is no number.
    func isInRange(_ entity: Entity, _ item: Item) throws -> Code {
        let value = item["attribute"]?.word.map(entity.attribute) ?? entity.state
        let lacksValue = value.defaulting(to: Code("unknown")).isAmong(Entity.noValue)
        var tests = [Code.all([entity.exists, lacksValue]).negated]
        guard item["above"] != nil || item["below"] != nil else { throw Unsupported("it has no 'above' or 'below'") }
        // In a condition that is only asked whether it passes, false and unknown are the same.
        if !showsErrors, scope.phase != .watching { tests = [] }
        for (key, symbol) in [("above", ">"), ("below", "<")] {
            guard let limit = item[key] else { continue }
            if let number = limit.scalar?.number ?? limit.text?.plainNumber {
                tests.append(try value.numeric().compared(symbol, Code(.number(number))))
            } else {
                let other = try rule.entity(limit.constant(in: "a threshold").description)
                if showsErrors { tests.append(other.exists.and(other.hasValue.negated).negated) }
                tests.append(try value.numeric().compared(symbol, other.state.numeric()))
            }
        }
        return .all(tests)
    }

    // MARK: The clock

    static func weekdays(_ item: Item) throws -> [Value] {
        let days = item.items.map { $0.text ?? "" }
        guard !days.isEmpty, days.allSatisfy(Schedule.weekdays.contains) else {
            throw Unsupported("a 'weekday' is not valid")
        }
        return days.map(Value.text)
    }

    private func time(_ item: Item) throws -> Code {
        let after = try item["after"].map(timeOfDay)
        let before = try item["before"].map(timeOfDay)
        let now = Code("now.time", .any)
        var tests: [Code] = []
        if let after, let before {
            let span = Code.call("between", [after, before], gives: .bool)
            // With equal ends it is always true there, and never here.
            let areEqual =
                after.constant != nil && before.constant != nil ? after.equals(before) : after.compared("==", before)
            tests.append(.any([areEqual, span]))
        } else if let after {
            tests.append(now.compared(">=", after))
        } else if let before {
            tests.append(.any([before.equals(anyOf: [.time(TimeOfDay(seconds: 0))]), now.compared("<", before)]))
        }
        if let days = try item["weekday"].map(Self.weekdays) { tests.append(Code("now.weekday", .text).isAmong(days)) }
        return .all(tests)
    }

    private func timeOfDay(_ item: Item) throws -> Code {
        if let time = item.timeOfDay { return Code(.time(time)) }
        guard let id = item.text, id.hasPrefix("input_datetime.") else {
            throw Unsupported("a condition's time is no plain time or input_datetime")
        }
        let entity = try rule.entity(id)
        // Without a time, Home Assistant takes the end of the day.
        let time = "default(time(last(split(\(entity.state.text)))), 23:59:59)"
        return Code(time, .any).checking([entity.exists])
    }

    /// Each end stops at midnight, unless they are sunset and the next sunrise.
    private func sun(_ item: Item) throws -> Code {
        let now = Code("now", .instant(isLocal: true))
        let tests = try [("after", ">="), ("before", "<=")].compactMap { key, symbol -> Code? in
            guard item[key] != nil else { return nil }
            let moment = try SunMoment(item[key], offset: item[key + "_offset"], in: scope, rule: rule)
            return now.compared(symbol, try moment.instant())
        }
        let isNight = item["after"]?.text == "sunset" && item["before"]?.text == "sunrise"
        let test = isNight ? Code.any(tests) : .all(tests)
        return showsErrors ? test.defaulting(to: Code(false)) : test
    }
}
