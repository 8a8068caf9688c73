import DriverKit

/// One entry of `computed`. Expressions read it as a state field of Latch itself.
public final class ComputedValue: Sendable {
    /// Its name, type and unit.
    public let field: Field
    public let label: String
    public let expression: Expression
    /// The devices that it reads, directly or through windows and other computed values.
    public let devices: [String]
    /// Whether it can change with nothing but the clock.
    public let movesWithTime: Bool
    /// A hash of its expression and of those of the computed values that it reads.
    public let fingerprint: String
    /// The state fields that make it unknown when they are.
    public let exposedReads: [StateReference]

    /// - Parameters:
    ///   - field: Its name, type and unit.
    ///   - label: Its name in the dashboard.
    ///   - expression: What it is.
    ///   - earlier: Has each computed value that the expression reads.
    init(_ field: Field, label: String, expression: Expression, after earlier: ComputedValues) {
        let inputs = earlier.read(by: expression)
        self.field = field
        self.label = label
        self.expression = expression
        devices = earlier.devices(behind: expression)
        movesWithTime = expression.term.readsTime || inputs.contains(where: \.movesWithTime)
        fingerprint = expression.fingerprint(with: inputs.map(\.fingerprint))
        exposedReads = earlier.exposedReads(of: expression)
    }

    public var name: String { field.name }
    public var reference: StateReference { StateReference(computed: name) }
}

/// A home's computed values. Each comes after those that it reads.
public struct ComputedValues: Sendable {
    public private(set) var all: [ComputedValue] = []
    private var positions: [String: Int] = [:]

    public subscript(name: String) -> ComputedValue? { positions[name].map { all[$0] } }

    /// Its place in `all`.
    public func position(of name: String) -> Int? { positions[name] }

    /// Those that the expression names itself.
    public func read(by expression: Expression) -> [ComputedValue] {
        expression.reads.filter(\.isComputed).compactMap { self[$0.field] }
    }

    /// The expression, and those of the computed values that it reads, directly or not.
    public func expressions(behind expression: Expression) -> [Expression] {
        var found = [expression]
        var names = Set<String>()
        var next = 0
        while next < found.count {
            found += read(by: found[next]).filter { names.insert($0.name).inserted }.map(\.expression)
            next += 1
        }
        return found
    }

    /// Every device whose state, switches or events can decide the expression.
    public func devices(behind expression: Expression) -> [String] {
        (expression.reads + expression.switchesRead + expression.eventsRead).flatMap(devices(behind:)).distinct
    }

    public func devices(behind reference: StateReference) -> [String] {
        reference.isComputed ? self[reference.field]?.devices ?? [] : [reference.device]
    }

    /// The devices' state fields that can make the expression unknown.
    func exposedReads(of expression: Expression) -> [StateReference] {
        expression.term.exposedReads.flatMap(exposedReads(behind:)).distinct
    }

    func exposedReads(behind reference: StateReference) -> [StateReference] {
        reference.isComputed ? self[reference.field]?.exposedReads ?? [] : [reference]
    }

    /// Only those with these names.
    package func keeping(_ names: Set<String>) -> ComputedValues {
        var kept = ComputedValues()
        for value in all where names.contains(value.name) { kept.append(value) }
        return kept
    }

    mutating func append(_ value: ComputedValue) {
        positions[value.name] = all.count
        all.append(value)
    }
}

extension StateReference {
    public init(computed name: String) { self.init(device: Host.name, field: name) }

    /// Whether it names a computed value, and no device's field.
    public var isComputed: Bool { device == Host.name }
}

extension Term {
    var readsTime: Bool {
        switch self {
        case .clock, .between, .window, .lookup(.age, _, _, _), .lookup(.sinceChange, _, _, _), .lookup(.used, _, _, _):
            true
        default: children.contains(where: \.readsTime)
        }
    }

    var readsComputed: Bool {
        if case .state(let reference) = self { return reference.isComputed }
        return children.contains(where: \.readsComputed)
    }
}
