import DriverKit
import Testing

@Suite struct ExpectedEchoesTests {
    @Test func onlyTheLatestThatWereMetCanStillGetACopy() {
        let echoes = ExpectedEchoes()
        echoes.expect(["level": -1], from: "lamp")
        for level in 0..<100 {
            echoes.expect(["level": Value(level)], from: "lamp")
            #expect(echoes.confirm(["level": Value(level)], from: "lamp", on: "result"))
        }
        let copied = (0..<100).filter { echoes.confirm(["level": Value($0)], from: "lamp", on: "state") }
        #expect(copied == Array(92..<100))
        #expect(echoes.confirm(["level": -1], from: "lamp", on: "result"), "one that is not met yet is kept")
    }
}
