import DriverKit

/// What an automation's templates read of `trigger.to_state` and `trigger.from_state`.
struct StateNeeds {
    var readsNew = false
    var readsOld = false
    /// Whether they read anything but `.state`.
    var readsMore = false
}

extension StateNeeds {
    init(of automation: Item) {
        let text = automation.descendants.compactMap(\.template).joined()
        let afterNew = text.pieces(around: "to_state").dropFirst()
        let afterOld = text.pieces(around: "from_state").dropFirst()
        readsNew = !afterNew.isEmpty
        readsOld = !afterOld.isEmpty
        readsMore = (afterNew + afterOld).contains { !$0.hasPrefix(".state") }
    }
}

/// Home Assistant's `state` trigger: a `changed` where that will do, and else the event `state_changed`.
struct StateTrigger {
    /// `to` or `not_to`, or the same for `from`.
    private struct Side {
        var values: [Value]?
        var isInverted = false
        /// Also as null, which lets every value pass.
        var isGiven = false

        /// The only values that pass.
        var allowed: [Value]? { isInverted ? nil : values }

        var namesUnknown: Bool { values?.contains("unknown") == true }

        init(_ key: String, of item: Item, isAttribute: Bool) throws {
            guard item[key] == nil || item["not_" + key] == nil else {
                throw Unsupported("a trigger has '\(key)' twice")
            }
            guard let written = item[key] ?? item["not_" + key] else { return }
            isGiven = true
            isInverted = item[key] == nil
            guard !written.isNull, isInverted || written.text != "*" else { return }
            let values = try written.items.map { try $0.scalar ?? $0.constant(in: "a trigger's '\(key)'") }
            guard isAttribute || values.allSatisfy({ $0.text != nil }) else {
                throw Unsupported("a trigger's '\(key)' is not text, and Home Assistant refuses that too")
            }
            guard !values.isEmpty, !values.contains("*") else {
                throw Unsupported("a trigger's '\(key)' is empty, or lists '*'")
            }
            self.values = values
        }

        /// Whether one value may pass both.
        func overlaps(_ other: Side) -> Bool {
            guard let mine = allowed, let theirs = other.allowed else { return true }
            return theirs.contains(where: mine.contains)
        }

        func test(_ value: Code) -> Code {
            guard let values else { return Code(true) }
            return isInverted ? value.equals(anyOf: values).negated : value.equals(anyOf: values)
        }
    }

    /// An entity that comes or goes changes too, also from or to `unknown`.
    private static let isNewState = Code(
        "default(event.state != event.old.state, true) or not known(event.last_changed)", .bool, level: .or)

    private let old: Side
    private let new: Side
    private let attribute: String?
    private let hold: [Outline.Entry]
    private let needs: StateNeeds
    /// Home Assistant then holds for as long as the state is not the old one, whatever else it becomes.
    private let holdsAway: Bool

    init(_ item: Item, hold: [Outline.Entry], needs: StateNeeds) throws {
        attribute = item["attribute"]?.word
        old = try Side("from", of: item, isAttribute: attribute != nil)
        new = try Side("to", of: item, isAttribute: attribute != nil)
        self.hold = hold
        self.needs = needs
        holdsAway = !hold.isEmpty && item["from"] != nil && item["to"] == nil
    }

    func triggers(for entity: Entity) throws -> [Trigger] {
        if attribute == nil { entity.noteWords((old.values ?? []) + (new.values ?? [])) }
        let hearsAttributes = attribute != nil || !(old.isGiven || new.isGiven)
        // To `changed`, an entity that does not exist is in the state `unknown`.
        let tellsMissingApart = old.namesUnknown || new.namesUnknown || (old.allowed == nil && new.allowed == nil)
        guard hold.isEmpty else {
            guard !hearsAttributes else { throw Unsupported("a trigger that hears attributes has 'for'") }
            if holdsAway, !old.namesUnknown { return [try absence(of: entity)] }
            return tellsMissingApart ? try holdsWithUnknown(of: entity) : [change(of: entity, to: new.allowed)]
        }
        let mayMissASide = (needs.readsOld && old.allowed == nil) || (needs.readsNew && new.allowed == nil)
        let needsEvent = hearsAttributes || tellsMissingApart || needs.readsMore || mayMissASide
        return [needsEvent ? update(of: entity) : change(of: entity, to: new.allowed)]
    }

    private func filter(topic: String) -> Trigger.Filter {
        var filter = Trigger.Filter(topic: topic)
        filter.allowed["old \(attribute ?? "")"] = old.allowed
        filter.allowed["new \(attribute ?? "")"] = new.allowed
        return filter
    }

    private func change(of entity: Entity, to values: [Value]?) -> Trigger {
        var entries: [Outline.Entry] = [("changed", .expression(entity.state))]
        var tests = [old.test(Code("event.old", .text))]
        if let values {
            entries.append(("becomes", Outline(values.count == 1 ? values[0] : .list(values))))
        } else {
            tests.append(new.test(Code("event.new", .text)))
        }
        if Code.all(tests).constant != true { entries.append(("where", .expression(.all(tests)))) }
        return Trigger(
            entries: entries + hold,
            form: .change(entity, isOldCertain: old.allowed != nil, isNewCertain: new.allowed != nil),
            filter: hold.isEmpty ? filter(topic: entity.state.text) : nil)
    }

    private func holdsWithUnknown(of entity: Entity) throws -> [Trigger] {
        guard old.values == nil, let values = new.allowed else {
            throw Unsupported("a trigger with 'for' tells 'unknown' from no state")
        }
        let isUnknown = entity.state.isAmong(["unknown"])
        // Written so that it is unknown, and not false, while there is no connection.
        let condition = try Code.choosing(entity.exists, if: isUnknown, else: isUnknown)
        let others = values.filter { $0 != "unknown" }
        let own = Trigger(entries: [("turns", .expression(condition))] + hold, form: .crossing(entity, isHeld: true))
        return others.isEmpty ? [own] : [change(of: entity, to: others), own]
    }

    private func absence(of entity: Entity) throws -> Trigger {
        guard let values = old.values, values.count == 1, !new.isGiven else {
            throw Unsupported("a trigger has 'for' and several 'from', but no 'to'")
        }
        let condition = entity.state.isAmong(values).negated
        return Trigger(entries: [("turns", .expression(condition))] + hold, form: .crossing(entity, isHeld: true))
    }

    private func update(of entity: Entity) -> Trigger {
        var before = Code("event.old.state", .text, gap: .null)
        var after = Code(Code.RawState(text: "event.state", exists: "known(event.last_changed)"))
        if let attribute {
            _ = entity.attributes
            before = Code(Code("event.old.attributes", .map).access(attribute), .any, gap: .null)
            after = Code(Code("event.attributes", .map).access(attribute), .any, gap: .null)
        }
        var tests = [old.test(before), new.test(after)]
        let mustDiffer = attribute != nil || old.isGiven || new.isGiven
        if mustDiffer, old.overlaps(new) {
            tests.append(attribute == nil ? Self.isNewState : before.equals(after).negated)
        }
        var entries: [Outline.Entry] = [("event", .text("state_changed")), ("from", .text(entity.device))]
        if Code.all(tests).constant != true { entries.append(("where", .expression(.all(tests)))) }
        let isCertain = { (side: Side) in side.allowed?.contains(.unknown) == false }
        return Trigger(
            entries: entries, form: .update(entity, isOldCertain: isCertain(old), isNewCertain: isCertain(new)),
            filter: filter(topic: entity.device))
    }
}
