// Defines the recursive lock of the Python package's one context. It is in C so that PyTorch's
// handlers can take it without Python's global lock.
#include <samebits/base.h>

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int depth; // counts how often this thread holds the lock

SB_API void sb_python_lock(void) {
    if (depth++ == 0)
        pthread_mutex_lock(&mutex);
}

SB_API bool sb_python_try_lock(void) {
    if (depth == 0 && pthread_mutex_trylock(&mutex) != 0)
        return false;
    depth++;
    return true;
}

SB_API void sb_python_unlock(void) {
    if (--depth == 0)
        pthread_mutex_unlock(&mutex);
}

SB_API bool sb_python_holds_lock(void) {
    return depth > 0;
}

// Runs in a forked child. Returns whether another thread of the parent held the lock, which the
// child then frees, as that thread is gone.
SB_API bool sb_python_recover_lock(void) {
    if (sb_python_try_lock()) {
        sb_python_unlock();
        return false;
    }
    pthread_mutex_init(&mutex, NULL);
    return true;
}
