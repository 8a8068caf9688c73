import DriverKit
import Networking
import Support

/// One run of a plugin's executable, with the protocol on its standard streams.
///
/// A thread of its own serves the streams until the process has ended, so whoever starts one must `stop` it.
/// Dispatch's sources will not do: on Linux they use freed memory when a pipe hangs up.
final class PluginProcess: Sendable {
    enum Output {
        /// A line that is no answer to a request of ours.
        case line(type: String, body: Value)
        case unreadable(String)
        /// A line of standard error.
        case log(String)
        case ended
    }

    /// What other threads leave for that one.
    fileprivate struct Mailbox {
        var unsent: [UInt8] = []
        /// Once it is to stop, how long it has before SIGTERM.
        var grace: Duration?
        var shouldKill = false
        /// An eventfd that wakes the thread. Nil once it has finished.
        var bell: Int32?
        var ending: String?
        var waiters: [CheckedContinuation<Void, Never>] = []

        func ring() { if let bell { eventfd_write(bell, 1) } }
    }

    /// The most bytes that may wait for a plugin to read them.
    private static let queueLimit = 4 << 20
    /// How long a plugin has after the end of its input, and again after SIGTERM.
    static let grace = Duration.seconds(1)

    let peer: PluginPeer
    fileprivate let mailbox = Locked(Mailbox())
    fileprivate let handle: @Sendable (Output, PluginProcess) -> Void

    init(
        _ executable: Executable, hasGracePeriod: Bool, handle: @escaping @Sendable (Output, PluginProcess) -> Void
    ) throws(PluginError) {
        self.handle = handle
        peer = PluginPeer { [mailbox] line in
            mailbox.withLock { mailbox in
                guard mailbox.unsent.count + line.count <= Self.queueLimit else { return false }
                mailbox.unsent += line
                mailbox.ring()
                return true
            }
        }
        let bell = eventfd(0, Int32(EFD_CLOEXEC | EFD_NONBLOCK))
        guard bell >= 0 else { throw PluginError("cannot open a descriptor", code: errno) }
        let group: ProcessGroup
        do {
            group = try ProcessGroup(running: executable.path, in: executable.home, hasGracePeriod: hasGracePeriod)
        } catch {
            close(bell)
            throw error
        }
        mailbox.withLock { $0.bell = bell }
        let serve: @Sendable () -> Void = {
            var streams = Streams(self, group, bell: bell)
            streams.runUntilExit()
        }
        guard !startThread(named: "latch.plugin", serve) else { return }
        kill()
        serve()
        throw PluginError("cannot start a thread")
    }

    /// How it ended, such as "the plugin exited with status 1: KeyError: 'text'". Nil while it runs.
    var ending: String? { mailbox.withLock { $0.ending } }

    /// Closes its input, and if that does not end it, sends SIGTERM and then SIGKILL.
    func stop(within time: Duration = PluginProcess.grace) { leave { $0.grace = time } }

    func kill() { leave { $0.shouldKill = true } }

    /// Not ended by cancellation, since it is what a cancelled task waits for.
    func waitUntilEnded() async {
        await withCheckedContinuation { waiter in
            mailbox.withLock { if $0.bell == nil { waiter.resume() } else { $0.waiters.append(waiter) } }
        }
    }

    private func leave(_ note: (inout Mailbox) -> Void) {
        mailbox.withLock { mailbox in
            note(&mailbox)
            mailbox.ring()
        }
    }
}

/// The work of a process's thread, which never waits for the plugin alone.
private struct Streams {
    private let process: PluginProcess
    private let group: ProcessGroup
    private let bell: Int32
    /// The streams that are still open for reading.
    private var lines: [Int32: LineBuffer]
    private var chunk = [UInt8](repeating: 0, count: 65_536)
    private var lastLog: String?
    /// Nil until its input has been closed.
    private var signalsDue: [(at: ContinuousClock.Instant, number: Int32)]?

    init(_ process: PluginProcess, _ group: ProcessGroup, bell: Int32) {
        self.process = process
        self.group = group
        self.bell = bell
        lines = [group.output: LineBuffer(limit: PluginPeer.lineLimit), group.errors: LineBuffer(limit: 2000)]
    }

