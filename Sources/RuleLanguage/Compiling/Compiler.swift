import DriverKit

/// Resolves the names in one scalar's expression and checks its types.
struct Compiler {
    let names: Names
    let variables: Variables
    let report: Report
    /// The scalar that the ranges are in.
    let node: Node
    private(set) var locals: [(name: String, kind: Kind)] = []

    init(names: Names, variables: Variables, report: Report, node: Node) {
        self.names = names
        self.variables = variables
        self.report = report
        self.node = node
    }

    @discardableResult
    func fault(_ range: Range<Int>, _ message: String, fix: @autoclosure () -> String? = nil) -> Typed {
        report.error(node, range: range, message, fix: fix())
        return .faulty
    }

    mutating func compile(_ syntax: Syntax) -> Typed {
        let parts = syntax.parts
        switch syntax.form {
        case .literal(let value): return Typed(.constant(value), Kind(ofLiteral: value))
        case .name(let name): return resolve(name, at: syntax.range)
        case .member(let name, let range): return member(name, at: range, of: parts[0])
        case .call(let name, let range): return call(name, at: range, with: parts)
        case .binary(let operation): return binary(operation, parts[0], parts[1], range: syntax.range)
        case .not: return Typed(Term.call(.not, [compile(parts[0], as: .bool).term]).folded, .bool)
        case .negative:
            let operand = compile(parts[0], asOneOf: [.number, .duration])
            return Typed(Term.binary(.times, operand.term, .constant(-1)).folded, operand.kind)
        case .list:
            let items = parts.map { compile($0) }
            return Typed(Term.list(items.map(\.term)).folded, .list(.covering(items.map(\.kind))))
        case .map(let keys):
            let values = parts.map { compile($0) }
            let members = zip(keys, values).map { Kind.Member(name: $0, kind: $1.kind) }
            return Typed(Term.map(keys: keys, values: values.map(\.term)).folded, .record(members, about: "this map"))
        case .template: return Typed(Term.template(parts.map { compile($0).term }).folded, .text)
        case .conditional:
            let condition = compile(parts[0], as: .bool)
            let (then, otherwise) = matched(compile(parts[1]), compile(parts[2]))
            let term = Term.conditional(condition.term, then: then.term, else: otherwise.term)
            return Typed(term.folded, .covering(values: [then, otherwise]))
        case .comprehension(let variable):
            let source = compile(parts[0], as: .list(.any))
            locals.append((variable, source.kind.element ?? .any))
            defer { locals.removeLast() }
            let element = compile(parts[1])
            let filter = parts.count > 2 ? compile(parts[2], as: .bool).term : .constant(true)
            return Typed(
                .comprehension(source: source.term, filter: filter, element: element.term), .list(element.kind))
        }
    }

    mutating func compile(_ syntax: Syntax, as wanted: Kind) -> Typed { compile(syntax, asOneOf: [wanted]) }

    mutating func compile(_ syntax: Syntax, asOneOf wanted: [Kind]) -> Typed {
        require(compile(syntax), toBeOneOf: wanted, at: syntax.range)
    }

    func require(_ value: Typed, toBeOneOf wanted: [Kind], at range: Range<Int>) -> Typed {
        if let converted = wanted.lazy.compactMap({ convert(value, to: $0) }).first { return converted }
        var found = value.kind.description
        if case .list(let element) = value.kind, wanted[0].element != nil { found = "a list with \(element) in it" }
        let choices = wanted.map(\.description).distinct.joined(separator: " or ")
        let expected = wanted[0].element.map { $0 == .any ? choices : "a list of which each item is \($0)" } ?? choices
        return fault(range, "this must be \(expected), not \(found)", fix: Self.advice(from: value.kind, to: wanted[0]))
    }

    static func advice(from kind: Kind, to wanted: Kind) -> String? {
        switch (kind.natural.basic, wanted) {
        case (.list(.bool), .bool): "use any(…) or all(…)"
        case (.list, .number): "use avg(…), min(…), max(…) or count(…)"
        case (_, .bool): "compare it with something, or use known(…)"
        case (.number, .duration): "give it a unit: 5m, or x * 1m"
        case (.time, .duration): "write a duration with units, such as 1h30m"
        case (.duration, .number): "use seconds(…)"
        case (.text, .number): "write a number without quotes, or convert text with number(…)"
        case (.instant, .time): "use now.time, time(…) or between(…)"
        case (.text, .instant), (.number, .instant): "read a date with instant(…)"
        case (.number, .time): "write a time such as 07:00"
        case (_, .text): "put it in quotes, or convert it with text(…)"
        default: nil
        }
    }

