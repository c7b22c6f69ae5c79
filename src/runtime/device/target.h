// Defines the target: all that a context's kernels are compiled and launched for. None of it
// affects a result's bits.
#pragma once

#include <samebits/runtime.h>

// The device's own doubles are probed when an op first needs them.
typedef enum sb_doubles { SB_DOUBLES_UNFIT, SB_DOUBLES_UNTRIED, SB_DOUBLES_EXACT } sb_doubles;

typedef struct sb_target {
    sb_arithmetic arithmetic;
    sb_doubles doubles;
    bool soft_by_need; // software floating point that the probe chose, and not SAMEBITS_ARITHMETIC
    bool gpu;          // the schedule
    bool allows_direct_calls; // by SAMEBITS_DIRECT_CALLS
    bool allows_workers;      // by SAMEBITS_COMPILE_WORKERS
    int lanes;                // elements in a vector
    int group_size;           // the default: 1, 4, 16, 64 or 256
    int tile_rows, tile_depth;
    sb_tile tiles[SB_SHAPE_CLASSES];
    bool has_few_registers; // 128 for a work-item, as on Intel's GPUs
    int64_t local_bytes;    // that a group may have
    int64_t cache_bytes;    // of one core's L2 cache
    int compute_units;
    int64_t iteration_limit; // loop iterations that one work-item may make
    int64_t launch_work;     // operations that one launch may hold
} sb_target;

// Chooses context->target from the device, the tuning file, the environment and the probe.
sb_status sb_target_choose(sb_context *context);

// ---- tuning.c ----

typedef struct sb_stored_tuning {
    sb_tuning tuning;
    sb_tile tiles[SB_SHAPE_CLASSES];
} sb_stored_tuning;

// Each returns why no device could run with those sizes, or NULL.
const char *sb_tuning_error(const sb_tuning *tuning);
const char *sb_tile_error(const sb_tile *tile);
// Replaces *stored if the text, which ends with a zero byte, is a valid file for this device.
// Returns what to warn of, or NULL. A file of another version is ignored silently.
const char *sb_tuning_parse(sb_stored_tuning *stored, const char *text, size_t length,
                            const sb_device_info *device);
// Parses the device's file, if it has one, into *stored, and adds any warning to the context.
void sb_tuning_load(sb_context *context, sb_stored_tuning *stored);
sb_status sb_tuning_store(sb_context *context, const sb_stored_tuning *stored);

// ---- probe.c ----

typedef struct sb_probe_result {
    const char *basic_failure;  // the first wrong operation but for divide and square root, or NULL
    const char *divide_failure; // the first of those two that is wrong, or NULL
    bool cuts_loops;
} sb_probe_result;
sb_status sb_probe(sb_context *context, sb_probe_result *result);
