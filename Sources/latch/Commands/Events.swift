import DriverKit
import Engine
import RuleLanguage

extension Command {
    static let events = Command(
        "events", summary: "Print the events that the daemon has heard.",
        details: "With --json the output is an events file for 'latch dry-run --events'.",
        options: [
            Option("since", "WHEN", help: "From this time, or this long ago. Default: 1d, or now with --follow."),
            Option("follow", help: "Go on printing events as they come, through restarts too."), .data, .json,
        ]
    ) { invocation in
        let client = DaemonClient(invocation)
        let follows = invocation.has("follow")
        let began = Instant.now
        let zone = try await client.status().zone
        var query = ["limit": "1000"]
        query["since"] =
            (try invocation.pastTime("since", in: zone) ?? (follows ? began : began - .seconds(86_400))).description
        while true {
            let page =
                follows ? await awaitPage(query, from: client) : try await client.call("GET", "events", query: query)
            let events = page["events"].list ?? []
            for event in events {
                if invocation.wantsJSON {
                    Terminal.print(json: event)
                } else {
                    Terminal.print(line(for: event, in: zone))
                }
            }
            Terminal.flush()
            let next = page["next"].description
            let isAtEnd = query["after"] == next
            query["after"] = next
            // A busy home always has more.
            let latest = events.last.flatMap { Instant($0["at"].description) } ?? began
            let isPastNow = latest > began
            if !follows, isAtEnd || isPastNow { return }
        }
    }
}

private func awaitPage(_ query: [String: String], from client: DaemonClient) async -> Value {
    var hasWarned = false
    while true {
        do {
            return try await client.call("GET", "events", query: query.merging(["wait": "30s"]) { _, new in new })
        } catch {
            if !hasWarned { Terminal.note("warning: \(error); waiting for it") }
            hasWarned = true
            try? await Task.sleep(for: .seconds(1))
        }
    }
}

private func line(for line: Value, in zone: Zone) -> String {
    let event = Event(
        line["event"].description, from: line["from"].description, fields: line["with"].map ?? [:],
        echo: line["echo"] == true,
        replayed: line["replayed"] == true)
    return Record(at: Instant(line["at"].description) ?? .now, .event(event, isDerived: false)).timelineLine(in: zone)
}
