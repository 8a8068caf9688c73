import DriverKit
import RuleLanguage

struct RuleState {
    /// Where a `while` rule stands.
    enum Phase: Equatable {
        case idle
        /// Its condition has been true since then.
        case holding(since: Instant)
        case active(since: Instant, lastRun: Instant, lingeringSince: Instant?)
    }

    /// The runs and cooldown of one `per` key.
    struct Lane {
        var runs: [Int] = []
        var queue: [Start] = []
        var coolsUntil: Instant?

        func isEmpty(at now: Instant) -> Bool { runs.isEmpty && queue.isEmpty && coolsUntil.map { $0 <= now } != false }
    }

    /// A trigger that has passed its `if`.
    struct Start {
        var event: Value
        var cause: Cause
        var text: String
        var isScheduled = false
    }

    /// A clock trigger's progress: by the wall clock for a schedule, in steady time for `every`.
    struct Alarm {
        var trigger: Int
        var due: Instant?
        var lastFired: Instant?
    }

    static let queueLimit = 100
    /// The most runs, going or queued, that a rule may have over all of its keys.
    static let runLimit = 1000
    static let laneLimit = 10_000

    let rule: Rule
    /// Set from the API; it lasts until the file's own `enabled` changes.
    var enabledOverride: Bool?
    var phase = Phase.idle
    var lanes: [String: Lane] = [:]
    var alarms: [Alarm] = []
    /// Runs going or queued.
    var load = 0
    var lastFired: Instant?
    /// Until then, no chain that has passed this rule may start it again.
    var lapsBannedUntil: Instant?

    init(_ rule: Rule) { self.rule = rule }

    var isEnabled: Bool { enabledOverride ?? rule.isEnabled }
    var runs: [Int] { lanes.values.flatMap(\.runs).sorted() }
}

/// Something that can be listened for: one event, or one state field, of one device.
struct Topic: Hashable {
    var device: String
    var name: String
    var isField: Bool

    init(event: String, from device: String) { (self.device, name, isField) = (device, event, false) }
    init(_ reference: StateReference) { (device, name, isField) = (reference.device, reference.field, true) }

    init?(_ trigger: Trigger) {
        switch trigger {
        case .event(let name, let device, _): self.init(event: name, from: device)
        case .changed(let reference, _, _): self.init(reference)
        case .schedule, .every: return nil
        }
    }
}

/// Who listens. The order of the cases is the order in which they hear.
enum Listener: Hashable, Comparable {
    case guards(device: Int)
    case run(Int)
    case rule(Int)
}
