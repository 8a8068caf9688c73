import DriverKit
import RuleLanguage

/// Something that happened to a switch, or to its device.
enum SwitchInput {
    case offQueued(PendingMessage)
    case dispatched(PendingMessage)
    /// `isConfirmed` is set if the device itself vouches for it, whatever the manifest says.
    case delivered(PendingMessage, isConfirmed: Bool)
    case attemptFailed(PendingMessage, DeliveryError)
    /// An `on: false` ran out of its `off_expires`.
    case offExpired(PendingMessage)
    /// The channel is empty if the report names none.
    case reported(isOn: Bool, channel: Fields, isLive: Bool)
    /// After a start or a reload, no message about it is waiting or in flight.
    case restoredIdle
    /// Another device of the home has switched on the same real thing.
    case takenOver(channel: Fields)
    /// It is that other device, and may yet hear so many reports of "on" that were meant for the former one.
    case tookOver(channel: Fields, unreportedRises: Int)
    case heard
    case returned(isFromDevice: Bool)
    case wentOffline(isStale: Bool)
}

/// What the ledger knows of one switch: its channels, its time on, and whether it is stuck.
struct SwitchState: Sendable, Equatable {
    enum Action {
        case repeatOff(Fields, sender: Sender, expires: SteadyTime?)
        /// An unconfirmed off ran out of its `off_expires`.
        case gaveUp(Fields, sender: Sender)
        case becameStuck(OwedOff)
        case becameUnstuck
    }

    /// Past this many channels, those that matter least are forgotten.
    private static let channelLimit = 256
    /// The least time between two of a guard's cuts, for a switch that comes on again by itself.
    private static let cutPause = Duration.seconds(2)

    var channels: [ChannelState] = []
    var usage = UsageLog()
    /// Whether the device has ever reported this switch in a way that names the channel.
    var hasReported = false
    /// The last report that named no channel, of a switch that has several.
    var lastVagueReport: Bool?
    var isStuck = false
    /// The earliest time for the guard's next cut.
    var nextCut: SteadyTime?

    var isOn: Bool { usage.onSince != nil }
    var isUnfinished: Bool { channels.contains(where: \.isUnfinished) }
    var hasDebts: Bool { channels.contains { $0.standingDebt != nil } }

    func proof(for compiled: CompiledSwitch) -> Proof {
        if compiled.acknowledgement == .device { return .acknowledgement }
        if hasReported { return .report }
        guard compiled.acknowledgement == .brokerThenReport else { return .none }
        return compiled.spec.isReportedByChannel ? .promisedReport : .vagueReport
    }

    func isOwed(_ channel: Fields) -> Bool { channels.contains { $0.channel == channel && $0.owed != nil } }

    /// Whether the report that confirmed an off may have been a late one, which the next would show.
    func mayOweAgain(at now: SteadyTime) -> Bool {
        channels.contains { $0.settled != nil && $0.unreported.mayExplainOn(at: now) }
    }

    func unreportedRises(of channel: Fields, at now: SteadyTime) -> Int {
        channels.first { $0.channel == channel && $0.unreported.isExpecting(at: now) }?.unreported.rises ?? 0
    }

    /// The channels that are on, and that nobody has asked to switch off.
    func channelsLeftOn(of compiled: CompiledSwitch) -> [ChannelState] {
        channels.filter { $0.countsAsOn(given: proof(for: compiled)) && $0.owed == nil }
    }

    /// If every channel that counts as on has been sent its off, when the last of those was taken.
    func unconfirmedOffTime(of compiled: CompiledSwitch) -> SteadyTime? {
        let on = channels.filter { $0.countsAsOn(given: proof(for: compiled)) }
        return on.allSatisfy { $0.position == .offUnconfirmed } ? on.compactMap(\.owed?.firstTaken).max() : nil
    }

    /// A debt that makes the switch stuck.
    func overdueDebt(of compiled: CompiledSwitch, at now: SteadyTime) -> OwedOff? {
        channels.first { $0.stuckTime(given: proof(for: compiled)).isDue(by: now) }?.standingDebt
    }

    /// When `review` next has something to do.
    func nextReview(of compiled: CompiledSwitch) -> SteadyTime? {
        channels.reduce(nil) { due, channel in
            let stuck = isStuck ? nil : channel.stuckTime(given: proof(for: compiled))
            return earlier(earlier(due, stuck), earlier(channel.owed?.nextRepeat, channel.lapseTime))
        }
    }

