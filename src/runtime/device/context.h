// Defines the context, which all files of the runtime share.
//
// Their calls point one way. From the bottom up, the files are: errors, types and views; drivers
// and devices; the pool; recordings; the queue; calls; allocation and checks; variants and
// launches; the probe and the target; and last the opening of a context.
#pragma once

#include "runtime/device/device.h"
#include "runtime/device/target.h"
#include "runtime/kernels/queue.h"
#include "runtime/kernels/workers.h"
#include "runtime/memory/pool.h"

// A region is host memory that the caller has lent, with the buffer through which kernels see it.
typedef struct sb_region {
    cl_mem buffer;
    char *start;
    size_t bytes;
    bool writable;
} sb_region;
enum { SB_RETURNED_REGIONS = 1024 };
typedef struct sb_borrowed {
    sb_region *regions; // sorted by address, and disjoint
    size_t count, capacity;
    sb_region returned[SB_RETURNED_REGIONS]; // by a hash of the address, for the next loan of it
} sb_borrowed;

// This many tables are enough for an optimiser's step over some 1,500 parameters.
enum { SB_KEPT_TABLES = 64 };
typedef struct sb_kept_table {
    void *words; // the host's copy; NULL for an empty entry
    sb_tensor on_device;
} sb_kept_table;

// A table of offsets has one for each element of a view with this shape, from `start` on.
typedef struct sb_offset_pattern {
    int64_t start, shape[3], strides[3];
} sb_offset_pattern;

// This many tables of offsets are enough for the convolutions of 50 different shapes.
enum { SB_KEPT_OFFSETS = 256 };
typedef struct sb_kept_offsets {
    int count;
    uint64_t bytes, uses;
    struct sb_offset_entry {
        sb_offset_pattern pattern;
        cl_mem table;
        uint64_t last_use;
    } entries[SB_KEPT_OFFSETS];
} sb_kept_offsets;

struct sb_context {
    cl_context handle;
    cl_command_queue queue;
    sb_device_info device;
    sb_driver driver;
    bool compiles_to_ptx; // NVIDIA's driver does, and so does PoCL for NVIDIA's GPUs
    sb_target target;
    char arithmetic_reason[256];
    sb_error warning;
    uint64_t promised_buffer_bytes; // the largest buffer, as the driver states it
    uint64_t max_buffer_bytes;      // the largest that is worth asking for
    bool has_own_memory;            // separate from the host's
    bool calls_directly;            // see kernels/direct.h
    unsigned forks;                 // sb_fork_count when the context was opened

    sb_table variants;         // of sb_built_variant
    uint64_t tuning_changes;   // each one releases the variants
    uint64_t injected_options; // as they were for the probe
    bool declares_built_ins;   // see cl/lib/built_ins.h
    sb_workers *workers;       // NULL until a kernel is compiled for which they could serve

    sb_commands commands;
    sb_pool pool;
    sb_borrowed borrowed;
    sb_kept_table kept_tables[SB_KEPT_TABLES];
    uint64_t uploaded_tables;
    sb_kept_offsets kept_offsets;

    sb_tensor fault;            // a fault_record; also stands in for absent tensors
    const char *fault_ops[128]; // by the record's op - 1
    int fault_op_count;
    bool fault_possible;

    sb_observer observer;
    void *observer_user;
    bool observing;
    const struct sb_call *composing; // the call of which ops are now steps, if any

    sb_error error;
};

// Returns the number of forks that have led to this process.
unsigned sb_fork_count(void);
static inline bool sb_has_forked(const sb_context *context) {
    return context->forks != sb_fork_count();
}

// Ends every view of borrowed memory, without waiting for the device.
void sb_forget_borrowed(sb_context *context);
// Releases the buffers that are kept over memory which has been returned.
void sb_forget_returned(sb_context *context);
// Returns the region whose buffer this is, or NULL. It finds none unless the context calls
// directly.
const sb_region *sb_region_of(sb_call *call, cl_mem buffer);
// Returns where a buffer of the pool or a borrowed one lies in the host's memory. Returns NULL for
// any other buffer, after a failure, and unless the context calls directly.
char *sb_host_address(sb_call *call, cl_mem buffer);
void sb_forget_tables(sb_context *context);
void sb_forget_offsets(sb_context *context);
