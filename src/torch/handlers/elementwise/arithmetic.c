// Handles element-wise arithmetic, for floats and integers.
#include "torch/handlers/elementwise/arithmetic.h"

#include <math.h>
#include <string.h>

static const sb_aten_value none = {.kind = SB_ATEN_NONE};
static const sb_aten_value one = {.kind = SB_ATEN_INTEGER, .integer = 1, .real = 1};

static bool has_floats(const sb_aten_call *call, const sb_aten_value *a, const sb_aten_value *b) {
    return sb_aten_is_float(sb_aten_common_type(call, SB_ATEN_INPUTS(a, b)));
}

// PyTorch refuses most arithmetic on bools, and the library has none of what it allows.
static void leave_bools(sb_aten_call *call, const sb_aten_value *a, const sb_aten_value *b) {
    if (sb_aten_common_type(call, SB_ATEN_INPUTS(a, b)) == SB_BOOL)
        sb_aten_leave_to_pytorch(call);
}

static sb_tensor binary(sb_aten_call *call, sb_aten_binary_op *op, const sb_aten_value *self,
                        const sb_aten_value *a, const sb_aten_value *b) {
    return sb_aten_binary(call, op, sb_aten_keeping_integers(call, self, SB_ATEN_INPUTS(a, b)));
}

static sb_tensor fused(sb_aten_call *call, const sb_aten_value *self, const sb_aten_value *a,
                       const sb_aten_value *b, const sb_aten_value *c) {
    return sb_aten_ternary(call, sb_fma, sb_aten_in_floats(call, self, SB_ATEN_INPUTS(a, b, c)));
}

sb_tensor sb_aten_affine(sb_aten_call *call, const sb_aten_value *self, const sb_aten_value *x,
                         double factor, double shift) {
    if (sb_aten_is_in_float64(call, SB_ATEN_INPUTS(x)))
        return fused(call, self, x, SB_ATEN_OF_REAL(factor), SB_ATEN_OF_REAL(shift));
    const sb_aten_map map = sb_aten_in_floats(call, self, SB_ATEN_INPUTS(x));
    SB_ATEN_RUN(call, sb_affine, map.y, map.a, (float)factor, (float)shift);
    return map.y;
}

// ---- Sums ----

// Computes fma(b, alpha, a). Unless alpha is 1, the result lies in memory like b.
static sb_tensor add_floats(sb_aten_call *call, const sb_aten_value *self, const sb_aten_value *a,
                            const sb_aten_value *b, double alpha) {
    if (sb_aten_is_number(b) && fabs(alpha) == 1)
        return sb_aten_affine(call, self, a, 1, alpha * b->real);
    if (sb_aten_is_number(a))
        return sb_aten_affine(call, self, b, alpha, a->real);
    if (alpha == 1)
        return binary(call, sb_add, self, a, b);
    if (alpha != -1)
        return fused(call, self, b, SB_ATEN_OF_REAL(alpha), a);
    const sb_aten_map map = sb_aten_in_floats(call, self, SB_ATEN_INPUTS(b, a));
    SB_ATEN_RUN(call, sb_subtract, map.y, map.b, map.a);
    return map.y;
}

// Computes a + b * alpha or a - b * alpha, as the op says.
static sb_tensor add_integers(sb_aten_call *call, sb_aten_binary_op *op, const sb_aten_value *self,
                              const sb_aten_value *a, const sb_aten_value *b,
                              const sb_aten_value *alpha) {
    sb_aten_map map = sb_aten_promoted(call, self, SB_ABSENT, SB_ATEN_INPUTS(a, b));
    if (!sb_aten_require(call, alpha->kind != SB_ATEN_REAL || map.y.dtype == SB_BOOL,
                         SB_CAUSE_VALUE, "for integers, alpha must be an integer, and is %g",
                         alpha->real))
        return SB_NONE;
    sb_aten_require_fit(call, map.y.dtype, alpha);
    if (alpha->real != 1)
        map.b = binary(call, sb_multiply, NULL, SB_ATEN_OF_TENSOR(map.b),
                       SB_ATEN_OF_TENSOR(sb_aten_number(call, map.y.dtype, alpha)));
    return sb_aten_binary(call, op, map);
}

