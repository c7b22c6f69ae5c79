// Defines one call of a public op, with its checks, its scratch memory and its first failure.
//
// After a failure every function here, and every launch, does nothing. An op is therefore straight
// code between sb_call_begin and sb_call_end. It must only test sb_call_ok before it computes with
// shapes that the checks may have refused.
#pragma once

#include "runtime/device/context.h"
#include "runtime/dtype.h"

#include <samebits/samebits.h>
#include <string.h>

#define SB_MAX_ELEMENTS ((int64_t)1 << 46)
enum { SB_MAX_OPERANDS = 28 };

enum sb_operand_flags {
    SB_IN = 0,
    SB_OUT = 1,
    SB_OPTIONAL = 2,
    SB_IN_PLACE = 4, // an input that may be the very same view as an output
};

typedef struct sb_operand {
    const char *name;
    sb_tensor tensor;
    int flags;
    cl_mem root;         // the buffer, or the parent of a sub-buffer
    int64_t root_offset; // of element [0, 0, ...] in it
} sb_operand;

struct sb_call {
    sb_context *context;
    const char *op;
    const sb_call *enclosing; // the call of which this one is a step: see ops/compose.h
    sb_status status;
    uint64_t scratch_mark;
    bool takes_halves;      // 16-bit floats pass wherever the op checks for float32
    bool meets_host_memory; // an operand is borrowed, and may have any alignment
    int operand_count;
    sb_operand operands[SB_MAX_OPERANDS];
};

sb_call sb_call_begin(sb_context *context, const char *op);
// Begins an op whose float32 operands may each be float16 or bfloat16 instead, though not both.
sb_call sb_call_begin_with_halves(sb_context *context, const char *op);
// Frees the scratch, flushes the queue, shows the outputs to the observer, and returns the first
// failure.
sb_status sb_call_end(sb_call *call);

static inline bool sb_call_ok(const sb_call *call) {
    return call->status == SB_OK;
}

// Fails the call, unless it has failed already. The message gets the op's name as a prefix.
void sb_call_fail_with(sb_call *call, sb_status status, sb_cause cause, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
#define sb_call_fail(call, status, ...)                                                            \
    sb_call_fail_with(call, status, sb_default_cause(status), __VA_ARGS__)
// Takes over a failure whose message and cause are already in the context.
void sb_call_adopt(sb_call *call, sb_status status);
void sb_call_opencl(sb_call *call, const char *what, cl_int code);

// Fails the call with SB_ERROR_ARGUMENT and that cause unless the condition holds. Neither the
// condition nor the message is evaluated after a failure.
#define sb_require_cause(call, cause, condition, ...)                                              \
    ((void)(sb_call_ok(call) && !(condition) &&                                                    \
            (sb_call_fail_with(call, SB_ERROR_ARGUMENT, cause, __VA_ARGS__), true)))
// Requires a valid value. A check of a type, a shape, an axis or an overlap names its cause.
#define sb_require(call, condition, ...)                                                           \
    sb_require_cause(call, SB_CAUSE_VALUE, condition, __VA_ARGS__)

// Checks type, sizes, the buffer's bounds, and overlap with the operands checked before.
void sb_check(sb_call *call, const char *name, sb_tensor x, sb_dtype dtype, int flags);
// Checks as sb_check does, and accepts any type of those kinds (see dtype.h).
void sb_check_kind(sb_call *call, const char *name, sb_tensor x, int kinds, int flags);
// Checks as sb_check does, for a float32 tensor of that shape.
void sb_check_floats(sb_call *call, const char *name, sb_tensor x, int flags, int rank,
                     const int64_t *shape);
// The checks of a shape and of a rank accept an absent tensor.
void sb_check_shape(sb_call *call, const char *name, sb_tensor x, int rank, const int64_t *shape);
void sb_check_rank(sb_call *call, const char *name, sb_tensor x, int min, int max);
// Returns the axis counted from the first, or 0 after a failure.
int sb_check_axis(sb_call *call, const char *name, sb_tensor x, int axis);
// Returns x broadcast to the shape, or x itself if it is absent.
sb_tensor sb_check_broadcast(sb_call *call, const char *name, sb_tensor x, int rank,
                             const int64_t *shape);

// Each returns why the shape or the tensor is not valid, or NULL.
const char *sb_shape_error(int rank, const int64_t *shape);
const char *sb_tensor_error(const sb_tensor *x);
typedef struct sb_text {
    char text[192];
} sb_text;
sb_text sb_shape_text(sb_tensor x);

bool sb_overlaps_itself(const sb_tensor *x);
bool sb_may_overlap(const sb_operand *a, const sb_operand *b);
// Finds the lowest and the highest element that x touches, relative to its offset.
void sb_extent(const sb_tensor *x, int64_t *lowest, int64_t *highest);

// Returns a dense tensor that lives until the call ends, or until an earlier mark is released.
sb_tensor sb_scratch(sb_call *call, sb_dtype dtype, int rank, const int64_t *shape);
uint64_t sb_scratch_mark(const sb_call *call);
void sb_scratch_release(sb_call *call, uint64_t mark);

// Returns the words as an int64[count] on the device, which is valid until the next such call. It
// uploads them only if they are not among the latest tables.
sb_tensor sb_table_on_device(sb_call *call, const void *words, int64_t count);
// Returns the int32 table that was kept for the pattern, or SB_NONE.
sb_tensor sb_find_offsets(sb_call *call, const sb_offset_pattern *pattern);
// Keeps the newest scratch tensor as the pattern's table for later calls, unless it is very large.
// The last four tables that were found or kept are valid.
void sb_keep_offsets(sb_call *call, const sb_offset_pattern *pattern);

// Sets up context->fault, where kernels report faults that only they can find, such as a bad index.
void sb_faults_prepare(sb_call *call);
// Returns the number under which the kernels of this call report a fault.
int sb_expect_fault(sb_call *call);
// Returns the fault record as an operand of a MAP function.
sb_tensor sb_fault_operand(const sb_call *call);
// Fails the call with the first fault since the last report. Call it after waiting for the device.
void sb_report_fault(sb_call *call);

static inline size_t sb_byte_count(sb_tensor x) {
    return (size_t)sb_element_count(x) * sb_element_size(x.dtype);
}

// These are the bits of two float32 values.
#define SB_MINUS_INFINITY 0xff800000U
#define SB_MINUS_ZERO 0x80000000U

static inline uint32_t sb_float_bits(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}
static inline uint64_t sb_double_bits(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}
static inline float sb_float_from_bits(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

// These tests read the bits, so that the caller's flush-to-zero mode cannot change their answers.
static inline bool sb_is_zero(float x) {
    return (sb_float_bits(x) << 1) == 0;
}
static inline bool sb_is_zero_double(double x) {
    return (sb_double_bits(x) << 1) == 0;
}
static inline bool sb_is_finite_and_not_negative(float x) {
    return sb_float_bits(x) < 0x7f800000U || sb_is_zero(x);
}
