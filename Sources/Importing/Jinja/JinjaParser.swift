import DriverKit

/// Parses the part of Jinja that can be translated: output, `if` and `set`, with Jinja's expressions.
package struct JinjaParser {
    static let sizeLimit = 32_768
    /// Of brackets, blocks and operations in a row together. It bounds the recursion of all that walks a template.
    static let depthLimit = 64

    private static let constants: [String: Value] = [
        "true": true, "True": true, "false": false, "False": false, "none": .unknown, "None": .unknown,
    ]
    private static let comparisons = ["==", "!=", "<", "<=", ">", ">="]
    /// From the loosest to the tightest.
    private static let arithmetic = [["+", "-"], ["~"], ["*", "/", "//", "%"], ["**"]]

    private var tokens: ArraySlice<JinjaToken>
    private var depth = 0
    /// How many operands so far stand between two comparisons.
    private var sharedOperands = 0

    package static func parse(_ source: String) throws -> [JinjaStatement] {
        guard source.utf8.count <= sizeLimit else { throw Unsupported("a template is over the limit of 32 KiB") }
        var parser = JinjaParser(tokens: try JinjaLexer.tokens(of: source)[...])
        let statements = try parser.statements()
        guard parser.tokens.isEmpty else { throw invalid("it ends a block that it never began") }
        return statements
    }

    static func invalid(_ fault: String) -> Unsupported { Unsupported("a template is not valid: \(fault)") }

    // MARK: Tokens

    private mutating func take(_ words: String...) -> Bool {
        let matches = zip(tokens, words).count { $0 == .symbol($1) || $0 == .name($1) }
        guard matches == words.count else { return false }
        tokens = tokens.dropFirst(matches)
        return true
    }

    private mutating func take(oneOf words: [String]) -> String? { words.first { take($0) } }

    private mutating func expect(_ word: String) throws {
        guard take(word) else { throw Self.invalid("'\(word)' is missing") }
    }

    private mutating func name() throws -> String {
        guard case .name(let name) = tokens.popFirst() else { throw Self.invalid("a name is missing") }
        return name
    }

    private mutating func deepen() throws {
        depth += 1
        guard depth <= Self.depthLimit else {
            throw Unsupported("a template is nested deeper than the limit of \(Self.depthLimit)")
        }
    }

    // MARK: Statements

    /// Up to the end, or to a tag that ends a block.
    private mutating func statements() throws -> [JinjaStatement] {
        var statements: [JinjaStatement] = []
        while let token = tokens.first {
            if case .text(let text) = token {
                tokens.removeFirst()
                statements.append(.text(text))
            } else if take("{{") {
                statements.append(.output(try expression()))
                try expect("}}")
            } else if take("{%", "if") {
                statements.append(try branch())
            } else if take("{%", "set") {
                statements.append(try assignment())
            } else if case .name(let tag) = tokens.dropFirst().first {
                if ["elif", "else", "endif"].contains(tag) { break }
                throw Unsupported.template(uses: "{% \(tag.prefix(20)) %}")
            } else {
                throw Self.invalid("a tag has no name")
            }
        }
        return statements
    }

    private mutating func branch() throws -> JinjaStatement {
        try deepen()
        defer { depth -= 1 }
        let condition = try expression()
        try expect("%}")
        let then = try statements()
        if take("{%", "elif") { return .branch(condition, then: then, otherwise: [try branch()]) }
        let otherwise = take("{%", "else", "%}") ? try statements() : []
        guard take("{%", "endif", "%}") else { throw Self.invalid("'endif' is missing") }
        return .branch(condition, then: then, otherwise: otherwise)
    }

    private mutating func assignment() throws -> JinjaStatement {
        let name = try name()
        guard take("=") else { throw Unsupported.template(uses: "{% set %} for more than one plain name") }
        let value = try expression()
        try expect("%}")
        if case .call(.name("namespace"), _) = value { throw Unsupported.template(uses: "namespace()") }
        return .assignment(name, value)
    }

    // MARK: Expressions

    private mutating func expression() throws -> JinjaExpression {
        let outerDepth = depth
        defer { depth = outerDepth }
        try deepen()
        let first = try disjunction()
        guard take("if") else { return first }
        let condition = try disjunction()
        return .conditional(condition, then: first, otherwise: take("else") ? try expression() : nil)
    }

    private mutating func chain(_ operators: [String], of operand: (inout Self) throws -> JinjaExpression) throws
        -> JinjaExpression
    {
        let outerDepth = depth
        defer { depth = outerDepth }
        var left = try operand(&self)
        while let operation = take(oneOf: operators) {
            try deepen()
            left = .binary(left, operation, try operand(&self))
        }
        return left
    }

    private mutating func disjunction() throws -> JinjaExpression {
        try chain(["or"]) { parser in try parser.chain(["and"]) { try $0.negation() } }
    }

    private mutating func negation() throws -> JinjaExpression {
        guard take("not") else { return try comparison() }
        try deepen()
        defer { depth -= 1 }
        return .not(try negation())
    }

    /// `a < b < c` is read as `a < b and b < c`.
    private mutating func comparison() throws -> JinjaExpression {
        let outerDepth = depth
        defer { depth = outerDepth }
        var left = try calculation(level: 0)
        var whole: JinjaExpression?
        var sharedBeforeLeft = sharedOperands
        while let operation = take("not", "in") ? "not in" : take(oneOf: Self.comparisons + ["in"]) {
            try deepen()
            if whole != nil {
                // The middle operand is written out twice, so each further level would double the work.
                guard sharedOperands == sharedBeforeLeft else {
                    throw Unsupported.template(uses: "a chain of comparisons inside another")
                }
                sharedOperands += 1
            }
            sharedBeforeLeft = sharedOperands
            let right = try calculation(level: 0)
            let link: JinjaExpression =
                operation == "not in" ? .not(.binary(left, "in", right)) : .binary(left, operation, right)
            whole = whole.map { .binary($0, "and", link) } ?? link
            left = right
        }
        return whole ?? left
    }

    private mutating func calculation(level: Int) throws -> JinjaExpression {
        guard level < Self.arithmetic.count else { return try filtered() }
        return try chain(Self.arithmetic[level]) { try $0.calculation(level: level + 1) }
    }

    private mutating func filtered() throws -> JinjaExpression {
        let outerDepth = depth
        defer { depth = outerDepth }
        var value = take("-") ? .negative(try postfixed()) : try postfixed()
        while let operation = take(oneOf: ["|", "is"]) {
            try deepen()
            if operation == "|" {
                value = .filter(value, try name(), take("(") ? try arguments() : JinjaArguments())
            } else {
                let isNegated = take("not")
                value = .test(value, try name(), try testArguments())
                if isNegated { value = .not(value) }
            }
        }
        return value
    }

    /// A test may take one argument without brackets, as in `x is in [1, 2]`.
    private mutating func testArguments() throws -> JinjaArguments {
        if take("(") { return try arguments() }
        switch tokens.first {
        case .name("else"), .name("or"), .name("and"): return JinjaArguments()
        case .name, .literal, .symbol("["), .symbol("{"): return JinjaArguments(positional: [try postfixed()])
        default: return JinjaArguments()
        }
    }

    private mutating func postfixed() throws -> JinjaExpression {
        let outerDepth = depth
        defer { depth = outerDepth }
        var value = try primary()
        while let opening = take(oneOf: [".", "[", "("]) {
            try deepen()
            if opening == "(" {
                value = .call(value, try arguments())
            } else if opening == "[" {
                value = try indexed(value)
            } else if case .literal(let position) = tokens.first {
                tokens.removeFirst()
                value = .index(value, .literal(position))
            } else {
                value = .member(value, try name())
            }
        }
        return value
    }

    private mutating func indexed(_ owner: JinjaExpression) throws -> JinjaExpression {
        let start = tokens.first == .symbol(":") ? nil : try expression()
        if let start, take("]") { return .index(owner, start) }
        try expect(":")
        let end = tokens.first == .symbol("]") || tokens.first == .symbol(":") ? nil : try expression()
        guard take("]") else { throw Unsupported.template(uses: "a slice with a step") }
        return .slice(owner, from: start, to: end)
    }

    private mutating func primary() throws -> JinjaExpression {
        switch tokens.popFirst() {
        case .literal(let value): return .literal(value)
        case .name(let name): return Self.constants[name].map(JinjaExpression.literal) ?? .name(name)
        case .symbol("["): return .list(try items(until: "]") { try $0.expression() })
        case .symbol("("):
            let first = try expression()
            if take(")") { return first }
            try expect(",")
            return .list([first] + (try items(until: ")") { try $0.expression() }))
        case .symbol("{"):
            let entries = try items(until: "}") { parser in
                let key = try parser.expression()
                try parser.expect(":")
                return (key: key, value: try parser.expression())
            }
            return .map(keys: entries.map(\.key), values: entries.map(\.value))
        default: throw Self.invalid("a value is missing")
        }
    }

    private mutating func arguments() throws -> JinjaArguments {
        var arguments = JinjaArguments()
        _ = try items(until: ")") { parser in
            if case .name(let name) = parser.tokens.first, parser.take(name, "=") {
                arguments.named[name] = try parser.expression()
            } else {
                arguments.positional.append(try parser.expression())
            }
        }
        return arguments
    }

    private mutating func items<Item>(until closing: String, _ read: (inout Self) throws -> Item) throws -> [Item] {
        var items: [Item] = []
        while !take(closing) {
            if !items.isEmpty {
                guard take(",") else { throw Self.invalid("'\(closing)' is missing") }
                if take(closing) { break }
            }
            items.append(try read(&self))
        }
        return items
    }
}
