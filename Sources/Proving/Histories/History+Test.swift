import DriverKit
import RuleLanguage
import Simulation
import YAML

extension History {
    /// An entry that can follow `tests:`. It fails for as long as this history breaks the promise.
    package func test(keeping promise: Promise, in home: RuleSet) throws(YAMLWriteError) -> String {
        var steps: [RuleTest.Step] = []
        var clock = start
        for move in movesAfterStart {
            if move.at > clock { steps.append(.wait(move.at - clock)) }
            steps.append(move.step)
            clock = move.at
        }
        if end > clock { steps.append(.wait(end - clock)) }
        var entry: [YAMLValue.Entry] = [
            ("name", .text(Self.freeName(for: promise, in: home))),
            ("start", .plain(startText(in: home.home.place.zone))),
        ]
        if !beforeStart.isEmpty { entry.append(("before_start", .list(beforeStart.compactMap(\.written)))) }
        entry.append(("steps", .list(steps.compactMap(\.written) + [.map([("keeps", .text(promise.title))])])))
        let document = try YAMLValue.list([.map(entry)]).document()
        return document.split(separator: "\n").map { "  \($0)\n" }.joined()
    }

    /// On the home's clocks, unless they show that time twice or it has a fraction.
    private func startText(in zone: Zone) -> String {
        zone.parse(zone.stamp(start)) == start ? zone.stamp(start) : start.description
    }

    private static func freeName(for promise: Promise, in home: RuleSet) -> String {
        let plain = "What once broke '\(promise.title)'"
        let taken = Set(home.tests.map(\.name))
        var name = plain
        var number = 1
        while taken.contains(name) {
            number += 1
            name = "\(plain) (\(number))"
        }
        return name
    }
}
