@preconcurrency import Dispatch
import DriverKit
import Glibc

/// One run of a plugin's executable, with the protocol on its standard streams.
///
/// It keeps itself alive until the process has ended, so whoever starts one must `stop` it. All that changes belongs
/// to `queue`, which never waits for the plugin.
final class PluginProcess: @unchecked Sendable {
    enum Output {
        /// A line that is no answer to a request of ours.
        case line(type: String, body: Value)
        case unreadable(String)
        /// A line of standard error.
        case log(String)
        case ended
    }

    /// The most bytes that may wait for a plugin to read them.
    private static let queueLimit = 4 << 20
    /// How long a plugin has after the end of its input, and again after SIGTERM.
    private static let grace = 1.0

    let peer: PluginPeer
    private let group: ProcessGroup
    private let handle: @Sendable (Output, PluginProcess) -> Void
    private let queue = DispatchQueue(label: "latch.plugin")
    private let unsent: Locked<[UInt8]>
    private let outcome = Locked<String?>(nil)
    private let hasEnded = DispatchGroup()
    private let timer: any DispatchSourceTimer
    private var readers: [Int32: (source: any DispatchSourceRead, lines: LineBuffer)] = [:]
    private var (isInputOpen, isWriteDue, isStopping) = (true, false, false)
    private var lastLog: String?

    init(
        _ executable: Executable, isGivenTime: Bool, handle: @escaping @Sendable (Output, PluginProcess) -> Void
    ) throws(PluginError) {
        group = try ProcessGroup(running: executable.path, in: executable.home, isGivenTime: isGivenTime)
        let (unsent, writer) = (Locked<[UInt8]>([]), DispatchSource.makeUserDataOrSource(queue: queue))
        peer = PluginPeer { line in
            defer { writer.or(data: 1) }
            return unsent.withLock { unsent in
                guard unsent.count + line.count <= Self.queueLimit else { return false }
                unsent += line
                return true
            }
        }
        (self.unsent, self.handle, timer) = (unsent, handle, DispatchSource.makeTimerSource(queue: queue))
        hasEnded.enter()
        hasEnded.notify(queue: queue) { writer.cancel() }
        writer.setEventHandler { self.write() }
        writer.activate()
        queue.async { self.watch() }
    }

    /// How it ended, such as "the plugin exited with status 1: KeyError: 'text'". Nil while it runs.
    var ending: String? { outcome.value }

    /// Closes its input, and if that does not end it, sends SIGTERM and then SIGKILL.
    func stop() { queue.async { self.beginStopping() } }

    func kill() { queue.async { self.signal(SIGKILL) } }

    /// Not ended by cancellation, since it is what a cancelled task waits for.
    func waitUntilEnded() async {
        await withCheckedContinuation { continuation in hasEnded.notify(queue: queue) { continuation.resume() } }
    }

    private func watch() {
        for (descriptor, limit) in [(group.output, PluginPeer.lineLimit), (group.errors, 2000)] {
            let source = DispatchSource.makeReadSource(fileDescriptor: descriptor, queue: queue)
            source.setEventHandler { self.keepReading(descriptor) }
            source.setCancelHandler { close(descriptor) }
            readers[descriptor] = (source, LineBuffer(limit: limit))
            source.activate()
        }
        // The end of its output usually tells of its exit, but a child of its own may hold that open.
        timer.setEventHandler { self.reap() }
        timer.schedule(deadline: .now() + 1, repeating: 1, leeway: .milliseconds(500))
        timer.activate()
    }

    private func write() {
        guard isInputOpen else { return }
        let isBlocked = unsent.withLock { unsent in
            let count = Glibc.write(group.input, unsent, unsent.count)
            let isBroken = count < 0 && errno != EAGAIN && errno != EINTR
            unsent = isBroken ? [] : count > 0 ? Array(unsent.dropFirst(count)) : unsent
            return !unsent.isEmpty
        }
        guard isBlocked, !isWriteDue else { return }
        isWriteDue = true
        queue.asyncAfter(deadline: .now() + .milliseconds(10)) {
            self.isWriteDue = false
            self.write()
        }
    }

    /// Dispatch tells of a closed pipe only once, so this goes on by itself, taking turns with the queue's other work.
    private func keepReading(_ descriptor: Int32) {
        guard read(descriptor), readers[descriptor] != nil else { return }
        readers[descriptor]?.source.suspend()
        queue.async { [source = readers[descriptor]?.source] in
            source?.resume()
            self.keepReading(descriptor)
        }
    }

    /// Whether there may be more to read.
    @discardableResult
    private func read(_ descriptor: Int32) -> Bool {
        guard readers[descriptor] != nil else { return false }
        var chunk = [UInt8](repeating: 0, count: 65_536)
        let count = Glibc.read(descriptor, &chunk, chunk.count)
        if count < 0, errno == EAGAIN || errno == EINTR { return errno == EINTR }
        guard count > 0 else {
            endReading(descriptor)
            if descriptor == group.output { beginStopping() }
            return false
        }
        for line in readers[descriptor]?.lines.append(chunk.prefix(count)) ?? [] { take(line, from: descriptor) }
        return true
    }

    private func endReading(_ descriptor: Int32) {
        guard var reader = readers.removeValue(forKey: descriptor) else { return }
        reader.source.cancel()
        if let line = reader.lines.finish() { take(line, from: descriptor) }
    }

    private func take(_ line: LineBuffer.Line, from descriptor: Int32) {
        guard descriptor == group.output else {
            let text = String(decoding: line.bytes, as: UTF8.self).trimmed.printable
            lastLog = text
            return handle(.log(text), self)
        }
        do {
            if let (type, body) = try peer.receive(line) { handle(.line(type: type, body: body), self) }
        } catch {
            handle(.unreadable(error.description), self)
        }
    }

    private func beginStopping() {
        guard !isStopping else { return }
        isStopping = true
        write()
        isInputOpen = false
        close(group.input)
        guard ending == nil else { return }
        timer.schedule(deadline: .now(), repeating: .milliseconds(10))
        queue.asyncAfter(deadline: .now() + Self.grace) { self.signal(SIGTERM) }
        queue.asyncAfter(deadline: .now() + 2 * Self.grace) { self.signal(SIGKILL) }
    }

    private func signal(_ number: Int32) {
        guard ending == nil else { return }
        group.signal(number)
        beginStopping()
    }

    private func reap() {
        guard ending == nil, let how = group.reap() else { return }
        timer.cancel()
        outcome.withLock { $0 = "the plugin \(how)" }
        for descriptor in [group.output, group.errors] {
            read(descriptor)
            endReading(descriptor)
        }
        beginStopping()
        let reason = "the plugin \(how)" + (lastLog.map { ": \($0.prefix(300))" } ?? "")
        outcome.withLock { $0 = reason }
        peer.close(because: reason)
        handle(.ended, self)
        hasEnded.leave()
    }
}
