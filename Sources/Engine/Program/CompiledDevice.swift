import DriverKit
import RuleLanguage

final class CompiledDevice: Sendable {
    let definition: DeviceDefinition
    let switches: [CompiledSwitch]
    /// Set if it is no longer in the home's files like this, and stays only until what is owed to it has gone out.
    let former: FormerDevice?

    /// - Parameters:
    ///   - definition: The device.
    ///   - former: How it came to be a former device, if it is one.
    ///   - measured: The switches that expressions ask about.
    init(_ definition: DeviceDefinition, former: FormerDevice?, measured: Set<StateReference>) {
        self.definition = definition
        self.former = former
        switches = definition.manifest.switches.map { spec in
            let isMeasured = measured.contains(StateReference(device: definition.name, field: spec.name))
            return CompiledSwitch(spec, of: definition, isMeasured: isMeasured)
        }
    }

    var name: String { definition.name }
    /// What people know it by.
    var familiarName: String { former?.originalName ?? name }

    func switchIndex(of message: String) -> Int? { switches.firstIndex { $0.spec.name == message } }

    /// What a message does to a switch; nil if it touches none.
    func switching(by message: String, _ arguments: Fields) -> Switching? {
        if let index = switchIndex(of: message) {
            let spec = switches[index].spec
            let channel = spec.channel(in: arguments)
            if let isOn = arguments[SwitchSpec.argument].bool {
                return Switching(index: index, channel: channel, direction: isOn ? .on : .off)
            }
            // State that Latch itself holds changes only where it is told to.
            return spec.message.setsState ? nil : Switching(index: index, channel: channel, direction: .perhapsOn)
        }
        guard let index = switches.firstIndex(where: { $0.spec.indirectMessages.contains(message) }) else { return nil }
        return Switching(index: index, channel: switches[index].spec.channel(in: arguments), direction: .perhapsOn)
    }

    /// The `only_if` of a message that is no switch.
    func condition(ofPlainMessage message: String) -> Expression? {
        guard !definition.guards.isEmpty, switchIndex(of: message) == nil else { return nil }
        return definition.guards.first { $0.message == message }?.onlyIf
    }
}

final class CompiledSwitch: Sendable {
    /// The most channels that are all switched off when it is not known which one is on.
    private static let sweepLimit = 64

    let spec: SwitchSpec
    let limits: Guard?
    let acknowledgement: Acknowledgement
    let offExpires: Duration?
    /// Whether a guard or a rule depends on its time on in the last day.
    let keepsExactUsage: Bool

    fileprivate init(_ spec: SwitchSpec, of device: DeviceDefinition, isMeasured: Bool) {
        self.spec = spec
        limits = device.guards.first { $0.message == spec.name }
        acknowledgement = device.isSimulated ? .device : spec.message.acknowledgement
        offExpires = device.options.offExpires
        keepsExactUsage = isMeasured || limits?.maxPerDay != nil
    }

    var hasChannels: Bool { !spec.channelArguments.isEmpty }

    /// The arguments that switch off what `arguments` switched on.
    func offArguments(undoing arguments: Fields) -> Fields {
        var off = Fields(distinct: arguments.filter { spec.message.arguments[$0.name] != nil })
        off[SwitchSpec.argument] = false
        return off
    }

    /// Every channel, if the arguments' types allow only a few.
    var allChannels: [Fields]? {
        var channels = [Fields()]
        for argument in spec.channelArguments {
            guard let values = Self.values(of: argument.type), channels.count * values.count <= Self.sweepLimit
            else { return nil }
            channels = channels.flatMap { channel in values.map { channel.merging([argument.name: $0]) } }
        }
        return channels
    }

    private static func values(of type: ValueType) -> [Value]? {
        switch type {
        case .bool: [false, true]
        case .choice(let names): names.map(Value.text)
        case .integer(let range?) where Double(range.upperBound) - Double(range.lowerBound) < Double(sweepLimit):
            range.map { Value($0) }
        default: nil
        }
    }
}

/// What one message does to one of its device's switches.
struct Switching: Sendable {
    enum Direction: Sendable {
        case on, off
        /// It has no `on`, but can switch on all the same, as `toggle` can.
        case perhapsOn
    }

    /// The switch's place among the device's.
    var index: Int
    var channel: Fields
    var direction: Direction
}
