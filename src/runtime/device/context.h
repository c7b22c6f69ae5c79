// The context's insides, shared by the files of the runtime.
#pragma once

#include "runtime/kernels/queue.h"
#include "runtime/memory/pool.h"

#include <samebits/tensor.h>

#define SB_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Host memory that the caller has lent, and the buffer through which kernels see it.
typedef struct sb_piece {
    cl_mem buffer;
    char *start;
    size_t bytes;
    bool writable;
} sb_piece;
typedef struct sb_borrowed {
    sb_piece *pieces; // by address; they do not overlap
    size_t count, capacity;
} sb_borrowed;

// Enough for an optimiser's step over some 1,500 parameters.
enum { SB_KEPT_TABLES = 64 };
typedef struct sb_kept_table {
    void *words; // the host's copy; NULL for an empty place
    sb_tensor on_device;
} sb_kept_table;

// The drivers that need something of their own.
typedef enum sb_driver { SB_DRIVER_OTHER, SB_DRIVER_POCL, SB_DRIVER_NVIDIA } sb_driver;

// The device's own doubles, which are probed when an op first wants them.
typedef enum sb_doubles { SB_DOUBLES_UNFIT, SB_DOUBLES_UNTRIED, SB_DOUBLES_EXACT } sb_doubles;

// What shapes the kernels. None of it affects bits.
typedef struct sb_target {
    sb_arithmetic arithmetic;
    sb_doubles doubles;
    bool soft_by_need; // and not by SAMEBITS_ARITHMETIC
    bool gpu;          // the schedule
    int lanes;         // elements in a vector
    int group_size;    // the usual one: 1, 4, 16, 64 or 256
    int tile_rows, tile_depth;
    sb_tile tiles[SB_SHAPE_CLASSES];
    bool has_few_registers; // 128 for a work-item, as on Intel's GPUs
    int64_t local_bytes;    // that a group may have
    int64_t cache_bytes;    // of one core's second level
    int compute_units;
    int64_t iteration_limit; // loop iterations that one work-item may make
    int64_t launch_work;     // operations that one launch may hold
} sb_target;

struct sb_context {
    cl_context handle;
    cl_command_queue queue;
    sb_device_info device;
    sb_driver driver;
    bool compiles_to_ptx; // NVIDIA's driver does, and so does PoCL for NVIDIA's GPUs
    sb_target target;
    char arithmetic_reason[256];
    sb_error warning;
    uint64_t max_buffer_bytes;
    bool has_own_memory; // apart from the host's
    unsigned forks;      // that had led to this process when the context was opened

    sb_table variants;         // of sb_built_variant
    uint64_t tuning_changes;   // each of which has released the variants
    uint64_t injected_options; // as they were for the probe
    bool declares_built_ins;   // see cl/lib/built_ins.h

    sb_commands commands;
    sb_pool pool;
    sb_borrowed borrowed;
    sb_kept_table kept_tables[SB_KEPT_TABLES];
    uint64_t uploaded_tables;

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

static inline sb_cause sb_default_cause(sb_status status) {
    return status == SB_ERROR_ARGUMENT ? SB_CAUSE_VALUE : SB_CAUSE_NONE;
}
sb_status sb_error_set(sb_error *error, sb_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// Adds a sentence to the text of sb_context_warning.
void sb_context_warn(sb_context *context, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// Describes a failed OpenCL call, as SB_ERROR_MEMORY or SB_ERROR_OPENCL.
sb_status sb_error_opencl(sb_error *error, const char *what, cl_int code);
// Drivers differ in the code that they give when memory runs out.
bool sb_may_mean_no_memory(cl_int code);

bool sb_has_forked(const sb_context *context);
// Ends every view of borrowed memory, without waiting.
void sb_forget_borrowed(sb_context *context);
// For closing.
void sb_forget_tables(sb_context *context);

sb_status sb_device_describe(sb_device_info *info, cl_device_id id, sb_error *error);
sb_driver sb_driver_of(const sb_device_info *device);

enum { SB_MAX_CANDIDATES = 16 };
typedef struct sb_candidates {
    cl_device_id id[SB_MAX_CANDIDATES]; // the best first
    size_t count;
} sb_candidates;
// The devices that fit the selector of sb_context_open, or with "" all; at least one.
sb_status sb_device_candidates(sb_candidates *candidates, const char *selector, sb_error *error);
// Whether both are GPUs with their own memory, both other GPUs, or both CPUs.
bool sb_are_of_one_kind(cl_device_id a, cl_device_id b);
#define SB_HOW_TO_CHOOSE_THE_CPU "To run on the CPU, give --device cpu or set SAMEBITS_DEVICE=cpu"

// Fails if PoCL could not compile a kernel for want of a folder to work in.
sb_status sb_check_pocl_cache(sb_error *error);
// Where PoCL's usual folder cannot be written, gives it a temporary one. It must not have started.
void sb_offer_pocl_a_cache(void);

// Chooses context->target: from the device, the tuning file, the environment and the probe.
sb_status sb_target_choose(sb_context *context);
// NULL, or why no device could run that.
const char *sb_tuning_error(const sb_tuning *tuning);
const char *sb_tile_error(const sb_tile *tile);

// What a tuning file holds. A tile of zeros stands for the default.
typedef struct sb_stored_tuning {
    sb_tuning tuning;
    sb_tile tiles[SB_SHAPE_CLASSES];
} sb_stored_tuning;
// The text ends with a zero byte. Returns NULL, or what is wrong with the file.
const char *sb_tuning_parse(sb_stored_tuning *stored, const char *text, size_t length,
                            const sb_device_info *device);
// Replaces *stored with the file's, if that is sound. If it is not, sets the warning.
void sb_tuning_load(sb_context *context, sb_stored_tuning *stored);

typedef struct sb_probe_result {
    const char *basic_failure;  // the first operation that is wrong, or NULL
    const char *divide_failure; // likewise for divide and square root
    bool cuts_loops;
} sb_probe_result;
sb_status sb_probe(sb_context *context, sb_probe_result *result);
