import DriverKit
import RuleLanguage

/// Why a step could not be done.
struct StepFailure: Error {
    let reason: String

    init(_ reason: String) { self.reason = reason }
}

// The interpreter: takes a run through its steps until it waits or ends, and then through its `finally`.
extension Engine {
    mutating func newRun(_ steps: [Step], sender: String, variables: Fields, cause: Cause) -> Run {
        draws += 1
        return Run(
            id: nextID(), sender: sender, variables: variables, frames: [Run.Frame(steps: steps, kind: .root)],
            cleanup: [],
            cause: caused(by: sender, after: cause), draw: draws &* 1_000_003)
    }

    func caused(by rule: String, after cause: Cause) -> Cause {
        Cause(origin: cause.origin, rules: cause.rules + [rule])
    }

    /// Runs until the next wait, and leaves the run in the table, or gone.
    ///
    /// - Parameters:
    ///   - run: A run that waits for nothing.
    ///   - heard: What came while it awaited an answer, for its next `wait_for`.
    mutating func execute(_ run: inout Run, heard: [Occurrence] = []) {
        var (budget, heard) = (Run.stepLimit, heard)
        while run.wait == nil, !run.frames.isEmpty {
            budget -= 1
            run.draw &+= 1
            guard budget >= 0 else {
                let reason = "it took more than the limit of \(Run.stepLimit) steps without a wait"
                if run.ending == nil { end(&run, .failed, reason: reason) } else { abandonCleanup(&run, reason) }
                budget = Run.stepLimit
                continue
            }
            do {
                if let step = run.step { try perform(step, in: &run, heard: &heard) } else { leaveFrame(of: &run) }
            } catch {
                fail(&run, error.reason)
            }
        }
        if run.wait == nil { retire(run) } else { park(&run) }
    }

    /// A failure ends the run. In `finally` it costs only that step, so that a later `on: false` still goes out.
    mutating func fail(_ run: inout Run, _ reason: String) {
        guard run.ending != nil else { return end(&run, .failed, reason: reason) }
        record(.problem("a step of its finally failed: \(reason)"), rule: run.sender, run: run.id)
        run.completeStep()
    }

    /// Ends a waiting run from outside. One that is in its `finally` already is let finish.
    mutating func cancel(run id: Int, _ ending: Ending, reason: String, cause: Cause) {
        guard var run = runs[id], run.ending == nil else { return }
        stopWaiting(&run)
        run.cause = caused(by: run.sender, after: cause)
        end(&run, ending, reason: reason)
        execute(&run)
    }

    /// Leaves what is left of the steps and turns to `finally`.
    mutating func end(_ run: inout Run, _ ending: Ending, reason: String) {
        if ending != .done || run.isRegistered || !run.cleanup.isEmpty {
            record(.ended(ending, reason: reason), rule: run.sender, run: run.id)
        }
        run.ending = ending
        guard !run.cleanup.isEmpty else { return run.frames.removeAll() }
        run.variables = run.outerVariables
        run.variables["ended"] = .text(ending.rawValue)
        (run.frames, run.switched) = ([Run.Frame(steps: run.cleanup, kind: .root)], [])
    }

    func evaluate(_ expression: Expression, in run: Run) -> Value {
        expression.evaluate(in: scope(run.variables, draw: run.draw))
    }

    func evaluate(_ bindings: [Step.Binding], _ variables: Fields, draw: Int = 0) -> Fields {
        guard !bindings.isEmpty else { return Fields() }
        var scope = scope(variables, draw: draw)
        return Fields(
            distinct: bindings.map { binding in
                scope.draw &+= 7919
                return (binding.name, binding.value.evaluate(in: scope))
            })
    }

    private mutating func perform(_ step: Step, in run: inout Run, heard: inout [Occurrence]) throws(StepFailure) {
        switch step {
        case .send(let send): try self.send(send, in: &run)
        case .wait(let length): try sleep(for: length, in: &run)
        case .waitFor(let wait):
            defer { heard = [] }
            try listen(wait, in: &run, heard: heard)
        case .branch(let condition, let then, let otherwise):
            guard let isThen = evaluate(condition, in: run).bool else {
                let reason = explain(condition, .unknown, run.variables)
                note("took neither branch: \(reason)", rule: run.sender, run: run.id)
                return run.completeStep()
            }
            if !isThen, otherwise.isEmpty {
                note("skipped a step: \(explain(condition, false, run.variables))", rule: run.sender, run: run.id)
            }
            run.frames.append(Run.Frame(steps: isThen ? then : otherwise, kind: .branch(isThen: isThen)))
        case .assign(let bindings):
            for binding in bindings {
                run.draw &+= 1
                run.variables[binding.name] = evaluate(binding.value, in: run)
            }
            run.completeStep()
        case .repeat(let expression, _, let body):
            let value = evaluate(expression, in: run)
            guard let count = value.integer, (0...Step.passLimit).contains(count) else {
                throw StepFailure("'repeat' needs a whole number from 0 to \(Step.passLimit), not \(value.brief())")
            }
            guard count > 0 else { return run.completeStep() }
            run.frames.append(Run.Frame(steps: body, kind: .repeating(pass: 0, count: count)))
        case .forEach(let expression, let body):
            let value = evaluate(expression, in: run)
            guard let items = value.list, items.count <= Step.passLimit else {
                throw StepFailure("'for_each' needs a list of at most \(Step.passLimit) items, not \(value.brief())")
            }
            guard let first = items.first else { return run.completeStep() }
            run.frames.append(
                Run.Frame(steps: body, kind: .iterating(pass: 0, items: items, outerItem: run.variables["item"])))
            run.variables["item"] = first
        case .run(let script, let parameters, let arguments, let body):
            do {
                let inner = try parameters.accept(evaluate(arguments, run.variables, draw: run.draw))
                run.frames.append(Run.Frame(steps: body, kind: .script(callerVariables: run.variables)))
                run.variables = inner
            } catch {
                throw StepFailure("cannot run the script \(script): \(error)")
            }
        case .stop(let reason): finishSteps(of: &run, .stopped, reason: evaluate(reason, in: run).description)
        }
    }

