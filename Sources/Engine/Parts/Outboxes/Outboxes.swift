import DriverKit

/// Each device's ordered outbox: room, one message in flight, and retries.
struct Outboxes: Sendable {
    enum Room {
        case free
        /// A message that must not overflow takes the place of this equal one.
        case replacing(MessageID)
        case full(String)
    }

    enum Next {
        case send(PendingMessage)
        /// Nothing can go now. With a time, something can then.
        case wait(until: SteadyTime?)
    }

    /// What to do with a message whose attempt failed.
    enum Aftermath {
        case retry
        case giveUp(String)
        /// An `on: false` came while this `on: true` was in flight.
        case drop
    }

    /// What an echo from the device confirms.
    struct LastSent: Sendable {
        var sender: Sender
        var chain: CausalChain
    }

    private struct Outbox {
        var queue: [MessageID] = []
        /// Those of them that may switch something on.
        var ons: [MessageID] = []
        var offs = WaitingOffs()
        var repeats: [MessageID] = []
        var inFlight: MessageID?
        var lastSent: LastSent?
        var weight = 0
    }

    private static let countLimit = 10_000
    private static let byteLimit = 16 << 20
    /// With this many messages in all outboxes together, each takes only `share`.
    private static let totalLimit = 30_000
    private static let share = 20
    /// How far back a full outbox is searched for an equal message.
    private static let replacementReach = 64
    /// How many different `on: false` messages are tried ahead of their turn.
    private static let overtakingLimit = 64
    /// The pauses before the second attempt, the third, and so on. The last one repeats.
    private static let backoff = [1, 2, 4, 8, 16, 32, 60].map { Duration.seconds($0) }
    /// The longest `Retry-After` that is honoured, for an `on: false` and for other messages.
    private static let longestOffPause = Duration.seconds(60)
    private static let longestPause = Duration.seconds(86_400)

    private(set) var messages: [MessageID: PendingMessage] = [:]
    private(set) var changes = ChangeSet<MessageID>()
    private var outboxes: PerDevice<Outbox>

    init(for program: Program) { outboxes = program.devices.map { _ in Outbox() } }

    subscript(id: MessageID) -> PendingMessage? { messages[id] }

    func count(for device: DeviceID) -> Int { outboxes[device].queue.count }
    func inFlight(to device: DeviceID) -> MessageID? { outboxes[device].inFlight }
    func lastSent(to device: DeviceID) -> LastSent? { outboxes[device].lastSent }
    func head(for device: DeviceID) -> PendingMessage? { outboxes[device].queue.first.flatMap { messages[$0] } }
    func all(for device: DeviceID) -> [PendingMessage] { outboxes[device].queue.compactMap { messages[$0] } }

    /// The oldest `on: false` of each kind.
    func offs(for device: DeviceID) -> [PendingMessage] { outboxes[device].offs.oldest.compactMap { messages[$0] } }

    func hasOff(_ message: String, _ arguments: Fields, for device: DeviceID) -> Bool {
        outboxes[device].offs.contains(message, arguments)
    }

    func waitingRepeats(for device: DeviceID) -> [PendingMessage] { waiting(outboxes[device].repeats, for: device) }

    /// The messages that may switch on what `off` switches off, on any channel, and that were queued before it.
    func waitingOns(before off: PendingMessage) -> [PendingMessage] {
        waiting(outboxes[off.device].ons, for: off.device).filter { $0.id < off.id && $0.switchID == off.switchID }
    }

    func contains(for device: DeviceID, where isMeant: (PendingMessage) -> Bool) -> Bool {
        outboxes[device].queue.lazy.compactMap { messages[$0] }.contains(where: isMeant)
    }

    func room(for new: PendingMessage) -> Room {
        let count = count(for: new.device)
        if messages.count >= Self.totalLimit, !new.isProtected, count >= Self.share {
            return .full("all outboxes together are at their limit of \(Self.totalLimit) messages")
        }
        guard count >= Self.countLimit || outboxes[new.device].weight >= Self.byteLimit else { return .free }
        guard new.isProtected else {
            return .full("the outbox is at its limit of \(Self.countLimit) messages or \(Self.byteLimit >> 20) MiB")
        }
        let recent = waiting(outboxes[new.device].queue.suffix(Self.replacementReach), for: new.device)
        let equal = recent.last { $0.name == new.name && $0.arguments == new.arguments }
        return equal.map { .replacing($0.id) } ?? .free
    }

    /// The head of the queue if it can go. While that is stuck or the device seems offline, an `on: false` is tried
    /// all the same: the report may be wrong, and nothing is lost by trying.
    ///
    /// - Parameters:
    ///   - device: It has nothing in flight.
    ///   - isReachable: Whether its driver can reach it.
    ///   - now: The time.
    ///   - hold: If the head must wait for something else, how.
    func next(for device: DeviceID, isReachable: Bool, at now: SteadyTime, hold: Next?) -> Next {
        guard let head = head(for: device) else { return .wait(until: nil) }
        var retryAt: SteadyTime?
        if isReachable {
            let afterBackoff = head.readyAt.isAhead(of: now) ? Next.wait(until: head.readyAt) : .send(head)
            guard case .wait(let until) = hold ?? afterBackoff else { return .send(head) }
            retryAt = until
        }
        for id in outboxes[device].offs.oldest.prefix(Self.overtakingLimit) {
            guard let off = messages[id] else { continue }
            guard off.readyAt.isAhead(of: now) else { return .send(off) }
            retryAt = earlier(retryAt, off.readyAt)
        }
        return .wait(until: retryAt)
    }

