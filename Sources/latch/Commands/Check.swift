import Daemon
import DriverKit
import PluginHost
import RuleLanguage

extension Command {
    static let check = Command(
        "check", summary: "Find every fault in a home's files.", operands: [.home],
        options: [Option("strict", help: "Count warnings as errors."), .json]
    ) { invocation in
        let home = invocation.home
        var outcome = home.load(resolvingSecrets: false)
        if invocation.has("strict") { outcome.makeWarningsErrors() }
        if invocation.wantsJSON {
            for finding in outcome.described { Terminal.print(json: finding) }
        } else if outcome.findingCount > 0 {
            Terminal.note(outcome.report(colour: Terminal.isErrorColoured))
        }
        guard let ruleSet = outcome.ruleSet else { throw ReportedFailure() }
        let verdict = outcome.findingCount == 0 ? "no faults" : counted(outcome.findingCount, "warning")
        if !invocation.wantsJSON { Terminal.print("\(home.path): \(ruleSet.summary), \(verdict)") }
    }

    static let pluginCheck = Command(
        "plugin check", summary: "Tell what is wrong with a plugin.",
        operands: [Operand("PATH", "The plugin's executable.")]
    ) { invocation in
        let path = invocation.operands[0]
        let faults = await PluginCheck.run(path: path)
        for fault in faults { Terminal.note("\(path): error: \(fault)") }
        guard faults.isEmpty else { throw ReportedFailure() }
        Terminal.print("\(path): no faults")
    }
}

extension HomeSource {
    /// Loads the home for a command that needs it whole, and shows what the check found.
    func loadReporting(resolvingSecrets: Bool = false) throws(ReportedFailure) -> RuleSet {
        let outcome = load(resolvingSecrets: resolvingSecrets)
        if outcome.findingCount > 0 { Terminal.note(outcome.report(colour: Terminal.isErrorColoured)) }
        guard let ruleSet = outcome.ruleSet else { throw ReportedFailure() }
        return ruleSet
    }
}
