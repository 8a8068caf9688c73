import Glibc

/// A failed system call.
package struct SystemError: Error, CustomStringConvertible {
    package let code: Int32

    package init(code: Int32 = errno) { self.code = code }

    package var description: String { String(cString: strerror(code)).lowercased() }
}

/// The first `limit + 1` bytes of a file at most, so that the caller can tell one that is too large.
package func readFile(_ path: String, limit: Int) throws(SystemError) -> [UInt8] {
    // Without O_NONBLOCK, opening a named pipe that nobody writes to would hang.
    let descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
    guard descriptor >= 0 else { throw SystemError() }
    defer { close(descriptor) }
    _ = fcntl(descriptor, F_SETFL, 0)
    var bytes: [UInt8] = []
    var chunk = [UInt8](repeating: 0, count: 32_768)
    while bytes.count <= limit {
        let count = read(descriptor, &chunk, min(chunk.count, limit + 1 - bytes.count))
        if count == 0 { break }
        if count < 0, errno != EINTR { throw SystemError() }
        bytes += chunk.prefix(max(0, count))
    }
    return bytes
}

package func writeAll(_ bytes: [UInt8], to descriptor: Int32) throws(SystemError) {
    var rest = bytes[...]
    while !rest.isEmpty {
        let count = rest.withUnsafeBytes { write(descriptor, $0.baseAddress, $0.count) }
        if count < 0, errno == EAGAIN {
            var wanted = pollfd(fd: descriptor, events: Int16(POLLOUT), revents: 0)
            poll(&wanted, 1, -1)
        } else if count < 0, errno != EINTR {
            throw SystemError()
        }
        rest = rest.dropFirst(max(0, count))
    }
}

/// Without `replacing`, a file that exists is an error.
package func writeFile(_ path: String, _ bytes: [UInt8], replacing: Bool) throws(SystemError) {
    let descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (replacing ? O_TRUNC : O_EXCL), 0o644)
    guard descriptor >= 0 else { throw SystemError() }
    defer { close(descriptor) }
    try writeAll(bytes, to: descriptor)
}

/// Makes a folder, with `mode`, and any missing ones above it.
package func makeFolders(_ path: String, mode: mode_t = 0o755) throws(SystemError) {
    guard !isFolder(path) else { return }
    let path = String(path.reversed().drop { $0 == "/" }.reversed())
    if path.dropFirst().contains("/") { try makeFolders(parentFolder(of: path)) }
    guard mkdir(path, mode) != 0 else { return }
    let error = SystemError(code: errno == EEXIST ? ENOTDIR : errno)
    if !isFolder(path) { throw error }
}

package func isFolder(_ path: String) -> Bool {
    var status = stat()
    return stat(path, &status) == 0 && status.st_mode & S_IFMT == S_IFDIR
}

package func parentFolder(of path: String) -> String {
    guard let slash = path.lastIndex(of: "/") else { return "." }
    return slash == path.startIndex ? "/" : String(path[..<slash])
}

/// Nil if it is not set, or empty.
package func environmentVariable(_ name: String) -> String? {
    getenv(name).flatMap { $0.pointee == 0 ? nil : String(cString: $0) }
}

/// The absolute path with every link followed; nil if there is no such file.
package func resolvedPath(_ path: String) -> String? {
    guard let resolved = realpath(path, nil) else { return nil }
    defer { free(resolved) }
    return String(cString: resolved)
}
