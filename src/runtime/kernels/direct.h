// Runs small launches on the calling thread, by calling the machine code that PoCL has compiled.
//
// Handing a launch to PoCL's threads and waiting for it takes about 20 microseconds, which is a
// hundred times the work of a small op. But PoCL's CPU device is this process: a kernel is a
// function in a shared library, and a buffer is host memory. So while the queue is idle, the
// runtime can call the very code that those threads would run, and copy with memmove.
#pragma once

#include "runtime/kernels/queue.h"

// ---- direct.c ----

// Turns direct calls on if the device allows them. Nobody else may be able to use the queue.
sb_status sb_direct_calls_enable(sb_context *context);

// Runs the launch here if that is quicker than queueing it. Returns the number of groups that are
// left for the queue, and moves the plan's first group to the first of those.
int64_t sb_run_directly(sb_call *call, const sb_kernel_launch *launch, sb_arguments *arguments);

// ---- direct_entry.c ----

// A direct entry runs the one work-group that the plan in `args` names.
typedef void (*sb_entry_function)(const void *args, void *const *buffers, const void *scalars);

// A variant has one of these. All zeros means that the address has not been asked for.
typedef struct sb_direct_entry {
    bool is_missing;
    sb_entry_function function;
    void *library; // from dlopen, since PoCL unloads kernels that it has not run lately
    int64_t picoseconds_per_work; // as last measured, or 0
    int64_t refusals;             // of launches that seemed too long, since that measurement
} sb_direct_entry;

// Returns whether kernels are now built with a direct entry.
bool sb_builds_direct_entries(const sb_context *context);
// Returns the kernel's source with a direct entry, or NULL without memory. The caller frees it.
char *sb_source_with_direct_entry(const sb_kernel *kernel);
// Sets the variant's function, or marks it as missing. This launches the kernel and waits.
void sb_direct_entry_find(sb_call *call, sb_built_variant *variant);
void sb_direct_entry_release(sb_direct_entry *entry);

// ---- thread.c ----

// Returns whether this thread's stack has room for any kernel.
bool sb_stack_fits_kernels(void);
// Sets the floating-point mode that kernels expect, and returns the thread's own.
uint64_t sb_float_mode_reset(void);
void sb_float_mode_restore(uint64_t mode);

#if defined(__x86_64__) || defined(__aarch64__)
#define SB_CAN_SET_FLOAT_MODE true
#else
#define SB_CAN_SET_FLOAT_MODE false
#endif
