import DriverKit
import RuleLanguage
import Simulation

extension Command {
    static let test = Command(
        "test", summary: "Run a home's tests on a virtual clock.", operands: [.home],
        options: [
            Option("filter", "TEXT", help: "Run only the tests whose names contain this."),
            Option("junit", "FILE", help: "Also write the results as JUnit XML."),
            Option("verbose", help: "For a failure, show every message and the whole trace."), .json,
        ]
    ) { invocation in
        let home = invocation.home
        let ruleSet = try home.loadReporting()
        let runner = TestRunner(ruleSet)
        let filter = invocation["filter"]?.lowercased()
        let tests = ruleSet.tests.filter { test in
            guard let filter else { return true }
            return test.name.lowercased().contains(filter)
        }
        if let filter, tests.isEmpty { throw CommandError("no test has '\(filter)' in its name") }
        let results = tests.map { test in
            let result = runner.run(test)
            if invocation.wantsJSON {
                Terminal.print(json: result.described)
            } else {
                Terminal.print(result.report(isVerbose: invocation.has("verbose")))
            }
            Terminal.flush()
            return result
        }
        let failed = results.count { $0.failure != nil }
        let untested = filter == nil ? runner.untestedRules(after: results) : []
        if invocation.wantsJSON {
            Terminal.print(json: [
                "passed": Value(results.count - failed), "failed": Value(failed),
                "untested_rules": .list(untested.map(Value.text)),
            ])
        } else {
            Terminal.print(
                results.isEmpty ? "\(home.path) has no tests." : "\n\(results.count - failed) passed, \(failed) failed."
            )
            if !untested.isEmpty {
                Terminal.print((["No test fired:"] + untested.map(\.printable)).joined(separator: "\n  "))
            }
        }
        if let path = invocation["junit"] {
            do {
                try writeFile(path, Array(junit(results, suite: home.path).utf8), replacing: true)
            } catch {
                throw CommandError("cannot write \(path): \(error)")
            }
        }
        if failed > 0 { throw ReportedFailure() }
    }
}

extension TestResult {
    private static let traceLinesInJSON = 200

    fileprivate func report(isVerbose: Bool) -> String {
        guard let failure else { return "\(Terminal.paint("ok", .green))    \(test.name.printable)" }
        return "\(Terminal.paint("FAIL", .red))  \(test.name.printable)\n\(failure.explanation(isVerbose: isVerbose))\n"
    }

    fileprivate var described: Value {
        var line: Fields = ["test": .text(test.name), "passed": .bool(failure == nil)]
        let position = failure?.position ?? test.position
        line["file"] = .text(position.file)
        line["line"] = Value(position.line)
        guard let failure else { return .map(line) }
        let trace = Array(failure.trace.suffix(Self.traceLinesInJSON))
        for (name, lines) in [("expected", failure.expected), ("actual", failure.actual), ("trace", trace)] {
            line[name] = .list(lines.map(Value.text))
        }
        return .map(line)
    }
}

extension TestResult.Failure {
    /// How many messages are shown on either side of the first difference, and how many lines of the trace.
    private static let messagesAround = 4
    private static let traceLines = 30

    var summary: String {
        if isAboutPromise { return "the promise did not fare as expected" }
        return firstDifference == nil ? "the condition is not true" : "the messages differ from those expected"
    }

    func explanation(isVerbose: Bool) -> String {
        var lines: [String]
        if let firstDifference {
            let reach = isVerbose ? Int.max : Self.messagesAround
            lines = ["  \(position): expected:"] + Self.listed(expected, within: reach, of: firstDifference)
            lines += ["  actual:"] + Self.listed(actual, within: reach, of: firstDifference)
        } else {
            lines = ["  \(position): \(isAboutPromise ? expected.joined() : "assert"):"] + actual.map { "    \($0)" }
        }
        let shown = isVerbose || trace.count <= Self.traceLines / 2 ? trace[...] : excerpt.suffix(Self.traceLines)
        if !shown.isEmpty { lines += ["  trace:"] + shown.map { "    \($0)" } }
        if shown.count < trace.count {
            lines.append("  --verbose shows \(counted(trace.count - shown.count, "more line")) of the trace.")
        }
        return lines.joined(separator: "\n")
    }

    private static func listed(_ messages: [String], within reach: Int, of marked: Int) -> [String] {
        guard !messages.isEmpty else { return ["    nothing"] }
        let shown = messages.indices.filter { abs($0 - marked) <= reach }
        let lines = shown.map { ($0 == marked ? "  > " : "    ") + messages[$0] }
        return lines + (shown.count < messages.count ? ["    (\(messages.count) in all)"] : [])
    }
}
