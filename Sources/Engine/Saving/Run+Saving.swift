import DriverKit
import RuleLanguage

extension Run {
    /// Its place in the steps is saved as a path. `finally`, and a script's steps, are saved whole, since they must
    /// run as they were written even if the file has changed by then.
    var savedProgress: Fields {
        [
            "sender": .text(sender), "lane": .text(lane), "script": Value(script),
            "steps": script == nil ? .unknown : frames.first?.steps.saved ?? [],
            "finally": cleanup.isEmpty ? .unknown : cleanup.saved, "ending": Value(ending?.rawValue),
            "variables": Value.map(variables).tagged, "frames": .list(frames.map(\.saved)),
            "wait": wait?.saved ?? .unknown,
            "chain": cause.saved, "draw": Value(draw % (1 << 50)), "scheduled": .bool(isScheduled),
        ]
    }

    /// The run without its place in the steps: see `resume`.
    init(id: Int, saved entry: Value, origin: Int) {
        self.init(
            id: id, sender: entry["sender"].text ?? "", lane: entry["lane"].text ?? "", script: entry["script"].text,
            variables: entry["variables"].savedFields, frames: [], cleanup: [Step](saved: entry["finally"]) ?? [],
            ending: entry["ending"].text.flatMap(Ending.init),
            cause: Cause(origin: origin, rules: entry["chain"].items.compactMap(\.text)),
            draw: entry["draw"].integer ?? 0, isScheduled: entry["scheduled"] == true, isRegistered: true)
    }

    /// Finds its place in `steps` again. False if they do not have the shape that the path was saved from.
    mutating func resume(_ entry: Value, in steps: [Step]) -> Bool {
        for saved in entry["frames"].items {
            guard let kind = Frame.Kind(saved: saved), let body = frames.isEmpty ? steps : step?.body(for: kind),
                let index = saved["index"].integer, body.indices.contains(index)
            else { return false }
            frames.append(Frame(steps: body, kind: kind, index: index))
        }
        wait = Wait(saved: entry["wait"])
        if case .holding = wait { return true }
        return wait != nil && !frames.isEmpty
    }

    /// Gives up its place, keeping the variables that its rule's own `finally` must see.
    mutating func abandonPlace(_ entry: Value) {
        (frames, wait) = ([], nil)
        if let outer = entry["frames"].items.first(where: { $0["kind"] == "script" }) {
            variables = outer["variables"].savedFields
        }
    }
}

extension Run.Frame {
    fileprivate var saved: Value {
        var entry: Fields
        switch kind {
        case .root: entry = ["kind": "root"]
        case .branch(let isThen): entry = ["kind": isThen ? "then" : "else"]
        case .timeout: entry = ["kind": "timeout"]
        case .repeating(let pass, let count): entry = ["kind": "repeat", "pass": Value(pass), "count": Value(count)]
        case .iterating(let pass, let items, let outerItem):
            entry = [
                "kind": "for_each", "pass": Value(pass), "items": Value.list(items).tagged, "outer": outerItem.tagged,
            ]
        case .script(let variables): entry = ["kind": "script", "variables": Value.map(variables).tagged]
        }
        entry["index"] = Value(index)
        return .map(entry)
    }
}

extension Run.Frame.Kind {
    fileprivate init?(saved: Value) {
        let pass = max(0, saved["pass"].integer ?? 0)
        switch saved["kind"].text {
        case "root": self = .root
        case "then", "else": self = .branch(isThen: saved["kind"] == "then")
        case "timeout": self = .timeout
        case "repeat": self = .repeating(pass: pass, count: saved["count"].integer ?? 0)
        case "for_each":
            self = .iterating(pass: pass, items: saved["items"].untagged.items, outerItem: saved["outer"].untagged)
        case "script": self = .script(callerVariables: saved["variables"].savedFields)
        default: return nil
        }
    }
}

extension Step {
    fileprivate func body(for kind: Run.Frame.Kind) -> [Step]? {
        switch (self, kind) {
        case (.branch(_, let then, let otherwise), .branch(let isThen)): isThen ? then : otherwise
        case (.waitFor(let wait), .timeout): wait.otherwise
        case (.repeat(_, _, let body), .repeating), (.forEach(_, let body), .iterating),
            (.run(_, _, _, let body), .script):
            body
        default: nil
        }
    }
}

extension Run.Wait {
    fileprivate var saved: Value {
        switch self {
        case .sleeping(let until): return ["kind": "sleeping", "until": Value(saving: until)]
        case .pulse(let length, let messages, let latest):
            return [
                "kind": "pulse", "length": Value.duration(length).tagged, "messages": Value(saving: messages),
                "until": Value(saving: latest),
            ]
        case .answers(let messages, let answers, let heard, let until):
            let occurrences = heard.map { ["changed": .bool($0.topic.isField), "event": $0.event.tagged] as Value }
            return [
                "kind": "answers", "messages": Value(saving: messages), "answers": Value.list(answers).tagged,
                "heard": .list(occurrences), "until": Value(saving: until),
            ]
        case .listening(let until, let alarm):
            return ["kind": "listening", "until": Value(saving: until), "alarm": Value(saving: alarm)]
        case .holding: return ["kind": "holding"]
        }
    }

    fileprivate init?(saved: Value) {
        let messages = saved["messages"].savedIDs
        switch (saved["kind"].text, saved["until"].savedInstant) {
        case ("sleeping", let until?): self = .sleeping(until: until)
        case ("pulse", let until?):
            self = .pulse(saved["length"].untagged.duration ?? .zero, messages: messages, latest: until)
        case ("answers", let until):
            let heard = saved["heard"].items.map { entry in
                let event = entry["event"].untagged
                var topic = Topic(event: event["name"].text ?? "", from: event["from"].text ?? "")
                topic.isField = entry["changed"] == true
                return Occurrence(topic: topic, event: event)
            }
            self = .answers(
                messages: messages, answers: messages.indices.map { saved["answers"][$0].untagged }, heard: heard,
                until: until)
        case ("listening", let until?): self = .listening(until: until, alarm: saved["alarm"].savedInstant)
        case ("holding", _): self = .holding
        default: return nil
        }
    }
}
