import DriverKit

/// A checked expression or template. It has no side effects, and needs nothing of its home but a `Scope`.
public struct Expression: Sendable {
    /// As it was written.
    public let source: String
    package let term: Term
    /// Whether time alone can never change it. A computed value that it reads might move with the clock.
    private let isSteady: Bool

    package init(_ term: Term, source: String) {
        self.term = term
        self.source = source
        isSteady = !term.readsTime && !term.readsComputed
    }

    public init(constant: Value) { self.init(.constant(constant), source: constant.description) }

    /// Its value, if that is the same in every scope.
    public var constant: Value? { term.constant }

    /// Unknown where it cannot be computed, which includes passing the limits on work and on the result's size.
    public func evaluate(in scope: some Scope) -> Value {
        var evaluation = Evaluation()
        let value = evaluation.value(of: term, in: scope)
        return evaluation.isExhausted ? .unknown : value
    }

    /// Every state field and computed value that it may read, in a window too.
    public var reads: [StateReference] { references(as: [.state, .age, .sinceChange]) }

    /// Every switch that it may ask about, with the switch's message as the field.
    public var switchesRead: [StateReference] { references(as: [.isOn, .used]) }

    private func references(as aspects: [Term.Aspect]) -> [StateReference] {
        var found: [StateReference] = []
        func visit(_ term: Term) {
            if case .state(let reference) = term, aspects.contains(.state) { found.append(reference) }
            if case .lookup(let aspect, _, let field, let candidates) = term, aspects.contains(aspect) {
                found += candidates.map { StateReference(device: $0, field: field) }
            }
            if case .window(let call, _) = term, call.measure != .count, aspects.contains(.state) {
                found += call.windows.map(\.source)
            }
            term.children.forEach(visit)
        }
        visit(term)
        return found.count > 1 ? found.distinct : found
    }

    /// The earliest instant after `scope.now` at which the value may change by time alone; nil if it cannot.
    /// Ask again after that instant, and whenever something in `reads` is reported.
    public func nextChange(in scope: some Scope) -> Instant? {
        guard !isSteady else { return nil }
        var evaluation = Evaluation()
        return evaluation.nextChange(of: term, in: scope)
    }

    /// How much its magnitude grows in a millisecond, if it moves with the clock in a straight line; else 0.
    public func rate(in scope: some Scope) -> Double {
        var evaluation = Evaluation()
        return evaluation.rate(of: term, in: scope)
    }

    /// The few values that decided it.
    public func readings(in scope: some Scope) -> [Reading] {
        var evaluation = Evaluation()
        var readings: [Reading] = []
        evaluation.collectReadings(of: term, in: scope, into: &readings)
        return readings
    }
}
