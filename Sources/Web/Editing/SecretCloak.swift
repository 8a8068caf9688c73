import DriverKit
import Store

/// Swaps the secrets that a file has in plain for placeholders on its way to the editor, and back on its way home.
struct SecretCloak {
    private static let prefix = "LATCH_SECRET_"

    /// Longest first, so that a secret which contains another goes whole.
    private let pairs: [(secret: [UInt8], placeholder: [UInt8])]

    /// - Parameter key: Keeps a placeholder from serving as a test for guesses at its secret.
    init(_ secrets: [String], key: String) {
        // A very short one would match ordinary words.
        let spellings = secrets.filter { $0.utf8.count >= 4 }.flatMap { secret in
            [secret, secret.replacing("'", with: "''"), String(Value.text(secret).json.dropFirst().dropLast())]
        }
        pairs = Set(spellings).sorted { $0.utf8.count > $1.utf8.count }.map {
            (Array($0.utf8), Array((Self.prefix + Sodium.digest(key + $0).prefix(8)).utf8))
        }
    }

    func hide(_ bytes: [UInt8]) -> [UInt8] {
        var (hidden, rest) = ([UInt8](), bytes[...])
        // One pass, so that a secret is never found inside another's placeholder.
        while let byte = rest.first {
            let pair = pairs.first { $0.secret.first == byte && rest.starts(with: $0.secret) }
            hidden += pair?.placeholder ?? [byte]
            rest = rest.dropFirst(pair?.secret.count ?? 1)
        }
        return hidden
    }

    /// Throws if a placeholder is left that stands for nothing, since saving it would lose a secret.
    func restore(_ text: String, editing original: [UInt8]) throws -> [UInt8] {
        let bytes = pairs.reduce(Array(text.utf8)) { $0.replacing($1.placeholder, with: $1.secret) }
        guard !bytes.contains(Self.prefix.utf8) || original.contains(Self.prefix.utf8) else {
            throw APIError(422, "a \(Self.prefix)… stands for no secret of this home; replace all of it with the value")
        }
        return bytes
    }
}
