import Daemon
import DriverKit
import RuleLanguage
import Support
import Web

let shadowNotice = "This is a shadow run: nothing is sent to the devices, and no guard protects them"

private let mostNamesShown = 20

/// Says what has started and, in a home with simulated devices, what to try.
func greet(_ daemon: Daemon, _ web: WebService, dataOption: String?) {
    let ruleSet = daemon.ruleSet
    daemon.log.write(
        .info,
        "Latch \(Program.version) runs \(daemon.home.path) with \(ruleSet.summary); the dashboard is at \(web.url)")
    if daemon.mode == .shadow { daemon.log.write(.info, shadowNotice) }
    let simulated = ruleSet.devices.filter(\.isSimulated).map(\.name)
    if !simulated.isEmpty {
        let shown = simulated.prefix(mostNamesShown) + (simulated.count > mostNamesShown ? ["…"] : [])
        daemon.log.write(.info, "simulated: \(shown.joined(separator: ", "))")
    }
    var lines = web.setupLink.map { ["", "Open this link, once, to make the admin's account:", "  \($0)"] } ?? []
    if !simulated.isEmpty {
        let tries = ["status", "events --follow"] + (suggestion(for: ruleSet) ?? [])
        let program = Program.arguments.first ?? "latch"
        let data = dataOption.map { " --data \(shellWord($0))" } ?? ""
        lines += ["", "Try, in another terminal:"] + tries.map { "  \(shellWord(program)) \($0)\(data)" }
        lines.append("Then edit \(daemon.home.path): saving reloads it.")
    }
    if !lines.isEmpty { daemon.log.write(block: (lines + ["", ""]).joined(separator: "\n")) }
}

/// Commands that fire the first rule that needs no more than an event's name, and explain it.
private func suggestion(for ruleSet: RuleSet) -> [String]? {
    for rule in ruleSet.rules {
        guard case .when(let clause) = rule.kind, case .event(let event, let device, nil) = clause.triggers.first,
            ruleSet.devices.first(where: { $0.name == device })?.manifest.event(event)?.fields.isEmpty == true
        else { continue }
        return ["emit \(device).\(event)", "why \(shellWord(rule.name))"]
    }
    return nil
}

private func shellWord(_ text: String) -> String {
    text.allSatisfy { $0.isLetter || $0.isNumber || "_./-".contains($0) }
        ? text : "'" + text.printable.map { $0 == "'" ? "'\\''" : "\($0)" }.joined() + "'"
}
