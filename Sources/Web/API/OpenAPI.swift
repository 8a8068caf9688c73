import DriverKit

/// JSON Schema, in the few forms that the API needs.
enum Schema {
    static let text: Value = ["type": "string"]
    static let time: Value = ["type": "string", "format": "date-time"]
    static let bool: Value = ["type": "boolean"]
    static let number: Value = ["type": "number"]
    static let integer: Value = ["type": "integer"]
    static let anything: Value = [:]

    static func choice(_ names: [String]) -> Value { ["enum": .list(names.map(Value.text))] }
    static func list(_ item: Value) -> Value { ["type": "array", "items": item] }
    static func map(_ value: Value) -> Value { ["type": "object", "additionalProperties": value] }
    static func nullable(_ schema: Value) -> Value { ["anyOf": [schema, ["type": "null"]]] }
    static func page(_ name: String, of item: Value, and more: Fields = [:]) -> Value {
        object(([name: list(item), "next": nullable(text)] as Fields).merging(more))
    }

    /// Exactly these members, all of `required` and any of `optional`.
    static func object(_ required: Fields, optional: Fields = [:]) -> Value {
        [
            "type": "object", "properties": .map(required.merging(optional)),
            "required": .list(required.names.map(Value.text)), "additionalProperties": false,
        ]
    }

    static func of(_ field: Field) -> Value {
        let details: Fields = [
            "description": field.help.isEmpty ? .unknown : .text(field.help), "default": field.initial,
        ]
        return .map((of(field.type).map ?? [:]).merging(details).known)
    }

    static func of(_ type: ValueType) -> Value {
        switch type {
        case .any, .declaration: anything
        case .bool: bool
        case .number: number
        case .integer(let range):
            ["type": "integer", "minimum": Value(range?.lowerBound), "maximum": Value(range?.upperBound)]
        case .choice(let names): choice(names)
        case .text, .duration, .time, .instant, .device, .script: text
        case .list(let item): list(of(item))
        case .map(let value): map(of(value))
        case .record(let fields):
            object(
                Fields(fields.filter(\.isRequired).map { ($0.name, of($0)) }),
                optional: Fields(fields.filter { !$0.isRequired }.map { ($0.name, of($0)) }))
        }
    }
}

/// The OpenAPI document of a table of routes.
enum OpenAPI {
    static func document(for routes: [Route]) -> Value {
        var paths = Fields()
        for route in routes {
            let path = "/" + route.pattern.joined(separator: "/")
            paths[path] = .map((paths[path].map ?? [:]).merging([route.method.lowercased(): operation(route)]))
        }
        let error = Schema.object(["error": Schema.object(["code": Schema.text, "message": Schema.text])])
        let schemes: Value = [
            "token": ["type": "http", "scheme": "bearer"],
            "session": ["type": "apiKey", "in": "cookie", "name": .text(Gate.cookieName)],
        ]
        let components: Value = [
            "securitySchemes": schemes,
            "responses": ["Error": ["description": "A refusal.", "content": content(error)]],
        ]
        return [
            "openapi": "3.1.0", "info": ["title": "Latch", "version": "1"], "servers": [["url": "/api/v1"]],
            "security": [["token": []], ["session": []]], "paths": .map(paths), "components": components,
        ]
    }

    private static func operation(_ route: Route) -> Value {
        let inPath = route.pattern.filter { $0.hasPrefix("{") }.map { segment -> Value in
            [
                "name": .text(String(segment.dropFirst().dropLast())), "in": "path", "required": true,
                "schema": Schema.text,
            ]
        }
        let inQuery = route.query.map { field -> Value in
            ["name": .text(field.name), "in": "query", "required": .bool(field.isRequired), "schema": Schema.of(field)]
        }
        let body: Value =
            switch route.body {
            case .fields(let fields): ["required": true, "content": content(Schema.of(.record(fields)))]
            case .object(let help): ["description": .text(help), "content": content(Schema.map(Schema.anything))]
            case .none, .raw: .unknown
            }
        var success = content(route.reply.schema).map ?? [:]
        if route.query["format"] != nil { success["text/csv"] = ["schema": Schema.text] }
        var status = String(route.reply.status)
        if case .raw = route.body { (status, success["*/*"]) = ("2XX", [:]) }
        let responses: Value = [
            status: ["description": "Success.", "content": .map(success)],
            "default": ["$ref": "#/components/responses/Error"],
        ]
        let members: Fields = [
            "summary": .text(route.summary), "x-access": .text(route.access.rawValue),
            "security": route.access == .anyone ? [] : .unknown, "parameters": .list(inPath + inQuery),
            "requestBody": body, "responses": responses,
        ]
        return .map(members.known)
    }

    private static func content(_ schema: Value) -> Value { ["application/json": ["schema": schema]] }
}
