import DriverKit
import TestSupport

/// Draws a home of one to three rules and one promise from a seed. Its durations are of 1 to 4 s, and its times of day
/// lie just after noon.
struct TinyHome {
    private var random: SeededGenerator
    /// Few are in use in any one home, so that its rules and its promise have to do with one another.
    private var atoms: [String] = []
    private var switches: [(device: String, message: String)] = []
    private var body = ""
    private var promise = ""

    init(seed: UInt64) {
        random = SeededGenerator(seed: seed)
        switches = [("lamp", "power")] + choose([], [], [("pump", "power")], [("lamp", "aux")])
        atoms = (0..<2).map { _ in atom() }
        let rules = (0..<choose(1, 1, 2, 2, 3)).map { "  - {name: R\($0), \(rule())}\n" }.joined()
        body = "\(devices())computed: {damp: probe.level * 2 > 10}\nrules:\n\(rules)"
        if chance(12) { body += "scripts:\n  go: {do: [\(steps(depth: 1))]}\n" }
        promise = "name: P, \(form())\(faults())"
    }

    var yaml: String { yaml(adding: "") }

    /// - Parameter keys: More of the promise's keys, each after a comma.
    func yaml(adding keys: String) -> String { "\(body)promises:\n  - {\(promise)\(keys)}\n" }

    private mutating func choose<Option>(_ options: Option...) -> Option { choose(among: options) }
    private mutating func choose<Option>(among options: [Option]) -> Option {
        options[Int.random(in: options.indices, using: &random)]
    }
    private mutating func chance(_ percent: Int) -> Bool { Int.random(in: 0..<100, using: &random) < percent }
    private mutating func length() -> String { "\(choose(1, 2, 3, 4))s" }
    private mutating func maybe(_ percent: Int, _ text: (inout Self) -> String) -> String {
        chance(percent) ? text(&self) : ""
    }

    private mutating func devices() -> String {
        let probe = maybe(30) { ", stale_after: \($0.length())" } + maybe(10) { _ in ", keep_state: true" }
        let limits = [
            maybe(50) { "max_on: \($0.length())" }, maybe(35) { "min_off: \($0.length())" },
            maybe(35) { "only_if: \($0.choose("probe.wet", "not house.away", "not house.busy"))" },
            maybe(15) { "max_per_day: \($0.length())" },
        ].filter { !$0.isEmpty }
        let isGuarded = !limits.isEmpty && chance(30)
        let guards =
            isGuarded
            ? ", guards: {power: {\(limits.joined(separator: ", "))}}" : maybe(10) { ", off_expires: \($0.length())" }
        return """
            devices:
              probe: {driver: probe\(probe)}
              lamp: {driver: relay\(guards)\(maybe(20) { _ in ", assumed: true" })}
              pump: {driver: relay}
              house:
                driver: virtual
                state: {away: {type: bool, initial: false}, busy: {type: bool, initial: false}}

            """
    }

    private mutating func atom() -> String {
        let comparison = choose(">", ">=", "<")
        return choose(
            "probe.wet", "probe.wet", "probe.level > 5", "damp", "house.away", "house.away", "house.busy", "lamp.power",
            "is_on(lamp.power)", "known(probe.wet)", "probe.online", "age(probe.wet) \(comparison) \(length())",
            "since_change(house.away) \(comparison) \(length())", "between(12:00:02, 12:00:05)")
    }

    private mutating func condition() -> String {
        func literal(_ home: inout Self) -> String {
            let atom = home.choose(among: home.atoms)
            return home.chance(30) ? "not (\(atom))" : atom
        }
        let second = chance(25) ? " \(choose("and", "or")) \(literal(&self))" : ""
        return literal(&self) + second
    }

    private mutating func send(on isOn: Bool? = nil) -> String {
        let (device, message) = choose(among: switches)
        return "{send: \(message), to: \(device), with: {on: \(isOn ?? chance(60))}}"
    }

    private mutating func trigger() -> String {
        let hold = maybe(25) { ", for: \($0.length())" }
        return choose(
            "{event: press, from: probe}", "{event: press, from: probe}", "{event: press, from: probe}",
            "{changed: probe.wet, becomes: \(chance(50))\(hold)}", "{changed: house.away\(hold)}",
            "{changed: house.busy, becomes: true}", "{changed: lamp.power, becomes: false\(hold)}",
            "{changed: probe.level, where: event.new > 5}", "{turns: \"\(condition())\"\(hold)}",
            "{at: \"12:00:03\"\(maybe(40) { ", catch_up: \($0.length())" })}", "{event: offline, from: probe}",
            "{event: \(choose("failed", "cut_off", "online")), from: lamp}", "{event: start, from: latch}")
    }

