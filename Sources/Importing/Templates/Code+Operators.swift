import DriverKit

// Jinja's operators, and looking into lists and maps.
extension Code {
    /// For where it has just been found to be there.
    var certain: Code {
        var code = self
        if isOptional { code.gap = .never }
        return code
    }

    static func list(_ items: [Code]) throws -> Code {
        let items = try members(items)
        let constants = items.compactMap(\.constant)
        let sort = Sort.list(Sort(covering: items.map(\.sort)))
        let text = "[\(items.map(\.text).joined(separator: ", "))]"
        let code = constants.count == items.count ? Code(.list(constants)) : Code(text, sort)
        return code.checking(items.flatMap(\.checks))
    }

    static func map(keys: [String], values: [Code]) throws -> Code {
        let values = try members(values)
        let constants = values.compactMap(\.constant)
        let text = zip(keys, values).map { "\(Code(.text($0)).text): \($1.text)" }.joined(separator: ", ")
        let code = constants.count == values.count ? Code(.map(Fields(zip(keys, constants)))) : Code("{\(text)}", .map)
        return code.checking(values.flatMap(\.checks))
    }

    private static func members(_ items: [Code]) throws -> [Code] {
        let isPlain = { (item: Code) in !item.isOptional || item.constant != nil }
        guard items.allSatisfy({ isPlain($0) || ($0.sort == .any && $0.gap == .null) }) else {
            throw Unsupported.template(uses: "a list or a map of values that may be missing")
        }
        return items.map(\.settled)
    }

    /// Looking into `None` gives undefined, and into undefined is an error.
    func member(_ key: String) throws -> Code {
        guard sort == .map || sort == .any else { throw Unsupported.template(uses: "a member of what is no map") }
        let owner = settled
        var isThere = Code(.text(key)).compared("in", owner.unchecked)
        if sort == .any { isThere.gap = .error }
        let code = Code(access(key), .any, gap: .absent(isDefined: isThere.defaulting(to: Code(false))))
        return code.checking(owner.checks + [isDefined.unchecked])
    }

    func item(_ key: Code) throws -> Code {
        if let items = constant?.list, let position = key.constant?.integer, items.indices.contains(position) {
            return Code(items[position]).checking(checks + key.checks)
        }
        guard sort.element != nil || sort == .map || sort == .any else {
            throw Unsupported.template(uses: "a character of a text")
        }
        let owner = settled
        let key = key.settled
        var code = Code("\(operand(.atom))[\(key.text)]", sort.element ?? .any, gap: .absent(isDefined: nil))
        if sort == .list(.any), let position = key.constant?.integer {
            // Only in such a list can an item be `None`.
            let count = Code.call("count", [owner.unchecked], gives: .number)
            code.gap = .absent(isDefined: count.compared(">=", Code(Value(position < 0 ? -position : position + 1))))
        }
        code.isPadded = constant != nil && isPadded
        return code.checking(owner.checks + key.checks + [isDefined.unchecked])
    }

    func sliced(from start: Code?, to end: Code?) throws -> Code {
        if sort.element != nil {
            return .call("slice", [self, start ?? Code(0)] + (end.map { [$0] } ?? []), gives: sort)
        }
        let longest = 0...10_000
        guard sort == .text, let first = (start ?? Code(0)).constant?.integer, longest.contains(first),
            let last = end?.constant?.integer, longest.contains(last), first <= last
        else { throw Unsupported.template(uses: "a slice") }
        let skipped = first == 0 ? "" : ".{0,\(first)}"
        return .call("capture", [self, Code("(?s)^\(skipped)(.{0,\(last - first)})")], gives: .text)
    }

    func isIn(_ whole: Code) throws -> Code {
        if let items = whole.constant?.list ?? whole.constant?.map?.names.map(Value.text) {
            return equals(anyOf: items).checking(whole.checks)
        }
        if let part = constant?.text, let text = whole.constant?.text {
            return Code(.bool(text.includes(part))).checking(checks + whole.checks)
        }
        guard whole.sort == .text || !isOptional else {
            throw Unsupported.template(uses: "'in' with a value that may be missing")
        }
        let test = infix("in", whole, level: .comparison, gives: .bool, mayFail: whole.sort == .any)
        guard case .absent = whole.gap else { return test }
        return whole.isDefined.and(test).checking(settled.checks)
    }

    func ordered(_ symbol: String, _ other: Code) throws -> Code {
        let isOpen = sort == .any || other.sort == .any
        guard isOpen || sort == other.sort || (sort.isInstant && other.sort.isInstant) else {
            throw Unsupported("a template compares values of different types")
        }
        return infix(symbol, other, level: .comparison, gives: .bool, mayFail: isOpen)
    }

    func calculating(_ symbol: String, _ other: Code) throws -> Code {
        if let left = constant?.number, let right = other.constant?.number {
            let folded: [String: Double] = ["+": left + right, "-": left - right, "*": left * right]
            if let result = folded[symbol]?.tidied(), result.isExact {
                return Code(.number(result)).checking(checks + other.checks)
            }
        }
        if symbol == "+", sort == .text, other.sort == .text, !isOptional, !other.isOptional {
            return try .concatenating([self, other])
        }
        guard let result = Self.result(of: sort, symbol, other.sort) else {
            throw Unsupported.template(uses: "'\(symbol)' on other things than numbers")
        }
        if symbol == "*", mayRepeat(by: other) || other.mayRepeat(by: self) {
            throw Unsupported("a template multiplies a value that may be text, with no 'float' or 'int'")
        }
        let mayDivideByZero = ["/", "//", "%"].contains(symbol) && (other.constant ?? 0) == 0
        let mayFail = sort == .any || other.sort == .any || mayDivideByZero
        switch symbol {
        case "**": return .call("pow", [self, other], gives: .number, mayFail: true)
        case "//":
            return .call("floor", [infix("/", other, level: .product, gives: result, mayFail: mayFail)], gives: result)
        case "+", "-": return infix(symbol, other, level: .sum, gives: result, mayFail: mayFail)
        default: return infix(symbol, other, level: .product, gives: result, mayFail: mayFail)
        }
    }

    /// Python repeats a text or a list that is multiplied by a whole number.
    private func mayRepeat(by factor: Code) -> Bool {
        let isFraction = factor.constant?.number != nil && factor.constant?.integer == nil
        return sort == .any && !isFraction
    }

    private static func result(of left: Sort, _ symbol: String, _ right: Sort) -> Sort? {
        switch (left, symbol, right) {
        case (.number, _, .number), (.number, _, .any), (.any, _, .number): .number
        case (.any, "+", .any): .any
        case (.any, "-", .any), (.any, "/", .any): .number
        case (.text, "+", .any), (.any, "+", .text), (.text, "+", .text): .text
        case (.list(let first), "+", .list(let second)): .list(Sort(covering: [first, second]))
        case (.instant, "+", .duration), (.instant, "-", .duration): left
        case (.instant, "-", .instant), (.duration, "+", .duration), (.duration, "-", .duration): .duration
        default: nil
        }
    }
}
