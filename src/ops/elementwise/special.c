// Special functions and orthogonal polynomials, which compute in float64 for every type.
#include "ops/compose.h"
#include "ops/elementwise/map.h"

#include <inttypes.h>

SB_UNARY_OP(sb_erfc, y, x, .float64 = F64_ERFC)
SB_UNARY_OP(sb_erfcx, y, x, .float64 = F64_ERFCX)
SB_UNARY_OP(sb_erfinv, y, x, .float64 = F64_ERFINV)
SB_UNARY_OP(sb_ndtri, y, x, .float64 = F64_NDTRI)
SB_UNARY_OP(sb_log_ndtr, y, x, .float64 = F64_LOG_NDTR)

SB_UNARY_OP(sb_i0, y, x, .float64 = F64_I0)
SB_UNARY_OP(sb_i1, y, x, .float64 = F64_I1)
SB_UNARY_OP(sb_i0e, y, x, .float64 = F64_I0E)
SB_UNARY_OP(sb_i1e, y, x, .float64 = F64_I1E)

SB_UNARY_OP(sb_lgamma, y, x, .float64 = F64_LGAMMA)
SB_UNARY_OP(sb_digamma, y, x, .float64 = F64_DIGAMMA)
SB_BINARY_OP(sb_polygamma, y, n, x, .float64 = F64_POLYGAMMA)
SB_BINARY_OP(sb_zeta, y, s, q, .float64 = F64_ZETA)
SB_BINARY_OP(sb_gammainc, y, a, x, .float64 = F64_GAMMAINC)
SB_BINARY_OP(sb_gammaincc, y, a, x, .float64 = F64_GAMMAINCC)
SB_BINARY_OP(sb_gamma_sample_slope, y, a, x, .float64 = F64_GAMMA_SAMPLE_SLOPE)
SB_TERNARY_OP(sb_beta_sample_slope, y, x, a, total, .float64 = F64_BETA_SAMPLE_SLOPE)

SB_BINARY_OP(sb_chebyshev_t, y, x, degree, .float64 = F64_CHEBYSHEV_T)
SB_BINARY_OP(sb_chebyshev_u, y, x, degree, .float64 = F64_CHEBYSHEV_U)
SB_BINARY_OP(sb_chebyshev_v, y, x, degree, .float64 = F64_CHEBYSHEV_V)
SB_BINARY_OP(sb_chebyshev_w, y, x, degree, .float64 = F64_CHEBYSHEV_W)
SB_BINARY_OP(sb_hermite_h, y, x, degree, .float64 = F64_HERMITE_H)
SB_BINARY_OP(sb_hermite_he, y, x, degree, .float64 = F64_HERMITE_HE)
SB_BINARY_OP(sb_laguerre_l, y, x, degree, .float64 = F64_LAGUERRE_L)
SB_BINARY_OP(sb_legendre_p, y, x, degree, .float64 = F64_LEGENDRE_P)

sb_status sb_multivariate_lgamma(sb_context *context, sb_tensor y, sb_tensor x,
                                 int64_t dimensions) {
    enum { MOST_DIMENSIONS = 1 << 16 };
    static const double log_pi = 0x1.250d048e7a1bdp+0;
    sb_call call = sb_call_begin(context, "sb_multivariate_lgamma");
    sb_check_kind(&call, "y", y, TYPE_KIND_FLOAT, SB_OUT);
    sb_check_any_float(&call, "x", x, SB_IN, y.rank, y.shape);
    sb_require(&call, dimensions >= 1 && dimensions <= MOST_DIMENSIONS,
               "there are %" PRId64 " dimensions, and must be from 1 to 2^16", dimensions);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    x = sb_as_type(&call, x, SB_FLOAT64);
    const sb_tensor sum = sb_scratch(&call, SB_FLOAT64, x.rank, x.shape);
    SB_STEP(&call, sb_multiply, sum, sb_number(&call, SB_FLOAT64, log_pi),
            sb_number(&call, SB_FLOAT64, (double)(dimensions * (dimensions - 1)) / 4));
    for (int64_t j = 0; j < dimensions && sb_call_ok(&call); j++) {
        const uint64_t mark = sb_scratch_mark(&call);
        const sb_tensor shifted = sb_with_number(&call, sb_subtract, x, (double)j / 2);
        SB_STEP(&call, sb_add, sum, sum, sb_unary(&call, sb_lgamma, shifted));
        sb_scratch_release(&call, mark);
    }
    sb_store(&call, y, sum);
    return sb_call_end(&call);
}
