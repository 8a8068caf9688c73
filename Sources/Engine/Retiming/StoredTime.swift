import DriverKit

/// How a time that an engine remembers stands. All that the engine does with it is ask which of its marks have passed.
///
/// Marks are counted from the time, and all lengths here are in milliseconds.
package struct StoredTime: Sendable {
    package enum Kind: Sendable {
        case plain
        /// Its last mark sets a timer. After a restart, overdue timers fire in the order of their times.
        case timer
        /// Once its marks have passed, it is as good as none.
        case lapsing
        /// A schedule's next moment, which follows from the calendar unless it came while Latch was down.
        case scheduled
    }

    /// The first mark that has not passed.
    package struct NextMark: Sendable {
        /// How many have passed.
        package let place: Int
        package let mark: Int64
        /// How far it lies from the mark before it, or else from the time.
        package let gap: Int64
        package let isLast: Bool
    }

    package let kind: Kind
    /// Nil where there could be a time, but is not.
    package let age: Int64?
    package private(set) var lastMark: Int64 = 0
    package private(set) var next: NextMark?
    /// Whether the time, or one of its marks, is this very moment.
    package private(set) var isAtMark: Bool

    /// - Parameters:
    ///   - time: Nil if there is none.
    ///   - marks: In rising order.
    ///   - kind: What comes of it.
    ///   - now: The moment from which it is seen.
    package init(_ time: Instant?, marks: [Duration], kind: Kind, at now: Instant) {
        self.kind = kind
        age = time.map { now.milliseconds - $0.milliseconds }
        isAtMark = age == 0
        guard let age else { return }
        for place in marks.indices {
            let mark = marks[place].milliseconds
            if next == nil, mark > age {
                next = NextMark(place: place, mark: mark, gap: mark - lastMark, isLast: place == marks.count - 1)
            }
            isAtMark = isAtMark || mark == age
            lastMark = mark
        }
    }
}
