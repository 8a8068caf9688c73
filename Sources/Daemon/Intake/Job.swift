import DriverKit

/// One piece of work for the engine's thread.
enum Job: Sendable {
    case event(Event)
    case outcome(Attempt, Result<Fields, DeliveryError>)
    case request(@Sendable (EngineLoop) -> Void)
}

/// One try at delivering a message. A message keeps its id when it is tried again, so a late answer needs this.
struct Attempt: Sendable {
    let number: Int
    let device: String
    /// Whether a shadow run keeps it from the device, and only predicts its outcome.
    var isWithheld = false
    /// Whether its outcome must stay behind all events that came before it.
    var keepsItsPlace = false
}

/// A job in the intake.
struct WaitingJob {
    let job: Job
    /// Counts up in the order of arrival.
    let number: Int
    let arrived: Uptime
    /// Roughly its bytes.
    let weight: Int
}

/// First in, first out.
struct Queue<Element> {
    /// The oldest is last.
    private var front: [Element] = []
    private var back: [Element] = []

    var isEmpty: Bool { front.isEmpty && back.isEmpty }
    var count: Int { front.count + back.count }
    var first: Element? { front.last ?? back.first }
    var elements: [Element] { front.reversed() + back }

    mutating func append(_ element: Element) { back.append(element) }

    mutating func popFirst() -> Element? {
        if front.isEmpty {
            swap(&front, &back)
            front.reverse()
        }
        return front.popLast()
    }
}
