import DriverKit

// When an expression may next change by time alone.
extension Evaluation {
    mutating func nextChange(of term: Term, in scope: some Scope) -> Instant? {
        switch term {
        case .constant, .variable, .field, .local, .state: return nil
        case .clock(let clock): return Self.nextChange(of: clock, in: scope)
        case .lookup(.age, _, _, _), .lookup(.sinceChange, _, _, _):
            return scope.place.zone.nextTick(of: 60, after: scope.now)
        case .window(let call, let devices):
            let outlooks = call.windows(of: value(of: devices, in: scope)).map(scope.outlook)
            let tick = outlooks.contains { $0.rate != 0 } ? scope.place.zone.nextTick(of: 60, after: scope.now) : nil
            return outlooks.map(\.jump).reduce(earliest(tick, nextChange(of: devices, in: scope)), earliest)
        case .lookup(.used, let devices, let name, _):
            let usages = usages(of: devices, name, in: scope)
            let tick = usages.contains { $0.rate != 0 } ? scope.place.zone.nextTick(of: 60, after: scope.now) : nil
            return usages.map(\.rateChanges).reduce(earliest(tick, nextChange(of: devices, in: scope)), earliest)
        case .binary(let operation, let left, let right) where operation.isComparison:
            return nextCrossing(of: left, and: right, in: scope)
        case .call(.part, let terms):
            guard let instant = terms.first, let part = DatePart(of: term) else { return nil }
            let motion = motion(of: instant, in: scope)
            return nextTick(of: part.period, for: instant, moving: motion, in: scope)
        case .between:
            let edge = span(of: term, in: scope)?.nextEdge(after: scope.now, in: scope.place)
            return earliest(edge, nextChange(ofAny: term.children, in: scope))
        case .comprehension(let source, let filter, let element):
            var next = nextChange(of: source, in: scope)
            forEachItem(of: source, in: scope) {
                next = earliest(next, $0.nextChange(ofAny: [filter, element], in: scope))
            }
            return next
        default: return nextChange(ofAny: term.children, in: scope)
        }
    }

    /// How much its magnitude grows in a millisecond, until its next change.
    mutating func rate(of term: Term, in scope: some Scope) -> Double { motion(of: term, in: scope).rate }

    private mutating func nextChange(ofAny terms: [Term], in scope: some Scope) -> Instant? {
        terms.reduce(nil) { earliest($0, nextChange(of: $1, in: scope)) }
    }

    /// When a computed instant, such as `now + 90m`, next shows a whole multiple of `seconds`, or jumps.
    private mutating func nextTick(of seconds: Int, for term: Term, moving motion: Motion, in scope: some Scope)
        -> Instant?
    {
        guard motion.rate != 0, let instant = value(of: term, in: scope).instant else { return motion.jump }
        guard motion.rate == 1 else { return earliest(motion.jump, Self.nextChange(of: .minute, in: scope)) }
        return earliest(motion.jump, scope.now + (scope.place.zone.nextTick(of: seconds, after: instant) - instant))
    }

    private mutating func usages(of devices: Term, _ name: String, in scope: some Scope) -> [SwitchUsage] {
        let devices = value(of: devices, in: scope)
        return (devices.list ?? [devices]).compactMap(\.text).map {
            scope.usage(StateReference(device: $0, field: name))
        }
    }

    private static func nextChange(of clock: Term.Clock, in scope: some Scope) -> Instant? {
        switch clock {
        case .now, .time, .minute, .sunElevation, .sunAzimuth: scope.place.zone.nextTick(of: 60, after: scope.now)
        case .hour: scope.place.zone.nextTick(of: 3600, after: scope.now)
        case .weekday, .day, .month, .year, .date, .week, .dayOfYear, .sunrise, .sunset:
            scope.place.zone.nextTick(of: 86_400, after: scope.now)
        case .sunUp: DailySpan.daylight.nextEdge(after: scope.now, in: scope.place)
        }
    }

    /// How a value moves with time: in a straight line, until it may next jump.
    private struct Motion {
        /// Its magnitude's growth in a millisecond.
        var rate = 0.0
        var jump: Instant?
    }

