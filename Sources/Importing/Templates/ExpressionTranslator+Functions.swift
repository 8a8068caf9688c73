import DriverKit
import RuleLanguage

// Jinja's and Home Assistant's functions, filters, tests and methods.
extension ExpressionTranslator {
    /// Those that are filters too, with the subject as their first argument.
    private static let sharedNames: Set = [
        "states", "is_state", "state_attr", "is_state_attr", "has_value", "float", "int", "is_number", "iif", "min",
        "max", "as_timestamp", "today_at", "as_local",
    ]

    private static let longestFoldedText = 1024

    func function(_ name: String, _ arguments: JinjaArguments) throws -> Code {
        func given(_ parameters: String...) throws -> [JinjaExpression?] {
            try arguments.matched(to: parameters, of: "\(name)()")
        }
        switch name {
        case "states": return try entity(given("entity_id")[0]).state
        case "has_value": return try entity(given("entity_id")[0]).hasValue
        case "is_state":
            let parts = try given("entity_id", "state")
            return try entity(parts[0]).hasState(required(parts[1]))
        case "state_attr":
            let parts = try given("entity_id", "name")
            return try entity(parts[0]).attribute(fixedText(parts[1], as: "an attribute's name"))
        case "is_state_attr":
            let parts = try given("entity_id", "name", "value")
            let attribute = try entity(parts[0]).attribute(fixedText(parts[1], as: "an attribute's name"))
            let wanted = try required(parts[2])
            guard !wanted.isOptional else { throw Unsupported.template(uses: "is_state_attr() with none") }
            return attribute.equals(wanted)
        case "float", "int":
            let parts = try given("value", "default")
            return try required(parts[0]).asNumber(or: parts[1].map(value), isWhole: name == "int")
        case "is_number":
            let subject = try required(given("value")[0]).settled
            return try subject.numeric().isKnown.checking(subject.checks + [subject.isDefined])
        case "iif":
            let parts = try given("value", "if_true", "if_false")
            // Unlike an inline `if`, a function has all its arguments worked out.
            let options = try [parts[1] ?? .literal(true), parts[2] ?? .literal(false)].map { try value($0).settled }
            let choice = try Code.choosing(
                options[0].unchecked, if: required(parts[0]).truth, else: options[1].unchecked)
            return choice.checking(options.flatMap(\.checks))
        case "min", "max":
            let values = try arguments.positional.map(value)
            let sorts = values.count == 1 ? values.map(\.sort.element) : values.map(\.sort)
            guard arguments.named.isEmpty, !sorts.isEmpty, sorts.allSatisfy({ $0 == .number }) else {
                throw Unsupported.template(uses: "\(name)() on other things than numbers")
            }
            return .call(name, values, gives: .number, mayFail: values.count == 1)
        case "range":
            let ends = try given("start", "stop").compactMap { try $0.map(value) }
            guard !ends.isEmpty, ends.allSatisfy({ $0.constant?.integer != nil }) else {
                throw Unsupported.template(uses: "range() with computed ends")
            }
            return .call(name, ends, gives: .list(.number))
        default: return try dateFunction(name, arguments)
        }
    }

