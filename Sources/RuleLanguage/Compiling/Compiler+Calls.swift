import DriverKit

extension Compiler {
    static let functionNames = FunctionSpec.all.map(\.name)

    private static let synonyms = [
        "len": "length", "int": "round", "float": "number", "str": "text", "string": "text", "mean": "avg",
        "average": "avg", "strip": "trim", "log": "ln", "power": "pow", "strftime": "format", "date": "instant",
        "as_datetime": "instant", "sorted": "sort",
    ]

    mutating func call(_ name: String, at range: Range<Int>, with arguments: [Syntax]) -> Typed {
        guard let spec = FunctionSpec.named(name) else {
            for argument in arguments { _ = compile(argument) }
            return fault(range, "there is no function \(name.quoted)", fix: Self.advice(forFunction: name))
        }
        guard spec.arity.contains(arguments.count) else {
            return fault(range, "'\(name)' cannot take \(arguments.count) arguments", fix: "write \(spec.usage)")
        }
        switch spec.form {
        case .simple(let function, let takes, let gives):
            let terms = arguments.map { compile($0, asOneOf: takes).term }
            return Typed(Term.call(function, terms).folded, gives)
        case .plain(let function):
            let (terms, kind) = signature(of: function, arguments)
            return Typed(Term.call(function, terms).folded, kind)
        case .age: return age(of: arguments[0])
        case .sinceChange: return sinceChange(of: arguments[0])
        case .window(let measure): return window(measure, arguments)
        case .ofSwitch(let aspect): return switchLookup(aspect, of: arguments[0])
        case .between: return between(arguments)
        case .label: return label(of: arguments[0])
        case .pattern: return match(name, arguments)
        }
    }

    private static func advice(forFunction name: String) -> String {
        if name == "now" { return "write now without brackets" }
        guard let near = synonyms[name] ?? functionNames.closest(to: name) else {
            return "'latch functions' lists them"
        }
        return "did you mean '\(near)'?"
    }

    private mutating func signature(of function: Function, _ arguments: [Syntax]) -> ([Term], Kind) {
        let anyList = Kind.list(.any)
        switch function {
        case .length, .count:
            let whole = compile(arguments[0], asOneOf: [anyList, .text, .map(.any)])
            if case .comprehension = whole.term {
            } else if function == .count, whole.kind.element == .bool {
                report.warning(
                    node, "count(…) counts the false items too", fix: "use any(…), or count([x for x in … if x])")
            }
            return ([whole.term], .number)
        case .join:
            return (arguments.enumerated().map { compile($1, as: $0 == 0 ? anyList : .text).term }, .text)
        case .contains:
            let (part, whole) = membership(of: arguments[1], in: arguments[0])
            return ([whole, part], .bool)
        case .keys:
            let map = compile(arguments[0], as: .map(.any))
            guard case .record(let members, _) = map.kind else { return ([map.term], .list(.text)) }
            return ([map.term], .list(.written(members.map(\.name))))
        case .default:
            let (value, fallback) = matched(compile(arguments[0]), compile(arguments[1]))
            // Any value may fall back to text, as in `{{ default(tank.temp, 'no reading') }}`.
            if fallback.kind == .text || checkComparable(value.kind, fallback.kind, at: arguments[1].range) {
                return ([value.term, fallback.term], .covering(values: [value, fallback]))
            }
            return ([Typed.faulty.term], .any)
        case .round, .floor, .ceil, .abs:
            let value = compile(arguments[0], asOneOf: [.number, .duration])
            return ([value.term] + arguments.dropFirst().map { compile($0, as: value.kind).term }, value.kind)
        case .pick, .first, .last:
            let list = compile(arguments[0], as: anyList)
            return ([list.term], list.kind.element ?? .any)
        case .avg, .sum:
            let list = compile(arguments[0], asOneOf: [.list(.number), .list(.duration)])
            return ([list.term], list.kind.element ?? .any)
        case .interpolate: return interpolation(of: arguments[0], among: arguments[1])
        case .random: return random(arguments)
        case .format: return format(arguments[0], as: arguments[1])
        case .slice:
            let list = compile(arguments[0], as: anyList)
            return ([list.term] + arguments.dropFirst().map { compile($0, as: .number).term }, list.kind)
        case .sort where arguments.count > 1:
            let list = compile(arguments[0], as: anyList)
            return ([list.term, compile(arguments[1], asOneOf: Self.ordered.map(Kind.list)).term], list.kind)
        case .sort, .min, .max, .clamp:
            guard arguments.count > 1 else {
                let list = compile(arguments[0], asOneOf: Self.ordered.map(Kind.list))
                return ([list.term], function == .sort ? list.kind : list.kind.element ?? .any)
            }
            let values = arguments.map { compile($0, asOneOf: Self.ordered) }
            let kind = values.first { $0.kind != .any }?.kind.basic ?? .any
            return (zip(values, arguments).map { require($0, toBeOneOf: [kind], at: $1.range).term }, kind)
        default: return (arguments.map { compile($0).term }, .any)
        }
    }

