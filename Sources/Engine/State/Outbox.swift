import DriverKit

/// A message that has not been delivered yet.
struct Outgoing {
    var envelope: Envelope
    var sender: String
    var run: Int?
    var cause: Cause
    /// Nil for a `finally` message or an `on: false`, which never expires, overflows or is cut.
    var expires: Instant?
    var isRepeatable: Bool
    /// The value of its bool `on`, if it has one.
    var switches: Bool?
    /// A guard's `on: false`, which goes ahead of everything that waits.
    var isUrgent = false
    var attempts = 0
    var retryAt: Instant?
    /// A `Retry-After`, which the device's coming back online does not lift.
    var notBefore: Instant?
    var lastError: String?
    /// Whether an attempt so far may have reached the device.
    var mayHaveArrived = false

    var id: Int { envelope.message.id }
    var name: String { envelope.message.name }
    var isProtected: Bool { expires == nil }
    var readyAt: Instant? { [retryAt, notBefore].compactMap { $0 }.max() }

    /// Roughly the memory that it holds.
    var weight: Int { Value.map(envelope.message.arguments).weight }
}

/// The order of one device's messages. The messages themselves are in the engine, by id.
struct Outbox {
    static let countLimit = 10_000
    static let byteLimit = 16 << 20
    /// With this many messages in all outboxes together, each takes only `share`.
    static let totalLimit = 30_000
    static let share = 20

    var queue: [Int] = []
    /// Those of them that are `on: true`.
    var switchOns: [Int] = []
    var switchOffs = SwitchOffs()
    var inFlight: Int?
    var weight = 0

    var isFull: Bool { queue.count >= Self.countLimit || weight >= Self.byteLimit }
}

extension Value {
    /// Roughly the bytes of memory that it holds, for bounding queues.
    public var weight: Int {
        switch self {
        case .text(let text): 24 + text.utf8.count
        case .list(let values): values.reduce(24) { $0 + $1.weight }
        case .map(let fields): fields.indices.reduce(24) { $0 + fields[$1].value.weight }
        default: 24
        }
    }
}

extension MessageSpec {
    /// Whether two uses of this message concern the same switch: a required argument such as `channel` tells
    /// switches apart, and an optional one such as `brightness` does not.
    func isSameSwitch(_ first: Fields, _ second: Fields) -> Bool {
        arguments.allSatisfy { argument in
            argument.name == "on" || !argument.isRequired || !first.has(argument.name) || !second.has(argument.name)
                || first[argument.name] == second[argument.name]
        }
    }
}