    func filter(_ name: String, of subject: JinjaExpression, _ arguments: JinjaArguments) throws -> Code {
        var all = arguments
        all.positional.insert(subject, at: 0)
        if Self.sharedNames.contains(name) { return try function(name, all) }
        func given(_ parameters: String...) throws -> [JinjaExpression?] {
            try arguments.matched(to: parameters, of: "the filter \(name)")
        }
        switch name {
        case "default", "d":
            let parts = try given("default_value", "boolean")
            return try fallingBack(from: subject, to: parts[0] ?? .literal(""), ifFalse: parts[1])
        case "round":
            let decimals = try given("precision")[0].map(value)
            let number = try value(subject).asNumber(or: nil, isWhole: false)
            guard decimals == nil || decimals?.constant?.integer != nil else { break }
            return .call(name, [number] + (decimals.map { $0.constant == 0 ? [] : [$0] } ?? []), gives: .number)
        case "string":
            _ = try given()
            return try printed(subject).asText()
        case "lower", "upper", "replace": return try method(name, of: printed(subject).asText(), arguments)
        case "trim": return try method("strip", of: printed(subject).asText(), arguments)
        case "timestamp_custom": return try timestampText(value(subject), arguments)
        case "join":
            let list = try value(subject)
            guard list.sort == .list(.text) || list.sort == .list(.number) else { break }
            return .call(name, [list, try value(given("d")[0] ?? .literal("")).asText()], gives: .text)
        case "abs", "length", "count", "list", "first", "last", "random":
            _ = try given()
            return try plainFilter(name, of: value(subject))
        default: break
        }
        throw Unsupported.template(uses: "the filter \(name.prefix(40))")
    }

    private func plainFilter(_ name: String, of subject: Code) throws -> Code {
        switch (name, subject.sort) {
        case ("abs", .number), ("abs", .any):
            return .call(name, [subject], gives: .number, mayFail: subject.sort == .any)
        case ("length", _), ("count", _):
            let count = Code.call("count", [subject], gives: .number, mayFail: subject.sort == .any)
            return try .choosing(count, if: subject.isDefined, else: Code(0))
        case ("list", .list): return subject
        case ("first", .list): return try subject.item(Code(0))
        case ("last", .list): return try subject.item(Code(-1))
        case ("random", .list(let element)) where scope.allowsChance && scope.phase == .running:
            var choice = Code.call("pick", [subject.settled], gives: element)
            if element == .any { choice.gap = .null }
            return choice
        default: throw Unsupported.template(uses: "the filter \(name)")
        }
    }

    private func fallingBack(from subject: JinjaExpression, to other: JinjaExpression, ifFalse: JinjaExpression?) throws
        -> Code
    {
        let fallback = try value(other).settled
        let given = try operand(subject)
        if case .undefined = given { return fallback }
        let code = try given.code
        let replacesFalse = try condition(ifFalse ?? .literal(false)).constant
        let chosen: Code
        if replacesFalse == true {
            chosen = try .choosing(code.certain, if: code.truth, else: fallback.unchecked)
        } else if replacesFalse != false {
            throw Unsupported.template(uses: "the filter default with other arguments")
        } else if case .absent(let isDefined?) = code.gap {
            var defined = code
            defined.gap = .null
            chosen = try .choosing(defined, if: isDefined, else: fallback.unchecked).checking(code.checks)
        } else if case .absent = code.gap {
            chosen = code.defaulting(to: fallback)
        } else {
            chosen = code
        }
        return chosen.checking(fallback.checks)
    }

    func test(_ name: String, of subject: JinjaExpression, _ arguments: JinjaArguments) throws -> Code {
        let operators = [
            "eq": "==", "equalto": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "in": "in",
        ]
        if let symbol = operators[name], arguments.positional.count == 1 {
            return try value(.binary(subject, symbol, arguments.positional[0]))
        }
        if ["is_state", "is_state_attr", "has_value", "is_number"].contains(name) {
            return try filter(name, of: subject, arguments)
        }
        if name == "undefined" { return try test("defined", of: subject, arguments).negated }
        switch (name, try operand(subject)) {
        case ("defined", .value(let code)): return code.isDefined
        case ("defined", .object): return Code(true)
        case ("defined", .undefined), ("none", .undefined): return Code(false)
        case ("none", .value(let code)): return code.isNone
        case ("none", .object(let object)): return object.exists.negated
        default: throw Unsupported.template(uses: "the test \(name.prefix(40))")
        }
    }

