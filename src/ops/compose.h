// Helpers for a compound op, whose order is a formula of other public ops. Those steps handle the
// strides, types and schedules, and an observer sees only the compound op.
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

// Returns the type in which a compound op computes: float64 if x is float64, otherwise float32.
sb_dtype sb_working_type(sb_tensor x);
// Casts x to the type. Returns x itself if it already has that type, or is absent.
sb_tensor sb_as_type(sb_call *call, sb_tensor x, sb_dtype dtype);
// Returns the size of an axis, or 0 if x lacks that axis.
int64_t sb_size_of(sb_tensor x, int axis);
// Casts x into y, unless y is absent. A 16-bit y gets the float32 value, rounded again.
void sb_store(sb_call *call, sb_tensor y, sb_tensor x);

// Returns the value as a tensor of rank 0.
sb_tensor sb_number(sb_call *call, sb_dtype dtype, double value);
// Returns the vector of `count` values start, start + 1, and so on.
sb_tensor sb_sequence(sb_call *call, sb_dtype dtype, int64_t start, int64_t count);

// These apply an op, and return a result with the type of the first operand.
sb_tensor sb_unary(sb_call *call, sb_unary_op *op, sb_tensor x);
sb_tensor sb_binary(sb_call *call, sb_binary_op *op, sb_tensor a, sb_tensor b);
sb_tensor sb_with_number(sb_call *call, sb_binary_op *op, sb_tensor a, double b);
// Reduces x along the axis, which stays with size 1.
sb_tensor sb_reduced(sb_call *call, sb_axis_op *op, sb_tensor x, int axis);
// Multiplies the matrices of a and b, which have the same leading dimensions.
sb_tensor sb_matrix_product(sb_call *call, sb_tensor a, sb_tensor b);

// These apply a comparison, and return bools.
sb_tensor sb_compared(sb_call *call, sb_binary_op *comparison, sb_tensor a, sb_tensor b);
sb_tensor sb_compared_with(sb_call *call, sb_binary_op *comparison, sb_tensor a, double b);
// These return a where the condition holds, and b elsewhere.
sb_tensor sb_chosen(sb_call *call, sb_tensor condition, sb_tensor a, sb_tensor b);
sb_tensor sb_chosen_or(sb_call *call, sb_tensor condition, sb_tensor a, double b);
// Returns -1 where x is negative and 1 where it is positive. A zero or a NaN stays as it is.
sb_tensor sb_signs(sb_call *call, sb_tensor x);
