import DriverKit
import Engine
import RuleLanguage
import TestSupport
import Testing

@testable import Store

@Suite struct DatabaseTests {
    private let folder: TemporaryFolder
    private var path: String { folder.path + "/latch.db" }

    init() throws { folder = try TemporaryFolder() }

    private func version(_ database: Database) throws -> Int64? {
        try database.read { try $0.integer("PRAGMA user_version") }
    }

    @Test func anOlderFileIsMigratedWithItsData() throws {
        let steps = ["CREATE TABLE a (x); INSERT INTO a VALUES (7)", "ALTER TABLE a ADD y DEFAULT 1"]
        try Database(path: path, migrations: [steps[0]]).close()
        let database = try Database(path: path, migrations: steps)
        #expect(try database.read { try $0.integer("SELECT x + y FROM a") } == 8)
        #expect(try version(database) == 2)
    }

    @Test func aFailedMigrationLeavesTheOldVersionWhole() throws {
        let first = "CREATE TABLE a (x)"
        try Database(path: path, migrations: [first]).close()
        #expect(throws: StoreError.self) { try Database(path: path, migrations: [first, "DROP TABLE a", "NONSENSE"]) }
        let database = try Database(path: path, migrations: [first])
        #expect(try database.read { try $0.integer("SELECT count(*) FROM a") } == 0)
    }

    @Test func aLogWithoutItsDatabaseIsNotStartedAfresh() throws {
        try folder.write("latch.db-wal", "what is left")
        #expect(#expect(throws: StoreError.self) { try Database(path: path) }?.kind == .damaged)
    }

    @Test func aFullDatabaseSaysSoAndKeepsWhatItHad() throws {
        let database = try Database(path: path)
        let data = DriverData(database, driver: "test")
        try data.set("kept", for: "a")
        try database.write { try $0.script("PRAGMA max_page_count = 1") }
        #expect(
            #expect(throws: StoreError.self) { try data.set(.text(String(repeating: "x", count: 100_000)), for: "a") }?
                .kind == .full)
        #expect(try data.value(for: "a") == "kept")
    }

    /// Commits one record a minute, as the daemon would, and gives the times of those that are left.
    private func journal(minutes: Int, size: Int, retention: Retention) throws -> (
        reader: JournalReader, minutes: [Int]
    ) {
        let database = try Database(path: path)
        var writer = try JournalWriter(database, retention: retention)
        for minute in 0..<minutes {
            let now = Instant(milliseconds: Int64(minute) * 60_000)
            var json = JSONWriter()
            Record(
                at: now, minute == 3 ? .fired("once") : .note(String(repeating: "x", count: size)), rule: "R",
                run: minute
            ).write(to: &json)
            json.endLine()
            let state = Array("[\"clock\",{\"now\":\(now.milliseconds)}]\n".utf8)
            if writer.wantsSnapshot(at: now) {
                try writer.commit(records: json.bytes, snapshot: state, at: now, synced: false, keeping: false)
            } else {
                try writer.commit(records: json.bytes, changes: state, at: now, synced: false)
            }
        }
        let reader = JournalReader(database)
        let next = reader.records(after: 0)
        var left: [Int] = []
        while let record = try next() { left.append(Int(record.at.milliseconds / 60_000)) }
        return (reader, left)
    }

    @Test func theJournalIsBoundedByAgeAndAReplayCanStartInWhatIsLeft() throws {
        var retention = Retention()
        retention.journal = .seconds(2 * 3600)
        let (reader, minutes) = try journal(minutes: 601, size: 10, retention: retention)
        #expect(minutes == Array(480...600))
        let oldest = try #require(try reader.snapshot(near: Instant(milliseconds: 0)))
        #expect(try reader.entries(after: oldest.position).first?.record.at == oldest.at + .seconds(60))
    }

    @Test func theJournalIsBoundedBySize() throws {
        var retention = Retention()
        retention.journalMegabytes = 1
        let (reader, minutes) = try journal(minutes: 500, size: 10_000, retention: retention)
        #expect((90...115).contains(minutes.count) && minutes.last == 499)
        #expect(try reader.end() > 5_000_000)
        #expect(try Database(reading: path).read { try $0.integer("PRAGMA page_count") ?? 0 } * 2048 < 1_400_000)
    }

    @Test func aRulesLastRunIsShownHoweverManyNearMissesFollow() throws {
        let recent = try journal(minutes: 50, size: 10, retention: Retention()).reader.recent(of: "R", limit: 3)
        #expect(recent.map(\.run) == [3, 47, 48, 49])
    }
}
