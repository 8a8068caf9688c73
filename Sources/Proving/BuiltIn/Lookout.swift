import DriverKit
import Engine
import RuleLanguage
import Simulation

/// Watches a history for one of the built-in warnings, as a monitor does for a promise.
struct Lookout: Sendable {
    enum Subject: Sendable {
        /// A run of it fails, or it is the last in a loop that is cut.
        case fault(Sender)
        /// The rule with this key fires.
        case firing(Rule)
        case switchingOn(StateReference)
        /// The rules are those that send to the switch.
        case fight(StateReference, among: [Rule])
        case loss(StateReference, among: [Rule])
        /// Sees nothing, and only remembers whether a rule has switched it on.
        case owner(StateReference)
    }

    /// What was seen.
    struct Sight {
        let text: String
        /// The name of the rule that is at fault, where that is not known beforehand.
        var rule: String?
    }

    /// What one rule has to do with one channel.
    private struct Claim: Hashable, Sendable {
        let rule: String
        let channel: Fields
    }

    /// One rule's message to the switch.
    private struct Request {
        let claim: Claim
        let isOn: Bool
    }

    let subject: Subject
    /// For a fight or an owner, who has switched it on. For a loss, whose `on: true` has failed.
    private var claims: [Claim] = []

    init(_ subject: Subject) { self.subject = subject }

    var owner: String? { claims.first?.rule }

    /// Takes in one move's records, with the engine at rest after it.
    mutating func sees(_ records: [Record], in engine: Engine) -> Sight? {
        switch subject {
        case .fault(let sender): return Self.fault(of: sender, in: records, zone: engine.ruleSet.home.place.zone)
        case .firing(let rule): return engine.hasFired(rule: rule.key) ? Sight(text: "it fires") : nil
        case .switchingOn(let reference): return engine.isOn(reference) ? Sight(text: "it is on") : nil
        case .fight(let reference, let rules): return fight(over: reference, among: rules, records, engine)
        case .loss(let reference, let rules): return loss(of: reference, among: rules, records, engine)
        case .owner(let reference):
            let ons = records.compactMap { Self.request(to: reference, $0, if: \.isDelivered, engine) }.filter(\.isOn)
            claims = engine.isOn(reference) ? Array((claims + ons.map(\.claim)).prefix(1)) : []
            return nil
        }
    }

    func writeKey(to key: inout KeyWriter) {
        key.write(claims.count)
        for claim in claims.map({ [$0.rule, $0.channel.description] }).sorted(by: { $0.lexicographicallyPrecedes($1) })
        {
            for part in claim { key.write(part) }
        }
    }

    private static func fault(of sender: Sender, in records: [Record], zone: Zone) -> Sight? {
        for record in records where record.sender == sender {
            switch record.kind {
            case .ended(.failed, let reason):
                return Sight(text: "a run fails: \(reason.text(in: zone, seenFrom: record.at))")
            case .problem(let reason): return Sight(text: reason.text(in: zone, seenFrom: record.at))
            default: continue
            }
        }
        return nil
    }

    private mutating func fight(
        over reference: StateReference, among rules: [Rule], _ records: [Record], _ engine: Engine
    )
        -> Sight?
    {
        let requests = records.compactMap { Self.request(to: reference, $0, if: \.isQueued, engine) }
        claims = (claims + requests.filter(\.isOn).map(\.claim)).distinct.filter { claim in
            rules.contains { $0.name == claim.rule && engine.isActive(rule: $0.key) }
        }
        for (place, off) in requests.enumerated() where !off.isOn {
            func isRival(_ claim: Claim) -> Bool { claim.rule != off.claim.rule && claim.channel == off.claim.channel }
            if let on = requests.first(where: { $0.isOn && isRival($0.claim) }) {
                let text =
                    "'\(on.claim.rule)' switches \(reference) on and '\(off.claim.rule)' switches it off in one step"
                return Sight(text: text, rule: off.claim.rule)
            }
            if let owner = claims.first(where: isRival) {
                let text =
                    "'\(off.claim.rule)' switches \(reference) off while '\(owner.rule)', which switched it on, is active"
                return Sight(text: text, rule: off.claim.rule)
            }
            let isOnAgain = requests[place...].contains { $0.isOn && $0.claim == off.claim }
            if !isOnAgain { claims.removeAll { $0 == off.claim } }
        }
        return nil
    }

    private mutating func loss(of reference: StateReference, among rules: [Rule], _ records: [Record], _ engine: Engine)
        -> Sight?
    {
        for record in records {
            if let failed = Self.request(to: reference, record, if: \.isFailed, engine), failed.isOn {
                claims.append(failed.claim)
            } else if let taken = Self.request(to: reference, record, if: \.isDelivered, engine) {
                // It has been switched on after all, or the rule no longer wants that.
                claims.removeAll { $0.channel == taken.claim.channel && (taken.isOn || $0 == taken.claim) }
            }
        }
        let active = rules.filter { rule in engine.isActive(rule: rule.key) && claims.contains { $0.rule == rule.name }
        }
        claims = claims.distinct.filter { claim in active.contains { $0.name == claim.rule } }
        guard let rule = active.first(where: { !engine.hasStepsLeft(rule: $0.key) }) else { return nil }
        let text = "'\(rule.title)' stays active after its on: true for \(reference) has failed, and never asks again"
        return Sight(text: text, rule: rule.name)
    }

    private static func request(
        to reference: StateReference, _ record: Record, if isMeant: (Record.Kind) -> Bool, _ engine: Engine
    ) -> Request? {
        guard isMeant(record.kind), let envelope = record.kind.envelope, case .rule(let rule) = record.sender,
            envelope.device == reference.device, envelope.message.name == reference.field, !envelope.isRepeat,
            let isOn = envelope.message.arguments[SwitchSpec.argument].bool
        else { return nil }
        let spec = engine.definition(of: reference.device)?.manifest.switches.first { $0.name == reference.field }
        return Request(
            claim: Claim(rule: rule, channel: spec?.channel(in: envelope.message.arguments) ?? [:]), isOn: isOn)
    }
}

extension Lookout {
    /// Follows the history on a whole home.
    ///
    /// - Returns: The first thing that it sees, and itself as it is by then.
    func following(_ history: History, on home: RuleSet) -> (sight: Sight?, lookout: Lookout) {
        var lookout = self
        var records: [Record] = []
        var sight: Sight?
        let simulator = Simulator(home.keeping(promises: []), start: history.start, detail: .brief) {
            records.append($0)
        }
        func look() {
            simulator.advance(to: simulator.now)
            sight = sight ?? lookout.sees(records, in: simulator.engine)
            records = []
        }
        func advance(to time: Instant) {
            while sight == nil, let due = simulator.nextWake, due <= time {
                simulator.advance(to: due)
                look()
            }
            if sight == nil { simulator.advance(to: time) }
        }
        look()
        for move in history.moves where sight == nil {
            advance(to: move.at)
            simulator.take(move.step)
            look()
        }
        advance(to: history.end)
        return (sight, lookout)
    }
}

extension Record.Kind {
    fileprivate var isQueued: Bool { if case .queued = self { true } else { false } }
    fileprivate var isDelivered: Bool { if case .delivered = self { true } else { false } }
    fileprivate var isFailed: Bool { if case .failed = self { true } else { false } }
}
