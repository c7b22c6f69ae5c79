// Counts forks, which OpenCL does not survive. Asking getpid would cost every op a system call.
#include "runtime/device/context.h"

static unsigned forks;

static void count_fork(void) {
    forks++;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, count_fork);
}

unsigned sb_fork_count(void) {
    return forks;
}
