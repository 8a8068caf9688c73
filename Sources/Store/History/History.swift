import Dispatch
import DriverKit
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

    private struct Pending {
        var minutes: [Minute] = []
        var rows = 0
        var timer: (any DispatchSourceTimer)?
        var zone = Zone.utc
        var retention = Retention()
    }

    /// So many roll-ups in memory are written without waiting. Past four times as many, which only a failing disk
    /// brings about, readings are left out.
    static let batchRows = 10_000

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
            let (zone, unwritten) = pending.withLock { pending in
                (
                    pending.zone,
                    pending.minutes.compactMap { minute in minute.rollUps[series].map { (minute.start, $0) } }
                )
            }
            let (first, last) = (step.number(of: since, in: zone), step.number(of: until, in: zone))
            var found = try database.read { try HistoryTable(connection: $0).read(series, step, first, last) }
            for (start, rollUp) in unwritten {
                let number = step.number(of: start, in: zone)
                if number >= first, number <= last, found[number]?.add(rollUp) == nil { found[number] = rollUp }
            }
            return found.sorted { $0.key < $1.key }.map { (step.start(of: $0.key, in: zone), $0.value) }
        }
    }

    /// Writes what has gathered, and removes what is older than the retention. After a failure it is tried again.
    public func flush() {
        moving.withLock { _ in
            let taken = pending.withLock { pending in
                pending.timer.take()?.cancel()
                defer { (pending.minutes, pending.rows) = ([], 0) }
                return pending
            }
            guard let latest = taken.minutes.last?.start else { return }
            do throws(StoreError) {
                try database.write { connection in
                    let table = HistoryTable(connection: connection)
                    for step in HistoryStep.allCases {
                        try table.add(Self.gather(taken, by: step), step)
                        try table.prune(
                            step, before: step.number(of: latest - step.kept(by: taken.retention), in: taken.zone))
                    }
                }
            } catch {
                pending.withLock { pending in
                    pending.minutes.insert(contentsOf: taken.minutes, at: 0)
                    pending.rows += taken.rows
                    if pending.timer == nil { pending.timer = makeTimer() }
                }
                onFailure(error)
            }
        }
    }

    private static func gather(_ taken: Pending, by step: HistoryStep) -> [Int: [StateReference: RollUp]] {
        var gathered: [Int: [StateReference: RollUp]] = [:]
        for minute in taken.minutes {
            gathered[step.number(of: minute.start, in: taken.zone), default: [:]].merge(minute.rollUps) { old, new in
                var sum = old
                sum.add(new)
                return sum
            }
        }
        return gathered
    }

    private func makeTimer() -> any DispatchSourceTimer {
        let timer = DispatchSource.makeTimerSource(queue: queue)
        timer.setEventHandler { [weak self] in self?.flush() }
        timer.schedule(deadline: .now() + delay.seconds)
        timer.activate()
        return timer
    }
}
