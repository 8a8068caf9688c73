import Daemon
import DriverKit
import RuleLanguage

// Rules as they run. A path names one by its name, its `id`, or the key of one `for_each` copy.
extension API {
    var ruleRoutes: [Route] {
        let rule = Schema.object([
            "name": Schema.text, "key": Schema.text, "item": Schema.anything, "kind": Schema.choice(["when", "while"]),
            "state": Schema.choice(["disabled", "idle", "running", "holding", "active"]), "enabled": Schema.bool,
            "last_fired": Schema.nullable(Schema.time),
            "waits": Schema.list(Schema.object(["text": Schema.text, "until": Schema.nullable(Schema.time)])),
            "file": Schema.text, "line": Schema.integer,
        ])
        let step = Schema.object([
            "at": Schema.time, "kind": Schema.text, "run": Schema.nullable(Schema.integer), "text": Schema.text,
        ])
        let limit = Field("limit", .integer(1...1000), help: "The most records to return.", initial: 40)
        let switches = [("enable", true), ("disable", false)].map { action, isEnabled in
            Route.json(
                "POST rules/{rule}/\(action)", .admin, "Overrides the file's `enabled`, until that is changed."
            ) { call in
                try await daemon.setEnabled(isEnabled, rule: call.subject, sender: call.visitor.sender)
                return [:]
            }
        }
        return switches + [
            .list("rules", .admin, "Each rule's state, and what it waits for.", of: rule) { call in
                try await Page(ruleSet.rules, for: call, key: \.key) { rules in
                    await inParts(rules.map(\.key), ask: daemon.rules).map { withShortPath(.map($0)) }
                }
            },
            .json(
                "GET rules/{rule}/why", .admin, "A rule's recent runs and near misses, oldest first.", query: [limit],
                reply: Schema.object(["name": Schema.text, "rules": Schema.list(rule), "trace": Schema.list(step)])
            ) { call in
                let why = try await daemon.why(call.subject, limit: call.query["limit"].integer ?? 1)
                return .map(why.merging(["rules": .list(why["rules"].list?.map(withShortPath) ?? [])]))
            },
            .json("POST rules/{rule}/run", .admin, "Runs a `when` rule's steps without its trigger or `if`.") { call in
                try await daemon.trigger(rule: call.subject, sender: call.visitor.sender)
                return [:]
            },
        ]
    }
}
