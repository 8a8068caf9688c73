import DriverKit

// `x.name` and `x[key]`.
extension Compiler {
    mutating func member(_ name: String, at range: Range<Int>, of owner: Syntax) -> Typed {
        if let root = owner.name, root == "now" || root == "sun" {
            let all = Term.Clock.allCases.map(\.rawValue).filter { $0.hasPrefix(root + ".") }.map {
                String($0.dropFirst(4))
            }
            return clock("\(root).\(name)", at: owner.range.lowerBound..<range.upperBound)
                ?? fault(range, "'\(root)' has no field \(name.quoted)", fix: all.hint(for: name))
        }
        return member(name, at: range, of: compile(owner))
    }

    private func member(_ name: String, at range: Range<Int>, of owner: Typed) -> Typed {
        if owner.isFaulty { return owner }
        var term = Term.binary(.index, owner.term, .constant(.text(name))).folded
        if case .variable(let variable) = owner.term { term = .field(variable, name) }
        switch owner.kind {
        case .any: return Typed(term, .any)
        case .map(let element): return Typed(term, element)
        case .instant:
            guard let part = DatePart(rawValue: name) else {
                let fix = DatePart.allCases.map(\.rawValue).hint(for: name)
                return fault(range, "\(owner.kind) has no field \(name.quoted)", fix: fix)
            }
            return Typed(.call(.part, [owner.term, .constant(.text(name))]), Kind(part))
        case .record(let members, let about):
            if let member = members.first(where: { $0.name == name }) { return Typed(term, member.kind) }
            return fault(range, "\(about) has no field \(name.quoted)", fix: members.map(\.name).hint(for: name))
        default:
            let devices = asDevices(owner)
            // Items of no known kind may be maps, whose `name` is not the item itself.
            let isDoubtful = owner.kind == .text || (owner.kind == .list(.any) && name == "name")
            if let devices, !isDoubtful || owner.term.constant?.text != nil || owner.term.constant == [] {
                return state(name, at: range, of: devices)
            }
            if case .written(let words) = owner.kind.element ?? owner.kind,
                let stray = words.first(where: { !names.isDevice($0) })
            {
                return fault(range, "no device is named \(stray.quoted)", fix: names.deviceNames.hint(for: stray))
            }
            return fault(
                range, "\(owner.kind) has no field \(name.quoted)", fix: Self.advice(for: name, of: owner.kind))
        }
    }

    private static func advice(for member: String, of kind: Kind) -> String? {
        if FunctionSpec.named(member) != nil { return "write \(member)(…)" }
        if kind.element != nil { return "write [x.\(member) for x in …]" }
        return DatePart(rawValue: member) == nil ? nil : "for a date, write instant(…).\(member)"
    }

    /// A field of one device, or the list of that field for a list of devices.
    private func state(_ name: String, at range: Range<Int>, of devices: Typed) -> Typed {
        var value = field(name, at: range, ofDevices: devices)
        value.isPerDevice = devices.kind.element != nil
        return value
    }

    private func field(_ name: String, at range: Range<Int>, ofDevices devices: Typed) -> Typed {
        if name == "name" { return devices }
        let isList = devices.kind.element != nil
        if devices.term.fixedValue == [] { return Typed(.constant([]), .list(.any)) }
        // Items of no known kind may name any device.
        let listed = devices.kind.listedDevices
        let candidates = listed ?? names.deviceNames
        guard listed == nil || candidates.allSatisfy({ names.manifests[$0] != nil }) else { return .faulty }
        let having = candidates.filter { names.stateField(name, of: $0) != nil }
        if having.isEmpty || (isList && listed != nil && having.count < candidates.count) {
            guard listed != nil, let device = candidates.first(where: { names.stateField(name, of: $0) == nil }) else {
                return fault(range, "no device has the state field \(name.quoted)")
            }
            let manifest = names.manifests[device] ?? DeviceManifest()
            if name == "label" {
                return fault(range, "'\(device)' has no state field 'label'", fix: "write label(\(device))")
            }
            let isEventField = manifest.events.contains { $0.fields[name] != nil }
            return fault(
                range, "'\(device)' has no state field \(name.quoted)",
                fix: isEventField
                    ? "its events carry that: write event.\(name)"
                    : (manifest.state.map(\.name) + ["online"]).hint(for: name))
        }
        let kind = Kind.covering(having.compactMap { names.stateField(name, of: $0).map { Kind($0.type) } })
        if let device = devices.term.constant?.text {
            return Typed(.state(StateReference(device: device, field: name)), kind)
        }
        return Typed(
            .lookup(.state, devices: devices.term, field: name, candidates: having), isList ? .list(kind) : kind)
    }

    mutating func index(_ ownerSyntax: Syntax, _ keySyntax: Syntax) -> Typed {
        let owner = compile(ownerSyntax)
        if case .list(let element) = owner.kind {
            if case .literal(.time) = keySyntax.form {
                return fault(keySyntax.range, Parser.noSlices, fix: Parser.useSlice)
            }
            return Typed(Term.binary(.index, owner.term, compile(keySyntax, as: .number).term).folded, element)
        }
        let key = compile(keySyntax)
        let term = Term.binary(.index, owner.term, key.term).folded
        switch owner.kind {
        case .any: return Typed(term, .any)
        case .map(let element): return Typed(term, element)
        case .record(let members, _):
            if case .literal(let name) = keySyntax.form {
                return member(name.description, at: keySyntax.range, of: owner)
            }
            let chosen = members.filter { $0.name == key.term.constant?.description }
            return Typed(term, .covering((chosen.isEmpty ? members : chosen).map(\.kind)))
        default:
            if case .device = owner.kind, let name = key.term.constant?.text {
                return member(name, at: keySyntax.range, of: owner)
            }
            return fault(ownerSyntax.range, "only a list or a map can be indexed, not \(owner.kind)")
        }
    }
}
