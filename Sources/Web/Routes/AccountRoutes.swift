import DriverKit
import Networking
import Store

// People, and their sessions and tokens.
extension API {
    static var roleSchema: Value { Schema.choice(Caller.Role.allCases.map(\.rawValue)) }

    var userRoutes: [Route] {
        let role = ValueType.choice(Caller.Role.allCases.map(\.rawValue))
        let user = Schema.object([
            "name": Schema.text, "role": Self.roleSchema, "has_password": Schema.bool, "created": Schema.time,
        ])
        let link = Schema.object(["user": Schema.text, "link": Schema.text, "expires": Schema.time])
        return [
            .list("users", .admin, "Everyone with an account.", of: user) { call in
                try await Page(gate.read { try $0.users().map(\.described) }, for: call, key: "name")
            },
            .json(
                "POST users", .admin, "Invites someone. The reply has the path of their one-time link.",
                body: .fields([Field("name", .text, required: true), Field("role", role, initial: "member")]),
                status: 201,
                reply: link
            ) { call in
                try await changeAccounts { try $0.link(for: $0.add(call.text("name"), role: call.role, at: .now)) }
            },
            .json(
                "PATCH users/{user}", .admin, "Changes someone's role.",
                body: .fields([Field("role", role, required: true)]),
                reply: user
            ) { call in
                try await changeAccounts { accounts in
                    try accounts.setRole(of: call.subject, to: call.role)
                    return try accounts.user(call.subject).described
                }
            },
            .json("DELETE users/{user}", .admin, "Removes someone, with their sessions and tokens.") { call in
                try await changeAccounts { try $0.remove(call.subject) }
                return [:]
            },
            .json(
                "POST users/{user}/reset", .admin, "Ends someone's password and sessions, and makes a one-time link.",
                reply: link
            ) { call in
                try await changeAccounts { accounts in
                    try accounts.setPassword(of: call.subject, to: nil)
                    return try accounts.link(for: accounts.user(call.subject))
                }
            },
        ]
    }

    var credentialRoutes: [Route] {
        let members: Fields = [
            "id": Schema.integer, "user": Schema.text, "label": Schema.text, "created": Schema.time,
            "expires": Schema.nullable(Schema.time), "current": Schema.bool,
        ]
        let fields = [
            Field("label", .text, help: "What it is for.", required: true),
            Field("user", .text, help: "Whom it acts as; by default the caller. Only an admin may name another."),
        ]
        let make = Route.json(
            "POST tokens", .account, "Makes an API token, which only this reply shows.", body: .fields(fields),
            status: 201,
            reply: Schema.object(members.merging(["token": Schema.text])), answer: makeToken)
        return [make]
            + [Credential.Kind.session, .token].flatMap { kind -> [Route] in
                let name = kind.rawValue + "s"
                return [
                    .list(name, .account, "The caller's \(name); everyone's for an admin.", of: Schema.object(members))
                    { call in
                        let all = try await credentials(kind, of: call.visitor).map {
                            Value.map($0.described(for: call.visitor))
                        }
                        return try await Page(all, for: call, key: "id")
                    },
                    .json("DELETE \(name)/{id}", .account, "Revokes one of those \(name).") {
                        try await revoke(kind, $0)
                    },
                ]
            }
    }

    /// Open sockets were let in under the accounts as they were, so they are looked at again.
    func changeAccounts<Result: Sendable>(_ job: @escaping @Sendable (Accounts) throws -> Result) async throws -> Result
    {
        defer { live.note(.home) }
        return try await gate.change(job)
    }

    private func credentials(_ kind: Credential.Kind, of visitor: Visitor) async throws -> [Credential] {
        try await gate.read { try $0.credentials(kind, at: .now) }.filter {
            visitor.isAdmin || $0.user == visitor.caller?.user
        }
    }

    private func revoke(_ kind: Credential.Kind, _ call: Call) async throws -> Value {
        guard let found = try await credentials(kind, of: call.visitor).first(where: { $0.id == Int(call.subject) })
        else {
            throw APIError(404, "there is no such \(kind.rawValue)")
        }
        try await changeAccounts { try $0.revoke(found.id) }
        return [:]
    }

    @Sendable private func makeToken(_ call: Call) async throws -> Value {
        let own = call.visitor.caller?.user
        guard let user = call.body["user"].text ?? own else {
            throw APIError(400, "'user' is missing: a token acts as someone")
        }
        if user.lowercased() != own { try call.visitor.require(.admin) }
        let (secret, made) = try await gate.change {
            try $0.issue(.token, to: user, label: call.text("label"), at: .now)
        }
        return .map(made.described(for: call.visitor).merging(["token": .text(secret)]))
    }
}

extension Call {
    fileprivate var role: Caller.Role { Caller.Role(rawValue: text("role")) ?? .guest }
}

extension Accounts {
    /// The secret is in the fragment, which browsers send to no server and so to no log.
    fileprivate func link(for user: User) throws -> Value {
        let (secret, link) = try issue(.link, to: user.name, label: "link", at: .now)
        return [
            "user": .text(user.name), "link": "/#/welcome/\(secret)/\(user.name.percentEncoded)",
            "expires": Value(link.expires),
        ]
    }
}

extension User {
    fileprivate var described: Value {
        [
            "name": .text(name), "role": .text(role.rawValue), "has_password": .bool(hasPassword),
            "created": .instant(created),
        ]
    }
}

extension Credential {
    fileprivate func described(for visitor: Visitor) -> Fields {
        [
            "id": Value(id), "user": .text(user), "label": .text(label), "created": .instant(created),
            "expires": Value(expires), "current": .bool(id == visitor.credential?.id),
        ]
    }
}
