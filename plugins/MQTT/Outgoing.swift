import DriverKit
import Networking

/// A message as it goes to the broker, and what it should bring back.
struct Outgoing {
    let publication: MQTTClient.Publication
    /// Whether the device listens to the very topic, so that the broker returns the publication.
    let isHeardBack: Bool
    /// Whether the device has topics that say when it is offline.
    let hasAvailability: Bool
    private(set) var expectedState = Fields()

    init(_ message: Message, to device: Device) throws(DeliveryError) {
        let settings = Preset.expand(device.settings)
        var parts = message.arguments
        var listensElsewhere: [String] = []
        if message.name != "publish" {
            let layout = Layout.of(settings)
            guard let declared = layout.messages.first(where: { $0.spec.name == message.name }) else {
                throw .refused("there is no message '\(message.name)'")
            }
            parts = try Self.parts(of: declared, with: declared.spell(message.arguments))
            listensElsewhere = layout.ownTopics
            let reported = layout.fields.filter { $0.declaration["topic"].isKnown || settings.has("subscribe") }
            let state = reported.compactMap { layout.manifest.state[$0.field.name] }
            expectedState = declared.expectedState(after: message.arguments, among: state)
        }
        guard let topic = parts["topic"].text ?? settings["publish"].text else {
            throw .refused("there is no topic: give one, or set 'publish' on the device")
        }
        if let fault = MQTTTopic.fault(in: topic, asFilter: false) { throw .refused("the topic \(fault)") }
        publication = .init(
            topic, parts["payload"].payload, qos: Self.qos(of: message, to: device),
            retained: parts["retain"].bool == true)
        hasAvailability = settings.has("availability")
        guard publication.payload.count <= MQTTClient.payloadLimit else {
            throw .refused("the payload is over the limit of 1 MiB")
        }
        isHeardBack =
            settings["subscribe"].covers(topic) || listensElsewhere.contains { MQTTTopic.filter($0, covers: topic) }
    }

    /// A switch is always acknowledged: at QoS 0 an `on: false` that a dying connection swallowed would count as sent.
    static func qos(of message: Message, to device: Device) -> Int {
        max(device.settings["qos"].integer ?? 1, message.arguments["on"].bool == nil ? 0 : 1)
    }

    /// The fields by which the report that confirms this message will be known.
    var echo: Fields {
        guard isHeardBack else { return expectedState }
        return ["text": .text(String(decoding: publication.payload, as: UTF8.self))]
    }

    /// A declared message as the arguments of `publish`.
    private static func parts(of message: DeclaredMessage, with arguments: Fields) throws(DeliveryError) -> Fields {
        let template = message.declaration["payload"]
        var parts: Fields = [
            "payload": template.isKnown ? Placeholders.fill(template, with: arguments) : .map(arguments),
            "retain": message.declaration["retain"],
        ]
        if let topic = message.declaration["topic"].text {
            let filled = try Placeholders.fill(text: topic, with: arguments) { level throws(DeliveryError) in
                guard !level.utf8.contains(UInt8(ascii: "/")) else {
                    throw .refused("a value in a topic may not have /")
                }
                return level
            }
            parts["topic"] = .text(filled)
        }
        return parts
    }
}
