import DriverKit
import Engine

/// Reads the journal a little at a time, so that no reader holds the database for long or much of it in memory.
public struct JournalReader: Sendable {
    /// A record, and the position after which the next one comes.
    public typealias Entry = (position: Int64, record: Record)

    private let database: Database

    public init(_ database: Database) { self.database = database }

    /// The position of the last record so far.
    public func end() throws(StoreError) -> Int64 {
        try database.read { try $0.integer("SELECT max(id) FROM journal") ?? 0 }
    }

    /// A position after which come all records from `time` on, and perhaps a few before.
    public func position(at time: Instant) throws(StoreError) -> Int64 {
        try database.read { try Self.position(at: time, $0) }
    }

    /// The next records after a position; none at the end.
    public func entries(after position: Int64) throws(StoreError) -> [Entry] {
        let rows = try database.read { connection -> [(Int64, [UInt8])] in
            guard let first = try connection.integer("SELECT min(id) FROM journal WHERE id > ?", .integer(position))
            else { return [] }
            return try connection.query(
                "SELECT id, records FROM journal WHERE id BETWEEN ?1 AND ?1 + 65536 ORDER BY id", .integer(first)
            ) { ($0.integer(0), $0.utf8(1)) }
        }
        let entries = rows.flatMap(Self.entries).filter { $0.position > position }
        // Rows that hold nothing this version understands are no reason to stop.
        guard entries.isEmpty, let last = rows.last?.0 else { return entries }
        return try self.entries(after: last)
    }

    /// Every record after a position, one at each call.
    public func records(after start: Int64) -> () throws -> Record? {
        var (position, batch) = (start, ArraySlice<Entry>())
        return {
            if batch.isEmpty { batch = try entries(after: position)[...] }
            guard let entry = batch.popFirst() else { return nil }
            position = entry.position
            return entry.record
        }
    }

    /// The last snapshot at or before `time`, or else the oldest, and the position that it was taken at.
    public func snapshot(near time: Instant) throws(StoreError) -> (state: SavedState, at: Instant, position: Int64)? {
        let rows = try database.read { connection in
            let before = try connection.integer(
                "SELECT max(id) FROM snapshots WHERE at <= ?", .integer(time.milliseconds))
            guard let id = try before ?? connection.integer("SELECT min(id) FROM snapshots") else {
                return [([UInt8], Int64, Int64)]()
            }
            return try connection.query("SELECT state, at, journal_id FROM snapshots WHERE id = ?", .integer(id)) {
                ($0.utf8(0), $0.integer(1), $0.integer(2))
            }
        }
        guard let (state, at, position) = rows.first else { return nil }
        return (try SavedState(stored: [state]), Instant(milliseconds: at), position)
    }

    /// A rule's last `limit` records, oldest first. If near misses crowd out its last run, that run comes before them.
    public func recent(of rule: String, limit: Int) throws(StoreError) -> [Record] {
        let marker = "\"rule\":" + Value.text(rule).json
        var entries = try search(marker, before: .max, limit: limit) { $0.rule == rule }
        func isFiring(_ record: Record) -> Bool { if case .fired = record.kind { record.rule == rule } else { false } }
        if entries.count == limit, let oldest = entries.first, !entries.contains(where: { isFiring($0.record) }),
            let run = try search("\"kind\":\"fired\"," + marker, before: oldest.position, limit: 1, where: isFiring)
                .first?.record.run
        {
            entries =
                try search("\(marker),\"run\":\(run),", before: oldest.position, limit: limit, stoppingAt: isFiring) {
                    $0.run == run
                } + entries
        }
        return entries.map(\.record).withArgumentsRestored
    }

    /// Walks back through the rows that contain `marker`.
    private func search(
        _ marker: String, before limitPosition: Int64, limit: Int,
        stoppingAt isFirst: (Record) -> Bool = { _ in false },
        where isWanted: (Record) -> Bool
    ) throws(StoreError) -> [Entry] {
        var found: [Entry] = []
        let (bottom, newest) = try database.read { connection in
            let holder = try connection.integer("SELECT min(id) FROM journal WHERE id >= ?", .integer(limitPosition))
            return (
                try connection.integer("SELECT min(id) FROM journal") ?? 0,
                try holder ?? connection.integer("SELECT max(id) FROM journal") ?? -1
            )
        }
        var top = newest
        while top >= bottom {
            let floor = top - (4 << 20)
            let rows = try database.read {
                try $0.query(
                    "SELECT id, records FROM journal WHERE id > ? AND id <= ? AND instr(CAST(records AS BLOB), CAST(? AS BLOB)) ORDER BY id DESC LIMIT 16",
                    .integer(floor), .integer(top), .text(marker)
                ) { ($0.integer(0), $0.utf8(1)) }
            }
            for row in rows {
                for entry in Self.entries(row).reversed() where entry.position < limitPosition && isWanted(entry.record)
                {
                    found.append(entry)
                    if found.count == limit || isFirst(entry.record) { return found.reversed() }
                }
            }
            top = rows.count == 16 ? rows[15].0 - 1 : floor
        }
        return found.reversed()
    }

    /// Halves the range of ids, since times rise with them and an index would cost a page at every commit.
    static func position(at time: Instant, _ connection: Connection) throws(StoreError) -> Int64 {
        var (low, high) = (Int64(0), try connection.integer("SELECT max(id) FROM journal") ?? 0)
        while low < high {
            let middle = low + (high - low + 1) / 2
            let at = try connection.integer(
                "SELECT at FROM journal WHERE id <= ? ORDER BY id DESC LIMIT 1", .integer(middle))
            if at.map({ $0 < time.milliseconds }) != false { low = middle } else { high = middle - 1 }
        }
        return try connection.integer("SELECT max(id) FROM journal WHERE id <= ?", .integer(low)) ?? 0
    }

    private static func entries(_ row: (id: Int64, text: [UInt8])) -> [Entry] {
        var time: Instant?
        return row.text.split(separator: UInt8(ascii: "\n")).compactMap { line in
            guard let value = try? Value(trustedJSON: Array(line)), let record = Record(saved: value, after: time)
            else { return nil }
            time = record.at
            return (row.id - Int64(row.text.count - line.endIndex - 1), record)
        }
    }
}
