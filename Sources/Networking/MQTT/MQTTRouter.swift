/// Finds who listens to a topic, at a cost that does not grow with the number of listeners.
public struct MQTTRouter: Sendable {
    private var exact: [String: [Int]] = [:]
    /// By what precedes the first wildcard, and then by filter.
    private var wildcards: [String: [String: [Int]]] = [:]
    /// The most bytes before any filter's first wildcard. No more of a topic needs to be looked up.
    private var longestStem = 0

    /// Each listener is known by its place in `filters`.
    public init(filters: some Sequence<[String]>) {
        for (listener, own) in filters.enumerated() {
            for filter in own.count > 1 ? Array(Set(own)) : own {
                if let wildcard = filter.utf8.firstIndex(where: MQTTTopic.isWildcard) {
                    let stem = String(decoding: filter.utf8[..<wildcard], as: UTF8.self)
                    longestStem = max(longestStem, stem.utf8.count)
                    wildcards[stem, default: [:]][filter, default: []].append(listener)
                } else {
                    exact[filter, default: []].append(listener)
                }
            }
        }
    }

    /// In order, and each once.
    public func listeners(to topic: String) -> [Int] {
        let direct = exact[topic] ?? []
        let wider = wildcards(covering: topic)
        return wider.isEmpty ? direct : Set(direct + wider.flatMap(\.value)).sorted()
    }

    /// The filter to subscribe to for `filter`: itself, or a wider one that someone wants anyway. Subscribing to
    /// both would make some brokers send each message twice.
    public func subscription(for filter: String) -> String {
        wildcards(covering: filter).map(\.key).sorted().reduce(filter) { MQTTTopic.filter($1, covers: $0) ? $1 : $0 }
    }

    public var subscriptions: Set<String> {
        Set((Array(exact.keys) + wildcards.values.flatMap(\.keys)).map(subscription))
    }

    private func wildcards(covering topic: String) -> [(key: String, value: [Int])] {
        guard !wildcards.isEmpty else { return [] }
        // `a/#` also matches `a`, hence the last slash.
        let path = Array(topic.utf8.prefix(longestStem)) + [UInt8(ascii: "/")]
        return (0...path.count).filter { $0 == 0 || path[$0 - 1] == UInt8(ascii: "/") }.flatMap { end in
            wildcards[String(decoding: path[..<end], as: UTF8.self), default: [:]].lazy.filter {
                MQTTTopic.filter($0.key, covers: topic)
            }
        }
    }
}
