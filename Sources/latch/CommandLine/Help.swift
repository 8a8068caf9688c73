/// The command table as `--help` and the manual page show it.
enum Help {
    static let flags = ["--help", "-h"]
    private static let purpose = "automation rules for a home or greenhouse"
    private static let statuses = "0 for success, 1 for faults in rules or failed tests or requests, 2 for wrong usage."

    static var overview: String {
        let sections = Program.sections.map { "\($0.title):\n\(list($0.commands))" }
        return (["latch: \(purpose)", "Usage: latch COMMAND [ARGUMENTS]"] + sections).joined(separator: "\n\n") + """


            'latch COMMAND --help' explains a command, and 'latch --version' gives the version.
            Exit status: \(statuses)
            """
    }

    static func list(_ commands: [Command]) -> String { columns(commands.map { [$0.name, $0.summary] }, indent: "  ") }

    static func page(for command: Command) -> String {
        let parts = [
            "Usage: \(command.usage)", command.summary, command.details, columns(arguments(of: command), indent: "  "),
        ]
        return parts.filter { !$0.isEmpty }.joined(separator: "\n\n")
    }

    /// In roff, for `man`.
    static var manual: String {
        var lines = [
            ".TH LATCH 1 \"\" \"latch \(Program.version)\"", ".SH NAME", "latch \\- \(purpose)", ".SH SYNOPSIS",
            ".B latch",
            "COMMAND [ARGUMENTS]",
        ]
        for (title, commands) in Program.sections {
            lines.append(".SH \(title.uppercased())")
            for command in commands {
                lines += [".SS \(roff(command.usage))", roff(command.summary)]
                if !command.details.isEmpty {
                    lines += [".PP", ".nf"] + command.details.split(separator: "\n").map(roff) + [".fi"]
                }
                for row in arguments(of: command) { lines += [".TP", ".B \(roff(row[0]))", roff(row[1])] }
            }
        }
        return (lines + [".SH EXIT STATUS", statuses]).joined(separator: "\n")
    }

    private static func arguments(of command: Command) -> [[String]] {
        command.operands.map { [$0.name, $0.help] } + command.options.map { [$0.usage, $0.help] }
    }

    private static func roff(_ text: some StringProtocol) -> String {
        "\\&" + text.map { ["\\": "\\e", "-": "\\-", "'": "\\(aq", "\"": "\\(dq"][$0] ?? String($0) }.joined()
    }
}

/// Rows of cells, padded so that they line up.
func columns(_ rows: [[String]], indent: String = "") -> String {
    let widths = (0..<(rows.map(\.count).max() ?? 0)).map { column in
        rows.map { $0.dropFirst(column).first?.count ?? 0 }.max() ?? 0
    }
    return rows.map { row in
        let line = zip(row, widths).filter { $1 > 0 }.map { $0 + String(repeating: " ", count: $1 - $0.count) }.joined(
            separator: "  ")
        return indent + String(line.reversed().drop { $0 == " " }.reversed())
    }.joined(separator: "\n")
}
