/// Remembers each `on: false` that a device may have missed, for drivers that reach it through a broker.
///
/// No driver needs this: set `MessageSpec.acknowledgement` instead, and Latch repeats an `on: false` until the device
/// confirms it. The class remains for the drivers that were written with it.
public final class UnheardSwitchOffs: Sendable {
    private struct Record {
        /// By the message's name.
        var owed: [String: (message: Message, sent: ContinuousClock.Instant)] = [:]
        var reportedOff: Set<String> = []
        var heard: ContinuousClock.Instant
    }

    /// A device that has been silent for this long may have been away.
    private static let silence = Duration.seconds(60)
    /// A report that comes this soon after a message may have been made before it.
    private static let crossing = Duration.seconds(2)

    private let start: ContinuousClock.Instant
    private let state = Locked<(records: [String: Record], outage: ContinuousClock.Instant?)>(([:], nil))

    private let log: @Sendable (String) -> Void
    private let clock: @Sendable () -> ContinuousClock.Instant

    /// - Parameter log: Told of each repeat, which the journal does not see.
    public convenience init(log: @escaping @Sendable (String) -> Void) { self.init(log: log, clock: { .now }) }

    package init(log: @escaping @Sendable (String) -> Void, clock: @escaping @Sendable () -> ContinuousClock.Instant) {
        self.log = log
        self.clock = clock
        start = clock()
    }

    public func connectionEnded() { state.withLock { $0.outage = clock() } }

    /// Call this before any message goes out.
    public func willSend(_ message: Message, to device: String) {
        guard message.arguments["on"] == true else { return }
        state.withLock { state in
            state.records[device]?.owed[message.name] = nil
            state.records[device]?.reportedOff.remove(message.name)
        }
    }

    /// Call this once the broker has taken a message.
    public func didSend(_ message: Message, to device: String) {
        guard message.arguments["on"] == false else { return }
        state.withLock { state in
            guard state.records[device]?.reportedOff.contains(message.name) != true else { return }
            state.records[device, default: Record(heard: start)].owed[message.name] = (message, clock())
        }
    }

    /// Takes a live report. An `on: false` since the last one is repeated, once, if this one contradicts it, or if it
    /// does not confirm it and the device may have been away.
    ///
    /// - Parameters:
    ///   - report: Its fields. A bool that is named as a message tells how that switch stands.
    ///   - device: The device's name.
    ///   - isBack: Whether the device itself says that it has been away.
    ///   - now: The time.
    ///   - resend: Runs under a lock, so that no `on: true` overtakes it. It must not block.
    public func heard(
        _ report: Fields, from device: String, isBack: Bool = false, at now: ContinuousClock.Instant = .now,
        resend: (Message) -> Void
    ) {
        state.withLock { state in
            var record = state.records[device] ?? Record(heard: start)
            for (name, value) in report {
                if value == false { record.reportedOff.insert(name) }
                if value == true { record.reportedOff.remove(name) }
            }
            let hadOutage = if let outage = state.outage { outage >= record.heard } else { false }
            let wasAway = isBack || now - record.heard > Self.silence || hadOutage
            record.owed = record.owed.filter { name, owed in
                guard !record.reportedOff.contains(name) else { return false }
                let mayHaveCrossed = now - owed.sent <= Self.crossing
                guard wasAway || (report[name] == true && !mayHaveCrossed) else { return mayHaveCrossed }
                log("repeating \(device).\(name) on=false, which the device may have missed")
                resend(owed.message)
                return false
            }
            record.heard = now
            state.records[device] = record
        }
    }
}
