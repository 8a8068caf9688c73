import DriverKit
import RuleLanguage

// Dates and durations in templates.
extension ExpressionTranslator {
    /// The directives that `strftime` and Latch's `format` print alike.
    private static let directives = "YymdHMSIpaAbBj%"

    func dateFunction(_ name: String, _ arguments: JinjaArguments) throws -> Code {
        switch name {
        case "now", "utcnow":
            _ = try arguments.matched(to: [], of: "\(name)()")
            return try clock(isLocal: name == "now")
        case "today_at":
            let time = try value(arguments.matched(to: ["time_str"], of: "today_at()")[0] ?? .literal("00:00"))
            guard time.sort == .text else { throw Unsupported.template(uses: "today_at() with other arguments") }
            let day = Code("\(try clock(isLocal: true).text).date", .text)
            let text = day.infix("+", Code(" "), level: .sum, gives: .text).infix("+", time, level: .sum, gives: .text)
            return .call("instant", [text], gives: .instant(isLocal: true), mayFail: true)
        case "timedelta":
            let units = DurationUnit.all.filter { arguments.named[$0.name] != nil }
            guard arguments.positional.isEmpty, units.count == arguments.named.count else {
                throw Unsupported.template(uses: "timedelta() with other arguments")
            }
            return try .duration(of: units.map { ($0, try required(arguments.named[$0.name])) })
        case "as_timestamp":
            let parts = try arguments.matched(to: ["value", "default"], of: "as_timestamp()")
            let subject = try required(parts[0])
            guard subject.sort.isInstant || [.text, .date, .any].contains(subject.sort) else {
                throw Unsupported.template(uses: "as_timestamp() on what is no date")
            }
            let source = parts[1] == nil ? subject : subject.settled
            let seconds = source.asInstant.secondsSinceEpoch
            return try parts[1].map { seconds.defaulting(to: try value($0)) } ?? seconds
        case "as_local":
            // A date without a zone cannot be compared with one that has, so `as_datetime` is taken only here.
            switch try arguments.matched(to: ["value"], of: "as_local()")[0] {
            case .filter(let text, "as_datetime", JinjaArguments()): return try localDate(in: value(text))
            case .call(.name("as_datetime"), let inner):
                return try localDate(in: required(inner.matched(to: ["value"], of: "as_datetime()")[0]))
            case let other:
                var date = try required(other)
                guard date.sort.isInstant else { throw Unsupported.template(uses: "as_local() on what may be no date") }
                date.sort = .instant(isLocal: true)
                return date.depending(on: [date])
            }
        default: throw Unsupported.template(uses: "\(name.prefix(40))()")
        }
    }

    func dateMethod(_ name: String, of owner: Code, _ arguments: JinjaArguments) throws -> Code {
        if name == "strftime", owner.sort == .instant(isLocal: true) {
            return try formatted(owner, as: arguments.matched(to: ["format"], of: "strftime()")[0])
        }
        _ = try arguments.matched(to: [], of: ".\(name)()")
        switch (name, owner.sort) {
        case ("timestamp", .instant): return owner.secondsSinceEpoch
        case ("isoformat", .instant(isLocal: true)):
            let stamp = Code.call("format", [owner, Code("%Y-%m-%dT%H:%M:%S")], gives: .text)
            let zone = Code.call("format", [owner, Code("%z")], gives: .text)
            let hours = try zone.sliced(from: nil, to: Code(3))
            return try .concatenating([stamp, hours, Code(":"), zone.sliced(from: Code(3), to: Code(5))])
        case ("date", .instant(isLocal: true)): return Code(owner.access(name), .date).depending(on: [owner])
        case ("isoformat", .date): return try owner.asText()
        case ("total_seconds", .duration): return .call("seconds", [owner], gives: .number)
        case ("weekday", .instant(isLocal: true)), ("isoweekday", .instant(isLocal: true)):
            let first = name == "weekday" ? 0 : 1
            let numbers = Schedule.weekdays.enumerated().map { "\($1): \($0 + first)" }.joined(separator: ", ")
            return Code("{\(numbers)}[\(owner.access("weekday"))]", .number).depending(on: [owner])
        default: throw Unsupported.template(uses: ".\(name.prefix(40))()")
        }
    }

