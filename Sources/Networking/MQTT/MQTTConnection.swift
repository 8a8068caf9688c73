import CMosquitto
import Support

/// One connection to a broker, and the thread that drives it.
///
/// libmosquitto's own loop is not used: it reconnects and resends by itself, wakes every second, and makes several
/// more system calls for each message.
final class MQTTConnection: Sendable {
    typealias Waiter = MosquittoHandle.Waiter
    private typealias PendingRequest = (request: MosquittoHandle.Request, waiter: Waiter?)

    private struct PendingRequests {
        var requests: [PendingRequest] = []
        var bytes = 0
        var isClosed = false
        /// Nothing more may be written.
        var isAborted = false
        /// The thread is in `poll` and nobody has woken it yet.
        var isAsleep = false
        /// A lone request is written by its caller, which saves waking the thread. One that follows it closely is
        /// part of a burst, which the thread writes in as few packets as it can.
        var isQuiet = false
    }

    private enum Turn { case refused, queued, wake, write }

    /// Yields once when the broker has accepted the connection, and throws when that ends.
    let milestones: AsyncThrowingStream<Void, any Error>

    private static let byteLimit = 8 << 20

    private let progress: AsyncThrowingStream<Void, any Error>.Continuation
    private let handle: Locked<MosquittoHandle>
    private let pendingRequests = Locked(PendingRequests())
    private let receive: @Sendable (MQTTClient.Publication) -> Void
    private let alarm: Int32

    init(_ options: MQTTClient.Options, id: String, receive: @escaping @Sendable (MQTTClient.Publication) -> Void)
        throws(MQTTClient.Failure)
    {
        let (milestones, progress) = AsyncThrowingStream<Void, any Error>.makeStream()
        self.milestones = milestones
        self.progress = progress
        self.receive = receive
        handle = Locked(try MosquittoHandle(options, id: id) { progress.yield() })
        alarm = eventfd(0, Int32(EFD_CLOEXEC | EFD_NONBLOCK))
        guard alarm >= 0, startThread(named: "latch.mqtt", { self.run() }) else {
            throw MQTTClient.Failure(description: "out of threads or file descriptors")
        }
    }

    deinit { Glibc.close(alarm) }

    /// Writes what waits, as far as that goes without blocking, and ends the connection.
    func close() {
        pendingRequests.withLock { $0.isClosed = true }
        eventfd_write(alarm, 1)
    }

    /// Ends the connection, and discards all that has not reached the broker.
    func abort() {
        pendingRequests.withLock {
            $0.isClosed = true
            $0.isAborted = true
        }
        eventfd_write(alarm, 1)
    }

    /// False if the request was not taken.
    func submit(_ request: MosquittoHandle.Request, waiter: Waiter?) -> Bool {
        let turn = pendingRequests.withLock { pendingRequests -> Turn in
            guard !pendingRequests.isClosed, pendingRequests.bytes < Self.byteLimit else { return .refused }
            if pendingRequests.isAsleep, pendingRequests.isQuiet {
                pendingRequests.isQuiet = false
                return .write
            }
            pendingRequests.requests.append((request, waiter))
            pendingRequests.bytes += request.size
            defer { pendingRequests.isAsleep = false }
            return pendingRequests.isAsleep ? .wake : .queued
        }
        switch turn {
        case .refused: return false
        case .queued: break
        case .wake: eventfd_write(alarm, 1)
        case .write:
            let (isTaken, needsThread) = handle.withLock { handle in
                let isTaken = handle.queue(request, waiter: waiter)
                handle.write(corked: false)
                return (isTaken, handle.wantsToWrite || handle.failure != nil)
            }
            if needsThread { eventfd_write(alarm, 1) }
            return isTaken || waiter != nil
        }
        return true
    }

    private func run() {
        handle.withLock { $0.connect() }
        // A connection given up while it was being made must say nothing: its client id may be in use again.
        var isRunning = !pendingRequests.withLock { $0.isClosed }
        while isRunning { isRunning = turn() }
        let unsent = pendingRequests.withLock { pendingRequests in
            pendingRequests.isClosed = true
            return pendingRequests.requests
        }
        let failure = handle.withLock { $0.end() }
        progress.finish(throwing: failure)
        for (_, waiter) in unsent { waiter?(.failure(failure)) }
    }

    /// Writes, waits, and reads. False when the connection is over.
    private func turn() -> Bool {
        let (isClosed, isAborted) = pendingRequests.withLock { ($0.isClosed, $0.isAborted) }
        guard !isAborted else {
            handle.withLock { $0.giveUp() }
            return false
        }
        let (socket, isBlocked, wrote) = writeRequests()
        guard let socket, !isClosed else { return false }
        let maySleep = pendingRequests.withLock { pendingRequests in
            pendingRequests.isAsleep = pendingRequests.requests.isEmpty
            pendingRequests.isQuiet = !wrote && !isBlocked
            return pendingRequests.isAsleep || isBlocked
        }
        var watched = (
            socket: pollfd(fd: socket, events: Int16(isBlocked ? POLLIN | POLLOUT : POLLIN), revents: 0),
            alarm: pollfd(fd: alarm, events: Int16(POLLIN), revents: 0)
        )
        withUnsafeMutableBytes(of: &watched) { bytes in
            let list = bytes.baseAddress?.assumingMemoryBound(to: pollfd.self)
            _ = poll(list, 2, maySleep ? MosquittoHandle.millisecondsBetweenChecks : 0)
        }
        pendingRequests.withLock { $0.isAsleep = false }
        if watched.alarm.revents != 0 {
            var count = eventfd_t()
            eventfd_read(alarm, &count)
        }
        if watched.socket.revents & ~Int16(POLLOUT) != 0 {
            for publication in handle.withLock({ $0.read() }) { receive(publication) }
            handle.withLock { $0.releaseAnswers() }
        }
        return true
    }

    /// While the socket is full, requests stay in `pendingRequests`, whose size is limited.
    private func writeRequests() -> (socket: Int32?, isBlocked: Bool, wrote: Bool) {
        handle.withLock { handle in
            handle.write(corked: false)
            let requests = pendingRequests.withLock { pendingRequests -> [PendingRequest] in
                guard !pendingRequests.requests.isEmpty, !handle.wantsToWrite else { return [] }
                defer {
                    pendingRequests.requests = []
                    pendingRequests.bytes = 0
                }
                return pendingRequests.requests
            }
            for (request, waiter) in requests { _ = handle.queue(request, waiter: waiter) }
            handle.keepAlive()
            handle.write(corked: requests.count > 2)
            return (handle.socket, handle.wantsToWrite, !requests.isEmpty)
        }
    }
}
