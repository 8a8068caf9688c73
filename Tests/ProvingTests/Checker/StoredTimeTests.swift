import DriverKit
import RuleLanguage
import Testing

@testable import Engine
@testable import Proving
@testable import Simulation

struct StoredTimeTests {
    private static let noon = Instant(milliseconds: 1_780_315_200_000)

    private func stored(age: Int) -> StoredTime {
        StoredTime(Self.noon, marks: [.seconds(2), .seconds(5)], kind: .plain, at: Self.noon + .milliseconds(age))
    }

    @Test(arguments: [(-1, 0, 2000), (0, 0, 2000), (1999, 0, 2000), (2000, 1, 3000), (4999, 1, 3000)])
    func aMarkHasPassedAtItsOwnMoment(age: Int, passed: Int, gap: Int64) throws {
        let next = try #require(stored(age: age).next)
        #expect(next.place == passed && next.gap == gap && next.isLast == (passed == 1))
    }

    @Test func afterTheLastMarkNoneIsNext() {
        #expect(stored(age: 5000).next == nil && stored(age: 5000).lastMark == 5000)
        #expect((-1...5001).filter { stored(age: $0).isAtMark } == [0, 2000, 5000])
    }

    /// A search lists the times of the very engine that it goes on with.
    @Test func listingTheTimesChangesNothing() throws {
        let home = try BusyHome.load()
        var relevance = Relevance()
        for device in home.devices {
            for field in device.manifest.state {
                relevance.include(StateReference(device: device.name, field: field.name))
                relevance.switches.insert(StateReference(device: device.name, field: field.name))
            }
        }
        let compiled = CompiledRelevance(relevance, in: home)
        for var engine in try BusyHome.engines() {
            let before = Self.contents(of: engine)
            #expect(engine.storedTimes(at: engine.now, compiled, isDown: false).contains { $0.next != nil })
            #expect(Self.contents(of: engine) == before)
        }
    }

    /// All of it, and not only what is saved.
    private static func contents(of engine: Engine) -> String { String(reflecting: engine.state) }
}
