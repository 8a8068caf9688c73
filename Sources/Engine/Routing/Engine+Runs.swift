import DriverKit
import RuleLanguage

// Takes a run through its steps until it waits or ends, and then through its `finally`.
extension Engine {
    mutating func newRun(_ steps: [Step], sender: Sender, variables: Fields, chain: CausalChain) -> Run {
        Run(
            id: state.clock.nextID(), sender: sender, variables: variables,
            frames: [Run.Frame(steps: steps, kind: .root)], chain: chain.extended(by: sender),
            draw: state.clock.nextRunDraw())
    }

    /// Runs until the next wait, and leaves the run in the table, or gone.
    ///
    /// - Parameters:
    ///   - run: A run whose wait has just ended, or has just been replaced.
    ///   - heard: What came while it awaited an answer, for its next `wait_for`.
    mutating func execute(_ run: inout Run, heard: [Occurrence] = []) {
        var heard = heard
        var steps = 0
        while run.wait == nil, !run.frames.isEmpty {
            steps += 1
            guard steps <= Run.stepLimit else {
                stopRunaway(&run)
                steps = 0
                continue
            }
            do {
                let action = try run.takeStep(in: world)
                try perform(action, for: &run, heard: &heard)
            } catch {
                fail(&run, error.reason)
            }
        }
        if run.wait == nil { retire(run) } else { park(&run) }
    }

    /// A failure ends the run. In `finally` it costs only that step, so that a later `on: false` still goes out.
    mutating func fail(_ run: inout Run, _ reason: Reason) {
        run.wait = nil
        guard run.ending != nil else {
            end(&run, as: .failed, reason: reason)
            return
        }
        record(.problem("a step of its finally failed: \(reason)"), sender: run.sender, run: run.id)
        run.completeStep()
    }

    /// Ends a waiting run from outside. One that is in its `finally` already is let finish.
    mutating func cancel(_ id: RunID, as ending: Ending, reason: Reason, chain: CausalChain) {
        guard var run = state.runs[id], run.ending == nil else { return }
        run.wait = nil
        run.chain = chain.extended(by: run.sender)
        end(&run, as: ending, reason: reason)
        execute(&run)
    }

    mutating func end(_ run: inout Run, as ending: Ending, reason: Reason) {
        if ending != .done || run.isRegistered || !run.cleanup.isEmpty {
            record(.ended(ending, reason: reason), sender: run.sender, run: run.id)
        }
        run.turnToCleanup(as: ending)
    }

    private mutating func perform(_ action: Run.Action, for run: inout Run, heard: inout [Occurrence])
        throws(StepFailure)
    {
        switch action {
        case .proceed: break
        case .skipped(let condition, let result):
            let verb = result.isKnown ? "skipped a step" : "took neither branch"
            let variables = run.variables
            note(sender: run.sender, run: run.id) { "\(verb): \($0.verdict(of: condition, result, variables))" }
        case .send(let send, let targets, let arguments): try self.send(send, to: targets, with: arguments, for: &run)
        case .sleep(let length): sleep(for: length, in: &run)
        case .listen(let wait, let timeout):
            listen(wait, timeout: timeout, in: &run, heard: heard)
            heard = []
        case .save(let devices, let name): save(devices, as: name, for: &run)
        case .restore(let name, let isShared): try restore(name, isShared: isShared, for: &run)
        case .setEnabled(let isEnabled, let names): try queueEnabling(isEnabled, of: names, for: &run)
        case .notify(let text):
            record(.notification(text), sender: run.sender, run: run.id)
            run.completeStep()
        case .finish(let ending, let reason): finishSteps(of: &run, as: ending, reason: reason)
        }
    }

    private mutating func stopRunaway(_ run: inout Run) {
        let reason: Reason = "it took more than the limit of \(Run.stepLimit) steps without a wait"
        guard run.ending != nil else {
            end(&run, as: .failed, reason: reason)
            return
        }
        record(.problem("its finally was abandoned: \(reason)"), sender: run.sender, run: run.id)
        run.frames = []
    }

    /// A `while` rule's `finally` must wait until the rule ends.
    private mutating func finishSteps(of run: inout Run, as ending: Ending, reason: Reason) {
        guard run.ending == nil else {
            run.frames = []
            return
        }
        guard let lane = run.lane, case .while(let clause) = program.rules[lane.rule].rule.kind else {
            end(&run, as: ending, reason: reason)
            return
        }
        if ending != .done { note(sender: run.sender, run: run.id) { _ in "stopped its steps: \(reason)" } }
        run.awaitRuleEnd()
        if clause.againAfter != nil, run.isRegistered { work.append(.laneFreed(lane, run.chain)) }
    }

    private mutating func park(_ run: inout Run) {
        if !run.isRegistered, let lane = run.lane { state.lanes.add(run.id, to: lane) }
        run.isRegistered = true
        state.runs.park(run, listeningTo: run.topics(in: program))
        state.timers[.run(run.id)] = run.due(in: world, isReady: state.isReady)
    }

    private mutating func retire(_ run: Run) {
        guard run.isRegistered else { return }
        state.runs.remove(run.id)
        state.timers[.run(run.id)] = nil
        guard let lane = run.lane else { return }
        state.lanes.remove(run.id, from: lane)
        work.append(.laneFreed(lane, run.chain))
    }

    private mutating func send(_ step: Step.Send, to targets: Value, with arguments: Fields, for run: inout Run)
        throws(StepFailure)
    {
        let request = MessageRequest(
            message: step.message, arguments: arguments, sender: run.sender, chain: run.chain,
            kind: run.ending == nil ? .ordinary : .cleanup, run: run.id, expires: step.expires)
        var sent: [MessageID] = []
        var failure: StepFailure?
        // One faulty target must not keep the message from the others.
        for target in targets.list ?? [targets] {
            do {
                switch try send(request, to: target.description) {
                case .success(let id): sent.append(id)
                case .failure(let refusal) where step.answer != nil:
                    failure = StepFailure("\(target).\(step.message) failed: \(refusal.reason)")
                case .failure: break
                }
            } catch {
                failure = error
            }
        }
        run.switched = step.answer == nil ? sent.filter { hasBoolOn($0) } : []
        if let failure { throw failure }
        guard let name = step.answer else {
            run.completeStep()
            return
        }
        // Until the answers come, the variable's shape remembers whether there is one or a list of them.
        run.variables[name] = targets.list == nil ? .unknown : []
        guard !sent.isEmpty else {
            run.completeStep()
            return
        }
        let mayNeverExpire = sent.contains { state.outboxes[$0]?.isProtected == true }
        let until = mayNeverExpire ? steadyNow + (step.expires ?? Run.deviceTimeout) : nil
        run.wait = .answers(Run.AwaitedAnswers(messages: sent, answers: sent.map { _ in .unknown }, until: until))
    }

    func hasBoolOn(_ id: MessageID) -> Bool {
        guard let direction = state.outboxes[id]?.switching?.direction else { return false }
        return direction != .perhapsOn
    }
}