static bool is_bool(const sb_aten_value *x) {
    return x->kind == SB_ATEN_BOOL || x->tensor.dtype == SB_BOOL;
}

static sb_tensor subtract(sb_aten_call *call, const sb_aten_value *self, const sb_aten_value *a,
                          const sb_aten_value *b, const sb_aten_value *alpha) {
    const sb_dtype widest = sb_aten_promote(a->tensor.dtype, b->tensor.dtype);
    sb_aten_require(call, sb_aten_is_float(widest) || !(is_bool(a) || is_bool(b)), SB_CAUSE_VALUE,
                    "bools cannot be subtracted; `~` inverts a mask, and `^` compares two");
    // The negative of the integer 0 is +0.
    if (has_floats(call, a, b))
        return add_floats(call, self, a, b,
                          alpha->kind == SB_ATEN_REAL ? -alpha->real : 0 - alpha->real);
    return add_integers(call, sb_subtract, self, a, b, alpha);
}

SB_ATEN_HANDLER(add, self, other, alpha) {
    const sb_aten_value *a = &args->self, *b = &args->other;
    sb_aten_return(call, has_floats(call, a, b)
                             ? add_floats(call, a, a, b, args->alpha.real)
                             : add_integers(call, sb_add, a, a, b, &args->alpha));
}

SB_ATEN_HANDLER(sub, self, other, alpha) {
    sb_aten_return(call, subtract(call, &args->self, &args->self, &args->other, &args->alpha));
}

SB_ATEN_HANDLER(rsub, self, other, alpha) {
    sb_aten_return(call, subtract(call, NULL, &args->other, &args->self, &args->alpha));
}

// ---- Products and quotients ----

SB_ATEN_HANDLER(mul, self, other) {
    const sb_aten_value *a = &args->self, *b = &args->other;
    sb_aten_return(call, sb_aten_is_number(b) && has_floats(call, a, b)
                             ? sb_aten_scale(call, a, a, b->real)
                             : binary(call, sb_multiply, a, a, b));
}

static sb_tensor divide(sb_aten_call *call, const sb_aten_value *self, const sb_aten_value *a,
                        const sb_aten_value *b) {
    return sb_aten_binary(call, sb_divide, sb_aten_in_floats(call, self, SB_ATEN_INPUTS(a, b)));
}

// Runs a division with a whole quotient, or its remainder. A zero in a tensor of integers is
// reported by the next read.
static sb_tensor divide_whole(sb_aten_call *call, sb_aten_binary_op *op, const sb_aten_value *a,
                              const sb_aten_value *b) {
    leave_bools(call, a, b);
    sb_aten_require(call, !sb_aten_is_number(b) || b->real != 0 || has_floats(call, a, b),
                    SB_CAUSE_VALUE, "ZeroDivisionError: an integer is divided by zero");
    return binary(call, op, a, a, b);
}

static sb_tensor divide_toward_zero(sb_aten_call *call, const sb_aten_value *a,
                                    const sb_aten_value *b) {
    if (!has_floats(call, a, b))
        return divide_whole(call, sb_truncated_divide, a, b);
    const sb_tensor y = divide(call, a, a, b);
    SB_ATEN_RUN(call, sb_truncate, y, y);
    return y;
}

SB_ATEN_HANDLER(div, self, other, rounding_mode) {
    const sb_aten_value *a = &args->self, *b = &args->other;
    const char *mode = args->rounding_mode.text;
    if (!mode)
        sb_aten_return(call, divide(call, a, a, b));
    else if (strcmp(mode, "floor") == 0)
        sb_aten_return(call, divide_whole(call, sb_floor_divide, a, b));
    else if (sb_aten_require(call, strcmp(mode, "trunc") == 0, SB_CAUSE_VALUE,
                             "the rounding mode is '%s', and must be 'floor' or 'trunc'", mode))
        sb_aten_return(call, divide_toward_zero(call, a, b));
}

