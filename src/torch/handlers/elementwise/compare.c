// Handles comparisons, logic, the ops on bits, and selection.
#include "torch/handlers/elementwise/operands.h"

#include <math.h>

// ---- Comparisons and logic ----

static sb_tensor tested(sb_aten_call *call, sb_aten_binary_op *test, const sb_aten_value *self,
                        const sb_aten_value *a, const sb_aten_value *b) {
    return sb_aten_binary(call, test, sb_aten_promoted(call, self, SB_BOOL, SB_ATEN_INPUTS(a, b)));
}

#define TEST_HANDLER(name, op)                                                                     \
    SB_ATEN_HANDLER(name, self, other) {                                                           \
        sb_aten_return(call, tested(call, op, &args->self, &args->self, &args->other));            \
    }

TEST_HANDLER(eq, sb_equal)
TEST_HANDLER(ne, sb_not_equal)
TEST_HANDLER(lt, sb_less)
TEST_HANDLER(le, sb_less_equal)
TEST_HANDLER(gt, sb_greater)
TEST_HANDLER(ge, sb_greater_equal)
TEST_HANDLER(logical_and, sb_logical_and)
TEST_HANDLER(logical_or, sb_logical_or)
TEST_HANDLER(logical_xor, sb_logical_xor)

SB_ATEN_HANDLER(logical_not, self) {
    const sb_aten_map map =
        sb_aten_promoted(call, &args->self, SB_BOOL, SB_ATEN_INPUTS(&args->self));
    sb_aten_return(call, sb_aten_unary(call, sb_logical_not, map));
}

SB_ATEN_HANDLER(isnan, self) {
    sb_aten_return(call, tested(call, sb_not_equal, NULL, &args->self, &args->self));
}

// Compares every element with every candidate. For many candidates PyTorch sorts, on the host.
SB_ATEN_HANDLER(isin, elements, test_elements, element, test_element, assume_unique, invert) {
    enum { MOST_CANDIDATES = 64 };
    const sb_tensor x = args->elements.tensor, given = args->test_elements.tensor;
    const int64_t count = sb_is_present(given) ? sb_element_count(given) : 0;
    if (!sb_is_present(x) || x.rank == SB_MAX_RANK || count == 0 || count > MOST_CANDIDATES) {
        sb_aten_leave_to_pytorch(call);
        return;
    }
    const sb_tensor matches = tested(call, args->invert.integer ? sb_not_equal : sb_equal, NULL,
                                     SB_ATEN_OF_TENSOR(sb_insert_axis(x, x.rank)),
                                     SB_ATEN_OF_TENSOR(sb_aten_reshape(call, given, 1, &count)));
    const sb_tensor y = sb_aten_new_shaped(call, SB_BOOL, x);
    SB_ATEN_RUN(call, args->invert.integer ? sb_all : sb_any, y, matches, x.rank);
    sb_aten_return(call, y);
}

// ---- Bits ----

// PyTorch raises its own errors for floats, and for the shifts of bools.
static sb_aten_map on_bits(sb_aten_call *call, bool takes_bools, const sb_aten_value *a,
                           const sb_aten_value *b) {
    const sb_dtype dtype = sb_aten_common_type(call, SB_ATEN_INPUTS(a, b));
    if (sb_aten_is_float(dtype) || (dtype == SB_BOOL && !takes_bools))
        sb_aten_leave_to_pytorch(call);
    return sb_aten_promoted(call, a, SB_ABSENT, SB_ATEN_INPUTS(a, b));
}

#define BITS_HANDLER(name, op, takes_bools)                                                        \
    SB_ATEN_HANDLER(name, self, other) {                                                           \
        const sb_aten_map map = on_bits(call, takes_bools, &args->self, &args->other);             \
        sb_aten_return(call, sb_aten_binary(call, op, map));                                       \
    }

BITS_HANDLER(bitwise_and, sb_bitwise_and, true)
BITS_HANDLER(bitwise_or, sb_bitwise_or, true)
BITS_HANDLER(bitwise_xor, sb_bitwise_xor, true)
BITS_HANDLER(bitwise_left_shift, sb_shift_left, false)
BITS_HANDLER(bitwise_right_shift, sb_shift_right, false)
BITS_HANDLER(__lshift__, sb_shift_left, false)
BITS_HANDLER(__rshift__, sb_shift_right, false)

SB_ATEN_HANDLER(bitwise_not, self) {
    sb_aten_return(call,
                   sb_aten_unary(call, sb_bitwise_not, on_bits(call, true, &args->self, NULL)));
}

