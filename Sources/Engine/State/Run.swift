import DriverKit
import RuleLanguage

/// One pass through a rule's or a script's steps. It is all data, so it can be saved at any wait.
struct Run {
    /// One list of steps under way. Its `index` stays on a step until that step is complete.
    struct Frame {
        enum Kind {
            case root
            case branch(isThen: Bool)
            /// A `wait_for`'s `else`.
            case timeout
            case repeating(pass: Int, count: Int)
            case iterating(pass: Int, items: [Value], outerItem: Value)
            case script(callerVariables: Fields)
        }

        var steps: [Step]
        var kind: Kind
        var index = 0
    }

    enum Wait {
        case sleeping(until: Instant)
        /// A wait that starts when these messages are taken, or at `latest`.
        case pulse(Duration, messages: [Int], latest: Instant)
        /// `heard` keeps what the next `wait_for` might want, since a reply can overtake the answer.
        /// `until` bounds the wait for a message that never expires.
        case answers(messages: [Int], answers: [Value], heard: [Occurrence], until: Instant?)
        /// `alarm` is the wall-clock time of a schedule that is waited for.
        case listening(until: Instant, alarm: Instant?)
        /// A `while` rule has done its `then`, and keeps its variables for `finally`.
        case holding
    }

    /// The most steps that a run may take without waiting.
    static let stepLimit = 100_000

    let id: Int
    /// The name in its records: the rule's, or who started the script.
    var sender: String
    /// The index of its rule; nil for a script, or once the rule has been removed.
    var rule: Int?
    var lane = ""
    var script: String?
    var variables: Fields
    var frames: [Frame]
    /// `finally`, as it was written when the run began.
    var cleanup: [Step]
    /// Set once `finally` has begun.
    var ending: Ending?
    var wait: Wait?
    var cause: Cause
    /// The messages with a bool `on` that the last step sent and that are not delivered yet.
    var switched: [Int] = []
    /// Counts steps, so that each `pick` draws anew.
    var draw: Int
    var isScheduled = false
    /// Whether it has waited, and so is in the engine's table and its rule's lane.
    var isRegistered = false
    /// What it listens for now.
    var topics: [Topic] = []

    var step: Step? {
        guard let frame = frames.last, frame.index < frame.steps.count else { return nil }
        return frame.steps[frame.index]
    }

    /// The variables as the rule itself sees them, outside any script.
    var outerVariables: Fields {
        for frame in frames { if case .script(let variables) = frame.kind { return variables } }
        return variables
    }

    /// The `wait_for` that comes after the current step with no other wait before it.
    var nextWaitFor: Step.WaitFor? {
        for frame in frames.reversed() {
            for step in frame.steps.dropFirst(frame.index + 1) {
                switch step {
                case .waitFor(let wait): return wait
                case .wait: return nil
                default: if let wait = step.leadingWaitFor { return wait }
                }
            }
        }
        return nil
    }

    mutating func completeStep() { frames[frames.count - 1].index += 1 }
}

/// An event, or a change of one field, as a trigger sees it.
struct Occurrence {
    var topic: Topic
    /// What `event` is in the rule.
    var event: Value

    var text: String {
        topic.isField
            ? "\(topic.device).\(topic.name) changed from \(event["old"].brief()) to \(event["new"].brief())"
            : "\(topic.device).\(topic.name)"
    }
}

extension Step {
    fileprivate var leadingWaitFor: WaitFor? {
        switch self {
        case .waitFor(let wait): wait
        case .branch(_, let then, let otherwise): then.first?.leadingWaitFor ?? otherwise.first?.leadingWaitFor
        case .repeat(_, _, let body), .forEach(_, let body), .run(_, _, _, let body): body.first?.leadingWaitFor
        default: nil
        }
    }
}

extension Step.WaitFor {
    var topics: [Topic] {
        switch goal {
        case .triggers(let triggers): triggers.compactMap(Topic.init)
        case .condition(let condition): condition.reads.map(Topic.init)
        }
    }
}
