import DriverKit
import Proving
import RuleLanguage

extension Command {
    static let prove = Command(
        "prove", summary: "Try to break a home's promises with every order and timing of inputs.",
        details: """
            Each promise is broken, with the shortest history and a test to paste; proved;
            or has no counter-example as far as the search went. It also warns of common
            faults in any home. The exit status is 1 if a promise is broken.
            """,
        operands: [.home],
        options: [
            Option("filter", "TEXT", help: "Try only the promises whose names contain this."),
            Option("strict", help: "Also fail on a promise that is not proved."), .json,
        ]
    ) { invocation in
        let home = try invocation.home.loadReporting()
        let filter = invocation["filter"]?.lowercased()
        let promises = home.promises.filter { promise in
            guard let filter else { return true }
            return promise.title.lowercased().contains(filter)
        }
        if let filter, promises.isEmpty { throw CommandError("no promise has '\(filter)' in its name") }

        let prover = Prover(home)
        let jobs = promises.map(Prover.Job.promise) + (filter == nil ? prover.builtInJobs : [])
        var tally = Tally()
        var progress = ProofProgress(jobs: jobs)
        progress.show(finished: 0)
        try await prover.run(jobs) { finished, results in
            progress.clear()
            for result in results {
                tally.count(result)
                result.print(asJSON: invocation.wantsJSON)
            }
            Terminal.flush()
            progress.show(finished: finished, printed: results.count)
        }
        progress.clear()
        if !invocation.wantsJSON { Terminal.print(tally.summary(of: invocation.home.path)) }
        if tally[.broken] > 0 || (invocation.has("strict") && tally[.noCounterExample] > 0) { throw ReportedFailure() }
    }
}

private struct Tally {
    private var verdicts: [Judgement.Verdict] = []
    private var warnings = 0

    subscript(verdict: Judgement.Verdict) -> Int { verdicts.count { $0 == verdict } }

    mutating func count(_ result: Prover.Result) {
        switch result {
        case .judgement(let judgement): verdicts.append(judgement.verdict)
        case .warnings(let found): warnings += found.count
        }
    }

    func summary(of path: String) -> String {
        let warned = warnings == 0 ? "no warnings" : counted(warnings, "warning")
        guard !verdicts.isEmpty else { return "\(path) has no promises, and \(warned)." }
        let open = self[.noCounterExample] == 0 ? "" : ", \(self[.noCounterExample]) with no counter-example"
        return "\(self[.proved]) proved, \(self[.broken]) broken\(open)\(warnings == 0 ? "" : "; \(warned)")."
    }
}

/// Says on a terminal how far the command has come, and what it waits for.
private struct ProofProgress {
    private static let longestTitle = 50

    let jobs: [Prover.Job]
    private var printed = 0

    init(jobs: [Prover.Job]) { self.jobs = jobs }

    mutating func show(finished: Int, printed count: Int = 0) {
        printed += count
        guard Terminal.showsProgress, printed < jobs.count else { return }
        var subject = "looking for common faults"
        if case .promise(let promise) = jobs[printed] {
            subject = "trying '\(promise.title.printable.prefix(Self.longestTitle))'"
        }
        Terminal.note("\(finished) of \(jobs.count) done; \(subject)", end: "\r")
    }

    func clear() { if Terminal.showsProgress { Terminal.note("\u{1B}[K", end: "") } }
}

extension Prover.Result {
    fileprivate func print(asJSON: Bool) {
        switch self {
        case .judgement(let judgement) where asJSON: Terminal.print(json: judgement.described)
        case .judgement(let judgement): Terminal.print(judgement.report)
        case .warnings(let warnings) where asJSON: for warning in warnings { Terminal.print(json: warning.described) }
        case .warnings(let warnings): for warning in warnings { Terminal.print(warning.report) }
        }
    }
}

extension Judgement {
    fileprivate var report: String {
        let style: Terminal.Style =
            switch verdict {
            case .broken: .red
            case .proved: .green
            case .noCounterExample: .yellow
            }
        var lines = ["\(Terminal.paint(verdict.rawValue, style)): \(promise.title.printable)"]
        if verdict == .broken, let example {
            let doubt = example.isShortest ? "" : ", and fewer have not been ruled out"
            lines.append("  \(promise.position): \(counted(example.history.inputs, "input")) will do it\(doubt):")
            lines += example.story.text.map { "    \($0)" }
            lines.append("  This entry for 'tests:' fails until the home is mended:")
            return (lines + [example.test ?? ""]).joined(separator: "\n")
        }
        lines.append("  \(reason.printable)")
        if !declaredFaults.isEmpty { lines.append("  despite: \(declaredFaults.joined(separator: "; "))") }
        if !assumptions.isEmpty { lines.append("  assumed: \(assumptions.joined(separator: "; ").printable)") }
        if !fatalFaults.isEmpty { lines.append("  would not survive: \(fatalFaults.joined(separator: "; "))") }
        return lines.joined(separator: "\n") + "\n"
    }

    fileprivate var described: Value {
        var line: Fields = [
            "promise": .text(promise.title), "verdict": .text(verdict.rawValue), "reason": .text(reason),
            "file": .text(promise.position.file), "line": Value(promise.position.line),
        ]
        if let example {
            line["inputs"] = Value(example.history.inputs)
            line["shortest"] = .bool(example.isShortest)
            line["story"] = .list(example.story.text.map(Value.text))
            if let test = example.test { line["test"] = .text(test) }
        }
        guard verdict != .broken, !promise.isPossibility else { return .map(line) }
        line["untested"] = .bool(isUntested)
        line["assumed"] = .list(assumptions.map(Value.text))
        line["would_not_survive"] = .list(fatalFaults.map(Value.text))
        return .map(line)
    }
}

extension Warning {
    fileprivate var report: String {
        var lines = ["\(Terminal.paint("warning", .yellow)): \(kind)"]
        lines.append("  \(position.map { "\($0): " } ?? "")\(text.printable)")
        lines += (story?.text ?? []).map { "    \($0)" }
        return lines.joined(separator: "\n") + "\n"
    }

    fileprivate var described: Value {
        var line: Fields = [
            "warning": .text(kind), "reason": .text(text), "file": Value(position?.file), "line": Value(position?.line),
        ]
        if let story { line["story"] = .list(story.text.map(Value.text)) }
        return .map(line)
    }
}
