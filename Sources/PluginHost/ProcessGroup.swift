import DriverKit
import Support

/// A program and all that it starts, in a process group that cannot outlive this process.
///
/// The group's leader is a shell that waits on a pipe from us. However we end, `kill -9` included, the pipe closes
/// and the shell kills the group. Until we reap it, it also keeps the group's id from being given to another.
struct ProcessGroup {
    /// Our ends of the program's standard streams, non-blocking. The caller closes them.
    let input: Int32
    let output: Int32
    let errors: Int32
    private let leader: pid_t
    private let program: pid_t
    private let lifeline: Int32

    /// - Parameter hasGracePeriod: Whether the program gets a second to tidy up if we die.
    init(running path: String, in folder: String, hasGracePeriod: Bool) throws(PluginError) {
        var opened: [Int32] = []
        var kept: [Int32] = []
        defer { for descriptor in opened where !kept.contains(descriptor) { close(descriptor) } }
        func pipe() throws(PluginError) -> (read: Int32, write: Int32) {
            var ends: [Int32] = [0, 0]
            guard latch_pipe2(&ends, O_CLOEXEC) == 0 else { throw PluginError("cannot open a pipe", code: errno) }
            opened += ends
            return (ends[0], ends[1])
        }
        let life = try pipe()
        let toProgram = try pipe()
        let fromProgram = try pipe()
        let log = try pipe()
        let script = "trap '' TERM; read -r _; \(hasGracePeriod ? "kill -TERM 0; sleep 1; " : "")kill -KILL 0"
        let leader = try Self.spawn(["/bin/sh", "-c", script], streams: [life.read, nil, nil], in: "/", group: 0)
        do {
            let streams = [toProgram.read, fromProgram.write, log.write]
            program = try Self.spawn([path], streams: streams, in: folder, group: leader)
        } catch {
            kill(leader, SIGKILL)
            waitpid(leader, nil, 0)
            throw error
        }
        self.leader = leader
        lifeline = life.write
        input = toProgram.write
        output = fromProgram.read
        errors = log.read
        kept = [lifeline, input, output, errors]
        for descriptor in kept { _ = fcntl(descriptor, F_SETFL, O_NONBLOCK) }
    }

    func signal(_ number: Int32) {
        kill(-leader, number)
        // The program may have left for a group of its own.
        if getpgid(program) != leader { kill(program, number) }
    }

    /// Nil while the program runs. Otherwise says how it ended and kills what it left; the group is then spent.
    func reap() -> String? {
        var status: Int32 = 0
        guard waitpid(program, &status, WNOHANG) != 0 else { return nil }
        kill(-leader, SIGKILL)
        while waitpid(leader, nil, 0) < 0, errno == EINTR {}
        close(lifeline)
        let signal = status & 0x7F
        return signal == 0 ? "exited with status \(status >> 8 & 0xFF)" : "was ended by signal \(signal)"
    }

    private static func spawn(_ command: [String], streams: [Int32?], in folder: String, group: pid_t)
        throws(PluginError) -> pid_t
    {
        var actions = posix_spawn_file_actions_t()
        var attributes = posix_spawnattr_t()
        posix_spawn_file_actions_init(&actions)
        posix_spawnattr_init(&attributes)
        let arguments = command.map { strdup($0) }
        defer {
            posix_spawn_file_actions_destroy(&actions)
            posix_spawnattr_destroy(&attributes)
            for argument in arguments { free(argument) }
        }
        for (number, stream) in zip(Int32(0)..., streams) {
            if let stream {
                posix_spawn_file_actions_adddup2(&actions, stream, number)
            } else {
                posix_spawn_file_actions_addopen(&actions, number, "/dev/null", O_WRONLY, 0)
            }
        }
        // Libraries open sockets without close-on-exec, and a plugin must not keep one of ours alive.
        latch_spawn_close_from(&actions, 3)
        latch_spawn_chdir(&actions, folder)
        // A child would otherwise inherit this thread's blocked signals and our ignored SIGPIPE.
        var none = sigset_t()
        var all = sigset_t()
        sigemptyset(&none)
        sigfillset(&all)
        posix_spawnattr_setsigmask(&attributes, &none)
        posix_spawnattr_setsigdefault(&attributes, &all)
        posix_spawnattr_setpgroup(&attributes, group)
        let flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP
        posix_spawnattr_setflags(&attributes, Int16(flags))
        var id = pid_t()
        var code = ETXTBSY
        // The file may be in the last moments of being copied into place.
        for attempt in 0..<50 where code == ETXTBSY {
            if attempt > 0 { usleep(20_000) }
            code = posix_spawn(&id, command[0], &actions, &attributes, arguments + [nil], environ)
        }
        switch code {
        case 0: return id
        case ENOEXEC: throw PluginError("it is no program for this machine; a script needs a first line with #!")
        case ENOENT where access(command[0], F_OK) == 0:
            throw PluginError("the interpreter that it names is missing; check its #! line, and for CRLF line ends")
        case EACCES: throw PluginError("it is not executable; run chmod +x on it")
        default: throw PluginError("it cannot be started", code: code)
        }
    }
}
