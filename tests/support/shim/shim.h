// In front of the OpenCL loader, the shim plays a faulty or foreign driver. The unit tests link it,
// and commands preload it. It does nothing unless one of these variables is set.
//
// compiler.c
//   SHIM_FIND, SHIM_REPLACE  rewrites that text in every kernel source
//   SHIM_OPTIONS             adds build options; with SHIM_GPU, on that device alone
//   SHIM_SPARE_PROBE         leaves the probe alone, so that the fault reaches the ops
//   SHIM_PTX                 poses as NVIDIA, whose binaries are this text; or with
//   SHIM_PTX_OPTION          only those that are built with this option, and the others are empty
//   SHIM_NO_COMPILER         builds nothing, fails, and so leaves an empty log
//   SHIM_CRASH               crashes in the first build
//   SHIM_AWAIT_FILE          builds nothing until this file exists
//   SHIM_REFUSE_BINARIES     takes no program from a binary
//   SHIM_GROUP_LIMIT         runs kernels in groups of at most this size, or with
//   SHIM_LIMITED_KERNEL      that kernel alone
// device.c
//   SHIM_GPU                 the devices with this in their name pose as GPUs with their own memory
//   SHIM_GPU_DEFECT          "no-subnormals" advertises none there; "busy" refuses a context
//   SHIM_GPU_VENDOR          they have this maker's PCI number
// memory.c
//   SHIM_MEMORY_MIB          the device says that it has this much, and
//   SHIM_OFFERED_MIB         hands out no more than this;
//   SHIM_LAZY                at a buffer's first use, and not when it is created
//   SHIM_PROMISED_MIB        the device says that no buffer may be larger, and allows it anyway; or
//   with SHIM_BEYOND_PROMISE      "refused" creates none, and "lost" drops the writes past that
//   size SHIM_KEEP_BUFFERS        never releases a buffer, and widens each write to all of one
// disk.c
//   SHIM_FULL_DISK           says that no disk has room
//   SHIM_FILE                says that this file exists, such as a GPU's under /dev
// queue.c
//   SHIM_LOSE                drops launches of this kernel, and fails only their events; or with
//   SHIM_TELL_ONCE           only the next wait
#pragma once

#include <samebits/runtime.h>

// The tally counts what has reached the driver. A test may reset it.
typedef struct shim_tally {
    long source_builds, binary_builds;
    long launches, launches_since_flush, most_launches_in_a_flush, launches_with_offset;
    long waits;  // clFinish, and blocking copies
    long copies; // to or from the host
    long buffer_queries, host_buffers, refused_buffers;
} shim_tally;
extern shim_tally shim;

// ---- For the shim's own files. ----

#define NEXT(function) (__extension__(__typeof__(&(function))) shim_next(#function))
void *shim_next(const char *function);

// Returns the variable as a number, or 0.
long shim_number(const char *variable);
bool shim_kernel_is(cl_kernel kernel, const char *variable);
bool shim_poses_as_gpu(cl_device_id device);
// Returns whether SHIM_BEYOND_PROMISE names that fate for a buffer of this size.
bool shim_has_fate(size_t bytes, const char *fate);
// Finds memory for a buffer that is about to be used, or with NULL for those of the next launch.
cl_int shim_make_resident(cl_mem buffer);
