import Daemon
import DriverKit
import RuleLanguage
import Store

/// Takes numeric readings into the history, and notifications and failures into the inbox.
final class Recorder: Sendable {
    let history: History
    let inbox: Inbox
    /// The devices that have anything to chart or to tell.
    private let sources = Locked<[String: DeviceDefinition]>([:])

    init(_ daemon: Daemon, notified: @escaping @Sendable () -> Void) {
        let log = daemon.log
        history = History(database: daemon.database) { log.write(.warning, "cannot store the history: \($0)") }
        inbox = Inbox(database: daemon.database) { failure in
            if let failure { log.write(.warning, "cannot store notifications: \(failure)") } else { notified() }
        }
        adopt(daemon.ruleSet)
    }

    func adopt(_ ruleSet: RuleSet) {
        history.configure(zone: ruleSet.home.place.zone, retention: ruleSet.home.retention)
        inbox.keep(for: ruleSet.home.retention.notifications)
        let devices = ruleSet.devices.lazy.filter {
            $0.manifest.state.contains(where: \.type.isNumeric) || $0.manifest.events.contains(where: \.notifies)
        }
        sources.withLock { $0 = Dictionary(devices.map { ($0.name, $0) }) { first, _ in first } }
    }

    func take(_ event: Event, at now: Instant) {
        guard !event.isReplayed else { return }
        if event.name == Event.failed {
            let text = "Could not send \(event.fields["message"]): \(event.fields["reason"])"
            return inbox.add(text, from: event.from, at: now)
        }
        guard let device = sources.withLock({ $0[event.from] }) else { return }
        for (name, value) in event.fields {
            guard let number = value.number,
                let slot = device.manifest.state.firstIndex(where: { $0.name == name })
            else { continue }
            // What the engine does not take as a reading, such as a number out of range, is not charted either.
            let type = device.manifest.state[slot].type
            guard type.isNumeric, (try? type.accept(value)) != nil else { continue }
            history.record(number, of: StateReference(device: event.from, field: name), at: now)
        }
        if device.manifest.events.contains(where: { $0.notifies && $0.name == event.name }) {
            inbox.add(event.fields["text"].text ?? event.name, from: event.from, at: now)
        }
    }

    @Sendable func flush() {
        history.flush()
        inbox.flush()
    }
}

extension ValueType {
    var isNumeric: Bool {
        switch self {
        case .number, .integer: true
        default: false
        }
    }
}
