import DriverKit

/// The `on: false` messages in one outbox. They never expire, so they pile up behind a dead device; equal ones are
/// kept together, and the pile costs each further message next to nothing.
struct SwitchOffs {
    /// How many different ones are tried ahead of their turn.
    static let overtakingLimit = 64

    /// The id of the oldest of each kind, in order.
    private(set) var oldest: [Int] = []
    private var kinds: [String: [Int]] = [:]

    var isEmpty: Bool { oldest.isEmpty }
    var all: some Sequence<Int> { kinds.values.joined() }
    /// The id of the newest of each kind, in no order.
    var newest: some Sequence<Int> { kinds.values.lazy.compactMap(\.last) }

    /// It must be newer than all the others.
    mutating func append(_ outgoing: Outgoing) {
        let kind = Self.kind(of: outgoing)
        if kinds[kind] == nil { oldest.append(outgoing.id) }
        kinds[kind, default: []].append(outgoing.id)
    }

    mutating func remove(_ outgoing: Outgoing) {
        let kind = Self.kind(of: outgoing)
        guard let position = kinds[kind]?.firstIndex(of: outgoing.id) else { return }
        kinds[kind]?.remove(at: position)
        guard position == 0 else { return }
        oldest.removeAll { $0 == outgoing.id }
        if let next = kinds[kind]?.first {
            oldest.insert(next, at: oldest.firstIndex { $0 > next } ?? oldest.count)
        } else {
            kinds[kind] = nil
        }
    }

    private static func kind(of outgoing: Outgoing) -> String {
        outgoing.name + Value.map(outgoing.envelope.message.arguments).json
    }
}
