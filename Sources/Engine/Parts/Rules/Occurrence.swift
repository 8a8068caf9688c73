import DriverKit
import RuleLanguage

/// An event, or a change of one field, as a trigger sees it.
struct Occurrence: Sendable {
    /// How an occurrence fares with a list of triggers.
    enum Match {
        case unrelated
        case matched(Trigger)
        case otherValue(wanted: Value)
        case filteredOut(by: Expression, result: Value)
    }

    private static let mostWords = 3
    private static let longestWord = 32

    var topic: Topic
    /// What `event` is in the rule.
    var event: Value

    init(topic: Topic, event: Value) {
        self.topic = topic
        self.event = event
    }

    init(_ topic: Topic, from device: String, isEcho: Bool, fields: Fields) {
        var members: [Fields.Element] = []
        members.reserveCapacity(3 + fields.count)
        members.append(("from", .text(device)))
        members.append(("name", .text(topic.name)))
        members.append(("echo", .bool(isEcho)))
        members.append(contentsOf: fields)
        self.init(topic: topic, event: .map(Fields(distinct: members)))
    }

    /// What `event` is in a run that the clock started, or a person.
    static func hostEvent(_ name: String) -> Value { ["from": .text(Host.name), "name": .text(name), "echo": false] }

    var reason: Reason {
        let isComputed = topic.device == .host && topic.kind == .field
        let subject = isComputed ? topic.name : "\(event["from"]).\(topic.name)"
        guard topic.kind == .field else { return Reason(subject + words.assignments) }
        return "\(subject) changed from \(value: event["old"]) to \(value: event["new"])"
    }

    /// The first few fields that are single words, such as a remote's `action`, which say what kind of event it was.
    private var words: Fields {
        var words = Fields()
        for (name, value) in event.map ?? [:] where words.count < Self.mostWords {
            guard case .text(let text) = value, text.utf8.count <= Self.longestWord, text.isName else { continue }
            if name != "from", name != "name" { words[name] = value }
        }
        return words
    }

    /// - Parameters:
    ///   - triggers: Those of a rule, or of a `wait_for`.
    ///   - topics: What each of them listens for.
    ///   - scope: It must have the occurrence as `event`.
    func match(_ triggers: [Trigger], topics: [Topic?], in scope: EvaluationScope) -> Match {
        var match = Match.unrelated
        for index in triggers.indices where topics[index] == topic {
            if case .changed(_, let wanted?, _) = triggers[index].plain, wanted != event["new"] {
                match = .otherValue(wanted: wanted)
                continue
            }
            guard let filter = triggers[index].filter else { return .matched(triggers[index]) }
            let result = filter.evaluate(in: scope)
            if result == true { return .matched(triggers[index]) }
            match = .filteredOut(by: filter, result: result)
        }
        return match
    }
}
