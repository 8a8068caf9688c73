import DriverKit
import Networking

/// Describes one mirrored device in the terms of Home Assistant's MQTT discovery.
struct Discovery {
    let device: DeviceSnapshot
    let topics: Topics
    let prefix: String
    let takesCommands: Bool

    private static let classes = ["°C": "temperature", "°F": "temperature", "lx": "illuminance", "W": "power"]

    /// The configurations by topic. State that a message sets becomes a control, and the rest become sensors.
    var configurations: [(topic: String, payload: Value)] {
        var entities: [(component: String, id: String, details: Fields)] = []
        var controlled = Set<String>()
        for message in takesCommands ? device.manifest.messages : [] {
            let required = message.arguments.filter(\.isRequired)
            if required.isEmpty, !message.setsState {
                let topic = topics.command(message.name, to: device.name)
                entities.append(("button", message.name, ["command_topic": .text(topic), "payload_press": "{}"]))
            }
            for argument in message.setsState ? message.arguments : required.count == 1 ? required : [] {
                let named = message.isSwitch && !message.setsState ? device.manifest.state[message.name] : nil
                let state = named ?? device.manifest.state[argument.name]
                guard let (component, details) = control(argument, of: message, showing: state) else { continue }
                let isFirst = state.map { controlled.insert($0.name).inserted } ?? false
                entities.append((component, isFirst ? state?.name ?? "" : "\(message.name)-\(argument.name)", details))
            }
        }
        for field in device.manifest.state where !controlled.contains(field.name) {
            entities.append((field.type == .bool ? "binary_sensor" : "sensor", field.name, sensor(field)))
        }
        return entities.map(entity) + device.manifest.events.map(trigger)
    }

    private var id: String { "\(Self.safe(topics.base))-\(Self.safe(device.name))" }

    private var owner: Value { ["identifiers": [.text(id)], "name": .text(device.label), "manufacturer": "Latch"] }

    private func entity(component: String, id name: String, details: Fields) -> (topic: String, payload: Value) {
        let common: Fields = [
            "name": .text(String(name.map { $0 == "_" || $0 == "-" ? " " : $0 })),
            "unique_id": "\(id)-\(Self.safe(name))",
            "device": owner, "availability_mode": "all",
            "availability": [["topic": .text(topics.status)], ["topic": .text(topics.availability(device.name))]],
        ]
        return ("\(prefix)/\(component)/\(id)/\(Self.safe(name))/config", .map(common.merging(details).known))
    }

    private func trigger(_ event: EventSpec) -> (topic: String, payload: Value) {
        let payload: Value = [
            "automation_type": "trigger", "topic": .text(topics.event(event.name, of: device.name)), "type": "event",
            "subtype": .text(event.name), "device": owner,
        ]
        return ("\(prefix)/device_automation/\(id)/\(Self.safe(event.name))/config", payload)
    }

    private func sensor(_ field: Field) -> Fields {
        var details = reading(field)
        switch field.type {
        case .number, .integer:
            details["unit_of_measurement"] = Value(field.unit)
            details["device_class"] = Value(field.unit.flatMap { Self.classes[$0] })
            details["state_class"] = "measurement"
        default: break
        }
        return details
    }

    /// Home Assistant takes the word `None`, which is how a template prints `null`, for unknown.
    private func reading(_ field: Field) -> Fields {
        let value = "value_json['\(field.name)']"
        let template = field.type == .bool ? "'None' if \(value) is none else 'ON' if \(value) else 'OFF'" : value
        return ["state_topic": .text(topics.state(device.name)), "value_template": "{{ \(template) }}"]
    }

    private func control(_ argument: Field, of message: MessageSpec, showing state: Field?) -> (String, Fields)? {
        var details = state.map(reading) ?? [:]
        details["command_topic"] = .text(topics.command("\(message.name)/\(argument.name)", to: device.name))
        func number(step: Value) -> (String, Fields) {
            let range = argument.type.described
            let (low, high) = (range["min"].number ?? -1e6, range["max"].number ?? 1e6)
            return (
                "number",
                details.merging([
                    "min": .number(low), "max": .number(high), "step": step,
                    "unit_of_measurement": Value(argument.unit),
                ])
            )
        }
        switch argument.type {
        case .bool: return ("switch", details)
        case .choice(let names): return ("select", details.merging(["options": .list(names.map(Value.text))]))
        case .integer: return number(step: 1)
        case .number: return number(step: 0.01)
        case .text: return ("text", details)
        default: return nil
        }
    }

    /// Ids have only ASCII letters, digits, `_` and `-`.
    private static func safe(_ name: String) -> String {
        name.utf8.map { byte in
            byte.isASCIIAlphanumeric || "_-".utf8.contains(byte)
                ? String(Unicode.Scalar(byte)) : byte == 0x2F ? "-" : [byte].hex
        }.joined()
    }
}
