import DriverKit

/// One entry of `tests`.
public struct RuleTest: Sendable {
    public enum Step: Sendable {
        /// Checked against the manifest. `stop` and `start` come from `latch`.
        case event(Event)
        case wait(Duration)
        /// The device's next message is acknowledged and lost.
        case drop(device: String)
        /// The device's next attempt stays in flight.
        case hold(device: String)
        /// The device takes the attempt that is held or, if there is none, the next.
        case deliver(device: String)
        /// The attempt that is held fails or, if there is none, the next.
        case fail(device: String, AttemptFailure)
        /// A message from outside the rules, as `latch send` makes.
        case send(String, to: String, arguments: Fields)
        /// A script started from outside the rules, as the dashboard's buttons do.
        case run(script: String, arguments: Fields)
        case expect([Expectation], SourcePosition)
        /// A condition that must be true.
        case assert(Expression, SourcePosition)
        /// `keeps` or `breaks`, with the keys of the promises.
        case judge(promises: [String], areKept: Bool, SourcePosition)
    }

    public struct Expectation: Sendable {
        public var message: String
        public var device: String
        /// Typed by the manifest, with no defaults filled in.
        public var arguments: Fields
        public var at: Instant?
        /// The same, with a decimal such as `1.10` inside a free list or map as a number. Either reading will do.
        public var numericArguments = Fields()

        public init(message: String, device: String, arguments: Fields, at: Instant?) {
            self.message = message
            self.device = device
            self.arguments = arguments
            self.at = at
        }

        /// Whether the message has at least these arguments. The time is not looked at.
        public func matches(_ sent: Message, to target: String) -> Bool {
            guard target == device, sent.name == message else { return false }
            return arguments.allSatisfy { name, wanted in
                let actual = sent.arguments[name]
                return actual == wanted || actual.json == wanted.json
                    || (numericArguments.has(name) && actual.json == numericArguments[name].json)
            }
        }
    }

    public var name: String
    /// Without `start`, noon on Monday 2026-06-01 in the home's zone, so that a test never depends on the day.
    public var start: Instant
    /// What becomes of the first attempts, since the start itself may send before any step: `hold`, `fail` and the like.
    public var beforeStart: [Step] = []
    public var steps: [Step]
    public var position: SourcePosition
    /// The keys of the only rules that run; nil for all.
    public var rules: Set<String>?
    /// The only devices that `expect` looks at; nil for all.
    public var watched: Set<String>?

    public init(name: String, start: Instant, steps: [Step], position: SourcePosition) {
        self.name = name
        self.start = start
        self.steps = steps
        self.position = position
    }
}

/// What became of a message whose attempt failed.
public enum AttemptFailure: String, Sendable, CaseIterable {
    /// Latch knows that it did not arrive.
    case notSent = "not_sent"
    /// Latch is in doubt, and it did not arrive.
    case lost
    /// Latch is in doubt, and the device took it.
    case taken
}
