import DriverKit
import Glibc

/// A data folder's SQLite file: one connection for writing, and one for reads, which never hold up a write.
public final class Database: Sendable {
    public let path: String
    private let writer: Locked<Connection?>
    private let reader = Locked<Connection?>(nil)

    /// Opens the file, creating and migrating it as needed. A damaged, foreign or newer file is left as it is.
    public convenience init(path: String) throws(StoreError) {
        try self.init(path: path, migrations: Schema.migrations)
    }

    init(path: String, migrations: [String]) throws(StoreError) {
        self.path = path
        if Self.size(of: path) > 0 {
            // A read-only connection cannot change the file, not even by a checkpoint when it closes.
            let inspector = try Connection(path: path, readOnly: true)
            try Schema.checkVersion(inspector, known: migrations.count)
            try Schema.checkIntegrity(inspector, bytes: Self.size(of: path))
        } else if Self.size(of: path + "-wal") > 0 {
            throw StoreError(.damaged, "the file is empty or missing, but its write-ahead log is not")
        } else {
            try Self.createPrivately(path)
        }
        let connection = try Connection(path: path, readOnly: false)
        try connection.script(Schema.settings)
        try Schema.migrate(connection, through: migrations)
        writer = Locked(connection)
    }

    /// Opens an existing file without the means to change it; safe while a daemon uses it.
    public init(reading path: String) throws(StoreError) {
        self.path = path
        writer = Locked(nil)
        try read { try Schema.checkVersion($0, known: Schema.migrations.count) }
    }

    /// Runs `body` in one transaction. It survives `kill -9`; with `synced`, a power cut too.
    @discardableResult
    public func write<Result>(synced: Bool = false, _ body: (Connection) throws -> Result) throws(StoreError) -> Result
    {
        try writer.withLock { connection throws(StoreError) in
            guard let connection else { throw StoreError(.other, "the database is not open for writing") }
            if synced { try connection.script("PRAGMA synchronous = FULL") }
            defer { if synced { try? connection.script("PRAGMA synchronous = NORMAL") } }
            return try connection.transaction("BEGIN IMMEDIATE", body)
        }
    }

    /// Runs `body` on one consistent view of what has been committed.
    public func read<Result>(_ body: (Connection) throws -> Result) throws(StoreError) -> Result {
        try withReader { connection throws(StoreError) in try connection.transaction("BEGIN", body) }
    }

    /// Writes a consistent copy to a new file that only its owner can read.
    public func backUp(to destination: String) throws(StoreError) {
        try Self.createPrivately(destination, exclusively: true)
        do {
            try withReader { connection throws(StoreError) in
                try connection.execute("VACUUM INTO ?", .text(destination))
            }
            let descriptor = open(destination, O_RDONLY | O_CLOEXEC)
            defer { Glibc.close(descriptor) }
            guard fsync(descriptor) == 0 else { throw StoreError(.other, String(cString: strerror(errno))) }
        } catch {
            unlink(destination)
            throw error as? StoreError ?? StoreError(.other, "\(error)")
        }
    }

    /// Moves the write-ahead log into the file and closes it. Later writes fail.
    public func close() {
        reader.withLock { $0 = nil }
        writer.withLock { $0 = nil }
    }

    private func withReader<Result>(_ body: (Connection) throws(StoreError) -> Result) throws(StoreError) -> Result {
        try reader.withLock { slot throws(StoreError) in
            if let slot { return try body(slot) }
            let connection = try Connection(path: path, readOnly: true)
            try connection.script("PRAGMA cache_size = -256")
            slot = connection
            return try body(connection)
        }
    }

    private static func size(of path: String) -> Int {
        var status = stat()
        return stat(path, &status) == 0 ? Int(status.st_size) : 0
    }

    /// SQLite gives its other files the mode of this one.
    private static func createPrivately(_ path: String, exclusively: Bool = false) throws(StoreError) {
        let descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (exclusively ? O_EXCL : 0), 0o600)
        guard descriptor >= 0 else {
            throw StoreError(errno == ENOSPC ? .full : .other, String(cString: strerror(errno)))
        }
        Glibc.close(descriptor)
    }
}
