import Dispatch
import Support

extension DeviceDriver {
    /// Serves this driver to Latch on the standard streams. Mark the driver `@main` to build it as a plugin.
    public static func main() async {
        guard isatty(STDIN_FILENO) == 0 else {
            print("This is the Latch plugin '\(manifest.name)'. Put it in the plugins folder of a home.")
            exit(2)
        }
        // The protocol moves to descriptors of its own, out of reach of a `print` or a child process.
        let input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
        let output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO)
        dup2(STDERR_FILENO, STDOUT_FILENO)
        // Or what is printed would reach the log only when the plugin ends, and not at all if it is killed.
        print_line_by_line()
        signal(SIGPIPE, SIG_IGN)
        await PluginServer(DriverDefinition(Self.self), output: output).answerRequests(input)
    }
}

/// The plugin's end of the protocol: turns Latch's requests into calls of a driver.
final class PluginServer: Sendable {
    private struct Running {
        let session: any DriverSession
        let context: PluginContext
        let task: Task<Void, Never>
    }

    private let driver: DriverDefinition
    private let peer: PluginPeer
    private let running = Locked<Running?>(nil)
    private let requests = Locked<[Value: Task<Void, Never>]>([:])

    init(_ driver: DriverDefinition, output: Int32) {
        let descriptor = Locked(output)
        self.driver = driver
        peer = PluginPeer { line in descriptor.withLock { (try? writeAll(line, to: $0)) != nil } }
    }

    /// Returns when the input has ended and the driver has stopped.
    func answerRequests(_ input: Int32) async {
        await withCheckedContinuation { ended in
            DispatchQueue(label: "latch.plugin.input").async {
                self.readLines(from: input)
                ended.resume()
            }
        }
        peer.close(because: "Latch has stopped")
        let tasks = Array(requests.value.values) + [running.value?.task].compactMap { $0 }
        for task in tasks { task.cancel() }
        for task in tasks { await task.value }
    }

    private func readLines(from input: Int32) {
        var lines = LineBuffer(limit: PluginPeer.lineLimit)
        var chunk = [UInt8](repeating: 0, count: 32_768)
        while true {
            let count = read(input, &chunk, chunk.count)
            guard count > 0 || (count < 0 && errno == EINTR) else { return }
            for line in lines.append(chunk.prefix(max(0, count))) {
                if let (type, body) = try? peer.receive(line) { onMessage(type, body) }
            }
        }
    }

    private func onMessage(_ type: String, _ body: Value) {
        if type == "cancel" { requests.value[body["request"]]?.cancel() }
        if type == "home_event" { running.value?.context.passOn(Event(wire: body, from: body["from"].description)) }
        let id = body["id"]
        guard id.isKnown else { return }
        // Even a ping runs as a task, so that it goes unanswered when the driver has blocked every thread.
        requests.withLock { requests in
            requests[id] = Task {
                do {
                    peer.answer(id, with: .success(try await result(of: type, body)))
                } catch {
                    peer.answer(id, with: .failure(error as? DeliveryError ?? .inDoubt("\(error)")))
                }
                self.requests.withLock { $0[id] = nil }
            }
        }
    }

    private func result(of type: String, _ body: Value) async throws -> Value {
        switch type {
        case "hello":
            // Latch 1.0 refuses a plugin that lists a request which it does not know.
            let finding: [Value] = driver.finder == nil ? [] : ["discover"]
            return [
                "protocol": Value(PluginPeer.version), "manifest": .map(driver.manifest.described),
                "supports": .list(["describe", "predict", "simulate", "complete"] + finding),
            ]
        case "discover": return try await discover(DiscoveryRequest(wire: body, of: driver.manifest)).wire
        case "start": start(devices(in: body), folder: body["folder"].description)
        case "devices":
            running.value?.context.served.withLock { $0 = devices(in: body) }
            await running.value?.session.devicesChanged()
        case "ping": break
        default: return try await result(of: type, body, for: Device(wire: body["device"], of: driver.manifest))
        }
        return [:]
    }

    private func result(of type: String, _ body: Value, for device: Device) async throws -> Value {
        var faults: [SettingFault] = []
        let manifest = driver.describe(device, &faults)
        let state = manifest.state.restoring(body["state"])
        switch (type, running.value?.session) {
        case ("describe", _):
            return [
                "manifest": .map(manifest.described), "faults": .list(faults.map(\.wire)),
                "address": driver.address(device),
            ]
        case ("predict", _):
            let prediction = try driver.predict(Message(wire: body, of: manifest), device, state).get()
            return ["answer": .map(prediction.answer), "events": .list(prediction.events.map { .map($0.wire) })]
        case ("simulate", _):
            let events = driver.simulate(device, state, body["at"].text.flatMap { Instant($0) } ?? .now)
            return ["events": events.map { .list($0.map { .map($0.wire) }) } ?? .unknown]
        case ("complete", _):
            let event = try Event(wire: body, from: device.name, of: manifest)
            return ["with": .map(driver.complete(event, device).fields)]
        case ("send", let session?):
            let message = Message(wire: body, of: manifest)
            if let result = session.sendImmediately(message, to: device) { return .map(try result.get()) }
            return .map(try await session.send(message, to: device))
        case ("route", let session?): return try await session.respond(to: RouteRequest(wire: body), for: device).wire
        default: throw DeliveryError.refused("the plugin cannot answer '\(type)'")
        }
    }

    private func discover(_ request: DiscoveryRequest) async throws -> Findings {
        guard let finder = driver.finder else { return Findings() }
        if let setting = finder.setting, !request.settings[setting].isKnown { return Findings() }
        return try await finder.find(request)
    }

    private func devices(in body: Value) -> [Device] {
        (body["devices"].list ?? []).map { Device(wire: $0, of: driver.manifest) }
    }

    private func start(_ devices: [Device], folder: String) {
        let context = PluginContext(peer, devices: devices, folder: folder)
        let session = driver.makeSession(context)
        let task = Task { [peer] in
            do {
                try await session.run()
                try? peer.notify("fatal", ["reason": "the connection ended"])
            } catch {
                try? peer.notify("fatal", ["reason": "\(error)", "setup": .bool(error is SetupError)])
            }
        }
        running.withLock { $0 = Running(session: session, context: context, task: task) }
    }
}
