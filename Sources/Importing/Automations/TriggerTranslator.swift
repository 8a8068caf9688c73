import DriverKit
import RuleLanguage

/// Translates the triggers of an automation or of a wait.
struct TriggerTranslator {
    private static let commonKeys = ["platform", "trigger", "id", "variables"]
    /// Each template is translated once for each.
    private static let limit = 200

    let rule: RuleContext
    let scope: Scope
    /// What the automation's templates read of `trigger`.
    var needs = StateNeeds()

    func triggers(_ list: Item) throws -> [Trigger] {
        var triggers: [Trigger] = []
        for (position, written) in list.items.flatMap({ $0["triggers"]?.items ?? [$0] }).enumerated() {
            guard try written.flag("enabled", default: true) else { continue }
            guard let platform = (written["trigger"] ?? written["platform"])?.text else {
                throw Unsupported("a trigger names no platform")
            }
            let item = platform == "device" ? try DeviceAutomation.trigger(written) : written
            for var trigger in try translate(item) {
                trigger.id = written["id"]?.word ?? String(position)
                trigger.position = position
                trigger.platform = platform
                trigger.variables = written["variables"]
                triggers.append(trigger)
            }
            guard triggers.count <= Self.limit else { throw Unsupported("it has more than the limit of 200 triggers") }
        }
        guard !triggers.isEmpty else { throw Unsupported("it has no trigger") }
        return Self.giveKeys(to: triggers)
    }

    /// Home Assistant would start a run for each, and Latch one for the first.
    static func refuseOverlaps(in triggers: [Trigger]) throws {
        let filters = triggers.compactMap(\.filter)
        for (index, filter) in filters.enumerated() where filters[..<index].contains(where: filter.overlaps) {
            throw Unsupported("one event can match two of its triggers")
        }
    }

    /// Home Assistant fires the triggers for one change in their written order.
    static func refuseReordering(of triggers: [Trigger]) throws {
        for (index, later) in triggers.enumerated() {
            for earlier in triggers[..<index] where earlier.entity?.id == later.entity?.id {
                guard let first = earlier.turnAtAChange, let second = later.turnAtAChange, first > second else {
                    continue
                }
                if let one = earlier.filter, let other = later.filter, !one.isCompatible(with: other) { continue }
                throw Unsupported("one event can match two of its triggers")
            }
        }
    }

    private static func giveKeys(to triggers: [Trigger]) -> [Trigger] {
        var names = NameAllocator(taken: [])
        return triggers.map { trigger in
            var trigger = trigger
            let isOwn = trigger.id != String(trigger.position)
            let isShared = triggers.count { $0.id == trigger.id } > 1
            let words = [isOwn ? trigger.id : nil, isShared || !isOwn ? trigger.entity?.device : nil].compactMap(\.self)
            trigger.key = names.allocate(
                words.isEmpty ? trigger.platform : words.joined(separator: "_"), noun: "trigger")
            return trigger
        }
    }

    private func translate(_ item: Item) throws -> [Trigger] {
        let platform = (item["trigger"] ?? item["platform"])?.text ?? ""
        func allow(_ keys: String...) throws {
            try item.allowOnly(Self.commonKeys + keys, in: "the trigger '\(platform)'")
        }
        switch platform {
        case "state":
            try allow("entity_id", "attribute", "from", "to", "not_from", "not_to", "for")
            let filter = try StateTrigger(item, hold: hold(of: item), needs: needs)
            return try entities(of: item).flatMap(filter.triggers)
        case "numeric_state":
            try allow("entity_id", "attribute", "above", "below", "for")
            return try entities(of: item).map { try crossing(item, by: $0) }
        case "template":
            try allow("value_template", "for")
            return [try template(item)]
        case "event":
            try allow("event_type", "event_data")
            return try busEvents(item)
        case "tag":
            try allow("tag_id")
            let tags = try item.required("tag_id", of: "a trigger").items.map { Value($0.word) }
            return [busEvent("tag_scanned", where: Code("event.data.tag_id", .any).isAmong(tags), ["tag_id": tags])]
        case "time":
            try allow("at", "weekday")
            let days =
                try item["weekday"].map(ConditionTranslator.weekdays).map { [("days", Outline(.list($0)))] } ?? []
            return try item.required("at", of: "a trigger").items.map {
                Trigger(entries: [("at", try time($0))] + days, form: .clock)
            }
        case "time_pattern":
            try allow("hours", "minutes", "seconds")
            return [Trigger(entries: [("cron", .text(try cron(item)))], form: .clock)]
        case "sun":
            try allow("event", "offset")
            let moment = try SunMoment(item["event"], offset: item["offset"], in: scope, rule: rule)
            return [Trigger(entries: [("at", .text(try moment.time()))], form: .clock)]
        default: throw Unsupported("it has the trigger \(platform.quoted)")
        }
    }

    private func entities(of item: Item) throws -> [Entity] {
        try rule.entities(item.required("entity_id", of: "a trigger"))
    }

