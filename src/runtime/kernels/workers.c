// Keeps the kernels that wait for a worker. Each worker has a thread here, which starts it, feeds
// it, and ends it once it has been idle for a moment.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for dladdr and environ
#include "runtime/kernels/workers.h"
#include "compile_worker/request.h"
#include "io/files.h"
#include "runtime/kernels/program.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// Two workers make machine code as fast as one process makes bitcode.
enum { WORKERS = 2, IDLE_SECONDS = 1, NO_SOCKET = -1 };

typedef struct job {
    struct job *next;
    cl_event is_compiled; // for which the queue waits
    char *source;
    sb_compile_request request;
} job;

typedef enum worker_state { UNUSED, IDLE, BUSY, ENDED } worker_state;

typedef struct worker {
    sb_workers *all;
    worker_state state; // The thread of one that has ended must still be joined.
    pthread_t thread;
    pid_t process;
    int socket;
} worker;

struct sb_workers {
    sb_workers *next; // in the registry
    char program[SB_MAX_PATH];
    cl_command_queue queue;
    const char *pocl_library, *device_name;
    atomic_bool are_usable;
    atomic_int unfinished_jobs;
    pthread_mutex_t lock; // guards the members below
    pthread_cond_t has_news;
    job *waiting; // oldest first
    bool is_closing;
    worker each[WORKERS];
};

// Lists the workers of all contexts, so that a program which closes none still leaves no process.
static struct {
    pthread_mutex_t lock;
    sb_workers *first;
    _Atomic pid_t owner; // 0 until the first entry
} registry = {PTHREAD_MUTEX_INITIALIZER};

// ---- A worker's thread runs the functions below. ----

static void start_process(worker *w) {
    const sb_workers *all = w->all;
    char *const arguments[] = {(char *)all->program, (char *)all->pocl_library,
                               (char *)all->device_name, NULL};
    int ends[2];
    posix_spawn_file_actions_t files;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    if (posix_spawn_file_actions_init(&files) == 0) {
        if (posix_spawn_file_actions_adddup2(&files, ends[1], STDIN_FILENO) == 0 &&
            posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0) ==
                0 &&
            posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO) == 0 &&
            posix_spawn(&w->process, all->program, &files, NULL, arguments, environ) == 0)
            w->socket = ends[0];
        posix_spawn_file_actions_destroy(&files);
    }
    close(ends[1]);
    if (w->socket == NO_SOCKET)
        close(ends[0]);
}

// A forked child may hold a copy of the socket, so closing it would not be enough.
static void end_process(const worker *w) {
    if (w->socket == NO_SOCKET)
        return;
    shutdown(w->socket, SHUT_RDWR);
    close(w->socket);
    waitpid(w->process, NULL, 0);
}

