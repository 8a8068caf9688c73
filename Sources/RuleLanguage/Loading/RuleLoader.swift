import DriverKit

/// Reads the `rules` section.
struct RuleLoader {
    private let literals: LiteralReader
    private let scripts: ScriptLoader
    /// Each sound rule with the map that it was read from.
    private(set) var rules: [(rule: Rule, node: Node)] = []
    private var names: [String: Node] = [:]
    private var identities: [String: Node] = [:]
    private var copier: Copier

    private var report: Report { literals.report }

    init(literals: LiteralReader, scripts: ScriptLoader) {
        self.literals = literals
        self.scripts = scripts
        copier = Copier(
            literals: literals, noun: "rule", alternative: "list constants or devices, or use 'for_each' as a step")
    }

    mutating func read(_ node: Node) {
        if !node.entries.isEmpty, node.entries.allSatisfy({ ($0.value["when"] ?? $0.value["while"]) != nil }) {
            report.error(node, "'rules' must be a list", fix: "start each rule with - name: …")
            return
        }
        let errors = report.errorCount
        let members = Members(node, keys: Keys.rule.names, of: "a rule", report: report)
        guard node.form == .map else { return }
        let title = members.require("name", fix: "give the rule a name of its own")
        let name = literals.text(title, named: "name")
        let isUnique = title.map { report.claim($0.text, at: $0, as: "a rule's name", in: &names) }
        let identity = literals.text(members["id"], named: "id") ?? name ?? ""
        _ = literals.text(members["description"], named: "description")
        checkKind(members)
        for copy in copier.copies(of: node, for: members["for_each"], name: name ?? "", at: title) {
            var reader = ExpressionReader(literals: literals)
            reader.variables["item"] = copy.item
            let key = copy.key(of: identity)
            if let place = members["for_each"] ?? members["id"] ?? title, isUnique == true {
                report.claim(key, at: place, as: "a rule's identity", in: &identities)
            }
            literals.names.mentions.ruleNames += [copy.name, identity, key]
            let isEnabled = members["enabled"].map { reader.fixed($0, as: .bool, named: "enabled") != false } ?? true
            let kind = members["while"].map { whileClause($0, members, reader) } ?? whenClause(members, &reader)
            var loader = StepLoader(reader: reader, scripts: scripts)
            let steps = loader.steps(
                members["finally"] == nil ? members.require("then", fix: "add the steps to run") : members["then"])
            if members["finally"] != nil {
                loader.reader.variables["ended"] = Typed(
                    .variable("ended"), .choice(["done", "failed", "stopped", "edited"]))
            }
            let rule = Rule(
                name: copy.name, key: key, item: copy.item?.term.constant, qualifier: copy.qualifier,
                isEnabled: isEnabled, kind: kind, steps: steps, cleanup: loader.steps(members["finally"]),
                position: node.position)
            // What is left of a faulty rule would only draw false warnings.
            if report.errorCount == errors { rules.append((rule, node)) }
        }
    }

    private func checkKind(_ members: Members) {
        let isWhile = members["while"] != nil
        guard isWhile || members.require("when", fix: "add 'when' with a trigger, or 'while' with a condition") != nil
        else { return }
        for name in (isWhile ? Keys.whenRule : Keys.whileRule).names {
            guard let key = members.key(name) else { continue }
            let fix =
                switch name {
                case "when": "make it two rules"
                case "for": "put it inside a 'changed' or 'turns' trigger, or write a 'while' rule"
                case "if": "join the conditions with 'and'"
                default: "only a '\(isWhile ? "when" : "while")' rule does"
                }
            report.error(key, "a '\(isWhile ? "while" : "when")' rule takes no '\(name)'", fix: fix)
        }
    }

    private func whenClause(_ members: Members, _ reader: inout ExpressionReader) -> Rule.Kind {
        let triggers = members["when"].map { TriggerReader($0, named: "when", reader: reader) }
        var clause = WhenClause(triggers: triggers?.triggers ?? [])
        // A cooldown follows state between triggers too, when there is no event.
        clause.cooldown = reader.length(members["cooldown"], named: "cooldown")
        reader.variables["event"] = Typed(.variable("event"), triggers?.event ?? .any)
        clause.condition = members["if"].map { reader.condition($0, named: "if") }
        if let node = members["mode"] {
            let modes = ValueType.choice(WhenClause.Mode.allCases.map(\.rawValue))
            clause.mode = literals.value(node, as: modes, named: "mode").text.flatMap(WhenClause.Mode.init) ?? .queued
        }
        clause.per = members["per"].map { Expression(reader.bare($0, named: "per").term, source: $0.text) }
        return .when(clause)
    }

    private func whileClause(_ condition: Node, _ members: Members, _ reader: ExpressionReader) -> Rule.Kind {
        var clause = WhileClause(condition: reader.condition(condition, named: "while"))
        clause.hold = reader.length(members["for"], named: "for") ?? .zero
        clause.until = members["until"].map { reader.condition($0, named: "until") }
        clause.linger = reader.length(members["linger"], named: "linger") ?? .zero
        if let node = members["if_unknown"] {
            clause.endsIfUnknown = literals.value(node, as: .choice(["end", "keep"]), named: "if_unknown") == "end"
        }
        clause.againAfter = reader.length(members["again_after"], named: "again_after", least: Length.shortestInterval)
        return .while(clause)
    }
}
