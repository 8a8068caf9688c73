import Glibc

/// A failed system call.
struct SystemError: Error, CustomStringConvertible {
    var code = errno

    var description: String { String(cString: strerror(code)).lowercased() }
}

/// The first `limit + 1` bytes of a file at most, so that the caller can tell one that is too large.
func readFile(_ path: String, limit: Int) throws(SystemError) -> [UInt8] {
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

func environmentVariable(_ name: String) -> String? { getenv(name).map { String(cString: $0) } }

/// The absolute path with every link followed; nil if there is no such file.
func resolvedPath(_ path: String) -> String? {
    guard let resolved = realpath(path, nil) else { return nil }
    defer { free(resolved) }
    return String(cString: resolved)
}
