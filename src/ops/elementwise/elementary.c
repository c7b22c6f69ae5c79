// The elementary functions. One that names no float32 kernel computes in float64 for every type.
#include "ops/elementwise/map.h"

SB_UNARY_OP(sb_exp, y, x, .float32 = SB_MAP(map_exp), .float64 = F64_EXP)
SB_UNARY_OP(sb_expm1, y, x, .float32 = SB_MAP(map_expm1), .float64 = F64_EXPM1)
SB_BINARY_OP(sb_ldexp, y, x, exponent, .float64 = F64_LDEXP)

SB_UNARY_OP(sb_log, y, x, .float32 = SB_MAP(map_log), .float64 = F64_LOG)
SB_UNARY_OP(sb_log2, y, x, .float32 = SB_MAP(map_log2), .float64 = F64_LOG2)
SB_UNARY_OP(sb_log10, y, x, .float32 = SB_MAP(map_log10), .float64 = F64_LOG10)
SB_UNARY_OP(sb_log1p, y, x, .float32 = SB_MAP(map_log1p), .float64 = F64_LOG1P)
SB_BINARY_OP(sb_logaddexp, y, a, b, .float32 = SB_MAP(map_logaddexp), .float64 = F64_LOGADDEXP)
SB_BINARY_OP(sb_logaddexp2, y, a, b, .float64 = F64_LOGADDEXP2)
SB_BINARY_OP(sb_xlogy, y, a, b, .float32 = SB_MAP(map_xlogy), .float64 = F64_XLOGY)
SB_BINARY_OP(sb_xlog1py, y, a, b, .float64 = F64_XLOG1PY)
SB_UNARY_OP(sb_entropy_term, y, x, .float64 = F64_ENTROPY_TERM)

SB_UNARY_OP(sb_sin, y, x, .float32 = SB_MAP(map_sin), .float64 = F64_SIN)
SB_UNARY_OP(sb_cos, y, x, .float32 = SB_MAP(map_cos), .float64 = F64_COS)
SB_UNARY_OP(sb_tan, y, x, .float64 = F64_TAN)
SB_UNARY_OP(sb_sinc, y, x, .float64 = F64_SINC)
SB_UNARY_OP(sb_asin, y, x, .float64 = F64_ASIN)
SB_UNARY_OP(sb_acos, y, x, .float64 = F64_ACOS)
SB_UNARY_OP(sb_atan, y, x, .float64 = F64_ATAN)
SB_BINARY_OP(sb_atan2, y, rise, run, .float64 = F64_ATAN2)

SB_UNARY_OP(sb_sinh, y, x, .float64 = F64_SINH)
SB_UNARY_OP(sb_cosh, y, x, .float64 = F64_COSH)
SB_UNARY_OP(sb_asinh, y, x, .float64 = F64_ASINH)
SB_UNARY_OP(sb_acosh, y, x, .float64 = F64_ACOSH)
SB_UNARY_OP(sb_atanh, y, x, .float64 = F64_ATANH)

SB_UNARY_OP(sb_erf, y, x, .float32 = SB_MAP(map_erf), .float64 = F64_ERF)
