import DriverKit

/// The last messages of each channel, in the driver's storage.
final class ChatHistory: Sendable {
    struct Entry {
        /// Counts up within a channel; 0 until it has been stored.
        var id = 0
        var author: String
        var text: String
        var made: Instant
        var delivered: Instant?
        /// Whether Latch said it.
        var isOwn = false
        /// The id of the question that it asks.
        var question: String?
        /// Why the last attempt to deliver it failed.
        var failure: String?

        var json: Value {
            var fields: Fields = [
                "id": Value(id), "author": .text(author), "text": .text(text), "made": Value(made),
                "delivered": Value(delivered), "own": .bool(isOwn),
            ]
            if let question { fields["question"] = .text(question) }
            if let failure { fields["failure"] = .text(failure) }
            return .map(fields)
        }
    }

    private let context: any DriverContext
    /// The last id of each channel, read from storage when it is first needed.
    private let lastIDs = Locked<[String: Int]>([:])

    init(_ context: any DriverContext) { self.context = context }

    /// Adds an entry or, if it has an id, replaces it. A full disk costs the history, never the message.
    func store(_ entry: inout Entry, in device: Device) {
        let name = device.name
        do {
            try lastIDs.withLock { lastIDs in
                let last = try lastIDs[name] ?? newest(1, before: nil, in: name).first?["id"].integer ?? 0
                if entry.id == 0 { entry.id = last + 1 }
                lastIDs[name] = max(last, entry.id)
                try context.storage.set(entry.json, for: key(entry.id, in: name))
                let oldest = max(last, entry.id) - device.historyLength + 1
                if oldest > 1 { try context.storage.remove(prefix: prefix(name), before: key(oldest, in: name)) }
            }
        } catch {
            context.log(.warning, "cannot store the history of \(name): \(error)")
        }
    }

    /// The last `limit` entries before an id, oldest first.
    func page(before id: Int?, limit: Int, in name: String) throws -> (entries: [Value], more: Bool) {
        let entries = try newest(limit + 1, before: id, in: name)
        return (entries.prefix(limit).reversed(), entries.count > limit)
    }

    /// The first `limit` entries after an id, oldest first.
    func page(after id: Int, limit: Int, in device: Device) throws -> (entries: [Value], more: Bool) {
        let name = device.name
        let last = try newest(1, before: nil, in: name).first?["id"].integer ?? 0
        let droppedPages = max(0, last - device.historyLength - id) / limit
        // Storage reads backwards only, so step forward over the ids that it does not have.
        for start in stride(from: id + droppedPages * limit, to: last, by: limit) {
            let entries = try newest(limit, before: start + limit + 1, in: name).filter { $0["id"].integer ?? 0 > id }
            if !entries.isEmpty { return (entries.reversed(), start + limit < last) }
        }
        return ([], false)
    }

    private func newest(_ count: Int, before id: Int?, in name: String) throws -> [Value] {
        try context.storage.entries(prefix: prefix(name), before: id.map { key($0, in: name) }, limit: count).map(
            \.value)
    }

    private func prefix(_ name: String) -> String { "history/\(name)/" }

    private func key(_ id: Int, in name: String) -> String { prefix(name) + id.padded(to: 12) }
}

extension Device {
    fileprivate var historyLength: Int { settings["history"].integer ?? 0 }
}
