import DriverKit

/// Finds the command that the arguments name, runs it, and turns its end into an exit status.
enum Program {
    static let version = "1.1.0"

    /// Parsing, help, completions and the manual page all come from this table.
    static let sections: [(title: String, commands: [Command])] = [
        (
            "Write rules",
            [.initialise, .discover, .check, .dryRun, .test, .prove, .replay, .drivers, .functions, .schema]
        ),
        ("Move over", [.importHomeAssistant]),
        ("Run them", [.run, .status, .why, .events, .send, .emit, .reload, .backup]),
        ("Accounts", Command.accounts),
        ("Drivers", builtInDrivers.flatMap(Command.offered) + [.pluginCheck]),
        ("Shell", [.completions, .manual]),
    ]

    static var commands: [Command] { sections.flatMap(\.commands) }

    /// Swift looks for them next to the environment, and finds none once a preloaded library has changed that.
    static var arguments: [String] {
        guard CommandLine.arguments.isEmpty else { return CommandLine.arguments }
        let line = (try? readFile("/proc/self/cmdline", limit: 1 << 22)) ?? []
        return line.dropLast().split(separator: 0, omittingEmptySubsequences: false).map {
            String(decoding: $0, as: UTF8.self)
        }
    }

    static func run(_ words: [String]) async -> Int32 {
        defer { Terminal.flush() }
        do {
            try await dispatch(words)
            return 0
        } catch is ReportedFailure {
            return 1
        } catch {
            Terminal.note("error: \("\(error)".split(separator: "\n").map(\.printable).joined(separator: "\n"))")
            return error is UsageError ? 2 : 1
        }
    }

    private static func dispatch(_ words: [String]) async throws {
        guard let first = words.first else {
            Terminal.note(Help.overview)
            throw UsageError("name a command")
        }
        if ["--version", "-V", "version"].contains(first) {
            Terminal.print("latch \(version)")
            return
        }
        let subject = words.drop { Help.flags.contains($0) || $0 == "help" }
        if subject.isEmpty {
            Terminal.print(Help.overview)
            return
        }
        if subject.count < words.count {
            try await dispatch(subject + ["--help"])
            return
        }
        guard !first.hasPrefix("-") else { throw UsageError("options go after the command; see 'latch --help'") }
        let family = commands.filter { $0.words[0] == first }
        guard !family.isEmpty else {
            let near = commands.map { $0.words[0] }.closest(to: first).map { "did you mean '\($0)'?" }
            throw UsageError("there is no command '\(first)'; \(near ?? "see 'latch --help'")")
        }
        let wantsHelp = words.prefix { $0 != "--" }.contains(where: Help.flags.contains)
        guard let command = family.filter({ words.starts(with: $0.words) }).max(by: { $0.words.count < $1.words.count })
        else {
            if wantsHelp {
                Terminal.print(Help.list(family))
                return
            }
            throw UsageError(
                "'latch \(first)' needs a subcommand; \(family.map { $0.words[1] }.hint(for: words.dropFirst().first ?? ""))"
            )
        }
        if wantsHelp {
            Terminal.print(Help.page(for: command))
            return
        }
        try await command.run(Invocation(command, words: words.dropFirst(command.words.count)))
    }
}
