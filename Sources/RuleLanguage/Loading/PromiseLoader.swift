import DriverKit

/// Reads the `promises` section.
struct PromiseLoader {
    private let literals: LiteralReader
    private let checks: PromiseChecks
    private var copier: Copier
    private var names: [String: Node] = [:]
    private var titles: [String: Node] = [:]
    private var keys: [String: Node] = [:]
    /// The sound ones.
    private(set) var promises: [Promise] = []
    /// What `keeps` and `breaks` can say, and the promises that each name means. A faulty one's name means none.
    private(set) var directory: [String: [Promise]] = [:]

    private var report: Report { literals.report }

    /// - Parameters:
    ///   - literals: The loader's.
    ///   - home: With its rules, scripts and computed values.
    init(literals: LiteralReader, home: RuleSet) {
        self.literals = literals
        checks = PromiseChecks(home: home, literals: literals)
        copier = Copier(literals: literals, noun: "promise", alternative: "list constants or devices")
    }

    mutating func read(_ node: Node) {
        let errors = report.errorCount
        let members = Members(node, keys: Keys.promise.names, of: "a promise", report: report)
        guard node.form == .map else { return }
        let nameNode = members.require("name", fix: "say what it promises")
        let written = literals.text(nameNode, named: "name") ?? ""
        let isUnique = nameNode.map {
            report.claim(written, at: $0, as: "a promise's name", in: &names)
        }
        _ = literals.text(members["description"], named: "description")
        directory[written] = directory[written] ?? []
        for copy in copier.copies(of: node, for: members["for_each"], name: written, at: nameNode) {
            let title = copy.qualifier.map { "\(copy.name) [\($0)]" } ?? copy.name
            if let place = members["for_each"] ?? nameNode, isUnique == true {
                report.claim(title, at: place, as: "a promise's name", in: &titles)
                if report.errorCount == errors {
                    report.claim(
                        copy.key(of: written), at: place, as: "a promise's identity", in: &keys)
                }
            }
            directory[title] = directory[title] ?? []
            var reader = ExpressionReader(literals: literals)
            reader.variables["item"] = copy.item
            var formReader = PromiseFormReader(members: members, reader: reader, checks: checks)
            let form = formReader.read()
            let terms = terms(members, after: formReader)
            guard let form, report.errorCount == errors else { continue }
            let promise = Promise(
                name: copy.name, key: copy.key(of: written), title: title, form: form, terms: terms,
                position: node.position)
            promises.append(promise)
            for name in [written, title].distinct { directory[name, default: []].append(promise) }
        }
    }

    private func terms(_ members: Members, after form: PromiseFormReader) -> Promise.Terms {
        var terms = Promise.Terms()
        terms.always = form.always
        terms.filter = members["if"].map { form.condition($0, named: "if", event: form.event) }
        terms.unless = members["unless"].map { form.condition($0, named: "unless") }
        if let node = members["assume"] {
            let assumption = form.reader.condition(node, named: "assume")
            checks.check(assumption: assumption, at: node)
            terms.assumption = assumption
        }
        let surroundings = FaultsReader(reader: form.reader)
        if let node = members["despite"] { terms.faults = surroundings.faults(node) }
        if let node = members["samples"] { terms.samples = surroundings.samples(node) }
        return terms
    }
}
