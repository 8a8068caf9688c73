import DriverKit
import RuleLanguage
import Simulation

/// The results as JUnit XML.
func junit(_ results: [TestResult], suite: String) -> String {
    func escaped(_ text: String) -> String {
        let entities: [Unicode.Scalar: String] = [
            "&": "&amp;", "<": "&lt;", ">": "&gt;", "\"": "&quot;", "\u{FFFE}": "", "\u{FFFF}": "",
        ]
        return text.split(separator: "\n").map {
            $0.printable.unicodeScalars.map { entities[$0] ?? String($0) }.joined()
        }.joined(separator: "\n")
    }
    let cases = results.map { result in
        let file = escaped(result.test.position.file)
        let line = result.test.position.line
        let failure = result.failure.map {
            "<failure message=\"\($0.summary)\">\(escaped($0.explanation(isVerbose: false)))</failure>"
        }
        return
            "    <testcase name=\"\(escaped(result.test.name))\" classname=\"\(file)\" file=\"\(file)\" line=\"\(line)\">\(failure ?? "")</testcase>\n"
    }
    let counts = "tests=\"\(results.count)\" failures=\"\(results.count { $0.failure != nil })\" errors=\"0\""
    return """
        <?xml version="1.0" encoding="UTF-8"?>
        <testsuites \(counts)>
          <testsuite name="\(escaped(suite))" \(counts)>
        \(cases.joined())  </testsuite>
        </testsuites>

        """
}
