/// A declared field, with where it lies in a device's payload and how its values are spelled there.
public struct PayloadField: Sendable {
    public let field: Field
    /// The field as it was declared, for the keys that a driver adds.
    public let declaration: Value
    /// Alternatives: the first that the payload has counts.
    let paths: [[String]]
    /// The device's words, with the value that each stands for.
    let words: Fields

    /// The value as the device spells it.
    public func spelling(of value: Value) -> Value {
        words.first { $0.value == value }.flatMap { try? ValueType.any.read($0.name) } ?? value
    }

    func read(_ raw: Value) throws(TypeMismatch) -> Value {
        if !words.isEmpty, words.has(raw.description) { return words[raw.description] }
        do {
            return try field.type.coerce(raw)
        } catch {
            guard raw.isNoReading else { throw TypeMismatch("'\(field.name)' \(error)") }
            return .unknown
        }
    }
}

extension Declarations {
    /// As `fields`, but each may also have `values` and, unless it is an argument, `path`.
    public mutating func payloadFields(_ value: Value, as role: Role, at path: [String], extraKeys: [String] = [])
        -> [PayloadField]
    {
        let keys = extraKeys + (role == .argument ? ["values"] : ["path", "values"])
        return fields(value, as: role, at: path, extraKeys: keys).map { field in
            let (declaration, place) = (value[field.name], path + [field.name])
            let paths = scalar("path", .list(.text), in: declaration, at: place).list ?? [.text(field.name)]
            let spelled = declaration["values"]
            if spelled.isKnown, spelled.map == nil {
                fault(place + ["values"], "'values' must be a map", fix: "write it like {ON: true, OFF: false}")
            }
            let words = (spelled.map?.names ?? []).map {
                ($0, scalar($0, field.type, in: spelled, at: place + ["values"]))
            }
            return PayloadField(
                field: field, declaration: declaration, paths: paths.map { Value.steps(ofPath: $0.description) },
                words: Fields(words))
        }
    }

    /// The settings `state` and `fields`, which one event carries together with the driver's `own` fields.
    public mutating func reportedFields(of settings: Fields, besides own: [Field], extraKeys: [String] = [])
        -> (state: [Field], all: [PayloadField])
    {
        let state = payloadFields(settings["state"], as: .state, at: ["state"], extraKeys: extraKeys)
        let fields = payloadFields(settings["fields"], as: .event, at: ["fields"], extraKeys: extraKeys)
        var taken = Set(own.map(\.name))
        for (section, declared) in [("state", state), ("fields", fields)] {
            for name in declared.map(\.field.name) where !taken.insert(name).inserted {
                fault(
                    [section, name], "there is a field '\(name)' already", fix: "choose another name, and give a 'path'"
                )
            }
        }
        return (state.map(\.field), state + fields)
    }
}

extension [PayloadField] {
    /// These fields as an event lists them.
    public var eventFields: [Field] {
        map { Field($0.field.name, $0.field.type, help: $0.field.help, unit: $0.field.unit) }
    }

    /// Appends the fields that a payload has. That is JSON or, where there is just one field, its bare value.
    ///
    /// - Returns: Why a value does not fit its field, which is then unknown; nil if all do.
    public func read(_ payload: [UInt8], into values: inout [Fields.Element]) throws(TypeMismatch) -> String? {
        guard !isEmpty else { return nil }
        let opening = payload.first { $0 > 0x20 }
        var cause = "it is not a JSON object"
        if opening == UInt8(ascii: "{") || opening == UInt8(ascii: "[") {
            do { return read(try Value(deviceJSON: payload), into: &values) } catch { cause = error.description }
        }
        guard count == 1 else {
            // An empty payload is how a retained one is withdrawn.
            if opening == nil { return nil }
            throw TypeMismatch(cause)
        }
        let bare = String(decoding: payload, as: UTF8.self).trimmed
        var value = self[0].field.type == .any ? try ValueType.any.read(bare) : .text(bare)
        if opening == UInt8(ascii: "\""), let quoted = try? Value(json: payload) { value = quoted }
        values.append((self[0].field.name, try self[0].read(value)))
        return nil
    }

    /// As above, from a document that has been parsed.
    public func read(_ document: Value, into values: inout [Fields.Element]) -> String? {
        var fault: String?
        for declared in self {
            for path in declared.paths {
                guard let raw = document.member(at: path[...]) else { continue }
                do {
                    values.append((declared.field.name, try declared.read(raw)))
                } catch {
                    values.append((declared.field.name, .unknown))
                    fault = fault ?? error.description
                }
                break
            }
        }
        return fault
    }
}
