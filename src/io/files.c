#include "io/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static const char *value_of(const char *variable) {
    const char *value = getenv(variable);
    return value && *value ? value : NULL;
}

bool sb_cache_path(char path[SB_MAX_PATH], const char *variable, const char *usual_folder,
                   const char *name) {
    const char *given = value_of(variable), *cache = value_of("XDG_CACHE_HOME"),
               *home = value_of("HOME");
    int length = SB_MAX_PATH;
    if (given)
        length = snprintf(path, SB_MAX_PATH, "%s/%s", given, name);
    else if (cache)
        length = snprintf(path, SB_MAX_PATH, "%s/%s/%s", cache, usual_folder, name);
    else if (home)
        length = snprintf(path, SB_MAX_PATH, "%s/.cache/%s/%s", home, usual_folder, name);
    return length < SB_MAX_PATH;
}

int sb_make_folders(const char *path) {
    char folder[SB_MAX_PATH];
    int cause = 0;
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        if (mkdir(folder, 0777) != 0 && errno != EEXIST && cause == 0)
            cause = errno;
    }
    return cause;
}

bool sb_atomic_write_begin(sb_atomic_write *file, const char *path, sb_file_kind kind) {
    *file = (sb_atomic_write){.path = path, .kind = kind};
    // Threads, processes and machines that share the folder each get a name of their own.
    static atomic_uint serial;
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(file->temporary, sizeof file->temporary, "%s.%ld-%u-%ld.part", path, (long)getpid(),
             serial++, now.tv_nsec);
    const int descriptor = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                kind == SB_USER_FILE ? 0666 : 0644);
    if (descriptor >= 0 && !(file->stream = fdopen(descriptor, "wb"))) {
        close(descriptor);
        unlink(file->temporary);
    }
    return file->stream != NULL;
}

bool sb_atomic_write_end(sb_atomic_write *file, bool is_complete) {
    const bool syncs = file->kind == SB_USER_FILE;
    const bool is_flushed =
        is_complete && fflush(file->stream) == 0 && (!syncs || fsync(fileno(file->stream)) == 0);
    const int first_cause = errno;
    if (fclose(file->stream) != 0 || !is_flushed || rename(file->temporary, file->path) != 0) {
        const int cause = is_flushed ? errno : first_cause;
        unlink(file->temporary);
        errno = cause;
        return false;
    }
    // The rename itself lasts once the folder is synced, where the file system supports that.
    const int folder = syncs ? open(dirname(file->temporary), O_RDONLY | O_CLOEXEC) : -1;
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
    return true;
}

bool sb_replace_file(const char *path, const void *bytes, size_t size) {
    sb_atomic_write file;
    sb_make_folders(path);
    return sb_atomic_write_begin(&file, path, SB_CACHE_FILE) &&
           sb_atomic_write_end(&file, fwrite(bytes, 1, size, file.stream) == size);
}