SB_ATEN_HANDLER(floor_divide, self, other) {
    sb_aten_return(call, divide_whole(call, sb_floor_divide, &args->self, &args->other));
}

SB_ATEN_HANDLER(remainder, self, other) {
    sb_aten_return(call, divide_whole(call, sb_floor_remainder, &args->self, &args->other));
}

SB_ATEN_HANDLER(fmod, self, other) {
    sb_aten_return(call, divide_whole(call, sb_truncated_remainder, &args->self, &args->other));
}

SB_ATEN_HANDLER(reciprocal, self) {
    sb_aten_return(call, divide(call, &args->self, &one, &args->self));
}

SB_ATEN_HANDLER(pow, self, exponent) {
    const sb_aten_value *a = &args->self, *b = &args->exponent;
    const sb_dtype dtype = sb_aten_common_type(call, SB_ATEN_INPUTS(a, b));
    leave_bools(call, a, b);
    if (sb_aten_is_number(b) && !sb_aten_is_float(dtype)) {
        sb_aten_require(call, b->integer >= 0, SB_CAUSE_VALUE,
                        "Integers to negative integer powers are not allowed.");
        sb_aten_require_fit(call, dtype, b);
    }
    if (sb_aten_is_number(b) && b->real == 2 && sb_aten_is_float(dtype))
        sb_aten_return(call, sb_aten_binary(call, sb_multiply,
                                            sb_aten_in_floats(call, a, SB_ATEN_INPUTS(a, a))));
    else
        sb_aten_return(call, binary(call, sb_pow, a, a, b));
}

// ---- Signs and extremes ----

static void return_unary(sb_aten_call *call, sb_aten_unary_op *op, const sb_aten_value *x) {
    leave_bools(call, x, x);
    sb_aten_return(call,
                   sb_aten_unary(call, op, sb_aten_keeping_integers(call, x, SB_ATEN_INPUTS(x))));
}

SB_ATEN_HANDLER(neg, self) {
    return_unary(call, sb_negate, &args->self);
}

SB_ATEN_HANDLER(abs, self) {
    return_unary(call, sb_abs, &args->self);
}

SB_ATEN_HANDLER(maximum, self, other) {
    sb_aten_return(call, binary(call, sb_maximum, NULL, &args->self, &args->other));
}

SB_ATEN_HANDLER(minimum, self, other) {
    sb_aten_return(call, binary(call, sb_minimum, NULL, &args->self, &args->other));
}

static bool is_beyond_range(const sb_aten_value *bound, sb_dtype dtype) {
    if (!sb_aten_is_number(bound) || sb_aten_is_float(dtype) || dtype == SB_INT64)
        return false;
    const int64_t count = INT64_C(1) << (8 * sb_element_size(dtype));
    const int64_t lowest = dtype == SB_UINT8 ? 0 : -count / 2;
    return bound->integer < lowest || bound->integer >= lowest + count;
}

// Returns x in the type of the clamp's result. Integers stay integers only if the bounds are, too.
// PyTorch decides whether a bound that their type cannot hold is an error, or has no effect.
static sb_tensor clamped_operand(sb_aten_call *call, const sb_aten_value *x,
                                 const sb_aten_value *low, const sb_aten_value *high) {
    const sb_dtype dtype = sb_aten_common_type(call, SB_ATEN_INPUTS(x, low, high));
    if (dtype == SB_BOOL || is_beyond_range(low, dtype) || is_beyond_range(high, dtype))
        sb_aten_leave_to_pytorch(call);
    return sb_aten_cast(call, x->tensor, dtype);
}

