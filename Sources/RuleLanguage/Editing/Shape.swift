import DriverKit

/// Pieces of JSON Schema for YAML as Latch reads it.
///
/// An editor guesses each scalar's type and Latch does not, so each piece takes every guess that could be made of a
/// valid value, and a template too. Nothing is `required`, since a merge key or the `drivers` section may supply it.
enum Shape {
    /// What switches a default off.
    static let never = any(text("^([Nn](ever|one)|N(EVER|ONE)|[Oo]ff|OFF|[Ff]alse|FALSE)$"), ["const": false])

    private static let null: Value = ["type": "null"]
    private static let scalar: Value = ["type": ["string", "number", "boolean", "null"]]

    static func of(_ type: ValueType) -> Value {
        switch type {
        case .any, .declaration: return true
        case .text, .time, .instant, .device, .script: return scalar
        case .bool:
            return any(["type": ["boolean", "null"]], text("^([TtFfYyNnOo][A-Za-z]{1,4})$|\\{\\{"))
        case .number, .integer:
            let range: Fields = [
                "type": ["number", "null"], "minimum": type.described["min"], "maximum": type.described["max"],
            ]
            return any(.map(range.known), text("^[-+.0-9eE]+$|\\{\\{"))
        case .choice(let names):
            let guesses = names.compactMap { Bool($0.lowercased()).map(Value.bool) ?? Double($0).map { Value($0) } }
            return any(["enum": .list((names.map(Value.text) + guesses + [.unknown]).distinct)], text("\\{\\{"))
        case .duration: return any(text("^[ .0-9]+[A-Za-z]|\\{\\{"), null)
        case .list(let element): return any(["type": "array", "items": of(element)], of(element))
        case .map(let element): return any(map(of: of(element)), text("\\{\\{"))
        case .record(let fields):
            return any(object(Fields(fields.map { ($0.name, described(of($0.type), $0.help)) })), text("\\{\\{"))
        }
    }

    static func text(_ pattern: String? = nil) -> Value {
        .map((["type": "string", "pattern": Value(pattern)] as Fields).known)
    }

    static func choice(_ names: [String]) -> Value { names.isEmpty ? false : ["enum": .list(names.map(Value.text))] }

    /// Completes these words, and takes any other too.
    static func suggesting(_ names: [String]) -> Value { any(choice(names), text()) }

    static func any(_ shapes: Value...) -> Value { ["anyOf": .list(shapes)] }

    /// The members of an `allOf`, which may not be empty.
    static func all(_ shapes: [Value]) -> Value { .list(shapes.isEmpty ? [true] : shapes) }

    /// With `if` in place of `anyOf`, an editor's complaint names the faulty item.
    static func oneOrMany(_ item: Value) -> Value {
        ["if": ["type": ["array", "null"]], "then": ["items": item], "else": item]
    }

    static func map(of element: Value) -> Value { ["type": ["object", "null"], "additionalProperties": element] }

    static func described(_ shape: Value, _ help: String) -> Value {
        guard !help.isEmpty else { return shape }
        // Draft 7 ignores whatever stands beside a `$ref`.
        let members: Fields = shape["$ref"].isKnown ? ["allOf": [shape]] : shape.map ?? [:]
        return .map(members.merging(["description": .text(help)]))
    }

    static func properties(_ keys: Keys, _ types: Fields) -> Fields {
        Fields(zip(keys.names, keys.help).map { ($0, described(types.has($0) ? types[$0] : true, $1)) })
    }

    static func object(_ keys: Keys, _ types: Fields) -> Value { object(properties(keys, types)) }

    static func object(_ properties: Fields) -> Value {
        [
            "type": ["object", "null"], "properties": .map(properties.merging(["<<": true])),
            "additionalProperties": false,
        ]
    }

    static func when(_ key: String, in names: [String], then shape: Value) -> Value {
        let condition: Value = [
            "type": "object", "required": [.text(key)], "properties": .map([key: choice(names)]),
        ]
        return ["if": condition, "then": shape]
    }

    /// A map whose kind is named by one of its keys.
    static func variants(_ kinds: [Keys], _ types: Fields, and others: [Value]) -> Value {
        let every = kinds.reversed().reduce(Fields()) { $0.merging(properties($1, types)) }
        let each = kinds.map { keys -> Value in
            ["if": ["required": [.text(keys.names[0])]], "then": ["propertyNames": choice(keys.names + ["<<"])]]
        }
        return .map((object(every).map ?? [:]).merging(["allOf": all(each + others)]))
    }
}
