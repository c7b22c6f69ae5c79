// The launchers of the element-wise ops.
#include "ops/elementwise/float64.h"
#include "ops/elementwise/map.h"
#include "ops/elementwise/typed_map.h"

// clang-format off
// Generated from scripts/elementwise_ops.py. Edit that list, and not these lines.
sb_status sb_add(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_add", F64_ADD, names, SB_TENSORS(y, a, b));
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_integer_binary), .operation = INTEGER_ADD,
        .form = SB_FORM_PLAIN, .kinds = SB_INTEGERS_AND_BOOL, .also_floats = true};
    if (!sb_is_real(y.dtype))
        return sb_typed_map_op(context, "sb_add", op, names, SB_TENSORS(y, a, b));
    return sb_map_op(context, "sb_add", SB_MAP(map_add), names, SB_TENSORS(y, a, b));
}
sb_status sb_subtract(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_subtract", F64_SUBTRACT, names, SB_TENSORS(y, a, b));
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_integer_binary), .operation = INTEGER_SUBTRACT,
        .form = SB_FORM_PLAIN, .kinds = SB_INTEGERS, .also_floats = true};
    if (!sb_is_real(y.dtype))
        return sb_typed_map_op(context, "sb_subtract", op, names, SB_TENSORS(y, a, b));
    return sb_map_op(context, "sb_subtract", SB_MAP(map_subtract), names, SB_TENSORS(y, a, b));
}
sb_status sb_multiply(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_multiply", F64_MULTIPLY, names, SB_TENSORS(y, a, b));
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_integer_binary), .operation = INTEGER_MULTIPLY,
        .form = SB_FORM_PLAIN, .kinds = SB_INTEGERS_AND_BOOL, .also_floats = true};
    if (!sb_is_real(y.dtype))
        return sb_typed_map_op(context, "sb_multiply", op, names, SB_TENSORS(y, a, b));
    return sb_map_op(context, "sb_multiply", SB_MAP(map_multiply), names, SB_TENSORS(y, a, b));
}
sb_status sb_divide(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_divide", F64_DIVIDE, names, SB_TENSORS(y, a, b));
    return sb_map_op(context, "sb_divide", SB_MAP(map_divide), names, SB_TENSORS(y, a, b));
}
sb_status sb_fma(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b, sb_tensor c) {
    static const char *const names[] = {"y", "a", "b", "c", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_fma", F64_FMA, names, SB_TENSORS(y, a, b, c));
    return sb_map_op(context, "sb_fma", SB_MAP(map_fma), names, SB_TENSORS(y, a, b, c));
}
sb_status sb_maximum(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_maximum", F64_MAXIMUM, names, SB_TENSORS(y, a, b));
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_integer_binary), .operation = INTEGER_MAXIMUM,
        .form = SB_FORM_PLAIN, .kinds = SB_INTEGERS_AND_BOOL, .also_floats = true};
    if (!sb_is_real(y.dtype))
        return sb_typed_map_op(context, "sb_maximum", op, names, SB_TENSORS(y, a, b));
    return sb_map_op(context, "sb_maximum", SB_MAP(map_maximum), names, SB_TENSORS(y, a, b));
}
sb_status sb_minimum(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_minimum", F64_MINIMUM, names, SB_TENSORS(y, a, b));
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_integer_binary), .operation = INTEGER_MINIMUM,
        .form = SB_FORM_PLAIN, .kinds = SB_INTEGERS_AND_BOOL, .also_floats = true};
    if (!sb_is_real(y.dtype))
        return sb_typed_map_op(context, "sb_minimum", op, names, SB_TENSORS(y, a, b));
    return sb_map_op(context, "sb_minimum", SB_MAP(map_minimum), names, SB_TENSORS(y, a, b));
}
sb_status sb_pow(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_pow", F64_POW, names, SB_TENSORS(y, a, b));
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_integer_power), .operation = 0,
        .form = SB_FORM_PLAIN, .kinds = SB_INTEGERS, .also_floats = true};
    if (!sb_is_real(y.dtype))
        return sb_typed_map_op(context, "sb_pow", op, names, SB_TENSORS(y, a, b));
    return sb_map_op(context, "sb_pow", SB_MAP(map_pow), names, SB_TENSORS(y, a, b));
}
sb_status sb_affine(sb_context *context, sb_tensor y, sb_tensor x, float factor, float shift) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_map_op(context, "sb_affine",
                     SB_MAP_WITH(map_affine, .factor = factor, .shift = shift), names,
                     SB_TENSORS(y, x));
}
sb_status sb_scale(sb_context *context, sb_tensor y, sb_tensor x, float factor) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_map_op(context, "sb_scale", SB_MAP_WITH(map_affine, .factor = factor, .shift = -0.0F),
                     names, SB_TENSORS(y, x));
}
sb_status sb_negate(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_negate", F64_NEGATE, names, SB_TENSORS(y, x));
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_integer_unary), .operation = INTEGER_NEGATE,
        .form = SB_FORM_PLAIN, .kinds = SB_INTEGERS, .also_floats = true};
    if (!sb_is_real(y.dtype))
        return sb_typed_map_op(context, "sb_negate", op, names, SB_TENSORS(y, x));
    return sb_map_op(context, "sb_negate", SB_MAP_WITH(map_affine, .factor = -1, .shift = -0.0F),
                     names, SB_TENSORS(y, x));
}
sb_status sb_lerp(sb_context *context, sb_tensor y, sb_tensor start, sb_tensor end,
                  sb_tensor weight) {
    static const char *const names[] = {"y", "start", "end", "weight", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_lerp", F64_LERP, names,
                                 SB_TENSORS(y, start, end, weight));
    return sb_map_op(context, "sb_lerp", SB_MAP(map_lerp), names,
                     SB_TENSORS(y, start, end, weight));
}
sb_status sb_add_product(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor a, sb_tensor b,
                         float factor) {
    static const char *const names[] = {"y", "x", "a", "b", NULL};
    return sb_map_op(context, "sb_add_product",
                     SB_MAP_WITH(map_piecewise_triple, .operation = ADD_PRODUCT, .value = factor),
                     names, SB_TENSORS(y, x, a, b));
}
sb_status sb_add_quotient(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor a, sb_tensor b,
                          float factor) {
    static const char *const names[] = {"y", "x", "a", "b", NULL};
    return sb_map_op(context, "sb_add_quotient",
                     SB_MAP_WITH(map_piecewise_triple, .operation = ADD_QUOTIENT, .value = factor),
                     names, SB_TENSORS(y, x, a, b));
}
sb_status sb_clamp(sb_context *context, sb_tensor y, sb_tensor x, float low, float high) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_map_op(context, "sb_clamp",
                     SB_MAP_WITH(map_piecewise, .operation = CLAMP, .low = low, .high = high),
                     names, SB_TENSORS(y, x));
}
sb_status sb_fraction(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_fraction", F64_FRACTION, names, SB_TENSORS(y, x));
    return sb_map_op(context, "sb_fraction", SB_MAP_WITH(map_piecewise, .operation = FRACTION),
                     names, SB_TENSORS(y, x));
}
sb_status sb_abs(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_abs", F64_ABS, names, SB_TENSORS(y, x));
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_integer_unary), .operation = INTEGER_ABS,
        .form = SB_FORM_PLAIN, .kinds = SB_INTEGERS, .also_floats = true};
    if (!sb_is_real(y.dtype))
        return sb_typed_map_op(context, "sb_abs", op, names, SB_TENSORS(y, x));
    return sb_map_op(context, "sb_abs", SB_MAP(map_abs), names, SB_TENSORS(y, x));
}
sb_status sb_sqrt(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_sqrt", F64_SQRT, names, SB_TENSORS(y, x));
    return sb_map_op(context, "sb_sqrt", SB_MAP(map_sqrt), names, SB_TENSORS(y, x));
}
sb_status sb_rsqrt(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_rsqrt", F64_RSQRT, names, SB_TENSORS(y, x));
    return sb_map_op(context, "sb_rsqrt", SB_MAP_WITH(map_piecewise, .operation = INVERSE_ROOT),
                     names, SB_TENSORS(y, x));
}
sb_status sb_exp(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_exp", F64_EXP, names, SB_TENSORS(y, x));
    return sb_map_op(context, "sb_exp", SB_MAP(map_exp), names, SB_TENSORS(y, x));
}
sb_status sb_expm1(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_expm1", F64_EXPM1, names, SB_TENSORS(y, x));
    return sb_map_op(context, "sb_expm1", SB_MAP(map_expm1), names, SB_TENSORS(y, x));
}
sb_status sb_log(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_log", F64_LOG, names, SB_TENSORS(y, x));
    return sb_map_op(context, "sb_log", SB_MAP(map_log), names, SB_TENSORS(y, x));
}
sb_status sb_log2(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_log2", F64_LOG2, names, SB_TENSORS(y, x));
    return sb_map_op(context, "sb_log2", SB_MAP(map_log2), names, SB_TENSORS(y, x));
}
sb_status sb_log10(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_log10", F64_LOG10, names, SB_TENSORS(y, x));
    return sb_map_op(context, "sb_log10", SB_MAP(map_log10), names, SB_TENSORS(y, x));
}
sb_status sb_log1p(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_log1p", F64_LOG1P, names, SB_TENSORS(y, x));
    return sb_map_op(context, "sb_log1p", SB_MAP(map_log1p), names, SB_TENSORS(y, x));
}
sb_status sb_logaddexp(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_logaddexp", F64_LOGADDEXP, names,
                                 SB_TENSORS(y, a, b));
    return sb_map_op(context, "sb_logaddexp", SB_MAP(map_logaddexp), names, SB_TENSORS(y, a, b));
}
sb_status sb_xlogy(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_xlogy", F64_XLOGY, names, SB_TENSORS(y, a, b));
    return sb_map_op(context, "sb_xlogy", SB_MAP(map_xlogy), names, SB_TENSORS(y, a, b));
}
sb_status sb_logit(sb_context *context, sb_tensor y, sb_tensor x, float low, float high) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_map_op(context, "sb_logit", SB_MAP_WITH(map_logit, .low = low, .high = high), names,
                     SB_TENSORS(y, x));
}
sb_status sb_erf(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_erf", F64_ERF, names, SB_TENSORS(y, x));
    return sb_map_op(context, "sb_erf", SB_MAP(map_erf), names, SB_TENSORS(y, x));
}
sb_status sb_sin(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_sin", F64_SIN, names, SB_TENSORS(y, x));
    return sb_map_op(context, "sb_sin", SB_MAP(map_sin), names, SB_TENSORS(y, x));
}
sb_status sb_cos(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_cos", F64_COS, names, SB_TENSORS(y, x));
    return sb_map_op(context, "sb_cos", SB_MAP(map_cos), names, SB_TENSORS(y, x));
}
sb_status sb_tan(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_float64_map_op(context, "sb_tan", F64_TAN, names, SB_TENSORS(y, x));
}
sb_status sb_asin(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_float64_map_op(context, "sb_asin", F64_ASIN, names, SB_TENSORS(y, x));
}
sb_status sb_acos(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_float64_map_op(context, "sb_acos", F64_ACOS, names, SB_TENSORS(y, x));
}
sb_status sb_atan(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_float64_map_op(context, "sb_atan", F64_ATAN, names, SB_TENSORS(y, x));
}
sb_status sb_atan2(sb_context *context, sb_tensor y, sb_tensor rise, sb_tensor run) {
    static const char *const names[] = {"y", "rise", "run", NULL};
    return sb_float64_map_op(context, "sb_atan2", F64_ATAN2, names, SB_TENSORS(y, rise, run));
}
sb_status sb_hypot(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    return sb_float64_map_op(context, "sb_hypot", F64_HYPOT, names, SB_TENSORS(y, a, b));
}
sb_status sb_sinc(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_float64_map_op(context, "sb_sinc", F64_SINC, names, SB_TENSORS(y, x));
}
sb_status sb_sinh(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_float64_map_op(context, "sb_sinh", F64_SINH, names, SB_TENSORS(y, x));
}
sb_status sb_cosh(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_float64_map_op(context, "sb_cosh", F64_COSH, names, SB_TENSORS(y, x));
}
sb_status sb_asinh(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_float64_map_op(context, "sb_asinh", F64_ASINH, names, SB_TENSORS(y, x));
}
sb_status sb_acosh(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_float64_map_op(context, "sb_acosh", F64_ACOSH, names, SB_TENSORS(y, x));
}
sb_status sb_atanh(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_float64_map_op(context, "sb_atanh", F64_ATANH, names, SB_TENSORS(y, x));
}
sb_status sb_xlog1py(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    return sb_float64_map_op(context, "sb_xlog1py", F64_XLOG1PY, names, SB_TENSORS(y, a, b));
}
sb_status sb_ldexp(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor exponent) {
    static const char *const names[] = {"y", "x", "exponent", NULL};
    return sb_float64_map_op(context, "sb_ldexp", F64_LDEXP, names, SB_TENSORS(y, x, exponent));
}
sb_status sb_logaddexp2(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    return sb_float64_map_op(context, "sb_logaddexp2", F64_LOGADDEXP2, names, SB_TENSORS(y, a, b));
}
sb_status sb_entropy_term(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_float64_map_op(context, "sb_entropy_term", F64_ENTROPY_TERM, names, SB_TENSORS(y, x));
}
sb_status sb_erfc(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_float64_map_op(context, "sb_erfc", F64_ERFC, names, SB_TENSORS(y, x));
}
sb_status sb_erfcx(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_float64_map_op(context, "sb_erfcx", F64_ERFCX, names, SB_TENSORS(y, x));
}
sb_status sb_erfinv(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_float64_map_op(context, "sb_erfinv", F64_ERFINV, names, SB_TENSORS(y, x));
}
sb_status sb_ndtri(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_float64_map_op(context, "sb_ndtri", F64_NDTRI, names, SB_TENSORS(y, x));
}
sb_status sb_log_ndtr(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_float64_map_op(context, "sb_log_ndtr", F64_LOG_NDTR, names, SB_TENSORS(y, x));
}
sb_status sb_i0(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_float64_map_op(context, "sb_i0", F64_I0, names, SB_TENSORS(y, x));
}
sb_status sb_i1(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_float64_map_op(context, "sb_i1", F64_I1, names, SB_TENSORS(y, x));
}
sb_status sb_i0e(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_float64_map_op(context, "sb_i0e", F64_I0E, names, SB_TENSORS(y, x));
}
sb_status sb_i1e(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_float64_map_op(context, "sb_i1e", F64_I1E, names, SB_TENSORS(y, x));
}
sb_status sb_lgamma(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_float64_map_op(context, "sb_lgamma", F64_LGAMMA, names, SB_TENSORS(y, x));
}
sb_status sb_digamma(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_float64_map_op(context, "sb_digamma", F64_DIGAMMA, names, SB_TENSORS(y, x));
}
sb_status sb_polygamma(sb_context *context, sb_tensor y, sb_tensor n, sb_tensor x) {
    static const char *const names[] = {"y", "n", "x", NULL};
    return sb_float64_map_op(context, "sb_polygamma", F64_POLYGAMMA, names, SB_TENSORS(y, n, x));
}
sb_status sb_zeta(sb_context *context, sb_tensor y, sb_tensor s, sb_tensor q) {
    static const char *const names[] = {"y", "s", "q", NULL};
    return sb_float64_map_op(context, "sb_zeta", F64_ZETA, names, SB_TENSORS(y, s, q));
}
sb_status sb_gammainc(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor x) {
    static const char *const names[] = {"y", "a", "x", NULL};
    return sb_float64_map_op(context, "sb_gammainc", F64_GAMMAINC, names, SB_TENSORS(y, a, x));
}
sb_status sb_gammaincc(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor x) {
    static const char *const names[] = {"y", "a", "x", NULL};
    return sb_float64_map_op(context, "sb_gammaincc", F64_GAMMAINCC, names, SB_TENSORS(y, a, x));
}
sb_status sb_gamma_sample_slope(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor x) {
    static const char *const names[] = {"y", "a", "x", NULL};
    return sb_float64_map_op(context, "sb_gamma_sample_slope", F64_GAMMA_SAMPLE_SLOPE, names,
                             SB_TENSORS(y, a, x));
}
sb_status sb_beta_sample_slope(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor a,
                               sb_tensor total) {
    static const char *const names[] = {"y", "x", "a", "total", NULL};
    return sb_float64_map_op(context, "sb_beta_sample_slope", F64_BETA_SAMPLE_SLOPE, names,
                             SB_TENSORS(y, x, a, total));
}
sb_status sb_chebyshev_t(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree) {
    static const char *const names[] = {"y", "x", "degree", NULL};
    return sb_float64_map_op(context, "sb_chebyshev_t", F64_CHEBYSHEV_T, names,
                             SB_TENSORS(y, x, degree));
}
sb_status sb_chebyshev_u(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree) {
    static const char *const names[] = {"y", "x", "degree", NULL};
    return sb_float64_map_op(context, "sb_chebyshev_u", F64_CHEBYSHEV_U, names,
                             SB_TENSORS(y, x, degree));
}
sb_status sb_chebyshev_v(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree) {
    static const char *const names[] = {"y", "x", "degree", NULL};
    return sb_float64_map_op(context, "sb_chebyshev_v", F64_CHEBYSHEV_V, names,
                             SB_TENSORS(y, x, degree));
}
sb_status sb_chebyshev_w(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree) {
    static const char *const names[] = {"y", "x", "degree", NULL};
    return sb_float64_map_op(context, "sb_chebyshev_w", F64_CHEBYSHEV_W, names,
                             SB_TENSORS(y, x, degree));
}
sb_status sb_hermite_h(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree) {
    static const char *const names[] = {"y", "x", "degree", NULL};
    return sb_float64_map_op(context, "sb_hermite_h", F64_HERMITE_H, names,
                             SB_TENSORS(y, x, degree));
}
sb_status sb_hermite_he(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree) {
    static const char *const names[] = {"y", "x", "degree", NULL};
    return sb_float64_map_op(context, "sb_hermite_he", F64_HERMITE_HE, names,
                             SB_TENSORS(y, x, degree));
}
sb_status sb_laguerre_l(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree) {
    static const char *const names[] = {"y", "x", "degree", NULL};
    return sb_float64_map_op(context, "sb_laguerre_l", F64_LAGUERRE_L, names,
                             SB_TENSORS(y, x, degree));
}
sb_status sb_legendre_p(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree) {
    static const char *const names[] = {"y", "x", "degree", NULL};
    return sb_float64_map_op(context, "sb_legendre_p", F64_LEGENDRE_P, names,
                             SB_TENSORS(y, x, degree));
}
sb_status sb_tanh(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_tanh", F64_TANH, names, SB_TENSORS(y, x));
    return sb_map_op(context, "sb_tanh", SB_MAP(map_tanh), names, SB_TENSORS(y, x));
}
sb_status sb_sigmoid(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_sigmoid", F64_SIGMOID, names, SB_TENSORS(y, x));
    return sb_map_op(context, "sb_sigmoid", SB_MAP(map_sigmoid), names, SB_TENSORS(y, x));
}
sb_status sb_relu(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    if (y.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_relu", F64_RELU, names, SB_TENSORS(y, x));
    return sb_map_op(context, "sb_relu", SB_MAP(map_relu), names, SB_TENSORS(y, x));
}
sb_status sb_silu(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_map_op(context, "sb_silu", SB_MAP(map_silu), names, SB_TENSORS(y, x));
}
sb_status sb_gelu(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_map_op(context, "sb_gelu", SB_MAP(map_gelu), names, SB_TENSORS(y, x));
}
sb_status sb_gelu_tanh(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_map_op(context, "sb_gelu_tanh", SB_MAP(map_gelu_tanh), names, SB_TENSORS(y, x));
}
sb_status sb_elu(sb_context *context, sb_tensor y, sb_tensor x, float alpha) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_map_op(context, "sb_elu", SB_MAP_WITH(map_elu, .value = alpha), names,
                     SB_TENSORS(y, x));
}
sb_status sb_scaled_elu(sb_context *context, sb_tensor y, sb_tensor x, float alpha, float scale,
                        float rate) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_map_op(context, "sb_scaled_elu",
                     SB_MAP_WITH(map_scaled_elu, .value = scale, .low = alpha, .high = rate), names,
                     SB_TENSORS(y, x));
}
sb_status sb_leaky_relu(sb_context *context, sb_tensor y, sb_tensor x, float slope) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_map_op(context, "sb_leaky_relu",
                     SB_MAP_WITH(map_piecewise, .operation = LEAKY_RELU, .value = slope), names,
                     SB_TENSORS(y, x));
}
sb_status sb_prelu(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor slope) {
    static const char *const names[] = {"y", "x", "slope", NULL};
    return sb_map_op(context, "sb_prelu", SB_MAP_WITH(map_piecewise_pair, .operation = PRELU),
                     names, SB_TENSORS(y, x, slope));
}
sb_status sb_hardsigmoid(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_map_op(context, "sb_hardsigmoid",
                     SB_MAP_WITH(map_piecewise, .operation = HARDSIGMOID), names, SB_TENSORS(y, x));
}
sb_status sb_hardswish(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_map_op(context, "sb_hardswish", SB_MAP_WITH(map_piecewise, .operation = HARDSWISH),
                     names, SB_TENSORS(y, x));
}
sb_status sb_softplus(sb_context *context, sb_tensor y, sb_tensor x, float beta, float threshold) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_map_op(context, "sb_softplus",
                     SB_MAP_WITH(map_softplus, .value = beta, .high = threshold), names,
                     SB_TENSORS(y, x));
}
sb_status sb_mish(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_map_op(context, "sb_mish", SB_MAP(map_mish), names, SB_TENSORS(y, x));
}
sb_status sb_log_sigmoid(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    return sb_map_op(context, "sb_log_sigmoid", SB_MAP(map_log_sigmoid), names, SB_TENSORS(y, x));
}
sb_status sb_glu(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor gate) {
    static const char *const names[] = {"y", "x", "gate", NULL};
    return sb_map_op(context, "sb_glu", SB_MAP_WITH(map_gate, .value = 1), names,
                     SB_TENSORS(y, x, gate));
}
sb_status sb_tanh_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y) {
    static const char *const names[] = {"dx", "dy", "y", NULL};
    if (dx.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_tanh_backward", F64_TANH_BACKWARD, names,
                                 SB_TENSORS(dx, dy, y));
    return sb_map_op(context, "sb_tanh_backward", SB_MAP(map_tanh_backward), names,
                     SB_TENSORS(dx, dy, y));
}
sb_status sb_sigmoid_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y) {
    static const char *const names[] = {"dx", "dy", "y", NULL};
    if (dx.dtype == SB_FLOAT64)
        return sb_float64_map_op(context, "sb_sigmoid_backward", F64_SIGMOID_BACKWARD, names,
                                 SB_TENSORS(dx, dy, y));
    return sb_map_op(context, "sb_sigmoid_backward", SB_MAP(map_sigmoid_backward), names,
                     SB_TENSORS(dx, dy, y));
}
sb_status sb_relu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x) {
    static const char *const names[] = {"dx", "dy", "x", NULL};
    return sb_map_op(context, "sb_relu_backward", SB_MAP(map_relu_backward), names,
                     SB_TENSORS(dx, dy, x));
}
sb_status sb_silu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x) {
    static const char *const names[] = {"dx", "dy", "x", NULL};
    return sb_map_op(context, "sb_silu_backward", SB_MAP(map_silu_backward), names,
                     SB_TENSORS(dx, dy, x));
}
sb_status sb_gelu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x) {
    static const char *const names[] = {"dx", "dy", "x", NULL};
    return sb_map_op(context, "sb_gelu_backward", SB_MAP(map_gelu_backward), names,
                     SB_TENSORS(dx, dy, x));
}
sb_status sb_gelu_tanh_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x) {
    static const char *const names[] = {"dx", "dy", "x", NULL};
    return sb_map_op(context, "sb_gelu_tanh_backward", SB_MAP(map_gelu_tanh_backward), names,
                     SB_TENSORS(dx, dy, x));
}
sb_status sb_elu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                          float alpha) {
    static const char *const names[] = {"dx", "dy", "x", NULL};
    return sb_map_op(context, "sb_elu_backward", SB_MAP_WITH(map_elu_backward, .value = alpha),
                     names, SB_TENSORS(dx, dy, x));
}
sb_status sb_scaled_elu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y,
                                 sb_tensor x, float depth, float scale, float rate) {
    static const char *const names[] = {"dx", "dy", "y", "x", NULL};
    return sb_map_op(context, "sb_scaled_elu_backward",
                     SB_MAP_WITH(map_piecewise_triple, .operation = SCALED_ELU_GRADIENT, .value = scale, .low = depth, .high = rate),
                     names, SB_TENSORS(dx, dy, y, x));
}
sb_status sb_leaky_relu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                 float slope) {
    static const char *const names[] = {"dx", "dy", "x", NULL};
    return sb_map_op(context, "sb_leaky_relu_backward",
                     SB_MAP_WITH(map_piecewise_pair, .operation = LEAKY_RELU_GRADIENT, .value = slope),
                     names, SB_TENSORS(dx, dy, x));
}
sb_status sb_prelu_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                            sb_tensor slope) {
    static const char *const names[] = {"dx", "dy", "x", "slope", NULL};
    return sb_map_op(context, "sb_prelu_backward",
                     SB_MAP_WITH(map_piecewise_triple, .operation = PRELU_GRADIENT), names,
                     SB_TENSORS(dx, dy, x, slope));
}
sb_status sb_prelu_slope_terms(sb_context *context, sb_tensor terms, sb_tensor dy, sb_tensor x) {
    static const char *const names[] = {"terms", "dy", "x", NULL};
    return sb_map_op(context, "sb_prelu_slope_terms",
                     SB_MAP_WITH(map_piecewise_pair, .operation = PRELU_SLOPE_TERM), names,
                     SB_TENSORS(terms, dy, x));
}
sb_status sb_clamp_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x, float low,
                            float high) {
    static const char *const names[] = {"dx", "dy", "x", NULL};
    return sb_map_op(context, "sb_clamp_backward",
                     SB_MAP_WITH(map_piecewise_pair, .operation = CLAMP_GRADIENT, .low = low, .high = high),
                     names, SB_TENSORS(dx, dy, x));
}
sb_status sb_hardsigmoid_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x) {
    static const char *const names[] = {"dx", "dy", "x", NULL};
    return sb_map_op(context, "sb_hardsigmoid_backward",
                     SB_MAP_WITH(map_piecewise_pair, .operation = HARDSIGMOID_GRADIENT), names,
                     SB_TENSORS(dx, dy, x));
}
sb_status sb_hardswish_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x) {
    static const char *const names[] = {"dx", "dy", "x", NULL};
    return sb_map_op(context, "sb_hardswish_backward",
                     SB_MAP_WITH(map_piecewise_pair, .operation = HARDSWISH_GRADIENT), names,
                     SB_TENSORS(dx, dy, x));
}
sb_status sb_softplus_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                               float beta, float threshold) {
    static const char *const names[] = {"dx", "dy", "x", NULL};
    return sb_map_op(context, "sb_softplus_backward",
                     SB_MAP_WITH(map_softplus_backward, .value = beta, .high = threshold), names,
                     SB_TENSORS(dx, dy, x));
}
sb_status sb_mish_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x) {
    static const char *const names[] = {"dx", "dy", "x", NULL};
    return sb_map_op(context, "sb_mish_backward", SB_MAP(map_mish_backward), names,
                     SB_TENSORS(dx, dy, x));
}
sb_status sb_log_sigmoid_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x) {
    static const char *const names[] = {"dx", "dy", "x", NULL};
    return sb_map_op(context, "sb_log_sigmoid_backward", SB_MAP_WITH(map_gate, .value = -1), names,
                     SB_TENSORS(dx, dy, x));
}
sb_status sb_glu_gate_backward(sb_context *context, sb_tensor d_gate, sb_tensor dy, sb_tensor x,
                               sb_tensor gate) {
    static const char *const names[] = {"d_gate", "dy", "x", "gate", NULL};
    return sb_map_op(context, "sb_glu_gate_backward", SB_MAP(map_gate_backward), names,
                     SB_TENSORS(d_gate, dy, x, gate));
}
sb_status sb_logit_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x, float low,
                            float high, float outside) {
    static const char *const names[] = {"dx", "dy", "x", NULL};
    return sb_map_op(context, "sb_logit_backward",
                     SB_MAP_WITH(map_piecewise_pair, .operation = LOGIT_GRADIENT, .low = low, .high = high, .value = outside),
                     names, SB_TENSORS(dx, dy, x));
}
sb_status sb_squared_terms(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor target) {
    static const char *const names[] = {"y", "x", "target", NULL};
    return sb_map_op(context, "sb_squared_terms",
                     SB_MAP_WITH(map_piecewise_pair, .operation = SQUARED_TERM), names,
                     SB_TENSORS(y, x, target));
}
sb_status sb_huber_terms(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor target,
                         float delta) {
    static const char *const names[] = {"y", "x", "target", NULL};
    return sb_map_op(context, "sb_huber_terms",
                     SB_MAP_WITH(map_piecewise_pair, .operation = HUBER_TERM, .value = delta),
                     names, SB_TENSORS(y, x, target));
}
sb_status sb_smooth_l1_terms(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor target,
                             float beta) {
    static const char *const names[] = {"y", "x", "target", NULL};
    return sb_map_op(context, "sb_smooth_l1_terms",
                     SB_MAP_WITH(map_piecewise_pair, .operation = SMOOTH_L1_TERM, .value = beta),
                     names, SB_TENSORS(y, x, target));
}
sb_status sb_soft_margin_terms(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor target) {
    static const char *const names[] = {"y", "x", "target", NULL};
    return sb_map_op(context, "sb_soft_margin_terms", SB_MAP(map_soft_margin_terms), names,
                     SB_TENSORS(y, x, target));
}
sb_status sb_probability_terms(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor target) {
    static const char *const names[] = {"y", "x", "target", NULL};
    return sb_map_op(context, "sb_probability_terms", SB_MAP(map_probability_terms), names,
                     SB_TENSORS(y, x, target));
}
sb_status sb_logit_terms(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor target,
                         sb_tensor positive_weight) {
    static const char *const names[] = {"y", "x", "target", "positive_weight", NULL};
    return sb_map_op(context, "sb_logit_terms", SB_MAP(map_logit_terms), names,
                     SB_TENSORS(y, x, target, positive_weight));
}
sb_status sb_squared_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                    sb_tensor target, float factor) {
    static const char *const names[] = {"dx", "dy", "x", "target", NULL};
    return sb_map_op(context, "sb_squared_terms_backward",
                     SB_MAP_WITH(map_piecewise_triple, .operation = SQUARED_GRADIENT, .value = factor),
                     names, SB_TENSORS(dx, dy, x, target));
}
sb_status sb_huber_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                  sb_tensor target, float delta, float factor) {
    static const char *const names[] = {"dx", "dy", "x", "target", NULL};
    return sb_map_op(context, "sb_huber_terms_backward",
                     SB_MAP_WITH(map_piecewise_triple, .operation = HUBER_GRADIENT, .high = delta, .value = factor),
                     names, SB_TENSORS(dx, dy, x, target));
}
sb_status sb_smooth_l1_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                      sb_tensor target, float beta, float factor) {
    static const char *const names[] = {"dx", "dy", "x", "target", NULL};
    return sb_map_op(context, "sb_smooth_l1_terms_backward",
                     SB_MAP_WITH(map_piecewise_triple, .operation = SMOOTH_L1_GRADIENT, .high = beta, .value = factor),
                     names, SB_TENSORS(dx, dy, x, target));
}
sb_status sb_soft_margin_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                        sb_tensor x, sb_tensor target) {
    static const char *const names[] = {"dx", "dy", "x", "target", NULL};
    return sb_map_op(context, "sb_soft_margin_terms_backward", SB_MAP(map_soft_margin_backward),
                     names, SB_TENSORS(dx, dy, x, target));
}
sb_status sb_probability_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                        sb_tensor x, sb_tensor target) {
    static const char *const names[] = {"dx", "dy", "x", "target", NULL};
    return sb_map_op(context, "sb_probability_terms_backward",
                     SB_MAP_WITH(map_piecewise_triple, .operation = PROBABILITY_GRADIENT), names,
                     SB_TENSORS(dx, dy, x, target));
}
sb_status sb_floor_divide(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    if (sb_dtype_is(y.dtype, TYPE_KIND_FLOAT))
        return sb_float64_map_op(context, "sb_floor_divide", F64_FLOOR_DIVIDE, names,
                                 SB_TENSORS(y, a, b));
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_integer_divide), .operation = FLOOR_QUOTIENT,
        .form = SB_FORM_DIVISION, .kinds = SB_INTEGERS, .also_floats = true};
    return sb_typed_map_op(context, "sb_floor_divide", op, names, SB_TENSORS(y, a, b));
}
sb_status sb_floor_remainder(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    if (sb_dtype_is(y.dtype, TYPE_KIND_FLOAT))
        return sb_float64_map_op(context, "sb_floor_remainder", F64_FLOOR_REMAINDER, names,
                                 SB_TENSORS(y, a, b));
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_integer_divide), .operation = FLOOR_REMAINDER,
        .form = SB_FORM_DIVISION, .kinds = SB_INTEGERS, .also_floats = true};
    return sb_typed_map_op(context, "sb_floor_remainder", op, names, SB_TENSORS(y, a, b));
}
sb_status sb_truncated_divide(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_integer_divide), .operation = TRUNCATED_QUOTIENT,
        .form = SB_FORM_DIVISION, .kinds = SB_INTEGERS};
    return sb_typed_map_op(context, "sb_truncated_divide", op, names, SB_TENSORS(y, a, b));
}
sb_status sb_truncated_remainder(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    if (sb_dtype_is(y.dtype, TYPE_KIND_FLOAT))
        return sb_float64_map_op(context, "sb_truncated_remainder", F64_TRUNCATED_REMAINDER, names,
                                 SB_TENSORS(y, a, b));
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_integer_divide), .operation = TRUNCATED_REMAINDER,
        .form = SB_FORM_DIVISION, .kinds = SB_INTEGERS, .also_floats = true};
    return sb_typed_map_op(context, "sb_truncated_remainder", op, names, SB_TENSORS(y, a, b));
}
sb_status sb_bitwise_and(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_integer_binary), .operation = INTEGER_AND,
        .form = SB_FORM_PLAIN, .kinds = SB_INTEGERS_AND_BOOL};
    return sb_typed_map_op(context, "sb_bitwise_and", op, names, SB_TENSORS(y, a, b));
}
sb_status sb_bitwise_or(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_integer_binary), .operation = INTEGER_OR,
        .form = SB_FORM_PLAIN, .kinds = SB_INTEGERS_AND_BOOL};
    return sb_typed_map_op(context, "sb_bitwise_or", op, names, SB_TENSORS(y, a, b));
}
sb_status sb_bitwise_xor(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_integer_binary), .operation = INTEGER_XOR,
        .form = SB_FORM_PLAIN, .kinds = SB_INTEGERS_AND_BOOL};
    return sb_typed_map_op(context, "sb_bitwise_xor", op, names, SB_TENSORS(y, a, b));
}
sb_status sb_bitwise_not(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_integer_unary), .operation = INTEGER_NOT,
        .form = SB_FORM_PLAIN, .kinds = SB_INTEGERS_AND_BOOL};
    return sb_typed_map_op(context, "sb_bitwise_not", op, names, SB_TENSORS(y, x));
}
sb_status sb_shift_left(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_integer_binary), .operation = INTEGER_SHIFT_LEFT,
        .form = SB_FORM_PLAIN, .kinds = SB_INTEGERS};
    return sb_typed_map_op(context, "sb_shift_left", op, names, SB_TENSORS(y, a, b));
}
sb_status sb_shift_right(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_integer_binary), .operation = INTEGER_SHIFT_RIGHT,
        .form = SB_FORM_PLAIN, .kinds = SB_INTEGERS};
    return sb_typed_map_op(context, "sb_shift_right", op, names, SB_TENSORS(y, a, b));
}
sb_status sb_equal(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_compare), .operation = COMPARE_EQUAL,
        .form = SB_FORM_TEST, .kinds = SB_ALL_KINDS};
    return sb_typed_map_op(context, "sb_equal", op, names, SB_TENSORS(y, a, b));
}
sb_status sb_not_equal(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_compare), .operation = COMPARE_NOT_EQUAL,
        .form = SB_FORM_TEST, .kinds = SB_ALL_KINDS};
    return sb_typed_map_op(context, "sb_not_equal", op, names, SB_TENSORS(y, a, b));
}
sb_status sb_less(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_compare), .operation = COMPARE_LESS,
        .form = SB_FORM_TEST, .kinds = SB_ALL_KINDS};
    return sb_typed_map_op(context, "sb_less", op, names, SB_TENSORS(y, a, b));
}
sb_status sb_less_equal(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_compare), .operation = COMPARE_LESS_EQUAL,
        .form = SB_FORM_TEST, .kinds = SB_ALL_KINDS};
    return sb_typed_map_op(context, "sb_less_equal", op, names, SB_TENSORS(y, a, b));
}
sb_status sb_greater(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_compare), .operation = COMPARE_GREATER,
        .form = SB_FORM_TEST, .kinds = SB_ALL_KINDS};
    return sb_typed_map_op(context, "sb_greater", op, names, SB_TENSORS(y, a, b));
}
sb_status sb_greater_equal(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_compare), .operation = COMPARE_GREATER_EQUAL,
        .form = SB_FORM_TEST, .kinds = SB_ALL_KINDS};
    return sb_typed_map_op(context, "sb_greater_equal", op, names, SB_TENSORS(y, a, b));
}
sb_status sb_logical_and(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_logic), .operation = LOGIC_AND,
        .form = SB_FORM_TEST, .kinds = SB_ALL_KINDS};
    return sb_typed_map_op(context, "sb_logical_and", op, names, SB_TENSORS(y, a, b));
}
sb_status sb_logical_or(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_logic), .operation = LOGIC_OR,
        .form = SB_FORM_TEST, .kinds = SB_ALL_KINDS};
    return sb_typed_map_op(context, "sb_logical_or", op, names, SB_TENSORS(y, a, b));
}
sb_status sb_logical_xor(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    static const char *const names[] = {"y", "a", "b", NULL};
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_logic), .operation = LOGIC_XOR,
        .form = SB_FORM_TEST, .kinds = SB_ALL_KINDS};
    return sb_typed_map_op(context, "sb_logical_xor", op, names, SB_TENSORS(y, a, b));
}
sb_status sb_logical_not(sb_context *context, sb_tensor y, sb_tensor x) {
    static const char *const names[] = {"y", "x", NULL};
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_logical_not), .operation = 0,
        .form = SB_FORM_TEST, .kinds = SB_ALL_KINDS};
    return sb_typed_map_op(context, "sb_logical_not", op, names, SB_TENSORS(y, x));
}
sb_status sb_where(sb_context *context, sb_tensor y, sb_tensor condition, sb_tensor a,
                   sb_tensor b) {
    static const char *const names[] = {"y", "condition", "a", "b", NULL};
    static const sb_typed_op op = {
        .kernel = SB_KERNEL(map_choose), .operation = 0,
        .form = SB_FORM_CHOICE, .kinds = SB_ALL_KINDS};
    return sb_typed_map_op(context, "sb_where", op, names, SB_TENSORS(y, condition, a, b));
}
// End of the generated lines.
// clang-format on
