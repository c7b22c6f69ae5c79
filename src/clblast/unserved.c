#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for dladdr
#include "clblast/unserved.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// ISO C has no cast between the two kinds of pointer.
typedef union address {
    void *object;
    any_function *function;
} address;

// RTLD_NEXT would miss a CLBlast that a Python extension has loaded with RTLD_LOCAL, and one that
// the linker has dropped as unneeded. dladdr gives the symbol's name, which in C++ is mangled.
static any_function *load_real(any_function *own) {
    Dl_info symbol;
    void *library = dlopen("libclblast.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!library || !dladdr((address){.function = own}.object, &symbol) || !symbol.dli_sname)
        return NULL;
    return (address){.object = dlsym(library, symbol.dli_sname)}.function;
}

static void report(const char *name, const char *type, bool may_fall_back) {
    char routine[128];
    if (type)
        snprintf(routine, sizeof routine, "clblast::%s<%s>", name, type);
    else
        snprintf(routine, sizeof routine, "%s", name);
    fprintf(stderr, "samebits: %s is not implemented by the CLBlast drop-in. %s\n", routine,
            may_fall_back ? "It was not found in libclblast.so.1 either."
                          : "Set SAMEBITS_CLBLAST_FALLBACK=1 to run it in the real CLBlast, whose "
                            "bits differ between devices.");
}

any_function *sb_find_real_routine(unserved_routine *routine, const char *name, const char *type,
                                   any_function *own) {
    pthread_mutex_lock(&lock);
    if (!routine->was_called) {
        const char *setting = getenv("SAMEBITS_CLBLAST_FALLBACK");
        const bool may_fall_back = setting && strcmp(setting, "1") == 0;
        routine->was_called = true;
        routine->real = may_fall_back ? load_real(own) : NULL;
        if (!routine->real)
            report(name, type, may_fall_back);
    }
    pthread_mutex_unlock(&lock);
    return routine->real;
}
