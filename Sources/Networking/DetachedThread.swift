import Glibc

/// Runs `work` on a thread of its own, for a library's loop that would otherwise hold one of Dispatch's for ever.
///
/// - Returns: Whether the system had a thread to give.
package func startDetachedThread(_ work: @escaping @Sendable () -> Void) -> Bool {
    final class Job {
        let work: () -> Void
        init(_ work: @escaping () -> Void) { self.work = work }
    }
    let job = Unmanaged.passRetained(Job(work))
    var thread = pthread_t()
    let status = pthread_create(
        &thread, nil,
        { pointer in
            var all = sigset_t()
            sigfillset(&all)
            pthread_sigmask(SIG_BLOCK, &all, nil)
            pointer.map { Unmanaged<Job>.fromOpaque($0).takeRetainedValue() }?.work()
            return nil
        }, job.toOpaque())
    if status == 0 { pthread_detach(thread) } else { job.release() }
    return status == 0
}
