import Dispatch
import DriverKit
import Engine
import Glibc
import RuleLanguage

/// The daemon's log on standard error: one line for each thing, with no secrets.
///
/// Writing happens on a queue of its own, so that a terminal or pipe that is not being read never stalls a rule.
public final class Log: Sendable {
    private struct State {
        var zone = Zone.utc
        var redactor = Redactor([])
        var waiting = 0
        var allowance = [TokenBucket(capacity: 200, perSecond: 20), TokenBucket(capacity: 200, perSecond: 20)]
        var skipped = 0
    }

    private let state = Locked(State())
    private let queue = DispatchQueue(label: "latch.log")
    let isVerbose: Bool
    /// systemd's journal adds its own times.
    private let showsTime = getenv("JOURNAL_STREAM") == nil

    public init(verbose: Bool = false) { isVerbose = verbose }

    var redactor: Redactor { state.withLock { $0.redactor } }

    /// Secrets of earlier versions of the home stay hidden, as errors about them may still come.
    func adopt(_ ruleSet: RuleSet) {
        state.withLock { ($0.zone, $0.redactor) = (ruleSet.home.place.zone, $0.redactor.adding(ruleSet.secrets)) }
    }

    /// Past 20 lines a second, lines are counted and not written. Warnings and errors have an allowance of their own.
    public func write(_ level: LogLevel, _ text: @autoclosure () -> String) {
        guard level != .debug || isVerbose else { return }
        let admitted: (State, skipped: Int)? = state.withLock { state in
            guard state.waiting < 1000, state.allowance[level == .debug || level == .info ? 0 : 1].take() || isVerbose
            else {
                state.skipped += 1
                return nil
            }
            defer { (state.skipped, state.waiting) = (0, state.waiting + 1) }
            return (state, state.skipped)
        }
        guard let (current, skipped) = admitted else { return }
        let time = showsTime ? current.zone.stamp(.now) + " " : ""
        let gap = skipped == 0 ? "" : " (\(skipped) lines before this were not logged)"
        let line =
            "\(time)\(level == .info ? "" : "\(level.rawValue): ")\(current.redactor.redact(text()).printable)\(gap)\n"
        emit(line)
    }

    /// Writes text that has its own layout and shows no secret, such as diagnostics.
    public func write(block: String) {
        state.withLock { $0.waiting += 1 }
        emit(block.hasSuffix("\n") ? block : block + "\n")
    }

    /// Waits briefly for what has been logged to be written.
    public func flush() {
        let done = DispatchSemaphore(value: 0)
        queue.async { done.signal() }
        _ = done.wait(timeout: .now() + 1)
    }

    private func emit(_ text: String) {
        queue.async { [state] in
            try? writeAll(Array(text.utf8), to: STDERR_FILENO)
            state.withLock { $0.waiting -= 1 }
        }
    }
}

/// Logs the engine's records, saying only once what keeps going wrong in the same way.
struct RecordLogger {
    let log: Log
    private var lastFailure: [String: String] = [:]

    init(_ log: Log) { self.log = log }

    mutating func write(_ records: [Record]) {
        for index in records.indices {
            let level = level(of: records[index])
            guard level != .debug || log.isVerbose else { continue }
            log.write(level, (records[index].rule.map { "\($0): " } ?? "") + records[index].text)
        }
    }

    private mutating func level(of record: Record) -> LogLevel {
        switch record.kind {
        case .delivered(let envelope, _):
            if !lastFailure.isEmpty { lastFailure[envelope.device] = nil }
            return .info
        case .attemptFailed(let envelope, let error) where error.kind != .refused:
            return lastFailure.updateValue(error.reason, forKey: envelope.device) == error.reason ? .debug : .warning
        case .event(let event, _):
            return event.name == Event.offline ? .warning : event.name == Event.online ? .info : .debug
        case .fired where record.run == nil, .clockJumped, .skipped(.missed, _): return .warning
        case .failed, .problem, .ended(.failed, _): return .error
        case .dropped, .ended(.edited, _), .command(.enable): return .info
        default: return .debug
        }
    }
}
