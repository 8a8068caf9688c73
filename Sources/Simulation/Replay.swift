import DriverKit
import Engine
import RuleLanguage

/// Runs a journal through edited rules, and finds the messages that would differ.
///
/// A message that was really sent too gets its real outcome and confirmations, at their real times, so unchanged
/// rules retrace the past exactly. A new message gets its driver's prediction, and the confirmations of one that
/// is no longer sent are left out.
public final class Replay {
    public struct Difference: Sendable {
        /// True if only the edited rules send it, false if it was only sent in reality.
        public let isAdded: Bool
        public let at: Instant
        public let rule: String?
        public let envelope: Envelope
    }

    private struct Content: Hashable {
        let device: String
        let message: String
        let arguments: Fields

        init(_ envelope: Envelope) {
            (device, message, arguments) = (envelope.device, envelope.message.name, envelope.message.arguments)
        }
    }

    /// How far apart the same message may be in the two runs: drivers take time to connect, and machines stall.
    private static let tolerance = Duration.seconds(10)

    public private(set) var differences: [Difference] = []
    /// Counted from `since`.
    public private(set) var eventCount = 0
    public private(set) var unchangedCount = 0

    private let since: Instant
    private var journal: Lookahead<Record>
    /// Recorded messages near the present that the edited rules have not sent, oldest first.
    private var unclaimed: [Content: [Record]] = [:]
    /// A message's id in the replay by its id in the journal, until its outcome.
    private var twins: [Int: Int] = [:]
    /// Replayed messages that have no recorded twin.
    private var novel: Set<Int> = []
    /// For each device, the recorded messages under way, and whether the last to finish had a twin.
    private var underWay: [String: [Int]] = [:]
    private var lastHadTwin: [String: Bool] = [:]
    private var firstReplayedID = Int.max

    public init(since: Instant, journal: @escaping () throws -> Record?) {
        (self.since, self.journal) = (since, Lookahead(journal))
    }

    /// - Parameters:
    ///   - ruleSet: The edited rules.
    ///   - saved: The snapshot that the journal follows.
    ///   - until: Where to stop; the journal's end if nil.
    ///   - progress: Told the virtual time now and then.
    public func run(_ ruleSet: RuleSet, from saved: SavedState, until: Instant?, progress: (Instant) -> Void = { _ in })
        throws
    {
        let simulator = Simulator(ruleSet, continuing: saved) { [unowned self] in claim($0) }
        simulator.courier.handling = { [unowned self] envelope, _ in
            novel.contains(envelope.message.id) ? .predict : .leave
        }
        lookAhead(from: simulator.now)
        simulator.drive { _ in }
        var count = 0
        while true {
            if journal.upcoming.isEmpty { journal.fill(while: { _ in false }, notice: offer) }
            guard let record = try journal.next(), until.map({ record.at <= $0 }) != false else { break }
            lookAhead(from: record.at)
            feed(record, to: simulator)
            count += 1
            guard count % 4096 == 0 else { continue }
            release(before: record.at - Self.tolerance)
            progress(record.at)
        }
        release(before: simulator.now + .milliseconds(1))
        differences.sort {
            ($0.at, $0.isAdded ? 1 : 0, $0.envelope.message.id) < ($1.at, $1.isAdded ? 1 : 0, $1.envelope.message.id)
        }
    }

    private func feed(_ record: Record, to simulator: Simulator) {
        switch record.kind {
        case .lifecycle(.started):
            simulator.stop()
            simulator.jumpClock(by: record.at - simulator.now)
            return simulator.start(isReady: false)
        case .clockJumped(let length):
            simulator.advance(to: record.at - length)
            return simulator.jumpClock(by: length)
        default: simulator.advance(to: record.at)
        }
        switch record.kind {
        case .lifecycle(.ready): simulator.drive { $0.ready(at: record.at) }
        case .event(let event, isDerived: false):
            if record.at >= since { eventCount += 1 }
            if !event.isEcho || confirmsTwin(on: event.from) { simulator.receive(event) }
        case .command(let command): simulator.perform(command, sender: record.rule ?? "")
        case .queued(let envelope): underWay[envelope.device, default: []].append(envelope.message.id)
        case .attemptFailed(let envelope, let error): complete(envelope, .failure(error), isFinal: false, simulator)
        case .delivered(let envelope, let answer): complete(envelope, .success(answer), isFinal: true, simulator)
        case .failed(let envelope, let reason): complete(envelope, .failure(.refused(reason)), isFinal: true, simulator)
        case .dropped(let envelope): complete(envelope, .failure(.refused("it was dropped")), isFinal: true, simulator)
        default: break
        }
    }

    private func complete(
        _ envelope: Envelope, _ result: Result<Fields, DeliveryError>, isFinal: Bool, _ simulator: Simulator
    ) {
        let recorded = envelope.message.id
        let isKnown = underWay[envelope.device]?.contains(recorded) == true
        // A message that was in the snapshot has the same id in both runs.
        let twin = twins[recorded] ?? (!isKnown && recorded < firstReplayedID ? recorded : nil)
        if let twin { simulator.drive { $0.complete(twin, with: result, at: simulator.now) } }
        guard isFinal, isKnown else { return }
        underWay[envelope.device]?.removeAll { $0 == recorded }
        lastHadTwin[envelope.device] = twins.removeValue(forKey: recorded) != nil
    }

    private func confirmsTwin(on device: String) -> Bool {
        underWay[device]?.first.map { twins[$0] != nil } ?? lastHadTwin[device] ?? true
    }

    private func lookAhead(from time: Instant) {
        journal.fill(while: { $0.at <= time + Self.tolerance }, notice: offer)
    }

    private func offer(_ record: Record) {
        guard case .queued(let envelope) = record.kind else { return }
        unclaimed[Content(envelope), default: []].append(record)
    }

    /// Pairs a message of the replay with the recorded one that it repeats, if there is one.
    private func claim(_ record: Record) {
        guard let envelope = record.kind.envelope else { return }
        guard case .queued = record.kind else {
            if case .attemptFailed = record.kind { return }
            novel.remove(envelope.message.id)
            return
        }
        firstReplayedID = min(firstReplayedID, envelope.message.id)
        let content = Content(envelope)
        let candidates = unclaimed[content] ?? []
        let near = candidates.indices.filter {
            abs((candidates[$0].at - record.at).milliseconds) <= Self.tolerance.milliseconds
        }
        guard let position = near.first(where: { candidates[$0].at == record.at }) ?? near.first,
            let twin = unclaimed[content]?.remove(at: position).kind.envelope
        else {
            novel.insert(envelope.message.id)
            return note(record, isAdded: true)
        }
        if candidates.count == 1 { unclaimed[content] = nil }
        twins[twin.message.id] = envelope.message.id
        if record.at >= since { unchangedCount += 1 }
    }

    /// Recorded messages that are too old to be claimed any more are no longer sent.
    private func release(before limit: Instant) {
        for (content, records) in unclaimed {
            for record in records where record.at < limit { note(record, isAdded: false) }
            let rest = records.filter { $0.at >= limit }
            unclaimed[content] = rest.isEmpty ? nil : rest
        }
    }

    private func note(_ record: Record, isAdded: Bool) {
        guard record.at >= since, let envelope = record.kind.envelope else { return }
        differences.append(Difference(isAdded: isAdded, at: record.at, rule: record.rule, envelope: envelope))
    }
}
