import DriverKit
import Engine
import RuleLanguage

/// Takes the engine's effects until there are none, and plays the devices' part.
package struct SimulatedDelivery {
    /// What becomes of a dispatched message.
    enum Handling {
        /// The device takes it at once, and reports what the driver predicts.
        case predict
        /// The device takes it at once; its reports are in the input already.
        case answerOnly
        /// The caller will say how it went.
        case leave
    }

    /// What a test has ordered for an attempt.
    package enum Fate {
        case held(orderedAt: Instant)
        /// Nil lets it through.
        case outcome(AttemptFailure?)
    }

    /// A predicted event that is no echo starts a chain of its own, so the engine sees no loop through such events,
    /// and here no time passes to end one.
    private static let unpromptedLimit = 10_000

    let output: (Record) -> Void
    var handling: (Envelope, Instant) -> Handling = { _, _ in .predict }
    /// By device, how many of its next messages are acknowledged and lost.
    var losses: [String: Int] = [:]
    /// By channel, the id of the last question that it took.
    private(set) var lastQuestions: [String: Value] = [:]
    /// They hear what the engine sights and what the devices take.
    package var monitors: [Monitor] = []
    /// In place of those, where messages take their recorded time.
    var livePromises: LivePromises?
    /// By device, the attempt that stays in flight.
    package private(set) var held: [String: Envelope] = [:]
    /// By device, what becomes of its next attempts.
    private var fates: [String: [Fate]] = [:]
    private var lost: Set<MessageID> = []
    private var effects = Effects()
    private var dispatched: [Envelope] = []
    private var unprompted = 0

    init(output: @escaping (Record) -> Void) { self.output = output }

    /// For one step of a search, which keeps what is held from one step to the next and chooses every fate.
    package init(
        monitors: [Monitor], held: [String: Envelope], fates: [String: [Fate]],
        onAttempt: @escaping (Envelope) -> Void, output: @escaping (Record) -> Void
    ) {
        self.monitors = monitors
        self.output = output
        self.held = held
        self.fates = fates
        handling = { envelope, _ in
            onAttempt(envelope)
            return .predict
        }
    }

    /// Delivers messages, oldest first, until none is left.
    package mutating func finish(_ engine: inout Engine, at now: Instant) {
        unprompted = 0
        while true {
            engine.takeEffects(into: &effects)
            for index in effects.records.indices { output(shown(effects.records[index])) }
            for index in monitors.indices { monitors[index].hear(effects.sightings) }
            livePromises?.observe(effects, in: engine)
            for index in effects.dispatches.indices { dispatched.append(effects.dispatches[index].envelope) }
            guard let next = dispatched.indices.min(by: { dispatched[$0].id < dispatched[$1].id }) else { return }
            if let outcome = deliver(dispatched.remove(at: next), &engine, at: now) { engine.apply(outcome, at: now) }
        }
    }

    mutating func holdNextAttempt(to device: String, at now: Instant) {
        fates[device, default: []].append(.held(orderedAt: now))
    }

    /// Ends the attempt that is held. With none in flight, the outcome is for an attempt to come.
    ///
    /// - Parameters:
    ///   - device: Whose attempt it is.
    ///   - failure: Nil for success.
    ///   - engine: If Latch is down, a copy of the one that was killed.
    ///   - now: The time.
    package mutating func release(
        _ device: String, as failure: AttemptFailure?, _ engine: inout Engine, at now: Instant
    ) {
        if let envelope = held.removeValue(forKey: device) {
            if let outcome = attempt(envelope, failing: failure, .predict, &engine, at: now) {
                engine.apply(outcome, at: now)
            }
            return
        }
        // An earlier hold that has caught nothing is over, or a mended home would be left with it for ever.
        let idleHold = fates[device]?.firstIndex { if case .held(let time) = $0 { time < now } else { false } }
        if let idleHold {
            fates[device]?[idleHold] = .outcome(failure)
        } else {
            fates[device, default: []].append(.outcome(failure))
        }
    }

    /// Latch starts again, and knows nothing more of what was in flight.
    mutating func forgetHeldAttempts() { held = [:] }

    /// The engine takes a lost message for delivered, but no device has taken it.
    private mutating func shown(_ record: Record) -> Record {
        guard !lost.isEmpty, case .delivered(let envelope, _) = record.kind, lost.remove(envelope.id) != nil else {
            return record
        }
        return Record(
            at: record.at, .note("\(envelope) was acknowledged and lost"), sender: record.sender, run: record.run)
    }

    /// Nil leaves the message in flight.
    private mutating func deliver(_ envelope: Envelope, _ engine: inout Engine, at now: Instant) -> Input? {
        let handling = handling(envelope, now)
        guard handling != .leave else { return nil }
        switch takeFate(of: envelope.device) {
        case .held:
            held[envelope.device] = envelope
            return nil
        case .outcome(let failure): return attempt(envelope, failing: failure, handling, &engine, at: now)
        case nil: return attempt(envelope, failing: nil, handling, &engine, at: now)
        }
    }

    private mutating func takeFate(of device: String) -> Fate? {
        guard !fates.isEmpty, let waiting = fates[device] else { return nil }
        fates[device] = waiting.count > 1 ? Array(waiting.dropFirst()) : nil
        return waiting.first
    }

    private mutating func attempt(
        _ envelope: Envelope, failing failure: AttemptFailure?, _ handling: Handling, _ engine: inout Engine,
        at now: Instant
    ) -> Input? {
        if let failure, failure != .taken { return .outcome(envelope.id, .failure(failure.error)) }
        guard let definition = engine.definition(of: envelope.device) else { return nil }
        if let outage = engine.outage(of: envelope.device) {
            return .outcome(envelope.id, .failure(.retry("the device is offline: \(outage)")))
        }
        let prediction: Prediction
        switch definition.driver.predict(envelope.message, definition.device, engine.state(of: envelope.device)) {
        case .success(let predicted): prediction = predicted
        case .failure(let error): return .outcome(envelope.id, .failure(error))
        }
        if let count = losses[envelope.device] {
            losses[envelope.device] = count > 1 ? count - 1 : nil
            lost.insert(envelope.id)
            return .outcome(envelope.id, .success(prediction.answer))
        }
        if definition.manifest.traits.contains(.channel), prediction.answer.has(Trait.questionField) {
            lastQuestions[envelope.device] = prediction.answer[Trait.questionField]
        }
        let events = handling == .predict ? prediction.events : []
        unprompted += events.count { !$0.isEcho }
        guard unprompted <= Self.unpromptedLimit || events.allSatisfy(\.isEcho) else {
            let reason =
                "cut a loop: devices have answered \(Self.unpromptedLimit) messages with events that led to more"
            return .outcome(envelope.id, .failure(.refused(reason)))
        }
        for index in monitors.indices { monitors[index].noteTaken(envelope, in: engine) }
        for event in events { engine.apply(.event(event), at: now) }
        if let failure { return .outcome(envelope.id, .failure(failure.error)) }
        return .confirmed(envelope.id, answer: prediction.answer)
    }
}

extension AttemptFailure {
    /// What Latch is told.
    package var error: DeliveryError { self == .notSent ? .retry("it could not be sent") : .inDoubt("no answer came") }
}
