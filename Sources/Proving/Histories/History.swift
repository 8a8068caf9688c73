import DriverKit
import RuleLanguage

/// What the world did to a home, from a fresh start. It is in effect the steps of a test.
package struct History: Sendable {
    package var start: Instant
    /// In order. One at a timer's own instant follows the timer.
    package var moves: [Move]
    /// How long it is followed: to the last move at least.
    package var end: Instant

    package init(start: Instant, moves: [Move], end: Instant) {
        self.start = start
        self.moves = moves
        self.end = end
    }

    package var inputs: Int { moves.count }

    /// What becomes of the attempts that the start itself makes.
    var beforeStart: [RuleTest.Step] { moves.prefix(while: \.isBeforeStart).map(\.step) }
    var movesAfterStart: ArraySlice<Move> { moves.drop(while: \.isBeforeStart) }
}

/// One input of a history.
package struct Move: Sendable {
    package var at: Instant
    /// An event, a message, a script, or what becomes of an attempt. Never a wait or a check.
    package var step: RuleTest.Step
    /// Whether a person changes a field that the rules set.
    package var isByHand: Bool
    /// Whether it is about an attempt that the start itself makes. Such moves come first.
    package var isBeforeStart: Bool

    package init(at: Instant, step: RuleTest.Step, isByHand: Bool = false, isBeforeStart: Bool = false) {
        self.at = at
        self.step = step
        self.isByHand = isByHand
        self.isBeforeStart = isBeforeStart
    }
}

extension Move {
    /// The device or script that it is about.
    var subject: String? {
        switch step {
        case .event(let event): event.from
        case .send(_, let name, _), .run(let name, _), .hold(let name), .deliver(let name), .fail(let name, _): name
        default: nil
        }
    }
}
