import DriverKit
import Foundation
import TestSupport
import Testing

@testable import RuleLanguage

private func repeated(_ text: String, _ count: Int) -> String { String(repeating: text, count: count) }

/// The home is clean at the limit, and one past it has the one error that names it.
private func check(limit: Int, named name: String, _ home: (Int) -> String) {
    #expect(messages(home(limit)) == [])
    let faults = messages(home(limit + 1))
    #expect(faults.count == 1 && faults.first?.includes(name) == true, "\(faults)")
}

@Test func aFileHoldsSixteenMebibytes() { check(limit: 16 << 20, named: "16 MiB") { "#" + repeated("x", $0 - 1) } }

@Test func aFileHoldsAMillionNodesAfterAliases() {
    // The map, two keys, the anchored list of 1,000 nodes and the list of its 998 aliases come to 999,004.
    check(limit: 996, named: "1,000,000 nodes") {
        "x-a: &a [\(repeated("1,", 999))]\nx-b: [\(repeated("*a,", 998))\(repeated("1,", $0))]"
    }
}

@Test func anAliasBombIsRefused() {
    let levels = (1...30).map { "x-\($0): &a\($0) [\(repeated("*a\($0 - 1),", 9))]\n" }
    #expect(messages("x-0: &a0 x\n" + levels.joined()) == ["the file has more than the limit of 1,000,000 nodes"])
}

@Test func yamlNestsSixtyFourDeep() {
    check(limit: 64, named: "limit of 64") { "x-a: {a: \(repeated("[", $0 - 2))\(repeated("]", $0 - 2))}" }
    check(limit: 64, named: "limit of 64") {
        "x-a: &a \(repeated("[", 32))\(repeated("]", 32))\nx-b: \(repeated("[", $0 - 33))*a\(repeated("]", $0 - 33))"
    }
}

@Test(arguments: [("(", ")"), ("abs(", ")"), ("-", ""), ("[", "]")])
func anExpressionNestsSixtyFourDeep(open: String, close: String) {
    check(limit: 64, named: "limit of 64") { homeComputing(repeated(open, $0) + "tank.soil" + repeated(close, $0)) }
}

@Test func anExpressionChainsTwoHundredTerms() throws {
    check(limit: 200, named: "limit of 200") { homeComputing("tank.soil" + repeated(" + 1", $0 - 2)) }
    #expect(try expression("tank.soil" + repeated(" + 1", 198)).evaluate(in: SampleScope()) == 218)
}

@Test func aLoopMakesTenThousandPasses() {
    check(limit: 10_000, named: "10000") { "scripts: {a: {do: {repeat: \($0), do: []}}}" }
}

@Test func aScriptHasTenThousandStepsWithThoseItRuns() {
    check(limit: 100, named: "10,000 steps") {
        "scripts: {a: {do: [\(repeated("{wait: 1s},", 99))]}, b: {do: [\(repeated("{run: a},", $0))]}}"
    }
}

@Test func scriptsNestSixtyFourDeep() {
    check(limit: 64, named: "limit of 64") { count in
        "scripts:\n  s1: {do: {wait: 1s}}\n" + (2...count).map { "  s\($0): {do: {run: s\($0 - 1)}}\n" }.joined()
    }
}

@Test func valuesCannotMultiplyOneAnother() {
    let levels = (1...40).map { "  v\($0): [\"{{ v\($0 - 1) }}\", \"{{ v\($0 - 1) }}\"]\n" }
    #expect(
        messages("values:\n  v0: [a]\n" + levels.joined()) == ["this value is over the limit of 1 MiB or of 56 levels"])
}

@Test func variablesMadeOfVariablesAreCheckedQuickly() {
    let steps = (1...60).map {
        "{let: {a\($0): {x: a\($0 - 1), y: a\($0 - 1)}, b\($0): {x: b\($0 - 1), y: b\($0 - 1)}}},"
    }
    #expect(
        messages("scripts: {s: {do: [{let: {a0: 1, b0: 1}}, \(steps.joined()) {if: '[a60, b60] == []', then: []}]}}")
            == [])
}

@Test func durationsHaveBothEnds() {
    check(limit: 36_525, named: "must be a duration") { "rules: {name: a, when: {every: \($0)d}, then: []}" }
    check(limit: -100, named: "at least 100ms") { "rules: {name: a, when: {every: \(-$0)ms}, then: []}" }
}

@Test func aValueHoldsAMebibyte() {
    check(limit: 1 << 20, named: "1 MiB") { "values: {a: \(repeated("x", $0))}" }
    check(limit: 56, named: "56 levels") { "values: {a: \(repeated("[", $0))\(repeated("]", $0))}" }
}

@Test func copiesOfRulesComeToAMillionNodes() {
    // The copies are counted before they are read, so a faulty description is a cheap way to make the rule heavy.
    func isRefused(nodes: Int) -> Bool {
        let items = (1...100).map(String.init).joined(separator: ",")
        let rule =
            "name: a, for_each: [\(items)], when: {every: 1h}, then: [], description: [\(repeated("1,", nodes - 12))]"
        return messages("rules: {\(rule)}").contains { $0.includes("1,000,000 nodes") }
    }
    #expect(!isRefused(nodes: 10_000) && isRefused(nodes: 10_001))
}

@Test func aHomeHasTenThousandFilesAndFolders() throws {
    let folder = try TemporaryFolder()
    let first = try folder.write("0.yaml", "")
    for number in 1..<9999 { try #require(link(first, "\(folder.path)/\(number).yaml") == 0) }
    #expect(try HomeFiles.read(folder.path).count == 9999)
    try folder.write("last.yaml", "")
    #expect(throws: HomeFileError.self) { try HomeFiles.read(folder.path) }
}

/// Work that doubled at each level would never end here.
@Test(arguments: ["age", "since_change"])
func nestedLookupsAreCompiledOnce(function: String) throws {
    let nested = repeated("(tank if \(function)(", 30) + "tank.soil" + repeated(") > 1s else spare).soil", 30)
    #expect(messages(homeComputing(nested)) == [])
    #expect(messages(homeComputing("max(\(function)(tanks.soil)) > 1s")) == [])
}

@Test func nestedTimesOfDayAreFollowedOnce() throws {
    let nested = repeated("(now + (", 30) + "now" + repeated(".time - 00:00))", 30)
    let scope = SampleScope()
    let next = try #require(try expression(nested + ".time > 10:00").nextChange(in: scope))
    #expect(next > scope.now)
}
