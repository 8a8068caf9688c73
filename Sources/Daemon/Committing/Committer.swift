import DriverKit
import Engine
import Store

/// Decides when the engine's changes go to the store, and keeps them while the store cannot take them.
///
/// It writes nothing itself. `begin` gives a `Commit` for the `StoreThread`, and `finish` takes the result.
struct Committer {
    /// Names a commit that someone waits for.
    struct Ticket {
        fileprivate let number: Int
    }

    private enum State {
        /// Goes to `writing` when a commit is due.
        case idle
        /// Goes to `idle`, or to `failing`.
        case writing
        /// Goes to `retrying` when it is time.
        case failing(StoreError, retryAt: Uptime)
        /// Goes to `idle`, or back to `failing`.
        case retrying(StoreError)
    }

    /// A change that sends nothing waits this long, in case another comes to share its commit.
    static let promptDelay = Duration.milliseconds(10)
    /// The most that a power cut loses of what rules did.
    static let syncDelay = Duration.seconds(3)
    static let retryDelay = Duration.seconds(1)
    /// So many bytes of records are stored at once, however little they matter.
    private static let largeCommit = 256 << 10
    /// Records are kept up to these sizes while the store fails, and while it is slow. The state is always kept whole.
    static let recordLimitWhileFailing = 4 << 20
    private static let recordLimit = 32 << 20

    private(set) var commitCount = 0
    private(set) var lostRecordCount = 0

    private var state = State.idle
    /// Those of the last commit, until it has succeeded.
    private var unstoredRecords: [UInt8] = []
    private var newRecords = JSONWriter()
    private var lastRecorded: Instant?
    private var stateBuffer = JSONWriter()
    private var changesDue: Uptime?
    /// When what has been committed, other than readings, must have reached the disk.
    private var syncDue: Uptime?
    /// Readings that change no rule are stored at once in a quiet home, and every two seconds in a chatty one.
    private var readingAllowance: TokenBucket
    private var needsSnapshot = true
    private var storeWantsSnapshot = false
    private var needsSync = false
    private var storeHasTail = false
    /// Whoever waits for a commit may go on to search the database.
    private var isAwaited = false
    private var lastBegun = 0
    private var lastFinished = 0

    init(at now: Uptime) { readingAllowance = TokenBucket(capacity: 30, perSecond: 0.5, at: now) }

    /// Why the last commit failed; nil while the store works.
    var fault: StoreError? {
        switch state {
        case .idle, .writing: nil
        case .failing(let fault, _), .retrying(let fault): fault
        }
    }

    /// When `begin` next has something to do.
    var due: Uptime? {
        switch state {
        case .idle: earlier(changesDue, syncDue)
        case .failing(_, let retryAt): retryAt
        case .writing, .retrying: nil
        }
    }

    /// The state has been rebuilt, so changes are not enough.
    mutating func requireSnapshot() { needsSnapshot = true }

    mutating func add(_ records: [Record]) {
        guard !records.isEmpty else { return }
        let limit = fault == nil ? Self.recordLimit : Self.recordLimitWhileFailing
        guard unstoredRecords.count + newRecords.count < limit else {
            lostRecordCount += records.count
            return
        }
        records.write(to: &newRecords, after: newRecords.isEmpty ? nil : lastRecorded)
        lastRecorded = records.last?.at
    }

    /// Brings `due` forward for what the engine has changed.
    mutating func plan(for urgency: Urgency, at now: Uptime) {
        guard urgency > .none || !newRecords.isEmpty else { return }
        if newRecords.count > Self.largeCommit {
            changesDue = now
        } else if urgency >= .prompt {
            changesDue = earlier(changesDue, now + Self.promptDelay)
        } else if changesDue == nil {
            changesDue = max(readingAllowance.nextToken, now + Self.promptDelay)
        }
    }

    /// Asks for everything so far to be stored without delay. A failing store is still tried only once a second.
    @discardableResult
    mutating func demandCommit(at now: Uptime) -> Ticket {
        changesDue = now
        isAwaited = true
        return Ticket(number: lastBegun + 1)
    }

    /// Whether that commit is over. It succeeded if there is no `fault`.
    func hasFinished(_ ticket: Ticket) -> Bool { lastFinished >= ticket.number }

    /// The commit to write now, if one is due.
    ///
    /// - Parameters:
    ///   - urgency: That of the engine's changes.
    ///   - now: The time.
    ///   - writeState: Writes the engine's state in the given form.
    mutating func begin(
        urgency: Urgency, at now: Uptime, writeState: (Commit.Form, inout JSONWriter) -> Void
    ) -> Commit? {
        guard let due, due <= now else { return nil }
        changesDue = nil
        lastBegun += 1
        planSync(for: urgency, at: now)
        defer { isAwaited = false }
        let hasNews = urgency > .none || !newRecords.isEmpty
        guard hasNews || needsSnapshot || needsSync || (isAwaited && storeHasTail) else {
            lastFinished = lastBegun
            return nil
        }
        if urgency < .prompt { _ = readingAllowance.spend(at: now) }
        state = fault.map(State.retrying) ?? .writing

        let form = form(for: urgency)
        needsSnapshot = false
        stateBuffer.reset()
        writeState(form, &stateBuffer)
        unstoredRecords = unstoredRecords.isEmpty ? newRecords.bytes : unstoredRecords + newRecords.bytes
        newRecords.reset()
        return Commit(records: unstoredRecords, state: stateBuffer.bytes, form: form, isSynced: needsSync)
    }

    mutating func finish(_ result: CommitResult, at now: Uptime) {
        lastFinished = lastBegun
        switch result {
        case .stored(let wantsSnapshot, let hasTail):
            state = .idle
            unstoredRecords = []
            storeWantsSnapshot = wantsSnapshot
            storeHasTail = hasTail
            needsSync = false
            commitCount += 1
        case .failed(let fault):
            state = .failing(fault, retryAt: now + Self.retryDelay)
            needsSnapshot = true
        }
    }

    private func form(for urgency: Urgency) -> Commit.Form {
        if needsSnapshot || storeWantsSnapshot { return .snapshot(isKept: needsSnapshot) }
        return urgency >= .prompt || needsSync || isAwaited ? .changes : .readings
    }

    private mutating func planSync(for urgency: Urgency, at now: Uptime) {
        if urgency == .synced { needsSync = true }
        if let syncDue, syncDue <= now { needsSync = true }
        if needsSync {
            syncDue = nil
        } else if urgency == .prompt, syncDue == nil {
            syncDue = now + Self.syncDelay
        }
    }
}
