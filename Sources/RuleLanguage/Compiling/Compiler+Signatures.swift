import DriverKit

// The functions whose arguments take more checking than a list of kinds can say.
extension Compiler {
    mutating func interpolation(of position: Syntax, among table: Syntax) -> ([Term], Kind) {
        let value = compile(position, asOneOf: [.number, .duration, .time, .instant])
        let points = compile(table, as: .list(.any))
        let coordinate = points.kind.element?.element
        if coordinate == nil {
            fault(table.range, "each point must be a list of two", fix: "write [[x0, y0], [x1, y1]]")
        }
        let result = points.term.constant?[0][1].asQuantity ?? .unknown
        if result.isKnown { return ([value.term, points.term], Kind(ofLiteral: result)) }
        return ([value.term, points.term], coordinate == .number ? .number : .any)
    }

    mutating func random(_ arguments: [Syntax]) -> ([Term], Kind) {
        let low = compile(arguments[0], asOneOf: [.number, .duration])
        let high = compile(arguments[1], asOneOf: low.kind == .any ? [.number, .duration] : [low.kind])
        return ([low.term, high.term], low.kind == .any ? high.kind : low.kind)
    }

    mutating func format(_ moment: Syntax, as pattern: Syntax) -> ([Term], Kind) {
        let value = compile(moment, asOneOf: [.instant, .text])
        let instant = value.kind == .instant ? value.term : .call(.instant, [value.term])
        return ([instant, compile(pattern, as: .text).term], .text)
    }

    /// Labels are known at load, so a computed device is looked up in a constant map of them.
    mutating func label(of syntax: Syntax) -> Typed {
        let value = compile(syntax)
        if value.isFaulty { return value }
        guard let devices = asDevices(value) else {
            return fault(
                syntax.range, "'label' takes a device or a group, not \(value.kind)", fix: "write label(device)")
        }
        let candidates = devices.kind.listedDevices?.distinct ?? names.deviceNames
        let labels = Term.constant(.map(Fields(distinct: candidates.map { ($0, .text(names.labels[$0] ?? $0)) })))
        guard case .list = devices.kind else { return Typed(Term.binary(.index, labels, devices.term).folded, .text) }
        let element = Term.binary(.index, labels, .local(locals.count))
        return Typed(.comprehension(source: devices.term, filter: .constant(true), element: element), .list(.text))
    }
}
