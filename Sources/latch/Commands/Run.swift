import Daemon
import DriverKit
import RuleLanguage
import Support
import Web

extension Command {
    static let run = Command(
        "run", summary: "Run a home: the daemon, with its dashboard and API.",
        details: "Saving a rule file reloads the home, and so does SIGHUP. SIGINT and SIGTERM stop it.",
        operands: [.home],
        options: [
            .data,
            Option("listen", "HOST:PORT", help: "Where to serve the dashboard and API. Default: 127.0.0.1:8470."),
            Option("shadow", help: "Hear the devices and send them nothing; journal what would have been sent."),
            Option("verbose", help: "Log every event and decision."),
        ]
    ) { invocation in
        let signals = catchSignals([SIGINT, SIGTERM, SIGHUP])
        let home = invocation.home
        let clock = SystemClock()
        let log = Log(verbose: invocation.has("verbose"), clock: clock)
        defer { log.flush() }
        var loaded: RuleSet?
        do {
            let ruleSet = try home.loadReporting(resolvingSecrets: true)
            loaded = ruleSet
            try await runDaemon(invocation, ruleSet: ruleSet, log: log, clock: clock, signals: signals)
        } catch {
            if invocation.runMode == .real {
                await Rescue.run(in: invocation.dataFolder, home: home, ruleSet: loaded, log: log, clock: clock)
            }
            throw error
        }
        log.write(.info, "stopped")
    }
}

extension Invocation {
    fileprivate var runMode: RunMode { has("shadow") ? .shadow : .real }
}

/// Returns once the daemon has stopped, and throws if it could not start.
private func runDaemon(
    _ invocation: Invocation, ruleSet: RuleSet, log: Log, clock: SystemClock, signals: AsyncStream<Int32>
) async throws {
    let folder = try DataFolder(path: invocation.dataFolder)
    defer { folder.close() }
    let daemon = try Daemon(
        home: invocation.home, ruleSet: ruleSet, folder: folder, mode: invocation.runMode, log: log,
        version: Program.version, clock: clock)
    let web = try WebService(daemon: daemon, listen: invocation["listen"] ?? "127.0.0.1:8470")
    folder.publish(DataFolder.Contact(url: web.url, certificate: ruleSet.home.tls?.certificate))
    var fault: (any Error)?
    do {
        try await daemon.start(gatekeeper: web.gatekeeper)
        greet(daemon, web, dataOption: invocation[Option.data.name])
        await serve(daemon, signals: signals)
    } catch {
        fault = error
    }
    ServiceManager.notify("STOPPING=1")
    await web.stop()
    await daemon.stop()
    if let fault { throw fault }
}

/// Returns when it is time to stop.
private func serve(_ daemon: Daemon, signals: AsyncStream<Int32>) async {
    ServiceManager.notify("READY=1")
    let watchdog = ServiceManager.watchdogInterval.map { interval in
        Task {
            while (try? await Task.sleep(for: interval)) != nil {
                // The answer comes from the engine's thread, so a stuck engine goes silent and is restarted.
                _ = await daemon.vitals()
                ServiceManager.notify("WATCHDOG=1")
            }
        }
    }
    defer { watchdog?.cancel() }
    for await signal in signals {
        guard signal == SIGHUP else { return }
        await daemon.reload()
    }
}
