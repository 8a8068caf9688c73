import DriverKit
import Testing

@testable import Daemon

@Suite struct IntakeTests {
    private let clock = FakeClock()
    private let intake: Intake

    init() {
        intake = Intake(clock: clock)
        intake.setGuardInputs(["tank", "plug"])
    }

    /// Each is `DEVICE.EVENT`, `DEVICE.outcome` or `request`. An event named `echo` confirms a message.
    private func add(_ jobs: [String]) {
        for job in jobs {
            let words = job.split(separator: ".").map(String.init)
            if words.count == 1 {
                intake.add(.request { _ in })
            } else if words[1] == "outcome" {
                intake.add(.outcome(Attempt(number: 1, device: words[0]), .success([:])))
            } else {
                intake.add(.event(Event(words[1], from: words[0], echo: words[1] == "echo")))
            }
        }
    }

    private func take(_ count: Int = .max, eachTaking length: Duration = .zero) -> [String] {
        var taken: [String] = []
        while taken.count < count, let job = intake.nextJob(at: clock.uptime) {
            switch job {
            case .event(let event): taken.append("\(event.from).\(event.name)")
            case .outcome(let attempt, _): taken.append("\(attempt.device).outcome")
            case .request: taken.append("request")
            }
            clock.advance(by: length)
        }
        return taken
    }

    private func fallBehind() { clock.advance(by: Backlog.longestWaitInOrder) }

    private func flood(_ count: Int) { add(Array(repeating: "loud.noise", count: count)) }

    @Test func jobsKeepTheirOrderWhileTheEngineKeepsUp() {
        let jobs = ["hall.motion", "tank.dry", "lamp.outcome", "request", "hall.still"]
        add(jobs)
        clock.advance(by: Backlog.longestWaitInOrder - .milliseconds(1))
        #expect(take() == jobs)
    }

    @Test func urgentJobsGoAheadOnceItIsBehind() {
        add(["hall.motion", "hall.still", "tank.dry", "lamp.outcome", "request"])
        fallBehind()
        #expect(take() == ["tank.dry", "lamp.outcome", "request", "hall.motion", "hall.still"])
    }

    @Test func aLongQueueIsBehindAtOnce() {
        flood(Backlog.mostJobsInOrder)
        add(["tank.dry"])
        #expect(take(1) == ["tank.dry"])
    }

    @Test func anOutcomeNeverOvertakesItsDevicesConfirmation() {
        add(["hall.motion", "lamp.echo", "lamp.outcome", "fan.outcome"])
        fallBehind()
        #expect(take() == ["fan.outcome", "hall.motion", "lamp.echo", "lamp.outcome"])
    }

    @Test func anAnswerThatARunWaitsForStaysBehindWhatCameBeforeIt() {
        add(["hall.state"])
        intake.add(.outcome(Attempt(number: 1, device: "server", keepsItsPlace: true), .success([:])))
        add(["fan.outcome"])
        fallBehind()
        #expect(take() == ["fan.outcome", "hall.state", "server.outcome"])
    }

    @Test func aChattyGuardInputHoldsUpNoOther() {
        add(Array(repeating: "plug.watts", count: 100) + ["tank.dry"])
        fallBehind()
        #expect(take(2) == ["plug.watts", "tank.dry"])
    }

    @Test func theLanesTakeTurns() {
        add(["hall.a", "hall.b", "hall.c", "plug.a", "plug.b", "plug.c"])
        fallBehind()
        #expect(take(eachTaking: Lanes.turnLength / 2) == ["plug.a", "plug.b", "hall.a", "hall.b", "plug.c", "hall.c"])
    }

    @Test func aDeviceThatBecomesAGuardInputKeepsItsOrder() {
        add(["hall.a", "hall.b", "well.first"])
        fallBehind()
        #expect(take(1) == ["hall.a"])
        intake.setGuardInputs(["well"])
        add(["well.second"])
        #expect(take() == ["well.first", "well.second", "hall.b"])
    }

    @Test func aFloodIsShedAndLeavesPlacesForOthers() {
        flood(Backlog.countLimit)
        add(["hall.motion"])
        #expect(intake.shedCount == Backlog.countLimit / 2 - Backlog.placesWhenCrowded)
        #expect(take().last == "hall.motion")
    }

    @Test func aGuardInputIsHeardHoweverLongAFloodLasts() {
        flood(Backlog.countLimit)
        for _ in 0..<3 * Backlog.placesWhenCrowded {
            add(["tank.report"])
            #expect(take(1) == ["tank.report"])
        }
    }

    @Test func theLatestLinkEventIsKeptUntilThereIsRoom() {
        flood(Backlog.countLimit)
        add(["loud.online", "loud.offline"])
        #expect(take().filter { $0 != "loud.noise" } == ["loud.offline"])
    }
}
