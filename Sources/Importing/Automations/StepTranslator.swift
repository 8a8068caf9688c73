import DriverKit

/// Translates a list of actions in order, keeping track of the variables that they set.
struct StepTranslator {
    static let commonKeys = ["continue_on_error"]
    private static let conditionKeys = ["condition", "and", "or", "not"]

    let rule: RuleContext
    var scope: Scope
    /// Whether nothing can follow these steps.
    var isLast = true
    /// Whether they are in a loop.
    var isRepeated = false
    var depth = 0

    mutating func steps(_ list: Item?) throws -> [Outline] {
        try steps(list?.items.filter { try $0.flag("enabled", default: true) }[...] ?? [])
    }

    private mutating func steps(_ items: ArraySlice<Item>) throws -> [Outline] {
        var steps: [Outline] = []
        var rest = items
        while let item = rest.popFirst() {
            let isCondition = Self.conditionKeys.contains { item[$0] != nil }
            guard !isCondition else {
                // It ends only its own block, so the rest of that goes inside it.
                let conditions = [item] + rest.prefix { next in Self.conditionKeys.contains { next[$0] != nil } }
                let test = try self.conditions(Item(content: .list(conditions), place: item.place))
                let following = Item(content: .list(Array(rest.dropFirst(conditions.count - 1))), place: item.place)
                return steps + Self.noting(item, on: try branches([(test, following)], otherwise: nil))
            }
            steps += Self.noting(item, on: try step(item, isFollowed: !rest.isEmpty))
        }
        return steps
    }

    private static func noting(_ item: Item, on steps: [Outline]) -> [Outline] {
        guard let alias = item["alias"]?.word, let first = steps.first else { return steps }
        return [.noted(alias, first)] + steps.dropFirst()
    }

    private mutating func step(_ item: Item, isFollowed: Bool) throws -> [Outline] {
        let wasLast = isLast
        defer { isLast = wasLast }
        isLast = isLast && !isFollowed
        if let call = try Call(item) { return try self.call(call) }
        let kinds = [
            "delay", "wait_template", "wait_for_trigger", "variables", "if", "choose", "repeat", "parallel", "sequence",
            "event", "stop",
        ]
        guard let kind = kinds.first(where: { item[$0] != nil }), let subject = item[kind] else {
            throw Unsupported("it has the action \((item.entries.first?.key ?? "").quoted)")
        }
        guard try !item.flag("continue_on_error", default: false) else {
            throw Unsupported("'continue_on_error' is on more than a call")
        }
        func allow(_ keys: String...) throws {
            try item.allowOnly(Self.commonKeys + [kind] + keys, in: "the action '\(kind)'")
        }
        switch kind {
        case "delay":
            try allow()
            let length = try length(subject)
            return Self.requiring(length.checks) + [.map([("wait", Outline(length))])]
        case "wait_template", "wait_for_trigger":
            try allow("timeout", "continue_on_timeout")
            return try wait(item)
        case "variables":
            try allow()
            return try subject.entries.flatMap { try assign($0.value, to: $0.key) }
        case "if":
            try allow("then", "else")
            return try branches([(conditions(subject), item["then"])], otherwise: item["else"])
        case "choose":
            try allow("default")
            for option in subject.items {
                try option.allowOnly(["conditions", "sequence"], in: "an option of 'choose'")
            }
            let options = try subject.items.map { (try conditions($0["conditions"]), $0["sequence"]) }
            return try branches(options, otherwise: item["default"], notes: subject.items.map { $0["alias"]?.word })
        case "repeat":
            try allow()
            return try loop(subject)
        case "parallel":
            try allow()
            return try parallel(subject)
        case "sequence":
            try allow()
            return try branches([], otherwise: subject)
        case "event":
            try allow("event_data", "event_data_template")
            return try fire(item)
        default:
            try allow("error")
            return [.map([("stop", Outline(.text(subject.word ?? "stopped")))])]
        }
    }

    func conditions(_ list: Item?, showingErrors: Bool = false) throws -> Code {
        try ConditionTranslator(rule: rule, scope: scope, showsErrors: showingErrors).all(list)
    }

    /// Ends the run where a template would have raised an error.
    static func requiring(_ checks: [Code]) -> [Outline] {
        let success = Code.all(Code(true).checking(checks).checks)
        guard success.constant != true else { return [] }
        return [.map([("if", .expression(success.negated)), ("then", .map([("stop", .text("a template failed"))]))])]
    }

    // MARK: Branches

    /// A block with variables of its own, as far as later steps can tell.
    mutating func block(_ list: Item?, given condition: Code = Code(true)) throws -> [Outline] {
        guard depth < Value.nestingLimit else { throw Unsupported("its steps nest deeper than the limit of 64") }
        var inner = self
        inner.depth += 1
        inner.scope = scope.given(condition)
        return try inner.steps(list)
    }

    static func assignedNames(in list: Item?) -> [String] {
        (list?.descendants ?? []).flatMap { item -> [String] in
            let waits = item["wait_template"] != nil || item["wait_for_trigger"] != nil
            let names =
                (item["variables"]?.entries.map(\.key) ?? []) + [item["response_variable"]?.text].compactMap(\.self)
            return names + (waits ? ["wait"] : [])
        }
    }

    private mutating func branches(_ options: [(test: Code, steps: Item?)], otherwise: Item?, notes: [String?] = [])
        throws
        -> [Outline]
    {
        var reached: [(test: Code, steps: [Outline], note: String?)] = []
        var fallback = otherwise
        for (index, option) in options.enumerated() where option.test.constant != false {
            guard option.test.constant != true else {
                fallback = option.steps
                break
            }
            let note = notes.indices.contains(index) ? notes[index] : nil
            reached.append((option.test, try block(option.steps, given: option.test), note))
        }
        let last = try block(fallback)
        scope.forget((options.map(\.steps) + [otherwise]).flatMap(Self.assignedNames))
        while last.isEmpty, reached.last?.steps.isEmpty == true { reached.removeLast() }
        let written = reached.enumerated().map { index, option -> [Outline.Entry] in
            // In Latch an unknown condition would keep the later ones from their turn.
            let hasRival = index < reached.count - 1 || !last.isEmpty
            let test = hasRival ? option.test.defaulting(to: Code(false)) : option.test
            return [("if", .expression(test)), ("then", .list(option.steps))]
        }
        let ending: [Outline.Entry] = last.isEmpty ? [] : [("else", .list(last))]
        guard let first = written.first else { return last }
        guard written.count > 1 else { return [Outline.map(first + ending).noting(reached[0].note)] }
        return [.map([("choose", .list(zip(written, reached).map { Outline.map($0).noting($1.note) }))] + ending)]
    }

    // MARK: Variables

    /// A constant is written out where it is used, so that it can name an entity.
    mutating func assign(_ item: Item, to name: String, isChecked: Bool = false) throws -> [Outline] {
        if let constants = try rule.constants(item, in: scope) {
            scope.variables[name] = constants
            return []
        }
        let value = try item.code(in: scope, rule: rule).settled
        let variable = value.named(rule.newVariable(name))
        scope.variables[name] = .fixed(.value(variable))
        return (isChecked ? [] : Self.requiring(value.checks)) + [Self.setting(variable.text, to: value)]
    }

    static func setting(_ variable: String, to value: Code) -> Outline {
        .map([("let", .map([(variable, .expression(value))]))])
    }
}
