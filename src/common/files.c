#include "common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

const char *display_name(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool is_folder(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

bool map_stream(buffer *contents, FILE *stream) {
    struct stat about;
    *contents = (buffer){0};
    if (fstat(fileno(stream), &about) != 0)
        return false;
    if (about.st_size == 0)
        return true;
    void *bytes = mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, fileno(stream), 0);
    if (bytes != MAP_FAILED)
        *contents = (buffer){bytes, (size_t)about.st_size};
    return bytes != MAP_FAILED;
}

bool map_file(buffer *contents, const char *path) {
    struct stat about;
    *contents = (buffer){0};
    // Opening a pipe would use up its writer.
    const bool is_regular =
        strcmp(path, "-") != 0 && stat(path, &about) == 0 && S_ISREG(about.st_mode);
    FILE *stream = is_regular ? fopen(path, "rb") : NULL;
    const bool is_mapped = stream && map_stream(contents, stream);
    if (stream)
        fclose(stream);
    return is_mapped;
}

void unmap(buffer *contents) {
    if (contents->bytes)
        munmap(contents->bytes, contents->size);
    *contents = (buffer){0};
}

static bool read_stream(buffer *contents, FILE *stream, const char *name) {
    struct stat about;
    bool too_large = fstat(fileno(stream), &about) == 0 && S_ISREG(about.st_mode) &&
                     (size_t)about.st_size > MAX_FILE_BYTES;
    char chunk[65536];
    for (size_t size = 1; size > 0 && !too_large;) {
        size = fread(chunk, 1, sizeof chunk, stream);
        buffer_append(contents, chunk, size);
        too_large = contents->size > MAX_FILE_BYTES;
    }
    if (too_large)
        return fail("%s is larger than the limit of 4 GiB", name);
    return !ferror(stream) || fail("cannot read %s: %s", name, strerror(errno));
}

bool read_file(buffer *contents, const char *path) {
    *contents = (buffer){0};
    FILE *stream = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    if (!stream)
        return fail("cannot open %s: %s", path, strerror(errno));
    bool ok = read_stream(contents, stream, display_name(path));
    if (stream != stdin)
        fclose(stream);
    if (!ok)
        buffer_free(contents);
    return ok;
}

static bool write_and_sync(const char *path, const buffer *contents) {
    FILE *stream = fopen(path, "wb");
    if (!stream)
        return false;
    bool ok = fwrite(contents->bytes, 1, contents->size, stream) == contents->size &&
              fflush(stream) == 0 && fsync(fileno(stream)) == 0;
    int cause = errno;
    bool closed = fclose(stream) == 0;
    errno = ok ? errno : cause;
    return ok && closed;
}

bool write_file_atomically(const char *path, const buffer *contents) {
    char *temporary = format_text("%s.part", path);
    bool ok = (write_and_sync(temporary, contents) && rename(temporary, path) == 0) ||
              fail("cannot write %s: %s", path, strerror(errno));
    if (!ok)
        unlink(temporary);
    // The rename itself lasts once the folder is synced, where the file system supports that.
    int folder = open(dirname(temporary), O_RDONLY);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
    free(temporary);
    return ok;
}

bool prepare_folder(const char *path) {
    char *partial = format_text("%s/", path);
    bool ok = true;
    for (char *slash = strchr(partial + 1, '/'); slash && ok; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        ok = mkdir(partial, 0777) == 0 || errno == EEXIST;
        *slash = '/';
    }
    // With its last slash, the path fails here if it names a file.
    ok = (ok && access(partial, W_OK | X_OK) == 0) ||
         fail("cannot use the folder %s: %s", path, strerror(errno));
    free(partial);
    return ok;
}

char *path_in(const char *folder, const char *name) {
    return format_text("%s%s%s", folder, !*folder || folder[strlen(folder) - 1] == '/' ? "" : "/",
                       name);
}
