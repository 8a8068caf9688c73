import DriverKit
import Engine

/// The attempts under way. Each gets exactly one outcome, by its deadline, whatever its driver does.
///
/// It belongs to the engine's thread.
final class Deliveries {
    private struct Deadline {
        let at: Uptime
        let length: Duration
        let cancel: @Sendable () -> Void
    }

    private struct Delivery {
        var attempt: Attempt
        let message: MessageID
        /// Nil once its outcome is sure to come.
        var deadline: Deadline?
    }

    private let supervisor: Supervisor
    private let intake: Intake
    private var underWay: [Int: Delivery] = [:]
    private var lastAttempt = 0
    /// No deadline is earlier. It is not moved when an attempt ends, so that an attempt costs no search.
    private(set) var nextDeadline: Uptime?

    init(supervisor: Supervisor, intake: Intake) {
        self.supervisor = supervisor
        self.intake = intake
    }

    var isEmpty: Bool { underWay.isEmpty }

    /// Hands a message to its driver. Only a prediction asks for `state`.
    func send(
        _ envelope: Envelope, isFailSafe: Bool, keepsItsPlace: Bool = false, state: @autoclosure () -> Fields,
        at now: Uptime
    ) {
        var delivery = newDelivery(of: envelope)
        delivery.attempt.keepsItsPlace = keepsItsPlace
        let sending = supervisor.deliver(envelope.message, as: delivery.attempt, isFailSafe: isFailSafe, state: state)
        if let sending {
            let deadline = Deadline(at: now + sending.timeout, length: sending.timeout, cancel: sending.cancel)
            delivery.deadline = deadline
            nextDeadline = earlier(nextDeadline, deadline.at)
        }
        underWay[delivery.attempt.number] = delivery
    }

    /// Ends an attempt that no driver has seen, so that the engine tries again later.
    func postpone(_ envelope: Envelope, because reason: String) {
        let delivery = newDelivery(of: envelope)
        underWay[delivery.attempt.number] = delivery
        intake.add(.outcome(delivery.attempt, .failure(.retry(reason))))
    }

    /// The id of the attempt's message; nil if it has had its outcome already.
    func finish(_ attempt: Attempt) -> MessageID? { underWay.removeValue(forKey: attempt.number)?.message }

    func expire(at now: Uptime) {
        guard let earliest = nextDeadline, earliest <= now else { return }
        nextDeadline = nil
        for (number, delivery) in underWay {
            guard let deadline = delivery.deadline else { continue }
            guard deadline.at <= now else {
                nextDeadline = earlier(nextDeadline, deadline.at)
                continue
            }
            // Through the intake, so that an answer which is waiting there comes first.
            intake.add(.outcome(delivery.attempt, .failure(.inDoubt("no answer within \(deadline.length.text)"))))
            deadline.cancel()
            underWay[number]?.deadline = nil
        }
    }

    private func newDelivery(of envelope: Envelope) -> Delivery {
        lastAttempt += 1
        return Delivery(attempt: Attempt(number: lastAttempt, device: envelope.device), message: envelope.id)
    }
}
