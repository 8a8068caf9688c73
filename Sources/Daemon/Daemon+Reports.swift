import Dispatch
import DriverKit
import Engine
import RuleLanguage
import Store

/// The daemon's health in numbers.
public struct Vitals: Sendable {
    public let counters: Counters
    public let commits: Int
    /// Events dropped under overload, and records dropped while the store was failing.
    public let shedEvents: Int
    public let lostRecords: Int
    public let unreadablePayloads: Int
    public let waitingMessages: Int
    public let runs: Int
    public let isReady: Bool
    /// Why nothing can be stored; nil while the store works.
    public let storageFault: String?
}

// What the daemon tells about the home, in the shapes that the API returns. None of it holds a secret.
extension Daemon {
    public func vitals() async -> Vitals {
        await call { [services] loop in
            Vitals(
                counters: loop.counters, commits: loop.committer.commits, shedEvents: services.intake.shed,
                lostRecords: loop.committer.lostRecords,
                unreadablePayloads: services.unreadable.value.values.reduce(0) { $0 + $1.count },
                waitingMessages: loop.engine.waitingMessageCount, runs: loop.engine.runCount,
                isReady: loop.engine.isReady,
                storageFault: loop.committer.fault?.description)
        }
    }

    /// The daemon as a whole.
    public func status() async -> Fields {
        let (vitals, ruleSet, failure) = (await vitals(), ruleSet, reloadFailure)
        return [
            "version": .text(version), "home": .text(ruleSet.home.name),
            "timezone": .text(ruleSet.home.place.zone.name),
            "now": .instant(.now), "started": .instant(started), "ready": .bool(vitals.isReady),
            "devices": Value(ruleSet.devices.count), "rules": Value(ruleSet.rules.count), "runs": Value(vitals.runs),
            "waiting_messages": Value(vitals.waitingMessages), "shed_events": Value(vitals.shedEvents),
            "storage_error": Value(vitals.storageFault), "reload_error": Value(failure?.report(colour: false)),
        ]
    }

    /// The named devices that exist, without their manifests (`DeviceManifest.described`) or settings.
    public func devices(_ names: [String]) async -> [Fields] {
        let (statuses, unreadable, redactor) = (
            await read { engine in names.compactMap(engine.status(ofDevice:)) }, services.unreadable.value, log.redactor
        )
        return statuses.map { status in
            let definition = status.definition
            return [
                "name": .text(definition.name), "label": .text(definition.label),
                "driver": .text(definition.driver.name),
                "online": .bool(status.isOnline), "reason": Value(status.reason),
                "simulated": .bool(definition.isSimulated),
                "last_seen": Value(status.lastSeen), "state": redactor.redact(.map(status.state)),
                "last": redactor.redact(.map(status.last)),
                "waiting_messages": Value(status.waitingMessages),
                "unreadable_payloads": Value(unreadable[definition.name]?.count ?? 0),
                "guards": .list(status.guards), "owner": Value(definition.sharing.owner),
            ]
        }
    }

    /// The rules with these keys: their state, and what each waits for.
    public func rules(_ keys: [String]) async -> [Fields] {
        await read { engine in keys.compactMap(engine.status(ofRule:)) }.map { status in
            var kind: Value = "while"
            if case .when = status.rule.kind { kind = "when" }
            return [
                "name": .text(status.rule.name), "key": .text(status.rule.key), "item": status.rule.item ?? .unknown,
                "kind": kind,
                "state": .text(status.state.rawValue), "enabled": .bool(status.state != .disabled),
                "last_fired": Value(status.lastFired),
                "waits": .list(status.waits.map { ["text": .text(redact($0.text)), "until": Value($0.until)] }),
                "file": .text(status.rule.position.file), "line": Value(status.rule.position.line),
            ]
        }
    }

    /// A rule's recent runs and near misses, oldest first, as `trace`, and each copy's present state as `rules`.
    /// The name `guard` gives what the guards did, and `script NAME` a script's runs.
    public func why(_ name: String, limit: Int = 40) async throws(RequestError) -> Fields {
        let isRule = name != Engine.guardSender && !ruleSet.scripts.contains { "script \($0.name)" == name }
        let copies = isRule ? try rules(named: name) : (try? rules(named: name)) ?? []
        let sender = copies.first?.name ?? name
        let records = try await readJournal { try $0.recent(of: sender, limit: max(1, limit)) }
        let trace = records.map(\.traceLine)
        return [
            "name": .text(sender), "rules": .list(await rules(copies.map(\.key)).map(Value.map)), "trace": .list(trace),
        ]
    }

    /// Events from the journal, oldest first, each as a line of an events file.
    ///
    /// - Parameters:
    ///   - since: Leaves out earlier events.
    ///   - cursor: Where the last call ended. With neither this nor `since`, only what comes from now on.
    ///   - limit: The most events to return.
    ///   - isVisible: Which devices' events to include.
    /// - Returns: The events, the cursor to go on from, and whether more are there already.
    public func events(
        since: Instant?, after cursor: Int64?, limit: Int,
        isVisible: @escaping @Sendable (String) -> Bool = { _ in true }
    ) async throws(RequestError) -> (events: [Value], cursor: Int64, hasMore: Bool) {
        try await readJournal { journal in
            var position = try cursor ?? since.map(journal.position) ?? journal.end()
            var (events, weight): ([Value], Int) = ([], 0)
            // Bounded, so that a caller who may see little cannot make one request read the whole journal.
            for _ in 0..<64 {
                let entries = try journal.entries(after: position)
                guard !entries.isEmpty else { return (events, position, false) }
                for (next, record) in entries {
                    if case .event(let event, _) = record.kind, since.map({ record.at >= $0 }) != false,
                        isVisible(event.from)
                    {
                        guard events.count < limit, weight < 256 << 10 else { return (events, position, true) }
                        events.append(record.eventLine ?? .unknown)
                        weight += Value.map(event.fields).weight
                    }
                    position = next
                }
            }
            return (events, position, true)
        }
    }

    /// Reads after everything so far has been stored, on a thread that may block.
    private func readJournal<Found: Sendable>(_ body: @escaping @Sendable (JournalReader) throws -> Found)
        async throws(RequestError) -> Found
    {
        await callAndCommit { _ in }
        let reader = JournalReader(database)
        let result = await withCheckedContinuation { continuation in
            Self.journalReads.async { continuation.resume(returning: Result { try body(reader) }) }
        }
        return try result.mapError { RequestError(.unavailable, "cannot read the journal: \($0)") }.get()
    }

    private static let journalReads = DispatchQueue(label: "latch.journal")
}

extension Record {
    /// The record as an entry of a rule's trace.
    public var traceLine: Value {
        ["at": .instant(at), "kind": .text(kind.name), "run": Value(run), "text": .text(text)]
    }

    /// An event's record as a line of an events file; nil for any other record.
    public var eventLine: Value? {
        guard case .event(let event, let isDerived) = kind else { return nil }
        var line: Fields = [
            "at": .instant(at), "event": .text(event.name), "from": .text(event.from), "with": .map(event.fields),
        ]
        for (mark, isSet) in [("echo", event.isEcho), ("replayed", event.isReplayed), ("derived", isDerived)]
        where isSet { line[mark] = true }
        return .map(line)
    }
}
