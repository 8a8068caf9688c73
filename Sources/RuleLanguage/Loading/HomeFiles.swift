import DriverKit
import Glibc

public struct SourceFile: Sendable, Equatable {
    public static let sizeLimit = 16 << 20

    public var path: String
    public var bytes: [UInt8]

    public init(path: String, bytes: [UInt8]) { (self.path, self.bytes) = (path, bytes) }

    public init(path: String, text: String) { self.init(path: path, bytes: Array(text.utf8)) }
}

/// Why a home's files could not be read: one line with the cause and the remedy.
public struct HomeFileError: Error, Sendable, Equatable, CustomStringConvertible {
    public let description: String
}

/// Finds the files that make up a home.
public enum HomeFiles {
    private static let fileLimit = 10_000

    /// One file, or every rule file in a folder and its subfolders, in the order of their names.
    ///
    /// A file past the size limit is read only far enough for the loader to refuse it.
    public static func read(_ path: String) throws(HomeFileError) -> [SourceFile] {
        var paths = [path]
        if try kind(of: path) == S_IFDIR {
            var visited = Set<String>()
            let folder = String(path.reversed().drop { $0 == "/" }.reversed())
            paths = []
            try list(folder, isTop: true, visited: &visited, into: &paths)
            guard !paths.isEmpty else {
                throw HomeFileError(
                    description: "\(path) has no .yaml or .yml files; 'latch init' makes a starter home")
            }
        } else if path.split(separator: "/").last.map({ SecretSource.fileNames.contains(String($0)) }) == true {
            throw HomeFileError(description: "\(path) holds secrets, not rules; name its folder instead")
        }
        return try paths.sorted().map { path throws(HomeFileError) in
            do throws(SystemError) {
                return SourceFile(path: path, bytes: try readFile(path, limit: SourceFile.sizeLimit))
            } catch {
                throw failure(path, error)
            }
        }
    }

    /// Whether a file of this name holds rules. Hidden files, editors' backups and `secrets.yaml` do not.
    public static func isRuleFile(_ name: String) -> Bool {
        let name = name.lowercased()
        return (name.hasSuffix(".yaml") || name.hasSuffix(".yml")) && !SecretSource.fileNames.contains(name)
            && name.first.map { ".#~".contains($0) } == false && !name.includes(".sync-conflict-")
    }

    private static func list(_ folder: String, isTop: Bool, visited: inout Set<String>, into paths: inout [String])
        throws(HomeFileError)
    {
        guard visited.insert(resolvedPath(folder) ?? folder).inserted else { return }
        guard let handle = opendir(folder + "/") else { throw failure(folder, SystemError()) }
        var names: [String] = []
        while let entry = readdir(handle) {
            let offset = MemoryLayout<dirent>.offset(of: \.d_name) ?? 0
            names.append(String(cString: (UnsafeRawPointer(entry) + offset).assumingMemoryBound(to: CChar.self)))
        }
        closedir(handle)
        for name in names.sorted() where !name.hasPrefix(".") && name != "lost+found" && !(isTop && name == "plugins") {
            let path = "\(folder)/\(name)"
            // A dangling link matters only if it was meant to hold rules.
            let kind = isRuleFile(name) ? try kind(of: path) : try? kind(of: path)
            if kind == S_IFDIR { try list(path, isTop: false, visited: &visited, into: &paths) }
            if kind == S_IFREG, isRuleFile(name), visited.insert(resolvedPath(path) ?? path).inserted {
                paths.append(path)
            }
            guard visited.count <= fileLimit else {
                throw HomeFileError(
                    description: "a home may have \(fileLimit) files and folders at most; is this the right folder?")
            }
        }
    }

    private static func kind(of path: String) throws(HomeFileError) -> mode_t {
        var status = stat()
        guard stat(path, &status) == 0 else { throw failure(path, SystemError()) }
        return status.st_mode & S_IFMT
    }

    private static func failure(_ path: String, _ error: SystemError) -> HomeFileError {
        let remedy =
            error.code == ENOENT ? "check the path, or make a starter home with 'latch init'" : "check its permissions"
        return HomeFileError(description: "cannot read \(path.printable): \(error); \(remedy)")
    }
}