    private mutating func age(of field: Syntax) -> Typed {
        let value = compile(field)
        switch value.term {
        case .state(let reference) where reference.isComputed:
            return fault(
                field.range, "a computed value is never reported, so it has no age",
                fix: "write since_change(\(reference)), or age(…) of a field that it reads")
        case .state(let reference):
            let term = Term.lookup(
                .age, devices: .constant(.text(reference.device)), field: reference.field,
                candidates: [reference.device])
            return Typed(term, .duration)
        case .lookup(.state, let devices, let name, let candidates):
            return Typed(
                .lookup(.age, devices: devices, field: name, candidates: candidates),
                value.isPerDevice ? .list(.duration) : .duration)
        default:
            return value.isFaulty
                ? value : fault(field.range, "'age' takes a device's state field", fix: "write age(device.field)")
        }
    }

    /// `is_on` and `used`, whose argument names a message and not a state field.
    private mutating func switchLookup(_ aspect: Term.Aspect, of syntax: Syntax) -> Typed {
        let misuse = "'\(aspect.rawValue)' takes a device's switch"
        let usage = "write \(aspect.rawValue)(device.message), for a message with a bool 'on'"
        guard case .member(let name, let nameRange) = syntax.form, let ownerSyntax = syntax.parts.first else {
            return fault(syntax.range, misuse, fix: usage)
        }
        let owner = compile(ownerSyntax)
        if owner.isFaulty { return owner }
        guard let devices = asDevices(owner) else {
            return fault(syntax.range, misuse, fix: usage)
        }
        let listed = devices.kind.listedDevices
        func switches(of device: String) -> [String] { names.manifests[device]?.switches.map(\.name) ?? [] }
        if let stray = listed?.first(where: { !switches(of: $0).contains(name) }) {
            guard names.manifests[stray] != nil else { return .faulty }
            return fault(nameRange, "'\(stray)' has no switch \(name.quoted)", fix: switches(of: stray).hint(for: name))
        }
        let candidates = listed ?? names.deviceNames.filter { switches(of: $0).contains(name) }
        guard listed != nil || !candidates.isEmpty else {
            return fault(nameRange, "no device has the switch \(name.quoted)", fix: usage)
        }
        let kind: Kind = aspect == .isOn ? .bool : .duration
        return Typed(
            .lookup(aspect, devices: devices.term, field: name, candidates: candidates),
            devices.kind.element == nil ? kind : .list(kind))
    }

    /// `matches` and `capture`.
    private mutating func match(_ name: String, _ arguments: [Syntax]) -> Typed {
        let subject = compile(arguments[0], as: .text)
        let source = compile(arguments[1], as: .text)
        guard let text = source.term.fixedValue?.text else {
            return source.isFaulty
                ? source
                : fault(
                    arguments[1].range, "a pattern must be fixed text",
                    fix: "use contains(…) to look for text that varies")
        }
        do {
            let pattern = try Pattern(text)
            guard name == "capture" else { return Typed(.match(subject.term, pattern, group: nil), .bool) }
            let group =
                arguments.count > 2 ? compile(arguments[2], as: .number).term.constant?.integer : min(1, pattern.groups)
            guard let group, (0...pattern.groups).contains(group) else {
                return fault(arguments[2].range, "the group must be a fixed number from 0 to \(pattern.groups)")
            }
            return Typed(.match(subject.term, pattern, group: group), .text)
        } catch {
            return fault(
                arguments[1].range, "this is not a valid pattern: \(error)",
                fix: "put \\ before a character that is meant literally")
        }
    }
}