    mutating func apply(_ input: SwitchInput, to compiled: CompiledSwitch, isOnline: Bool, at now: SteadyTime) {
        let proof = proof(for: compiled)
        switch input {
        case .offQueued(let off): self[off, compiled].owe(off, isNew: true, at: now)
        case .dispatched(let off) where off.isOff: self[off, compiled].owe(off, isNew: false, at: now)
        case .dispatched(let message):
            self[message, compiled].dispatchOn(message, at: now)
            nextCut = nil
        case .delivered(let off, let isConfirmed) where off.isOff:
            if isConfirmed || proof == .acknowledgement {
                self[off, compiled].confirmOff()
            } else {
                if !off.envelope.isRepeat { self[off, compiled].owe(off, isNew: false, at: now) }
                self[off, compiled].noteOffTaken(given: proof, isOnline: isOnline, at: now)
            }
        case .delivered(let message, let isConfirmed):
            let isCertain = message.isOn && (isConfirmed || proof == .acknowledgement) && compiled.limits == nil
            self[message, compiled].noteOnMayHaveArrived(message, isCertainlyOn: isCertain)
        case .attemptFailed(let off, let error) where off.isOff:
            if error.kind == .refused { self[off, compiled].noteOffRefused(because: error.reason, at: now) }
        case .attemptFailed(let message, let error): noteFailure(of: message, error, compiled)
        case .offExpired(let off):
            if self[off, compiled].lapseTime.isDue(by: now) { self[off, compiled].forgive() }
        case .reported(let isOn, let channel, let isLive):
            noteReport(isOn: isOn, channel: channel, isLive: isLive, compiled, at: now)
        case .restoredIdle:
            for index in channels.indices { channels[index].noteNothingOnTheWay(given: proof, at: now) }
        case .takenOver(let channel): channels.removeAll { $0.channel == channel }
        case .tookOver(let channel, let rises): self[channel, compiled].unreported.rises += rises
        case .heard:
            for index in channels.indices { channels[index].noteHeard(given: proof, at: now) }
        case .returned(let isFromDevice):
            for index in channels.indices {
                channels[index].noteReturn(given: proof, isFromDevice: isFromDevice, at: now)
            }
        case .wentOffline(let isStale):
            for index in channels.indices { channels[index].noteOffline(isStale: isStale, at: now) }
        }
        updateUsage(of: compiled, at: now)
    }

    /// Does what has fallen due. Safe to call at any time.
    mutating func review(_ compiled: CompiledSwitch, at now: SteadyTime) -> [Action] {
        var actions: [Action] = []
        for index in channels.indices {
            guard let debt = channels[index].owed else { continue }
            if channels[index].lapseTime.isDue(by: now) {
                channels[index].forgive()
                let wasRepeating = !debt.isPrecaution && debt.firstTaken != nil
                if wasRepeating { actions += debt.variants.map { .gaveUp($0, sender: debt.sender) } }
            } else if channels[index].owed?.takeRepeat(at: now) == true {
                actions += debt.variants.map { .repeatOff($0, sender: debt.sender, expires: debt.expires) }
            }
        }
        updateUsage(of: compiled, at: now)
        let stuck = overdueDebt(of: compiled, at: now)
        if let stuck, !isStuck { actions.append(.becameStuck(stuck)) }
        if stuck == nil, isStuck { actions.append(.becameUnstuck) }
        isStuck = stuck != nil
        return actions
    }

    /// A guard switches it off.
    ///
    /// - Returns: The arguments of each `on: false` to send.
    mutating func cut(_ compiled: CompiledSwitch, at now: SteadyTime) -> [Fields] {
        nextCut = now + Self.cutPause
        if compiled.hasChannels { identifyChannels(of: compiled, at: now) }
        let named = channelsLeftOn(of: compiled).filter { !$0.channel.isEmpty || !compiled.hasChannels }
        var offs: [Fields] = []
        for state in named {
            for arguments in state.onArguments.isEmpty ? [state.channel] : state.onArguments {
                let off = compiled.offArguments(undoing: arguments)
                if !offs.contains(off) { offs.append(off) }
            }
        }
        return offs
    }

