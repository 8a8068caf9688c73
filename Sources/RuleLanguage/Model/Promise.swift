import DriverKit

/// One entry of `promises`: something that must hold in every history. It never acts.
public final class Promise: Sendable {
    public enum Subject: Sendable {
        /// Judged at rest. `always: C` stands here as `not C`.
        case condition(Expression)
        case happening(Happening)
    }

    /// Any one of these triggers fires, or a device takes any one of these messages.
    public struct Happening: Sendable {
        /// Never `every`.
        public var triggers: [Trigger] = []
        public var messages: [RuleTest.Expectation] = []
    }

    public enum Form: Sendable {
        case never(Subject)
        case neverForLong(Expression, longerThan: Duration)
        case answered(whenever: Subject, expect: Subject, within: Duration)
        case followed(whenever: Subject, never: Subject, for: Duration)
        case possible(Subject)
    }

    /// Which of a form's two subjects is meant.
    public enum Role: String, Sendable, CaseIterable {
        /// The `whenever`.
        case cause
        /// What is forbidden, expected or possible.
        case effect
    }

    /// A rule without steps, by which the engine hears a subject's triggers just as it hears a rule's.
    public struct Watcher: Sendable {
        public let role: Role
        public let rule: Rule
    }

    /// What a promise says beside its form.
    public struct Terms: Sendable {
        /// `if`.
        public var filter: Expression?
        public var unless: Expression?
        public var assumption: Expression?
        public var faults = Faults()
        public var samples: [StateReference: [Value]] = [:]
        /// The condition of `always` as it is written, for explanations.
        public var always: Expression?
    }

    public let name: String
    /// What its saved state is filed under: its name as written, and for a `for_each` copy `[item]` after that.
    public let key: String
    /// What people know it by. It is unique in the home.
    public let title: String
    public let form: Form
    public let position: SourcePosition
    public let terms: Terms
    public let watchers: [Watcher]
    /// What its monitor evaluates.
    public let conditions: [Expression]
    /// The switches that its conditions ask about.
    public let switches: [StateReference]

    init(name: String, key: String, title: String, form: Form, terms: Terms, position: SourcePosition) {
        self.name = name
        self.key = key
        self.title = title
        self.form = form
        self.terms = terms
        self.position = position
        conditions = (form.subjects.map(\.condition) + [terms.filter, terms.unless]).compactMap(\.self)
        switches = conditions.flatMap(\.switchesRead).distinct
        watchers = Role.allCases.compactMap { role in
            let triggers = form.subject(role)?.happening?.triggers.filter { $0.schedule == nil } ?? []
            guard !triggers.isEmpty else { return nil }
            let ruleKey = "promise/\(key)/\(role.rawValue)"
            let rule = Rule(
                name: ruleKey, key: ruleKey, item: nil, isEnabled: true, kind: .when(WhenClause(triggers: triggers)),
                steps: [], cleanup: [], position: position)
            return Watcher(role: role, rule: rule)
        }
    }

    public var filter: Expression? { terms.filter }
    public var unless: Expression? { terms.unless }
    public var assumption: Expression? { terms.assumption }
    public var faults: Faults { terms.faults }
    public var samples: [StateReference: [Value]] { terms.samples }

    public var subjects: [Subject] { form.subjects }
    public var triggers: [Trigger] { subjects.flatMap { $0.happening?.triggers ?? [] } }
    public var messages: [RuleTest.Expectation] { subjects.flatMap { $0.happening?.messages ?? [] } }
    /// Its constant `at` and `cron`, which go on while Latch is down.
    public var schedules: [Schedule] { triggers.compactMap(\.schedule) }

    public var expressions: [Expression] {
        conditions + triggers.flatMap(\.expressions) + [assumption].compactMap(\.self)
    }

    /// Whether it asks that something can happen, and not that something cannot.
    public var isPossibility: Bool { if case .possible = form { true } else { false } }

    /// How far ahead its monitor sets its deadline. "More than" a duration is a millisecond more.
    public var deadlineLength: Duration? {
        switch form {
        case .never, .possible: nil
        case .neverForLong(_, let limit), .answered(_, _, let limit): limit + .milliseconds(1)
        case .followed(_, _, let length): length
        }
    }

    /// The devices that it reads, hears or has a message for.
    public func devices(through computed: ComputedValues) -> [String] {
        var devices = expressions.flatMap(computed.devices(behind:)) + messages.map(\.device)
        for trigger in triggers.map(\.plain) {
            if case .changed(let reference, _, _) = trigger { devices += computed.devices(behind: reference) }
            if case .event(_, let device, _) = trigger, device != Host.name { devices.append(device) }
        }
        return devices.distinct
    }

    public func with(faults: Faults) -> Promise {
        var terms = terms
        terms.faults = faults
        return Promise(name: name, key: key, title: title, form: form, terms: terms, position: position)
    }
}

extension Promise.Form {
    public var subjects: [Promise.Subject] { Promise.Role.allCases.compactMap(subject) }

    public func subject(_ role: Promise.Role) -> Promise.Subject? {
        switch self {
        case .never(let only), .possible(let only): role == .effect ? only : nil
        case .neverForLong(let condition, _): role == .effect ? .condition(condition) : nil
        case .answered(let cause, let effect, _), .followed(let cause, let effect, _): role == .cause ? cause : effect
        }
    }
}

extension Promise.Subject {
    public var condition: Expression? { if case .condition(let condition) = self { condition } else { nil } }
    public var happening: Promise.Happening? { if case .happening(let happening) = self { happening } else { nil } }
}

extension Trigger {
    /// Its `at` or `cron`, if that is constant.
    public var schedule: Schedule? { if case .schedule(let schedule, _) = plain { schedule } else { nil } }
}

/// A promise's `despite`: what may go wrong around the home without breaking it.
public struct Faults: Sendable, Equatable {
    public enum Limit: Sendable, Equatable {
        case upTo(Duration)
        case forever

        /// Nil for `forever`.
        public var length: Duration? { if case .upTo(let length) = self { length } else { nil } }
    }

    /// By device, how long each outage may last.
    public var offline: [String: Limit] = [:]
    /// How long after a kill Latch may start again.
    public var down: Limit?
    /// The fields that a person may change, though rules set them.
    public var byHand: [StateReference] = []
    /// By device, how long an attempt may stay in flight.
    public var slow: [String: Duration] = [:]
    /// By device, how many attempts in a row may fail.
    public var flaky: [String: Int] = [:]

    public init() {}
}
