import DriverKit

/// Reads the `groups` section.
enum GroupLoader {
    /// The group of every chat channel, which a home has unless it uses the name itself.
    static let channels = "channels"

    /// A group may include the groups above it.
    static func read(_ entries: [Node.Entry], taken: Set<String>, literals: LiteralReader) -> [(
        name: String, members: [String]
    )] {
        let names = literals.names
        var known: [String: [String]] = [:]
        func define(_ name: String, _ members: [String]) -> (name: String, members: [String]) {
            known[name] = members
            names.constants[name] = Typed(.constant(.list(members.map(Value.text))), .list(.device(members)))
            return (name, members)
        }
        let speaking = names.deviceNames.filter { names.manifests[$0]?.traits.contains(.channel) == true }
        let implicit = speaking.isEmpty || taken.contains(channels) ? [] : [define(channels, speaking)]
        return implicit
            + entries.map { key, node in
                let members = node.items.flatMap { item in
                    known[item.text] ?? literals.value(item, as: .device, named: key.text).text.map { [$0] } ?? []
                }
                return define(key.text, members.distinct)
            }
    }
}
