import DriverKit
import RuleLanguage

/// The rules at work: a value with no I/O, clock, thread or randomness of its own.
///
/// Each input comes with the time. Afterwards `takeEffects` says what to record and send, `writeChanges` what to
/// store, and `nextWake` when to call `advance`. The daemon and the simulator both drive this one type, which is why
/// a dry run cannot disagree with the real thing.
public struct Engine: Sendable {
    /// How much the records explain.
    public enum Detail: Sendable, Comparable {
        /// Only messages and faults, for long runs.
        case brief
        /// Why each `when` rule did or did not fire.
        case normal
        /// Also each time that a `while` rule looks at its condition and stays as it is.
        case full
    }

    /// Work that an input led to. It is queued, never nested, so a run is not disturbed in the middle of a step.
    enum Work {
        case derived(Event, Cause)
        case notify(News)
        case settle(run: Int, message: Int, Result<Fields, DeliveryError>)
        case laneFreed(rule: Int, lane: String, Cause)
        case checkGuards(device: Int)
    }

    public let ruleSet: RuleSet
    public var detail = Detail.normal
    /// False from a start until `ready`: the drivers are still connecting, and restored timers wait for them.
    public internal(set) var isReady = false

    var world: World
    var rules: [RuleState] = []
    var ruleIndex: [String: Int] = [:]
    var runs: [Int: Run] = [:]
    var messages: [Int: Outgoing] = [:]
    var listeners: [Topic: [Listener]] = [:]
    var timers = TimerQueue()
    var work: [Work] = []
    var effects = Effects()
    var changes = ChangeTracker()
    var lastID = 0
    /// Runs and messages up to this id are from before the last start or reload.
    var lastRestoredID = 0
    var lastOrigin = 0
    /// By the origins of their chains.
    var loops: [Int: Loop] = [:]
    /// Runs begun at this instant, so that their `pick`s differ.
    var draws = 0
    /// Schedules due before this steady time were missed: Latch was down, or the clock jumped over them.
    var resumed: Instant
    var retiredDevices: [Int] = []

    /// Starts a home, afresh or from where `saved` left off. Call `ready` once the drivers have connected.
    ///
    /// - Parameters:
    ///   - ruleSet: The home.
    ///   - saved: What an earlier engine stored, perhaps under other rules.
    ///   - wall: The wall clock.
    ///   - salt: Seeds `pick` in a home with nothing saved.
    public init(_ ruleSet: RuleSet, saved: SavedState = SavedState(), at wall: Instant, salt: Int = 0) {
        self.init(ruleSet, saved: saved, at: wall, salt: salt, replacing: nil, isLive: false)
    }

    /// Picks up at the very moment that `saved` was written, as if Latch had never stopped. For replays.
    public init(_ ruleSet: RuleSet, continuing saved: SavedState) {
        let clock = saved.entries["clock"] ?? .unknown
        let wall = Instant(milliseconds: Int64((clock["now"].integer ?? 0) &+ (clock["skew"].integer ?? 0)))
        self.init(ruleSet, saved: saved, at: wall, salt: 0, replacing: nil, isLive: true)
        assumeConnected()
    }

    /// The wall-clock time of the last input.
    public var now: Instant { world.wall }

    /// When `advance` next has something to do.
    public var nextWake: Instant? { timers.earliest.map(world.wall) }

    /// Replaces `spent` with the effects since the last call. Its buffers are reused, so a busy loop allocates none.
    public mutating func takeEffects(into spent: inout Effects) {
        spent.records.removeAll(keepingCapacity: spent.records.capacity <= 1024)
        spent.dispatches.removeAll(keepingCapacity: spent.dispatches.capacity <= 1024)
        swap(&effects, &spent)
    }

    /// Moves time on, firing in order what is due. Every other input does this first.
    public mutating func advance(to wall: Instant) {
        let target = max(world.now, world.steady(at: wall))
        while let (due, key) = timers.pop(dueBy: target) {
            // A timer that is a little late fires at its own time, so that waits add up exactly. After a real stall
            // it fires now, so that what follows it does not come in a burst.
            move(to: target - due <= .seconds(1) ? due : target)
            fire(key)
            finishWork()
        }
        move(to: target)
    }

