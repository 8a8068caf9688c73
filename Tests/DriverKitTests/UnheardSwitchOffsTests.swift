import DriverKit
import Testing

/// No built-in driver uses this class, but plugins may.
@Suite struct UnheardSwitchOffsTests {
    @Test(arguments: [
        ("off, 1s", 0), ("off, 61s", 1), ("off, 61s, 200s", 1), ("off, lost, 1s", 1), ("lost, 1s, off, 2s", 0),
        ("off, 61s=off", 0), ("0s=off, off, 61s=on", 0), ("0s=off, on, off, 61s", 1), ("off, on, 61s", 0),
        ("off, 0s=on", 0), ("off, 30s=on", 1), ("off, 0s=on, 30s=on", 1),
    ])
    func whenAnOffIsRepeated(story: String, repeats: Int) {
        let start = ContinuousClock.now
        let now = Locked(start)
        let offs = UnheardSwitchOffs(log: { _ in }, clock: { now.value })
        var repeated = 0
        for step in story.split(separator: ", ").map({ $0.split(separator: "=") }) {
            if let time = Duration(String(step[0])) {
                let report: Fields = step.count > 1 ? ["pump": .bool(step[1] == "on")] : [:]
                now.withLock { $0 = start + time }
                offs.heard(report, from: "tank", at: now.value) { _ in repeated += 1 }
            } else if step[0] == "lost" {
                offs.connectionEnded()
            } else {
                let message = Message("pump", ["on": .bool(step[0] == "on")])
                offs.willSend(message, to: "tank")
                offs.didSend(message, to: "tank")
            }
        }
        #expect(repeated == repeats)
    }
}
