import DriverKit
import Networking

/// The devices on one MQTT broker.
public final class MQTTDriver: DeviceDriver {
    /// Replaced as a whole at a reload, so that a publication costs only one short lock.
    private final class Table: Sendable {
        let stations: [Station]
        let router: MQTTRouter

        init(_ devices: [Device]) {
            stations = devices.map(Station.init)
            router = MQTTRouter(filters: stations.lazy.map(\.filters))
        }
    }

    private struct Presence {
        /// By device, the availability topics that say it is offline.
        var offline: [String: Set<String>] = [:]
        /// Whether the retained messages are in. Until then nobody is told that a device can take messages.
        var isSettled = false
    }

    private let context: any DriverContext
    private let client = MQTTClient()
    private let table: Locked<Table>
    private let presence = Locked(Presence())
    private let echoes = ExpectedEchoes()
    private let switchOffs: UnheardSwitchOffs
    private let reloaded = Wakeup()

    public init(context: any DriverContext) {
        self.context = context
        switchOffs = UnheardSwitchOffs { context.log(.warning, $0) }
        table = Locked(Table(context.devices))
    }

    public func run() async throws {
        guard let settings = context.devices.first?.settings else { return }
        while !settings.has("broker") {
            for device in context.devices { context.reportUnreachable(device.name, reason: "no 'broker' is set") }
            try await reloaded.wait()
        }
        presence.withLock { $0 = Presence() }
        defer { switchOffs.connectionEnded() }
        try await client.run(.init { settings[$0].text }, receive: receive, session: keepSubscribed)
    }

    public func devicesChanged() async {
        let new = Table(context.devices)
        table.withLock { $0 = new }
        reloaded.raise()
    }

    public func sendImmediately(_ message: Message, to device: Device) -> Result<Fields, DeliveryError>? {
        guard Outgoing.qos(of: message, to: device) == 0 else { return nil }
        do {
            return client.publishImmediately(try prepare(message, for: device))
                ? .success(Fields()) : .failure(.retry("the connection to the broker is down or overloaded"))
        } catch {
            return .failure(error)
        }
    }

    public func send(_ message: Message, to device: Device) async throws -> Fields {
        switchOffs.willSend(message, to: device.name)
        let publication = try prepare(message, for: device)
        do { try await client.publish(publication) } catch {
            throw DeliveryError.interrupted(error.description, mayHaveArrived: error.mayHaveBeenSent)
        }
        switchOffs.didSend(message, to: device.name)
        return Fields()
    }

    private func prepare(_ message: Message, for device: Device) throws(DeliveryError) -> MQTTClient.Publication {
        let outgoing = try Outgoing(message, to: device)
        if outgoing.hasAvailability {
            let (isSettled, isOffline) = presence.withLock { ($0.isSettled, $0.offline[device.name] != nil) }
            guard isSettled else { throw .retry("not connected to the broker") }
            // The broker would acknowledge it, and the device would never see it. An `on: false` goes out all the
            // same, in case the word is wrong, but it stays owed.
            guard !isOffline else {
                let isSent = message.arguments["on"] == false && client.publishImmediately(outgoing.publication)
                throw .interrupted("the device is offline", mayHaveArrived: isSent)
            }
        }
        echoes.expect(outgoing.echo, from: device.name)
        return outgoing.publication
    }

    private func heard(_ report: Fields, from station: Station, isBack: Bool = false) {
        guard station.layout.hasSwitches else { return }
        switchOffs.heard(report, from: station.device.name, isBack: isBack) { message in
            guard let outgoing = try? Outgoing(message, to: station.device) else { return }
            _ = client.publishImmediately(outgoing.publication)
        }
    }

    @Sendable private func keepSubscribed() async throws {
        defer { presence.withLock { $0.isSettled = false } }
        var served: [Station] = []
        while true {
            let table = table.value
            let before = Dictionary(served.map { ($0.device.name, $0.device) }) { first, _ in first }
            let fresh = table.stations.filter { before[$0.device.name] != $0.device }
            presence.withLock { for station in fresh { $0.offline[station.device.name] = nil } }
            let renewing = served.isEmpty ? [] : Set(fresh.flatMap(\.filters).map(table.router.subscription))
            let refused = try await client.subscribe(to: table.router.subscriptions, renewing: renewing)
            presence.withLock { $0.isSettled = true }
            for station in fresh {
                if !refused.isEmpty, station.filters.map(table.router.subscription).contains(where: refused.contains) {
                    context.reportUnreachable(station.device.name, reason: "the broker refused the subscription")
                } else {
                    presence.withLock { announce(station, offline: $0.offline[station.device.name]) }
                }
            }
            served = table.stations
            try await reloaded.wait()
        }
    }

    /// Called under the lock of `presence`, so that the last word on a device is the latest.
    private func announce(_ station: Station, offline topics: Set<String>?) {
        if let topic = topics?.min() {
            return context.reportUnreachable(station.device.name, reason: "\(topic) says that it is offline")
        }
        context.reportReachable(station.device.name)
        let request = station.settings["request_state"]
        if let topic = request["topic"].text {
            _ = client.publishImmediately(.init(topic, request["payload"].payload, qos: 0))
        }
    }

    @Sendable private func receive(_ publication: MQTTClient.Publication) {
        let table = table.value
        for index in table.router.listeners(to: publication.topic) {
            let station = table.stations[index]
            let name = station.device.name
            if station.availability.contains(publication.topic) {
                noteAvailability(publication, of: station)
                continue
            }
            var isEcho = false
            let fault = station.read(publication) { event, fields in
                if !publication.isRetained {
                    isEcho = isEcho || echoes.confirm(fields, from: name)
                    // An echo that says nothing of a switch may be only the broker returning our own publication.
                    if !isEcho || fields.contains(where: { $0.value.bool != nil }) { heard(fields, from: station) }
                    // Latch takes a live event for a sign of life, so messages must flow again too.
                    if !station.availability.isEmpty { presence.withLock { $0.offline[name] = nil } }
                }
                context.report(Event(event, from: name, fields: fields, echo: isEcho, replayed: publication.isRetained))
            }
            if let fault { context.reportUnreadable(from: name, cause: fault) }
        }
    }

    private func noteAvailability(_ publication: MQTTClient.Publication, of station: Station) {
        let name = station.device.name
        guard let isAvailable = Station.isAvailable(publication.payload) else {
            return context.reportUnreadable(from: name, cause: "the availability is neither online nor offline")
        }
        if isAvailable, !publication.isRetained { heard([:], from: station, isBack: true) }
        presence.withLock { presence in
            var topics = presence.offline[name] ?? []
            if isAvailable { topics.remove(publication.topic) } else { topics.insert(publication.topic) }
            presence.offline[name] = topics.isEmpty ? nil : topics
            if presence.isSettled { announce(station, offline: presence.offline[name]) }
        }
    }
}