    /// The drivers have connected, or have had their time: overdue timers fire, and conditions are looked at.
    public mutating func ready(at wall: Instant) {
        advance(to: wall)
        guard !isReady else { return }
        isReady = true
        record(.lifecycle(.ready))
        armEverything()
        assumeConnected()
    }

    /// Stops holding messages back for drivers that have not reported yet.
    public mutating func assumeConnected() {
        for index in world.devices.indices where world.devices[index].isConnecting {
            world.devices[index].isConnecting = false
            pump(index)
        }
        finishWork()
    }

    public mutating func receive(_ event: Event, at wall: Instant) {
        advance(to: wall)
        take(event)
        finishWork()
    }

    /// Reports how a dispatch went.
    public mutating func complete(_ id: Int, with result: Result<Fields, DeliveryError>, at wall: Instant) {
        advance(to: wall)
        completeAttempt(id, with: result)
        finishWork()
    }

    /// The wall clock was set. `wall` is what it reads now.
    public mutating func clockJumped(by length: Duration, at wall: Instant) {
        advance(to: wall - length)
        world.skew += length.milliseconds
        resumed = world.now
        changes.urgency.raise(to: .prompt)
        record(.clockJumped(by: length))
        for index in rules.indices { replanSchedules(of: index) }
        if isReady { armEverything() }
    }

    /// Swaps in edited rules. What is unchanged keeps its state; the runs of what changed go to their `finally`.
    /// Afterwards the whole state must be stored again.
    public mutating func reload(_ edited: RuleSet, at wall: Instant) {
        advance(to: wall)
        self = Engine(edited, saved: saved, at: world.wall, salt: world.salt, replacing: self, isLive: true)
    }

    /// Notes a clean stop in the journal. Nothing ends: runs and timers carry on at the next start.
    public mutating func stop(at wall: Instant) {
        advance(to: wall)
        record(.lifecycle(.stopped))
    }

    /// Sets every timer from the state, and fires those that are due.
    mutating func armEverything() {
        for index in world.devices.indices {
            armStaleness(of: index)
            armGuards(of: index)
        }
        for id in messages.keys { armExpiry(of: id) }
        for id in runs.keys { armRestoredRun(id) }
        for index in rules.indices { armRule(index) }
        advance(to: world.wall)
        for index in world.devices.indices { pump(index) }
        finishWork()
    }

    mutating func finishWork() {
        var next = 0
        while next < work.count {
            switch work[next] {
            case .derived(let event, let cause): takeDerived(event, cause: cause)
            case .notify(let news): announce(news)
            case .settle(let run, let message, let result): settle(run: run, message: message, result)
            case .laneFreed(let rule, let lane, let cause): laneFreed(lane, of: rule, cause: cause)
            case .checkGuards(let device): checkGuards(of: device)
            }
            next += 1
        }
        work.removeAll(keepingCapacity: work.capacity <= 256)
        if !retiredDevices.isEmpty { releaseRetiredDevices() }
    }

    mutating func record(_ kind: Record.Kind, rule: String? = nil, run: Int? = nil) {
        effects.records.append(Record(at: world.wall, kind, rule: rule, run: run))
    }

    mutating func nextID() -> Int {
        lastID += 1
        return lastID
    }

    mutating func newCause() -> Cause {
        lastOrigin += 1
        return Cause(origin: lastOrigin)
    }

    func scope(_ variables: Fields = [:], draw: Int = 0) -> EvaluationScope {
        EvaluationScope(world: world, variables: variables, draw: draw)
    }

    private mutating func move(to time: Instant) {
        guard time > world.now else { return }
        (world.now, draws) = (time, 0)
    }

    private mutating func fire(_ key: TimerKey) {
        switch key {
        case .staleness(let device): expireReadings(of: device)
        case .run(let id): wake(run: id)
        case .activeRule(let index), .rule(let index):
            switch rules[index].rule.kind {
            case .when(let clause): ringAlarms(of: index, clause)
            case .while(let clause): follow(index, clause, cause: newCause())
            }
        case .guards(let device): checkGuards(of: device)
        case .expiry(let id): expire(message: id)
        case .retry(let device): pump(device)
        }
    }
}
