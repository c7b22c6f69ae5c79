// Finds the machine's devices and ranks them. Nothing here needs a context.
#pragma once

#include "runtime/error.h"
#include "status.h"

// Asks a clGet...Info function for a variable, unless `code` holds an earlier failure.
#define SB_QUERY(code, function, object, what, variable)                                           \
    ((code) = (code) != CL_SUCCESS                                                                 \
                  ? (code)                                                                         \
                  : function(object, what, sizeof(__typeof__(variable)), &(variable), NULL))

#define SB_POCL_NAME "Portable Computing Language"
#define SB_HOW_TO_CHOOSE_THE_CPU "To run on the CPU, give --device cpu or set SAMEBITS_DEVICE=cpu"
enum { SB_MAX_DEVICES = 256, SB_MAX_CANDIDATES = 16, SB_VENDOR_NVIDIA = 0x10de };

// PoCL and NVIDIA's driver need special treatment.
typedef enum sb_driver { SB_DRIVER_OTHER, SB_DRIVER_POCL, SB_DRIVER_NVIDIA } sb_driver;

sb_status sb_device_describe(sb_device_info *info, cl_device_id id, sb_error *error);
sb_driver sb_driver_of(const sb_device_info *device);

typedef struct sb_candidates {
    cl_device_id id[SB_MAX_CANDIDATES]; // the best first
    size_t count;
} sb_candidates;
// Lists the devices that match sb_context_open's selector, or all for "". Fails if there is none.
sb_status sb_device_candidates(sb_candidates *candidates, const char *selector, sb_error *error);
// Returns whether both are GPUs with their own memory, both are other GPUs, or both are CPUs.
bool sb_are_of_one_kind(cl_device_id a, cl_device_id b);

// ---- drivers.c ----

typedef struct sb_device_set {
    cl_device_id id[SB_MAX_DEVICES];
    size_t count;
    sb_error obstacle;    // that keeps a registered driver from offering its devices
    sb_error missing_gpu; // a GPU that the machine has and no driver offers, with the remedy
} sb_device_set;

// Adds the devices of every driver to a zeroed set. Fails if there is no device at all.
sb_status sb_find_devices(sb_device_set *found, sb_error *error);
// Returns the PCI vendor ID of the device, or 0.
cl_uint sb_vendor_of(cl_device_id device);

// ---- intel.c ----

// Fails if the device's driver is Intel's runtime, in a folder where that cannot work.
sb_status sb_check_intel_folder(cl_device_id device, sb_error *error);

// ---- pocl.c ----

// Fails if PoCL has no folder in which it could compile a kernel.
sb_status sb_check_pocl_cache(sb_error *error);
// Returns true the first time that it is asked about this program with PoCL's present cache.
bool sb_is_new_to_pocl(uint64_t program_hash);
// Gives PoCL a temporary folder if it cannot write to its usual one. Call it before PoCL starts.
void sb_offer_pocl_a_cache(void);