    func method(_ name: String, of owner: Code, _ arguments: JinjaArguments) throws -> Code {
        if owner.sort.isInstant || owner.sort == .duration || owner.sort == .date {
            return try dateMethod(name, of: owner, arguments)
        }
        guard arguments.named.isEmpty else { throw Unsupported.template(uses: ".\(name)() with named arguments") }
        let values = try arguments.positional.map(value)
        if name == "get", (1...2).contains(values.count), let key = values[0].constant?.text {
            var member = try owner.member(key).checking([owner.settled.isKnown])
            let isDefined = member.isDefined
            member.gap = .null
            guard values.count == 2 else { return member }
            let fallback = values[1].settled
            return try .choosing(member, if: isDefined, else: fallback.unchecked).checking(fallback.checks)
        }
        guard let method = TextMethod.all[name], method.arguments.contains(values.count),
            owner.sort == .text || owner.sort == .any, values.allSatisfy({ $0.sort == .text }),
            values.first?.constant != ""
        else { throw Unsupported.template(uses: ".\(name.prefix(40))()") }
        let texts = ([owner] + values).compactMap(\.constant?.text)
        // A replacement may multiply two lengths, so only short texts are worked out here.
        let isShort = texts.allSatisfy { $0.utf8.count <= Self.longestFoldedText }
        if texts.count == values.count + 1, isShort {
            return Code(method.apply(texts)).checking(owner.checks + values.flatMap(\.checks))
        }
        return .call(method.function, [owner] + values, gives: method.result, mayFail: owner.sort == .any)
    }

    func required(_ expression: JinjaExpression?) throws -> Code {
        guard let expression else { throw Unsupported.template(uses: "a function without an argument that it needs") }
        return try value(expression)
    }

    private func entity(_ expression: JinjaExpression?) throws -> Entity {
        try rule.entity(fixedText(expression, as: "an entity's id"))
    }
}

/// A method of Python's text for which Latch has a function.
private struct TextMethod: Sendable {
    static let all: [String: TextMethod] = [
        "lower": TextMethod(function: "lower") { .text($0[0].lowercased()) },
        "upper": TextMethod(function: "upper") { .text($0[0].uppercased()) },
        "strip": TextMethod(function: "trim") { .text($0[0].trimmed) },
        "replace": TextMethod(function: "replace", arguments: 2...2) {
            .text($0[0].pieces(around: $0[1]).joined(separator: $0[2]))
        },
        "startswith": TextMethod(function: "starts_with", arguments: 1...1, result: .bool) {
            .bool($0[0].hasPrefix($0[1]))
        },
        "endswith": TextMethod(function: "ends_with", arguments: 1...1, result: .bool) {
            .bool($0[0].hasSuffix($0[1]))
        },
        "split": TextMethod(function: "split", arguments: 0...1, result: .list(.text)) { texts in
            let words = texts[0].split(whereSeparator: \.isWhitespace).map(String.init)
            return .list((texts.count == 1 ? words : texts[0].pieces(around: texts[1])).map(Value.text))
        },
    ]

    var function: String
    var arguments = 0...0
    var result = Code.Sort.text
    /// Is given the text and then the arguments.
    var apply: @Sendable ([String]) -> Value
}

extension Code {
    /// Unknown, as an error, unless it reads as a number.
    func numeric() throws -> Code {
        switch sort {
        case .number where !isOptional: return self
        case .number, .text, .bool, .any:
            if let number = constant?.text?.plainNumber { return Code(.number(number)).checking(checks) }
            // The text `unknown` is no number either, so it need not be told from undefined.
            return Code("number(\(rawState?.text ?? text))", .number, gap: .error).checking(checks)
        default: throw Unsupported("a template reads a number from a list, a map or a date")
        }
    }

    /// The filters `float` and `int`. Undefined is an error even with a default.
    func asNumber(or fallback: Code?, isWhole: Bool) throws -> Code {
        var number = try (fallback == nil ? self : settled).numeric()
        if isWhole, let constant = number.constant?.number {
            number = Code(.number(constant.rounded(.towardZero))).checking(number.checks)
        } else if isWhole {
            number = .call("trunc", [number], gives: .number)
        }
        guard let fallback else { return number }
        return number.defaulting(to: fallback).checking([isDefined.unchecked])
    }
}
