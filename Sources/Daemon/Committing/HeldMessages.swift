import DriverKit
import Engine

/// Messages that wait for their commit before their drivers may see them.
///
/// The engine counts one as in flight, so it sends its device nothing else meanwhile. If the disk is slow or locked
/// and an `on: false` waits behind it, it is withdrawn, and the engine tries it again later. With no off behind it,
/// it waits on: withdrawing it each time would let nothing out on a disk that is always slow.
struct HeldMessages {
    private struct Held {
        let envelope: Envelope
        let commit: Committer.Ticket
        let since: Uptime
        /// Whether its brief hold is over. From then on each batch looks for an off behind it.
        var isOverdue = false

        var nextCheck: Uptime { since + (isOverdue ? longestHold : briefHold) }
    }

    /// The longest that an `on: false` waits behind a held message.
    static let briefHold = Duration.milliseconds(300)
    /// For a disk that neither answers nor fails.
    static let longestHold = Duration.seconds(30)

    private var held: [Held] = []

    var isEmpty: Bool { held.isEmpty }

    /// When `withdrawOverdue` next has something to look at.
    var nextCheck: Uptime? { held.reduce(nil) { earlier($0, $1.nextCheck) } }

    mutating func hold(_ envelope: Envelope, until commit: Committer.Ticket, at now: Uptime) {
        held.append(Held(envelope: envelope, commit: commit, since: now))
    }

    mutating func release(where isStored: (Committer.Ticket) -> Bool) -> [Envelope] {
        remove { isStored($0.commit) }
    }

    mutating func withdrawAll() -> [Envelope] { remove { _ in true } }

    /// - Parameters:
    ///   - now: The time.
    ///   - hasWaitingOff: Whether an `on: false` waits for a device.
    /// - Returns: The messages that are held no longer.
    mutating func withdrawOverdue(at now: Uptime, hasWaitingOff: (String) -> Bool) -> [Envelope] {
        for index in held.indices where held[index].nextCheck <= now { held[index].isOverdue = true }
        return remove { $0.isOverdue && ($0.nextCheck <= now || hasWaitingOff($0.envelope.device)) }
    }

    private mutating func remove(where isMeant: (Held) -> Bool) -> [Envelope] {
        var removed: [Envelope] = []
        held.removeAll { message in
            guard isMeant(message) else { return false }
            removed.append(message.envelope)
            return true
        }
        return removed
    }
}
