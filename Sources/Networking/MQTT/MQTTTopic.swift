/// The rules for topics, and for filters: topics with `+` for one level or a final `#` for any number.
public enum MQTTTopic {
    package static let byteLimit = 4096

    /// Why this cannot be published to or, as a filter, subscribed to. It reads after the topic's name.
    public static func fault(in topic: String, asFilter: Bool) -> String? {
        if topic.isEmpty { return "is empty" }
        if topic.utf8.count > byteLimit { return "is over the limit of \(byteLimit) bytes" }
        var hasWildcard = false
        var slashes = 0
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
        if topic.utf8.first == UInt8(ascii: "$"), let first = filter.utf8.first, isWildcard(first) { return false }
        var rest = levels(of: topic)[...]
        for level in levels(of: filter) {
            if level.first == hash { return true }
            guard let next = rest.popFirst(), next.first != hash, level.first == plus || level.elementsEqual(next)
            else { return false }
        }
        return rest.isEmpty
    }

    static func hasWildcards(_ filter: String) -> Bool { filter.utf8.contains(where: isWildcard) }

    private static let plus = UInt8(ascii: "+")
    private static let hash = UInt8(ascii: "#")

    static func isWildcard(_ byte: UInt8) -> Bool { byte == plus || byte == hash }

    private static func levels(of topic: String) -> [Substring.UTF8View] {
        topic.utf8.split(separator: UInt8(ascii: "/"), omittingEmptySubsequences: false)
    }
}
