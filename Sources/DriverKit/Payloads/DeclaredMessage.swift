/// One entry of a device's `messages`, for drivers whose users spell out what goes on the wire.
public struct DeclaredMessage: Sendable {
    public var spec: MessageSpec
    /// The entry as it was declared, for the keys that the driver adds.
    public let declaration: Value
    let arguments: [PayloadField]

    /// The type of the setting `messages`, with the driver's own keys.
    public static func settingType(adding keys: [Field]) -> ValueType {
        let common = [
            Field("help", .text, help: "What the message does."),
            Field("arguments", .declaration, help: "Its arguments, such as {level: integer}."),
            Field("repeatable", .bool, help: "Whether it may arrive twice; by default only if it has a bool 'on'."),
            Field("expires", .duration, help: "How long it is worth retrying; 1m by default."),
        ]
        return .map(.record(common + keys))
    }

    /// The arguments as the device spells them.
    public func spell(_ values: Fields) -> Fields {
        Fields(
            distinct: values.map { name, value in
                (name, arguments.first { $0.field.name == name }?.spelling(of: value) ?? value)
            })
    }

    /// What the device should report once it has acted: each argument that is named as a state field, and for a
    /// switch the state field that is named as the message.
    public func expectedState(after values: Fields, among state: [Field]) -> Fields {
        let named = values.map { name, value in
            (name == "on" && state[spec.name]?.type == .bool ? spec.name : name, value)
        }
        return Fields(named.compactMap { name, value in (try? state[name]?.type.accept(value)).map { (name, $0) } })
    }
}

extension Declarations {
    /// Reads the setting `messages`.
    ///
    /// - Parameters:
    ///   - builtIn: The name of the message that the driver has anyway.
    ///   - templates: The keys whose values may hold placeholders.
    public mutating func messages(_ value: Value, besides builtIn: String, templates: [String]) -> [DeclaredMessage] {
        named(value, at: ["messages"]).map { name, declaration in
            let place = ["messages", name]
            if name == builtIn { fault(place, "there is a message '\(name)' already", fix: "choose another name") }
            let arguments = payloadFields(declaration["arguments"], as: .argument, at: place + ["arguments"])
            var spec = MessageSpec(name, help: declaration["help"].text ?? "", arguments: arguments.map(\.field))
            spec.isRepeatable = declaration["repeatable"].bool ?? spec.isSwitch
            spec.expires = declaration["expires"].duration ?? spec.expires
            for key in templates { check(declaration[key], against: spec.arguments.map(\.name), at: place + [key]) }
            return DeclaredMessage(spec: spec, declaration: declaration, arguments: arguments)
        }
    }

    private mutating func check(_ template: Value, against arguments: [String], at path: [String]) {
        let names = Placeholders.names(in: template)
        for name in names where !arguments.contains(name) {
            let problem =
                name.isName ? "there is no argument '\(name)'" : "only an argument's name may stand in {{ }} here"
            fault(path, problem, fix: arguments.hint(for: name))
        }
        let opening = template.text?.filter { !$0.isWhitespace }.prefix(2)
        if !names.isEmpty, opening == "{\"" || opening == "[\"" || opening == "[{" {
            fault(
                path, "arguments cannot be escaped in JSON that is written as text", fix: "write it as a map or a list")
        }
    }
}
