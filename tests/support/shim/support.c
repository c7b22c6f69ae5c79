// Holds what the shim's files share.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for RTLD_NEXT
#include "shim.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

shim_tally shim;

void *shim_next(const char *function) {
    return dlsym(RTLD_NEXT, function);
}

long shim_number(const char *variable) {
    const char *value = getenv(variable);
    return value ? strtol(value, NULL, 10) : 0;
}

bool shim_kernel_is(cl_kernel kernel, const char *variable) {
    const char *expected = getenv(variable);
    char name[256] = "";
    return expected &&
           clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL) ==
               CL_SUCCESS &&
           strcmp(name, expected) == 0;
}
