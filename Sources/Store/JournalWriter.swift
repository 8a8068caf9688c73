import DriverKit
import Engine
import RuleLanguage

/// Stores each commit: its records, and what it changed in the engine's state.
///
/// A commit appends two rows and rewrites none, which is cheap and gentle on flash memory. Now and then a snapshot
/// takes the place of the changes so far; about one an hour is kept, for replays to start from.
public struct JournalWriter {
    public var retention: Retention

    private let database: Database
    /// A row's id is the count of bytes stored up to its end, so that pruning by size is a range of ids.
    private var position: Int64
    private var lastKept: (at: Instant, position: Int64)?
    private var snapshotBytes = 0
    private var bytesSinceSnapshot = 0

    /// Roughly what SQLite adds to a row.
    private static let rowOverhead: Int64 = 64
    /// The most that one commit prunes, so that it never takes long.
    private static let pruneLimit: Int64 = 16 << 20

    public init(_ database: Database, retention: Retention) throws(StoreError) {
        (self.database, self.retention) = (database, retention)
        position = try database.write {
            max(
                try $0.integer("SELECT max(id) FROM journal") ?? 0,
                try $0.integer("SELECT max(journal_id) FROM snapshots") ?? 0)
        }
    }

    /// The engine's state as of the last commit.
    public func loadState() throws(StoreError) -> SavedState {
        let texts = try database.write { connection in
            try connection.query("SELECT state FROM snapshots ORDER BY id DESC LIMIT 1") { $0.utf8(0) }
                + connection.query("SELECT state FROM changes ORDER BY id") { $0.utf8(0) }
        }
        return try SavedState(stored: texts)
    }

    /// Whether the next commit should carry a snapshot in place of changes.
    public func wantsSnapshot(at now: Instant) -> Bool {
        isTimeToKeep(at: now) || bytesSinceSnapshot > max(1 << 20, 16 * snapshotBytes)
    }

    public mutating func commit(records: [UInt8], changes: [UInt8], at now: Instant, synced: Bool) throws(StoreError) {
        position = try database.write(synced: synced) { connection in
            try connection.execute("INSERT INTO changes (state) VALUES (?)", .utf8(changes))
            return try append(records, at: now, connection)
        }
        bytesSinceSnapshot += records.count + changes.count
    }

    /// - Parameters:
    ///   - records: JSON Lines.
    ///   - snapshot: The whole state after them.
    ///   - now: The wall clock.
    ///   - synced: Whether it must survive a power cut.
    ///   - keeping: Whether replays may start here even if the last kept snapshot is recent, as after a reload.
    public mutating func commit(records: [UInt8], snapshot: [UInt8], at now: Instant, synced: Bool, keeping: Bool)
        throws(StoreError)
    {
        let isKept = keeping || isTimeToKeep(at: now)
        let end = try database.write(synced: synced) { connection in
            try connection.execute("DELETE FROM changes")
            try connection.execute("DELETE FROM snapshots WHERE id = (SELECT max(id) FROM snapshots) AND NOT is_kept")
            try prune(at: now, connection)
            let end = try append(records, at: now, connection)
            try connection.execute(
                "INSERT INTO snapshots (at, journal_id, is_kept, state) VALUES (?, ?, ?, ?)",
                .integer(now.milliseconds),
                .integer(end), .integer(isKept ? 1 : 0), .utf8(snapshot))
            return end
        }
        position = end + (isKept ? Int64(snapshot.count) : 0)
        if isKept { lastKept = (now, position) }
        (snapshotBytes, bytesSinceSnapshot) = (snapshot.count, 0)
    }

    private var byteLimit: Int64 { Int64(retention.journalMegabytes) << 20 }

    private func isTimeToKeep(at now: Instant) -> Bool {
        guard let lastKept else { return true }
        return abs((now - lastKept.at).milliseconds) >= 3_600_000 || position - lastKept.position > byteLimit / 16
    }

    private func append(_ records: [UInt8], at now: Instant, _ connection: Connection) throws(StoreError) -> Int64 {
        guard !records.isEmpty else { return position }
        let end = position + Int64(records.count) + Self.rowOverhead
        try connection.execute(
            "INSERT INTO journal VALUES (?, ?, ?)", .integer(end), .integer(now.milliseconds), .utf8(records))
        return end
    }

    private func prune(at now: Instant, _ connection: Connection) throws(StoreError) {
        guard let first = try connection.integer("SELECT min(id) FROM journal") else { return }
        let expired = try JournalReader.position(at: now - retention.journal, connection)
        let cut = min(max(expired, position - byteLimit), first + max(Self.pruneLimit, 2 * Int64(bytesSinceSnapshot)))
        guard cut >= first else { return }
        guard let last = try connection.integer("SELECT max(id) FROM journal WHERE id <= ?", .integer(cut)) else {
            return
        }
        try connection.execute("DELETE FROM journal WHERE id <= ?", .integer(last))
        try connection.execute("DELETE FROM snapshots WHERE journal_id < ?", .integer(last))
    }
}

extension SavedState {
    init(stored texts: [[UInt8]]) throws(StoreError) {
        self.init()
        do {
            for text in texts { try apply(text) }
        } catch {
            throw StoreError(.damaged, "its saved state cannot be read (\(error))")
        }
    }
}
