// For an op whose order is a formula of other public ops. Those bring their strides, types and
// schedules, and an observer sees only the whole.
//
// A function that returns a tensor puts its result into dense scratch, which has the right shape
// even after the call has failed. Operands broadcast to each other.
#pragma once

#include "runtime/kernels/launch.h"

// Runs op(context, ...) as a part of the call.
#define SB_STEP(call, op, ...)                                                                     \
    (sb_begin_step(call) ? sb_call_adopt(call, (op)((call)->context, __VA_ARGS__)) : (void)0)
bool sb_begin_step(sb_call *call);

typedef sb_status sb_unary_op(sb_context *, sb_tensor y, sb_tensor x);
typedef sb_status sb_binary_op(sb_context *, sb_tensor y, sb_tensor a, sb_tensor b);
typedef sb_status sb_axis_op(sb_context *, sb_tensor y, sb_tensor x, int axis);

// Checks that x has a float type and the given shape.
void sb_check_any_float(sb_call *call, const char *name, sb_tensor x, int flags, int rank,
                        const int64_t *shape);

// float64 for that, and float32 for any other.
sb_dtype sb_working_type(sb_tensor x);
// x itself if it has that type, or is absent.
sb_tensor sb_as_type(sb_call *call, sb_tensor x, sb_dtype dtype);
// The size of an axis, or 0 if x lacks it.
int64_t sb_size_of(sb_tensor x, int axis);
// Converts to the type of y, which is optional.
void sb_store(sb_call *call, sb_tensor y, sb_tensor x);

// Of rank 0, in any type.
sb_tensor sb_number(sb_call *call, sb_dtype dtype, double value);
// start, start + 1, and so on.
sb_tensor sb_sequence(sb_call *call, sb_dtype dtype, int64_t start, int64_t count);

// These have the type of their first operand.
sb_tensor sb_unary(sb_call *call, sb_unary_op *op, sb_tensor x);
sb_tensor sb_binary(sb_call *call, sb_binary_op *op, sb_tensor a, sb_tensor b);
sb_tensor sb_with_number(sb_call *call, sb_binary_op *op, sb_tensor a, double b);
// Keeps the axis, with size 1.
sb_tensor sb_reduced(sb_call *call, sb_axis_op *op, sb_tensor x, int axis);
// a and b have the same leading dimensions.
sb_tensor sb_matrix_product(sb_call *call, sb_tensor a, sb_tensor b);

// Of type bool.
sb_tensor sb_compared(sb_call *call, sb_binary_op *comparison, sb_tensor a, sb_tensor b);
sb_tensor sb_compared_with(sb_call *call, sb_binary_op *comparison, sb_tensor a, double b);
// a where the condition holds, and else b.
sb_tensor sb_chosen(sb_call *call, sb_tensor condition, sb_tensor a, sb_tensor b);
sb_tensor sb_chosen_or(sb_call *call, sb_tensor condition, sb_tensor a, double b);
// -1 or 1; a zero or a NaN stays.
sb_tensor sb_signs(sb_call *call, sb_tensor x);