    mutating func insert(_ message: PendingMessage, isInFlight: Bool = false) {
        let device = message.device
        messages[message.id] = message
        outboxes[device].queue.insert(message.id, at: message.isUrgent ? 0 : count(for: device))
        outboxes[device].weight += message.weight
        if message.maySwitchOn { outboxes[device].ons.append(message.id) }
        if message.isOff { outboxes[device].offs.append(message) }
        if message.envelope.isRepeat { outboxes[device].repeats.append(message.id) }
        if isInFlight { outboxes[device].inFlight = message.id }
        changes.mark(message.id)
    }

    mutating func remove(_ message: PendingMessage) {
        let device = message.device
        guard messages.removeValue(forKey: message.id) != nil else { return }
        if let position = outboxes[device].queue.firstIndex(of: message.id) {
            outboxes[device].queue.remove(at: position)
        }
        outboxes[device].weight -= message.weight
        if message.maySwitchOn { outboxes[device].ons.removeAll { $0 == message.id } }
        if message.isOff { outboxes[device].offs.remove(message) }
        if message.envelope.isRepeat { outboxes[device].repeats.removeAll { $0 == message.id } }
        if outboxes[device].inFlight == message.id { outboxes[device].inFlight = nil }
        changes.mark(message.id)
    }

    mutating func beginAttempt(_ message: PendingMessage) {
        messages[message.id]?.attempts += 1
        outboxes[message.device].inFlight = message.id
        outboxes[message.device].lastSent = LastSent(sender: message.sender, chain: message.chain)
        changes.mark(message.id, message.maySwitchOn ? .synced : .prompt)
    }

    mutating func failAttempt(_ attempted: PendingMessage, with error: DeliveryError, at now: SteadyTime) -> Aftermath {
        var message = attempted
        let longestPause = message.isOff ? Self.longestOffPause : Self.longestPause
        message.mayHaveArrived = message.mayHaveArrived || error.kind == .inDoubt
        message.lastError = error.reason
        message.retryAt = now + Self.backoff[min(max(message.attempts - 1, 0), Self.backoff.count - 1)]
        message.notBefore = error.retryAfter.map { now + min($0, longestPause) }
        messages[message.id] = message
        if outboxes[message.device].inFlight == message.id { outboxes[message.device].inFlight = nil }
        changes.mark(message.id)
        switch error.kind {
        case .refused: return .giveUp(error.reason)
        case .inDoubt where !message.isRepeatable: return .giveUp("in doubt, and not safe to repeat: \(error.reason)")
        case .inDoubt, .retry: return isSuperseded(message) ? .drop : .retry
        }
    }

    /// The device is back: forget the backoff.
    mutating func retryNow(_ device: DeviceID) {
        for id in Array(outboxes[device].queue.prefix(1)) + outboxes[device].offs.all { retryNow(id) }
    }

    mutating func retryNow(_ id: MessageID) {
        guard messages[id]?.retryAt != nil else { return }
        messages[id]?.retryAt = nil
        changes.mark(id)
    }

    /// Moves a waiting message ahead of the others.
    mutating func hurry(_ message: PendingMessage) {
        guard !message.isUrgent, inFlight(to: message.device) != message.id else { return }
        messages[message.id]?.isUrgent = true
        outboxes[message.device].queue.removeAll { $0 == message.id }
        // Urgent messages stand newest first, as a restart would queue them again.
        let place = outboxes[message.device].queue.firstIndex { $0 < message.id || messages[$0]?.isUrgent != true }
        outboxes[message.device].queue.insert(message.id, at: place ?? count(for: message.device))
        changes.mark(message.id)
    }

    mutating func setLastSent(_ lastSent: LastSent?, to device: DeviceID) { outboxes[device].lastSent = lastSent }

    mutating func clearChanges() { changes.clear() }

    private func waiting(_ ids: some Sequence<MessageID>, for device: DeviceID) -> [PendingMessage] {
        ids.compactMap { $0 == outboxes[device].inFlight ? nil : messages[$0] }
    }

    private func isSuperseded(_ message: PendingMessage) -> Bool {
        guard message.maySwitchOn else { return false }
        return outboxes[message.device].offs.newest.contains { id in
            guard id > message.id, let off = messages[id], !off.envelope.isRepeat else { return false }
            return off.switchID == message.switchID && off.switching?.channel == message.switching?.channel
        }
    }
}

// MARK: For a search

extension Outboxes {
    mutating func retime(_ retimer: inout Retimer) {
        for id in messages.keys.sorted() {
            guard var message = messages[id] else { continue }
            message.retime(&retimer)
            if retimer.isReplacing { messages[id] = message }
        }
    }

    /// An outbox's other lists follow from its queue.
    func writeKey(to key: inout KeyWriter, loops: LoopCutter) {
        guard key.write(count: messages.count) else { return }
        for id in key.messages {
            guard let message = messages[id] else { continue }
            message.writeKey(to: &key)
            key.write(min(message.attempts, Self.backoff.count))
            key.write(outboxes[message.device].queue.firstIndex(of: message.id) ?? 0)
            key.write(inFlight(to: message.device) == message.id)
            loops.writeKey(of: message.chain, to: &key)
        }
    }
}
