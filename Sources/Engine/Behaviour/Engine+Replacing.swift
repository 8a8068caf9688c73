import DriverKit
import RuleLanguage

// `mode: restart`: whether the replaced run's `finally` can be left to the new run. In doubt, it runs.
extension Engine {
    mutating func replace(run id: Int, with start: RuleState.Start) {
        guard var run = runs[id], run.ending == nil else { return }
        if let rule = run.rule, isCleanupRepeated(of: run, by: rules[rule].rule.steps, event: start.event) {
            run.cleanup = []
            runs[id] = run
        }
        cancel(run: id, .stopped, reason: "a new trigger replaced it", cause: start.cause)
    }

    private func isCleanupRepeated(of run: Run, by steps: [Step], event: Value) -> Bool {
        var (old, new) = (run.outerVariables, ["event": event] as Fields)
        (old["ended"], new["ended"]) = (.text(Ending.stopped.rawValue), .text(Ending.done.rawValue))
        // The new run is sure to have only what it assigns before any other step, and never again.
        let leading = steps.prefix { if case .assign = $0 { true } else { false } }
        _ = preview(Array(leading), &new)
        for name in steps.dropFirst(leading.count).flatMap(\.assignedNames) { new.remove(name) }
        return preview(run.cleanup, &old).map { $0 == preview(run.cleanup, &new) } == true
    }

    /// The messages that steps would send, judged by the state as it is. Nil if that cannot be told.
    private func preview(_ steps: [Step], _ variables: inout Fields) -> [Value]? {
        var sends: [Value] = []
        for step in steps {
            var more: [Value]? = []
            switch step {
            case .send(let send):
                let arguments = evaluate(send.arguments, variables)
                more = [[.text(send.message), send.targets.evaluate(in: scope(variables)), .map(arguments)]]
            case .assign(let bindings):
                for binding in bindings { variables[binding.name] = binding.value.evaluate(in: scope(variables)) }
            case .branch(let condition, let then, let otherwise):
                guard let isThen = condition.evaluate(in: scope(variables)).bool else { return nil }
                more = preview(isThen ? then : otherwise, &variables)
            case .run(_, let parameters, let arguments, let body):
                guard var inner = try? parameters.accept(evaluate(arguments, variables)) else { return nil }
                more = preview(body, &inner)
            case .forEach(let list, let body):
                guard let items = list.evaluate(in: scope(variables)).list, items.count <= 256,
                    !body.contains(where: \.loops)
                else { return nil }
                let outer = variables["item"]
                for item in items {
                    variables["item"] = item
                    guard let pass = preview(body, &variables) else { return nil }
                    sends += pass
                }
                variables["item"] = outer
            case .repeat(let count, nil, let body) where body.allSatisfy(\.assignedNames.isEmpty):
                more = preview(body, &variables).map { [count.evaluate(in: scope(variables))] + $0 }
            case .wait: break
            case .repeat, .waitFor, .stop: return nil
            }
            guard let more else { return nil }
            sends += more
        }
        return sends
    }
}

extension Step {
    private var children: [Step] {
        switch self {
        case .branch(_, let then, let otherwise): then + otherwise
        case .waitFor(let wait): wait.otherwise
        case .repeat(_, _, let body), .forEach(_, let body), .run(_, _, _, let body): body
        case .send, .wait, .assign, .stop: []
        }
    }

    fileprivate var loops: Bool { if case .forEach = self { true } else { children.contains(where: \.loops) } }

    /// The run's variables that it may set. A script has its own.
    fileprivate var assignedNames: [String] {
        switch self {
        case .assign(let bindings): bindings.map(\.name)
        case .send(let send): send.answer.map { [$0] } ?? []
        case .waitFor(let wait): (wait.result.map { [$0] } ?? []) + children.flatMap(\.assignedNames)
        case .run: []
        default: children.flatMap(\.assignedNames)
        }
    }
}
