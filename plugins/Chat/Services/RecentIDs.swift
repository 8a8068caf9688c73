/// The last ids that were seen, to drop what a service delivers twice.
struct RecentIDs: Sendable {
    private static let generation = 2000

    private var new = Set<String>()
    private var old = Set<String>()

    /// Whether the id had not been seen.
    mutating func insert(_ id: String) -> Bool {
        if new.count >= Self.generation {
            old = new
            new = []
        }
        return new.insert(id).inserted && !old.contains(id)
    }
}
