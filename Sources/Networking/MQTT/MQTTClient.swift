import Support

/// A client of one MQTT 3.1.1 broker.
///
/// Every connection starts clean, and nothing is sent again after one ends: whether a publication that was cut off
/// is safe to repeat is for the caller to say. Nor does one go out late. When its caller gives up, the connection is
/// reset, which empties the library's queue and the kernel's.
public final class MQTTClient: Sendable {
    public struct Options: Sendable {
        public var host: String
        public var port: Int
        public var usesTLS = false
        /// The authorities to trust, in place of the system's.
        public var caFile: String?
        /// PEM files of the client's own certificate and of its key, which may be one file.
        public var identity: (certificate: String, key: String)?
        public var user: String?
        public var password: String?
        /// Nil for a random one. A broker drops the older of two connections with the same id.
        public var clientID: String?
        /// What the broker publishes when the connection ends, in whatever way.
        public var will: Publication?
        public var connectTimeout = Duration.seconds(20)
        /// The largest payload that is passed on when it arrives.
        public var payloadLimit = MQTTClient.payloadLimit

        public init(host: String, port: Int) {
            self.host = host
            self.port = port
        }
    }

    public struct Publication: Sendable, Hashable {
        public var topic: String
        public var payload: [UInt8]
        public var qos: Int
        /// On one that arrives: the broker had stored it, so it is old.
        public var isRetained: Bool
        /// On one that arrives: its payload was over `payloadLimit` and is left out.
        public var isOversized = false

        public init(_ topic: String, _ payload: [UInt8], qos: Int = 1, retained: Bool = false) {
            self.topic = topic
            self.payload = payload
            self.qos = qos
            isRetained = retained
        }
    }

    public struct Failure: Error, Sendable, CustomStringConvertible {
        public let description: String
        /// False only if the broker certainly has not seen the publication.
        public var mayHaveBeenSent = false

        static let notConnected = Failure(description: "not connected to the broker")
    }

    public static let payloadLimit = 1 << 20

    /// Brokers limit a packet's size, and what they queue of the retained messages that a subscription releases.
    private static let filtersPerPacket = 500
    private static let overloaded = Failure(description: "the connection to the broker is down or overloaded")

    private let current = Locked<(connection: MQTTConnection?, subscribed: Set<String>)>((nil, []))

    /// The same for every connection, so that the broker is done with an old one before it listens to the next.
    private let randomID = "latch" + String(UInt64.random(in: 0...UInt64.max), radix: 16)

    public init() {}

    /// Connects and runs `session`, until that returns, the connection fails or the task is cancelled.
    ///
    /// - Parameter receive: Called on the connection's thread, in order. It must not block.
    public func run(
        _ options: Options, receive: @escaping @Sendable (Publication) -> Void,
        session: @escaping @Sendable () async throws -> Void
    ) async throws {
        let connection = try MQTTConnection(options, id: options.clientID ?? randomID, receive: receive)
        defer {
            connection.close()
            current.withLock { $0 = (nil, []) }
        }
        try await withThrowingTaskGroup(of: Void.self) { group in
            group.addTask {
                for try await _ in connection.milestones { break }
                try Task.checkCancellation()
            }
            group.addTask {
                try await Task.sleep(for: options.connectTimeout)
                throw Failure(description: "the broker at \(options.host):\(options.port) does not answer")
            }
            defer { group.cancelAll() }
            try await group.next()
        }
        current.withLock { $0 = (connection, []) }
        try await withThrowingTaskGroup(of: Void.self) { group in
            group.addTask { for try await _ in connection.milestones {} }
            group.addTask(operation: session)
            defer { group.cancelAll() }
            try await group.next()
        }
    }

    /// Returns once the broker has acknowledged the publication or, at QoS 0, once it has been written.
    /// Cancelling the task before then ends the connection.
    public func publish(_ publication: Publication) async throws(Failure) {
        _ = try await ask(.publish(publication))
    }

    /// As above, without a task. `completion` is called once unless this throws, and must not use the client.
    ///
    /// - Returns: What ends the connection, unless the broker has answered by then.
    package func publish(_ publication: Publication, completion: @escaping @Sendable (Failure?) -> Void)
        throws(Failure) -> @Sendable () -> Void
    {
        let isAnswered = Locked(false)
        let connection = try submit(.publish(publication)) { answer in
            isAnswered.withLock { $0 = true }
            switch answer {
            case .success: completion(nil)
            case .failure(let failure): completion(failure)
            }
        }
        return { if !isAnswered.value { connection.abort() } }
    }

    /// Hands over a publication without waiting for anything. False if there is no connection, or too much waits.
    public func publishImmediately(_ publication: Publication) -> Bool {
        current.withLock { $0.connection }?.submit(.publish(publication), waiter: nil) ?? false
    }

    /// Makes `filters` the connection's subscriptions, and returns when their retained messages have been received.
    ///
    /// They are made at QoS 0. A higher one gains nothing on a connection that starts clean, and would make the
    /// broker drop retained messages beyond its queue's length.
    ///
    /// - Parameter renewing: Filters whose retained messages are wanted again, if they are subscribed to already.
    /// - Returns: The filters that the broker refused.
    @discardableResult
    public func subscribe(to filters: Set<String>, renewing: Set<String> = []) async throws(Failure) -> Set<String> {
        let old = current.value.subscribed
        var refused = Set<String>()
        for batch in Self.batches(filters.subtracting(old.subtracting(renewing))) {
            let granted = try await ask(.subscribe(batch))
            refused.formUnion(zip(batch, granted).filter { $1 > 2 }.map(\.0))
        }
        // Retained messages follow the acknowledgement, so even with nothing to drop one more answer is awaited.
        let dropped = old.subtracting(filters)
        for batch in dropped.isEmpty ? [["latch/none"]] : Self.batches(dropped) {
            _ = try await ask(.unsubscribe(batch))
        }
        current.withLock { $0.subscribed = filters.subtracting(refused) }
        return refused
    }

    private static func batches(_ filters: Set<String>) -> [[String]] {
        let all = Array(filters)
        return stride(from: 0, to: all.count, by: filtersPerPacket).map { Array(all[$0...].prefix(filtersPerPacket)) }
    }

    private func ask(_ request: MosquittoHandle.Request) async throws(Failure) -> [Int32] {
        guard !Task.isCancelled else { throw Failure(description: "cancelled") }
        let (answers, waiter) = AsyncStream<Result<[Int32], Failure>>.makeStream()
        let connection = try submit(request) { waiter.yield($0) }
        for await answer in answers { return try answer.get() }
        if case .publish = request { connection.abort() }
        throw Failure(description: "the broker did not acknowledge in time", mayHaveBeenSent: true)
    }

    /// Returns the connection that has taken the request. `waiter` is called once unless this throws.
    private func submit(_ request: MosquittoHandle.Request, waiter: @escaping MQTTConnection.Waiter) throws(Failure)
        -> MQTTConnection
    {
        guard let connection = current.withLock({ $0.connection }) else { throw .notConnected }
        guard connection.submit(request, waiter: waiter) else { throw Self.overloaded }
        return connection
    }
}
