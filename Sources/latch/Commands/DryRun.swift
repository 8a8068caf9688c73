import DriverKit
import Engine
import RuleLanguage
import Simulation

extension Command {
    static let dryRun = Command(
        "dry-run", summary: "Show what would be sent, when, and why; no device is touched.",
        details: """
            latch dry-run --event 'tank.reading soil=12 water_ok=true'
            latch events --since 1d --json | latch dry-run --events -
            """,
        operands: [.home],
        options: [
            Option(
                "event", "EVENT", help: "An event at the start, as 'DEVICE.EVENT FIELD=VALUE'; may be repeated.",
                repeatable: true),
            Option("events", "FILE", help: "Events, a JSON object a line, in order of time; - is standard input."),
            Option("start", "TIME", help: "When to start. Default: at the first event, or else now."),
            Option(
                "until", "TIME", help: "When to end, or a duration from the start. Default: when nothing is pending."),
            Option(
                "rule", "NAME", help: "Show only the rules with this in their names; may be repeated.", repeatable: true
            ),
            Option(
                "device", "NAME", help: "Show only what concerns this device or group; may be repeated.",
                repeatable: true),
            Option("quiet", help: "Show only messages and faults."),
            .json,
        ]
    ) { invocation in
        let ruleSet = try invocation.home.loadReporting()
        let zone = ruleSet.home.place.zone
        let focus = try invocation.focus(in: ruleSet)
        let isQuiet = invocation.has("quiet")
        var repeats = RepeatFilter()
        let reader = EventReader(ruleSet)
        var given = try invocation.all("event").map { text in
            do {
                return TimedEvent(at: nil, event: try reader.read(shorthand: text))
            } catch {
                throw CommandError("--event '\(text)': \(error)")
            }
        }[...]
        let file = try invocation["events"].map { try EventFile(path: $0, reader: reader) }
        if let first = try file?.next() { given.append(first) }

        let start = try invocation.time("start", in: zone) ?? given.last?.at ?? Instant.now.wholeSecond
        var run = DryRun(ruleSet, fallbackStart: start)
        run.start = start
        run.until =
            try invocation["until"].flatMap(Duration.init).map { start + $0 } ?? invocation.time("until", in: zone)
        run.detail = invocation.wantsJSON || isQuiet ? .brief : .full
        var json = JSONWriter(spaced: true)
        var sent = 0
        var early = 0
        let wantsJSON = invocation.wantsJSON
        defer { Terminal.write(json.bytes) }
        let end = try run.run {
            let next = try given.popFirst() ?? file?.next()
            if let at = next?.at, at < start { early += 1 }
            return next
        } output: { record in
            guard repeats.admits(record), focus?.includes(record) ?? true else { return }
            guard !wantsJSON else {
                record.writeDryRunLine(to: &json, in: ruleSet.home.place.zone)
                guard json.count > 1 << 14 else { return }
                Terminal.write(json.bytes)
                json.reset()
                return
            }
            if case .delivered = record.kind { sent += 1 }
            guard isQuiet ? record.isMessageOrFault : record.isOnTimeline else { return }
            Terminal.print(Terminal.paint(record.timelineLine(in: zone), record.style))
        }
        if early > 0 { Terminal.note("warning: left out \(counted(early, "event")) from before the start") }
        guard !wantsJSON else { return }
        let amount = sent == 0 ? "Nothing" : counted(sent, "message")
        let scope = focus == nil ? "" : ", within this selection"
        Terminal.print("\(amount) would be sent by \(zone.stamp(end)) (\(zone.name))\(scope).")
    }
}

extension Invocation {
    /// What `--rule` and `--device` ask for; nil without them.
    fileprivate func focus(in ruleSet: RuleSet) throws -> Focus? {
        guard has("rule") || has("device") else { return nil }
        let rules = try all("rule").flatMap { name in
            let found = ruleSet.rules(matching: name)
            guard found.isEmpty else { return found }
            throw CommandError("no rule has '\(name)' in its name; \(ruleSet.rules.map(\.name).hint(for: name))")
        }
        let devices = try all("device").flatMap { name in
            guard let found = ruleSet.devices(named: name) else { throw CommandError(ruleSet.noDevice(named: name)) }
            return found
        }
        return Focus(rules: rules, devices: Set(devices), in: ruleSet)
    }
}

extension Record {
    fileprivate var isMessageOrFault: Bool {
        switch kind {
        case .delivered, .failed, .dropped, .problem, .ended(.failed, _): true
        case .alert: isOnTimeline
        default: false
        }
    }

    fileprivate var style: Terminal.Style? {
        switch kind {
        case .delivered: .green
        case .failed, .problem, .ended(.failed, _): .red
        case .attemptFailed, .dropped: .yellow
        case .skipped, .note: .dim
        default: nil
        }
    }
}
