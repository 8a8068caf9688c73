import Daemon
import DriverKit
import Engine

// The daemon as a whole: its status, reloading, and the journal's events.
extension API {
    var daemonRoutes: [Route] {
        let status = Schema.object([
            "version": Schema.text, "home": Schema.text, "timezone": Schema.text, "now": Schema.time,
            "started": Schema.time, "ready": Schema.bool, "devices": Schema.integer, "rules": Schema.integer,
            "runs": Schema.integer, "waiting_messages": Schema.integer, "shed_events": Schema.integer,
            "storage_error": Schema.nullable(Schema.text), "reload_error": Schema.nullable(Schema.text),
        ])
        let event = Schema.object(
            ["at": Schema.time, "event": Schema.text, "from": Schema.text, "with": Schema.map(Schema.anything)],
            optional: ["echo": Schema.bool, "replayed": Schema.bool, "derived": Schema.bool])
        let query =
            Page.query + [
                Field("since", .text, help: "A time, or a duration before now. With neither this nor `after`: now."),
                Field("wait", .duration, help: "How long to wait for an event if there is none yet; a minute at most."),
            ]
        let reloaded = Schema.object(["summary": Schema.text, "diagnostics": Schema.list(Schema.diagnostic)])
        return [
            .json("GET status", .admin, "The daemon as a whole.", reply: status) { _ in
                daemon.redact(.map(await daemon.status()))
            },
            .json("POST reload", .admin, "Reads the home's files again: all, or nothing.", reply: reloaded) { _ in
                let outcome = await daemon.reload()
                guard let ruleSet = outcome.ruleSet else { throw APIError.faultyHome(outcome.report(colour: false)) }
                return ["summary": .text(ruleSet.summary), "diagnostics": describe(outcome.diagnostics)]
            },
            .json(
                "GET events", .admin, "The journal's events, oldest first. `more` says whether further ones wait.",
                query: query,
                reply: Schema.object(["events": Schema.list(event), "next": Schema.text, "more": Schema.bool]),
                answer: events),
        ]
    }

    @Sendable private func events(_ call: Call) async throws -> Value {
        let (since, limit) = (try time("since", in: call), call.query["limit"].integer ?? 0)
        let cursor = try call.query["after"].text.map { text in
            guard let cursor = Int64(text), (0..<1 << 60).contains(cursor) else {
                throw APIError(400, "'after' must be the 'next' of an earlier page")
            }
            return cursor
        }
        let (patience, arrival) = (min(call.query["wait"].duration ?? .zero, .seconds(60)), Wakeup())
        let stopObserving = daemon.observe { records in
            if records.contains(where: { if case .event = $0.kind { true } else { false } }) { arrival.raise() }
        }
        defer { stopObserving() }
        var page = try await daemon.events(since: since, after: cursor, limit: limit)
        if page.events.isEmpty, !page.hasMore, patience > .zero {
            try await arrival.wait(atMost: patience)
            page = try await daemon.events(since: since, after: page.cursor, limit: limit)
        }
        return ["events": .list(page.events), "next": .text(String(page.cursor)), "more": .bool(page.hasMore)]
    }
}
