import Dispatch
import DriverKit
import Glibc
import RuleLanguage

/// The past of every numeric field, rolled up by the minute, the hour and the day.
///
/// Readings gather in memory and are written a quarter of an hour after the first of them, so SD cards see few writes
/// and an idle daemon makes none. A crash loses that much of the charts, and nothing that rules depend on.
public final class History: Sendable {
    public typealias Point = (at: Instant, rollUp: RollUp)

    private struct Minute {
        var start: Instant
        var rollUps: [StateReference: RollUp] = [:]
    }

    /// The roll-ups of one minute, hour or day, to be added to what the file has of it.
    private typealias Slice = (step: HistoryStep, number: Int, rollUps: [StateReference: RollUp])

    private struct Pending {
        var minutes: [Minute] = []
        /// What a failed write left.
        var unwritten: [Slice] = []
        var rows = 0
        var timer: (any DispatchSourceTimer)?
        var zone = Zone.utc
        var retention = Retention()
    }

    /// So many roll-ups in memory are written without waiting. Past four times as many, which only a failing disk
    /// brings about, readings are left out.
    static let batchRows = 10_000
    /// Rules cannot commit during a transaction, so one ends once it has this many rows.
    private static let transactionRows = 1000

    private let database: Database
    private let delay: Duration
    private let onFailure: @Sendable (StoreError) -> Void
    private let pending = Locked(Pending())
    /// Held while roll-ups move from memory to the file, so that a reader counts each exactly once.
    private let moving = Locked(())
    private let queue = DispatchQueue(label: "history", qos: .utility)

    public init(
        database: Database, delay: Duration = .seconds(900), onFailure: @escaping @Sendable (StoreError) -> Void
    ) {
        (self.database, self.delay, self.onFailure) = (database, delay, onFailure)
    }

    public func configure(zone: Zone, retention: Retention) {
        pending.withLock { ($0.zone, $0.retention) = (zone, retention) }
    }

    /// Takes a reading. It never waits for the disk.
    public func record(_ reading: Double, of series: StateReference, at now: Instant) {
        // Larger readings could add up to infinity.
        guard abs(reading) < 1e290 else { return }
        let start = Instant(milliseconds: now.milliseconds - now.milliseconds % 60_000)
        pending.withLock { pending in
            guard pending.rows < 4 * Self.batchRows else { return }
            if pending.minutes.last?.start != start { pending.minutes.append(Minute(start: start)) }
            let last = pending.minutes.count - 1
            guard pending.minutes[last].rollUps[series]?.add(RollUp(reading)) == nil else { return }
            pending.minutes[last].rollUps[series] = RollUp(reading)
            pending.rows += 1
            if pending.timer == nil { pending.timer = makeTimer() }
            if pending.rows == Self.batchRows { pending.timer?.schedule(deadline: .now()) }
        }
    }

    /// The roll-ups that overlap a span of time, oldest first. One with no readings is left out.
    public func points(of series: StateReference, step: HistoryStep, since: Instant, until: Instant) throws -> [Point] {
        try moving.withLock { _ in
            let (zone, waiting) = pending.withLock { pending in
                let recent = pending.minutes.map { (step.number(of: $0.start, in: pending.zone), $0.rollUps[series]) }
                let left = pending.unwritten.filter { $0.step == step }.map { ($0.number, $0.rollUps[series]) }
                return (pending.zone, recent + left)
            }
            let (first, last) = (step.number(of: since, in: zone), step.number(of: until, in: zone))
            var found = try database.read { try HistoryTable(connection: $0).read(series, step, first, last) }
            for case (let number, let rollUp?) in waiting where number >= first && number <= last {
                if found[number]?.add(rollUp) == nil { found[number] = rollUp }
            }
            return found.sorted { $0.key < $1.key }.map { (step.start(of: $0.key, in: zone), $0.value) }
        }
    }

    /// Writes what has gathered, and removes what is older than the retention. After a failure it is tried again.
    public func flush() {
        moving.withLock { _ in
            let taken = pending.withLock { pending in
                pending.timer.take()?.cancel()
                defer { (pending.minutes, pending.unwritten, pending.rows) = ([], [], 0) }
                return pending
            }
            var slices = (taken.unwritten + HistoryStep.allCases.flatMap { Self.gather(taken, by: $0) })[...]
            do throws(StoreError) {
                while !slices.isEmpty {
                    slices = try write(slices, of: taken)
                    // The lock is not fair: without a pause, a waiting commit would not get its turn.
                    if !slices.isEmpty { usleep(2000) }
                }
            } catch {
                pending.withLock { pending in
                    pending.unwritten = Array(slices)
                    pending.rows += slices.reduce(0) { $0 + $1.rollUps.count }
                    if pending.timer == nil { pending.timer = makeTimer() }
                }
                onFailure(error)
            }
        }
    }

    /// Writes the first slices in one transaction, and returns the rest. The last transaction also prunes.
    private func write(_ slices: ArraySlice<Slice>, of taken: Pending) throws(StoreError) -> ArraySlice<Slice> {
        try database.write { connection in
            let table = HistoryTable(connection: connection)
            var (rest, rows) = (slices, 0)
            while rows < Self.transactionRows, let slice = rest.popFirst() {
                try table.add(slice.rollUps, slice.step, number: slice.number)
                rows += slice.rollUps.count
            }
            guard rest.isEmpty, let latest = taken.minutes.last?.start else { return rest }
            for step in HistoryStep.allCases {
                try table.prune(step, before: step.number(of: latest - step.kept(by: taken.retention), in: taken.zone))
            }
            return rest
        }
    }

    private static func gather(_ taken: Pending, by step: HistoryStep) -> [Slice] {
        var gathered: [Int: [StateReference: RollUp]] = [:]
        for minute in taken.minutes {
            let number = step.number(of: minute.start, in: taken.zone)
            gathered[number] = minute.rollUps.merging(gathered[number] ?? [:]) { new, old in
                var sum = old
                sum.add(new)
                return sum
            }
        }
        return gathered.sorted { $0.key < $1.key }.map { (step, $0.key, $0.value) }
    }

    private func makeTimer() -> any DispatchSourceTimer {
        let timer = DispatchSource.makeTimerSource(queue: queue)
        timer.setEventHandler { [weak self] in self?.flush() }
        timer.schedule(deadline: .now() + delay.seconds)
        timer.activate()
        return timer
    }
}
