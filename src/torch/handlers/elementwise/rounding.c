// Handles the ops that round to whole numbers or to decimals, and the sign.
#include "torch/handlers/elementwise/arithmetic.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static sb_tensor rounded(sb_aten_call *call, sb_aten_unary_op *op, const sb_aten_value *self,
                         const sb_aten_value *x) {
    if (!sb_aten_is_float(x->tensor.dtype))
        sb_aten_leave_to_pytorch(call);
    return sb_aten_unary(call, op, sb_aten_promoted(call, self, SB_ABSENT, SB_ATEN_INPUTS(x)));
}

#define ROUNDING_HANDLER(name, op)                                                                 \
    SB_ATEN_HANDLER(name, self) {                                                                  \
        sb_aten_return(call, rounded(call, op, &args->self, &args->self));                         \
    }

ROUNDING_HANDLER(floor, sb_floor)
ROUNDING_HANDLER(ceil, sb_ceil)
ROUNDING_HANDLER(trunc, sb_truncate)
ROUNDING_HANDLER(sign, sb_sign)
ROUNDING_HANDLER(sgn, sb_sign)

// Reading the number rounds correctly, which a math library's pow does not promise.
static double power_of_ten(uint64_t exponent) {
    char text[32];
    snprintf(text, sizeof text, "1e%" PRIu64, exponent);
    return strtod(text, NULL);
}

// Computes x * 10^decimals, with a division if that is a fraction.
static sb_tensor shifted(sb_aten_call *call, const sb_aten_value *x, double power, bool grows) {
    if (grows)
        return sb_aten_scale(call, NULL, x, power);
    return sb_aten_binary(call, sb_divide,
                          sb_aten_in_floats(call, NULL, SB_ATEN_INPUTS(x, SB_ATEN_OF_REAL(power))));
}

SB_ATEN_HANDLER(round, self, decimals) {
    const int64_t decimals = args->decimals.integer;
    if (decimals == 0) {
        sb_aten_return(call, rounded(call, sb_round, &args->self, &args->self));
        return;
    }
    const double power = power_of_ten(decimals > 0 ? (uint64_t)decimals : 0 - (uint64_t)decimals);
    const sb_tensor whole = shifted(call, &args->self, power, decimals > 0);
    SB_ATEN_RUN(call, sb_round, whole, whole);
    sb_aten_return(call, shifted(call, SB_ATEN_OF_TENSOR(whole), power, decimals < 0));
}