    private mutating func step(depth: Int) -> String {
        switch Int.random(in: 0..<(depth > 0 ? 16 : 12), using: &random) {
        case 0...4: send()
        case 5...7: "{wait: \(length())}"
        case 8: "{send: set, to: house, with: {busy: \(chance(50))}}"
        case 9: "{send: say, to: pump, with: {text: \"{{ probe.level }} now\"}\(maybe(30) { _ in ", as: reply" })}"
        case 10: "{wait_until: \"\(condition())\", timeout: \(length())\(maybe(50) { _ in ", optional: true" })}"
        case 11: chance(70) ? "{wait_for: \(trigger()), timeout: \(length())}" : "{\(choose("enable", "disable")): R0}"
        case 12, 13: "{if: \"\(condition())\", then: [\(steps(depth: 0))], else: [\(step(depth: 0))]}"
        case 14: "{repeat: 2, do: [\(steps(depth: 0))]}"
        default: "{let: {was: \"\(condition())\"}}, {wait: \(length())}, {if: was, then: \(send())}"
        }
    }

    private mutating func steps(depth: Int) -> String {
        (0..<choose(1, 2, 2, 3)).map { _ in step(depth: depth) }.joined(separator: ", ")
    }

    private mutating func rule() -> String {
        let then = chance(50) ? send(on: true) + maybe(60) { ", \($0.steps(depth: 1))" } : steps(depth: 1)
        let body = "then: [\(then)]" + maybe(65) { ", finally: \($0.send(on: false))" }
        guard chance(50) else {
            let when = chance(10) ? "{every: \(length())}" : trigger()
            let mode = choose("single", "single", "restart", "restart", "queued", "parallel")
            let more = maybe(30) { ", if: \"\($0.condition())\"" } + maybe(25) { ", cooldown: \($0.length())" }
            return "when: \(when), mode: \(mode)\(more), \(body)"
        }
        let lengths = ["for", "linger", "again_after"].map { key in maybe(25) { ", \(key): \($0.length())" } }.joined()
        let until = maybe(20) { ", until: \"\($0.condition())\"" }
        return "while: \"\(condition())\"\(lengths)\(until), if_unknown: \(choose("end", "keep")), \(body)"
    }

    private mutating func form() -> String {
        let (device, message) = choose(among: switches)
        let isOn = "is_on(\(device).\(message))"
        let state = choose(isOn, "\(isOn) and (\(condition()))", "\(isOn) and not (\(condition()))")
        let cause = choose(send(), trigger(), "\"\(condition())\"")
        return choose(
            "never: \"\(state)\"", "never: \"\(state)\", longer_than: \(length())",
            "never: \"\(state)\", longer_than: \(length())",
            "never: \"not \(isOn) and (\(condition()))\", longer_than: \(length())",
            "never: \(send()), if: \"\(condition())\"", "whenever: \(cause), expect: \(send()), within: \(length())",
            "whenever: \(cause), never: \(send()), for: \(length())",
            "whenever: \(send(on: true)), always: \(isOn), for: \(length())")
    }

    private mutating func faults() -> String {
        let all = [
            "offline: {lamp: \(length())}", "down: \(length())", "down: \(length())", "by_hand: lamp.power",
            "slow: {lamp: \(length())}", "flaky: {lamp: \(choose(1, 2))}",
        ]
        let first = choose(among: all)
        let second = choose(among: all)
        guard chance(50) else { return "" }
        let isTwo = first.prefix(4) != second.prefix(4) && chance(15)
        return ", despite: {\(isTwo ? "\(first), \(second)" : first)}"
    }
}

/// Which tiny homes a check goes through, and how hard.
enum CheckerRun {
    /// `LATCH_CHECKER_HOMES=2000` asks for the long run, and `LATCH_CHECKER_FROM` for other seeds than the first.
    private static let askedCount = environmentVariable("LATCH_CHECKER_HOMES").flatMap { Int($0) }
    private static let firstSeed = environmentVariable("LATCH_CHECKER_FROM").flatMap { UInt64($0) } ?? 1

    static var isLong: Bool { askedCount != nil }
    static var moves: Int { isLong ? 20_000 : 2500 }

    /// Passes over the seeds whose homes do not pass the check.
    static func forEachHome(quick: Int, _ body: (UInt64, TinyHome, SmallHome) async throws -> Void) async rethrows {
        var left = askedCount ?? quick
        for seed in firstSeed... {
            let tiny = TinyHome(seed: seed)
            guard let home = try? SmallHome(tiny.yaml) else { continue }
            try await body(seed, tiny, home)
            left -= 1
            if left == 0 { return }
        }
    }
}
