import DriverKit
import Engine
import RuleLanguage

/// The engine on a virtual clock, with each driver's predictions standing in for its device.
public final class Simulator {
    /// What becomes of a dispatched message.
    enum Handling {
        /// The device takes it at once, and reports what the driver predicts.
        case predict
        /// The device takes it at once; its reports are in the input already.
        case answerOnly
        /// The caller will say how it went.
        case leave
    }

    /// The pseudo-device whose `stop` and `start` act as a kill and a restart.
    public static let host = "latch"

    public private(set) var engine: Engine
    public private(set) var now: Instant
    /// When the engine next has something to do; nil while Latch is down.
    private(set) var nextWake: Instant?
    var courier: Courier

    private var ruleSet: RuleSet
    /// While Latch is down: what it had stored, and how the devices' connections changed meanwhile.
    private var downtime: (stored: [UInt8], links: [Event])?

    /// Starts with nothing known and every device online.
    public init(_ ruleSet: RuleSet, start: Instant, detail: Engine.Detail, output: @escaping (Record) -> Void) {
        (self.ruleSet, courier, now) = (ruleSet, Courier(output: output), start)
        engine = Engine(ruleSet, at: start)
        (engine.detail, engine.tracksChanges) = (detail, false)
        drive { $0.ready(at: start) }
    }

    /// Carries on from a daemon's snapshot. Nothing is dispatched before the first input.
    init(_ ruleSet: RuleSet, continuing saved: SavedState, output: @escaping (Record) -> Void) {
        (self.ruleSet, courier) = (ruleSet, Courier(output: output))
        engine = Engine(ruleSet, continuing: saved)
        (engine.detail, engine.tracksChanges) = (.brief, false)
        now = engine.now
    }

    public var isDown: Bool { downtime != nil }

    /// Moves the clock one timer at a time, so that each timer's messages are delivered before the next fires.
    public func advance(to target: Instant) {
        while let due = nextWake, due <= target {
            now = max(now, due)
            drive { $0.advance(to: now) }
        }
        now = max(now, target)
    }

    public func receive(_ event: Event) {
        switch (event.from, event.name) {
        case (Self.host, "stop"): stop()
        case (Self.host, "start"): start()
        case (_, Event.online) where isDown, (_, Event.offline) where isDown: downtime?.links.append(event)
        case _ where isDown:
            courier.output(Record(at: now, .note("\(event.from).\(event.name) is not heard: Latch is down")))
        default: drive { $0.receive(event, at: now) }
        }
    }

    /// A refusal shows in the records, as it does in the daemon's journal.
    public func perform(_ command: Command, sender: String) {
        guard !isDown else { return }
        drive { _ = try? $0.perform(command, sender: sender, at: now) }
    }

    /// Swaps in edited rules. While Latch is down they take effect at the next start.
    public func reload(_ edited: RuleSet) {
        ruleSet = edited
        if !isDown { drive { $0.reload(edited, at: now) } }
    }

    public func jumpClock(by length: Duration) {
        now = now + length
        if !isDown { drive { $0.clockJumped(by: length, at: now) } }
    }

    /// Kills Latch: only the stored form is left.
    public func stop() {
        guard !isDown else { return }
        drive { $0.stop(at: now) }
        var json = JSONWriter()
        engine.writeSnapshot(to: &json)
        (downtime, nextWake) = ((json.bytes, []), nil)
    }

    /// - Parameter isReady: False leaves the engine waiting for its drivers, as a replay needs.
    public func start(isReady: Bool = true) {
        stop()
        guard let (stored, links) = downtime else { return }
        var saved = SavedState()
        do {
            try saved.apply(stored)
        } catch {
            courier.output(Record(at: now, .problem("the saved state cannot be read: \(error)")))
        }
        let detail = engine.detail
        engine = Engine(ruleSet, saved: saved, at: now)
        (engine.detail, engine.tracksChanges, downtime) = (detail, false, nil)
        drive { engine in
            for link in links { engine.receive(link, at: now) }
            engine.assumeConnected()
            if isReady { engine.ready(at: now) }
        }
    }

    /// Gives the engine an input, then delivers messages, oldest first, until none is left.
    func drive(_ input: (inout Engine) -> Void) {
        input(&engine)
        nextWake = courier.finish(&engine, at: now)
    }
}
