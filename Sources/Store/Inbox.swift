import Dispatch
import DriverKit

/// The dashboard's notifications: the newest thousand within the retention, shared by everyone and cleared by each
/// person for themselves.
public final class Inbox: Sendable {
    public struct Entry: Sendable, Equatable {
        public let id: Int
        public let at: Instant
        public let device: String
        public let text: String
    }

    public static let capacity = 1000
    /// A longer text is cut.
    public static let longestText = 1000

    private let database: Database
    private let onStored: @Sendable (StoreError?) -> Void
    private let pending = Locked<[Entry]>([])
    private let retention = Locked(Duration.longest)
    private let queue = DispatchQueue(label: "inbox", qos: .utility)

    /// - Parameter onStored: Called after each write of new entries, with its failure if it had one.
    public init(database: Database, onStored: @escaping @Sendable (StoreError?) -> Void) {
        (self.database, self.onStored) = (database, onStored)
    }

    public func keep(for length: Duration) { retention.withLock { $0 = length } }

    /// Never waits for the disk; a burst becomes one write.
    public func add(_ text: String, from device: String, at now: Instant) {
        let entry = Entry(id: 0, at: now, device: device, text: String(text.unicodeScalars.prefix(Self.longestText)))
        pending.withLock { pending in
            if pending.isEmpty { queue.asyncAfter(deadline: .now() + 0.2) { self.store() } }
            if pending.count == 2 * Self.capacity { pending.removeFirst(Self.capacity) }
            pending.append(entry)
        }
    }

    /// Returns once everything that was added has been written.
    public func flush() { queue.sync { store() } }

    /// What `reader` has not cleared, newest first.
    public func entries(for reader: String, at now: Instant) throws -> [Entry] {
        try database.read { connection in
            try connection.query(
                """
                SELECT id, at, device, text FROM inbox
                WHERE id > coalesce((SELECT through FROM inbox_cleared WHERE reader = ?), 0) AND at >= ?
                ORDER BY id DESC
                """, .text(reader), .integer((now - retention.value).milliseconds)
            ) {
                Entry(
                    id: Int($0.integer(0)), at: Instant(milliseconds: $0.integer(1)), device: $0.text(2),
                    text: $0.text(3))
            }
        }
    }

    /// Hides the entries up to and including the id `through` from `reader`.
    public func clear(for reader: String, through: Int) throws {
        try database.write { connection in
            try connection.execute(
                """
                INSERT INTO inbox_cleared (reader, through) VALUES (?, min(?, coalesce((SELECT max(id) FROM inbox), 0)))
                ON CONFLICT DO UPDATE SET through = max(through, excluded.through)
                """, .text(reader), SQLValue(through))
        }
    }

    private func store() {
        let entries = pending.withLock { pending in
            defer { pending = [] }
            return pending
        }
        guard let latest = entries.last?.at else { return }
        do {
            try database.write { connection in
                for entry in entries {
                    try connection.execute(
                        "INSERT INTO inbox (at, device, text) VALUES (?, ?, ?)", .integer(entry.at.milliseconds),
                        .text(entry.device), .text(entry.text))
                }
                try connection.execute(
                    "DELETE FROM inbox WHERE id <= ? OR at < ?",
                    .integer(connection.lastInsertedID - Int64(Self.capacity)),
                    .integer((latest - retention.value).milliseconds))
            }
            onStored(nil)
        } catch {
            onStored(error)
        }
    }
}