    /// A channel that the device did not name could be any. If they cannot all be listed, those that Latch knows of
    /// are switched off, and the switch is stuck until it reports that it is off.
    private mutating func identifyChannels(of compiled: CompiledSwitch, at now: SteadyTime) {
        guard let index = channels.firstIndex(where: { $0.channel.isEmpty && $0.position != .off && $0.owed == nil })
        else { return }
        let all = compiled.allChannels
        if all == nil {
            channels[index].owed = OwedOff(
                variants: [], sender: .guard, askedBy: MessageID(0), since: now, mayBeOn: true, isPrecaution: false)
        } else {
            channels.remove(at: index)
        }
        for channel in all ?? channels.map(\.channel) where self[channel, compiled].position == .off {
            self[channel, compiled].position = .mayBeOn
            self[channel, compiled].isReportedOff = false
        }
    }

    private mutating func noteFailure(of message: PendingMessage, _ error: DeliveryError, _ compiled: CompiledSwitch) {
        guard error.kind != .inDoubt else {
            self[message, compiled].noteOnMayHaveArrived(message, isCertainlyOn: false)
            return
        }
        let wasNeverOn = self[message, compiled].undoOn(message.id)
        if wasNeverOn, !countsAsOn(compiled) { usage.cancel() }
    }

    private mutating func noteReport(
        isOn: Bool, channel: Fields, isLive: Bool, _ compiled: CompiledSwitch, at now: SteadyTime
    ) {
        let isVague = compiled.hasChannels && channel.isEmpty
        for meant in isVague ? channelsMeant(byVagueReport: isOn) : [channel] {
            if !isLive {
                self[meant, compiled].noteReplayed(isOn: isOn)
            } else if isOn {
                self[meant, compiled].noteReportedOn(at: now)
            } else {
                self[meant, compiled].noteReportedOff(isGuarded: compiled.limits != nil, at: now)
            }
            if isVague { self[meant, compiled].isReportedOff = false }
        }
        if isLive, isVague { lastVagueReport = isOn }
        if isLive, !isVague { hasReported = true }
    }

    /// One bool cannot speak for several channels, so it counts only where just one can be meant.
    private func channelsMeant(byVagueReport isOn: Bool) -> [Fields] {
        let unfinished = channels.filter(\.isUnfinished)
        if isOn { return unfinished.count > 1 ? [] : [unfinished.first?.channel ?? Fields()] }
        let unnamed = unfinished.filter(\.channel.isEmpty)
        let named = unfinished.filter { !$0.channel.isEmpty }
        let owed = named.filter { $0.owed != nil }
        let candidates = owed.isEmpty ? named : owed
        let isClear = candidates.count == 1 && lastVagueReport == true
        return (unnamed + (isClear ? candidates : [])).map(\.channel)
    }

    private func countsAsOn(_ compiled: CompiledSwitch) -> Bool {
        let proof = proof(for: compiled)
        return channels.contains { $0.countsAsOn(given: proof) }
    }

    private mutating func updateUsage(of compiled: CompiledSwitch, at now: SteadyTime) {
        if countsAsOn(compiled) {
            usage.begin(at: now)
        } else {
            usage.end(at: now, isExact: compiled.keepsExactUsage)
        }
    }

    private subscript(message: PendingMessage, compiled: CompiledSwitch) -> ChannelState {
        mutating get { self[message.switching?.channel ?? Fields(), compiled] }
        _modify { yield &self[message.switching?.channel ?? Fields(), compiled] }
    }

    /// Makes the entry if there is none.
    private subscript(channel: Fields, compiled: CompiledSwitch) -> ChannelState {
        mutating get { channels[index(of: channel, compiled)] }
        _modify { yield &channels[index(of: channel, compiled)] }
    }

    private mutating func index(of channel: Fields, _ compiled: CompiledSwitch) -> Int {
        if let index = channels.indices.first(where: { channels[$0].channel == channel }) { return index }
        if channels.count >= Self.channelLimit {
            let idle = channels.firstIndex { !$0.isUnfinished }
            let unwatched = channels.firstIndex {
                $0.standingDebt?.mayBeOn != true && (compiled.limits == nil || $0.owed != nil)
            }
            if let index = idle ?? unwatched { channels.remove(at: index) }
        }
        channels.append(ChannelState(channel: channel))
        return channels.count - 1
    }
}
