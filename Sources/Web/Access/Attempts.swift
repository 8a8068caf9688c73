import DriverKit
import Networking

/// Limits wrong passwords. The tight limit is on one name from one address, so a stranger cannot easily lock a person out.
struct Attempts {
    private struct Key: Hashable {
        var name: String?
        var party: [UInt8]?

        var limit: Int { party == nil ? 100 : name == nil ? 20 : 5 }
    }

    static let window = Duration.seconds(900)
    private static let capacity = 5000

    private var counts: [Key: (count: Int, since: ContinuousClock.Instant)] = [:]

    /// Counts an attempt before it is judged, so that many at once gain nothing. Throws if there have been too many.
    mutating func begin(_ name: String, from address: IPAddress, at now: ContinuousClock.Instant = .now) throws {
        let keys = Self.keys(name, address)
        for key in counts.count < Self.capacity ? keys : Array(counts.keys) {
            if let entry = counts[key], now - entry.since >= Self.window { counts[key] = nil }
        }
        guard counts.count < Self.capacity, keys.allSatisfy({ counts[$0]?.count ?? 0 < $0.limit }) else {
            throw APIError(429, "too many failed attempts; try again in \(Self.window.text)")
        }
        for key in keys { counts[key, default: (0, now)].count += 1 }
    }

    mutating func succeed(_ name: String, from address: IPAddress) {
        for key in Self.keys(name, address) {
            counts[key]?.count -= 1
            if key.name != nil && key.party != nil || counts[key]?.count == 0 { counts[key] = nil }
        }
    }

    private static func keys(_ name: String, _ address: IPAddress) -> [Key] {
        let name = String(name.unicodeScalars.prefix(64)).lowercased()
        return [Key(name: name, party: address.party), Key(party: address.party), Key(name: name)]
    }
}
