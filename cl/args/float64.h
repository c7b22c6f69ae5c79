// The operations and arguments of the kernels that compute in float64.
#pragma once

#include "types.h"

// The element-wise operations form three runs, which are computed by arithmetic_float64.cl,
// elementary_float64.cl and special.cl. No public op uses F64_CONVERT, so 0 can also mean none.
// clang-format off
enum {
    F64_CONVERT, F64_ADD, F64_SUBTRACT, F64_MULTIPLY, F64_DIVIDE, F64_FMA, F64_MAXIMUM, F64_MINIMUM,
    F64_NEGATE, F64_ABS, F64_SQRT, F64_RSQRT, F64_FRACTION, F64_LERP, F64_RELU, F64_TANH_BACKWARD,
    F64_SIGMOID_BACKWARD, F64_HYPOT, F64_TRUNCATED_REMAINDER, F64_FLOOR_REMAINDER, F64_FLOOR_DIVIDE,

    F64_EXP, F64_EXPM1, F64_LOG, F64_LOG2, F64_LOG10, F64_LOG1P, F64_POW, F64_LOGADDEXP, F64_XLOGY,
    F64_XLOG1PY, F64_SIGMOID, F64_TANH, F64_SINH, F64_COSH, F64_ASINH, F64_ACOSH, F64_ATANH,
    F64_SIN, F64_COS, F64_TAN, F64_SINC, F64_ASIN, F64_ACOS, F64_ATAN, F64_ATAN2,
    F64_LDEXP, F64_LOGADDEXP2, F64_ENTROPY_TERM,

    F64_ERF, F64_ERFC, F64_ERFCX, F64_ERFINV, F64_NDTRI, F64_LOG_NDTR, F64_I0, F64_I1, F64_I0E,
    F64_I1E, F64_LGAMMA, F64_DIGAMMA, F64_POLYGAMMA, F64_ZETA, F64_GAMMAINC, F64_GAMMAINCC,
    F64_GAMMA_SAMPLE_SLOPE, F64_BETA_SAMPLE_SLOPE, F64_CHEBYSHEV_T, F64_CHEBYSHEV_U,
    F64_CHEBYSHEV_V, F64_CHEBYSHEV_W, F64_HERMITE_H, F64_HERMITE_HE, F64_LAGUERRE_L, F64_LEGENDRE_P,

    F64_FIRST_ELEMENTARY = F64_EXP,
    F64_FIRST_SPECIAL = F64_ERF,
    F64_FIRST_ITERATED = F64_POLYGAMMA, // from here on, a loop may run MOST_TERMS iterations
};
// clang-format on

// A series, a continued fraction or a recurrence stops at this many terms. It is part of the order.
#define MOST_TERMS 1000

typedef struct float64_probe_args {
    launch_plan plan;
    tensor_arg failures; // one for each case
} float64_probe_args;

// Every kernel that is built on lib/steps.h takes this.
// A launch runs the steps from `first` to before `end`, and each step has that many tasks.
typedef struct step_range {
    i64 first, end, tasks;
} step_range;