    /// The value as that kind, if it is one or is a written scalar that reads as one.
    func convert(_ value: Typed, to wanted: Kind) -> Typed? {
        if value.kind == .any || wanted == .any { return value }
        if case .device = wanted { return device(value) }
        if case .list(let element) = wanted {
            guard case .list(let found) = value.kind,
                let item = convert(Typed(.local(locals.count), found), to: element)
            else { return nil }
            if case .local = item.term { return Typed(value.term, .list(item.kind)) }
            let term = Term.comprehension(source: value.term, filter: .constant(true), element: item.term)
            guard let items = value.term.constant?.list, case .call(let function, _) = item.term else {
                return Typed(term, .list(item.kind))
            }
            return Typed(
                .constant(.list(items.map { function.apply(to: [$0], in: Place(zone: .utc)) })), .list(item.kind))
        }
        if value.kind.canBeRead(as: wanted), let function = wanted.reader?.function {
            return Typed(Term.call(function, [value.term]).folded, wanted.basic)
        }
        switch (value.kind, wanted) {
        case (.record, .record), (.record, .map), (.map, .record), (.map, .map): return value
        default: return value.kind.basic == wanted.basic ? value : nil
        }
    }

    /// The value as a device or as a list of devices, if it is either.
    func asDevices(_ value: Typed) -> Typed? {
        convert(value, to: .device(nil)) ?? convert(value, to: .list(.device(nil)))
    }

    /// Text stands for the device of that name.
    private func device(_ value: Typed) -> Typed? {
        switch value.kind {
        case .device: return value
        case .written(let words), .choice(let words):
            return words.allSatisfy(names.isDevice) ? Typed(value.term, .device(words)) : nil
        case .text:
            guard let name = value.term.constant?.text else { return Typed(value.term, .device(nil)) }
            return names.isDevice(name) ? Typed(value.term, .device([name])) : nil
        default: return nil
        }
    }

    /// Gives a written scalar the kind of the value that it meets.
    func matched(_ left: Typed, _ right: Typed) -> (Typed, Typed) {
        var wanted = left.kind.isWritten ? right.kind.natural : left.kind
        if left.kind.isWritten, right.kind.isWritten, left.kind.natural != wanted { wanted = .text }
        func adapt(_ value: Typed) -> Typed { value.kind.isWritten ? convert(value, to: wanted) ?? value : value }
        return (adapt(left), adapt(right))
    }

    func natural(_ value: Typed) -> Typed {
        value.kind.isWritten ? convert(value, to: value.kind.natural) ?? value : value
    }

    private func resolve(_ name: String, at range: Range<Int>) -> Typed {
        if let index = locals.lastIndex(where: { $0.name == name }) { return Typed(.local(index), locals[index].kind) }
        if let found = variables[name] ?? names.constants[name] { return found }
        if names.isDevice(name) { return Typed(.constant(.text(name)), .device([name])) }
        switch name {
        case "now", "sunrise", "sunset": return clock(name, at: range) ?? .faulty
        case "sun":
            return fault(range, "'sun' is not a value", fix: "write sun.up or sun.elevation, or 'sun' in quotes")
        case "event":
            return fault(
                range, "there is no 'event' here", fix: "only a 'when' rule has one; pass a script what it needs")
        case "item": return fault(range, "there is no 'item' here", fix: "only 'for_each' gives one")
        case "ended": return fault(range, "there is no 'ended' here", fix: "only 'finally' has it")
        default: break
        }
        if report.mayBeUnread(name) { return .faulty }
        return fault(range, "nothing is named \(name.quoted)", fix: suggestion(for: name))
    }

    private func suggestion(for name: String) -> String {
        if ["unknown", "null", "none", "unavailable"].contains(name.lowercased()) {
            return "test for unknown with known(x)"
        }
        if (try? ValueType.bool.read(name)) != nil { return "write true or false, or text in quotes: '\(name)'" }
        let known = locals.map(\.name) + variables.keys.sorted() + names.deviceNames + names.constants.keys.sorted()
        return (known + ["now", "sun", "sunrise", "sunset", "true", "false"]).closest(to: name).map {
            "did you mean '\($0)'?"
        }
            ?? "declare it, or if it is text put it in quotes: '\(name)'"
    }

    func clock(_ name: String, at range: Range<Int>) -> Typed? {
        guard let clock = Term.Clock(rawValue: name) else { return nil }
        if name.hasPrefix("sun"), !names.hasSun { return fault(range, Self.noPosition, fix: Self.addPosition) }
        switch clock {
        case .now, .sunrise, .sunset: return Typed(.clock(clock), .instant)
        case .sunUp: return Typed(.clock(clock), .bool)
        default: return Typed(.clock(clock), clock.part.map(Kind.init) ?? .number)
        }
    }

    static let noPosition = "the sun's times need the home's latitude and longitude"
    static let addPosition = "add them, as in home: {latitude: 52.37, longitude: 4.90}"
}
