import DriverKit
import MQTTDevices

/// One entry of a device's `messages`, ready to be filled.
final class MessageTemplate: Sendable {
    /// A message, or a part of one, as the arguments of `publish`.
    struct Part {
        var topic: String?
        var payload: Value
        var isRetained: Bool
    }

    let declared: DeclaredMessage
    /// Whether it means what the device's kind says that it means.
    let isStandard: Bool
    /// The arguments that go out before the message itself, each as a bare value on a topic of its own.
    let separateArguments: [(name: String, topic: String)]
    private let topic: TextTemplate?
    private let payload: Template?
    private let isRetained: Bool

    var spec: MessageSpec { declared.spec }

    fileprivate init(_ declared: DeclaredMessage, isStandard: Bool) {
        let declaration = declared.declaration
        self.declared = declared
        self.isStandard = isStandard
        separateArguments = declared.arguments.compactMap { argument in
            argument.declaration["topic"].text.map { (argument.field.name, $0) }
        }
        topic = declaration["topic"].text.map(TextTemplate.init)
        payload = declaration["payload"].isKnown ? Template(declaration["payload"]) : nil
        isRetained = declaration["retain"] == true
    }

    /// The message's own part comes last.
    func parts(with given: Fields) throws(DeliveryError) -> [Part] {
        let arguments = declared.spell(given)
        var parts: [Part] = []
        var rest = arguments
        for (name, topic) in separateArguments {
            guard let value = rest.remove(name) else { continue }
            parts.append(Part(topic: topic, payload: value, isRetained: isRetained))
        }
        let topic = try topic?.fill(with: arguments, escape: Self.topicLevel)
        parts.append(Part(topic: topic, payload: payload?.fill(with: arguments) ?? .map(rest), isRetained: isRetained))
        return parts
    }

    private static func topicLevel(_ value: String) throws(DeliveryError) -> String {
        guard !value.utf8.contains(UInt8(ascii: "/")) else { throw .refused("a value in a topic may not have /") }
        return value
    }
}

extension Declarations {
    mutating func messageTemplates(of expanded: ExpandedSettings, reported: [PayloadField]) -> [MessageTemplate] {
        let settings = expanded.settings
        let declared = messages(
            settings["messages"], besides: MQTTDriver.publishMessage.name, templates: ["topic", "payload"],
            reported: reported, argumentKeys: ["topic"])
        for message in declared {
            let place = ["messages", message.spec.name]
            checkTopics(message.declaration["topic"], asFilters: false, at: place + ["topic"])
            for argument in message.arguments {
                let path = place + ["arguments", argument.field.name]
                checkTopics(
                    scalar("topic", .text, in: argument.declaration, at: path), asFilters: false, at: path + ["topic"])
            }
            if message.declaration.map?.has("topic") != true, !settings.has("publish") {
                fault(place, "this message has no topic", fix: "add 'topic' to it")
            }
        }
        return declared.map { MessageTemplate($0, isStandard: expanded.standardMessages.contains($0.spec.name)) }
    }
}
