// Keeps compiled kernels on disk, as docs/reference/formats.md describes. The cache only saves
// time, so whatever goes wrong with it leads to a build from source.
#include "io/files.h"
#include "runtime/kernels/program.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_KEY = 3072, MAX_CHECK = 64, MAX_FILE = 256 << 20 };

typedef struct cache_file {
    char key[MAX_KEY], path[SB_MAX_PATH];
} cache_file;

// This checksum detects accidental damage, and not tampering.
static uint64_t checksum(const void *bytes, size_t size) {
    uint64_t sum = size;
    for (size_t at = 0; at < size; at += sizeof sum) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, size - at < sizeof word ? size - at : sizeof word);
        sum = sb_hash_word(sum, word);
    }
    return sum;
}

uint64_t sb_injected_options(void) {
    static const char *const variables[] = {
        "POCL_EXTRA_BUILD_FLAGS", "AMD_OCL_BUILD_OPTIONS",       "AMD_OCL_BUILD_OPTIONS_APPEND",
        "AMD_OCL_LINK_OPTIONS",   "AMD_OCL_LINK_OPTIONS_APPEND", "CL_CONFIG_USE_FAST_RELAXED_MATH"};
    uint64_t hash = 0;
    for (size_t i = 0; i < SB_COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        hash = sb_hash_word(hash, value ? checksum(value, strlen(value)) : 0);
    }
    return hash;
}

static void write_key(char key[MAX_KEY], const sb_context *context, const sb_program *source,
                      const char *options) {
    const sb_device_info *device = &context->device;
    snprintf(key, MAX_KEY,
             "samebits-kernel 1\nplatform %s\ndevice %s\ndriver %s\nsource %s\noptions %s\n"
             "injected %016" PRIx64 "\n",
             device->platform, device->name, device->driver, source->digest, options,
             context->injected_options);
}

uint64_t sb_binary_hash(const sb_context *context, const sb_program *source, const char *options) {
    char key[MAX_KEY];
    write_key(key, context, source, options);
    return checksum(key, strlen(key));
}

static bool find_cache_file(cache_file *file, const sb_context *context, const sb_program *source,
                            const char *options) {
    const char *folder = getenv("SAMEBITS_CACHE");
    if (folder && strcmp(folder, "off") == 0)
        return false;
    write_key(file->key, context, source, options);
    char name[32];
    snprintf(name, sizeof name, "%016" PRIx64 ".kernel", checksum(file->key, strlen(file->key)));
    return sb_cache_path(file->path, "SAMEBITS_CACHE", "samebits/kernels", name);
}

// The header is the key, and a line of fixed length with the checksum of the binary that follows.
static size_t write_header(char header[MAX_KEY + MAX_CHECK], const cache_file *file,
                           const void *binary, size_t size) {
    return (size_t)snprintf(header, MAX_KEY + MAX_CHECK, "%schecksum %016" PRIx64 "\n", file->key,
                            checksum(binary, size));
}

// On a CPU a binary is code that this process would run, so only the user's own files count.
static sb_binary read_own_file(const char *path) {
    sb_binary contents = {0};
    struct stat status;
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return contents;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
        status.st_size <= MAX_FILE)
        contents.bytes = malloc((size_t)status.st_size + 1);
    if (contents.bytes && read(file, contents.bytes, (size_t)status.st_size) == status.st_size)
        contents.size = (size_t)status.st_size;
    close(file);
    return contents;
}

sb_binary sb_binary_load(const sb_context *context, const sb_program *source, const char *options) {
    cache_file file;
    if (!find_cache_file(&file, context, source, options))
        return (sb_binary){0};
    sb_binary contents = read_own_file(file.path);
    char header[MAX_KEY + MAX_CHECK];
    size_t length = write_header(header, &file, "", 0);
    if (contents.bytes && contents.size > length) {
        size_t size = contents.size - length;
        write_header(header, &file, contents.bytes + length, size);
        if (memcmp(header, contents.bytes, length) == 0)
            return (sb_binary){memmove(contents.bytes, contents.bytes + length, size), size};
    }
    free(contents.bytes);
    return (sb_binary){0};
}

// A binary from PoCL holds the kernel compiled for any size of launch. Unless PoCL also runs that
// form, asking for the binary doubles the time to compile, so PoCL's own cache has to serve.
bool sb_binary_is_cheap_to_fetch(const sb_context *context) {
    const char *specialises = getenv("POCL_WORK_GROUP_SPECIALIZATION");
    return context->driver != SB_DRIVER_POCL || (specialises && strcmp(specialises, "0") == 0);
}

void sb_binary_store(const sb_context *context, const sb_program *source, const char *options,
                     cl_program program) {
    cache_file file;
    sb_binary binary = {0};
    if (!sb_binary_is_cheap_to_fetch(context) ||
        !find_cache_file(&file, context, source, options) ||
        sb_binary_of(&binary, program) != CL_SUCCESS)
        return;
    char *contents = binary.size > 0 ? malloc(MAX_KEY + MAX_CHECK + binary.size) : NULL;
    if (contents) {
        size_t length = write_header(contents, &file, binary.bytes, binary.size);
        memcpy(contents + length, binary.bytes, binary.size);
        sb_replace_file(file.path, contents, length + binary.size);
    }
    free(contents);
    free(binary.bytes);
}

// A program has a binary for each device of its OpenCL context, and only ours is built.
cl_int sb_binary_of(sb_binary *binary, cl_program program) {
    enum { MAX_DEVICES = 64 };
    size_t sizes[MAX_DEVICES] = {0}, used = 0, ours = 0;
    cl_int code = clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, &used);
    if (code != CL_SUCCESS)
        return code;
    while (ours < MAX_DEVICES - 1 && sizes[ours] == 0)
        ours++;
    unsigned char *binaries[MAX_DEVICES] = {NULL};
    unsigned char *bytes = binaries[ours] = calloc(sizes[ours] + 1, 1);
    if (!bytes)
        return CL_OUT_OF_HOST_MEMORY;
    code = clGetProgramInfo(program, CL_PROGRAM_BINARIES, used / sizeof(size_t) * sizeof bytes,
                            binaries, NULL);
    if (code == CL_SUCCESS)
        *binary = (sb_binary){bytes, sizes[ours]};
    else
        free(bytes);
    return code;
}
