import DriverKit
import Engine
import RuleLanguage
import TestSupport

@testable import Proving
@testable import Simulation

/// Plays a random history of a slice in plain time, and looks for each state that it comes to among a search's zones.
final class ZoneWalk {
    /// All that a search has reached by its end.
    struct Reach {
        let graph: MoveGraph
        let zones: (Int) -> [Bounds]
    }

    private static let noon = Instant(milliseconds: 1_780_315_200_000)

    private let reach: Reach
    private let slice: Slice
    private var random: SeededGenerator
    private var simulator: Simulator
    private var links: [String: Situation.Link] = [:]
    private var downLimit: Instant?
    private var linksWhileDown: [String: Bool] = [:]
    private var isOutside = false
    private var story: [String] = []
    private(set) var statesFound = 0

    init(through reach: Reach, seed: UInt64) {
        self.reach = reach
        slice = reach.graph.slice
        random = SeededGenerator(seed: seed)
        let start = Self.noon + .milliseconds(Int.random(in: -2000...5000, using: &random))
        simulator = Simulator(slice.ruleSet, start: start, detail: .brief) { _ in }
        simulator = Simulator(slice.ruleSet, start: start, detail: .brief) { [weak self] in self?.note($0) }
        story = ["\(start) start"]
    }

    /// - Returns: The history up to the first state that no zone has; nil if there is none.
    func miss(within inputs: Int) -> String? {
        guard isInZone() else { return story.joined(separator: "\n") }
        for _ in 0..<inputs where !isOutside {
            let wanted = nextTime()
            // A timer may begin a fault, whose limit then comes first.
            var target: Instant { earliestLimit.map { min(wanted, $0 - .milliseconds(1)) } ?? wanted }
            while let due = simulator.nextWake, due <= target, !isOutside {
                simulator.advance(to: due)
                story.append("\(due) timers")
                guard isInZone() else { return story.joined(separator: "\n") }
            }
            guard !isOutside else { break }
            simulator.advance(to: target)
            guard let step = steps().randomElement(using: &random) else { continue }
            take(step)
            guard isInZone() else { return story.joined(separator: "\n") }
        }
        return nil
    }

    private var earliestLimit: Instant? {
        (links.values.flatMap { [$0.outageLimit, $0.heldLimit] } + [downLimit]).compactMap(\.self).min()
    }

    /// Often at a timer, or a millisecond from one.
    private func nextTime() -> Instant {
        let now = simulator.now
        let wake = min(simulator.nextWake ?? now, now + .seconds(30))
        let near = [now, now, wake, wake - .milliseconds(1), wake + .milliseconds(1)]
        let halves = now + .milliseconds(500 * Int.random(in: 1...8, using: &random))
        let any = now + .milliseconds(Int.random(in: 1...4500, using: &random))
        return max(now, (near + [halves, halves, any, any]).randomElement(using: &random) ?? now)
    }

    private func isOffline(_ device: String) -> Bool {
        linksWhileDown[device] ?? (simulator.engine.outage(of: device) != nil)
    }

    private func steps() -> [RuleTest.Step] {
        let environment = slice.environment
        var steps = environment.devicesWithOutages.filter { linksWhileDown[$0] == nil }.map { device in
            RuleTest.Step.event(Event(isOffline(device) ? Event.online : Event.offline, from: device))
        }
        if simulator.isDown { return steps + [.host(Host.start), .host(Host.start)] }
        if environment.down != nil { steps.append(.host(Host.stop)) }
        for device in environment.slow.keys.sorted() {
            steps.append(simulator.isHolding(device) ? .deliver(device: device) : .hold(device: device))
        }
        for device in environment.flaky.keys.sorted() {
            steps += AttemptFailure.allCases.shuffled(using: &random).prefix(1).map { .fail(device: device, $0) }
        }
        let inputs = environment.inputs(lastValue: simulator.engine.lastValue).map(\.step)
        // A search leaves most of these out.
        let emptyReports = slice.ruleSet.devices.filter { $0.setter == nil }.flatMap { device in
            device.manifest.events.map { RuleTest.Step.event(Event($0.name, from: device.name)) }
        }
        return steps + inputs.shuffled(using: &random).prefix(4) + emptyReports.shuffled(using: &random).prefix(1)
    }

