import DriverKit
import Engine
import RuleLanguage
import Store

/// Decides when the engine's changes go to the store, and keeps them while the store cannot take them.
struct Committer {
    /// A change that sends nothing waits this long, in case another comes to share its commit.
    private static let promptDelay: Int64 = 10
    /// The most that a power cut loses of what rules did.
    private static let syncDelay: Int64 = 3000
    private static let retryDelay: Int64 = 1000
    /// Records are kept through a storage fault up to this size; the state is always kept whole.
    private static let backlogLimit = 4 << 20

    var writer: JournalWriter
    /// Why the last commit failed; nil while the store works.
    private(set) var fault: StoreError?
    private(set) var commits = 0
    private(set) var lostRecords = 0

    private var records = JSONWriter()
    private var lastRecorded: Instant?
    private var state = JSONWriter()
    /// When a commit is due, in `SystemClock.elapsed`; nil if there is nothing to store.
    var due: Int64? { fault == nil && syncDue != nil ? min(changesDue ?? .max, syncDue ?? .max) : changesDue }
    private var changesDue: Int64?
    /// When what has been committed, other than readings, must have reached the disk.
    private var syncDue: Int64?
    /// Readings that change no rule are stored at once in a quiet home, and every two seconds in a chatty one.
    private var readingAllowance = TokenBucket(capacity: 30, perSecond: 0.5)
    private var needsSnapshot = true
    private var needsSync = false

    init(_ writer: JournalWriter) { self.writer = writer }

    /// The state has been rebuilt, so changes are not enough.
    mutating func requireSnapshot() { needsSnapshot = true }

    mutating func add(_ batch: [Record]) {
        guard fault == nil || records.count < Self.backlogLimit else {
            lostRecords += batch.count
            return
        }
        batch.write(to: &records, after: records.isEmpty ? nil : lastRecorded)
        lastRecorded = batch.last?.at ?? lastRecorded
    }

    /// Brings `due` forward for what the engine has changed.
    mutating func plan(for urgency: Urgency) {
        guard fault == nil, urgency > .none || !records.isEmpty else { return }
        let now = SystemClock.elapsed
        if records.count > 1 << 18 {
            changesDue = now
        } else if urgency >= .prompt {
            changesDue = min(changesDue ?? .max, now + Self.promptDelay)
        } else if changesDue == nil {
            changesDue = max(readingAllowance.nextToken, now + Self.promptDelay)
        }
    }

    /// Stores everything so far. While the store is failing it tries only once a second.
    ///
    /// - Returns: Whether everything is stored.
    mutating func commit(_ engine: inout Engine) -> Bool {
        if fault != nil, let changesDue, SystemClock.elapsed < changesDue { return false }
        let (urgency, began) = (engine.urgency, SystemClock.elapsed)
        needsSync = needsSync || urgency == .synced || syncDue.map { $0 <= began } == true
        guard urgency > .none || !records.isEmpty || needsSnapshot || needsSync else { return true }
        if urgency < .prompt { _ = readingAllowance.take() }
        state.reset()
        do {
            if needsSnapshot || writer.wantsSnapshot(at: engine.now) {
                engine.writeSnapshot(to: &state)
                try writer.commit(
                    records: records.bytes, snapshot: state.bytes, at: engine.now, synced: needsSync,
                    keeping: needsSnapshot)
            } else {
                engine.writeChanges(to: &state)
                try writer.commit(records: records.bytes, changes: state.bytes, at: engine.now, synced: needsSync)
            }
        } catch {
            (fault, needsSnapshot, changesDue) = (error, true, SystemClock.elapsed + Self.retryDelay)
            return false
        }
        records.reset()
        syncDue = needsSync ? nil : syncDue ?? (urgency == .prompt ? began + Self.syncDelay : nil)
        (fault, needsSnapshot, needsSync, changesDue) = (nil, false, false, nil)
        commits += 1
        return true
    }
}
