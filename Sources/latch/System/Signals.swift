import CSystem
import Daemon
import Glibc

/// The write end of the pipe that signal handlers report through, since they may do little else.
private nonisolated(unsafe) var signalPipe: Int32 = -1

/// Catches signals from now on, and gives each as it comes.
func catchSignals(_ numbers: [Int32]) -> AsyncStream<Int32> {
    let (stream, continuation) = AsyncStream<Int32>.makeStream()
    var ends: [Int32] = [-1, -1]
    guard latch_pipe2(&ends, O_CLOEXEC) == 0 else { return stream }
    signalPipe = ends[1]
    for number in numbers {
        signal(number) { number in
            var (byte, saved) = (UInt8(truncatingIfNeeded: number), errno)
            _ = write(signalPipe, &byte, 1)
            errno = saved
        }
    }
    startThread(named: "latch.signals") { [input = ends[0]] in
        // The thread that starts this one may have signals blocked, and some thread must take them.
        var none = sigset_t()
        sigemptyset(&none)
        pthread_sigmask(SIG_SETMASK, &none, nil)
        var byte: UInt8 = 0
        while true { if read(input, &byte, 1) == 1 { continuation.yield(Int32(byte)) } }
    }
    return stream
}
