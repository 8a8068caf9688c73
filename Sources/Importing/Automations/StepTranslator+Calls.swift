import DriverKit

/// An action that calls one of Home Assistant's, in any of its spellings.
struct Call {
    let item: Item
    let action: Item

    /// Nil if it is another kind of step.
    init?(_ written: Item) throws {
        var item = written
        if let scene = written["scene"] {
            item = written.setting("scene", to: nil).setting("entity_id", to: scene).setting(
                "action", to: "scene.turn_on")
        } else if written["device_id"] != nil {
            item = try DeviceAutomation.action(written)
        }
        let names = ["action", "service", "service_template"]
        guard let action = names.lazy.compactMap({ item[$0] }).first else { return nil }
        let keys = ["target", "entity_id", "data", "data_template", "response_variable"]
        try item.allowOnly(StepTranslator.commonKeys + names + keys, in: "a call")
        self.item = item
        self.action = action
    }
}

// Steps that send something to Home Assistant.
extension StepTranslator {
    /// Keys whose values are secrets, even where someone has written them out.
    private static let secretKeys: Set = ["code", "password", "passcode", "pin", "token", "access_token", "api_key"]

    /// A run waits for each answer, so that an error ends it and its mode sees it as running.
    mutating func call(_ call: Call, isAwaited: Bool = true) throws -> [Outline] {
        rule.hasSent = true
        var checks: [Code] = []
        let action = try name(of: call).settled
        checks += action.checks
        var arguments: [Outline.Entry] = [("action", Outline(action))]
        if let target = try target(of: call.item, checks: &checks) { arguments.append(("target", target)) }
        if let data = try data(of: call.item, keys: ["data", "data_template"], checks: &checks) {
            arguments.append(("data", data))
        }
        let responseName = call.item["response_variable"]?.text
        if try call.item.flag("continue_on_error", default: false) {
            guard responseName == nil else { throw Unsupported("a call with 'continue_on_error' has a response") }
            arguments.append(("continue_on_error", Outline(.bool(true))))
        }
        let server = try server(for: action)
        var entries: [Outline.Entry] = [("send", .text("call")), ("to", .text(server)), ("with", .map(arguments))]
        if let responseName {
            let variable = rule.newVariable(responseName)
            scope.variables[responseName] = .fixed(.value(Code("\(variable).response", .any, gap: .null)))
            entries.append(("as", .text(variable)))
        } else if isAwaited {
            entries.append(("as", .text(rule.answerVariable)))
        }
        return Self.requiring(checks) + [.map(entries)]
    }

    mutating func fire(_ item: Item) throws -> [Outline] {
        rule.hasSent = true
        var checks: [Code] = []
        var arguments: [Outline.Entry] = [("event", Outline(.text(item["event"]?.word ?? "")))]
        if let data = try data(of: item, keys: ["event_data", "event_data_template"], checks: &checks) {
            arguments.append(("data", data))
        }
        guard checks.isEmpty else { throw Unsupported("an event's data has a template that may fail") }
        let server = rule.devices.server()
        return [
            .map([
                ("send", .text("fire")), ("to", .text(server)), ("with", .map(arguments)),
                ("as", .text(rule.answerVariable)),
            ])
        ]
    }

    /// Latch has no branches that run side by side. But single calls can be sent without waiting, before the one
    /// branch that is more, provided that no later step would have been kept from running by their errors.
    mutating func parallel(_ list: Item) throws -> [Outline] {
        let branches = try list.items.filter { try $0.flag("enabled", default: true) }
        guard branches.count > 1 else { return try block(list) }
        guard isLast else { throw Unsupported("steps follow a 'parallel'") }
        var steps: [Outline] = []
        var others: [Item] = []
        for branch in branches {
            let inner = branch["sequence"]?.items ?? branch.items
            var trial = self
            guard inner.count == 1, try inner[0].flag("enabled", default: true), let call = try Call(inner[0]),
                call.item["response_variable"] == nil, !rule.home.mayBeSlow(call.action.text ?? ""),
                case let sent = try trial.call(call, isAwaited: false), sent.count == 1
            else {
                others.append(branch)
                continue
            }
            steps.append(sent[0].noting(inner[0]["alias"]?.word))
        }
        guard others.count <= 1 else {
            throw Unsupported("a 'parallel' has several branches of more than one quick call")
        }
        if let other = others.first { return steps + (try block(other)) }
        return steps.dropLast() + steps.suffix(1).map { $0.adding(("as", .text(rule.answerVariable))) }
    }

    private func name(of call: Call) throws -> Code {
        guard let source = call.action.template else {
            guard let name = call.action.text, name.split(separator: ".").count == 2 else {
                throw Unsupported("a call names no action")
            }
            return Code(.text(name.lowercased()))
        }
        return try Template(source, scope: scope, rule: rule).text()
    }

    /// A device sends one message at a time, so a call that may take long gets one of its own.
    private func server(for action: Code) throws -> String {
        let mayBeScript =
            action.constant == nil
            && action.openings.contains { opening in
                ["script.", "automation."].contains { $0.hasPrefix(opening) || opening.hasPrefix($0) }
            }
        let name = action.constant?.text ?? ""
        guard mayBeScript || rule.home.mayBeSlow(name) else { return rule.devices.server() }
        if mayBeScript || rule.home.mayWait(name) {
            // A restart would stop the script there, and parallel runs would stand in line here.
            guard rule.mode == .single || rule.mode == .queued else {
                throw Unsupported("its mode is \(rule.mode), and it calls a script that may wait")
            }
        }
        return rule.devices.server(ofRule: rule.name)
    }

    private func target(of item: Item, checks: inout [Code]) throws -> Outline? {
        var target = item["target"] ?? Item(content: .map([]), place: item.place)
        guard target.isMap || target.isNull else { throw Unsupported("a template computes a whole target") }
        if let entities = item["entity_id"] { target = target.setting("entity_id", to: entities) }
        if let entities = target["entity_id"], !entities.hasTemplate, !["all", "none"].contains(entities.text) {
            // The server takes no ids from the registry here.
            let ids = try entities.items.flatMap { ($0.word ?? "").pieces(around: ",") }.map {
                try rule.entity($0.trimmed).id
            }
            let items = ids.map { Item(content: .scalar(.text($0.description)), place: item.place) }
            target = target.setting(
                "entity_id", to: items.count == 1 ? items[0] : Item(content: .list(items), place: item.place))
        }
        return target.entries.isEmpty ? nil : try target.outline(in: scope, rule: rule, checks: &checks)
    }

    private func data(of item: Item, keys: [String], checks: inout [Code]) throws -> Outline? {
        var data = Item(content: .map([]), place: item.place)
        for part in keys.compactMap({ item[$0] }) where !part.isNull {
            guard part.isMap else { throw Unsupported("a template computes the whole of a call's data") }
            data = part.entries.reduce(data) { $0.setting($1.key, to: $1.value) }
        }
        let written = data.descendants.flatMap(\.entries).filter { $0.value.word != nil && $0.value.template == nil }
        if let secret = written.first(where: { Self.secretKeys.contains($0.key.lowercased()) }) {
            throw Unsupported("a call has a \(secret.key.lowercased().quoted) written out, which may be a secret")
        }
        return data.entries.isEmpty ? nil : try data.outline(in: scope, rule: rule, checks: &checks)
    }
}
