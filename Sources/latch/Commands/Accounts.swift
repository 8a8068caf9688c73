import Daemon
import DriverKit
import Networking

// `latch user` and `latch token`.
extension Command {
    static let accounts = [userList, userAdd, userReset, userRole, userRemove, tokenList, tokenAdd, tokenRevoke]

    private static let user = Operand("NAME", "The user's name.")
    private static let roles = Caller.Role.allCases.map(\.rawValue)

    private static let userList = listing("user", summary: "List the people who have an account.") {
        [("NAME", $0["name"]), ("ROLE", $0["role"]), ("PASSWORD", $0["has_password"] == true ? "set" : "not set")]
    }

    private static let userAdd = Command(
        "user add", summary: "Invite someone: print the one-time link at which they choose a password.",
        operands: [user],
        options: [Option("role", "ROLE", help: "admin, member (the default) or guest."), .data, .json]
    ) { invocation in
        let body: Value = ["name": .text(invocation.operands[0]), "role": try role(invocation["role"] ?? "member")]
        try await printLink(from: "users", body: body, invocation)
    }

    private static let userReset = Command(
        "user reset", summary: "End someone's password and sessions, and print a link to choose a new one.",
        operands: [user], options: [.data, .json]
    ) { try await printLink(from: "users/\($0.subject)/reset", body: [:], $0) }

    private static let userRole = Command(
        "user role", summary: "Change someone's role.", operands: [user, Operand("ROLE", "admin, member or guest.")],
        options: [.data, .json]
    ) { invocation in
        let body: Value = ["role": try role(invocation.operands[1])]
        let reply = try await DaemonClient(invocation).call("PATCH", "users/\(invocation.subject)", body: body)
        invocation.print(reply, as: "\(reply["name"]) now has the role \(reply["role"])")
    }

    private static let userRemove = Command(
        "user remove", summary: "Remove someone, with their sessions and tokens.", operands: [user],
        options: [.data, .json]
    ) { $0.print(try await DaemonClient($0).call("DELETE", "users/\($0.subject)"), as: "removed") }

    private static let tokenList = listing("token", summary: "List the API tokens, without their secrets.") {
        [("ID", $0["id"]), ("USER", $0["user"]), ("MADE", $0["created"]), ("LABEL", $0["label"])]
    }

    private static let tokenAdd = Command(
        "token add", summary: "Print a new API token, which acts as a user. It is not shown again.",
        operands: [user, Operand("LABEL", "What it is for.")], options: [.data, .json]
    ) { invocation in
        let body: Value = ["user": .text(invocation.operands[0]), "label": .text(invocation.operands[1])]
        let reply = try await DaemonClient(invocation).call("POST", "tokens", body: body)
        invocation.print(reply, as: "\(reply["token"])")
    }

    private static let tokenRevoke = Command(
        "token revoke", summary: "Make a token stop working.", operands: [Operand("ID", "From 'latch token list'.")],
        options: [.data, .json]
    ) { $0.print(try await DaemonClient($0).call("DELETE", "tokens/\($0.subject)"), as: "revoked") }

    private static func listing(
        _ thing: String, summary: String, row: @escaping @Sendable (Value) -> [(heading: String, value: Value)]
    ) -> Command {
        Command("\(thing) list", summary: summary, options: [.data, .json]) { invocation in
            let items = try await DaemonClient(invocation).list(thing + "s")
            guard !invocation.wantsJSON else {
                for item in items { Terminal.print(json: item) }
                return
            }
            let rows = items.map { row($0).map(\.value.description.printable) }
            Terminal.print(columns([row(.unknown).map(\.heading)] + rows))
        }
    }

    private static func role(_ name: String) throws(UsageError) -> Value {
        guard roles.contains(name) else { throw UsageError("there is no role '\(name)'; \(roles.hint(for: name))") }
        return .text(name)
    }

    private static func printLink(from route: String, body: Value, _ invocation: Invocation) async throws {
        let reply = try await DaemonClient(invocation).call("POST", route, body: body)
        let link = "\(try DataFolder.contact(in: invocation.dataFolder)?.url ?? "")\(reply["link"])"
        invocation.print(.map((reply.map ?? [:]).merging(["link": .text(link)])), as: link)
    }
}

extension Invocation {
    /// The first operand, as a segment of a path.
    fileprivate var subject: String { operands[0].percentEncoded }

    fileprivate func print(_ reply: Value, as text: String) {
        if wantsJSON { Terminal.print(json: reply) } else { Terminal.print(text) }
    }
}
