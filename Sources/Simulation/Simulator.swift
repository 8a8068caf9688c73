import DriverKit
import Engine
import RuleLanguage

/// The engine on a virtual clock, with each driver's predictions standing in for its device.
public final class Simulator {
    /// While Latch is down: what it had stored, and how the devices' connections changed meanwhile.
    private struct Downtime {
        let stored: [UInt8]
        var links: [Event] = []
    }

    public private(set) var engine: Engine
    public private(set) var now: Instant
    var delivery: SimulatedDelivery
    /// Whether the engine's changes are kept for `writeChanges`. Without a store they would only pile up.
    var keepsChanges = false

    /// Set in a replay, whose promises are judged as the daemon judges them.
    private var onBreach: ((BrokenPromise) -> Void)?
    private var ruleSet: RuleSet
    private var downtime: Downtime?

    /// Starts with nothing known and every device online, and follows each of the home's promises.
    public init(
        _ ruleSet: RuleSet, start: Instant, beforeStart: [RuleTest.Step] = [], detail: Engine.Detail,
        output: @escaping (Record) -> Void
    ) {
        self.ruleSet = ruleSet
        delivery = SimulatedDelivery(output: output)
        delivery.monitors = ruleSet.promises.indices.map { Monitor(promiseAt: $0, of: ruleSet, at: start) }
        now = start
        engine = Engine(ruleSet, at: start)
        engine.detail = detail
        beforeStart.forEach(orderFirstAttempt)
        apply(.ready)
    }

    /// Carries on from a daemon's snapshot. Nothing is dispatched before the first input.
    init(_ ruleSet: RuleSet, continuing saved: SavedState, output: @escaping (Record) -> Void) {
        self.ruleSet = ruleSet
        delivery = SimulatedDelivery(output: output)
        engine = Engine(ruleSet, continuing: saved)
        engine.detail = .brief
        now = engine.now
    }

    /// From now on judges the promises as the daemon does, carrying on from its snapshot.
    func watchPromises(from saved: SavedState, onBreach: @escaping (BrokenPromise) -> Void) {
        self.onBreach = onBreach
        delivery.livePromises = LivePromises(for: engine, saved: saved, isRestart: false)
    }

    public var isDown: Bool { downtime != nil }

    /// In the order of the home's promises.
    public var monitors: [Monitor] { delivery.monitors }

    /// When the engine or a monitor next has something to do.
    package private(set) var nextWake: Instant?

    /// Whether an attempt to the device is being held in flight.
    package func isHolding(_ device: String) -> Bool { delivery.held[device] != nil }

    /// Moves the clock one timer at a time, so that each timer's messages are delivered before the next fires.
    public func advance(to target: Instant) {
        while let due = nextWake, due <= target {
            now = max(now, due)
            if isDown { judge() } else { apply(.time) }
        }
        now = max(now, target)
    }

    /// As `advance(to:)`, but asks before each step whether to give up.
    package func advance(to target: Instant, unless shouldStop: () -> Bool) {
        while let due = nextWake, due < target {
            guard !shouldStop() else { return }
            advance(to: due)
        }
        advance(to: target)
    }

    public func receive(_ event: Event) {
        switch (event.from, event.name) {
        case (Host.name, Host.stop): stop()
        case (Host.name, Host.start): start()
        case (_, Event.online) where isDown, (_, Event.offline) where isDown: downtime?.links.append(event)
        case _ where isDown:
            delivery.output(Record(at: now, .note("\(event.from).\(event.name) is not heard: Latch is down")))
        default: apply(.event(withQuestion(event)))
        }
    }

    /// Whoever writes a test cannot know a question's id, so an answer without one is to the channel's last question.
    private func withQuestion(_ event: Event) -> Event {
        guard let question = delivery.lastQuestions[event.from], !event.fields[Trait.questionField].isKnown,
            engine.definition(of: event.from)?.manifest.event(event.name)?.fields[Trait.questionField] != nil
        else { return event }
        var event = event
        event.fields[Trait.questionField] = question
        return event
    }

    /// A refusal shows in the records, as it does in the daemon's journal.
    public func perform(_ command: Command, sender: Sender) { apply(.command(command, sender: sender)) }

    /// The device's next message will be acknowledged and lost.
    public func dropNextMessage(to device: String) { delivery.losses[device, default: 0] += 1 }

