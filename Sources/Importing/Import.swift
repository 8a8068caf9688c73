import DriverKit
import HomeAssistantPlugin
import RuleLanguage

/// Home Assistant's automations as one file of a home, and what became of each.
package struct Import {
    package struct Outcome: Sendable {
        /// Its alias, or else its id or its place.
        package let automation: String
        package let place: Origin
        /// Its own entity in Home Assistant, as far as that can be told.
        package let entity: String?
        /// Why it stays in Home Assistant. Nil if it is imported.
        package var reason: String?
    }

    /// Gives the faults of a home's files.
    package typealias Checker = ([SourceFile]) -> [Diagnostic]

    /// The name under which the home looks for its token in `secrets.yaml`.
    package static let tokenSecret = "homeassistant_token"
    /// A rule that the check refuses is taken out, which may bring another fault to light.
    private static let mostChecks = 5
    /// Of one automation.
    private static let sizeLimit = 10_000

    package private(set) var outcomes: [Outcome] = []
    package private(set) var problems: [Problem] = []
    private(set) var deviceCount = 0
    package private(set) var text = ""
    private(set) var followsSunEntity = false
    /// Home Assistant's, if it is known.
    let timeZone: String?

    private var configuration: Configuration
    let destination: Destination

    /// - Parameters:
    ///   - path: Home Assistant's configuration folder, or one file.
    ///   - inventory: From its server, if that was asked.
    ///   - destination: Where the file is to go.
    ///   - check: What is written passes it.
    package init(path: String, inventory: Inventory?, destination: Destination, check: Checker) throws {
        configuration = try Configuration(path: path, inventory: inventory)
        configuration.hasPosition = destination.has("home") ? destination.hasPosition : configuration.hasPosition
        timeZone = configuration.location["timezone"].text
        self.destination = destination
        let automations = prepare()
        for _ in 0..<Self.mostChecks {
            let file = try write(automations)
            text = file.text
            let faults = check(destination.files + [SourceFile(path: destination.path, text: text)])
                .filter { $0.severity == .error }
            guard let first = faults.first else {
                problems = configuration.reader.problems.distinct
                return
            }
            let blamed = faults.filter { $0.position.file == destination.path }.compactMap { fault in
                file.rule(atLine: fault.position.line).map { (index: $0, message: fault.message) }
            }
            guard !blamed.isEmpty else { throw CommandError("the home would not pass the check: \(first)") }
            for (index, message) in blamed where outcomes[index].reason == nil {
                outcomes[index].reason = "its rule would not pass the check: \(message)"
            }
        }
        throw CommandError("the imported rules do not pass the check")
    }

    /// Fills in blueprints, and leaves those that Home Assistant needs as entities.
    private mutating func prepare() -> [Item] {
        var automations: [Item] = []
        for written in configuration.automations {
            let label = written["alias"]?.word ?? written["id"]?.word ?? written.place.description
            let entity = configuration.registry.entity(ofAutomation: written)
            var outcome = Outcome(automation: label, place: written.place, entity: entity)
            do {
                let expanded = try Blueprint.expand(written, reader: configuration.reader)
                guard !expanded.hasMoreItems(than: Self.sizeLimit) else {
                    throw Unsupported("it has more than the limit of 10,000 nodes")
                }
                automations.append(expanded)
            } catch {
                automations.append(written)
                outcome.reason = "\(error)"
            }
            outcomes.append(outcome)
        }
        let everything = automations + [configuration.whole]
        for call in everything.flatMap(\.callsOnUnnamedAutomations) {
            let message = "this switches or triggers automations without naming them; keep those in Home Assistant"
            configuration.reader.report(message, at: call.place)
        }
        let known = Set(outcomes.compactMap(\.entity))
        var mentioned = Set<String>()
        for item in everything {
            for id in item.automationIDs where mentioned.insert(id).inserted && !known.contains(id) {
                let message = "\(id) is none of these by its alias; if it is one, keep that in Home Assistant"
                configuration.reader.report(message, at: item.place)
            }
        }
        var ids = Set<String>()
        for (index, automation) in automations.enumerated() {
            var isRepeat = false
            if let id = automation["id"]?.word { isRepeat = !ids.insert(id).inserted }
            guard outcomes[index].reason == nil else { continue }
            if isRepeat {
                outcomes[index].reason = "an earlier one has its 'id', so Home Assistant does not run it"
            } else if mentioned.contains(outcomes[index].entity ?? "") {
                outcomes[index].reason = "something reads, switches or triggers it by its entity"
            } else if !automation.automationIDs.allSatisfy(known.contains)
                || !automation.callsOnUnnamedAutomations.isEmpty
            {
                outcomes[index].reason = "it acts on an automation that cannot be found"
            }
        }
        return automations
    }

    private mutating func write(_ automations: [Item]) throws -> HomeFile {
        let devices = DeviceTable(taken: destination.names)
        var names = destination.ruleNames
        var rules: [HomeFile.Rule] = []
        for (index, automation) in automations.enumerated() where outcomes[index].reason == nil {
            let outcome = outcomes[index]
            let name = Self.name(for: outcome.automation, besides: names)
            let isEnabled = !configuration.registry.switchedOff.contains(outcome.entity ?? "")
            func translate(with devices: DeviceTable) throws -> Outline {
                try AutomationTranslator(automation, name: name, home: configuration, devices: devices)
                    .translate(isEnabled: isEnabled)
            }
            do {
                // First apart, so that one that is left adds no devices.
                _ = try translate(with: DeviceTable(taken: reservedNames))
                rules.append((index, .noted("From \(outcome.place)", try translate(with: devices))))
                names.insert(name)
            } catch {
                outcomes[index].reason = "\(error)"
            }
        }
        deviceCount = devices.count
        followsSunEntity = !devices.computed.isEmpty
        return try HomeFile(rules, devices: devices, from: configuration, for: destination)
    }

    private static func name(for alias: String, besides taken: Set<String>) -> String {
        let wanted = alias.split(whereSeparator: \.isWhitespace).joined(separator: " ")
        let base = wanted.isEmpty ? "Automation" : wanted
        guard taken.contains(base) else { return base }
        return (2...).lazy.map { "\(base) (\($0))" }.first { !taken.contains($0) } ?? base
    }
}
