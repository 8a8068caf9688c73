import DriverKit
import Engine
import RuleLanguage
import YAML

/// What `latch prove` says of one promise.
package struct Judgement: Sendable {
    package enum Verdict: String, Sendable {
        case broken, proved
        case noCounterExample = "no counter-example"
    }

    /// A history that has replayed on the whole home.
    package struct Example: Sendable {
        package let history: History
        /// Whether every history with fewer inputs has been ruled out.
        package let isShortest: Bool
        package let story: Story
        /// The entry for `tests:`; nil for a `possible`, which the history does not break.
        package let test: String?
    }

    private static let mostReasons = 6

    package let promise: Promise
    package let verdict: Verdict
    package let reason: String
    package private(set) var example: Example?
    /// Whether its `whenever` never happened.
    package private(set) var isUntested = false
    package internal(set) var assumptions: [String] = []
    /// The undeclared faults under which it was seen to break.
    package internal(set) var fatalFaults: [String] = []

    /// Its `despite`, in a few words each.
    package var declaredFaults: [String] {
        let faults = promise.faults
        func upTo(_ length: Duration?) -> String { length.map { " for up to \($0.text)" } ?? " for any time" }
        let offline = faults.offline.map { Fault.offline($0).text + upTo($1.length) }
        let down = faults.down.map { [Fault.down.text + upTo($0.length)] } ?? []
        let slow = faults.slow.map { Fault.slow($0).text + upTo($1) }
        let flaky = faults.flaky.map { Fault.flaky($0).text + " for up to \(counted($1, "attempt")) in a row" }
        return offline.sorted() + down + faults.byHand.map { Fault.byHand($0).text } + slow.sorted() + flaky.sorted()
    }

    init(_ promise: Promise, verdict: Verdict, reason: String) {
        self.promise = promise
        self.verdict = verdict
        self.reason = reason
    }

    /// A history breaks the promise or, for `possible`, meets it.
    init(
        _ promise: Promise, shownBy history: History, isShortest: Bool, _ breach: Breach, about rules: [Rule],
        in home: RuleSet
    ) throws(YAMLWriteError) {
        let what = breach.reason.text(in: home.home.place.zone, seenFrom: breach.at)
        let lastMove = history.moves.last?.at ?? history.start
        let history = History(start: history.start, moves: history.moves, end: max(breach.at, lastMove))
        let story = Story(
            of: history, in: home, about: rules, ending: (promise.isPossibility ? "REACHED: " : "BROKEN: ") + what)
        if promise.isPossibility {
            self.init(promise, verdict: .proved, reason: "it is reached with \(counted(history.inputs, "input"))")
            example = Example(history: history, isShortest: isShortest, story: story, test: nil)
        } else {
            self.init(promise, verdict: .broken, reason: what)
            let test = try history.test(keeping: promise, in: home)
            example = Example(history: history, isShortest: isShortest, story: story, test: test)
        }
    }

    /// Neither the search nor the random histories found one.
    init(_ promise: Promise, after search: Search.Result, and random: RandomHistories.Outcome) {
        let isUntested = promise.form.subject(.cause) != nil && !search.wasTriggered && !random.wasTriggered
        let untested = isUntested ? "untested, as its 'whenever' never happened: " : ""
        let extent = (Self.shortened(search.reasons) + ["\(random.count) random histories"]).joined(separator: "; ")
        switch (search.isProof, promise.isPossibility) {
        case (true, true):
            self.init(promise, verdict: .broken, reason: "no history reaches \(promise.text(of: .effect))")
        case (true, false):
            self.init(promise, verdict: .proved, reason: untested + "no history of any length breaks it")
        case (false, true): self.init(promise, verdict: .noCounterExample, reason: "it was not reached: \(extent)")
        case (false, false): self.init(promise, verdict: .noCounterExample, reason: untested + extent)
        }
        self.isUntested = isUntested
    }

    /// A large slice has a reason for nearly each of its fields.
    private static func shortened(_ reasons: [String]) -> [String] {
        guard reasons.count > mostReasons + 1 else { return reasons }
        return reasons.prefix(mostReasons) + ["\(reasons.count - mostReasons) more such limits"]
    }
}

/// A built-in check's finding, as it is shown.
package struct Warning: Sendable {
    package let kind: String
    package let text: String
    /// Of the rule at fault; nil for a script.
    package let position: SourcePosition?
    package let story: Story?

    init(_ finding: Finding, in home: RuleSet) {
        kind = finding.kind.rawValue
        text = finding.text
        position = finding.position
        let culprits = home.rules.filter { $0.position == finding.position }
        let targets = Set(home.targets(of: culprits))
        let rules = culprits + home.rules.filter { $0.maySend(toAnyOf: targets, in: home) }
        story = finding.history.map { Story(of: $0, in: home, about: rules) }
    }
}

extension Fault {
    /// How long an attempt may take, and how many in a row may fail, where the promise does not say.
    private static let slowness = Duration.seconds(30)
    private static let failures = 2

    var text: String {
        switch self {
        case .offline(let device): "\(device) offline"
        case .down: "Latch down"
        case .byHand(let field): "\(field) by hand"
        case .slow(let device): "\(device) slow"
        case .flaky(let device): "\(device) flaky"
        }
    }

    func added(to declared: Faults) -> Faults {
        var faults = declared
        switch self {
        case .offline(let device): faults.offline[device] = .forever
        case .down: faults.down = .forever
        case .byHand(let field): faults.byHand.append(field)
        case .slow(let device): faults.slow[device] = Self.slowness
        case .flaky(let device): faults.flaky[device] = Self.failures
        }
        return faults
    }
}
