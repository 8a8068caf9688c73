import DriverKit
import RuleLanguage

// What runs wait for, and what wakes them.
extension Engine {
    /// How long a run waits for a device before it goes on, where the message's own expiry does not say.
    static let patience = Duration.seconds(60)
    private static let heardLimit = 32

    mutating func sleep(for expression: Expression, in run: inout Run) throws(StepFailure) {
        let length = try duration(expression, of: "wait", in: run)
        let pending = run.switched.filter { messages[$0] != nil }
        run.switched = []
        if !pending.isEmpty {
            run.wait = .pulse(length, messages: pending, latest: world.now + Self.patience)
        } else if length > .zero {
            run.wait = .sleeping(until: world.now + length)
        } else {
            return run.completeStep()
        }
        note("waits \(length.text)", rule: run.sender, run: run.id)
    }

    mutating func listen(_ wait: Step.WaitFor, in run: inout Run, heard: [Occurrence]) throws(StepFailure) {
        let timeout = try duration(wait.timeout, of: "timeout", in: run)
        run.switched = []
        if let result = outcome(of: wait, in: run, hearing: heard) { return pass(wait, in: &run, result: result) }
        guard timeout > .zero else { return timeOut(wait, in: &run) }
        var alarm: Instant?
        if case .triggers(let triggers) = wait.goal {
            for case .schedule(let schedule, _) in triggers {
                alarm = earlier(alarm, schedule.next(after: world.wall, in: world.place))
            }
        }
        run.wait = .listening(until: world.now + timeout, alarm: alarm)
        note("waits up to \(timeout.text) \(wait.text)", rule: run.sender, run: run.id)
    }

    /// Subscribes a run to what it waits for, and sets its timer.
    mutating func startWaiting(_ run: inout Run, withTimer: Bool = true) {
        switch (run.wait, run.step) {
        case (.listening, .waitFor(let wait)): run.topics = wait.topics
        case (.answers, _): run.topics = run.nextWaitFor?.topics ?? []
        default: run.topics = []
        }
        for topic in run.topics { listeners[topic, default: []].append(.run(run.id)) }
        if withTimer { timers[.run(run.id)] = due(of: run) }
    }

    mutating func stopWaiting(_ run: inout Run) {
        for topic in run.topics {
            listeners[topic]?.removeAll { $0 == .run(run.id) }
            if listeners[topic]?.isEmpty == true { listeners[topic] = nil }
        }
        (run.topics, run.wait) = ([], nil)
        timers[.run(run.id)] = nil
    }

    /// After a start or a clock change a `wait_until` needs a look at once.
    mutating func armRestoredRun(_ id: Int) {
        guard let run = runs[id] else { return }
        var due = due(of: run)
        if case .listening = run.wait { due = earlier(due, world.now) }
        timers[.run(id)] = due
    }

    func due(of run: Run) -> Instant? {
        switch run.wait {
        case .sleeping(let until): return until
        case .pulse(_, _, let latest): return latest
        case .listening(let until, let alarm):
            var due = earlier(until, alarm.map(world.steady))
            if case .waitFor(let wait) = run.step, case .condition(let condition) = wait.goal {
                due = earlier(due, scope(run.variables).nextChange(of: condition))
            }
            return due
        case .answers(_, _, _, let until): return until
        case .holding, nil: return nil
        }
    }

    /// The run's timer fired.
    mutating func wake(run id: Int) {
        guard var run = runs[id] else { return }
        switch (run.wait, run.step) {
        case (.pulse(let length, _, let latest), _): return startPulse(length, at: latest, in: &run)
        case (.answers, .send(let send)):
            stopWaiting(&run)
            fail(&run, "\(send.message) was not answered in time, and stays queued")
        case (.sleeping, _):
            stopWaiting(&run)
            run.completeStep()
        case (.listening(let until, let alarm), .waitFor(let wait)):
            let rang = alarm.map { world.steady(at: $0) <= min(world.now, until) } == true
            let result =
                rang ? ["from": "latch", "name": "schedule", "echo": false] : outcome(of: wait, in: run, hearing: [])
            guard result != nil || until <= world.now else {
                timers[.run(id)] = due(of: run)
                return
            }
            stopWaiting(&run)
            if let result { pass(wait, in: &run, result: result) } else { timeOut(wait, in: &run) }
        default: return
        }
        run.cause = caused(by: run.sender, after: newCause())
        breakChains(behind: run)
        execute(&run)
    }