// A conversion would lose the sign of a NaN, so PyTorch takes the calls in which one could meet it.
SB_ATEN_HANDLER(copysign, self, other) {
    const sb_aten_value *a = &args->self, *b = &args->other;
    const sb_dtype common = sb_aten_common_type(call, SB_ATEN_INPUTS(a, b));
    const sb_dtype dtype = sb_aten_is_float(common) ? common : call->default_dtype;
    const bool converts_floats = (sb_aten_is_float(a->tensor.dtype) && a->tensor.dtype != dtype) ||
                                 (sb_aten_is_float(b->tensor.dtype) && b->tensor.dtype != dtype);
    if (converts_floats || isnan(b->real))
        sb_aten_leave_to_pytorch(call);
    const sb_aten_map inputs = {.a = sb_aten_as_tensor(call, a, dtype),
                                .b = sb_aten_as_tensor(call, b, dtype)};
    sb_aten_return(call,
                   sb_aten_binary(call, sb_copysign, sb_aten_with_output(call, a, dtype, inputs)));
}

// ---- Selection ----

SB_ATEN_HANDLER(where, condition, self, other) {
    const sb_dtype dtype = sb_aten_common_type(call, SB_ATEN_INPUTS(&args->self, &args->other));
    const sb_aten_map inputs = {.a = sb_aten_as_tensor(call, &args->condition, SB_BOOL),
                                .b = sb_aten_as_tensor(call, &args->self, dtype),
                                .c = sb_aten_as_tensor(call, &args->other, dtype)};
    sb_aten_return(call,
                   sb_aten_ternary(call, sb_where, sb_aten_with_output(call, NULL, dtype, inputs)));
}

// Returns `value` where the mask holds, and x elsewhere. As in PyTorch, a new result is row-major.
static sb_tensor filled(sb_aten_call *call, const sb_aten_value *x, sb_tensor mask,
                        const sb_aten_value *value) {
    const sb_dtype dtype = x->tensor.dtype;
    sb_aten_map map = {.a = mask, .b = sb_aten_as_tensor(call, value, dtype), .c = x->tensor};
    if (call->is_in_place)
        map = sb_aten_with_output(call, x, dtype, map);
    else
        map.y = sb_aten_new_shaped(call, dtype, sb_aten_broadcast_form(call, map));
    return sb_aten_ternary(call, sb_where, map);
}

SB_ATEN_HANDLER(masked_fill, self, mask, value) {
    const sb_tensor mask = args->mask.tensor;
    sb_aten_require(call, mask.dtype == SB_BOOL, SB_CAUSE_DTYPE, "the mask is %s, and must be bool",
                    sb_dtype_name(mask.dtype));
    if (sb_aten_is_number(&args->value))
        sb_aten_require_fit(call, args->self.tensor.dtype, &args->value);
    else if (args->value.tensor.rank)
        sb_aten_require(call, false, SB_CAUSE_SHAPE,
                        "the value has shape %s, and must have no axes",
                        sb_aten_shape_text(call, args->value.tensor));
    sb_aten_return(call, filled(call, &args->self, mask, &args->value));
}

// Gives +0 to each element [..., i, j] for which is_outside(j, i + diagonal) holds.
static void return_triangle(sb_aten_call *call, sb_aten_binary_op *is_outside,
                            const sb_aten_value *x, int64_t diagonal) {
    const int rank = x->tensor.rank;
    if (!sb_aten_require(call, rank >= 2, SB_CAUSE_SHAPE,
                         "a triangle needs at least 2 axes, and this has %d", rank))
        return;
    const int64_t height = x->tensor.shape[rank - 2], width = x->tensor.shape[rank - 1];
    diagonal = diagonal < -height ? -height : diagonal > width ? width : diagonal;
    const sb_tensor rows = sb_aten_new(call, SB_INT64, 1, &height);
    const sb_tensor columns = sb_aten_new(call, SB_INT64, 1, &width);
    const sb_tensor mask = sb_aten_new(call, SB_BOOL, SB_SHAPE(height, width));
    SB_ATEN_RUN(call, sb_arange, rows, diagonal, 1);
    SB_ATEN_RUN(call, sb_arange, columns, 0, 1);
    SB_ATEN_RUN(call, is_outside, mask, columns, sb_insert_axis(rows, 1));
    sb_aten_return(call, filled(call, x, mask, SB_ATEN_OF_REAL(0)));
}

SB_ATEN_HANDLER(tril, self, diagonal) {
    return_triangle(call, sb_greater, &args->self, args->diagonal.integer);
}

SB_ATEN_HANDLER(triu, self, diagonal) {
    return_triangle(call, sb_less, &args->self, args->diagonal.integer);
}
