import DriverKit

/// A device that is the server itself, compiled from its settings.
struct ServerDevice: Sendable {
    /// A script that is called by its name answers only when it ends.
    private static let usualTimeout = Duration.seconds(600)

    static let call = MessageSpec(
        "call", help: "For a device with no entity: calls any action, and waits until it is done.",
        arguments: [
            Field("action", .text, help: "Such as light.turn_on.", required: true),
            Field("target", .any, help: "Entities' ids, or a map such as {area_id: kitchen}."),
            Field("data", .any, help: "A map of the action's fields."),
            Field("continue_on_error", .bool, help: "Whether an action that runs and fails still counts as done."),
        ],
        answer: [
            Field("response", .any, help: "Unknown for an action that gives none."),
            Field("error", .text, help: "Why it failed, with continue_on_error."),
        ], deadline: usualTimeout
    ).raw(addressedBy: ["action"])

    static let fire = MessageSpec(
        "fire", help: "For a device with no entity: puts an event on the bus.",
        arguments: [Field("event", .text, help: "Its type.", required: true), Field("data", .any, help: "A map.")]
    ).raw(addressedBy: ["event"])

    let events: [BusEvent]
    let manifest: DeviceManifest

    init(settings: Fields, _ declarations: inout Declarations) {
        events = declarations.named(settings["events"], at: ["events"]).map { BusEvent($0, $1, &declarations) }
        var call = Self.call
        call.deadline = settings["timeout"].duration ?? call.deadline
        manifest = DeviceManifest(events: events.map(\.spec), messages: [call, Self.fire])
    }
}

/// One entry of the server's `events`.
struct BusEvent: Sendable {
    static let keys = [
        Field("help", .text, help: "What the event means."),
        Field("event_type", .text, help: "Its type on the bus; by default its name."),
        Field("match", .map(.text), help: "Paths in its data, each with the value that it must have."),
        Field("fields", .declaration, help: "Fields to take from its data."),
    ]

    private static let data = Field("data", .any, help: "All of the event's data.")

    let type: String
    let spec: EventSpec
    private let match: [(path: [String], value: String)]
    private let fields: [PayloadField]

    fileprivate init(_ name: String, _ declaration: Value, _ declarations: inout Declarations) {
        let place = ["events", name]
        if name == Event.state || DeviceManifest.commonEvents.contains(where: { $0.name == name }) {
            declarations.fault(
                place, "there is an event '\(name)' already", fix: "choose another name, and give an 'event_type'")
        }
        type = declaration["event_type"].text ?? name
        if type.isEmpty || type == "*" {
            declarations.fault(place + ["event_type"], "'event_type' must name one type of event")
        }
        match = (declaration["match"].map ?? [:]).map { (Value.steps(ofPath: $0.name), $0.value.description) }
        fields = declarations.payloadFields(declaration["fields"], as: .event, at: place + ["fields"])
        let whole = fields[Self.data.name] == nil ? [Self.data] : []
        spec = EventSpec(name, help: declaration["help"].text ?? "", fields: fields.eventFields + whole)
    }

    /// Nil if the data is not of this event.
    func read(_ data: Value) -> (fields: Fields, fault: String?)? {
        guard match.allSatisfy({ data.member(at: $0.path[...])?.description == $0.value }) else { return nil }
        var values: [Fields.Element] = fields[Self.data.name] == nil ? [(Self.data.name, data)] : []
        let fault = fields.read(data, into: &values)
        return (Fields(distinct: values), fault)
    }
}
