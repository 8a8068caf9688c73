import Daemon
import DriverKit
import Engine
import Networking
import RuleLanguage
import Store
import Web

extension Command {
    static let why = Command(
        "why", summary: "Explain a rule's recent runs and near misses, or who switched a device.",
        details: """
            The name 'guard' gives what the guards did, and 'script NAME' a script's runs.
            With no daemon running, it shows what the journal has under the whole name.
            """,
        operands: [
            Operand("RULE", "A rule's name or id, part of a rule's name, or a device."),
            Operand("WORD", "The rest of a name that is not quoted.", count: .any),
        ],
        options: [Option("limit", "COUNT", help: "How many lines of the trace to show. Default: 40."), .data, .json]
    ) { invocation in
        guard let limit = Int(invocation["limit"] ?? "40"), (1...1000).contains(limit) else {
            throw UsageError("--limit needs a number from 1 to 1000")
        }
        let inquiry = Inquiry(
            name: invocation.operands.joined(separator: " "), limit: limit, client: DaemonClient(invocation))
        let explanation = try await inquiry.explanation()
        if invocation.wantsJSON {
            Terminal.print(json: explanation.answer)
        } else {
            explanation.print()
        }
    }
}

/// Finds what a name stands for: a rule, else a device, else the one rule that has it in its name.
private struct Inquiry {
    private static let mostCandidates = 12

    let name: String
    let limit: Int
    let client: DaemonClient

    func explanation() async throws -> Explanation {
        if (try? DataFolder.contact(in: client.folder)) == nil,
            let database = try? DataFolder.openForReading(client.folder)
        {
            return try explanation(from: JournalReader(database))
        }
        let zone = try await client.status().zone
        if let answer = try await client.find(path(of: name, among: "rules"), query: query) {
            return Explanation(answer: answer, zone: zone)
        }
        if let device = try await client.find("devices/\(name.percentEncoded)") {
            let answer = try await client.call("GET", path(of: name, among: "devices"), query: query)
            return Explanation(answer: answer, zone: zone, device: device)
        }
        // With no such rule either, the daemon's refusal has the nearest name.
        let rule = try await ruleWithPartOfName() ?? name
        let answer = try await client.call("GET", path(of: rule, among: "rules"), query: query)
        return Explanation(answer: answer, zone: zone)
    }

    private var query: [String: String] { ["limit": "\(limit)"] }

    private func path(of name: String, among kind: String) -> String { "\(kind)/\(name.percentEncoded)/why" }

    private func ruleWithPartOfName() async throws -> String? {
        let names = try await client.list("rules").compactMap(\.["name"].text).distinct
        let part = name.lowercased()
        if let whole = names.first(where: { $0.lowercased() == part }) { return whole }
        let found = names.filter { $0.lowercased().includes(part) }
        guard found.count > 1 else { return found.first }
        let shown =
            found.prefix(Self.mostCandidates).map { "'\($0)'" } + (found.count > Self.mostCandidates ? ["…"] : [])
        throw CommandError("\(found.count) rules have '\(name)' in their names: \(shown.joined(separator: ", "))")
    }

    private func explanation(from journal: JournalReader) throws -> Explanation {
        let zone = Zone.system
        let ofRule = try journal.recent(of: name, limit: limit)
        let records = ofRule.isEmpty ? try journal.recent(to: name, limit: limit) : ofRule
        guard !records.isEmpty else {
            throw CommandError("no daemon is running, and the journal has nothing about '\(name)'")
        }
        Terminal.note("No daemon is running, so this is from the journal alone, in \(zone.name) time.")
        let trace = records.map { Redactor.withoutLabels($0).traceLine(in: zone) }
        return Explanation(
            answer: ["name": .text(name), "rules": [], "trace": .list(trace)], zone: zone,
            device: ofRule.isEmpty ? [:] : nil)
    }
}

private struct Explanation {
    /// As the API gives a trace.
    let answer: Value
    let zone: Zone
    /// If it is about a device, as much as is known of that.
    var device: Value?

    func print() {
        let trace = answer["trace"].list ?? []
        Terminal.print(Terminal.paint(answer["name"].description.printable, .bold))
        if trace.isEmpty {
            Terminal.print("  The journal has no \(device == nil ? "run or near miss of" : "message to") it.")
        }
        for line in trace {
            let sender = device != nil && line["by"].isKnown ? "\(line["by"]): ".printable : ""
            Terminal.print("  \(stamp(line["at"], in: zone))  \(sender)\(line["text"])")
        }
        let rules = answer["rules"].list ?? []
        for rule in rules {
            Terminal.print("Now\(rules.count > 1 ? ", \(title(of: rule))" : ""): \(rule["state"])")
            for wait in waits(of: rule, in: zone) { Terminal.print("  \(wait)") }
        }
        if let device, device["online"].isKnown { printState(of: device) }
    }

    private func printState(of device: Value) {
        Terminal.print("Now: \(device["online"] == true ? "online" : "offline (\(device["reason"]))")".printable)
        for standing in device["switches"].list ?? [] where standing["stuck"].isKnown {
            let line = "  STUCK: \(standing["message"]) may still be on: \(standing["stuck"])"
            Terminal.print(Terminal.paint(line.printable, .red))
        }
        for (field, value) in device["state"].map?.known ?? [:] {
            let last = device["last"][field]
            var line = "  \(field) = \(value.brief())"
            if last["changed"].isKnown {
                line += " since \(stamp(last["changed"], in: zone)), "
                line += last["set_by"].text.map { "set by '\($0)'" } ?? "as the device itself reported"
            }
            Terminal.print(line.printable)
        }
    }
}
