// The JSON form of manifests, as the API, `latch drivers --json` and the plugin protocol carry it.

extension ValueType {
    /// `type`, and where they apply `min`, `max`, `choices`, `of` and `fields`.
    public var described: Fields {
        switch self {
        case .any: ["type": "any"]
        case .declaration: ["type": "declaration"]
        case .bool: ["type": "bool"]
        case .number(let range): ["type": "number", "min": Value(range?.lowerBound), "max": Value(range?.upperBound)]
        case .integer(let range): ["type": "integer", "min": Value(range?.lowerBound), "max": Value(range?.upperBound)]
        case .text: ["type": "text"]
        case .choice(let names): ["type": "choice", "choices": .list(names.map(Value.text))]
        case .duration: ["type": "duration"]
        case .time: ["type": "time"]
        case .instant: ["type": "instant"]
        case .device: ["type": "device"]
        case .script: ["type": "script"]
        case .list(let element): ["type": "list", "of": .map(element.described.known)]
        case .map(let element): ["type": "map", "of": .map(element.described.known)]
        case .record(let fields): ["type": "record", "fields": fields.described]
        }
    }
}

extension [Field] {
    public var described: Value {
        .list(
            map { field in
                let details: Fields = [
                    "help": .text(field.help), "unit": Value(field.unit), "initial": field.initial,
                    "required": .bool(field.isRequired), "secret": .bool(field.isSecret),
                    "measured": .bool(field.isMeasured),
                ]
                return .map(
                    (["name": .text(field.name)] as Fields).merging(field.type.described).merging(details).known)
            })
    }
}

extension DeviceManifest {
    public var described: Fields {
        let events = events.map { event -> Value in
            [
                "name": .text(event.name), "help": .text(event.help), "fields": event.fields.described,
                "notifies": .bool(event.notifies),
            ]
        }
        let messages = messages.map { message -> Value in
            [
                "name": .text(message.name), "help": .text(message.help), "arguments": message.arguments.described,
                "answer": message.answer.described, "repeatable": .bool(message.isRepeatable),
                "expires": .duration(message.expires), "deadline": .duration(message.deadline),
                "sets_state": .bool(message.setsState),
            ]
        }
        let guards = guards.map { limit -> Value in
            ["message": .text(limit.message), "only_if": Value(limit.onlyIf), "max_on": Value(limit.maxOn?.text)]
        }
        return [
            "state": state.described, "events": .list(events), "messages": .list(messages),
            "traits": .list(traits.map { .text($0.rawValue) }), "stale_after": Value(staleAfter?.text),
            "guards": .list(guards),
        ]
    }
}

extension DriverManifest {
    public var described: Fields {
        let routes = routes.map { route -> Value in
            [
                "method": .text(route.method), "path": .text(route.path), "access": .text(route.access.rawValue),
                "help": .text(route.help),
            ]
        }
        let head: Fields = ["name": .text(name), "summary": .text(summary), "settings": settings.described]
        return head.merging(device.described).merging(["routes": .list(routes)])
    }
}
