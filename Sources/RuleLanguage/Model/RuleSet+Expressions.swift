// Walks over everything that a home computes.

extension RuleSet {
    /// Every expression in the home's guards, settings, computed values, rules, scripts and promises.
    public var expressions: [Expression] {
        let conditions =
            devices.flatMap { $0.guards.compactMap(\.onlyIf) + $0.options.settingMarks.values }
            + computed.all.map(\.expression)
        return conditions + rules.flatMap(\.expressions) + scripts.flatMap { $0.steps.flatMap(\.expressions) }
            + promises.flatMap(\.expressions)
    }
}

extension RuleSet {
    /// The scenes that some step restores without having saved them itself.
    public var sharedScenes: Set<String> {
        var names: Set<String> = []
        for case .restore(let name, isShared: true) in allSteps.flattened { names.insert(name) }
        return names
    }
}

extension Rule {
    public var expressions: [Expression] {
        let head: [Expression?] =
            switch kind {
            case .when(let clause):
                clause.triggers.flatMap(\.expressions) + [clause.condition, clause.per, clause.cooldown?.expression]
            case .while(let clause): [clause.condition, clause.until] + clause.computedLengths
            }
        return head.compactMap(\.self) + (steps + cleanup).flatMap(\.expressions)
    }
}

extension Trigger {
    /// Its `where`.
    public var filter: Expression? {
        switch self {
        case .event(_, _, let filter), .changed(_, _, let filter): filter
        case .qualified(let plain, _, _): plain.filter
        case .schedule, .every, .turns, .computedSchedule, .computedEvery: nil
        }
    }
}

extension Step {
    /// The steps that stand directly inside it.
    public var children: [Step] {
        switch self {
        case .branch(_, let then, let otherwise): then + otherwise
        case .waitFor(let wait): wait.otherwise
        case .repeat(_, _, let body), .forEach(_, let body), .run(_, _, _, let body): body
        case .send, .wait, .assign, .stop, .save, .restore, .notify, .setEnabled: []
        }
    }

    /// Its own, and those of the steps inside it.
    public var expressions: [Expression] { ownExpressions + children.flatMap(\.expressions) }

    private var ownExpressions: [Expression] {
        switch self {
        case .send(let send): return [send.targets] + send.arguments.map(\.value)
        case .wait(let only), .branch(let only, _, _), .forEach(let only, _), .stop(let only): return [only]
        case .notify(let text): return [text]
        case .setEnabled(_, let rules): return rules
        case .save, .restore: return []
        case .assign(let bindings), .run(_, _, let bindings, _): return bindings.map(\.value)
        case .repeat(let count, let until, _): return [count, until].compactMap(\.self)
        case .waitFor(let wait):
            switch wait.goal {
            case .triggers(let triggers): return [wait.timeout] + triggers.flatMap(\.expressions)
            case .condition(let condition): return [wait.timeout, condition]
            }
        }
    }
}
