import DriverKit

extension Command {
    static let completions = Command(
        "completions", summary: "Print a completion script for a shell.",
        details: """
            bash:  source <(latch completions bash)
            zsh:   latch completions zsh > "${fpath[1]}/_latch"
            fish:  latch completions fish > ~/.config/fish/completions/latch.fish
            """,
        operands: [Operand("SHELL", "bash, zsh or fish.")]
    ) { invocation in
        switch invocation.operands[0] {
        case "bash": Terminal.print(Completions.bash)
        case "zsh": Terminal.print(Completions.zsh)
        case "fish": Terminal.print(Completions.fish)
        case let other: throw UsageError("there are no completions for '\(other)'; choose bash, zsh or fish")
        }
    }

    static let manual = Command("manual", summary: "Print the manual page, in roff.") { _ in Terminal.print(Help.manual)
    }
}

/// Commands, subcommands and options complete from the table, and everything else as a file's name.
private enum Completions {
    private static var firstWords: [String] {
        Program.commands.map { $0.words[0] }.reduce(into: []) { if !$0.contains($1) { $0.append($1) } }
    }

    private static func subcommands(of word: String) -> [String] {
        Program.commands.filter { $0.words[0] == word }.flatMap { $0.words.dropFirst() }
    }

    /// Sets `choices` from `count` (the words so far), `line` and `current`, in syntax that bash and zsh share.
    private static var choosing: String {
        let families = firstWords.filter { !subcommands(of: $0).isEmpty }.map { word in
            "        2:'\(word) '*) choices='\(subcommands(of: word).joined(separator: " "))' ;;"
        }
        let options = Program.commands.map { command in
            let names = (command.options.map(\.name) + ["help"]).map { "--\($0)" }.joined(separator: " ")
            return "        *:'\(command.name) '*) [[ $current == -* ]] && choices='\(names)' ;;"
        }
        let first = "        1:*) choices='\(firstWords.joined(separator: " ")) --help --version' ;;"
        return (["    case $count:$line in", first] + families + options + ["    esac"]).joined(separator: "\n")
    }

    static var bash: String {
        """
        _latch() {
            local count=$COMP_CWORD current=${COMP_WORDS[COMP_CWORD]} line="${COMP_WORDS[*]:1:2} " choices=
        \(choosing)
            mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
        }
        complete -o default -F _latch latch
        """
    }

    static var zsh: String {
        """
        #compdef latch
        _latch() {
            local count=$((CURRENT - 1)) current=$words[CURRENT] line="$words[2] $words[3] " choices=
        \(choosing)
            if [[ -n $choices ]]; then compadd -- ${=choices}; else _files; fi
        }
        if [[ $funcstack[1] == _latch ]]; then _latch "$@"; else compdef _latch latch; fi
        """
    }

    static var fish: String {
        func quoted(_ text: String) -> String {
            "'" + text.map { "\\'".contains($0) ? "\\\($0)" : "\($0)" }.joined() + "'"
        }
        func seen(_ words: [String]) -> String {
            words.map { "__fish_seen_subcommand_from \($0)" }.joined(separator: "; and ")
        }
        var lines = firstWords.map { word in
            let summary = Program.commands.first { $0.name == word }.map { " -d \(quoted($0.summary))" } ?? ""
            return "complete -c latch -f -n __fish_use_subcommand -a \(word)\(summary)"
        }
        for command in Program.commands {
            if command.words.count == 2 {
                let condition =
                    "\(seen([command.words[0]])); and not \(seen([subcommands(of: command.words[0]).joined(separator: " ")]))"
                lines.append(
                    "complete -c latch -f -n '\(condition)' -a \(command.words[1]) -d \(quoted(command.summary))")
            }
            lines += command.options.map { option in
                "complete -c latch -n '\(seen(command.words))' -l \(option.name)\(option.value == nil ? "" : " -r") -d \(quoted(option.help))"
            }
        }
        return lines.joined(separator: "\n")
    }
}
