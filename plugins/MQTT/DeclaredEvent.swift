import DriverKit
import MQTTDevices

/// One entry of a device's `events`.
struct DeclaredEvent: Sendable {
    private enum Match {
        case anything
        case payload(String)
        case members([(path: [String], values: [String])])
    }

    let name: String
    let help: String
    let topic: String?
    let fields: [PayloadField]
    /// The path of a number that changes with each real event, for a device that repeats its last one.
    let counter: [String]?
    /// On a topic that it shares, and with no `match`, only its fields can show that an event is meant. A device that
    /// counts its events also sends an empty one when it restarts.
    let needsAValue: Bool
    /// The path of a list, if each of its items is an event.
    private let each: [String]?
    private let match: Match

    init(_ name: String, _ declaration: Value, _ declarations: inout Declarations) {
        let place = ["events", name]
        let manifest = MQTTDriver.manifest.device
        if manifest.event(name) != nil, !DeviceManifest.switchEvents.contains(where: { $0.name == name }) {
            declarations.fault(place, "there is an event '\(name)' already", fix: "choose another name")
        }
        declarations.checkTopics(declaration["topic"], asFilters: true, at: place + ["topic"])
        self.name = name
        help = declaration["help"].text ?? ""
        topic = declaration["topic"].text
        fields = declarations.payloadFields(declaration["fields"], as: .event, at: place + ["fields"])
        counter = declaration["counter"] == "" ? nil : declaration["counter"].text.map(Value.steps)
        let mayBeNoEvent = topic == nil || declaration["counter"].isKnown
        needsAValue = mayBeNoEvent && !declaration["match"].isKnown && !fields.isEmpty
        each = declaration["each"].text.map(Value.steps)
        switch declaration["match"] {
        case .unknown: match = .anything
        case .map(let members): match = .members(members.map { (Value.steps(ofPath: $0.name), Self.choices($0.value)) })
        case let payload: match = .payload(payload.description)
        }
    }

    var spec: EventSpec { EventSpec(name, help: help, fields: fields.eventFields) }

    /// The parts of a payload that are this event.
    func occurrences(in payload: DevicePayload) -> [DevicePayload] {
        guard let each else { return matches(payload) ? [payload] : [] }
        let items = (try? payload.document.get())?.member(at: each[...])?.list ?? []
        return items.map(DevicePayload.init(document:)).filter(matches)
    }

    private func matches(_ payload: DevicePayload) -> Bool {
        switch match {
        case .anything: return true
        case .payload(let wanted): return wanted == payload.text.trimmed
        case .members(let wanted):
            guard let document = try? payload.document.get() else { return false }
            return wanted.allSatisfy { path, values in
                guard let member = document.member(at: path[...]) else { return false }
                return values.contains(member.description)
            }
        }
    }

    /// A list is matched by each of its items, and by the same list.
    private static func choices(_ wanted: Value) -> [String] { ([wanted] + (wanted.list ?? [])).map(\.description) }
}

/// The last count of each event that has a `counter`, by the event's name.
struct EventCounts: Sendable {
    private var counts: [String: Value] = [:]

    /// The first count may be of any age, so it is only noted.
    mutating func isNew(_ event: DeclaredEvent, in payload: DevicePayload) -> Bool {
        guard let path = event.counter else { return true }
        guard let count = (try? payload.document.get())?.member(at: path[...]) else { return false }
        guard let previous = counts.updateValue(count, forKey: event.name) else { return false }
        return count != previous
    }
}
