// Calls NVIDIA's OpenCL compiler, keeps what it makes, and records what is launched.
#include "driver/driver.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The entry point is undocumented, and these options are reconstructed, not taken from a driver.
typedef int compile_function(const char **sources, unsigned count, const size_t *lengths,
                             const char *options, char **log, char **ptx);
#define DRIVER_OPTIONS "-cl-nv-cstd=CL1.2 -cl-nv-arch sm_86 -nv-m64"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static const char *compiler_path(void) {
    const char *path = getenv("EMULATED_GPU_COMPILER");
    if (!path)
        fail("EMULATED_GPU_COMPILER must name NVIDIA's libnvidia-nvvm.so.VERSION");
    return path;
}

const char *compiler_version(void) {
    const char *suffix = strstr(compiler_path(), ".so.");
    return suffix ? suffix + strlen(".so.") : "unknown";
}

// Names a file by the FNV-1a hash of all that decides the PTX.
static char *path_for(const program *p, const char *folder, const char *extension) {
    const char *const parts[] = {compiler_version(), DRIVER_OPTIONS, p->options, "\n", p->source};
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        for (const char *c = parts[i]; *c; c++)
            hash = (hash ^ (unsigned char)*c) * 0x100000001b3;
    return formatted("%s/%016" PRIx64 ".%s", folder, hash, extension);
}

static char *read_text(const char *path) {
    FILE *file = fopen(path, "r");
    char *text = NULL;
    size_t room = 0;
    if (file && getdelim(&text, &room, '\0', file) < 0)
        fail("cannot read %s", path);
    if (file)
        fclose(file);
    return text;
}

static void write_text(const char *path, const char *mode, const char *text) {
    FILE *file = fopen(path, mode);
    if (!file || fputs(text, file) < 0 || fclose(file) != 0)
        fail("cannot write %s", path);
}

// Other processes see all of the file or none.
static void publish_text(const char *path, const char *text) {
    char *partial = formatted("%s.%ld", path, (long)getpid());
    write_text(partial, "w", text);
    if (rename(partial, path) != 0)
        fail("cannot write %s", path);
    free(partial);
}

static void run_compiler(program *p) {
    void *library = dlopen(compiler_path(), RTLD_NOW);
    compile_function *run =
        library ? __extension__(compile_function *) dlsym(library, "NvCliCompileProgram") : NULL;
    if (!run)
        fail("%s", dlerror());
    const char *source = p->source;
    const size_t length = strlen(source);
    // The compiler owns the two texts that it returns.
    char *options = formatted("%s " DRIVER_OPTIONS, p->options), *log = NULL, *ptx = NULL;
    if (run(&source, 1, &length, options, &log, &ptx) == 0)
        p->ptx = formatted("%s", ptx);
    p->log = formatted("%s", log ? log : "");
    free(options);
}

bool compile(program *p) {
    const char *cache = getenv("EMULATED_GPU_CACHE");
    char *path = cache ? path_for(p, cache, "ptx") : NULL;
    free(p->ptx);
    free(p->log);
    p->log = NULL;
    pthread_mutex_lock(&lock);
    p->ptx = path ? read_text(path) : NULL;
    if (!p->ptx) {
        run_compiler(p);
        if (path && p->ptx)
            publish_text(path, p->ptx);
    }
    pthread_mutex_unlock(&lock);
    free(path);
    return p->ptx != NULL;
}

static void record_part(const program *p, const char *folder, const char *extension,
                        const char *mode, const char *text) {
    char *path = path_for(p, folder, extension);
    write_text(path, mode, text);
    free(path);
}

void record_launch(const program *p, const char *kernel, size_t group_size) {
    const char *folder = getenv("EMULATED_GPU_RECORD");
    if (!folder)
        return;
    if (!p->source)
        fail("%s comes from a binary, so its source cannot be recorded", kernel);
    char *line = formatted("%s %zu\n", kernel, group_size);
    record_part(p, folder, "cl", "w", p->source);
    record_part(p, folder, "options", "w", p->options);
    record_part(p, folder, "kernels", "a", line);
    free(line);
}
