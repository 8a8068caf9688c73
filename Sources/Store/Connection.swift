import CSQLite

/// A failure of the database. It never holds a bound value, as those may be private.
public struct StoreError: Error, Sendable, Equatable, CustomStringConvertible {
    public enum Kind: Sendable { case full, damaged, constraint, other }

    public let kind: Kind
    public let description: String

    public init(_ kind: Kind, _ description: String) { (self.kind, self.description) = (kind, description) }
}

public enum SQLValue: Sendable, ExpressibleByNilLiteral {
    case null
    case integer(Int64)
    case real(Double)
    case text(String)
    /// UTF-8, stored as text without being made a `String` first.
    case utf8([UInt8])

    public init(nilLiteral: ()) { self = .null }
    public init(_ value: Int?) { self = value.map { .integer(Int64($0)) } ?? .null }
    public init(_ value: String?) { self = value.map(SQLValue.text) ?? .null }
}

/// The current row of a query; valid only inside the closure that receives it.
public struct Row: ~Copyable {
    fileprivate let statement: OpaquePointer

    public func isNull(_ column: Int32) -> Bool { sqlite3_column_type(statement, column) == SQLITE_NULL }
    public func integer(_ column: Int32) -> Int64 { sqlite3_column_int64(statement, column) }
    public func real(_ column: Int32) -> Double { sqlite3_column_double(statement, column) }
    public func text(_ column: Int32) -> String { String(decoding: buffer(column), as: UTF8.self) }
    public func utf8(_ column: Int32) -> [UInt8] { Array(buffer(column)) }

    private func buffer(_ column: Int32) -> UnsafeBufferPointer<UInt8> {
        let start = sqlite3_column_text(statement, column)
        return UnsafeBufferPointer(start: start, count: start == nil ? 0 : Int(sqlite3_column_bytes(statement, column)))
    }
}

/// One SQLite connection, and the only code that calls SQLite. `Database` lends it to one thread at a time.
public final class Connection {
    private let handle: OpaquePointer
    private var statements: [String: OpaquePointer] = [:]

    init(path: String, readOnly: Bool) throws(StoreError) {
        var opened: OpaquePointer?
        let access = readOnly ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE
        let code = sqlite3_open_v2(path, &opened, access | SQLITE_OPEN_NOMUTEX, nil)
        guard code == SQLITE_OK, let opened else {
            sqlite3_close(opened)
            throw StoreError(.other, String(cString: sqlite3_errstr(code)))
        }
        handle = opened
        sqlite3_busy_timeout(handle, 5000)
    }

    deinit {
        for statement in statements.values { sqlite3_finalize(statement) }
        sqlite3_close(handle)
    }

    public var lastInsertedID: Int64 { sqlite3_last_insert_rowid(handle) }

    /// How many rows the last statement changed.
    public var changedRows: Int { Int(sqlite3_changes(handle)) }

    /// Runs any number of statements that take no parameters, without keeping them prepared.
    public func script(_ sql: String) throws(StoreError) { try check(sqlite3_exec(handle, sql, nil, nil, nil)) }

    /// Runs one statement. It stays prepared, so `sql` should be a constant.
    public func execute(_ sql: String, _ parameters: SQLValue...) throws(StoreError) {
        try step(sql, parameters) { _ in }
    }

    public func query<Element>(
        _ sql: String, _ parameters: SQLValue..., row read: (borrowing Row) -> Element
    ) throws(StoreError) -> [Element] {
        var rows: [Element] = []
        try step(sql, parameters) { rows.append(read($0)) }
        return rows
    }

    /// The first column of the first row, if there is one and it is not null.
    public func integer(_ sql: String, _ parameters: SQLValue...) throws(StoreError) -> Int64? {
        var found: Int64?
        try step(sql, parameters) { row in if found == nil, !row.isNull(0) { found = row.integer(0) } }
        return found
    }

    func transaction<Result>(_ begin: String, _ body: (Connection) throws -> Result) throws(StoreError) -> Result {
        try execute(begin)
        do {
            let result = try body(self)
            try execute("COMMIT")
            return result
        } catch {
            if sqlite3_get_autocommit(handle) == 0 { try? execute("ROLLBACK") }
            throw error as? StoreError ?? StoreError(.other, "\(error)")
        }
    }

    private func step(_ sql: String, _ parameters: [SQLValue], row: (borrowing Row) -> Void) throws(StoreError) {
        let statement = try prepared(sql)
        defer {
            sqlite3_reset(statement)
            sqlite3_clear_bindings(statement)
        }
        for (offset, parameter) in parameters.enumerated() { try check(bind(parameter, Int32(offset + 1), statement)) }
        while true {
            let code = sqlite3_step(statement)
            guard code == SQLITE_ROW else { return try check(code) }
            row(Row(statement: statement))
        }
    }

    private func prepared(_ sql: String) throws(StoreError) -> OpaquePointer {
        if let statement = statements[sql] { return statement }
        var statement: OpaquePointer?
        try check(sqlite3_prepare_v3(handle, sql, -1, UInt32(SQLITE_PREPARE_PERSISTENT), &statement, nil))
        guard let statement else { throw StoreError(.other, "the statement is empty") }
        statements[sql] = statement
        return statement
    }

    private func bind(_ value: SQLValue, _ index: Int32, _ statement: OpaquePointer) -> Int32 {
        func bindText(_ bytes: UnsafeRawBufferPointer) -> Int32 {
            // SQLITE_TRANSIENT, which is a macro that Swift does not import.
            let copy = unsafeBitCast(-1, to: sqlite3_destructor_type.self)
            guard let start = bytes.baseAddress else { return sqlite3_bind_text(statement, index, "", 0, copy) }
            let text = start.assumingMemoryBound(to: CChar.self)
            return sqlite3_bind_text64(statement, index, text, UInt64(bytes.count), copy, UInt8(SQLITE_UTF8))
        }
        switch value {
        case .null: return sqlite3_bind_null(statement, index)
        case .integer(let number): return sqlite3_bind_int64(statement, index, number)
        case .real(let number): return sqlite3_bind_double(statement, index, number)
        case .text(var text): return text.withUTF8 { bindText(UnsafeRawBufferPointer($0)) }
        case .utf8(let bytes): return bytes.withUnsafeBytes(bindText)
        }
    }

    private func check(_ code: Int32) throws(StoreError) {
        let kind: StoreError.Kind
        switch code & 0xFF {
        case SQLITE_OK, SQLITE_DONE: return
        case SQLITE_FULL: kind = .full
        case SQLITE_CORRUPT, SQLITE_NOTADB: kind = .damaged
        case SQLITE_CONSTRAINT: kind = .constraint
        default: kind = .other
        }
        throw StoreError(kind, String(cString: sqlite3_errmsg(handle)))
    }
}