    func timestampText(_ seconds: Code, _ arguments: JinjaArguments) throws -> Code {
        let parts = try arguments.matched(to: ["date_format", "local"], of: "the filter timestamp_custom")
        guard seconds.sort == .number, try parts[1] == nil || parts[1].map(value)?.constant == true else {
            throw Unsupported.template(uses: "the filter timestamp_custom with other arguments")
        }
        let instant = Code.call("instant", [seconds], gives: .instant(isLocal: true))
        return try formatted(instant, as: parts[0] ?? .literal("%Y-%m-%d %H:%M:%S"))
    }

    private func localDate(in text: Code) throws -> Code {
        guard text.sort == .text else { throw Unsupported.template(uses: "as_datetime() on what may be no text") }
        return .call("instant", [text], gives: .instant(isLocal: true), mayFail: true)
    }

    private func clock(isLocal: Bool) throws -> Code {
        // Home Assistant looks at such a template once a minute, and Latch at the very moment.
        guard scope.phase != .watching else { throw Unsupported("a trigger or a wait has a template on the clock") }
        rule.readings += 1
        return Code("now", .instant(isLocal: isLocal))
    }

    private func formatted(_ instant: Code, as expression: JinjaExpression?) throws -> Code {
        let pattern = try fixedText(expression, as: "a date's format")
        var rest = pattern[...]
        while let next = rest.popFirst() {
            guard next == "%" else { continue }
            if rest.first == "-" { rest.removeFirst() }
            guard let directive = rest.popFirst(), Self.directives.contains(directive) else {
                throw Unsupported.template(uses: "an unusual directive of strftime()")
            }
        }
        var code = Code.call("format", [instant, Code(.text(pattern))], gives: .text)
        code.isProse = pattern.contains { ":/_".contains($0) }
        return code
    }
}

extension Code {
    /// Latch would take a number for seconds, where Home Assistant wants a date.
    fileprivate var asInstant: Code {
        guard !sort.isInstant else { return self }
        let date = Code.call("capture", [self, Code("^[0-9]{4}-.*")], gives: .text)
        return .call("instant", [date], gives: .instant(isLocal: false), mayFail: true)
    }

    fileprivate var secondsSinceEpoch: Code {
        .call("seconds", [infix("-", Code("instant(0)", sort), level: .sum, gives: .duration)], gives: .number)
    }

    func datePart(_ name: String) throws -> Code {
        guard sort == .instant(isLocal: true), ["year", "month", "day", "hour", "minute"].contains(name) else {
            throw Unsupported.template(uses: "a date's \(name.quoted)")
        }
        return Code(access(name), .number).depending(on: [self])
    }

    /// The sum of so many of each unit.
    static func duration(of amounts: [(unit: DurationUnit, count: Code)]) throws -> Code {
        var fixed = 0.0
        var terms: [Code] = []
        for (unit, count) in amounts {
            if let number = count.constant?.number, count.checks.isEmpty {
                fixed += number * unit.length.seconds
            } else {
                guard count.sort == .number || count.sort == .any else { throw Unsupported("a duration is not valid") }
                terms.append(
                    try count.numeric().infix("*", Code(.duration(unit.length)), level: .product, gives: .duration))
            }
        }
        guard let length = Duration(checkedSeconds: fixed) else { throw Unsupported("a duration is over 100 years") }
        if length != .zero || terms.isEmpty { terms.append(Code(.duration(length))) }
        return terms.dropFirst().reduce(terms[0]) { $0.infix("+", $1, level: .sum, gives: .duration) }
    }
}

struct DurationUnit: Sendable {
    static let seconds = DurationUnit(name: "seconds", length: .seconds(1))
    static let all = [
        DurationUnit(name: "days", length: .seconds(86_400)), DurationUnit(name: "hours", length: .seconds(3600)),
        DurationUnit(name: "minutes", length: .seconds(60)), seconds,
        DurationUnit(name: "milliseconds", length: .milliseconds(1)),
    ]

    let name: String
    let length: Duration
}