    /// The innermost list of steps is used up: loop, or return to the step that holds it.
    private mutating func leaveFrame(of run: inout Run) {
        var frame = run.frames.removeLast()
        frame.index = 0
        switch frame.kind {
        case .root: return finishSteps(of: &run, .done, reason: "")
        case .branch: break
        case .timeout:
            if case .waitFor(let wait) = run.step, !wait.isOptional {
                // In `finally` a timeout is one failed step like any other.
                if run.ending == nil { return finishSteps(of: &run, .stopped, reason: "its wait timed out") }
            }
        case .repeating(let pass, let count):
            var isDone = pass + 1 >= count
            if case .repeat(_, let until?, _) = run.step, evaluate(until, in: run) == true { isDone = true }
            frame.kind = .repeating(pass: pass + 1, count: count)
            if !isDone { return run.frames.append(frame) }
        case .iterating(let pass, let items, let outerItem):
            let hasMore = pass + 1 < items.count
            run.variables["item"] = hasMore ? items[pass + 1] : outerItem
            frame.kind = .iterating(pass: pass + 1, items: items, outerItem: outerItem)
            if hasMore { return run.frames.append(frame) }
        case .script(let callerVariables): run.variables = callerVariables
        }
        run.completeStep()
    }

    /// The steps are over without a failure. A `while` rule's `finally` must wait until the rule ends.
    private mutating func finishSteps(of run: inout Run, _ ending: Ending, reason: String) {
        guard run.ending == nil else { return run.frames.removeAll() }
        guard let index = run.rule, case .while(let clause) = rules[index].rule.kind else {
            return end(&run, ending, reason: reason)
        }
        if ending != .done { note("stopped its steps: \(reason)", rule: run.sender, run: run.id) }
        (run.variables, run.frames, run.switched, run.wait) = (run.outerVariables, [], [], .holding)
        if clause.againAfter != nil, run.isRegistered {
            work.append(.laneFreed(rule: index, lane: run.lane, run.cause))
        }
    }

    private mutating func abandonCleanup(_ run: inout Run, _ reason: String) {
        record(.problem("its finally was abandoned: \(reason)"), rule: run.sender, run: run.id)
        run.frames.removeAll()
    }

    private mutating func park(_ run: inout Run) {
        if !run.isRegistered, let index = run.rule {
            rules[index].lanes[run.lane, default: RuleState.Lane()].runs.append(run.id)
            rules[index].load += 1
        }
        run.isRegistered = true
        startWaiting(&run)
        runs[run.id] = run
        changes.touch(run: run.id)
    }

    private mutating func retire(_ run: Run) {
        guard run.isRegistered else { return }
        runs[run.id] = nil
        changes.touch(run: run.id)
        guard let index = run.rule else { return }
        rules[index].lanes[run.lane]?.runs.removeAll { $0 == run.id }
        rules[index].load -= 1
        work.append(.laneFreed(rule: index, lane: run.lane, run.cause))
    }

    private mutating func send(_ send: Step.Send, in run: inout Run) throws(StepFailure) {
        let targets = send.targets.constant ?? evaluate(send.targets, in: run)
        let arguments = evaluate(send.arguments, run.variables, draw: run.draw)
        var (ids, failure): ([Int], StepFailure?) = ([], nil)
        run.switched = []
        // One faulty target must not keep the message from the others.
        for target in targets.list ?? [targets] {
            do {
                let request = Request(
                    message: send.message, device: target.text ?? target.description, arguments: arguments,
                    sender: run.sender, run: run.id, cause: run.cause, expires: send.expires,
                    isCleanup: run.ending != nil)
                switch try enqueue(request) {
                case .success(let id):
                    if send.answer != nil { ids.append(id) }
                    if messages[id]?.switches != nil, send.answer == nil { run.switched.append(id) }
                case .failure(let refusal):
                    if send.answer != nil {
                        failure = StepFailure("\(request.device).\(send.message) failed: \(refusal)")
                    }
                }
            } catch {
                failure = error
            }
        }
        if let failure { throw failure }
        guard let name = send.answer else { return run.completeStep() }
        // Until the answers come, the variable's shape remembers whether there is one or a list of them.
        run.variables[name] = targets.list == nil ? .unknown : []
        guard !ids.isEmpty else { return run.completeStep() }
        let neverExpires = ids.contains { messages[$0]?.isProtected == true }
        let until = neverExpires ? world.now + (send.expires ?? Self.patience) : nil
        run.wait = .answers(messages: ids, answers: ids.map { _ in .unknown }, heard: [], until: until)
    }
}
