// Declares devices and contexts.
//
// A context belongs to one thread at a time, and to the process that opened it. Contexts share
// nothing. Ops enqueue work and return; sb_finish and sb_read wait for it.
//
// If the device loses work that it had accepted, as in a GPU reset, the next synchronisation at the
// latest fails. So does every later call: close the context.
#ifndef SAMEBITS_RUNTIME_H
#define SAMEBITS_RUNTIME_H

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>
#include <samebits/base.h>

typedef enum sb_device_type { SB_DEVICE_CPU, SB_DEVICE_GPU, SB_DEVICE_OTHER } sb_device_type;

typedef struct sb_device_info {
    cl_device_id id;
    sb_device_type type;
    char name[256];
    char platform[256];
    char driver[256];
    int compute_units;
    uint64_t memory_bytes;
    bool is_default; // the one that sb_context_open tries first
} sb_device_info;

// Sets *count to the number of devices, and describes the first `capacity` of them.
SB_API sb_status sb_device_list(sb_device_info *devices, size_t capacity, size_t *count,
                                sb_error *error);

// Kernels compute in one of three ways, which all give the same bits.
typedef enum sb_arithmetic {
    SB_ARITHMETIC_NATIVE,
    SB_ARITHMETIC_OWN_DIVIDE, // native, with our own divide and square root
    SB_ARITHMETIC_SOFT,       // software floating point, in integer operations; slow
} sb_arithmetic;

// A schedule is how kernels share out their work. Both give the same bits on any device.
typedef enum sb_schedule { SB_SCHEDULE_CPU, SB_SCHEDULE_GPU } sb_schedule;

// These return the names that SAMEBITS_ARITHMETIC and SAMEBITS_SCHEDULE take.
SB_API const char *sb_arithmetic_name(sb_arithmetic arithmetic);
SB_API const char *sb_schedule_name(sb_schedule schedule);

typedef struct sb_context sb_context;

// Opens a device. `device` is "cpu", "gpu", an index into sb_device_list, or part of a device's or
// platform's name. NULL means SAMEBITS_DEVICE, else the default. Opening probes the device's
// arithmetic. Where several devices fit, it takes the best one that opens and does not need
// software floating point, if there is one. The default fails, with the remedy, where the machine
// has a GPU that cannot be used.
SB_API sb_status sb_context_open(sb_context **context, const char *device, sb_error *error);

// Creates a context on the caller's in-order queue, and holds a reference to it.
SB_API sb_status sb_context_adopt(sb_context **context, cl_command_queue queue, sb_error *error);

// Opens a context that can use the tensors of `first`, and has a queue of its own. Another thread
// can then copy or compute while `first` goes on. Before one context uses a tensor that the other
// has used, order them with sb_finish or with a mark.
SB_API sb_status sb_context_open_beside(sb_context **context, const sb_context *first,
                                        sb_error *error);
// Marks the end of the work enqueued so far, without waiting. Pass the mark once to
// sb_context_await.
SB_API sb_status sb_context_mark(sb_context *context, cl_event *mark);
// Waits for the work before another context's mark, and releases the mark.
SB_API sb_status sb_context_await(sb_context *context, cl_event mark);

// Waits for the queue, and frees every tensor that the context created. Accepts NULL.
SB_API void sb_context_close(sb_context *context);

SB_API const sb_device_info *sb_context_device(const sb_context *context);
SB_API cl_command_queue sb_context_queue(const sb_context *context);
SB_API sb_schedule sb_context_schedule(const sb_context *context);
SB_API sb_arithmetic sb_context_arithmetic(const sb_context *context);
// Returns a sentence on why the context has its kind of arithmetic.
SB_API const char *sb_context_arithmetic_reason(const sb_context *context);

// A tuning holds the sizes of a schedule. They decide the speed, and never the bits.
typedef struct sb_tuning {
    sb_schedule schedule;
    int lanes;      // CPU: 1, 4, 8 or 16 elements in a vector
    int tile_rows;  // CPU: 4, 6, 8 or 12 rows of a matmul in registers
    int group_size; // GPU: 1, 4, 16, 64 or 256 work-items
    int tile_depth; // GPU: 8, 16 or 32 values of k in local memory
} sb_tuning;

SB_API sb_tuning sb_context_tuning(const sb_context *context);
// Sets the tuning, or the device's defaults for NULL, and probes the device again. If the probe
// fails, close the context.
SB_API sb_status sb_context_set_tuning(sb_context *context, const sb_tuning *tuning);

// Under the GPU schedule, a matmul takes the tile of its class.
typedef enum sb_shape_class {
    SB_SHAPES_SMALL,  // cannot fill the device with tiles of 64 x 64
    SB_SHAPES_MEDIUM, // fills the device with tiles of 64 x 64
    SB_SHAPES_LARGE,  // fills the device with larger tiles too
} sb_shape_class;
#define SB_SHAPE_CLASSES 3

typedef struct sb_tile {
    int item_edge;  // a work-item computes 4 x 4 or 8 x 8 outputs, but 8 rows in groups of 128
    int group_size; // 64, 128 or 256 work-items, or fewer if the tuning or the driver allows fewer
    int depth;      // 8, 16 or 32 values of k in local memory, or the nearest that fits
} sb_tile;

// Returns the tile of a class, or all zeros for an unknown class.
SB_API sb_tile sb_context_tile(const sb_context *context, sb_shape_class shapes);
// Sets the tile of a class. sb_context_set_tuning restores the default tiles.
SB_API sb_status sb_context_set_tile(sb_context *context, sb_shape_class shapes, sb_tile tile);

// Stores the present tuning and tiles, which contexts on this device and driver then open with.
SB_API sb_status sb_context_save_tuning(sb_context *context);
// Returns what to tell the user after opening, or "": that the device needs software floating
// point, that a better device could not be used, or that a stored tuning was ignored.
SB_API const char *sb_context_warning(const sb_context *context);

// Returns the message of the latest failure. It names the op, the operand and the values at fault.
SB_API const char *sb_context_error(const sb_context *context);
// Returns the cause of the latest failure.
SB_API sb_cause sb_context_cause(const sb_context *context);

// Layers on top of the library report their own failures with these two. sb_context_fail sets the
// message and returns `status`; SB_ERROR_ARGUMENT gets the cause SB_CAUSE_VALUE. sb_context_refuse
// sets the message and the cause, and returns SB_ERROR_ARGUMENT.
SB_API sb_status sb_context_fail(sb_context *context, sb_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
SB_API sb_status sb_context_refuse(sb_context *context, sb_cause cause, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Waits for all enqueued work. Returns SB_ERROR_INDEX, once, if any of it met a bad index.
SB_API sb_status sb_finish(sb_context *context);

typedef struct sb_memory_use {
    uint64_t bytes;       // of device memory held now, in use or pooled
    uint64_t allocations; // asked of the driver since the context opened
} sb_memory_use;

SB_API sb_memory_use sb_context_memory(const sb_context *context);

// These figures count the bytes of whole buffers, which may be larger than their tensors.
typedef struct sb_pool_use {
    uint64_t in_use;
    uint64_t idle;        // kept for later tensors
    uint64_t peak_in_use; // since the context was opened or trimmed
} sb_pool_use;

// Returns the pool's figures. Any thread may call it.
SB_API sb_pool_use sb_context_pool(sb_context *context);

// Returns pooled memory to the driver.
SB_API void sb_context_trim(sb_context *context);

#endif
