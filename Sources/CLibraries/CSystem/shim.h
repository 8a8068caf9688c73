#pragma once
#include <fcntl.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/timerfd.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

// prctl is variadic, which Swift cannot call.
static inline void name_this_thread(const char *name) { prctl(PR_SET_NAME, name); }

// Swift may not touch `stdout`, a global variable.
static inline void print_line_by_line(void) { setvbuf(stdout, NULL, _IOLBF, 0); }

// Locks that belong to an open file (F_OFD_*, which glibc hides): unlike flock's, they can be asked about
// without being taken.
enum { latch_ofd_get_lock = 36, latch_ofd_set_lock = 37 };

static inline int lock_file(int descriptor) {
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(descriptor, latch_ofd_set_lock, &lock);
}

// Needs no right to write, so it works on a folder and on a read-only disk.
static inline int share_file(int descriptor) {
    struct flock lock = {.l_type = F_RDLCK};
    return fcntl(descriptor, latch_ofd_set_lock, &lock);
}

// Whether another open file has either kind of lock.
static inline bool is_file_locked(int descriptor) {
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(descriptor, latch_ofd_get_lock, &lock) == 0 && lock.l_type != F_UNLCK;
}
