import DriverKit

/// One connection's subscriptions, and the messages that go out on it.
final class Session: Sendable {
    private static let starting = "Home Assistant is starting"
    /// While it starts it is also asked this often, in case it does not say when it is done.
    private static let startPoll = Duration.seconds(2)
    /// Latch sheds what floods it, so the entities of a large home are announced a few at a time.
    private static let batchSize = 250

    private let connection: Connection
    private let context: any DriverContext
    private let mirror: Locked<Mirror>
    private let news = Wakeup()
    private let subscribedEntities = Locked(Set<EntityID>())
    private let subscribedEvents = Locked(Set<String>())
    /// The result of `get_services`, while it is up to date.
    private let actions = Locked<(version: Int, list: Value?)>((0, nil))

    init(_ connection: Connection, context: any DriverContext, mirror: Locked<Mirror>) {
        self.connection = connection
        self.context = context
        self.mirror = mirror
    }

    func devicesChanged() { news.raise() }

    /// Subscribes to what the devices need and announces them, now and after each reload.
    func follow() async throws {
        try await connection.subscribe(toEvent: "core_config_updated") { [news] _ in news.raise() }
        for type in ["service_registered", "service_removed"] {
            try await connection.subscribe(toEvent: type) { [actions] _ in
                actions.withLock { $0 = ($0.version + 1, nil) }
            }
        }
        while true {
            let devices = context.devices
            mirror.withLock { $0.serve(devices) }
            try await subscribe(toEntitiesOf: devices)
            try await subscribe(toEventsOf: devices)
            // This is answered after the snapshot. The socket opens before the entities exist.
            let config = try await connection.command("get_config")
            let isRunning = config["state"] == "RUNNING"
            mirror.withLock { $0.unit = TemperatureUnit(config: config) }
            if isRunning {
                try await announce(devices)
                try await news.wait()
            } else {
                mirror.withLock { $0.suspend(because: Self.starting) }
                for device in devices { context.reportUnreachable(device.name, reason: Self.starting) }
                try await waitUntilRunning()
            }
        }
    }

    private func waitUntilRunning() async throws {
        repeat {
            try await news.wait(atMost: Self.startPoll)
        } while try await connection.command("get_config")["state"] != "RUNNING"
    }

    private func announce(_ devices: [Device]) async throws {
        let waiting = mirror.withLock { mirror in
            mirror.catchUp()
            return devices.filter { !mirror.isAnnounced($0) }
        }
        for (index, device) in waiting.enumerated() {
            if waiting.count > Self.batchSize, index.isMultiple(of: Self.batchSize) {
                try await (context as? any PacingContext)?.waitForRoom()
            }
            mirror.withLock { $0.announce(device) }
        }
    }

    /// No subscription is ever ended or made again, so a reload neither loses a change nor doubles one.
    private func subscribe(toEntitiesOf devices: [Device]) async throws {
        let wanted = devices.compactMap { $0.homeAssistant.entity?.id }
        let new = subscribedEntities.withLock { known in wanted.filter { known.insert($0).inserted } }
        // An empty list would mean all of them.
        guard !new.isEmpty else { return }
        let filter: Fields = ["entity_ids": .list(new.map { .text($0.description) })]
        try await connection.subscribe("subscribe_entities", filter) { [mirror] event in
            mirror.withLock { $0.hear(changes: event) }
        }
    }

    private func subscribe(toEventsOf devices: [Device]) async throws {
        let wanted = devices.flatMap(\.homeAssistant.busEvents).map(\.type)
        let new = subscribedEvents.withLock { known in wanted.filter { known.insert($0).inserted } }
        var forbidden: [String] = []
        for type in new {
            do {
                try await connection.subscribe(toEvent: type) { [mirror] data in
                    mirror.withLock { $0.hear(busEvent: type, data: data) }
                }
            } catch let refusal as Refusal where refusal.needsAdmin {
                forbidden.append(type.printable)
            } catch let refusal as Refusal {
                context.log(.error, "cannot hear \(type.printable): \(refusal)")
            }
        }
        guard !forbidden.isEmpty else { return }
        context.log(
            .error, "the token's user may not hear \(forbidden.joined(separator: ", ")); \(Refusal.adminRemedy)")
    }

    // MARK: Sending

    func send(_ message: Message, to device: Device) async throws -> Fields {
        if let entity = device.homeAssistant.entity {
            try await send(message, to: entity, of: device)
            return Fields()
        }
        guard mirror.withLock({ $0.isAnnounced(device) }) else { throw DeliveryError.retry(Self.starting) }
        guard message.name == ServerDevice.fire.name else {
            do {
                return try await call(ActionCall(arguments: message.arguments))
            } catch let refusal as Refusal where refusal.isActionsOwn && message.arguments["continue_on_error"] == true
            {
                return ["error": .text(refusal.description)]
            }
        }
        let data = try ActionCall.data(in: message.arguments)
        try await connection.command(
            "fire_event",
            ["event_type": message.arguments["event"], "event_data": Value.map(data).withDurationsAsSeconds])
        return Fields()
    }

    /// Home Assistant reports success for an entity that is missing or unavailable, so that is checked here.
    private func send(_ message: Message, to entity: EntityDevice, of device: Device) async throws {
        let id = entity.id
        let (command, before) = try mirror.withLock { mirror in
            if let outage = Mirror.outage(of: id, mirror.entities[id]) {
                throw DeliveryError.retry(mirror.isAnnounced(device) ? outage : Self.starting)
            }
            let command = try entity.command(for: message, state: mirror.state(of: device), unit: mirror.unit)
            mirror.expectEcho(of: command, from: device)
            return (command, mirror.entities[id])
        }
        try await connection.command("call_service", command.call.members)
        try mirror.withLock { mirror in
            if let outage = Mirror.outage(of: id, mirror.entities[id]) { throw DeliveryError.inDoubt(outage) }
            if mirror.entities[id] == before { mirror.confirmIfFulfilled(command, for: device) }
        }
    }

    private func call(_ call: ActionCall) async throws -> Fields {
        var members = call.members
        // Asking for a response fails where there is none, and not asking fails where there must be one.
        if try await listOfActions()[call.domain][call.service]["response"].isKnown {
            members["return_response"] = true
        }
        let response = try await connection.command("call_service", members)["response"]
        guard response.jsonBytes.count <= Event.sizeLimit else {
            throw DeliveryError.refused("\(call.name) was called, but its response is over the limit of 1 MiB")
        }
        return (["response": response] as Fields).known
    }

    private func listOfActions() async throws(DeliveryError) -> Value {
        let known = actions.value
        if let list = known.list { return list }
        do {
            let list = try await connection.command("get_services")
            actions.withLock { if $0.version == known.version { $0.list = list } }
            return list
        } catch {
            throw .retry("\(error)")
        }
    }
}