    /// The entry for a trigger's `for`, if it has one.
    private func hold(of item: Item) throws -> [Outline.Entry] {
        guard let written = item["for"] else { return [] }
        // Home Assistant would work it out once, and Latch would follow it.
        guard let length = try written.duration(in: scope, rule: rule).fixedDuration else {
            throw Unsupported("a trigger's 'for' is computed")
        }
        return length == .zero ? [] : [("for", Outline(.duration(length)))]
    }

    private func crossing(_ item: Item, by entity: Entity) throws -> Trigger {
        guard [item["above"], item["below"]].allSatisfy({ $0?.text == nil || $0?.text?.plainNumber != nil }) else {
            // Home Assistant does not look again when only the threshold moves.
            throw Unsupported("a trigger's threshold is an entity")
        }
        let condition = try ConditionTranslator(rule: rule, scope: scope).isInRange(entity, item)
        let hold = try hold(of: item)
        return Trigger(
            entries: [("turns", .expression(condition))] + hold, form: .crossing(entity, isHeld: !hold.isEmpty))
    }

    private func template(_ item: Item) throws -> Trigger {
        guard let source = item["value_template"]?.text else { throw Unsupported("a trigger has no 'value_template'") }
        let hold = try hold(of: item)
        let condition = try rule.watched(source, in: scope) { template in
            let flag = try template.flag()
            // Home Assistant would fire during an error, and Latch would wait for its end.
            guard hold.isEmpty || flag.settled.checks.isEmpty else {
                throw Unsupported("a trigger with 'for' has a template that may fail")
            }
            return flag
        }
        return Trigger(entries: [("turns", .expression(condition))] + hold, form: .template)
    }

    // MARK: Bus events

    private func busEvents(_ item: Item) throws -> [Trigger] {
        let data = item["event_data"]?.entries ?? []
        var allowed: [String: [Value]] = [:]
        var tests: [Code] = []
        for (key, written) in data {
            let wanted = try written.code(in: scope, rule: rule)
            let variable = wanted.text.trimmingPrefix("parse(").prefix { $0 != ")" }
            // In a `where`, `event` is the one that is awaited, so only a variable can bring anything in.
            guard !written.isMap, wanted.constant != nil || variable.isName, wanted.constant != .unknown else {
                throw Unsupported("a trigger's 'event_data' has a map, a null or more than a variable")
            }
            allowed[key] = wanted.constant.map { [$0] }
            let whole = Code("event.data", .map)
            if wanted.isOptional {
                // A variable that is `None` matches a member that is.
                tests.append(try whole.member(key).equals(wanted).unchecked)
            } else {
                tests.append(Code(whole.access(key), .any).compared("==", wanted))
            }
        }
        return try item.required("event_type", of: "a trigger").items.map { type in
            guard let name = try type.constant(in: "a trigger's 'event_type'").text, name != "*",
                name != "state_changed"
            else { throw Unsupported("it listens to all events or all changes") }
            return busEvent(name, where: .all(tests), allowed)
        }
    }

    private func busEvent(_ type: String, where test: Code, _ allowed: [String: [Value]]) -> Trigger {
        var entries: [Outline.Entry] = [
            ("event", .text(rule.devices.event(ofType: type))), ("from", .text(rule.devices.server())),
        ]
        if test.constant != true { entries.append(("where", .expression(test))) }
        return Trigger(
            entries: entries, form: .busEvent(type: type), filter: Trigger.Filter(topic: type, allowed: allowed))
    }

    // MARK: The clock

    private func time(_ item: Item) throws -> Outline {
        if let time = item.timeOfDay { return .text(time.description) }
        guard let text = item.text, text.contains("."), item.template == nil else {
            throw Unsupported("a trigger's 'at' is no plain time or entity")
        }
        let entity = try rule.entity(text)
        let state = entity.state.text
        switch entity.id.domain {
        case "input_datetime": return .text("{{ instant(\(state)) if '-' in \(state) else time(\(state)) }}")
        case "sensor": return .text("{{ instant(\(state)) }}")
        default: throw Unsupported("a trigger's 'at' is no plain time or entity")
        }
    }

    /// The units below the smallest one that is given are zero.
    private func cron(_ item: Item) throws -> String {
        func field(_ key: String, limit: Int) throws -> String? {
            guard let word = item[key]?.word else { return nil }
            if word == "*" { return word }
            let isStep = word.hasPrefix("/")
            guard let number = Int(word.dropFirst(isStep ? 1 : 0)), ((isStep ? 1 : 0)..<limit).contains(number) else {
                throw Unsupported("a 'time_pattern' is not valid")
            }
            return !isStep ? String(number) : number == 1 ? "*" : "*/\(number)"
        }
        let hours = try field("hours", limit: 24)
        let minutes = try field("minutes", limit: 60)
        let seconds = try field("seconds", limit: 60)
        guard seconds == "0" || (seconds == nil && (hours != nil || minutes != nil)) else {
            throw Unsupported("a 'time_pattern' has seconds")
        }
        return "\(minutes ?? (hours == nil ? "*" : "0")) \(hours ?? "*") * * *"
    }
}