    private func take(_ step: RuleTest.Step) {
        story += History(start: simulator.now, moves: [Move(at: simulator.now, step: step)], end: simulator.now).lines
            .map { "\(simulator.now) \($0)" }
        switch step {
        case .event(let event) where event.name == Host.stop: downLimit = limit(slice.environment.down?.length)
        case .event(let event) where event.name == Host.start:
            downLimit = nil
            linksWhileDown = [:]
        case .event(let event) where simulator.isDown: linksWhileDown[event.from] = event.name == Event.offline
        case .deliver(let device), .fail(let device, _): links[device]?.heldLimit = nil
        default: break
        }
        simulator.take(step)
        simulator.advance(to: simulator.now)
    }

    private func limit(_ length: Duration?) -> Instant? { length.map { simulator.now + $0 + .milliseconds(1) } }

    private func note(_ record: Record) {
        switch record.kind {
        case .attemptFailed(let envelope, let error) where AttemptFailure.allCases.map(\.error).contains(error):
            links[envelope.device, default: Situation.Link()].failuresInARow += 1
            let allowed = slice.environment.flaky[envelope.device] ?? 0
            if links[envelope.device, default: Situation.Link()].failuresInARow > allowed { isOutside = true }
        case .attemptFailed(let envelope, _), .delivered(let envelope, _): links[envelope.device]?.failuresInARow = 0
        default: break
        }
    }

    private func updateLimits() {
        for device in slice.faultyDevices {
            var link = links[device] ?? Situation.Link()
            let outage = slice.environment.outages.first { $0.device == device }?.limit
            link.outageLimit = isOffline(device) ? link.outageLimit ?? limit(outage) : nil
            link.heldLimit = simulator.isHolding(device) ? link.heldLimit ?? limit(slice.environment.slow[device]) : nil
            links[device] = link
        }
    }

    /// True also for a state that a search does not go on from, which ends the walk.
    private func isInZone() -> Bool {
        updateLimits()
        var engine = simulator.engine
        let isCapped = engine.greatestLoad > 3 || engine.longestOutbox > 3
        let isUnmodelled = engine.unmodelledState(at: simulator.now) != nil
        if isCapped || isUnmodelled || simulator.monitors.contains(where: { $0.breach != nil }) { isOutside = true }
        guard !isOutside, !simulator.isDown else { return true }
        engine.apply(.time, at: simulator.now)
        engine.keepOnly(reach.graph.stage.relevance)
        let (segment, end) = segment(at: simulator.now)
        var situation = Situation(
            engine: engine, monitors: simulator.monitors, now: simulator.now, segment: segment, segmentEnd: end,
            links: slice.faultyDevices.compactMap { links[$0] })
        let outline = Outline(of: &situation, on: reach.graph.stage)
        guard let number = reach.graph.number(ofKey: outline.key) else {
            story.append("no situation has its key")
            return false
        }
        statesFound += 1
        if reach.zones(number).contains(where: { $0.contains(remaining: outline.remaining) }) { return true }
        story.append("no zone has the deadlines \(outline.remaining)")
        return false
    }

    private func segment(at now: Instant) -> (number: Int, end: Instant?) {
        let segments = slice.calendar.segments
        guard let end = segments.last?.end else { return (0, nil) }
        let cycle = (end - segments[0].start).milliseconds
        let into = ((now - segments[0].start).milliseconds % cycle + cycle) % cycle
        let sample = segments[0].start + .milliseconds(into)
        let number = segments.lastIndex { $0.start <= sample } ?? 0
        return (number, segments[number].end.map { now + ($0 - sample) })
    }
}
