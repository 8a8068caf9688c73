import DriverKit
import Testing

@Suite struct ExpectedEchoesTests {
    private let now = Locked(ContinuousClock.now)
    private let echoes: ExpectedEchoes

    init() { echoes = ExpectedEchoes(clock: { [now] in now.value }) }

    @Test(arguments: [(10_000, true), (10_001, false)])
    func anEchoIsExpectedForTenSeconds(milliseconds: Int, isEcho: Bool) {
        echoes.expect(["level": 1], from: "lamp")
        now.withLock { $0 += .milliseconds(milliseconds) }
        #expect(echoes.confirm(["level": 1], from: "lamp") == isEcho)
    }

    @Test(arguments: [(2000, true), (2001, false)])
    func itsCopyIsExpectedForTwoSeconds(milliseconds: Int, isEcho: Bool) {
        echoes.expect(["level": 1], from: "lamp")
        #expect(echoes.confirm(["level": 1], from: "lamp", on: "result"))
        now.withLock { $0 += .milliseconds(milliseconds) }
        #expect(echoes.confirm(["level": 1], from: "lamp", on: "state") == isEcho)
    }

    @Test func onlyTheLatestThatWereMetCanStillGetACopy() {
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
