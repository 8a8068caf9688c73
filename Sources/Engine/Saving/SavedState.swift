import DriverKit

/// An engine's state as it is stored: entries under keys such as `device/tank`, `rule/Dry soil` and `run/17`.
///
/// The text form is JSON Lines, each `[KEY, ENTRY]`, or `[KEY]` to remove one. A snapshot followed by each later
/// commit's changes is therefore itself a valid text. Released versions must read this for ever: add members,
/// never change their meaning.
public struct SavedState: Sendable {
    var entries: [String: Value] = [:]

    public init() {}

    /// Lays a snapshot, or a commit's changes, over the entries so far.
    public mutating func apply(_ lines: [UInt8]) throws(JSONError) {
        for line in lines.split(separator: UInt8(ascii: "\n")) {
            let entry = try Value(trustedJSON: Array(line))
            guard let key = entry[0].text else { continue }
            entries[key] = entry[1].isKnown ? entry[1] : nil
        }
    }

    /// The entries of one kind that are filed by number, in order.
    func numbered(_ prefix: String) -> [(id: Int, entry: Value)] {
        entries.compactMap { key, entry in
            key.hasPrefix(prefix) ? Int(key.dropFirst(prefix.count)).map { ($0, entry) } : nil
        }.sorted { $0.id < $1.id }
    }
}

/// How soon changes must be stored.
public enum Urgency: Sendable, Comparable {
    case none
    /// Only readings moved, and the next ones will replace them anyway.
    case lazy
    /// Rules, runs, messages or switches changed.
    case prompt
    /// Something is switched on or owes a `finally`: the commit must reach the disk before any dispatch.
    case synced

    public mutating func raise(to other: Urgency) { if other > self { self = other } }
}

/// Which entries differ from what was last stored.
struct ChangeTracker {
    var devices: Set<Int> = []
    var rules: Set<Int> = []
    var runs: Set<Int> = []
    var messages: Set<Int> = []
    var urgency = Urgency.none
    /// Off in a simulation, which stores nothing as it goes.
    var isEnabled = true

    mutating func touch(device: Int, _ need: Urgency) {
        if isEnabled { devices.insert(device) }
        urgency.raise(to: need)
    }

    mutating func touch(rule: Int) {
        if isEnabled { rules.insert(rule) }
        urgency.raise(to: .prompt)
    }

    mutating func touch(run: Int) {
        if isEnabled { runs.insert(run) }
        urgency.raise(to: .prompt)
    }

    mutating func touch(message: Int) {
        if isEnabled { messages.insert(message) }
        urgency.raise(to: .prompt)
    }

    mutating func clear() {
        devices.removeAll(keepingCapacity: devices.capacity <= 256)
        rules.removeAll(keepingCapacity: rules.capacity <= 256)
        runs.removeAll(keepingCapacity: runs.capacity <= 256)
        messages.removeAll(keepingCapacity: messages.capacity <= 256)
        urgency = .none
    }
}

extension Value {
    /// A time as it is saved: milliseconds, or unknown for none.
    init(saving instant: Instant?) { self = instant.map { .number(Double($0.milliseconds)) } ?? .unknown }

    init(saving ids: [Int]) { self = .list(ids.map { Value($0) }) }

    /// A map without its unknown members.
    init(saving fields: Fields) { self = .map(fields.known) }

    var savedInstant: Instant? { integer.map { Instant(milliseconds: Int64($0)) } }
    var savedIDs: [Int] { items.compactMap(\.integer) }
    var savedFields: Fields { untagged.map ?? [:] }
    var items: [Value] { list ?? [] }
}
