import DriverKit
import Support

extension RuleSet {
    /// The names and declared choices of the home, which whoever uses it can see.
    public var publicWords: Set<String> {
        var words = Set(groups.map(\.name) + rules.map(\.name))
        func add(_ type: ValueType) {
            switch type {
            case .choice(let choices): words.formUnion(choices)
            case .list(let element), .map(let element): add(element)
            case .record(let fields): add(fields)
            default: break
            }
        }
        func add(_ fields: [Field]) {
            for field in fields {
                words.insert(field.name)
                add(field.type)
            }
        }
        for script in scripts {
            words.insert(script.name)
            add(script.parameters)
        }
        for device in devices {
            words.insert(device.name)
            add(device.manifest.state)
            for event in device.manifest.events {
                words.insert(event.name)
                add(event.fields)
            }
            for message in device.manifest.messages {
                words.insert(message.name)
                add(message.arguments + message.answer)
            }
        }
        return words
    }
}
