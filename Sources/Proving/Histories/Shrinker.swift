import DriverKit
import RuleLanguage
import Simulation

/// Makes a history that breaks a promise as short and plain as it can be while it still does.
struct Shrinker {
    /// The most inputs and timers to play in all, so that a long history costs a bounded time on any machine.
    private static let stepLimit = 300_000
    private static let roundings: [Duration] = [.seconds(3600), .seconds(60), .seconds(1)]

    private let promise: Promise
    private let home: RuleSet
    private let driven: DrivenFields
    private var stepsLeft = Self.stepLimit
    private(set) var history: History

    /// - Parameters:
    ///   - history: It breaks the promise.
    ///   - promise: With the faults that the history may use.
    ///   - home: The promise's slice, or the whole home.
    ///   - driven: The fields that the environment may only repeat.
    init(_ history: History, breaking promise: Promise, in home: RuleSet, driven: DrivenFields) {
        self.history = history
        self.promise = promise
        self.home = home
        self.driven = driven
        adopt(history)
    }

    /// Drops the inputs, and then the fields, that play no part.
    mutating func dropInputs() {
        var size = max(1, history.inputs / 2)
        while size >= 1 {
            dropRuns(of: size)
            size /= 2
        }
        while dropRuns(of: 1) || dropPair() {}
        dropFields()
    }

    /// Drops the inputs that only bring the breach forward.
    mutating func dropHasteners() {
        var index = 0
        while index < history.inputs, stepsLeft > 0 {
            var shorter = history
            shorter.moves.remove(at: index)
            stepsLeft -= History.mostStepsOfRunOn
            if let longer = shorter.runningOn(untilItBreaks: promise, in: home), adopt(longer) { continue }
            index += 1
        }
    }

    /// Closes up and rounds the waits of a history that was drawn at random.
    mutating func tidyTimes() {
        if history.moves.first?.isBeforeStart == true {
            var plainer = history
            plainer.moves[0].isBeforeStart = false
            adopt(plainer)
        }
        if let first = history.moves.first { adopt(History(start: first.at, moves: history.moves, end: history.end)) }
        tidyStart()
        var index = 0
        while index < history.inputs {
            let previous = index == 0 ? history.start : history.moves[index - 1].at
            let gap = history.moves[index].at - previous
            for shorter in [.zero]
                + Self.roundings.flatMap({ [gap.roundedDown(to: $0), gap.roundedDown(to: $0) + $0] })
            {
                if shorter == gap || adopt(history.shifted(from: index, by: shorter - gap)) { break }
            }
            index += 1
        }
    }

    /// Moves the whole history to where tests start, or else to a round time.
    private mutating func tidyStart() {
        let sinceEpoch = Duration.milliseconds(history.start.milliseconds)
        let rounded = Self.roundings.map { Instant(milliseconds: sinceEpoch.roundedDown(to: $0).milliseconds) }
        for start in [RuleTest.usualStart(in: home.home.place.zone)] + rounded {
            var moved = history.shifted(from: 0, by: start - history.start)
            moved.end = start + (history.end - history.start)
            moved.start = start
            if start == history.start || adopt(moved) { return }
        }
    }

    /// Moves each hold up to just before the attempt that it catches. A mended home may send sooner, and should not
    /// then be held for longer than the promise allows.
    mutating func postponeHolds() {
        guard !promise.faults.slow.isEmpty else { return }
        let rehearsal = Rehearsal(of: promise, in: home, startingAs: history)
        rehearsal.play(history)
        for (device, caught) in rehearsal.catches {
            let time = caught - .seconds(1)
            let last = history.moves.lastIndex { move in
                if case .hold(device) = move.step { move.at <= caught } else { false }
            }
            guard let last, history.moves[last].at < time else { continue }
            var later = history
            var hold = later.moves.remove(at: last)
            hold.at = time
            hold.isBeforeStart = false
            later.moves.insert(hold, at: later.moves.firstIndex { $0.at > time } ?? later.inputs)
            adopt(later)
        }
    }

    /// - Returns: Whether any were dropped.
    @discardableResult
    private mutating func dropRuns(of size: Int) -> Bool {
        let before = history.inputs
        var index = 0
        while index + size <= history.inputs {
            var shorter = history
            shorter.moves.removeSubrange(index..<index + size)
            // The time that they took may be needless too, or in the way of what follows.
            let next = index + size < history.inputs ? history.moves[index + size].at : nil
            let closedUp = next.map { shorter.shifted(from: index, by: history.moves[index].at - $0) }
            if adopt(shorter) { continue }
            if let closedUp, next != history.moves[index].at, adopt(closedUp) { continue }
            index += size
        }
        return history.inputs < before
    }

    /// The beginning and the end of a fault, or a change and its undoing, can only go together.
    private mutating func dropPair() -> Bool {
        for first in history.moves.indices {
            for second in history.moves.indices.dropFirst(first + 1) {
                guard history.moves[first].subject == history.moves[second].subject else { continue }
                var shorter = history
                shorter.moves.remove(at: second)
                shorter.moves.remove(at: first)
                if adopt(shorter) { return true }
            }
        }
        return false
    }

    private mutating func dropFields() {
        var index = 0
        while index < history.inputs {
            for name in optionalFields(of: history.moves[index].step) where index < history.inputs {
                var shorter = history
                shorter.moves[index].step = shorter.moves[index].step.without(field: name)
                adopt(shorter)
            }
            index += 1
        }
    }

    private func optionalFields(of step: RuleTest.Step) -> [String] {
        switch step {
        case .event(let event): return event.fields.names
        case .send(let message, let device, let arguments):
            let spec = home.devices.first { $0.name == device }?.manifest.message(message)
            return spec?.setsState == true && arguments.count > 1 ? arguments.names : []
        default: return []
        }
    }

    /// Takes the candidate, cut off at its breach, if it has one.
    @discardableResult
    private mutating func adopt(_ candidate: History) -> Bool {
        guard stepsLeft > 0 else { return false }
        let rehearsal = Rehearsal(of: promise, in: home, startingAs: candidate)
        let played = rehearsal.play(candidate) { driven.allow($0, in: rehearsal.simulator.engine) }
        stepsLeft -= rehearsal.steps
        guard rehearsal.breach != nil else { return false }
        history = History(start: candidate.start, moves: Array(candidate.moves.prefix(played)), end: rehearsal.now)
        return true
    }
}

extension History {
    /// With the moves from that one on, and the end, made earlier or later.
    fileprivate func shifted(from first: Int, by length: Duration) -> History {
        var shifted = self
        for index in moves.indices.dropFirst(first) { shifted.moves[index].at = moves[index].at + length }
        // What an earlier move has set going still needs its time.
        shifted.end = max(end, end + length)
        return shifted
    }
}

extension RuleTest.Step {
    fileprivate func without(field name: String) -> Self {
        switch self {
        case .event(var event):
            event.fields.remove(name)
            return .event(event)
        case .send(let message, let device, var arguments):
            arguments.remove(name)
            return .send(message, to: device, arguments: arguments)
        default: return self
        }
    }
}

extension Duration {
    fileprivate func roundedDown(to unit: Duration) -> Duration {
        .milliseconds(milliseconds / unit.milliseconds * unit.milliseconds)
    }
}