sb_tensor sb_aten_clamp(sb_aten_call *call, const sb_aten_value *self, const sb_aten_value *low,
                        const sb_aten_value *high) {
    sb_aten_require(call, sb_aten_is_given(low) || sb_aten_is_given(high), SB_CAUSE_VALUE,
                    "clamp needs at least one of 'min' and 'max'");
    sb_aten_value x = {.kind = SB_ATEN_TENSOR, .tensor = clamped_operand(call, self, low, high)};
    if (sb_aten_is_number(low) && sb_aten_is_number(high) && x.tensor.dtype == SB_FLOAT32) {
        const sb_aten_map map = sb_aten_in_floats(call, self, SB_ATEN_INPUTS(&x));
        SB_ATEN_RUN(call, sb_clamp, map.y, map.a, (float)low->real, (float)high->real);
        return map.y;
    }
    if (!sb_aten_is_given(high))
        return binary(call, sb_maximum, self, &x, low);
    if (sb_aten_is_given(low))
        x.tensor = binary(call, sb_maximum, NULL, &x, low);
    return binary(call, sb_minimum, self, &x, high);
}

SB_ATEN_HANDLER(clamp, self, min, max) {
    sb_aten_return(call, sb_aten_clamp(call, &args->self, &args->min, &args->max));
}

SB_ATEN_HANDLER(clamp_min, self, min) {
    sb_aten_return(call, sb_aten_clamp(call, &args->self, &args->min, &none));
}

SB_ATEN_HANDLER(clamp_max, self, max) {
    sb_aten_return(call, sb_aten_clamp(call, &args->self, &none, &args->max));
}

// ---- Ops of three tensors ----

SB_ATEN_HANDLER(lerp, self, end, weight) {
    const sb_aten_map map = sb_aten_in_floats(
        call, &args->self, SB_ATEN_INPUTS(&args->self, &args->end, &args->weight));
    sb_aten_return(call, sb_aten_ternary(call, sb_lerp, map));
}

SB_ATEN_HANDLER(addcmul, self, tensor1, tensor2, value) {
    const sb_aten_value *x = &args->self, *a = &args->tensor1, *b = &args->tensor2;
    const sb_dtype dtype = sb_aten_common_type(call, SB_ATEN_INPUTS(x, a, b));
    if (dtype == SB_FLOAT32) {
        const sb_aten_map map = sb_aten_in_floats(call, x, SB_ATEN_INPUTS(x, a, b));
        SB_ATEN_RUN(call, sb_add_product, map.y, map.a, map.b, map.c, (float)args->value.real);
        sb_aten_return(call, map.y);
        return;
    }
    const sb_aten_value *first = SB_ATEN_OF_TENSOR(sb_aten_cast(call, a->tensor, dtype));
    const sb_aten_value *factor = SB_ATEN_OF_TENSOR(sb_aten_number(call, dtype, &args->value));
    const sb_aten_value *scaled = SB_ATEN_OF_TENSOR(binary(call, sb_multiply, NULL, first, factor));
    if (dtype == SB_FLOAT64)
        sb_aten_return(call, fused(call, x, scaled, b, x));
    else
        sb_aten_return(call, binary(call, sb_add, x, x,
                                    SB_ATEN_OF_TENSOR(binary(call, sb_multiply, NULL, scaled, b))));
}

SB_ATEN_HANDLER(addcdiv, self, tensor1, tensor2, value) {
    const sb_aten_value *x = &args->self, *a = &args->tensor1, *b = &args->tensor2;
    if (sb_aten_is_in_float64(call, SB_ATEN_INPUTS(x, a, b))) {
        const sb_aten_value *quotient = SB_ATEN_OF_TENSOR(divide(call, NULL, a, b));
        sb_aten_return(call, fused(call, x, quotient, &args->value, x));
        return;
    }
    const sb_aten_map map = sb_aten_in_floats(call, x, SB_ATEN_INPUTS(x, a, b));
    SB_ATEN_RUN(call, sb_add_quotient, map.y, map.a, map.b, map.c, (float)args->value.real);
    sb_aten_return(call, map.y);
}
