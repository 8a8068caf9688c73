import DriverKit
import Engine
import RuleLanguage

/// Runs a home's `tests`, each from a fresh start.
public struct TestRunner {
    /// The sender of a test's own `send` and `run` steps.
    static let sender = Sender.outsider("test")

    /// Asked while a test waits. Once it is true, the clock stops and the test's result means nothing.
    public var shouldStop: () -> Bool = { false }

    private let ruleSet: RuleSet
    private var zone: Zone { ruleSet.home.place.zone }

    public init(_ ruleSet: RuleSet) { self.ruleSet = ruleSet }

    public func run(_ test: RuleTest) -> TestResult {
        let home = ruleSet.narrowed(to: test)
        var log = TestLog(watched: test.watched)
        let simulator = Simulator(home, start: test.start, beforeStart: test.beforeStart, detail: .full) { log.add($0) }
        for step in test.steps {
            var failure: TestResult.Failure?
            switch step {
            case .expect(let expected, let position):
                failure = compare(expected, at: position, with: log, in: home)
                log.sent = []
            case .assert(let condition, let position):
                let objections = simulator.objections(to: condition)
                if !objections.isEmpty {
                    failure = explain(objections, to: condition, at: position, with: log, in: home)
                }
            case .judge(let keys, let areKept, let position):
                let monitors = simulator.monitors.filter { keys.contains($0.promise.key) }
                failure = judge(monitors, areKept: areKept, at: position, with: log, in: home)
            default: simulator.take(step, unless: shouldStop)
            }
            if let failure { return TestResult(test: test, failure: failure, fired: log.fired) }
        }
        return TestResult(test: test, failure: nil, fired: log.fired)
    }

    /// The enabled rules that none of the tests fired, in written order.
    public func untestedRules(after results: [TestResult]) -> [String] {
        var seen = results.reduce(into: Set<String>()) { $0.formUnion($1.fired) }
        return ruleSet.rules.filter { $0.isEnabled && seen.insert($0.name).inserted }.map(\.name)
    }

    private func compare(
        _ expected: [RuleTest.Expectation], at position: SourcePosition, with log: TestLog, in home: RuleSet
    ) -> TestResult.Failure? {
        let matching = zip(expected, log.sent).prefix { $0.isMet(by: $1.envelope, at: $1.at) }.count
        if matching == expected.count, matching == log.sent.count { return nil }
        let missing = expected.dropFirst(matching).first
        let surplus = log.sent.dropFirst(matching).first
        let devices = Set([missing?.device, surplus?.envelope.device].compactMap(\.self))
        return TestResult.Failure(
            position: position, expected: expected.map(describe),
            actual: log.sent.map { "\($0.envelope) at \(zone.stamp($0.at))".printable }, firstDifference: matching,
            trace: log.lines(in: zone), excerpt: log.lines(in: zone, about: Focus(devices: devices, in: home)))
    }

    private func explain(
        _ objections: [String], to condition: Expression, at position: SourcePosition, with log: TestLog,
        in home: RuleSet
    ) -> TestResult.Failure {
        let devices = Set(home.computed.devices(behind: condition))
        return TestResult.Failure(
            position: position, expected: [condition.source.trimmed.printable], actual: objections.map(\.printable),
            firstDifference: nil, trace: log.lines(in: zone),
            excerpt: log.lines(in: zone, about: Focus(devices: devices, in: home)))
    }

    /// Each promise must be kept. Of the copies of one that must be broken, one will do.
    private func judge(
        _ monitors: [Monitor], areKept: Bool, at position: SourcePosition, with log: TestLog, in home: RuleSet
    ) -> TestResult.Failure? {
        let broken = monitors.filter { ($0.breach != nil) != $0.promise.isPossibility }
        let brokenPlaces = Set(broken.map(\.promise.position))
        guard
            let culprit = areKept
                ? broken.first : monitors.first(where: { !brokenPlaces.contains($0.promise.position) })
        else { return nil }
        let promise = culprit.promise
        var outcome = promise.isPossibility ? "it has not been reached" : "it has been kept"
        if let breach = culprit.breach {
            outcome = "it broke at \(zone.stamp(breach.at)): \(breach.reason.text(in: zone, seenFrom: breach.at))"
        }
        let focus = Focus(devices: Set(promise.devices(through: home.computed)), in: home)
        return TestResult.Failure(
            isAboutPromise: true, position: position,
            expected: ["\(areKept ? "keeps" : "breaks") '\(promise.title)'".printable],
            actual: [outcome.printable], firstDifference: nil, trace: log.lines(in: zone),
            excerpt: log.lines(in: zone, about: focus))
    }

