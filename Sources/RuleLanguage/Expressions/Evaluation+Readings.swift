import DriverKit

// The values that decided an expression, for traces.
extension Evaluation {
    private static let mostReadings = 8

    mutating func collectReadings(of term: Term, in scope: some Scope, into readings: inout [Reading]) {
        guard readings.count < Self.mostReadings, !isExhausted else { return }
        func add(_ label: String, _ value: Value, _ reference: StateReference? = nil) {
            guard readings.count < Self.mostReadings, !readings.contains(where: { $0.label == label }) else { return }
            readings.append(Reading(label: label, value: value, reference: reference))
        }
        switch term {
        case .constant: break
        case .variable(let name): add(name, scope.variable(name))
        case .field(let variable, let name): add("\(variable).\(name)", scope.variable(variable)[name])
        case .state(let reference): add(reference.description, scope.state(reference), reference)
        case .clock(let clock): add(clock.rawValue, scope.read(clock))
        case .lookup(let aspect, let devices, let field, _):
            let devices = value(of: devices, in: scope)
            for device in (devices.list ?? [devices]).prefix(Self.mostReadings) where device.isKnown {
                let reference = StateReference(device: device.description, field: field)
                let value = scope.look(up: aspect, of: device, field)
                if aspect == .state {
                    add("\(reference)", value, reference)
                } else {
                    add("\(aspect.rawValue)(\(reference))", value)
                }
            }
        case .window(let call, let devices):
            for window in call.windows(of: value(of: devices, in: scope)).prefix(Self.mostReadings) {
                add(window.description, scope.value(of: window))
            }
        case .binary(let operation, let left, let right):
            // One false side is the whole reason for a false `and`, as one true side is for a true `or`.
            let decisive: Value? = operation == .and ? false : operation == .or ? true : nil
            if let decisive, let side = [left, right].first(where: { value(of: $0, in: scope) == decisive }) {
                collectReadings(of: side, in: scope, into: &readings)
                return
            }
            collectReadings(of: left, in: scope, into: &readings)
            collectReadings(of: right, in: scope, into: &readings)
        case .conditional(let condition, let then, let otherwise):
            collectReadings(of: condition, in: scope, into: &readings)
            guard let choice = value(of: condition, in: scope).bool else { return }
            collectReadings(of: choice ? then : otherwise, in: scope, into: &readings)
        case .between(let startEvent, let start, let endEvent, let end):
            add(Term.Clock.time.rawValue, scope.read(.time))
            for case let event? in [startEvent, endEvent] {
                let instant = scope.place.time(of: event, onDayOf: scope.now)
                add(event.rawValue, instant.map { .time(scope.place.zone.time(of: $0)) } ?? .unknown)
            }
            collectReadings(of: .list([start, end]), in: scope, into: &readings)
        case .comprehension(let source, let filter, let element):
            collectReadings(of: source, in: scope, into: &readings)
            forEachItem(of: source, in: scope) {
                $0.collectReadings(of: .list([filter, element]), in: scope, into: &readings)
            }
        default: for child in term.children { collectReadings(of: child, in: scope, into: &readings) }
        }
    }
}
