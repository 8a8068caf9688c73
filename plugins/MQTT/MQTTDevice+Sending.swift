import DriverKit
import MQTTDevices
import Networking

extension MQTTDevice {
    /// A message as it goes to the broker, and the state that it should lead to.
    struct PreparedMessage {
        var command: BrokerCommand
        var expectedState = Fields()
    }

    /// A switch is always acknowledged: at QoS 0 an `on: false` that a dying connection swallowed would count as sent.
    func qos(of message: Message) -> Int { message.arguments[SwitchSpec.argument].bool == nil ? qos : max(qos, 1) }

    /// Whether any of its arguments is a publication of its own, which the rest of the message must wait for.
    func hasSeparateArguments(in message: Message) -> Bool {
        guard let template = schema.message(message.name) else { return false }
        return template.separateArguments.contains { message.arguments.has($0.name) }
    }

    /// - Parameters:
    ///   - given: As a rule or a person sent it.
    ///   - state: What is known of the device, on which `toggle` and `dim` depend.
    func prepare(_ given: Message, state: Fields) throws(DeliveryError) -> PreparedMessage {
        let qos = qos(of: given)
        if given.name == MQTTDriver.publishMessage.name {
            let arguments = given.arguments
            let part = MessageTemplate.Part(
                topic: arguments["topic"].text, payload: arguments["payload"], isRetained: arguments["retain"] == true)
            return PreparedMessage(command: BrokerCommand([try publication(of: part, qos: qos)]))
        }
        let message = try resolve(given, state: state)
        guard let template = schema.message(message.name) else {
            throw .refused("there is no message '\(message.name)'")
        }
        var command = BrokerCommand([])
        for part in try template.parts(with: message.arguments) {
            command.publications.append(try publication(of: part, qos: qos))
        }
        let expected = expectedState(after: message, template: template, state: state)
        command.echoes = echoes(of: expected, template: template, arguments: message.arguments)
        command.isSwitching = template.spec.isSwitch || template.spec.switchesOn != nil
        command.isSwitchOff = given.arguments[SwitchSpec.argument] == false
        return PreparedMessage(command: command, expectedState: expected)
    }

    /// The message in the terms that the device has a command for.
    private func resolve(_ message: Message, state: Fields) throws(DeliveryError) -> Message {
        if schema.derivedMessages.contains(where: { $0.name == message.name }) {
            return try DeviceKind.absolute(DeviceKind.normalize(message), given: state)
        }
        guard schema.message(message.name)?.isStandard == true else { return message }
        let normalized = try DeviceKind.normalize(message)
        return schema.message(normalized.name) == nil ? message : normalized
    }

    private func expectedState(after message: Message, template: MessageTemplate, state: Fields) -> Fields {
        guard template.isStandard else {
            return template.declared.expectedState(after: message.arguments, among: schema.heardState)
        }
        return schema.heardState.fitting(DeviceKind.expectedState(after: message, given: state))
    }

    /// A device answers each publication with a report, in which only that publication's part has changed yet.
    private func echoes(of expected: Fields, template: MessageTemplate, arguments: Fields) -> [Fields] {
        var rest = Fields()
        for (name, value) in expected { rest[name] = schema.fields[name]?.reportedValue(after: value) ?? value }
        let separate = template.separateArguments.compactMap { name, _ in rest.remove(name).map { (name, $0) } }
        return separate.map { rest.merging([$0: $1]).known } + [rest.known]
    }

    private func publication(of part: MessageTemplate.Part, qos: Int) throws(DeliveryError) -> MQTTClient.Publication {
        guard let topic = part.topic ?? defaultTopic else {
            throw .refused("there is no topic: give one, or set 'publish' on the device")
        }
        if let fault = MQTTTopic.fault(in: topic, asFilter: false) { throw .refused("the topic \(fault)") }
        let payload = part.payload.payload
        guard payload.count <= MQTTClient.payloadLimit else { throw .refused("the payload is over the limit of 1 MiB") }
        return MQTTClient.Publication(topic, payload, qos: qos, retained: part.isRetained)
    }
}
