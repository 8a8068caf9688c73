import DriverKit

extension [Step] {
    /// Reads `saved`; nil if it is damaged or from a later version.
    public init?(saved: Value) {
        guard let tokens = saved.list, tokens.first?.integer == StepWriter.version else { return nil }
        var reader = StepReader(tokens: tokens.dropFirst())
        guard let steps = try? reader.steps(), reader.tokens.isEmpty else { return nil }
        self = steps
    }
}

/// Reads what `StepWriter` wrote.
private struct StepReader {
    struct Damaged: Error {}

    var tokens: ArraySlice<Value>
    var depth = 0

    mutating func steps() throws -> [Step] { try each { try $0.step() } }

    private func need<Wanted>(_ value: Wanted?) throws -> Wanted {
        guard let value else { throw Damaged() }
        return value
    }

    private mutating func next() throws -> Value {
        let token = tokens.popFirst()
        return try need(token)
    }

    private mutating func take<Wanted>(_ read: (Value) -> Wanted?) throws -> Wanted {
        let token = try next()
        return try need(read(token))
    }

    private mutating func word() throws -> String { try take(\.text) }
    private mutating func duration() throws -> Duration? { try next().untagged.duration }

    private mutating func named<Name: RawRepresentable<String>>() throws -> Name {
        try take { $0.text.flatMap(Name.init) }
    }

    private mutating func each<Item>(_ read: (inout Self) throws -> Item) throws -> [Item] {
        let count = try take(\.integer)
        depth += 1
        defer { depth -= 1 }
        guard (0...tokens.count).contains(count), depth <= 512 else { throw Damaged() }
        return try (0..<count).map { _ in try read(&self) }
    }

    private mutating func step() throws -> Step {
        switch try word() {
        case "send":
            try .send(
                Step.Send(
                    message: word(), targets: expression(), arguments: bindings(), expires: duration(),
                    answer: next().text))
        case "wait": try .wait(expression())
        case "wait_for": try wait(for: .triggers(each { try $0.trigger() }))
        case "wait_until": try wait(for: .condition(expression()))
        case "if": try .branch(expression(), then: steps(), else: steps())
        case "let": try .assign(bindings())
        case "repeat": try .repeat(count: expression(), until: optionalExpression(), body: steps())
        case "for_each": try .forEach(expression(), body: steps())
        case "run":
            try .run(script: word(), parameters: each { try $0.parameter() }, arguments: bindings(), body: steps())
        case "stop": try .stop(expression())
        case "save": try .save(each { try $0.word() }, as: word())
        case "restore": try .restore(word(), isShared: take(\.bool))
        case "notify": try .notify(expression())
        case "enable": try .setEnabled(take(\.bool), rules: each { try $0.expression() })
        default: throw Damaged()
        }
    }

    private mutating func wait(for goal: Step.WaitFor.Goal) throws -> Step {
        try .waitFor(
            Step.WaitFor(
                goal: goal, timeout: expression(), otherwise: steps(), isOptional: take(\.bool), result: next().text))
    }

    private mutating func trigger() throws -> Trigger {
        switch try word() {
        case "event": try .event(word(), from: word(), where: optionalExpression())
        case "changed":
            try .changed(reference(), becomes: each { try $0.constant() }.first, where: optionalExpression())
        case "schedule": try .schedule(take { $0.text.flatMap(Schedule.init(described:)) }, catchUp: duration())
        case "every": try .every(take(\.untagged.duration), catchUp: duration())
        case "turns": try .turns(expression())
        case "computed_schedule":
            try .computedSchedule(expression(), weekdays: Set(each { try $0.take(\.integer) }), catchUp: duration())
        case "computed_every": try .computedEvery(expression(), catchUp: duration())
        case "qualified": try .qualified(innerTrigger(), id: next().text, hold: length())
        default: throw Damaged()
        }
    }

    private mutating func innerTrigger() throws -> Trigger {
        let triggers = try each { try $0.trigger() }
        return try need(triggers.first)
    }