    /// The device's next attempt will stay in flight.
    func holdNextAttempt(to device: String) { delivery.holdNextAttempt(to: device, at: now) }

    /// Nothing is in flight yet, and the monitors must not see the home before it has started.
    private func orderFirstAttempt(_ step: RuleTest.Step) {
        switch step {
        case .drop(let device): dropNextMessage(to: device)
        case .hold(let device): holdNextAttempt(to: device)
        case .deliver(let device): delivery.release(device, as: nil, &engine, at: now)
        case .fail(let device, let failure): delivery.release(device, as: failure, &engine, at: now)
        case .event, .wait, .send, .run, .expect, .assert, .judge: break
        }
    }

    /// Ends the attempt that is held, with success if there is no failure.
    func releaseAttempt(to device: String, as failure: AttemptFailure?) {
        advanceMonitors()
        guard isDown else {
            delivery.release(device, as: failure, &engine, at: now)
            drive { _ in }
            return
        }
        // The device may still take it, but Latch hears nothing of that.
        var unheard = engine
        delivery.release(device, as: failure, &unheard, at: now)
        judge()
    }

    /// Swaps in edited rules. While Latch is down they take effect at the next start.
    public func reload(_ edited: RuleSet) {
        ruleSet = edited
        // Their promises may be gone, or have other places.
        delivery.monitors = edited.promises.indices.map { Monitor(promiseAt: $0, of: edited, at: now) }
        apply(.reload(edited))
    }

    public func jumpClock(by length: Duration) {
        now = now + length
        for index in monitors.indices { delivery.monitors[index].shift(by: length) }
        apply(.clockJumped(by: length))
    }

    /// Kills Latch: only the stored form is left.
    public func stop() {
        guard !isDown else { return }
        apply(.stopped)
        var json = JSONWriter()
        engine.writeSnapshot(to: &json)
        delivery.livePromises?.writeSnapshot(to: &json)
        downtime = Downtime(stored: json.bytes)
        judge()
    }

    /// - Parameter isReady: False leaves the engine waiting for its drivers, as a replay needs.
    public func start(isReady: Bool = true) {
        stop()
        guard let downtime = downtime.take() else { return }
        advanceMonitors()
        delivery.forgetHeldAttempts()
        var saved = SavedState()
        do {
            try saved.apply(downtime.stored)
        } catch {
            delivery.output(Record(at: now, .problem("the saved state cannot be read: \(error)")))
        }
        let detail = engine.detail
        engine = Engine(ruleSet, saved: saved, earlier: saved.earlierDevices(for: ruleSet), at: now)
        engine.detail = detail
        if onBreach != nil { delivery.livePromises = LivePromises(for: engine, saved: saved, isRestart: true) }
        drive { engine in
            for link in downtime.links { engine.apply(.event(link), at: now) }
            engine.apply(.assumeConnected, at: now)
            if isReady { engine.apply(.ready, at: now) }
        }
    }

    /// Gives the engine an input, unless Latch is down, and delivers the messages that follow.
    func apply(_ input: Input) {
        guard !isDown else { return }
        drive { $0.apply(input, at: now) }
    }

    func drive(_ change: (inout Engine) -> Void) {
        advanceMonitors()
        change(&engine)
        delivery.finish(&engine, at: now)
        if !keepsChanges { engine.discardChanges() }
        judge()
    }

    private func advanceMonitors() {
        for index in delivery.monitors.indices { delivery.monitors[index].advance(to: now, in: engine) }
    }

    /// Lets the monitors look at the home at rest, and notes when there is next something to do.
    private func judge() {
        if let onBreach, !isDown { delivery.livePromises?.judge(in: engine).forEach(onBreach) }
        nextWake = isDown ? nil : engine.nextWake
        if !isDown { nextWake = earlier(nextWake, delivery.livePromises?.nextLook(in: engine)) }
        guard !monitors.isEmpty else { return }
        // Each use of the property would copy it.
        let engine = engine
        if isDown { nextWake = engine.nextStaleness(after: now) }
        for index in monitors.indices {
            delivery.monitors[index].rest(in: engine, at: now)
            nextWake = earlier(nextWake, delivery.monitors[index].nextLook(in: engine, at: now))
        }
    }
}

extension RuleSet {
    /// The same home with only these promises.
    package func keeping(promises: [Promise]) -> RuleSet {
        var home = self
        home.promises = promises
        return home
    }
}
