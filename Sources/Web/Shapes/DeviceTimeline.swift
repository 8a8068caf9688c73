import Daemon
import DriverKit
import Engine
import RuleLanguage

/// A device's records as one caller may read them.
///
/// A stored reason can quote any device, also one that has since been renamed or made private, so only admins get
/// reasons. Others learn of a rule only if they may use every device that it has to do with.
struct DeviceTimeline {
    private enum Outcome: String, CaseIterable {
        case waiting, sent, withheld, retrying, failed, dropped, stuck, unstuck, abandoned
        case cutOff = "cut_off"
    }

    private enum SenderKind: String, CaseIterable { case rule, script, `guard`, person }

    /// What one record says about a message.
    private struct Happening {
        let outcome: Outcome
        let message: String
        var arguments = Fields()
        var detail: Reason?
    }

    static var entrySchema: Value {
        Schema.object([
            "at": Schema.time, "outcome": Schema.choice(Outcome.allCases.map(\.rawValue)), "message": Schema.text,
            "arguments": Schema.map(Schema.anything), "by": Schema.nullable(Schema.text),
            "by_kind": Schema.nullable(Schema.text), "why": Schema.nullable(Schema.text),
            "detail": Schema.nullable(Schema.text),
        ])
    }

    private let device: DeviceDefinition
    private let ruleSet: RuleSet
    private let visitor: Visitor
    private let privateDevices: Set<String>

    init(of device: DeviceDefinition, in ruleSet: RuleSet, for visitor: Visitor) {
        self.device = device
        self.ruleSet = ruleSet
        self.visitor = visitor
        privateDevices = Set(ruleSet.devices.filter { !visitor.mayUse($0.sharing) }.map(\.name))
    }

    /// Each as `entrySchema`, in the order of the records. A firing becomes the `why` of its run's messages.
    func entries(in records: [Record]) -> [Value] {
        var firings: [RunID: String] = [:]
        var entries: [Value] = []
        for record in records {
            if case .fired(let reason) = record.kind, let run = record.run { firings[run] = worded(reason, record) }
            guard let happening = Self.happening(in: record) else { continue }
            entries.append([
                "at": .instant(record.at), "outcome": .text(happening.outcome.rawValue),
                "message": .text(happening.message), "arguments": .map(shown(happening.arguments)),
                "by": Value(record.sender.flatMap(name)), "by_kind": Value(record.sender.map(Self.kind)?.rawValue),
                "why": Value(record.run.flatMap { firings[$0] }),
                "detail": Value(happening.detail.flatMap { worded($0, record) }),
            ])
        }
        return entries
    }

    private static func happening(in record: Record) -> Happening? {
        func happening(_ outcome: Outcome, _ envelope: Envelope, _ detail: Reason? = nil) -> Happening {
            let message = envelope.message
            return Happening(outcome: outcome, message: message.name, arguments: message.arguments, detail: detail)
        }
        switch record.kind {
        case .queued(let envelope): return happening(.waiting, envelope)
        case .delivered(let envelope, _): return happening(envelope.isWithheld ? .withheld : .sent, envelope)
        case .attemptFailed(let envelope, let error): return happening(.retrying, envelope, Reason(error.reason))
        case .failed(let envelope, let reason): return happening(.failed, envelope, reason)
        case .dropped(let envelope): return happening(.dropped, envelope)
        case .alert(let alert):
            guard let outcome = Outcome(rawValue: alert.kind.rawValue) else { return nil }
            return Happening(outcome: outcome, message: alert.message, detail: alert.reason)
        default: return nil
        }
    }

    private static func kind(of sender: Sender) -> SenderKind {
        switch sender {
        case .rule: .rule
        case .script: .script
        case .guard: .guard
        case .outsider: .person
        }
    }

    private func worded(_ reason: Reason, _ record: Record) -> String? {
        guard visitor.isAdmin, !reason.isEmpty else { return nil }
        return reason.text(in: ruleSet.home.place.zone, seenFrom: record.at).printable
    }

    /// An argument may be a code, or text about another device. Others see those that the device's state shows too.
    private func shown(_ arguments: Fields) -> Fields {
        guard !visitor.isAdmin else { return arguments.known }
        let state = device.manifest.state
        return Fields(distinct: arguments.known.filter { $0.name == "on" || state[$0.name] != nil })
    }

    /// Nil if the caller may not know it.
    private func name(of sender: Sender) -> String? {
        switch sender {
        case .guard: return nil
        case .rule(let name): return visitor.isAdmin || isShared(rule: name) ? name : nil
        case .script(let name):
            guard let script = ruleSet.scripts.first(where: { $0.name == name }) else {
                return visitor.isAdmin ? name : nil
            }
            return visitor.mayUse(script.sharing) ? script.label : nil
        case .outsider(let name):
            // A bridge sends under its own name.
            return visitor.caller?.role == .guest || privateDevices.contains(name) ? nil : name
        }
    }

    private func isShared(rule name: String) -> Bool {
        let copies = ruleSet.rules.filter { $0.name == name }
        return !copies.isEmpty
            && copies.allSatisfy { rule in
                privateDevices.isDisjoint(with: ruleSet.sources(of: rule))
                    && !rule.maySend(toAnyOf: privateDevices, in: ruleSet)
            }
    }
}