    private func describe(_ expectation: RuleTest.Expectation) -> String {
        let time = expectation.at.map { " at \(zone.stamp($0))" } ?? ""
        return (expectation.text + time).printable
    }
}

/// What one test has seen so far.
private struct TestLog {
    /// The fewest of the last records that are kept.
    private static let traceLimit = 5000

    let watched: Set<String>?
    /// What watched devices took since the last `expect`.
    var sent: [(at: Instant, envelope: Envelope)] = []
    private(set) var fired: Set<String> = []
    private var trace: [Record] = []
    private var repeats = RepeatFilter()

    init(watched: Set<String>?) { self.watched = watched }

    mutating func add(_ record: Record) {
        if record.isOnTimeline, repeats.admits(record) { trace.append(record) }
        if trace.count > 2 * Self.traceLimit { trace.removeFirst(Self.traceLimit) }
        if case .delivered(let envelope, _) = record.kind, watched?.contains(envelope.device) ?? true {
            sent.append((record.at, envelope))
        }
        if case .fired = record.kind, case .rule(let rule) = record.sender { fired.insert(rule) }
    }

    func lines(in zone: Zone, about focus: Focus? = nil) -> [String] {
        trace.filter { focus?.includes($0) ?? true }.map { $0.timelineLine(in: zone) }
    }
}

extension RuleSet {
    fileprivate func narrowed(to test: RuleTest) -> RuleSet {
        var judged = Set<String>()
        for case .judge(let keys, _, _) in test.steps { judged.formUnion(keys) }
        var home = keeping(promises: promises.filter { judged.contains($0.key) })
        if let keys = test.rules { home.rules = rules.map { keys.contains($0.key) ? $0 : $0.inert } }
        return home
    }
}

extension Rule {
    /// A rule that never fires, in the place of this one, so that a step may still enable or disable it.
    package var inert: Rule {
        Rule(
            name: name, key: key, item: item, qualifier: qualifier, isEnabled: isEnabled,
            kind: .when(WhenClause(triggers: [])), steps: [], cleanup: [], position: position)
    }
}

extension Simulator {
    fileprivate func objections(to condition: Expression) -> [String] {
        guard !isDown else { return ["Latch is down, so nothing can be known"] }
        // The engine's clock stands at its last input.
        apply(.time)
        return engine.objections(to: condition)
    }

    /// Does one step of a test, other than a check.
    package func take(_ step: RuleTest.Step, unless shouldStop: () -> Bool = { false }) {
        switch step {
        case .event(let event):
            receive(engine.definition(of: event.from).map { $0.driver.complete(event, $0.device) } ?? event)
        case .wait(let length): advance(to: now + length, unless: shouldStop)
        case .send(let message, let device, let arguments):
            perform(.send(message, to: device, arguments: arguments), sender: TestRunner.sender)
        case .run(let script, let arguments):
            perform(.run(script: script, arguments: arguments), sender: TestRunner.sender)
        case .drop(let device): dropNextMessage(to: device)
        case .hold(let device): holdNextAttempt(to: device)
        case .deliver(let device): releaseAttempt(to: device, as: nil)
        case .fail(let device, let failure): releaseAttempt(to: device, as: failure)
        case .expect, .assert, .judge: break
        }
    }
}

extension RuleTest.Expectation {
    /// Times are compared to the second, as that is how they are written.
    fileprivate func isMet(by envelope: Envelope, at time: Instant) -> Bool {
        if let at, !(0..<1000).contains((time - at).milliseconds) { return false }
        return matches(envelope.message, to: envelope.device)
    }
}