static bool send_all(int socket, const void *bytes, size_t size) {
    return send(socket, bytes, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static bool compile(const worker *w, const job *j) {
    char answer = 0;
    return send_all(w->socket, &j->request, sizeof j->request) &&
           send_all(w->socket, j->source, j->request.source_length) &&
           recv(w->socket, &answer, 1, 0) == 1;
}

// Lets the queue go on, and frees the job.
static void finish(job *j) {
    if (j->is_compiled) {
        clSetUserEventStatus(j->is_compiled, CL_COMPLETE);
        clReleaseEvent(j->is_compiled);
    }
    free(j->source);
    free(j);
}

// Returns NULL if the worker is to end.
static job *take_job(worker *w) {
    sb_workers *all = w->all;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += IDLE_SECONDS;
    pthread_mutex_lock(&all->lock);
    w->state = IDLE;
    for (int code = 0; !all->waiting && !all->is_closing && code == 0;)
        code = pthread_cond_timedwait(&all->has_news, &all->lock, &deadline);
    job *j = all->waiting;
    all->waiting = j ? j->next : NULL;
    w->state = j ? BUSY : ENDED;
    pthread_mutex_unlock(&all->lock);
    return j;
}

static void *serve(void *argument) {
    worker *w = argument;
    start_process(w);
    for (job *j = take_job(w); j; j = take_job(w)) {
        if (w->all->are_usable && !compile(w, j))
            w->all->are_usable = false;
        finish(j);
        w->all->unfinished_jobs--;
    }
    end_process(w);
    return NULL;
}

// ---- The context's thread runs the functions below. ----

// The thread takes no signal, since those are the application's.
static void start_thread(worker *w, sb_workers *all) {
    if (w->state == ENDED)
        pthread_join(w->thread, NULL);
    *w = (worker){.all = all, .state = BUSY, .socket = NO_SOCKET};
    sigset_t every_signal, usual;
    sigfillset(&every_signal);
    pthread_sigmask(SIG_SETMASK, &every_signal, &usual);
    if (pthread_create(&w->thread, NULL, serve, w) != 0)
        w->state = UNUSED;
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
}

static bool is_running(const worker *w) {
    return w->state == IDLE || w->state == BUSY;
}

// Returns false if no thread will take the job.
static bool add_job(sb_workers *all, job *j) {
    pthread_mutex_lock(&all->lock);
    if (all->is_closing) {
        pthread_mutex_unlock(&all->lock);
        return false;
    }
    int running = 0;
    for (const worker *w = all->each; w < all->each + WORKERS; w++)
        running += is_running(w);
    for (worker *w = all->each; w < all->each + WORKERS && running <= all->unfinished_jobs; w++) {
        if (is_running(w))
            continue;
        start_thread(w, all);
        running += is_running(w);
    }
    if (running > 0) {
        job **end = &all->waiting;
        while (*end)
            end = &(*end)->next;
        *end = j;
        all->unfinished_jobs++;
        pthread_cond_signal(&all->has_news);
    }
    pthread_mutex_unlock(&all->lock);
    return running > 0;
}

// The workers finish their jobs first. A second call does nothing.
static void end_workers(sb_workers *all) {
    bool has_thread[WORKERS];
    pthread_mutex_lock(&all->lock);
    for (int i = 0; i < WORKERS; i++)
        has_thread[i] = !all->is_closing && all->each[i].state != UNUSED;
    all->is_closing = true;
    pthread_cond_broadcast(&all->has_news);
    pthread_mutex_unlock(&all->lock);
    for (int i = 0; i < WORKERS; i++)
        if (has_thread[i])
            pthread_join(all->each[i].thread, NULL);
}

// A forked child has neither the threads nor the workers. Launches that were held back must end
// before the exit destroys PoCL's compiler.
static void end_workers_at_exit(void) {
    if (registry.owner != getpid())
        return;
    pthread_mutex_lock(&registry.lock);
    for (sb_workers *all = registry.first; all; all = all->next) {
        const bool holds_queue = all->unfinished_jobs > 0;
        end_workers(all);
        if (holds_queue)
            clFinish(all->queue);
    }
    pthread_mutex_unlock(&registry.lock);
}

static void add_to_registry(sb_workers *all) {
    pthread_mutex_lock(&registry.lock);
    if (registry.owner == 0 && atexit(end_workers_at_exit) == 0)
        registry.owner = getpid();
    all->next = registry.first;
    registry.first = all;
    pthread_mutex_unlock(&registry.lock);
}

// The program is installed in a folder beside the shared library. A static link has none.
static bool find_program(char path[SB_MAX_PATH]) {
    static const char library_name[] = "/libsamebits.so";
    Dl_info own;
    if (!dladdr(library_name, &own) || *own.dli_fname != '/')
        return false;
    const char *name = strrchr(own.dli_fname, '/');
    snprintf(path, SB_MAX_PATH, "%.*s/samebits/compile-worker", (int)(name - own.dli_fname),
             own.dli_fname);
    return strncmp(name, library_name, strlen(library_name)) == 0 && access(path, X_OK) == 0;
}

static sb_workers *create(const sb_context *context) {
    sb_workers *all = calloc(1, sizeof *all);
    if (!all)
        return NULL;
    pthread_mutex_init(&all->lock, NULL);
    pthread_cond_init(&all->has_news, NULL);
    // Every object of a driver starts with the address of a table in that driver's library.
    Dl_info driver = {0};
    all->are_usable = find_program(all->program) && dladdr(*(void **)context->device.id, &driver);
    all->pocl_library = driver.dli_fname;
    all->queue = context->queue;
    all->device_name = context->device.name;
    add_to_registry(all);
    return all;
}

// A call that borrows memory waits at its end, so it has nothing to do meanwhile. And where
// binaries are fetched, that has compiled the kernel already.
static bool may_save_time(const sb_context *context) {
    return context->target.allows_workers && context->calls_directly &&
           sb_builds_direct_entries(context) && context->device.compute_units > 1 &&
           context->borrowed.count == 0 && !sb_binary_is_cheap_to_fetch(context);
}

void sb_workers_compile(sb_context *context, const sb_kernel *kernel, const char *options) {
    if (!may_save_time(context) || (!context->workers && !(context->workers = create(context))) ||
        !context->workers->are_usable ||
        !sb_is_new_to_pocl(sb_binary_hash(context, kernel->program, options)))
        return;
    job *j = calloc(1, sizeof *j);
    if (!j)
        return;
    j->source = sb_source_with_direct_entry(kernel);
    j->is_compiled = clCreateUserEvent(context->handle, NULL);
    j->request = (sb_compile_request){.source_length = j->source ? strlen(j->source) : 0,
                                      .args_size = kernel->args_size,
                                      .scalars_size = kernel->scalars_size,
                                      .buffer_count = (uint64_t)sb_buffer_count(kernel)};
    snprintf(j->request.options, sizeof j->request.options, "%s", options);
    if (!j->source || !j->is_compiled ||
        clEnqueueBarrierWithWaitList(context->queue, 1, &j->is_compiled, NULL) != CL_SUCCESS ||
        !add_job(context->workers, j))
        finish(j);
}

bool sb_workers_are_busy(const sb_context *context) {
    return context->workers && context->workers->unfinished_jobs > 0;
}

void sb_workers_release(sb_context *context) {
    sb_workers *all = context->workers;
    if (!all)
        return;
    pthread_mutex_lock(&registry.lock);
    sb_workers **link = &registry.first;
    while (*link != all)
        link = &(*link)->next;
    *link = all->next;
    pthread_mutex_unlock(&registry.lock);
    end_workers(all);
    pthread_cond_destroy(&all->has_news);
    pthread_mutex_destroy(&all->lock);
    free(all);
}
