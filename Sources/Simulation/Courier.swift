import DriverKit
import Engine
import RuleLanguage

/// Takes the engine's effects until there are none, and plays the devices' part.
struct Courier {
    /// A predicted event that is no echo starts a chain of its own, so the engine sees no loop through such events,
    /// and here no time passes to end one.
    private static let unpromptedLimit = 10_000

    let output: (Record) -> Void
    var handling: (Envelope, Instant) -> Simulator.Handling = { _, _ in .predict }
    private var effects = Effects()
    private var dispatched: [Envelope] = []
    private var unprompted = 0

    init(output: @escaping (Record) -> Void) { self.output = output }

    /// - Returns: When the engine must be woken.
    mutating func finish(_ engine: inout Engine, at now: Instant) -> Instant? {
        unprompted = 0
        while true {
            engine.takeEffects(into: &effects)
            for index in effects.records.indices { output(effects.records[index]) }
            for index in effects.dispatches.indices { dispatched.append(effects.dispatches[index].envelope) }
            guard let next = dispatched.indices.min(by: { dispatched[$0].message.id < dispatched[$1].message.id })
            else { return engine.nextWake }
            let envelope = dispatched.remove(at: next)
            if let result = deliver(envelope, &engine, at: now) {
                engine.complete(envelope.message.id, with: result, at: now)
            }
        }
    }

    /// Nil leaves the message in flight.
    private mutating func deliver(_ envelope: Envelope, _ engine: inout Engine, at now: Instant) -> Result<
        Fields, DeliveryError
    >? {
        let handling = handling(envelope, now)
        guard handling != .leave, let definition = engine.definition(of: envelope.device) else { return nil }
        if let outage = engine.outage(of: envelope.device) {
            return .failure(.retry("the device is offline: \(outage)"))
        }
        let prediction = definition.driver.predict(
            envelope.message, definition.device, engine.state(of: envelope.device))
        guard handling == .predict, case .success(let predicted) = prediction else { return prediction.map(\.answer) }
        unprompted += predicted.events.count { !$0.isEcho }
        guard unprompted <= Self.unpromptedLimit || predicted.events.allSatisfy(\.isEcho) else {
            return .failure(
                .refused(
                    "cut a loop: devices have answered \(Self.unpromptedLimit) messages with events that led to more"))
        }
        for event in predicted.events { engine.receive(event, at: now) }
        return .success(predicted.answer)
    }
}
