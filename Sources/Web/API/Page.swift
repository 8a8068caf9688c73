import DriverKit

/// One page of a list, and the cursor that leads to the next.
struct Page {
    static let query = [
        Field("limit", .integer(1...1000), help: "The most items to return.", initial: 100),
        Field("after", .text, help: "The `next` of the page before."),
    ]

    let items: [Value]
    let next: String?

    /// Cuts the page that a call asks for out of a list. A cursor is an item's key, so pages stay whole while items come.
    init<Item>(
        _ all: [Item], for call: Call, key: (Item) -> String, describe: ([Item]) async throws -> [Value]
    ) async throws {
        var rest = all[...]
        if let after = call.query["after"].text {
            guard let index = all.firstIndex(where: { key($0) == after }) else {
                throw APIError(
                    409, "the list has changed since that cursor was given; start again", code: "stale_cursor")
            }
            rest = all[(index + 1)...]
        }
        let chosen = Array(rest.prefix(call.query["limit"].integer ?? 0))
        items = try await describe(chosen)
        next = chosen.count < rest.count ? chosen.last.map(key) : nil
    }

    /// - Parameter key: The member that tells the items apart.
    init(_ all: [Value], for call: Call, key: String) async throws {
        try await self.init(all, for: call, key: { $0[key].description }, describe: { $0 })
    }

    func fields(named name: String) -> Fields { [name: .list(items), "next": Value(next)] }
}
