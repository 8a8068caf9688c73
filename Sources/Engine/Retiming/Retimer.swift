import DriverKit
import RuleLanguage

/// Goes through an engine's times in a fixed order, to list them or to replace them.
///
/// Which times a part visits must not depend on their values. Unless a time is set anew, it must neither gain a mark
/// nor lose any but its last.
struct Retimer {
    private enum Purpose {
        case listing(at: Instant)
        case replacing
    }

    private static let usualCount = 40

    let relevance: CompiledRelevance
    let isDown: Bool
    let clock: EngineClock
    private let program: Program
    private let purpose: Purpose
    private(set) var found: [StoredTime] = []
    /// A schedule that is given no time is planned afresh.
    private var replacements: ArraySlice<Instant?> = []

    init(listingAt now: Instant, _ relevance: CompiledRelevance, isDown: Bool, in world: World) {
        self.init(.listing(at: now), relevance, isDown: isDown, in: world)
        found.reserveCapacity(Self.usualCount)
    }

    init(replacingWith times: [Instant?], _ relevance: CompiledRelevance, isDown: Bool, in world: World) {
        self.init(.replacing, relevance, isDown: isDown, in: world)
        replacements = times[...]
    }

    private init(_ purpose: Purpose, _ relevance: CompiledRelevance, isDown: Bool, in world: World) {
        self.purpose = purpose
        self.relevance = relevance
        self.isDown = isDown
        clock = world.clock
        program = world.program
    }

    /// If not, a part stores nothing back. It shares its arrays with other engines, and a write would copy them.
    var isReplacing: Bool { if case .replacing = purpose { true } else { false } }

    /// A time without marks decides nothing, and is left as it is.
    mutating func visit(_ time: inout SteadyTime?, marks: [Duration], as kind: StoredTime.Kind = .plain) {
        guard !marks.isEmpty else { return }
        if case .listing(let now) = purpose {
            found.append(StoredTime(time.map(clock.wall), marks: marks, kind: kind, at: now))
        } else if let replacement = replacements.popFirst() {
            time = replacement.map(clock.steady)
        }
    }

    mutating func visit(_ time: inout SteadyTime, marks: [Duration], as kind: StoredTime.Kind = .plain) {
        var present: SteadyTime? = time
        visit(&present, marks: marks, as: kind)
        time = present ?? time
    }

    /// - Parameters:
    ///   - due: The next moment of any of the schedules.
    ///   - schedules: May be none.
    mutating func visit(_ due: inout Instant?, of schedules: [Schedule]) {
        guard !schedules.isEmpty else { return }
        if case .listing(let now) = purpose {
            found.append(StoredTime(due, marks: [.zero], kind: .scheduled, at: now))
        } else if let replacement = replacements.popFirst() {
            due = replacement ?? schedules.compactMap { $0.next(after: clock.wall, in: program.place) }.min()
        }
    }
}
