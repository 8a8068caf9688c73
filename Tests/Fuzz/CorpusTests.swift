import Foundation
import TestSupport
import Testing

/// Replays the fuzzers' seeds, and every input that once broke a parser.
@Test(arguments: FuzzTarget.allCases)
func theCorpusBreaksNothing(target: FuzzTarget) throws {
    let folder = "\(projectRoot)/Tests/Fixtures/fuzz/\(target)"
    let names = try FileManager.default.contentsOfDirectory(atPath: folder)
    #expect(names.contains { $0.hasPrefix("seed") })
    for name in names {
        let bytes = Array(try Data(contentsOf: URL(fileURLWithPath: "\(folder)/\(name)")))
        #expect(throws: Never.self, "\(name)") {
            let isAccepted = try target.run(bytes)
            #expect(isAccepted || !name.hasPrefix("seed"), "\(name) no longer reaches past the parser")
        }
    }
}
