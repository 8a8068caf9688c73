/// The rules for topics, and for filters: topics with `+` for one level or a final `#` for any number.
public enum MQTTTopic {
    /// Why this cannot be published to or, as a filter, subscribed to. It reads after the topic's name.
    public static func fault(in topic: String, asFilter: Bool) -> String? {
        if topic.isEmpty { return "is empty" }
        if topic.utf8.count > 4096 { return "is over the limit of 4096 bytes" }
        var (hasWildcard, slashes) = (false, 0)
        for scalar in topic.unicodeScalars {
            // Brokers drop the whole connection for these.
            if scalar.value < 0x20 || (0x7F...0x9F).contains(scalar.value)
                || (scalar.value >= 0xFDD0 && scalar.properties.isNoncharacterCodePoint)
            {
                return "has a control character"
            }
            if scalar == "+" || scalar == "#" { hasWildcard = true }
            if scalar == "/" { slashes += 1 }
        }
        if slashes >= 200 { return "is over the limit of 200 levels" }
        guard hasWildcard else { return nil }
        guard asFilter else { return "may not have the wildcards + and #" }
        let levels = levels(of: topic)
        if levels.contains(where: { $0.count > 1 && $0.contains(where: isWildcard) }) {
            return "has a wildcard that is not a whole level"
        }
        return levels.dropLast().contains { $0.first == hash } ? "has a # that is not its last level" : nil
    }

    /// Whether everything that `topic` stands for, be it a filter itself, is matched by `filter`.
    public static func filter(_ filter: String, covers topic: String) -> Bool {
        if filter == topic { return true }
        guard hasWildcards(filter) else { return false }
        if topic.utf8.first == UInt8(ascii: "$"), filter.utf8.first.map(isWildcard) == true { return false }
        var rest = levels(of: topic)[...]
        for level in levels(of: filter) {
            if level.first == hash { return true }
            guard let next = rest.popFirst(), next.first != hash, level.first == plus || level.elementsEqual(next)
            else { return false }
        }
        return rest.isEmpty
    }

    static func hasWildcards(_ filter: String) -> Bool { filter.utf8.contains(where: isWildcard) }

    private static let (plus, hash) = (UInt8(ascii: "+"), UInt8(ascii: "#"))

    private static func isWildcard(_ byte: UInt8) -> Bool { byte == plus || byte == hash }

    private static func levels(of topic: String) -> [Substring.UTF8View] {
        topic.utf8.split(separator: UInt8(ascii: "/"), omittingEmptySubsequences: false)
    }
}

/// Finds who listens to a topic: by hash, and only for filters with wildcards by trying each.
public struct MQTTRouter: Sendable {
    private var exact: [String: [Int]] = [:]
    private var wildcards: [String: [Int]] = [:]

    /// Each listener is known by its place in `filters`.
    public init(filters: some Sequence<[String]>) {
        for (listener, own) in filters.enumerated() {
            for filter in own.count > 1 ? Array(Set(own)) : own {
                if MQTTTopic.hasWildcards(filter) {
                    wildcards[filter, default: []].append(listener)
                } else {
                    exact[filter, default: []].append(listener)
                }
            }
        }
    }

    /// In order, and each once.
    public func listeners(to topic: String) -> [Int] {
        let direct = exact[topic] ?? []
        guard !wildcards.isEmpty else { return direct }
        return Set(direct + wildcards.filter { MQTTTopic.filter($0.key, covers: topic) }.flatMap(\.value)).sorted()
    }

    /// The filter to subscribe to for `filter`: itself, or a wider one that someone wants anyway. Subscribing to
    /// both would make some brokers send each message twice.
    public func subscription(for filter: String) -> String {
        wildcards.keys.sorted().reduce(filter) { MQTTTopic.filter($1, covers: $0) ? $1 : $0 }
    }

    public var subscriptions: Set<String> { Set([exact.keys, wildcards.keys].joined().map(subscription)) }
}