    /// A comparison changes only when its sides meet, part again or jump.
    private mutating func nextCrossing(of left: Term, and right: Term, in scope: some Scope) -> Instant? {
        let first = motion(of: left, in: scope)
        let second = motion(of: right, in: scope)
        let jump = earliest(first.jump, second.jump)
        guard first.rate != second.rate else { return jump }
        let moving = value(of: left, in: scope)
        guard let gap = moving.order(with: value(of: right, in: scope)) else { return jump }
        let wait = gap / (second.rate - first.rate)
        guard wait >= 0, wait < 4e12 else { return jump }
        // A time of day moves in whole seconds.
        let isTime = moving.time != nil
        let start = scope.now.milliseconds - (isTime ? scope.now.milliseconds % 1000 : 0)
        return earliest(jump, Instant(milliseconds: start + max(isTime ? 1000 : 1, Int64(wait.rounded()))))
    }

    private mutating func motion(of term: Term, in scope: some Scope) -> Motion {
        switch term {
        case .clock(.now): return Motion(rate: 1)
        case .clock(.time): return Motion(rate: 1, jump: Self.nextChange(of: .day, in: scope))
        case .lookup(.age, let devices, _, _), .lookup(.sinceChange, let devices, _, _):
            return Motion(rate: 1, jump: nextChange(of: devices, in: scope))
        // Whoever reads a computed value is told when it jumps.
        case .state(let reference) where reference.isComputed:
            return Motion(rate: scope.rate(ofComputed: reference.field))
        case .window(let call, let devices):
            guard let device = value(of: devices, in: scope).text else {
                return Motion(jump: nextChange(of: term, in: scope))
            }
            let outlook = scope.outlook(of: call.window(of: device))
            return Motion(rate: Double(outlook.rate), jump: earliest(outlook.jump, nextChange(of: devices, in: scope)))
        case .lookup(.used, let devices, let name, _):
            // Of several switches, this is the motion of their sum.
            let usages = usages(of: devices, name, in: scope)
            let jump = usages.map(\.rateChanges).reduce(nextChange(of: devices, in: scope), earliest)
            return Motion(rate: usages.reduce(0) { $0 + Double($1.rate) }, jump: jump)
        case .call(.part, let terms) where DatePart(of: term) == .time:
            let inner = motion(of: terms[0], in: scope)
            let midnight = nextTick(of: DatePart.day.period, for: terms[0], moving: inner, in: scope)
            return Motion(rate: inner.rate, jump: midnight)
        case .call(.sum, let terms):
            guard case .lookup(.used, _, _, _) = terms.first else {
                return Motion(jump: nextChange(of: term, in: scope))
            }
            return motion(of: terms[0], in: scope)
        case .binary(let operation, let left, let right)
        where (operation == .plus || operation == .minus) && value(of: term, in: scope).time == nil:
            let first = motion(of: left, in: scope)
            let second = motion(of: right, in: scope)
            let rate = operation == .plus ? first.rate + second.rate : first.rate - second.rate
            return Motion(rate: rate, jump: earliest(first.jump, second.jump))
        case .call(.default, let terms) where terms.count == 2:
            let first = motion(of: terms[0], in: scope)
            if value(of: terms[0], in: scope).isKnown { return first }
            let second = motion(of: terms[1], in: scope)
            return Motion(rate: second.rate, jump: earliest(first.jump, second.jump))
        case .call(.seconds, let terms) where terms.count == 1:
            let inner = motion(of: terms[0], in: scope)
            return Motion(rate: inner.rate / 1000, jump: inner.jump)
        default: return Motion(jump: nextChange(of: term, in: scope))
        }
    }
}

extension DatePart {
    fileprivate init?(of term: Term) {
        guard case .call(.part, let terms) = term, terms.count == 2, let name = terms[1].constant?.text else {
            return nil
        }
        self.init(rawValue: name)
    }
}

private func earliest(_ first: Instant?, _ second: Instant?) -> Instant? {
    guard let first, let second else { return first ?? second }
    return min(first, second)
}
