import DriverKit
import Networking

/// The outgoing half of a bridge, for the length of one connection.
actor Mirror {
    private let context: any DriverContext
    private let client: MQTTClient
    private let bridge: Device
    private let topics: Topics
    /// What was last published of each device.
    private var shown: [String: DeviceSnapshot] = [:]

    init(_ bridge: Device, context: any DriverContext, client: MQTTClient) {
        (self.bridge, self.context, self.client, topics) = (bridge, context, client, Topics(bridge))
    }

    /// Publishes everything, and withdraws what an earlier bridge of this name published and this one does not.
    func start() async throws {
        for name in bridge.mirrored { try await show(name, isNews: false) }
        try await announce()
        try await goOnline()
    }

    func goOnline() async throws { try await publish(topics.status, "online", retained: true) }

    func follow(_ event: Event) async throws {
        let manifest = shown[event.from]?.manifest
        let isLive = !event.isReplayed && !DeviceManifest.commonEvents.contains { $0.name == event.name }
        // A value that is reported again is published again, since it would otherwise go stale on the other side.
        let repeatsState = isLive && event.fields.contains { manifest?.state[$0.name] != nil }
        try await show(event.from, isNews: repeatsState)
        if shown[event.from]?.manifest != manifest { try await announce() }
        if isLive, event.name != Event.state {
            try await publish(topics.event(event.name, of: event.from), .map(event.fields), retained: false)
        }
    }

    func announce() async throws {
        var retained = [topics.status] + shown.keys.flatMap { [topics.state($0), topics.availability($0)] }
        for device in shown.values {
            guard let prefix = topics.discovery else { break }
            let discovery = Discovery(
                device: device, topics: topics, prefix: prefix, takesCommands: bridge.takesCommands)
            for (topic, payload) in discovery.configurations {
                try await publish(topic, payload, retained: true)
                retained.append(topic)
            }
        }
        let (key, current) = ("retained/\(bridge.name)", Value.list(retained.sorted().map(Value.text)))
        let earlier = (try? context.storage.value(for: key)) ?? .unknown
        guard earlier != current else { return }
        for topic in Set(earlier.list?.compactMap(\.text) ?? []).subtracting(retained) {
            // An empty availability would read as no news, so a device that has gone is left offline.
            try await publish(
                topic, topic.hasSuffix("/availability") || topic.hasSuffix("/status") ? "offline" : "", retained: true)
        }
        do { try context.storage.set(current, for: key) } catch {
            context.log(.warning, "cannot store which topics \(bridge.name) has published: \(error)")
        }
    }

    /// The state is the device's latest and not the event's, so the mirror ends up right even if events were shed.
    private func show(_ name: String, isNews: Bool) async throws {
        guard let now = await context.home.device(name) else { return }
        let before = shown.updateValue(now, forKey: name)
        // A listener takes any state that it hears for a sign of life, so an offline device's is not published.
        if now.isOnline, isNews || before?.isOnline != true || before?.state != now.state {
            try await publish(topics.state(name), .map(now.state), retained: true)
        }
        if now.isOnline != before?.isOnline {
            try await publish(topics.availability(name), now.isOnline ? "online" : "offline", retained: true)
        }
    }

    /// Nothing is acknowledged, because everything that lasts is published again on the next connection.
    private func publish(_ topic: String, _ payload: Value, retained: Bool) async throws {
        let publication = MQTTClient.Publication(topic, payload.payload, qos: 0, retained: retained)
        if !client.publishImmediately(publication) { try await client.publish(publication) }
    }
}
