// The elementary functions. One that names no float32 kernel computes in float64 for every type.
#include "ops/elementwise/map.h"

sb_status sb_exp(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float32 = SB_MAP(map_exp), .float64 = F64_EXP);
}
sb_status sb_expm1(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float32 = SB_MAP(map_expm1), .float64 = F64_EXPM1);
}
sb_status sb_ldexp(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor exponent) {
    return SB_MAP_OP(context, (y, x, exponent), .float64 = F64_LDEXP);
}

sb_status sb_log(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float32 = SB_MAP(map_log), .float64 = F64_LOG);
}
sb_status sb_log2(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float32 = SB_MAP(map_log2), .float64 = F64_LOG2);
}
sb_status sb_log10(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float32 = SB_MAP(map_log10), .float64 = F64_LOG10);
}
sb_status sb_log1p(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float32 = SB_MAP(map_log1p), .float64 = F64_LOG1P);
}
sb_status sb_logaddexp(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return SB_MAP_OP(context, (y, a, b), .float32 = SB_MAP(map_logaddexp),
                     .float64 = F64_LOGADDEXP);
}
sb_status sb_logaddexp2(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return SB_MAP_OP(context, (y, a, b), .float64 = F64_LOGADDEXP2);
}
sb_status sb_xlogy(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return SB_MAP_OP(context, (y, a, b), .float32 = SB_MAP(map_xlogy), .float64 = F64_XLOGY);
}
sb_status sb_xlog1py(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return SB_MAP_OP(context, (y, a, b), .float64 = F64_XLOG1PY);
}
sb_status sb_entropy_term(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float64 = F64_ENTROPY_TERM);
}

sb_status sb_sin(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float32 = SB_MAP(map_sin), .float64 = F64_SIN);
}
sb_status sb_cos(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float32 = SB_MAP(map_cos), .float64 = F64_COS);
}
sb_status sb_tan(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float64 = F64_TAN);
}
sb_status sb_sinc(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float64 = F64_SINC);
}
sb_status sb_asin(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float64 = F64_ASIN);
}
sb_status sb_acos(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float64 = F64_ACOS);
}
sb_status sb_atan(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float64 = F64_ATAN);
}
sb_status sb_atan2(sb_context *context, sb_tensor y, sb_tensor rise, sb_tensor run) {
    return SB_MAP_OP(context, (y, rise, run), .float64 = F64_ATAN2);
}

sb_status sb_sinh(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float64 = F64_SINH);
}
sb_status sb_cosh(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float64 = F64_COSH);
}
sb_status sb_asinh(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float64 = F64_ASINH);
}
sb_status sb_acosh(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float64 = F64_ACOSH);
}
sb_status sb_atanh(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float64 = F64_ATANH);
}

sb_status sb_erf(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float32 = SB_MAP(map_erf), .float64 = F64_ERF);
}
