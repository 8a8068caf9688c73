import DriverKit
import Glibc

/// A crash or a full disk leaves the old contents or the new, never a part. A link is written through.
///
/// - Parameters:
///   - path: Need not exist yet.
///   - bytes: The new contents.
///   - mode: By default the file keeps its own.
func replaceFile(_ path: String, with bytes: [UInt8], mode: mode_t? = nil) throws(SystemError) {
    let target = resolvedPath(path) ?? path
    var status = stat()
    let exists = stat(target, &status) == 0
    // Hidden, so that the watcher does not take it for a rule file.
    let temporary = "\(parentFolder(of: target))/.latch-\(UInt64.random(in: 0 ... .max))"
    let descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0o600)
    guard descriptor >= 0 else { throw SystemError() }
    defer {
        close(descriptor)
        unlink(temporary)
    }
    // Only root may give a file away; anyone else becomes its owner.
    if exists { _ = fchown(descriptor, status.st_uid, status.st_gid) }
    try writeAll(bytes, to: descriptor)
    guard fchmod(descriptor, mode ?? (exists ? status.st_mode & 0o777 : 0o644)) == 0, fsync(descriptor) == 0,
        rename(temporary, target) == 0
    else { throw SystemError() }
}
