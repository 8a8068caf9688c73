import DriverKit
import RuleLanguage
import Store

/// What the daemon lends to every driver.
struct DriverServices: Sendable {
    let intake: Intake
    let log: Log
    let folder: DataFolder
    let home: any HomeAccess
    /// How many payloads of each device could not be read, and the causes that have been logged.
    let unreadable = Locked<[String: (count: Int, causes: [String])]>([:])
    /// The first fault that a person must mend, while the daemon is still starting. Nil once it has started.
    let setupFaults = Locked<[SetupError]?>([])
}

/// One running driver: its session, and the task that starts it again whenever it fails.
final class DriverInstance: Sendable {
    /// Pauses between attempts double up to this. A connection that lasted this long starts them afresh.
    private static let longestPause = Duration.seconds(10)

    let driver: DriverDefinition
    let session: any DriverSession
    private let context: Context
    private let task: Task<Void, Never>
    private let stopped = Locked(false)
    private let lastUpdate = Locked<Task<Void, Never>?>(nil)

    init(
        _ driver: DriverDefinition, devices: [Device], _ services: DriverServices, after predecessors: [DriverInstance]
    ) {
        let context = Context(driver: driver.name, devices: devices, services)
        let session = driver.makeSession(context)
        (self.driver, self.context, self.session) = (driver, context, session)
        task = Task { [stopped] in
            for predecessor in predecessors { await predecessor.waitUntilStopped() }
            await Self.keepRunning(session, context)
            stopped.withLock { $0 = true }
        }
    }

    var hasStopped: Bool { stopped.value }

    func cancel() {
        context.isCancelled.withLock { $0 = true }
        task.cancel()
    }

    /// Gives up on a driver that ignores cancellation for three seconds.
    func waitUntilStopped() async {
        for _ in 0..<300 where !hasStopped { try? await Task.sleep(for: .milliseconds(10)) }
    }

    func update(_ devices: [Device]) {
        guard context.replace(devices) else { return }
        lastUpdate.withLock { last in
            last = Task { [session, previous = last] in
                await previous?.value
                await session.devicesChanged()
            }
        }
    }

    /// Reports exactly one outcome, by the deadline, whatever the driver does.
    func deliver(_ message: Message, to definition: DeviceDefinition) {
        let intake = context.services.intake
        if let result = session.sendImmediately(message, to: definition.device) {
            return intake.complete(message.id, to: definition.name, with: result)
        }
        let deadline = definition.manifest.message(message.name)?.deadline ?? .seconds(30)
        let tasks = Locked<[Task<Void, Never>]?>([])
        @Sendable func finish(_ result: Result<Fields, DeliveryError>) {
            guard let running = tasks.withLock({ $0.take() }) else { return }
            intake.complete(message.id, to: definition.name, with: result)
            for task in running { task.cancel() }
        }
        tasks.withLock { tasks in
            let sending = Task { [session] in
                do {
                    finish(.success(try await session.send(message, to: definition.device)))
                } catch {
                    finish(.failure(error as? DeliveryError ?? .inDoubt("\(error)")))
                }
            }
            let timing = Task {
                guard (try? await Task.sleep(for: deadline)) != nil else { return }
                finish(.failure(.inDoubt("no answer within \(deadline.text)")))
            }
            tasks = [sending, timing]
        }
    }

    private static func keepRunning(_ session: any DriverSession, _ context: Context) async {
        var pause = Duration.milliseconds(250)
        while !Task.isCancelled {
            let began = ContinuousClock.now
            var reason = "the connection ended"
            do {
                try await session.run()
            } catch {
                reason = "\(error)"
                if let fault = error as? SetupError { context.services.setupFaults.withLock { $0?.append(fault) } }
            }
            guard !Task.isCancelled else { return }
            for device in context.devices { context.reportUnreachable(device.name, reason: reason) }
            if began.duration(to: .now) > longestPause { pause = .milliseconds(250) }
            try? await Task.sleep(for: pause * Double.random(in: 0.8...1))
            pause = min(pause * 2, longestPause)
        }
    }

    private final class Context: DriverContext {
        let services: DriverServices
        let storage: any DriverStorage
        let folder: String
        let isCancelled = Locked(false)
        private let driver: String
        private let served: Locked<(devices: [Device], names: Set<String>)>

        init(driver: String, devices: [Device], _ services: DriverServices) {
            (self.driver, self.services, served) = (driver, services, Locked((devices, Set(devices.map(\.name)))))
            storage = DriverData(services.folder.database, driver: driver)
            folder = "\(services.folder.path)/\(driver)"
        }

        var devices: [Device] { served.withLock { $0.devices } }
        var home: any HomeAccess { services.home }

        /// Whether they differ from the devices so far.
        func replace(_ devices: [Device]) -> Bool {
            served.withLock { served in
                guard served.devices != devices else { return false }
                served = (devices, Set(devices.map(\.name)))
                return true
            }
        }

        /// An instance speaks only for its own devices, and not once it has been replaced.
        func report(_ event: Event) {
            guard served.withLock({ $0.names.contains(event.from) }), !isCancelled.value else { return }
            guard event.name == Event.offline else { return services.intake.add(event) }
            services.intake.add(Event(event.name, from: event.from, fields: services.log.redactor.redact(event.fields)))
        }

        func reportUnreadable(from device: String, cause: String) {
            // Causes that differ only in their numbers are one cause.
            let kind = cause.filter { !$0.isNumber }
            let isNew = services.unreadable.withLock { devices in
                devices[device, default: (0, [])].count += 1
                guard let causes = devices[device]?.causes, causes.count < 8, !causes.contains(kind) else {
                    return false
                }
                devices[device]?.causes.append(kind)
                return true
            }
            if isNew {
                log(
                    .warning,
                    "cannot read a payload from \(device): \(cause.prefix(300)); more like it are only counted")
            }
        }

        func log(_ level: LogLevel, _ text: String) { services.log.write(level, "\(driver): \(text)") }
    }
}
