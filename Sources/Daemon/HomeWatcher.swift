import CSystem
import Dispatch
import DriverKit
import Glibc
import RuleLanguage

/// Notices when a home's files are saved.
///
/// It watches folders, not files, since many editors save by writing a new file and renaming it. It reports once
/// the files have been left alone for a moment, so that a save in several steps is seen whole.
final class HomeWatcher: @unchecked Sendable {
    private static let quietTime = DispatchTimeInterval.milliseconds(200)
    /// How long a file that is open for writing holds the reload back.
    private static let writingTime = DispatchTimeInterval.seconds(3)
    private static let mask = UInt32(
        IN_CLOSE_WRITE | IN_MODIFY | IN_MOVED_TO | IN_MOVED_FROM | IN_CREATE | IN_DELETE | IN_ATTRIB)

    /// What counts in one folder: all rule files and subfolders, every file, or only certain names.
    private struct Interest {
        var inRules = false
        var inEverything = false
        var names: Set<String> = []
    }

    private let home: HomeSource
    private let descriptor: Int32
    private let queue = DispatchQueue(label: "latch.watcher")
    private let source: any DispatchSourceRead
    private let timer: any DispatchSourceTimer
    private var interests: [Int32: Interest] = [:]

    /// Nil if the system has no more watches to give.
    init?(_ home: HomeSource, changed: @escaping @Sendable () -> Void) {
        let descriptor = inotify_init1(Int32(IN_NONBLOCK | IN_CLOEXEC))
        guard descriptor >= 0 else { return nil }
        (self.home, self.descriptor) = (home, descriptor)
        source = DispatchSource.makeReadSource(fileDescriptor: descriptor, queue: queue)
        timer = DispatchSource.makeTimerSource(queue: queue)
        source.setEventHandler { [weak self] in self?.readEvents() }
        source.setCancelHandler { close(descriptor) }
        timer.setEventHandler { [weak self] in
            self?.watchFolders()
            changed()
        }
        watchFolders()
        source.activate()
        timer.activate()
    }

    deinit {
        source.cancel()
        timer.cancel()
    }

    private func watchFolders() {
        let old = interests
        interests = [:]
        watch(entry: home.path)
        if home.isFolder {
            var seen: Set<Int32> = []
            watch(tree: home.path, seen: &seen)
        }
        watch(entry: home.folder + "/secrets.yaml")
        watch(entry: home.folder + "/plugins")
        watch(home.folder + "/plugins") { $0.inEverything = true }
        for watch in old.keys where interests[watch] == nil { inotify_rm_watch(descriptor, watch) }
    }

    @discardableResult
    private func watch(_ folder: String, _ change: (inout Interest) -> Void) -> Int32? {
        let watch = inotify_add_watch(descriptor, folder, Self.mask | UInt32(IN_ONLYDIR))
        guard watch >= 0 else { return nil }
        change(&interests[watch, default: Interest()])
        return watch
    }

    /// One name in its folder and, if it is a link, what it leads to.
    private func watch(entry path: String) {
        for path in [path, resolvedPath(path)].compactMap({ $0 }) {
            guard let name = path.split(separator: "/").last else { continue }
            watch(parentFolder(of: path)) { $0.names.insert(String(name)) }
        }
    }

    private func watch(tree folder: String, seen: inout Set<Int32>) {
        guard let watch = watch(folder, { $0.inRules = true }), seen.insert(watch).inserted,
            let listing = opendir(folder)
        else { return }
        defer { closedir(listing) }
        while let entry = readdir(listing) {
            let name = withUnsafeBytes(of: &entry.pointee.d_name) {
                String(decoding: $0.prefix { $0 != 0 }, as: UTF8.self)
            }
            guard !name.hasPrefix("."), name != "plugins", entry.pointee.d_type != DT_REG else { continue }
            if HomeFiles.isRuleFile(name) { self.watch(entry: "\(folder)/\(name)") }
            self.watch(tree: "\(folder)/\(name)", seen: &seen)
        }
    }

    private func readEvents() {
        var buffer = [UInt8](repeating: 0, count: 16_384)
        let count = read(descriptor, &buffer, buffer.count)
        var offset = 0
        while offset + MemoryLayout<inotify_event>.size <= count {
            let event = buffer.withUnsafeBytes { $0.loadUnaligned(fromByteOffset: offset, as: inotify_event.self) }
            offset += MemoryLayout<inotify_event>.size
            let name = String(decoding: buffer[offset...].prefix(Int(event.len)).prefix { $0 != 0 }, as: UTF8.self)
            offset += Int(event.len)
            guard event.mask & UInt32(IN_Q_OVERFLOW) != 0 || matters(name, event) else { continue }
            timer.schedule(deadline: .now() + (event.mask & UInt32(IN_MODIFY) != 0 ? Self.writingTime : Self.quietTime))
        }
    }

    private func matters(_ name: String, _ event: inotify_event) -> Bool {
        guard let interest = interests[event.wd] else { return false }
        if interest.names.contains(name) { return true }
        guard !name.isEmpty, !name.hasPrefix(".") else { return false }
        let isFolder = event.mask & UInt32(IN_ISDIR) != 0
        return (interest.inRules && (isFolder || HomeFiles.isRuleFile(name))) || (interest.inEverything && !isFolder)
    }
}
