import DriverKit

/// One use of an action, such as `light.turn_on`.
struct ActionCall: Sendable, Equatable {
    let domain: String
    let service: String
    var target = Value.unknown
    var data = Fields()

    var name: String { "\(domain).\(service)" }

    /// The members of its `call_service`.
    var members: Fields {
        let members: Fields = [
            "domain": .text(domain), "service": .text(service), "target": target,
            "service_data": Value.map(data).withDurationsAsSeconds,
        ]
        return members.known
    }
}

extension ActionCall {
    /// From the arguments of the message `call`.
    init(arguments: Fields) throws(DeliveryError) {
        // Home Assistant's own automations hold an action's name to the form of an entity's id.
        guard let name = EntityID(arguments["action"].description.lowercased()) else {
            throw .refused("'action' must be written like light.turn_on")
        }
        let given = arguments["target"]
        let namesEntities = given.text != nil || given.list != nil
        self.init(
            domain: name.domain, service: name.object, target: namesEntities ? ["entity_id": given] : given,
            data: try Self.data(in: arguments))
    }

    /// The argument `data` of `call` and `fire`.
    static func data(in arguments: Fields) throws(DeliveryError) -> Fields {
        guard arguments["data"].isKnown else { return Fields() }
        guard let data = arguments["data"].map else { throw .refused("'data' must be a map") }
        return data
    }
}

extension Value {
    /// Home Assistant cannot read `1h30m`.
    var withDurationsAsSeconds: Value {
        switch self {
        case .duration(let length): .number(length / .seconds(1))
        case .list(let items): .list(items.map(\.withDurationsAsSeconds))
        case .map(let members): .map(Fields(distinct: members.map { ($0.name, $0.value.withDurationsAsSeconds) }))
        default: self
        }
    }
}
