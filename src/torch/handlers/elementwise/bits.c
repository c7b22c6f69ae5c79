// Handles the ops on the bits of integers, and on the sign bit of floats.
#include "torch/handlers/elementwise/operands.h"

#include <math.h>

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
