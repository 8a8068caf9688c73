import DriverKit

/// One line of the journal: something that came in, or something that the engine decided.
public struct Record: Sendable, Equatable {
    public enum Kind: Sendable, Equatable {
        /// A derived event is one that Latch made (`failed`, a stale device's `offline`); replays make their own.
        case event(Event, isDerived: Bool)
        case command(Command)
        case lifecycle(Lifecycle)
        case clockJumped(by: Duration)

        /// A run began. The text names the trigger and the values that decided.
        case fired(String)
        case skipped(Skip, String)
        /// Progress: a hold began, a run waits, an `if` was unknown.
        case note(String)
        /// A run that waited, has a `finally`, or did not simply finish came to its end.
        case ended(Ending, reason: String)
        /// A fault that belongs to no one message: a loop, an overflow, a failing `finally`.
        case problem(String)

        case queued(Envelope)
        case delivered(Envelope, answer: Fields)
        /// One attempt failed. Unless a `failed` record follows, there will be another.
        case attemptFailed(Envelope, DeliveryError)
        /// Latch gave up, or a guard refused.
        case failed(Envelope, reason: String)
        /// An `on: true` that was still waiting when an `on: false` came.
        case dropped(Envelope)
    }

    public enum Lifecycle: String, Sendable { case started, ready, reloaded, stopped }

    public enum Skip: String, Sendable {
        case condition, unknown, mode, cooldown, disabled, missed
        case filter = "where"
    }

    /// The wall clock.
    public var at: Instant
    public var kind: Kind
    /// The rule's name. For what no rule caused: `guard`, or who asked (`cli`, a user, a driver).
    public var rule: String?
    public var run: Int?

    public init(at: Instant, _ kind: Kind, rule: String? = nil, run: Int? = nil) {
        (self.at, self.kind, self.rule, self.run) = (at, kind, rule, run)
    }
}

/// How a run ended; `finally` reads it as `ended`.
public enum Ending: String, Sendable { case done, failed, stopped, edited }

/// A message and the device that it is for.
public struct Envelope: Sendable, Equatable {
    public var device: String
    public var message: Message

    public init(device: String, message: Message) { (self.device, self.message) = (device, message) }
}

/// A request from outside the rules: the CLI, the API or a bridge.
public enum Command: Sendable, Equatable {
    case send(String, to: String, arguments: Fields)
    case run(script: String, arguments: Fields)
    /// Starts a `when` rule's steps, without its trigger, `if` or cooldown. Rules are named by their keys.
    case trigger(rule: String)
    case enable(rule: String, Bool)
}

/// What the engine asks of whoever drives it.
public struct Effects: Sendable {
    public var records: [Record] = []
    /// To hand to the drivers, once the changes that come with them are stored.
    public var dispatches: [Dispatch] = []

    public init() {}
}

public struct Dispatch: Sendable {
    public var envelope: Envelope
    /// Whether to send it even if it cannot be stored: it makes things safer, and arriving twice does no harm.
    public var isFailSafe: Bool
}
