import DriverKit

extension Function {
    /// Unknown if an argument is unknown or, which only values of no declared type can cause, of the wrong type.
    func apply(to arguments: [Value], in place: @autoclosure () -> Place) -> Value {
        let first = arguments.first ?? .unknown
        let second = arguments.count > 1 ? arguments[1] : .unknown
        if self == .known { return .bool(first.isKnown) }
        if self == .default { return first.isKnown ? first : second }
        if self == .python { return .text(PythonText.printing(first)) }
        guard arguments.allSatisfy(\.isKnown) else { return .unknown }
        switch self {
        case .known, .default, .python, .pick, .random: return .unknown
        case .not: return Value(first.bool.map(!))
        case .contains: return first.holds(second)
        case .length, .count: return Value(first.list?.count ?? first.map?.count ?? first.text?.count)
        case .keys: return first.map.map { .list($0.names.map(Value.text)) } ?? .unknown
        case .lower, .upper, .trim, .startsWith, .endsWith, .replace, .split:
            return first.text.map { apply(toText: $0, arguments.dropFirst().map(\.description)) } ?? .unknown
        case .round: return Mathematics.round(first, .toNearestOrAwayFromZero, to: second)
        case .floor: return Mathematics.round(first, .down, to: second)
        case .ceil: return Mathematics.round(first, .up, to: second)
        case .abs: return Mathematics.absolute(first)
        case .exp, .ln, .log10, .sqrt, .sin, .cos, .tan, .trunc:
            return first.number.map { Mathematics.apply(self, to: $0) } ?? .unknown
        case .pow: return Mathematics.power(first, second)
        case .fixed: return Mathematics.fixed(first, decimals: second)
        case .interpolate: return Mathematics.interpolate(first.asQuantity, among: second.list ?? [])
        case .range: return second.isKnown ? Lists.range(from: first, to: second) : Lists.range(from: 0, to: first)
        case .slice:
            guard let items = first.list else { return .unknown }
            return Lists.slice(items, from: second, to: arguments.count > 2 ? arguments[2] : Value(items.count))
        case .sort:
            guard let items = first.list, let keys = arguments.last?.list else { return .unknown }
            return Lists.sort(items, by: keys)
        case .instant: return place().zone.instant(reading: first)
        case .format:
            guard let instant = first.instant, let pattern = second.text else { return .unknown }
            return .text(place().zone.format(instant, as: pattern, limit: Evaluation.sizeLimit))
        case .part:
            guard let instant = first.instant, let part = DatePart(rawValue: second.description) else {
                return .unknown
            }
            return part.value(of: instant, in: place().zone)
        case .clamp:
            guard arguments.count == 3 else { return .unknown }
            return Self.min.apply(toList: [Self.max.apply(toList: [first, second]), arguments[2]])
        case .min, .max: return apply(toList: first.list ?? arguments)
        case .any, .all, .avg, .sum, .first, .last: return first.list.map { apply(toList: $0) } ?? .unknown
        case .join: return first.list.map { Self.join($0.map(\.description), with: second.text ?? ", ") } ?? .unknown
        case .text: return .text(first.description)
        case .number: return first.bool.map { $0 ? 1 : 0 } ?? (try? ValueType.number.coerce(first)) ?? .unknown
        case .parse: return first.text.map(PythonText.reading) ?? first
        case .bool: return (try? ValueType.bool.coerce(first)) ?? .unknown
        case .duration: return (try? ValueType.duration.coerce(first)) ?? .unknown
        case .time:
            if let instant = first.instant { return .time(place().zone.time(of: instant)) }
            return (try? ValueType.time.coerce(first)) ?? .unknown
        case .seconds: return Value(first.duration?.seconds)
        }
    }

    private func apply(toText text: String, _ others: [String]) -> Value {
        let mostPieces = Evaluation.sizeLimit / 16 + 1
        switch (self, others.count) {
        case (.lower, _): return .text(text.lowercased())
        case (.upper, _): return .text(text.uppercased())
        case (.trim, _): return .text(text.trimmed)
        case (.startsWith, 1): return .bool(text.utf8.starts(with: others[0].utf8))
        case (.endsWith, 1): return .bool(text.utf8.reversed().starts(with: others[0].utf8.reversed()))
        case (.replace, 2):
            let pieces = text.pieces(around: others[0], limit: mostPieces)
            return pieces.count < mostPieces ? Self.join(pieces, with: others[1]) : .unknown
        case (.split, 0):
            return .list(text.split(maxSplits: mostPieces, whereSeparator: \.isWhitespace).map { .text(String($0)) })
        case (.split, 1): return .list(text.pieces(around: others[0], limit: mostPieces).map(Value.text))
        default: return .unknown
        }
    }

    /// Measures before it builds, as a long separator between many pieces could take gigabytes.
    private static func join(_ pieces: [String], with separator: String) -> Value {
        let size = pieces.reduce(-separator.utf8.count) { $0 + $1.utf8.count + separator.utf8.count }
        return size <= Evaluation.sizeLimit ? .text(pieces.joined(separator: separator)) : .unknown
    }

    private func apply(toList items: [Value]) -> Value {
        switch self {
        case .first: return items.first ?? .unknown
        case .last: return items.last ?? .unknown
        case .any, .all:
            let decisive = Value.bool(self == .any)
            if items.contains(decisive) { return decisive }
            return items.allSatisfy { $0.bool != nil } ? .bool(self == .all) : .unknown
        case .sum, .avg:
            let total = items.dropFirst().reduce(items.first ?? 0) {
                $1.magnitude == nil ? .unknown : Operator.plus.apply($0, $1)
            }
            return self == .sum ? total : Operator.divide.apply(total, Value(items.count))
        default:
            guard items.allSatisfy({ $0.order(with: items[0]) != nil }) else { return .unknown }
            let ascends = { (left: Value, right: Value) in left.order(with: right) ?? 0 < 0 }
            return (self == .min ? items.min(by: ascends) : items.max(by: ascends)) ?? .unknown
        }
    }
}
