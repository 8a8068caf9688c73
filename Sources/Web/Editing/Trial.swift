import DriverKit
import Engine
import RuleLanguage
import Simulation

/// The editor's dry run: short enough to share a machine with the running home.
struct Trial {
    static let defaultTimeout = Duration.seconds(2)
    private static let mostLines = 100
    private static let mostRecords = 500

    private let ruleSet: RuleSet
    private let start: Instant
    private let isQuiet: Bool

    /// - Parameters:
    ///   - ruleSet: The home to try.
    ///   - start: By default now.
    ///   - isQuiet: Leaves out the rules that did not fire.
    init(_ ruleSet: RuleSet, start: Instant? = nil, isQuiet: Bool = false) {
        self.ruleSet = ruleSet
        self.start = start ?? Instant.now.wholeSecond
        self.isQuiet = isQuiet
    }

    /// - Parameters:
    ///   - lines: Events as `latch dry-run --event` takes them, and `wait 5m` to move the clock.
    ///   - timeout: The real time after which the run is cut short.
    func run(_ lines: [String], within timeout: Duration = defaultTimeout) throws -> Value {
        guard lines.count <= Self.mostLines else { throw APIError(400, "a dry run takes \(Self.mostLines) lines") }
        var (events, end) = try read(lines)
        var records: [Value] = []
        var isTruncated = false
        let deadline = ContinuousClock.now + timeout
        var dryRun = DryRun(ruleSet, fallbackStart: start)
        dryRun.start = start
        dryRun.until = end
        dryRun.shouldStop = {
            isTruncated = isTruncated || .now >= deadline
            return isTruncated
        }
        func next() -> TimedEvent? { events.popFirst() }
        try dryRun.run(events: next) { record in
            // Before the first event every reading is unknown, which is no news.
            switch record.kind {
            case .lifecycle(.started) where records.isEmpty, .skipped(.unknown, _) where records.isEmpty: return
            case .skipped where isQuiet: return
            default: break
            }
            guard record.isOnTimeline else { return }
            guard records.count < Self.mostRecords else {
                isTruncated = true
                return
            }
            records.append([
                "at": .instant(record.at), "kind": .text(record.kind.name), "rule": Value(record.sender?.name),
                "text": .text(record.text(in: ruleSet.home.place.zone)),
            ])
        }
        return ["records": .list(records), "truncated": .bool(isTruncated)]
    }

    /// The events and, if the last line is a wait, the time at which that ends the run.
    private func read(_ lines: [String]) throws -> (ArraySlice<TimedEvent>, Instant?) {
        let reader = EventReader(ruleSet)
        var events = ArraySlice<TimedEvent>()
        var now = start
        var endsInWait = false
        for (index, line) in lines.map(\.trimmed).enumerated() where !line.isEmpty {
            do throws(InputError) {
                endsInWait = line.hasPrefix("wait ")
                if endsInWait {
                    guard let length = Duration(String(line.dropFirst(5))), now - start + length <= .longest else {
                        throw InputError("'wait' takes a duration with units, such as 5m")
                    }
                    now = now + length
                } else {
                    events.append(TimedEvent(at: now, event: try reader.read(shorthand: line)))
                }
            } catch {
                throw APIError(400, "line \(index + 1): \(error)")
            }
        }
        return (events, endsInWait ? now : nil)
    }
}
