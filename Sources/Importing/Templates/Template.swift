import DriverKit

/// A whole template, translated piece by piece, to be read as whatever its place wants.
struct Template {
    private enum Piece {
        case text(String)
        case output(ByTrigger<Code>)
        case branch(Code, then: [Piece], otherwise: [Piece])
    }

    private enum Edge { case start, end }

    private let rule: RuleContext
    private var pieces: [Piece] = []
    /// Of the values that it sets, which can fail even if nothing reads them.
    private var checks: [Code] = []
    /// Whether white space may be left at its ends.
    private var isRagged = false

    init(_ source: String, scope: Scope, rule: RuleContext) throws {
        self.rule = rule
        var scope = scope
        let whole = try translate(JinjaParser.parse(source), scope: &scope, reached: Code(true))
        pieces = stripping(.end, of: stripping(.start, of: whole))
    }

    // MARK: Readings

    /// As a condition, which passes only if it prints `true`.
    func condition() throws -> Code {
        try read { code in
            if code.sort == .bool { return code.truth }
            if let constant = code.constant { return Code(.bool(constant.description.trimmed.lowercased() == "true")) }
            return Code.call("lower", [try code.asText()], gives: .text).isAmong(["true"])
        }
    }

    /// As a trigger, for which any number but zero and several words are true too.
    func flag() throws -> Code {
        try read { code in
            let value = try code.reread()
            if value.sort == .bool || value.sort == .number || value.constant == .unknown { return value.truth }
            guard let word = value.constant?.text else { throw Unsupported("a trigger's template gives no plain bool") }
            return Code(.bool(["true", "yes", "on", "enable"].contains(word.lowercased())))
        }
    }

    func text() throws -> Code { try read { try $0.asText() } }

    func value() throws -> Code { try read { try $0.reread() } }

    /// Converts each of the things that it may print.
    func read(_ convert: (Code) throws -> Code) throws -> Code {
        try read(pieces, convert).checking(checks).limited()
    }

    private func read(_ pieces: [Piece], _ convert: (Code) throws -> Code) throws -> Code {
        if pieces.count == 1, case .output(let outputs) = pieces[0] {
            return try rule.merging(
                outputs.map { ($0.trigger, try convert($0.content.stripped()).checking($0.content.checks)) })
        }
        if pieces.count == 1, case .branch(let condition, let then, let otherwise) = pieces[0] {
            return try .choosing(read(then, convert), if: condition, else: read(otherwise, convert))
        }
        var text = try joined(pieces)
        if isRagged, text.constant == nil { text = .call("trim", [text], gives: .text) }
        if text.constant == nil {
            if case .text(let start) = pieces.first, case .text(let end) = pieces.last {
                try start.refuseCollection(endingIn: end)
            }
            text.isProse = text.isProse || Self.isProse(pieces)
        }
        return try convert(text).checking(text.checks)
    }

    /// Whether it always prints something that keeps it text.
    private static func isProse(_ pieces: [Piece]) -> Bool {
        pieces.contains { piece in
            switch piece {
            case .text(let text): text.isProse
            case .output: false
            case .branch(_, let then, let otherwise): isProse(then) && isProse(otherwise)
            }
        }
    }

    private func joined(_ pieces: [Piece]) throws -> Code {
        let parts = try pieces.map { piece -> Code in
            switch piece {
            case .text(let text): Code(.text(text))
            case .output(let outputs): try rule.merging(outputs.map { ($0.trigger, try $0.content.printable()) })
            case .branch(let condition, let then, let otherwise):
                try .choosing(joined(then), if: condition, else: joined(otherwise))
            }
        }
        return try Code.concatenating(parts).limited()
    }

    // MARK: Translating

    private mutating func translate(_ statements: [JinjaStatement], scope: inout Scope, reached: Code) throws -> [Piece]
    {
        var pieces: [Piece] = []
        func add(_ piece: Piece) {
            if case .text(let text) = piece, case .text(let before) = pieces.last {
                pieces[pieces.count - 1] = .text(before + text)
            } else {
                pieces.append(piece)
            }
        }
        for statement in statements.map(Self.asBlock) {
            switch statement {
            case .text(let text): add(.text(text))
            case .output(let expression):
                let outputs = try rule.byTrigger(in: scope) { try $0.printed(expression) }
                add(Self.fixedText(of: outputs).map(Piece.text) ?? .output(outputs))
            case .assignment(let name, let expression): try assign(expression, to: name, in: &scope, reached: reached)
            case .branch(let test, let then, let otherwise):
                let tests = try rule.byTrigger(in: scope) { try $0.condition(test) }
                let condition = try rule.merging(tests)
                if let isTrue = condition.constant?.bool, condition.checks.isEmpty {
                    try translate(isTrue ? then : otherwise, scope: &scope, reached: reached).forEach(add)
                    continue
                }
                var thenScope = scope.given(condition)
                var otherScope = scope.keeping(tests.filter { $0.content.constant != true }.map(\.trigger))
                let bare = condition.unchecked
                add(
                    .branch(
                        condition, then: try translate(then, scope: &thenScope, reached: .all([reached, bare])),
                        otherwise: try translate(otherwise, scope: &otherScope, reached: .all([reached, bare.negated])))
                )
                scope.forget(Self.assignedNames(in: then + otherwise))
            }
        }
        return pieces
    }