    /// Something that the run listens for has happened.
    mutating func tell(run id: Int, _ news: News) {
        guard var run = runs[id] else { return }
        switch (run.wait, run.step) {
        case (.answers(let ids, let answers, let heard, let until), _):
            let more = news.occurrences.filter { run.topics.contains($0.topic) }
            guard !more.isEmpty else { return }
            runs[id]?.wait = .answers(
                messages: ids, answers: answers, heard: (heard + more).suffix(Self.heardLimit), until: until)
            changes.touch(run: id)
        case (.listening(let until, _), .waitFor(let wait)):
            // After a restart a reply can come before the overdue timeout has fired. It is still too late.
            guard world.now < until else { return }
            guard let result = outcome(of: wait, in: run, hearing: news.occurrences) else {
                timers[.run(id)] = due(of: run)
                return
            }
            stopWaiting(&run)
            // An echo of the run's own chain is no pause in it.
            if news.cause.origin != run.cause.origin { run.cause = caused(by: run.sender, after: news.cause) }
            if news.cause.rules.isEmpty { breakChains(behind: run) }
            pass(wait, in: &run, result: result)
            execute(&run)
        default: break
        }
    }

    /// One of the run's messages was delivered, or never will be.
    mutating func settle(run id: Int, message: Int, _ result: Result<Fields, DeliveryError>) {
        guard var run = runs[id] else { return }
        switch (run.wait, run.step) {
        case (.pulse(let length, let ids, let latest), _) where ids.contains(message):
            guard ids.count > 1 else { return startPulse(length, at: min(world.now, latest), in: &run) }
            runs[id]?.wait = .pulse(length, messages: ids.filter { $0 != message }, latest: latest)
            changes.touch(run: id)
        case (.answers(let ids, var answers, let heard, let until), .send(let send)):
            guard let position = ids.firstIndex(of: message), let name = send.answer else { return }
            switch result {
            case .failure(let error):
                stopWaiting(&run)
                fail(&run, "\(send.message) failed: \(error.reason)")
            case .success(let answer):
                answers[position] = .map(answer)
                guard answers.allSatisfy(\.isKnown) else {
                    runs[id]?.wait = .answers(messages: ids, answers: answers, heard: heard, until: until)
                    return changes.touch(run: id)
                }
                stopWaiting(&run)
                run.variables[name] = run.variables[name].list == nil ? answers[position] : .list(answers)
                run.completeStep()
            }
            execute(&run, heard: heard)
        default: break
        }
    }

    private mutating func startPulse(_ length: Duration, at start: Instant, in run: inout Run) {
        stopWaiting(&run)
        if length > .zero { run.wait = .sleeping(until: start + length) } else { run.completeStep() }
        execute(&run)
    }

    /// What `as` receives if the wait is over; nil if it goes on.
    private func outcome(of wait: Step.WaitFor, in run: Run, hearing occurrences: [Occurrence]) -> Value? {
        switch wait.goal {
        case .condition(let condition): return evaluate(condition, in: run) == true ? true : nil
        case .triggers(let triggers):
            var variables = run.variables
            for occurrence in occurrences {
                variables["event"] = occurrence.event
                if case .matched = match(occurrence, against: triggers, variables: variables) {
                    return occurrence.event
                }
            }
            return nil
        }
    }

    private func pass(_ wait: Step.WaitFor, in run: inout Run, result: Value) {
        if let name = wait.result { run.variables[name] = result }
        run.completeStep()
    }

    private mutating func timeOut(_ wait: Step.WaitFor, in run: inout Run) {
        if let name = wait.result {
            if case .condition = wait.goal { run.variables[name] = false } else { run.variables[name] = .unknown }
        }
        note("timed out waiting \(wait.text)", rule: run.sender, run: run.id)
        run.frames.append(Run.Frame(steps: wait.otherwise, kind: .timeout))
    }

    /// A negative length, as from subtracting instants, is no wait at all.
    private func duration(_ expression: Expression, of key: String, in run: Run) throws(StepFailure) -> Duration {
        let value = evaluate(expression, in: run)
        guard let length = value.duration ?? value.text.flatMap(Duration.init) else {
            throw StepFailure("'\(key)' needs a duration, but `\(expression.source)` was \(value.brief())")
        }
        return min(max(length, .zero), .longest)
    }
}

extension Step.WaitFor {
    var text: String {
        switch goal {
        case .triggers(let triggers): "for " + triggers.prefix(8).map(\.text).joined(separator: " or ")
        case .condition(let condition): "until `\(condition.source)`"
        }
    }
}
