import DriverKit
import RuleLanguage

// Requests from outside the rules.
extension Engine {
    /// Carries out a command for `sender`, under the same checks and guards as a rule.
    ///
    /// - Returns: The id of the message or run that it made, which later records carry; nil if it made none.
    @discardableResult
    public mutating func perform(_ command: Command, sender: String, at wall: Instant) throws(DeliveryError) -> Int? {
        advance(to: wall)
        record(.command(command), rule: sender)
        changes.urgency.raise(to: .prompt)
        defer { finishWork() }
        switch command {
        case .send(let message, let device, let arguments):
            let result: Result<Int, DeliveryError>
            do {
                result = try enqueue(
                    Request(message: message, device: device, arguments: arguments, sender: sender, cause: newCause()))
            } catch {
                throw .refused(error.reason)
            }
            return try result.get()
        case .run(let name, let arguments): return try start(script: name, arguments: arguments, sender: sender)
        case .trigger(let key):
            let index = try index(ofRule: key)
            guard case .when(let clause) = rules[index].rule.kind else {
                throw .refused("a 'while' rule follows its condition, and cannot be run by hand")
            }
            guard rules[index].isEnabled else { throw .refused("the rule is disabled") }
            let event: Value = ["from": "latch", "name": "manual", "echo": false]
            let start = RuleState.Start(event: event, cause: newCause(), text: "run by \(sender)")
            admit(start, to: index, clause, ignoringCooldown: true)
        case .enable(let key, let isEnabled): setEnabled(isEnabled, rule: try index(ofRule: key), sender: sender)
        }
        return nil
    }

    private func index(ofRule key: String) throws(DeliveryError) -> Int {
        guard let index = ruleIndex[key] else { throw .refused("there is no rule '\(key)'") }
        return index
    }

    private mutating func start(script name: String, arguments: Fields, sender: String) throws(DeliveryError) -> Int {
        guard let script = ruleSet.scripts.first(where: { $0.name == name }) else {
            throw .refused("there is no script '\(name)'")
        }
        guard runs.values.count(where: { $0.script == name }) < RuleState.queueLimit else {
            throw .refused("the script is at its limit of \(RuleState.queueLimit) runs at once")
        }
        let variables: Fields
        do {
            variables = try script.parameters.accept(arguments)
        } catch {
            throw .refused("cannot run the script \(name): \(error)")
        }
        var run = newRun(script.steps, sender: "script \(name)", variables: variables, cause: newCause())
        run.script = name
        record(.fired("run by \(sender)"), rule: run.sender, run: run.id)
        execute(&run)
        return run.id
    }

    private mutating func setEnabled(_ isEnabled: Bool, rule index: Int, sender: String) {
        guard isEnabled != rules[index].isEnabled else { return }
        rules[index].enabledOverride = isEnabled == rules[index].rule.isEnabled ? nil : isEnabled
        rules[index].phase = .idle
        rules[index].alarms = isEnabled ? freshAlarms(for: rules[index].rule) : []
        for (key, lane) in rules[index].lanes {
            rules[index].load -= lane.queue.count
            rules[index].lanes[key]?.queue = []
        }
        changes.touch(rule: index)
        for id in rules[index].runs {
            cancel(run: id, .edited, reason: "\(sender) disabled the rule", cause: newCause())
        }
        armRule(index)
        advance(to: world.wall)
    }
}
