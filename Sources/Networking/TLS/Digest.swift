import COpenSSL

extension String {
    /// The SHA-256 of the text's UTF-8.
    public var sha256: [UInt8] {
        var digest = [UInt8](repeating: 0, count: Int(SHA256_DIGEST_LENGTH))
        SHA256(Array(utf8), utf8.count, &digest)
        return digest
    }
}