    /// `{{ a if b else c }}` as a block, so that each of the two is read by itself.
    private static func asBlock(_ statement: JinjaStatement) -> JinjaStatement {
        guard case .output(.conditional(let test, let then, let otherwise)) = statement else { return statement }
        return .branch(test, then: [.output(then)], otherwise: otherwise.map { [.output($0)] } ?? [])
    }

    private static func fixedText(of outputs: ByTrigger<Code>) -> String? {
        guard let first = outputs.first?.content, first.checks.isEmpty else { return nil }
        return outputs.allSatisfy { $0.content == first } ? first.constant?.text : nil
    }

    private mutating func assign(_ expression: JinjaExpression, to name: String, in scope: inout Scope, reached: Code)
        throws
    {
        var certain = scope
        certain.allowsChance = false
        var operands = try rule.byTrigger(in: certain) { try $0.operand(expression) }
        var successes: ByTrigger<Code> = []
        for index in operands.indices {
            var success = Code(true)
            if case .value(let code) = operands[index].content {
                success = .all(code.settled.checks)
                operands[index].content = .value(code.settled.unchecked)
            }
            successes.append((operands[index].trigger, success))
        }
        checks.append(.any([reached.negated, try rule.merging(successes)]))
        scope.variables[name] = .varying(operands)
    }

    private static func assignedNames(in statements: [JinjaStatement]) -> [String] {
        statements.flatMap { statement -> [String] in
            switch statement {
            case .assignment(let name, _): [name]
            case .branch(_, let then, let otherwise): assignedNames(in: then + otherwise)
            case .text, .output: []
            }
        }
    }

    /// Home Assistant strips a result. This does so beforehand, as far as the template's own text goes.
    private mutating func stripping(_ edge: Edge, of pieces: [Piece]) -> [Piece] {
        guard let outermost = edge == .start ? pieces.first : pieces.last else { return [] }
        let rest = Array(edge == .start ? pieces.dropFirst() : pieces.dropLast())
        let hasMore = rest.contains { !Self.isBlank($0) }
        var stripped = outermost
        switch outermost {
        case .output(let outputs):
            if hasMore, Self.mayBeEmpty([outermost]) || outputs.contains(where: \.content.isPadded) { isRagged = true }
        case .text(let text):
            guard let first = text.firstIndex(where: { !$0.isWhitespace }),
                let last = text.lastIndex(where: { !$0.isWhitespace })
            else { return stripping(edge, of: rest) }
            stripped = .text(String(edge == .start ? text[first...] : text[...last]))
        case .branch(let condition, let then, let otherwise):
            let branches = [then, otherwise].map { stripping(edge, of: $0) }
            if hasMore, branches.contains(where: Self.mayBeEmpty) { isRagged = true }
            stripped = .branch(condition, then: branches[0], otherwise: branches[1])
        }
        return edge == .start ? [stripped] + rest : rest + [stripped]
    }

    private static func isBlank(_ piece: Piece) -> Bool {
        guard case .text(let text) = piece else { return false }
        return text.trimmed.isEmpty
    }

    private static func mayBeEmpty(_ pieces: [Piece]) -> Bool {
        pieces.allSatisfy { piece in
            switch piece {
            case .text(let text): text.trimmed.isEmpty
            case .output(let outputs): outputs.contains(where: \.content.mayPrintNothing)
            case .branch(_, let then, let otherwise): mayBeEmpty(then) || mayBeEmpty(otherwise)
            }
        }
    }
}

extension Code {
    fileprivate func stripped() throws -> Code {
        guard isPadded, constant == nil, sort == .text || sort == .any else { return self }
        var code = Code.call("trim", [try asText()], gives: .text)
        code.isProse = isProse
        return code
    }

    /// As far as the template decides that, and not an entity's own text.
    fileprivate var mayPrintNothing: Bool {
        if case .absent = gap { return true }
        return constant == "" || (sort == .text && level == .conditional && !isProse)
    }

    func limited() throws -> Code {
        guard size <= Self.sizeLimit else { throw Unsupported("a template's translation is over the limit of 16 KiB") }
        return self
    }
}
