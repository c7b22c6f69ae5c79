#include "common/files.h"

#include "io/files.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define MAX_FILE_BYTES ((size_t)4 << 30)

const char *display_name(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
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
        *contents = (buffer){.bytes = bytes, .size = (size_t)about.st_size};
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

bool write_file(const char *folder, const char *name, const buffer *contents) {
    char *path = path_in(folder, name);
    sb_atomic_write file;
    bool ok = sb_atomic_write_begin(&file, path, SB_USER_FILE) &&
              sb_atomic_write_end(&file, fwrite(contents->bytes, 1, contents->size, file.stream) ==
                                             contents->size);
    ok = ok || fail("cannot write %s: %s", path, strerror(errno));
    free(path);
    return ok;
}

char *path_in(const char *folder, const char *name) {
    return format_text("%s%s%s", folder, !*folder || folder[strlen(folder) - 1] == '/' ? "" : "/",
                       name);
}
