// Computes arithmetic in float64, on operands of any float types.
// The kernel is a typed MAP function (lib/typed_map.h), so a call takes one element of each
// operand. s.operation is an F64_ constant. The variant's SB_DOUBLES chooses the device's own
// doubles.
#include "../lib/typed_map.h"

#include "../args/float64.h"
#include "../lib/float64/elementary.h"
#include "../lib/float64/elements.h"

// A variant for large tensors knows whether its inputs are narrower than float64.
INLINE f64 truncated_remainder(f64 a, f64 b, typed_scalars s) {
#if SB_DOUBLES && defined(FIXED_TYPES)
    if (type_size(OPERAND_TYPE(s, 1)) < 8 && type_size(OPERAND_TYPE(s, 2)) < 8)
        return d_fmod_of_float32(a, b);
#endif
    return d_fmod(a, b);
}

// An operation ignores the operands that it does not have, and F64_CONVERT returns a.
// clang-format off
INLINE f64 d_arithmetic(f64 a, f64 b, f64 c, typed_scalars s) {
    switch (s.operation) {
    case F64_ADD: return d_add(a, b);
    case F64_SUBTRACT: return d_sub(a, b);
    case F64_MULTIPLY: return d_mul(a, b);
    case F64_DIVIDE: return d_div(a, b);
    case F64_FMA: return d_fma(a, b, c);
    case F64_MAXIMUM: return d_extreme(a, b, false);
    case F64_MINIMUM: return d_extreme(a, b, true);
    case F64_NEGATE: return d_negate(a);
    case F64_ABS: return d_abs(a);
    case F64_SQRT: return d_sqrt(a);
    case F64_RSQRT: return d_div(D(1.0f), d_sqrt(a));
    case F64_FRACTION: return d_sub(a, d_truncate(a));
    case F64_LERP: return d_fma(d_sub(b, a), d_less(c, D(0.5f)) ? c : d_sub(c, D(1.0f)), d_less(c, D(0.5f)) ? a : b);
    case F64_RELU: return (d_is_nan(a) | d_less(D(0.0f), a)) ? a : D(0.0f);
    case F64_TANH_BACKWARD: return d_mul(a, d_fma(d_negate(b), b, D(1.0f)));
    case F64_SIGMOID_BACKWARD: return d_mul(a, d_fma(d_negate(b), b, b));
    case F64_HYPOT: return d_hypot(a, b);
    case F64_TRUNCATED_REMAINDER: return truncated_remainder(a, b, s);
    case F64_FLOOR_REMAINDER: return d_floor_remainder(truncated_remainder(a, b, s), b);
    case F64_FLOOR_DIVIDE: return d_floor_divide(truncated_remainder(a, b, s), a, b);
    default: return a;
    }
}
// clang-format on

MAP map_float64_arithmetic(element y, element a, element b, element c, typed_scalars s) {
    d_store(y, d_arithmetic(d_load(a), d_load(b), d_load(c), s));
}
