import CSystem
import DriverKit
import Glibc
import Store

/// The folder that one daemon keeps everything in, held against a second daemon for as long as this lives.
public final class DataFolder: Sendable {
    /// How to reach the daemon's API.
    public struct Contact: Sendable {
        public let url: String
        /// With HTTPS, the file of the certificate that it presents.
        public let certificate: String?

        public init(url: String, certificate: String?) { (self.url, self.certificate) = (url, certificate) }
    }

    public let path: String
    public let database: Database
    private let lock: Int32

    public init(path: String) throws(SetupError) {
        self.path = path
        let unwritable = "choose another with --data, or mend its permissions"
        do {
            try makeFolders(path, mode: 0o700)
        } catch {
            throw SetupError("cannot create the data folder \(path): \(error)", remedy: unwritable)
        }
        let lock = open(path + "/lock", O_RDWR | O_CREAT | O_CLOEXEC, 0o600)
        guard lock >= 0 else {
            throw SetupError("cannot write in the data folder \(path): \(SystemError())", remedy: unwritable)
        }
        guard lock_file(lock) == 0 else {
            close(lock)
            throw SetupError(
                "another Latch is already running on the data folder \(path)",
                remedy: "stop it, or choose another with --data")
        }
        do {
            database = try Database(path: Self.databasePath(in: path))
        } catch {
            close(lock)
            throw Self.explain(error, in: path)
        }
        self.lock = lock
        publish(nil)
    }

    deinit { close(lock) }

    /// Tells commands where the daemon listens. The file is overwritten in place, which a full disk allows.
    public func publish(_ contact: Contact?) {
        let line = Value.map(["url": Value(contact?.url), "certificate": Value(contact?.certificate)]).jsonBytes
        lseek(lock, 0, SEEK_SET)
        try? writeAll(line, to: lock)
        ftruncate(lock, line.count)
    }

    /// Nil unless a daemon holds the folder now: what a dead one left could lead to another program.
    public static func contact(in path: String) throws -> Contact? {
        let lock = open(path + "/lock", O_RDONLY | O_CLOEXEC)
        guard lock >= 0 else { if errno == ENOENT { return nil } else { throw SystemError() } }
        defer { close(lock) }
        guard is_file_locked(lock), let line = try? Value(json: readFile(path + "/lock", limit: 8192)) else {
            return nil
        }
        return line["url"].text.map { Contact(url: $0, certificate: line["certificate"].text) }
    }

    /// The folder's database, for a command to read while a daemon may be writing it.
    public static func openForReading(_ path: String) throws(SetupError) -> Database {
        guard access(databasePath(in: path), R_OK) == 0 else {
            throw SetupError(
                "cannot read \(databasePath(in: path)): \(SystemError())",
                remedy: "name the daemon's data folder with --data")
        }
        do {
            return try Database(reading: databasePath(in: path))
        } catch {
            throw explain(error, in: path)
        }
    }

    private static func databasePath(in folder: String) -> String { folder + "/latch.db" }

    static func explain(_ error: StoreError, in folder: String) -> SetupError {
        let file = databasePath(in: folder)
        switch error.kind {
        case .damaged:
            return SetupError(
                "the database \(file) is damaged (\(error)) and has been left as it is",
                remedy: "restore a backup, or move latch.db* away to start afresh")
        case .full: return SetupError("cannot write \(file): the disk is full", remedy: "free some space")
        case .constraint, .other:
            return SetupError("cannot use \(file): \(error)", remedy: "mend that, or choose another folder with --data")
        }
    }
}
