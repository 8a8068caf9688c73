import DriverKit
import RuleLanguage

/// What one guard knows about its switch. It errs towards "on": from the moment an `on: true` may have arrived
/// until an `on: false` certainly has.
struct GuardState {
    let limits: Guard
    /// The arguments of each `on: true` that no `on: false` has answered.
    var switchedOn: [Fields] = []
    var onSince: Instant?
    /// Whether the device has reported "on" since then. Before that, a report of "off" may just be late.
    var isConfirmed = false
    /// The message that began this spell, which is undone if that message certainly did not arrive.
    var startedBy: Int?
    var offSince: Instant?
    /// The spells of being on within the last day, oldest first.
    var spells: [(start: Instant, end: Instant)] = []
    /// The earliest time for the guard's next `on: false`, to a device that refused or undid the last.
    var retryAt: Instant?

    static let pause = Duration.seconds(2)
    static let day = Duration.seconds(86_400)

    init(_ limits: Guard) { self.limits = limits }

    var isOn: Bool { onSince != nil }

    mutating func switchOn(_ arguments: Fields, of spec: MessageSpec, at now: Instant) {
        // An optional argument may name a channel after all, so each variant gets its own `on: false`, within reason.
        let variants = switchedOn.filter { spec.isSameSwitch($0, arguments) }
        if !variants.contains(arguments), variants.count < 16 { switchedOn.append(arguments) }
        if onSince == nil { (onSince, isConfirmed) = (now, false) }
    }

    mutating func switchOff(_ arguments: Fields, of spec: MessageSpec, at now: Instant) {
        switchedOn.removeAll { spec.isSameSwitch($0, arguments) }
        guard switchedOn.isEmpty, let start = onSince else { return }
        (onSince, offSince, retryAt) = (nil, now, retryAt.map { min($0, now + Self.pause) })
        guard limits.maxPerDay != nil, start < now else { return }
        spells.removeAll { $0.end + Self.day <= now }
        spells.append((start, now))
        if spells.count > 1000 {
            // Moving the oldest spell up against the next keeps the total, and only makes it count for longer.
            let oldest = spells.removeFirst()
            spells[0].start = spells[0].start - (oldest.end - oldest.start)
        }
    }

    /// When a limit is reached if the switch is on from `start` and stays on, and that limit in words.
    func limit(ifOnSince start: Instant) -> (at: Instant, reason: String)? {
        let longest = limits.maxOn.map { (at: start + $0, reason: "it has been on for its max_on of \($0.text)") }
        guard let allowance = limits.maxPerDay, let usedUp = exhaustion(of: allowance, from: start) else {
            return longest
        }
        if let longest, longest.at <= usedUp { return longest }
        return (usedUp, "it has used its max_per_day of \(allowance.text)")
    }

    /// The total of the last 24 hours grows with time, except while an old spell is leaving the window.
    private func exhaustion(of allowance: Duration, from start: Instant) -> Instant? {
        guard allowance < Self.day else { return nil }
        var edge = start - Self.day
        let inWindow = spells.filter { $0.end > edge }.map { (start: max($0.start, edge), end: $0.end) }
        var left = inWindow.reduce(allowance) { $0 - ($1.end - $1.start) }
        guard left >= .zero else { return start }
        for spell in inWindow {
            if spell.start - edge > left { break }
            left -= spell.start - edge
            edge = spell.end
        }
        return edge + left + Self.day
    }
}
