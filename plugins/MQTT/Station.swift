import DriverKit
import Networking

/// One device as a listener: its topics, and the events that a publication on them makes.
final class Station: Sendable {
    let device: Device
    /// With the preset's filled in.
    let settings: Fields
    let layout: Layout
    let availability: [String]

    init(_ device: Device) {
        self.device = device
        settings = Preset.expand(device.settings)
        layout = Layout.of(settings)
        availability = settings["availability"].texts
    }

    var filters: [String] { settings["subscribe"].texts + layout.ownTopics + availability }

    /// Hands each event to `report`, as its name and fields.
    ///
    /// - Returns: What could not be read, if anything.
    func read(_ publication: MQTTClient.Publication, report: (String, Fields) -> Void) -> String? {
        guard !publication.isOversized else { return "the payload is over the limit of 1 MiB" }
        let (topic, text) = (publication.topic, String(decoding: publication.payload, as: UTF8.self))
        // Where the device has only its `subscribe` topics, the router has done all the matching.
        let isPlain = layout.ownTopics.isEmpty
        let isMain = isPlain || settings["subscribe"].covers(topic)
        let fields = isPlain ? layout.fields : layout.fields.filter { $0.listens(to: topic) ?? isMain }
        var fault: String?
        if isMain || !fields.isEmpty {
            var values: [Fields.Element] = []
            values.reserveCapacity(2 + fields.count)
            values.append(("topic", .text(topic)))
            values.append(("text", .text(text)))
            do {
                fault = try fields.read(publication.payload, into: &values)
                report("message", Fields(distinct: values))
            } catch {
                fault = error.description
            }
        }
        for event in layout.events
        where event.topic.map({ MQTTTopic.filter($0, covers: topic) }) ?? isMain
            && event.matches(publication.payload, text: text)
        {
            var values: [Fields.Element] = []
            do {
                fault = try event.fields.read(publication.payload, into: &values) ?? fault
            } catch {
                fault = error.description
                continue
            }
            // On a topic that it shares, an event with fields needs a sign that it is meant.
            let isMeant = event.match.isKnown || event.topic != nil || event.fields.isEmpty
            if isMeant || values.contains(where: { $0.value.isKnown && $0.value != "" }) {
                report(event.name, Fields(distinct: values))
            }
        }
        return fault
    }

    /// What a payload on an availability topic says; nil for a word that is not known.
    static func isAvailable(_ payload: [UInt8]) -> Bool? {
        let word = (try? Value(json: payload))?["state"].text ?? String(decoding: payload, as: UTF8.self)
        switch word.trimmed.lowercased() {
        case "online", "true", "1", "connected", "ready", "": return true
        case "offline", "false", "0", "disconnected", "lost": return false
        default: return nil
        }
    }
}

extension PayloadField {
    /// Nil for a field with no topic of its own.
    fileprivate func listens(to topic: String) -> Bool? {
        declaration["topic"].isKnown ? declaration["topic"].covers(topic) : nil
    }
}

extension Value {
    /// Whether this filter, or any in this list of them, matches a topic.
    func covers(_ topic: String) -> Bool {
        if let filter = text { return MQTTTopic.filter(filter, covers: topic) }
        return list?.contains { $0.covers(topic) } ?? false
    }
}
