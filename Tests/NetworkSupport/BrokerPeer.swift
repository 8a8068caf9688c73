import DriverKit
import Networking
import TestSupport

/// Someone else on a broker, who hears everything there: the device, or Home Assistant.
public final class BrokerPeer: Sendable {
    private static let markTopic = "peer/mark"

    private let client = MQTTClient()
    private let heard = Locked<[MQTTClient.Publication]>([])
    private let task: Task<Void, any Error>

    public convenience init(_ broker: TestServer) async throws {
        try await self.init(MQTTClient.Options(host: "127.0.0.1", port: broker.port))
    }

    /// Returns once the retained messages are in.
    public init(_ options: MQTTClient.Options) async throws {
        let isReady = Locked(false)
        task = Task { [client, heard] in
            try await client.run(options) { publication in
                heard.withLock { $0.append(publication) }
            } session: {
                try await client.subscribe(to: ["#"])
                isReady.withLock { $0 = true }
                await untilCancelled()
            }
        }
        try await waitUntil("the peer to connect") { isReady.value }
    }

    deinit { task.cancel() }

    public var publications: [MQTTClient.Publication] { heard.value.filter { $0.topic != Self.markTopic } }

    /// Text goes out as it is, and a map as JSON.
    public func publish(_ topic: String, _ payload: Value, retained: Bool = false) async throws {
        try await client.publish(.init(topic, payload.payload, retained: retained))
    }

    /// The payloads on a topic, once the peer has caught up with all that the broker has taken so far.
    public func payloads(on topic: String) async throws -> [String] {
        let mark = String(UInt64.random(in: 0...UInt64.max))
        try await publish(Self.markTopic, .text(mark))
        try await waitUntil("the peer to catch up") { heard.value.contains { $0.text == mark } }
        return publications.filter { $0.topic == topic }.map(\.text)
    }

    /// Waits for `count` payloads on a topic, and returns all that there are then.
    @discardableResult
    public func payloads(on topic: String, atLeast count: Int) async throws -> [String] {
        try await waitUntil("\(count) on \(topic); so far \(publications.suffix(20).map { ($0.topic, $0.text) })") {
            publications.count { $0.topic == topic } >= count
        }
        return try await payloads(on: topic)
    }
}

extension MQTTClient.Publication {
    public var text: String { String(decoding: payload, as: UTF8.self) }
}
