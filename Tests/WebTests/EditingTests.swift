import DriverKit
import Foundation
import RuleLanguage
import TestSupport
import Testing
import VirtualPlugin

@testable import Web

@Suite struct EditingTests {
    @Test func replacingAFileKeepsItsModeAndItsLink() throws {
        let (folder, files) = (try TemporaryFolder(), FileManager.default)
        let (real, link) = (try folder.write("real.yaml", "old"), folder.path + "/link.yaml")
        try files.setAttributes([.posixPermissions: 0o640], ofItemAtPath: real)
        try files.createSymbolicLink(atPath: link, withDestinationPath: real)
        try replaceFile(link, with: Array("new".utf8))
        #expect(try String(contentsOfFile: real, encoding: .utf8) == "new")
        #expect(try files.attributesOfItem(atPath: real)[.posixPermissions] as? Int == 0o640)
        #expect(try files.contentsOfDirectory(atPath: folder.path).sorted() == ["link.yaml", "real.yaml"])
    }

    /// By default with all the time it needs, so that the machine's speed decides nothing.
    private func trial(_ lines: [String], within timeout: Duration = .longest) throws -> Value {
        let home = """
            devices:
              hall: {driver: virtual, state: {motion: bool}, messages: {ring: {}}}
            rules:
              - {name: Linger, while: hall.motion, for: 5m, again_after: 1s, then: {send: ring, to: hall}}
            """
        let loaded = Loader(drivers: [DriverDefinition(VirtualDriver.self)]).load([.init(path: "a.yaml", text: home)])
        return try Trial(#require(loaded.ruleSet)).run(lines, within: timeout)
    }

    @Test(arguments: [("299s", 0, false), ("5m", 1, false), ("1d", nil, true)] as [(String, Int?, Bool)])
    func aTrialFollowsItsWaitsUpToALimit(wait: String, rings: Int?, isTruncated: Bool) throws {
        let result = try trial(["hall.report motion=true", "", "wait \(wait)"])
        let records = try #require(result["records"].list)
        #expect(result["truncated"].bool == isTruncated)
        #expect(rings.map { $0 == records.count { $0["kind"] == "delivered" } } ?? (records.count == 500))
    }

    @Test func aTrialThatIsOutOfTimeSaysSo() throws {
        let result = try trial(["hall.report motion=true", "wait 5m"], within: .zero)
        let records = try #require(result["records"].list)
        #expect(result["truncated"] == true)
        #expect(!records.contains { $0["kind"] == "delivered" })
    }

    @Test(arguments: [["hal.report"], ["wait soon"], ["wait 36000d", "wait 36000d"], Array(repeating: "", count: 101)])
    func aFaultyTrialIsRefused(lines: [String]) {
        #expect(#expect(throws: APIError.self) { try trial(lines) }?.status == 400)
    }

    @Test func aTestThatWouldRunForYearsIsGivenUp() throws {
        let home = """
            devices:
              hall: {driver: virtual, messages: {ring: {}}}
            rules:
              - {name: Tick, when: {every: 1s}, then: {send: ring, to: hall}}
            tests:
              - {name: Long, steps: [{wait: 3000d}, {expect: []}]}
            """
        let loaded = Loader(drivers: [DriverDefinition(VirtualDriver.self)]).load([.init(path: "a.yaml", text: home)])
        let trial = TestTrial(ruleSet: try #require(loaded.ruleSet), shortPath: { $0 })
        #expect(trial.run(within: .milliseconds(20)) == ["tests": [], "untested_rules": [], "truncated": true])
    }

    @Test func everyFileOfTheDashboardIsInTheProgram() throws {
        let folder = projectRoot + "/Sources/Web/Dashboard/"
        let onDisk = try FileManager.default.subpathsOfDirectory(atPath: folder).filter { $0.contains(".") }
        #expect(Assets.all.map(\.path).sorted() == onDisk.sorted())
        for (path, bytes) in Assets.all { #expect(FileManager.default.contents(atPath: folder + path) == Data(bytes)) }
    }
}
