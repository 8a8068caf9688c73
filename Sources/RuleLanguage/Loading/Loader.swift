import DriverKit
import YAML

public struct LoadResult: Sendable {
    /// Nil if there is any error.
    public var ruleSet: RuleSet?
    /// In the order of the files and their lines.
    public var diagnostics: [Diagnostic]
}

/// Checks a home's files against its drivers' manifests and compiles them. It goes on after a fault, so that one
/// pass reports all.
public struct Loader: Sendable {
    private let drivers: [DriverDefinition]
    private let secrets: SecretSource?

    /// Without `secrets`, a setting that one supplies is present but unknown.
    public init(drivers: [DriverDefinition], secrets: SecretSource? = nil) {
        self.drivers = drivers
        self.secrets = secrets
    }

    public func load(_ files: [SourceFile]) -> LoadResult {
        let report = Report()
        report.mask.keys += drivers.flatMap { $0.manifest.settings.filter(\.isSecret).map(\.name) }
        let literals = LiteralReader(report: report, names: Names(), secrets: secrets)
        let ruleSet = compile(Sections(files, literals: literals), literals: literals)
        if !ruleSet.secrets.isEmpty { report.mask.secrets = Secrets(ruleSet.secrets, sparing: ruleSet.publicWords) }
        let diagnostics = report.sorted
        return LoadResult(ruleSet: report.errorCount == 0 ? ruleSet : nil, diagnostics: diagnostics)
    }

    private func compile(_ sections: Sections, literals: LiteralReader) -> RuleSet {
        var ruleSet = RuleSet()
        let report = literals.report
        let names = literals.names
        var taken: [String: Node] = [:]
        var scriptNames: [String: Node] = [:]
        var driverNames: [String: Node] = [:]
        func declared(_ section: String, as role: String, in taken: inout [String: Node]) -> [Node.Entry] {
            sections.entries(section).filter {
                if section != "drivers" { literals.checkName($0.key) }
                return report.claim($0.key.text, at: $0.key, as: role, in: &taken)
            }
        }
        let role = "the name of a device, group or value"
        let devices = declared("devices", as: role, in: &taken)
        let groups = declared("groups", as: role, in: &taken)
        let values = declared("values", as: role, in: &taken)
        let scripts = declared("scripts", as: "a script's name", in: &scriptNames)
        let computed = declared("computed", as: "the name of a device, group, value or computed value", in: &taken)
        for device in devices {
            names.addDevice(device.key.text)
            names.labels[device.key.text] = device.value["label"]?.text
        }
        literals.scriptNames = scripts.map(\.key.text)
        ruleSet.home = HomeSection.read(sections["home"], literals: literals)
        if report.mayBeUnread("latitude") { names.hasSun = true }

        var deviceLoader = DeviceLoader(
            drivers: drivers, shared: declared("drivers", as: "given settings", in: &driverNames), literals: literals)
        for (key, node) in devices { deviceLoader.declare(key, node) }
        ruleSet.groups = GroupLoader.read(groups, rooms: deviceLoader.rooms, taken: Set(taken.keys), literals: literals)
        for (key, node) in values {
            let value = ExpressionReader(literals: literals).written(node, about: key.text)
            var fixed = value.term.fixedValue
            if fixed == nil, !value.term.hasFault {
                report.error(node, "a value must be constant", fix: "move it to 'computed'")
            } else if fixed?.measured.fits == false {
                report.error(node, "this value is over the limit of 1 MiB or of 56 levels", fix: "split it up")
                fixed = nil
            }
            names.constants[key.text] = fixed.map { Typed(.constant($0), value.kind) } ?? .faulty
        }
        ruleSet.values = Fields(
            distinct: values.map { ($0.key.text, names.constants[$0.key.text]?.term.constant ?? .unknown) })
        ruleSet.computed = ComputedLoader(computed, literals: literals).read()
        ruleSet.devices = deviceLoader.definitions()

        let scriptLoader = ScriptLoader(scripts, literals: literals)
        ruleSet.scripts = scripts.compactMap { scriptLoader.script(calledAt: $0.key)?.script }
        var ruleLoader = RuleLoader(literals: literals, scripts: scriptLoader)
        for node in sections["rules"].flatMap(\.items) { ruleLoader.read(node) }
        ruleSet.rules = ruleLoader.rules.map(\.rule)
        names.mentions.check(literals)
        var promiseNames: [String: [Promise]] = [:]
        if !sections["promises"].isEmpty {
            var promiseLoader = PromiseLoader(literals: literals, home: ruleSet)
            for node in sections["promises"].flatMap(\.items) { promiseLoader.read(node) }
            ruleSet.promises = promiseLoader.promises
            promiseNames = promiseLoader.directory
        }
        if !sections["tests"].isEmpty {
            let directory = RuleDirectory(ruleLoader.rules, written: sections["rules"].flatMap(\.items))
            var testLoader = TestLoader(
                literals: literals, scripts: scriptLoader, rules: directory, promises: promiseNames,
                zone: ruleSet.home.place.zone)
            ruleSet.tests = sections["tests"].flatMap(\.items).compactMap { testLoader.read($0) }
        }
        ruleSet.windows = names.windows
        Warnings(rules: ruleLoader.rules, devices: ruleSet.devices, computed: ruleSet.computed, report: report).check()
        ruleSet.restorer = DeviceRestorer(drivers: drivers, secrets: secrets)
        ruleSet.secrets = literals.secrets.sorted()
        return ruleSet
    }
}

/// The top-level sections of all the files, in order.
private struct Sections {
    private let literals: LiteralReader
    private var nodes: [String: [Node]] = [:]

    init(_ files: [SourceFile], literals: LiteralReader) {
        self.literals = literals
        let report = literals.report
        let trees = files.compactMap {
            SourceText.decode($0, report: report).flatMap { SyntaxRepair.parse($0, report: report) }
        }
        for document in trees.flatMap(\.documents) where !document.isNull {
            if document.form != .map {
                report.error(
                    document, "a file must be a map of sections", fix: "start with a line such as rules: or devices:")
            }
            for (key, value) in document.entries where !key.text.hasPrefix("x-") {
                let name = Keys.file.names.contains(key.text) ? key.text : Keys.file.names.closest(to: key.text)
                if name != key.text {
                    report.error(
                        key, "there is no section \(key.text.quoted)", fix: Keys.file.names.hint(for: key.text))
                }
                if let name { nodes[name, default: []].append(value) }
            }
        }
    }

    subscript(section: String) -> [Node] { nodes[section] ?? [] }

    func entries(_ section: String) -> [Node.Entry] { self[section].flatMap { literals.entries($0, named: section) } }
}
