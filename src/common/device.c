#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for sched_getaffinity
#include "common/device.h"

#include "common/progress.h"

#include <sched.h>
#include <unistd.h>

// Woken for a short kernel, two of PoCL's threads often land on one core. Pinning them is harmless
// where there is one for every core, and the process may use them all.
void pin_driver_threads(void) {
    cpu_set_t allowed;
    if (!getenv("POCL_MAX_PTHREAD_COUNT") && !getenv("POCL_CPU_MAX_CU_COUNT") &&
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
        CPU_COUNT(&allowed) == sysconf(_SC_NPROCESSORS_ONLN))
        setenv("POCL_AFFINITY", "1", 0);
}

// PoCL would compile a kernel anew for each kind of launch, and once more for a binary that the
// library could cache. Groups of one item gain nothing from that.
void compile_each_kernel_once(void) {
    const char *schedule = getenv("SAMEBITS_SCHEDULE");
    if (!schedule || strcmp(schedule, "gpu") != 0)
        setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
}

sb_device_info *list_devices(size_t *count) {
    enum { MAX_DEVICES = 256 };
    sb_error error;
    sb_device_info *devices = allocate(MAX_DEVICES, sizeof *devices);
    if (sb_device_list(devices, MAX_DEVICES, count, &error) == SB_OK)
        return devices;
    note("%s", error.message);
    free(devices);
    return NULL;
}

sb_context *open_device(const char *selector) {
    start_progress();
    sb_context *context = NULL;
    sb_error error;
    if (sb_context_open(&context, selector, &error) != SB_OK)
        note("%s", error.message);
    else if (*sb_context_warning(context))
        note("%s", sb_context_warning(context));
    return context;
}