    mutating func runUntilExit() {
        while true {
            let (grace, shouldKill) = process.mailbox.withLock { ($0.grace, $0.shouldKill) }
            let isBlocked = signalsDue == nil && write()
            if grace != nil || shouldKill || lines[group.output] == nil { closeInput(allowing: grace) }
            if shouldKill { group.signal(SIGKILL) }
            if let due = signalsDue?.first, due.at <= .now {
                signalsDue?.removeFirst()
                group.signal(due.number)
            }
            if let how = group.reap() {
                finish("the plugin \(how)")
                return
            }
            wait(forRoom: isBlocked && signalsDue == nil)
        }
    }

    private mutating func wait(forRoom: Bool) {
        var watches = ([bell] + lines.keys).map { pollfd(fd: $0, events: Int16(POLLIN), revents: 0) }
        if forRoom { watches.append(pollfd(fd: group.input, events: Int16(POLLOUT), revents: 0)) }
        // The end of its output usually tells of its exit, but a child of its own may hold that open.
        poll(&watches, nfds_t(watches.count), signalsDue == nil ? 1000 : 10)
        var rings = eventfd_t()
        if watches[0].revents != 0 { eventfd_read(bell, &rings) }
        for watch in watches where watch.revents != 0 { read(watch.fd) }
    }

    /// Whether anything is left over.
    private func write() -> Bool {
        process.mailbox.withLock { mailbox in
            guard !mailbox.unsent.isEmpty else { return false }
            let count = Glibc.write(group.input, mailbox.unsent, mailbox.unsent.count)
            if count > 0 { mailbox.unsent = Array(mailbox.unsent.dropFirst(count)) }
            if count < 0, errno != EAGAIN, errno != EINTR { mailbox.unsent = [] }
            return !mailbox.unsent.isEmpty
        }
    }

    private mutating func read(_ descriptor: Int32) {
        guard lines[descriptor] != nil else { return }
        let count = Glibc.read(descriptor, &chunk, chunk.count)
        guard count > 0 else {
            if count == 0 || (errno != EAGAIN && errno != EINTR) { endReading(descriptor) }
            return
        }
        for line in lines[descriptor]?.append(chunk.prefix(count)) ?? [] { onLine(line, from: descriptor) }
    }

    private mutating func endReading(_ descriptor: Int32) {
        guard var rest = lines.removeValue(forKey: descriptor) else { return }
        close(descriptor)
        if let line = rest.finish() { onLine(line, from: descriptor) }
    }

    private mutating func onLine(_ line: LineBuffer.Line, from descriptor: Int32) {
        guard descriptor == group.output else {
            let text = String(decoding: line.bytes, as: UTF8.self).trimmed.printable
            lastLog = text
            process.handle(.log(text), process)
            return
        }
        do {
            if let (type, body) = try process.peer.receive(line) {
                process.handle(.line(type: type, body: body), process)
            }
        } catch {
            process.handle(.unreadable(error.description), process)
        }
    }

    private mutating func closeInput(allowing time: Duration? = nil) {
        guard signalsDue == nil else { return }
        close(group.input)
        let first = ContinuousClock.now + (time ?? PluginProcess.grace)
        signalsDue = [(first, SIGTERM), (first + PluginProcess.grace, SIGKILL)]
    }

    private mutating func finish(_ how: String) {
        closeInput()
        for descriptor in [group.output, group.errors] {
            // One read takes all that a pipe holds.
            read(descriptor)
            endReading(descriptor)
        }
        let reason = how + (lastLog.map { ": \($0.prefix(300))" } ?? "")
        process.mailbox.withLock { $0.ending = reason }
        process.peer.close(because: reason)
        process.handle(.ended, process)
        let waiters = process.mailbox.withLock { mailbox in
            mailbox.bell = nil
            mailbox.unsent = []
            return mailbox.waiters
        }
        close(bell)
        for waiter in waiters { waiter.resume() }
    }
}
