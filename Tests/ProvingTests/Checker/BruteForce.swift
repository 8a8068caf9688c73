import DriverKit
import RuleLanguage
import TestSupport

@testable import Proving

/// Plays histories of a tiny home on the plain simulator, in half seconds. It knows nothing of slices, keys or zones.
struct BruteForce {
    private static let mostInputs = 5
    private static let halfSecond = Duration.milliseconds(500)
    /// Just over the longest duration of a tiny home.
    private static let longestGap = 9
    private static let tail = Duration.seconds(13)
    private static let noon = Instant(milliseconds: 1_780_315_200_000)

    private let home: SmallHome
    private let alphabet: [RuleTest.Step]
    private(set) var played = 0
    /// It has played every history with so many inputs.
    private(set) var completeDepth = -1

    /// - Parameters:
    ///   - home: A tiny home.
    ///   - text: Its YAML, which tells which inputs it can notice at all.
    init(_ home: SmallHome, text: String) {
        func event(_ name: String, _ device: String, _ fields: Fields = [:]) -> RuleTest.Step {
            .event(Event(name, from: device, fields: fields))
        }
        let rules = text.pieces(around: "computed: {damp: probe.level * 2 > 10}").joined()
        let faults = home.promise.faults
        let drivesPower = home.survey.drivenFields.contains(StateReference(device: "lamp", field: "power"))
        let offered: [(isOffered: Bool, steps: [RuleTest.Step])] = [
            (rules.includes("probe.wet"), [true, false, .unknown].map { event("reading", "probe", ["wet": $0]) }),
            (
                rules.includes("probe.level >") || rules.includes("damp") || rules.includes("changed: probe.level"),
                [5, 5.5, 9].map { event("reading", "probe", ["level": $0]) }
            ),
            (rules.includes("press"), [event("press", "probe")]),
            (
                rules.includes("probe.") || rules.includes("from: probe"),
                ["offline", "online"].map { event($0, "probe") }
            ),
            (rules.includes("house.away"), [true, false].map { .send("set", to: "house", arguments: ["away": $0]) }),
            (rules.includes("scripts:"), [.run(script: "go", arguments: [:])]),
            (faults.offline["lamp"] != nil, ["offline", "online"].map { event($0, "lamp") }),
            (faults.down != nil, [.host(Host.stop), .host(Host.start)]),
            (!faults.byHand.isEmpty || !drivesPower, [true, false].map { event("status", "lamp", ["power": $0]) }),
            (
                !faults.byHand.isEmpty && drivesPower,
                [true, false].map { .send("power", to: "lamp", arguments: ["on": $0]) }
            ),
            (!faults.slow.isEmpty, [.hold(device: "lamp"), .deliver(device: "lamp")]),
            (!faults.flaky.isEmpty, AttemptFailure.allCases.map { .fail(device: "lamp", $0) }),
        ]
        self.home = home
        alphabet = offered.filter(\.isOffered).flatMap(\.steps)
    }

    /// Plays all histories of as many inputs as half of the budget allows, and then random longer ones.
    ///
    /// - Returns: The first that breaks the promise.
    mutating func breach(inUnder inputs: Int, budget: Int, seed: UInt64) -> History? {
        let choices = alphabet.count * (Self.longestGap + 1)
        let depths = 0..<min(inputs, alphabet.isEmpty ? 1 : Self.mostInputs + 1)
        var count = 1
        for depth in depths where played + count <= budget / 2 {
            for number in 0..<count {
                let digits = sequence(first: number) { $0 / max(choices, 1) }.prefix(depth).map { $0 % choices }
                if let history = play(digits) { return history }
            }
            completeDepth = depth
            count *= choices
        }
        var random = SeededGenerator(seed: seed)
        let longer = depths.dropFirst(completeDepth + 1)
        for _ in 0..<(longer.isEmpty ? 0 : budget - played) {
            let digits = (0..<Int.random(in: longer, using: &random)).map { _ in
                // Short gaps are where most happens.
                let gap = (0..<2).map { _ in Int.random(in: 0...Self.longestGap, using: &random) }.min() ?? 0
                return gap * alphabet.count + Int.random(in: alphabet.indices, using: &random)
            }
            if let history = play(digits) { return history }
        }
        return nil
    }

    /// - Parameter digits: Each is an input and the gap before it.
    private mutating func play(_ digits: [Int]) -> History? {
        played += 1
        var now = Self.noon
        let moves = digits.map { digit in
            now = now + Self.halfSecond * (digit / alphabet.count)
            return Move(at: now, step: alphabet[digit % alphabet.count])
        }
        guard Self.isSensible(moves) else { return nil }
        for moves in [moves, Self.orderedBeforeStart(moves)].compactMap(\.self) {
            let history = History(start: Self.noon, moves: moves, end: now + Self.tail)
            guard let breach = history.replay(on: home.home, promise: home.promise) else { continue }
            return History(start: Self.noon, moves: moves.filter { $0.at <= breach.at }, end: breach.at)
        }
        return nil
    }

    /// The same, but that its first words on attempts are also about those of the start. Nil if it has none.
    private static func orderedBeforeStart(_ moves: [Move]) -> [Move]? {
        let orders = moves.prefix { move in
            switch move.step {
            case .hold, .deliver, .fail: move.at == noon
            default: false
            }
        }
        guard !orders.isEmpty else { return nil }
        return orders.map { Move(at: noon, step: $0.step, isBeforeStart: true) } + moves.dropFirst(orders.count)
    }

    /// Kills and starts take turns, a device changes its link at most once between them, and only what is offline
    /// comes back.
    private static func isSensible(_ moves: [Move]) -> Bool {
        var isDown = false
        var offline: Set<String> = []
        var changedWhileDown: Set<String> = []
        for case .event(let event) in moves.map(\.step) {
            switch event.name {
            case Host.stop, Host.start:
                guard isDown == (event.name == Host.start) else { return false }
                isDown.toggle()
                changedWhileDown = []
            case Event.offline, Event.online:
                guard offline.contains(event.from) == (event.name == Event.online) else { return false }
                guard !isDown || changedWhileDown.insert(event.from).inserted else { return false }
                offline.formSymmetricDifference([event.from])
            default: if !isDown { offline.remove(event.from) }
            }
        }
        return true
    }
}
