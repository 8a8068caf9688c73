import CSodium
import DriverKit

/// The only code that calls libsodium.
public enum Sodium {
    private static let isReady = sodium_init() >= 0
    /// Five passes over 7 MiB: the least memory among the settings that OWASP rates equal for Argon2id.
    private static let (passes, memory) = (UInt64(5), 7 << 20)
    /// Held while hashing, so that many logins at once take that memory only once.
    private static let hashing = Locked(())

    /// 256 random bits as text.
    public static func newSecret() -> String { (0..<32).map { _ in UInt8.random(in: 0...255) }.hex }

    /// A fast hash, for secrets that are too random to guess.
    public static func digest(_ secret: String) -> String {
        var digest = [UInt8](repeating: 0, count: crypto_hash_sha256_bytes())
        crypto_hash_sha256(&digest, Array(secret.utf8), UInt64(secret.utf8.count))
        return digest.hex
    }

    static func hash(password: String) throws(StoreError) -> String {
        var hash = [CChar](repeating: 0, count: crypto_pwhash_strbytes())
        let code = hashing.withLock { _ in
            guard isReady else { return Int32(-1) }
            return crypto_pwhash_str_alg(
                &hash, password, UInt64(password.utf8.count), passes, memory, crypto_pwhash_alg_argon2id13())
        }
        guard code == 0 else { throw StoreError(.other, "there is not enough memory to hash a password") }
        return String(decoding: hash.prefix { $0 != 0 }.map(UInt8.init(bitPattern:)), as: UTF8.self)
    }

    static func verify(password: String, against hash: String) -> Bool {
        hashing.withLock { _ in isReady && crypto_pwhash_str_verify(hash, password, UInt64(password.utf8.count)) == 0 }
    }
}
