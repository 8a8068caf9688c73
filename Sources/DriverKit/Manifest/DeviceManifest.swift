/// Something that a device can report.
public struct EventSpec: Sendable, Hashable {
    public var name: String
    public var help: String
    /// A field that the manifest also lists as state updates the state.
    public var fields: [Field]
    /// Whether the event's `text` goes to the dashboard's inbox.
    public var notifies: Bool

    public init(_ name: String, help: String = "", fields: [Field] = [], notifies: Bool = false) {
        (self.name, self.help, self.fields, self.notifies) = (name, help, fields, notifies)
    }
}

/// Something that a device can be told.
public struct MessageSpec: Sendable, Hashable {
    public var name: String
    public var help: String
    public var arguments: [Field]
    /// What `as: NAME` receives.
    public var answer: [Field]
    /// Whether arriving twice does no harm, so that a message in doubt may be sent again.
    public var isRepeatable: Bool
    /// How long the message is worth retrying.
    public var expires: Duration
    /// How long one attempt may take before it is cancelled and counts as in doubt.
    public var deadline: Duration
    /// Whether Latch itself holds the state that the arguments name, and so sets it as soon as a rule sends this.
    public var setsState: Bool

    public init(
        _ name: String, help: String = "", arguments: [Field] = [], answer: [Field] = [], repeatable: Bool = false,
        expires: Duration = .seconds(60), deadline: Duration = .seconds(30), setsState: Bool = false
    ) {
        (self.name, self.help, self.arguments, self.answer) = (name, help, arguments, answer)
        (isRepeatable, self.expires, self.deadline, self.setsState) = (repeatable, expires, deadline, setsState)
    }

    /// Whether the message has a bool `on`, and so can be guarded.
    public var isSwitch: Bool { arguments["on"]?.type == .bool }
}

/// A guard that a device has unless its `guards` say otherwise.
public struct GuardDefault: Sendable, Hashable {
    public var message: String
    /// A bool state field of the same device that must be known true.
    public var onlyIf: String?
    public var maxOn: Duration?

    public init(message: String, onlyIf: String? = nil, maxOn: Duration? = nil) {
        (self.message, self.onlyIf, self.maxOn) = (message, onlyIf, maxOn)
    }
}

/// A convention of fields, messages and routes that a device follows, which earns it a view in the dashboard.
public struct Trait: Sendable, Hashable, RawRepresentable {
    public let rawValue: String

    public init(rawValue: String) { self.rawValue = rawValue }

    /// State `playback`, `title`, `artist`, `art` and `volume`; messages `play {uri}`, `pause`, `next` and the like.
    public static let player = Trait(rawValue: "player")
    /// The message `convert {text}`, answering `{found, uri}`.
    public static let linkConverter = Trait(rawValue: "link_converter")
    /// The message `say {text}`; routes `GET history` and `POST post`.
    public static let channel = Trait(rawValue: "channel")
    /// Routes `POST provision`, `GET provision` and `DELETE provision`.
    public static let provisioned = Trait(rawValue: "provisioned")
}

/// What one device reports and takes.
public struct DeviceManifest: Sendable, Hashable {
    public var state: [Field]
    public var events: [EventSpec]
    public var messages: [MessageSpec]
    public var traits: [Trait]
    /// The default for the device's `stale_after`.
    public var staleAfter: Duration?
    public var guards: [GuardDefault]

    public init(
        state: [Field] = [], events: [EventSpec] = [], messages: [MessageSpec] = [], traits: [Trait] = [],
        staleAfter: Duration? = nil, guards: [GuardDefault] = []
    ) {
        (self.state, self.events, self.messages) = (state, events, messages)
        (self.traits, self.staleAfter, self.guards) = (traits, staleAfter, guards)
    }

    /// The state field that every device has.
    public static let online = Field("online", .bool, help: "Whether the device can be reached and is not silent.")

    /// The events that every device has.
    public static let commonEvents = [
        EventSpec(Event.online, help: "The device is back."),
        EventSpec(Event.offline, help: "The device is unreachable or silent.", fields: [Field("reason", .text)]),
        EventSpec(
            Event.failed, help: "Latch gave up on a message to the device.",
            fields: [Field("message", .text), Field("reason", .text)]),
    ]

    /// One of the device's own events, a common one, or `state`, which may carry any state field.
    public func event(_ name: String) -> EventSpec? {
        events.first { $0.name == name } ?? Self.commonEvents.first { $0.name == name }
            ?? (name == Event.state ? EventSpec(name, help: "Sets state and nothing else.", fields: state) : nil)
    }

    public func message(_ name: String) -> MessageSpec? { messages.first { $0.name == name } }
}