    private mutating func length() throws -> Length? {
        let token = try next()
        return token == "computed" ? .computed(try expression()) : token.untagged.duration.map(Length.fixed)
    }

    private mutating func reference() throws -> StateReference { try StateReference(device: word(), field: word()) }

    private mutating func bindings() throws -> [Step.Binding] {
        try each { try Step.Binding(name: $0.word(), value: $0.expression()) }
    }

    private mutating func parameter() throws -> Field {
        let name = try word()
        let described = try constant()
        let isDate = described["type"].text == Field.dateTypeName
        var field = try Field(
            name, isDate ? .text : type(described), help: word(), unit: next().text, initial: constant(),
            required: take(\.bool))
        field.isDate = isDate
        return field
    }

    /// Only the types that a script's parameter can have.
    private func type(_ described: Value) throws -> ValueType {
        let low = described["min"]
        let high = described["max"]
        if let choices = described["choices"].list { return .choice(choices.map(\.description)) }
        if described["type"] == "integer", let low = low.integer, let high = high.integer, low <= high {
            return .integer(low...high)
        }
        if let low = low.number, let high = high.number, low <= high { return .number(low...high) }
        return try need(ValueType.declarable.first { $0.name == described["type"].text })
    }

    private mutating func optionalExpression() throws -> Expression? { try each { try $0.expression() }.first }

    private mutating func expression() throws -> Expression {
        let source = try word()
        return Expression(try term(), source: source)
    }

    private mutating func terms(_ count: Int? = nil) throws -> [Term] {
        let terms = try each { try $0.term() }
        if let count, terms.count != count { throw Damaged() }
        return terms
    }

    private mutating func leaf(_ term: Term) throws -> Term {
        _ = try terms(0)
        return term
    }

    private mutating func term() throws -> Term {
        switch try word() {
        case "constant": return try leaf(.constant(constant()))
        case "variable": return try leaf(.variable(word()))
        case "field": return try leaf(.field(word(), word()))
        case "local": return try leaf(.local(take(\.integer)))
        case "state": return try leaf(.state(reference()))
        case "clock": return try leaf(.clock(named()))
        case "lookup":
            let aspect: Term.Aspect = try named()
            let field = try word()
            let candidates = try each { try $0.word() }
            return .lookup(aspect, devices: try terms(1)[0], field: field, candidates: candidates)
        case "window":
            let measure: Window.Measure = try named()
            let field = try word()
            let span = try duration().map(Window.Span.last) ?? .today
            let call = WindowCall(measure: measure, span: span, field: field, candidates: try each { try $0.word() })
            return .window(call, devices: try terms(1)[0])
        case "binary":
            let operation: Operator = try named()
            let sides = try terms(2)
            return .binary(operation, sides[0], sides[1])
        case "conditional":
            let parts = try terms(3)
            return .conditional(parts[0], then: parts[1], else: parts[2])
        case "list": return .list(try terms())
        case "map":
            let keys = try each { try $0.word() }
            return .map(keys: keys, values: try terms(keys.count))
        case "template": return .template(try terms())
        case "call": return try .call(named(), terms())
        case "match":
            let pattern = try Pattern(word())
            let group = try next().integer
            return .match(try terms(1)[0], pattern, group: group)
        case "between":
            let start = try next().text
            let end = try next().text
            let edges = try terms(2)
            return .between(start.flatMap(SunEvent.init), edges[0], end.flatMap(SunEvent.init), edges[1])
        case "comprehension":
            let parts = try terms(3)
            return .comprehension(source: parts[0], filter: parts[1], element: parts[2])
        default: throw Damaged()
        }
    }

    private mutating func constant() throws -> Value {
        switch try word() {
        case "scalar": try next().untagged
        case "list": try .list(each { try $0.constant() })
        case "map": try .map(Fields(distinct: each { try ($0.word(), $0.constant()) }))
        default: throw Damaged()
        }
    }
}
