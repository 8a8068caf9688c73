import DriverKit
import Support

/// Finds the executables in a home's `plugins/` folder and makes drivers of them.
public enum PluginFolder {
    private enum Finding {
        case driver(DriverDefinition, Plugin)
        /// It may be mended from outside, by installing a library, so it is tried again after a while.
        case broken([String], until: ContinuousClock.Instant)

        var isCurrent: Bool {
            switch self {
            case .driver(_, let plugin): !plugin.isOutdated.value
            case .broken(_, let until): .now < until
            }
        }
    }

    private static let leftovers = ["~", "#", ".bak", ".orig", ".swp", ".tmp", ".dpkg-old", ".dpkg-new"]
    private static let cache = Locked<[Executable: (stamp: [Int], finding: Finding)]>([:])

    /// The home's plugins in the order of their file names, and what is wrong with those that cannot be used.
    ///
    /// A file that has not changed gives the same object as last time, so a reload leaves its processes running.
    ///
    /// - Parameter taken: The names of the built-in drivers, which no plugin may have.
    public static func discover(in homeFolder: String, besides taken: [String] = [])
        -> (drivers: [DriverDefinition], faults: [String])
    {
        let home = absolute(homeFolder)
        var drivers: [DriverDefinition] = []
        var faults: [String] = []
        let names: [String]
        do {
            names = try namesInFolder(home + "/plugins").filter { !isHiddenOrLeftOver($0) }
        } catch {
            let isAbsent = error.code == ENOENT || error.code == ENOTDIR
            return ([], isAbsent ? [] : ["cannot read \(homeFolder)/plugins: \(error)"])
        }
        let executables = names.map { Executable(path: "\(home)/plugins/\($0)", home: home) }
        cache.withLock { $0 = $0.filter { $0.key.home != home || executables.contains($0.key) } }
        for (name, executable) in zip(names, executables) {
            var found: [String] = []
            switch examine(executable) {
            case .driver(let driver, _) where (taken + drivers.map(\.name)).contains(driver.name):
                found = ["there is a driver named '\(driver.name)' already"]
            case .driver(let driver, _): drivers.append(driver)
            case .broken(let faults, _): found = faults
            case nil: break
            }
            faults += found.map { "\(homeFolder)/plugins/\(name.printable): \($0)" }
        }
        return (drivers, faults)
    }

    /// Nil for what is not meant to be a plugin: a folder, a README, a library.
    private static func examine(_ executable: Executable) -> Finding? {
        var file = stat()
        guard stat(executable.path, &file) == 0 else {
            return .broken(PluginError("it cannot be read", code: errno).faults, until: .now)
        }
        guard file.st_mode & S_IFMT == S_IFREG, file.st_mode & 0o111 != 0 || isScript(executable.path) else {
            return nil
        }
        let stamp = [
            Int(truncatingIfNeeded: file.st_ino), Int(file.st_size), file.st_ctim.tv_sec, file.st_ctim.tv_nsec,
        ]
        if let known = cache.value[executable], known.stamp == stamp, known.finding.isCurrent { return known.finding }
        let began = ContinuousClock.now
        let finding: Finding
        do {
            let plugin = try Plugin(executable)
            finding = .driver(plugin.makeDefinition(), plugin)
        } catch {
            finding = .broken(error.faults, until: .now + began.duration(to: .now) * 5)
        }
        return cache.withLock { cache in
            // If another thread was quicker, its object may be in use already.
            if let known = cache[executable], known.stamp == stamp, known.finding.isCurrent { return known.finding }
            cache[executable] = (stamp, finding)
            return finding
        }
    }

    private static func isHiddenOrLeftOver(_ name: String) -> Bool {
        name.hasPrefix(".") || leftovers.contains(where: name.hasSuffix)
    }

    private static func isScript(_ path: String) -> Bool {
        (try? readFile(path, limit: 1))?.starts(with: "#!".utf8) == true
    }
}

/// A plugin runs in its home's folder, where a path relative to ours would lead elsewhere.
func absolute(_ path: String) -> String {
    guard !path.hasPrefix("/"), let current = getcwd(nil, 0) else { return path }
    defer { free(current) }
    return String(cString: current) + "/" + path
}
