import DriverKit
import Networking

/// The authority that boards trust, made on first use. Its key is in the store, so that a backup has it.
struct BoardCertificates: Sendable {
    let context: any DriverContext

    /// The chip has no GCM suites. The Unix client uses TLS 1.3, or the modern suites at the front.
    private static let suites =
        "ECDHE+AESGCM:ECDHE-RSA-AES256-SHA:ECDHE-RSA-AES128-SHA256:AES256-SHA256:AES128-SHA256:AES256-SHA"
    private static let standardNames = ["api.parse.com", "push.parse.com", "localhost", "127.0.0.1"]
    /// Two listeners that start together must not each make an authority.
    private static let making = Locked(())

    /// Blocks for as long as making two keys takes, the first time.
    func server(alsoNamed extra: [String]) throws -> TLSServer {
        try Self.making.withLock { _ in
            let authority = CertificateAuthority(
                try identity("authority") { try CertificateAuthority(name: "Latch boards").identity })
            try publish(authority.der, as: "ca.der")
            try publish(Array(authority.identity.certificate.utf8), as: "ca.pem")
            let names = Self.standardNames + extra
            let own = try identity("server/" + names.joined(separator: ",")) { try authority.issue(for: names) }
            return try TLSServer(own, suites: Self.suites)
        }
    }

    private func identity(_ key: String, make: () throws -> TLSIdentity) throws -> TLSIdentity {
        let stored = try context.storage.value(for: key)
        if let certificate = stored["certificate"].text, let secret = stored["key"].text {
            return TLSIdentity(certificate: certificate, key: secret)
        }
        let made = try make()
        try context.storage.set(
            ["certificate": .text(made.certificate), "key": .text(made.key)], for: key, synced: true)
        return made
    }

    private func publish(_ bytes: [UInt8], as name: String) throws {
        let file = "\(context.folder)/\(name)"
        guard (try? readFile(file, limit: bytes.count)) != bytes else { return }
        try makeFolders(context.folder)
        try writeFile(file, bytes, replacing: true)
        context.log(.info, "wrote the certificate that boards must trust to \(file)")
    }
}
