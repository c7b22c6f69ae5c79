// Explains a failure of Intel's runtime for CPUs, which pip installs wherever the user's project
// is.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for dladdr
#include "runtime/device/context.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

// The runtime looks for its own folder in /proc/self/maps, and ends the path at the first space.
sb_status sb_check_intel_folder(cl_device_id device, sb_error *error) {
    // Every object of a driver starts with the address of a table in that driver's library.
    Dl_info driver = {0};
    char path[PATH_MAX];
    if (!dladdr(*(void **)device, &driver) || !realpath(driver.dli_fname, path) ||
        !strstr(path, "/libintelocl.so") || !strchr(path, ' '))
        return SB_OK;
    return sb_error_set(error, SB_ERROR_NO_DEVICE,
                        "Intel's OpenCL runtime does not work in a path with a space, and it is in "
                        "%.400s. Make the virtual environment in another folder, or choose another "
                        "device with SAMEBITS_DEVICE",
                        path);
}
