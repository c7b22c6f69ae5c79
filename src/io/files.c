#include "io/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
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

void sb_make_folders(const char *path) {
    char folder[SB_MAX_PATH];
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0777);
    }
}

// Threads, processes and machines that share the folder each get a name of their own.
static FILE *create_beside(const char *path, char *temporary, size_t size) {
    static atomic_uint serial;
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(temporary, size, "%s.%ld.%u.%ld", path, (long)getpid(), serial++, now.tv_nsec);
    int file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    FILE *stream = file < 0 ? NULL : fdopen(file, "wb");
    if (file >= 0 && !stream)
        close(file);
    return stream;
}

bool sb_replace_file(const char *path, const void *bytes, size_t size) {
    char temporary[SB_MAX_PATH + 64];
    sb_make_folders(path);
    FILE *file = create_beside(path, temporary, sizeof temporary);
    if (!file)
        return false;
    bool written = fwrite(bytes, 1, size, file) == size;
    if (fclose(file) == 0 && written && rename(temporary, path) == 0)
        return true;
    int cause = errno;
    unlink(temporary);
    errno = cause;
    return false;
}
