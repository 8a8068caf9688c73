import DriverKit

/// Writes all that decides an engine's future, but for its times. Two different states never give the same bytes,
/// since everything of varying length is preceded by that length.
package struct KeyWriter {
    private static let usualLength = 240

    package var bytes: [UInt8] = []

    let relevance: CompiledRelevance
    /// In order. Only the order of ids matters, so each is written as its rank.
    let runs: [RunID]
    let messages: [MessageID]
    private var origins: [Int] = []

    package init(for engine: borrowing Engine, _ relevance: CompiledRelevance) {
        self.relevance = relevance
        bytes.reserveCapacity(Self.usualLength)
        runs = engine.state.runs.runs.keys.sorted()
        messages = engine.state.outboxes.messages.keys.sorted()
    }

    package mutating func write(_ flag: Bool) { bytes.append(flag ? 1 : 0) }

    /// Seven bits a byte, with the top bit set on all but the last.
    package mutating func write(_ number: Int) {
        var rest = UInt(bitPattern: number)
        while rest >= 0x80 {
            bytes.append(UInt8(truncatingIfNeeded: rest) | 0x80)
            rest >>= 7
        }
        bytes.append(UInt8(truncatingIfNeeded: rest))
    }

    package mutating func write(_ text: String) {
        write(text.utf8.count)
        bytes.append(contentsOf: text.utf8)
    }

    /// - Returns: Whether there are any.
    mutating func write(count: Int) -> Bool {
        write(count)
        return count > 0
    }

    mutating func write(value: Value) {
        switch value {
        case .unknown: write(0)
        case .bool(let flag): write(flag ? 1 : 2)
        case .number(let number): write(tag: 3, Int(truncatingIfNeeded: number.bitPattern.byteSwapped))
        case .duration(let length): write(tag: 4, Int(length.milliseconds))
        case .time(let time): write(tag: 5, time.seconds)
        case .instant(let instant): write(tag: 6, Int(instant.milliseconds))
        case .text(let text): write(tag: 7, text)
        case .list(let items):
            write(tag: 8, items.count)
            for item in items { write(value: item) }
        case .map(let fields):
            write(tag: 9, fields.count)
            for (name, member) in fields {
                write(name)
                write(value: member)
            }
        }
    }

    /// Only as much of it as anything looks at.
    mutating func write(_ value: Value, ofVariable name: String) {
        if let variable = relevance.variables.first(where: { $0.name == name }) { write(value, of: variable) }
    }

    mutating func write(variables: Fields) {
        for variable in relevance.variables { write(variables[variable.name], of: variable) }
    }

    mutating func write(_ sender: Sender) {
        switch sender {
        case .guard: write(0)
        case .rule(let name): write(tag: 1, name)
        case .script(let name): write(tag: 2, name)
        case .outsider(let name): write(tag: 3, name)
        }
    }

    mutating func write(_ lane: LaneID) {
        write(lane.rule.number)
        write(lane.key)
    }

    /// A run that is over is as good as none.
    mutating func write(run: RunID?) { write(runs.firstIndex { $0 == run } ?? runs.count) }

    /// A message that has gone still has its place among those that wait.
    mutating func write(message: MessageID) {
        write(messages.count { $0 < message })
        write(messages.contains(message))
    }

    mutating func write(messages: [MessageID]) {
        write(messages.count)
        for id in messages { write(message: id) }
    }

    mutating func write(origin: Int) {
        if !origins.contains(origin) { origins.append(origin) }
        write(origins.firstIndex(of: origin) ?? 0)
    }

    private mutating func write(_ value: Value, of variable: CompiledRelevance.Variable) {
        guard let members = variable.members else { return write(value: value) }
        for member in members { write(value: value[member]) }
    }

    private mutating func write(tag: Int, _ text: String) {
        write(tag)
        write(text)
    }

    private mutating func write(tag: Int, _ number: Int) {
        write(tag)
        write(number)
    }
}
