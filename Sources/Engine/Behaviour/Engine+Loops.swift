import DriverKit

/// The chain of rules that led to something with no wait in between.
struct Cause {
    /// The same along one chain, however it branches.
    var origin = 0
    var rules: [String] = []

    /// Past this depth ordinary messages are not sent.
    static let depthLimit = 16
    /// Past this depth no rule starts, which ends a loop made only of messages that are never cut.
    static let hardLimit = 20
    /// How often, over all of its branches, a chain may come back to a rule. A loop that forks at every turn would
    /// take for ever to reach the depth limit.
    static let lapLimit = 500
    /// For this long after such a cut, the rule gets no laps at all. Runs that the loop has started begin new chains
    /// when their waits end, and each of those could otherwise make as many laps again.
    static let lapBan = Duration.seconds(60)
}

/// What is known of a chain that has come back to one of its rules.
struct Loop {
    var laps = 0
    var isReported = false
}

/// How often one message of a device has failed within a minute.
struct FailureCount {
    static let limit = 100
    static let period = Duration.seconds(60)

    var since: Instant
    var count = 0
}

// Cutting loops.
extension Engine {
    /// Whether the chain has gone on so long that it may not start the rule.
    mutating func isRunaway(_ cause: Cause, starting index: Int) -> Bool {
        guard !cause.rules.isEmpty else { return false }
        let name = rules[index].rule.name
        let isLap = cause.rules.contains(name)
        if isLap, let end = rules[index].lapsBannedUntil, world.now < end {
            note("did not fire: its loop was cut, and stays cut until \(world.clock(end))", rule: name)
            return true
        }
        if isLap { noteLoop(cause) { $0.laps += 1 } }
        if cause.rules.count >= Cause.hardLimit {
            reportLoop(cause, "at depth \(Cause.depthLimit)")
        } else if loops[cause.origin].map({ $0.laps > Cause.lapLimit }) == true {
            reportLoop(caused(by: name, after: cause), "that forks, after \(Cause.lapLimit) turns")
            guard isLap else { return true }
            rules[index].lapsBannedUntil = world.now + Cause.lapBan
            changes.touch(rule: index)
        } else {
            return false
        }
        return true
    }

    /// Once for each chain.
    mutating func reportLoop(_ cause: Cause, _ limit: String) {
        guard loops[cause.origin]?.isReported != true, let last = cause.rules.last else { return }
        noteLoop(cause) { $0.isReported = true }
        let lap = cause.rules[(cause.rules.dropLast().lastIndex(of: last) ?? 0)...]
        record(.problem("cut a loop \(limit): \(lap.map { "'\($0)'" }.joined(separator: " → "))"), rule: last)
    }

    /// Whether this failure is told to the rules. An expiry is a wait, so a rule that answers each failure with two
    /// messages is never cut as a loop, and would double its work each time that they expire.
    mutating func mayAnnounceFailure(of outgoing: Outgoing) -> Bool {
        guard let device = world.deviceIndex[outgoing.envelope.device] else { return true }
        var failures = world.devices[device].failures.filter { world.now < $0.value.since + FailureCount.period }
        var counted = failures[outgoing.name] ?? FailureCount(since: world.now)
        guard counted.count <= FailureCount.limit else { return false }
        counted.count += 1
        failures[outgoing.name] = counted
        world.devices[device].failures = failures
        changes.touch(device: device, .prompt)
        guard counted.count > FailureCount.limit else { return true }
        record(
            .problem(
                "\(outgoing.envelope.device).\(outgoing.name) has failed more than the limit of \(FailureCount.limit) "
                    + "times in a minute: until \(world.clock(counted.since + FailureCount.period)) rules hear no more of it"
            ), rule: outgoing.sender)
        return false
    }

    /// The run has really waited, and so have the triggers that are queued behind it.
    mutating func breakChains(behind run: Run) {
        guard let index = run.rule, let queue = rules[index].lanes[run.lane]?.queue else { return }
        for position in queue.indices where !queue[position].cause.rules.isEmpty {
            let cause = newCause()
            rules[index].lanes[run.lane]?.queue[position].cause = cause
            changes.touch(rule: index)
        }
    }

    /// A chain's end is not known, so the oldest are forgotten.
    private mutating func noteLoop(_ cause: Cause, _ change: (inout Loop) -> Void) {
        if loops.count >= 256, loops[cause.origin] == nil, let oldest = loops.keys.min() { loops[oldest] = nil }
        change(&loops[cause.origin, default: Loop()])
    }
}
