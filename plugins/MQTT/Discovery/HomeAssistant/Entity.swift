import DriverKit
import Networking

/// One entity that is announced to Home Assistant, with its keys in their long form.
struct Entity {
    /// Where an entity reports one value.
    struct Source {
        let topic: String
        let template: ValueTemplate

        /// The keys of a field that reads it.
        var place: Fields { ["topic": .text(topic), "path": .text(template.path)] }

        /// A field's `values`, given what each of the words that the template prints means.
        func values(_ meanings: Fields) -> Value {
            var values = meanings
            for (word, printed) in template.words { values[word] = meanings[printed.description] }
            return .known(values)
        }
    }

    private static let longestQuotation = 300

    let component: String
    /// Its part of the topic, or its key among a device's components.
    let objectID: String
    /// Where it was announced.
    let topic: String
    private let keys: Fields

    init(component: String, objectID: String, topic: String, keys: Fields) {
        self.component = component
        self.objectID = objectID
        self.topic = topic
        self.keys = keys
    }

    subscript(key: String) -> Value { keys[key] }

    /// Whether a key is there only to switch its default off.
    func isNull(_ key: String) -> Bool { keys.has(key) && !keys[key].isKnown }

    var name: String { keys["name"].filledText ?? keys["device_class"].filledText ?? component }

    /// Whether it is a setting or a diagnostic.
    var isMinor: Bool {
        guard keys["device_class"] != "battery" else { return false }
        return keys["entity_category"].filledText != nil || keys["enabled_by_default"] == false
    }

    func omission(_ reason: String) -> Omission { Omission(topic, reason: reason) }

    /// A payload word. Home Assistant compares words as Python prints them, and so has `True` for JSON's `true`.
    func word(_ key: String, or fallback: String) -> String {
        let word = keys[key].isKnown ? keys[key].description : fallback
        return word == "True" || word == "False" ? word.lowercased() : word
    }

    func number(_ key: String) -> Double? { (try? ValueType.number.coerce(keys[key]))?.number }

    /// A topic, with the entity's base in place of a `~` at either end.
    func resolved(_ value: Value) -> String? {
        guard let topic = value.filledText else { return nil }
        guard let base = keys["~"].text else { return topic }
        if topic.hasPrefix("~") { return base + topic.dropFirst() }
        return topic.hasSuffix("~") ? topic.dropLast() + base : topic
    }

    /// Nil if it has no such topic. The first of the template keys that it has counts.
    func source(_ topicKey: String, _ templateKeys: String...) throws(Omission) -> Source? {
        guard let topic = resolved(keys[topicKey]) else { return nil }
        if let fault = MQTTTopic.fault(in: topic, asFilter: true) { throw omission("its \(topicKey) \(fault)") }
        guard let key = templateKeys.first(where: { keys[$0].filledText != nil }) else {
            return Source(topic: topic, template: ValueTemplate())
        }
        guard let template = ValueTemplate(keys[key].description) else { throw untranslatable(key) }
        return Source(topic: topic, template: template)
    }

    /// A number field that reads a source, with a further conversion after the template's.
    func numberField(_ source: Source, scale: Double = 1, offset: Double = 0) -> Fields {
        var field = source.place
        let totalScale = source.template.scale * scale
        let totalOffset = source.template.offset * scale + offset
        if totalScale != 1 { field["scale"] = Value(totalScale) }
        if totalOffset != 0 { field["offset"] = Value(totalOffset) }
        if !source.template.words.isEmpty { field["values"] = .map(source.template.words) }
        return field
    }

    /// A field that tells words apart.
    func wordField(_ source: Source, meanings: Fields) throws(Omission) -> Fields {
        guard !source.template.isArithmetic else { throw omission("its template computes a number, not a word") }
        return source.place.merging(["values": source.values(meanings)])
    }

    /// The keys of a message that publishes `value`, which is a word or an argument's mark. Nil if it has no such
    /// topic.
    func command(_ topicKey: String, _ templateKey: String? = nil, sending value: String) throws(Omission) -> Fields? {
        guard let topic = resolved(keys[topicKey]) else { return nil }
        if let fault = DeviceDraft.fault(inTopic: topic) { throw omission(fault) }
        var message: Fields = ["topic": .text(topic), "payload": .text(value)]
        if let templateKey, let template = keys[templateKey].filledText {
            guard let payload = Self.payload(of: template, with: value) else { throw untranslatable(templateKey) }
            message["payload"] = payload
        }
        // `retain` is not followed: a device that restarts would obey a retained command again, past any guard.
        return message
    }

    private func untranslatable(_ key: String) -> Omission {
        omission("its \(key) has no counterpart in Latch: \(keys[key].description.prefix(Self.longestQuotation))")
    }

    /// A command template that does nothing but put the value into text or JSON.
    private static func payload(of template: String, with value: String) -> Value? {
        let mark = "\u{E000}"
        var text = template.trimmed
        for spelling in ["{{ value }}", "{{value}}", "{{ position }}", "{{position}}"] {
            text = text.replacing(spelling, with: mark)
        }
        guard !text.includes("{{"), !text.includes("{%") else { return nil }
        guard let filled = text.replacing(mark, with: value, limit: MQTTClient.payloadLimit) else { return nil }
        guard text.hasPrefix("{") || text.hasPrefix("[") else { return .text(filled) }
        let quoted = Value.text(value).json
        let bare = (try? Value(json: value)) == nil ? quoted : value
        return try? Value(json: text.replacing("\"\(mark)\"", with: quoted).replacing(mark, with: bare))
    }
}
