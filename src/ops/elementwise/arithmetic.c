// Element-wise arithmetic.
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/map.h"
#include "schedule/elementwise/copy.h"

#include <samebits/scalar.h>

SB_BINARY_OP(sb_add, y, a, b, .float32 = SB_MAP(map_add), .float64 = F64_ADD,
             .typed = SB_KERNEL(map_integer_binary), .operation = INTEGER_ADD,
             .kinds = SB_INTEGERS_AND_BOOL)
SB_BINARY_OP(sb_subtract, y, a, b, .float32 = SB_MAP(map_subtract), .float64 = F64_SUBTRACT,
             .typed = SB_KERNEL(map_integer_binary), .operation = INTEGER_SUBTRACT,
             .kinds = SB_INTEGERS)
SB_BINARY_OP(sb_multiply, y, a, b, .float32 = SB_MAP(map_multiply), .float64 = F64_MULTIPLY,
             .typed = SB_KERNEL(map_integer_binary), .operation = INTEGER_MULTIPLY,
             .kinds = SB_INTEGERS_AND_BOOL)
SB_BINARY_OP(sb_divide, y, a, b, .float32 = SB_MAP(map_divide), .float64 = F64_DIVIDE)
SB_TERNARY_OP(sb_fma, y, a, b, c, .float32 = SB_MAP(map_fma), .float64 = F64_FMA)
SB_BINARY_OP(sb_maximum, y, a, b, .float32 = SB_MAP(map_maximum), .float64 = F64_MAXIMUM,
             .typed = SB_KERNEL(map_integer_binary), .operation = INTEGER_MAXIMUM,
             .kinds = SB_INTEGERS_AND_BOOL)
SB_BINARY_OP(sb_minimum, y, a, b, .float32 = SB_MAP(map_minimum), .float64 = F64_MINIMUM,
             .typed = SB_KERNEL(map_integer_binary), .operation = INTEGER_MINIMUM,
             .kinds = SB_INTEGERS_AND_BOOL)

sb_status sb_affine(sb_context *context, sb_tensor y, sb_tensor x, float factor, float shift) {
    return SB_MAP_OP(context, (y, x),
                     .float32 = SB_MAP_WITH(map_affine, .factor = factor, .shift = shift));
}
// Adding -0 changes no value, so scaling and negation share the kernel of sb_affine.
sb_status sb_scale(sb_context *context, sb_tensor y, sb_tensor x, float factor) {
    return SB_MAP_OP(context, (y, x),
                     .float32 = SB_MAP_WITH(map_affine, .factor = factor, .shift = -0.0F));
}
SB_UNARY_OP(sb_negate, y, x, .float32 = SB_MAP_WITH(map_affine, .factor = -1, .shift = -0.0F),
            .float64 = F64_NEGATE, .typed = SB_KERNEL(map_integer_unary),
            .operation = INTEGER_NEGATE, .kinds = SB_INTEGERS)

SB_TERNARY_OP(sb_lerp, y, start, end, weight, .float32 = SB_MAP(map_lerp), .float64 = F64_LERP)
sb_status sb_add_product(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor a, sb_tensor b,
                         float factor) {
    return SB_MAP_OP(
        context, (y, x, a, b),
        .float32 = SB_MAP_WITH(map_add_term, .operation = ADD_FUSED_PRODUCT, .factor = factor));
}
sb_status sb_add_quotient(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor a, sb_tensor b,
                          float factor) {
    return SB_MAP_OP(context, (y, x, a, b),
                     .float32 =
                         SB_MAP_WITH(map_add_term, .operation = ADD_QUOTIENT, .factor = factor));
}

SB_UNARY_OP(sb_abs, y, x, .float32 = SB_MAP(map_abs), .float64 = F64_ABS,
            .typed = SB_KERNEL(map_integer_unary), .operation = INTEGER_ABS, .kinds = SB_INTEGERS)
SB_UNARY_OP(sb_fraction, y, x, .float32 = SB_MAP(map_fraction), .float64 = F64_FRACTION)
SB_UNARY_OP(sb_sqrt, y, x, .float32 = SB_MAP(map_sqrt), .float64 = F64_SQRT)
SB_UNARY_OP(sb_rsqrt, y, x, .float32 = SB_MAP(map_rsqrt), .float64 = F64_RSQRT)
SB_BINARY_OP(sb_hypot, y, a, b, .float64 = F64_HYPOT)

#define INTEGER_DIVISION(result)                                                                   \
    .typed = SB_KERNEL(map_integer_divide), .operation = (result), .kinds = SB_INTEGERS,           \
    .form = SB_FORM_DIVISION

SB_BINARY_OP(sb_floor_divide, y, a, b, .float64 = F64_FLOOR_DIVIDE,
             INTEGER_DIVISION(FLOOR_QUOTIENT))
SB_BINARY_OP(sb_floor_remainder, y, a, b, .float64 = F64_FLOOR_REMAINDER,
             INTEGER_DIVISION(FLOOR_REMAINDER))
SB_BINARY_OP(sb_truncated_divide, y, a, b, INTEGER_DIVISION(TRUNCATED_QUOTIENT))
SB_BINARY_OP(sb_truncated_remainder, y, a, b, .float64 = F64_TRUNCATED_REMAINDER,
             INTEGER_DIVISION(TRUNCATED_REMAINDER))

// ---- Steps of other ops ----

void sb_run_divide_by(sb_call *call, sb_tensor y, sb_tensor x, int64_t count) {
    sb_map(call, SB_MAP_WITH(map_divide_by, .value = sb_scalar_from_int(count)), SB_TENSORS(y, x));
}

void sb_run_reciprocal(sb_call *call, sb_tensor y, sb_tensor x) {
    sb_map(call, SB_MAP(map_divide), SB_TENSORS(y, sb_constant(call, sb_float_bits(1)), x));
}

void sb_run_affine(sb_call *call, sb_tensor y, sb_tensor x, float factor, float shift) {
    sb_map(call, SB_MAP_WITH(map_affine, .factor = factor, .shift = shift), SB_TENSORS(y, x));
}

void sb_run_multiply_then_add(sb_call *call, sb_tensor y, sb_tensor a, sb_tensor b, sb_tensor c) {
    sb_map(call, SB_MAP_WITH(map_add_term, .operation = ADD_ROUNDED_PRODUCT),
           SB_TENSORS(y, c, a, b));
}
