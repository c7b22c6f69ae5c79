// Special functions and orthogonal polynomials, which compute in float64 for every type.
#include "ops/compose.h"
#include "ops/elementwise/map.h"

#include <inttypes.h>

sb_status sb_erfc(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float64 = F64_ERFC);
}
sb_status sb_erfcx(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float64 = F64_ERFCX);
}
sb_status sb_erfinv(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float64 = F64_ERFINV);
}
sb_status sb_ndtri(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float64 = F64_NDTRI);
}
sb_status sb_log_ndtr(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float64 = F64_LOG_NDTR);
}

sb_status sb_i0(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float64 = F64_I0);
}
sb_status sb_i1(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float64 = F64_I1);
}
sb_status sb_i0e(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float64 = F64_I0E);
}
sb_status sb_i1e(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float64 = F64_I1E);
}

sb_status sb_lgamma(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float64 = F64_LGAMMA);
}
sb_status sb_digamma(sb_context *context, sb_tensor y, sb_tensor x) {
    return SB_MAP_OP(context, (y, x), .float64 = F64_DIGAMMA);
}
sb_status sb_polygamma(sb_context *context, sb_tensor y, sb_tensor n, sb_tensor x) {
    return SB_MAP_OP(context, (y, n, x), .float64 = F64_POLYGAMMA);
}
sb_status sb_zeta(sb_context *context, sb_tensor y, sb_tensor s, sb_tensor q) {
    return SB_MAP_OP(context, (y, s, q), .float64 = F64_ZETA);
}
sb_status sb_gammainc(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor x) {
    return SB_MAP_OP(context, (y, a, x), .float64 = F64_GAMMAINC);
}
sb_status sb_gammaincc(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor x) {
    return SB_MAP_OP(context, (y, a, x), .float64 = F64_GAMMAINCC);
}
sb_status sb_gamma_sample_slope(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor x) {
    return SB_MAP_OP(context, (y, a, x), .float64 = F64_GAMMA_SAMPLE_SLOPE);
}
sb_status sb_beta_sample_slope(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor a,
                               sb_tensor total) {
    return SB_MAP_OP(context, (y, x, a, total), .float64 = F64_BETA_SAMPLE_SLOPE);
}

sb_status sb_chebyshev_t(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree) {
    return SB_MAP_OP(context, (y, x, degree), .float64 = F64_CHEBYSHEV_T);
}
sb_status sb_chebyshev_u(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree) {
    return SB_MAP_OP(context, (y, x, degree), .float64 = F64_CHEBYSHEV_U);
}
sb_status sb_chebyshev_v(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree) {
    return SB_MAP_OP(context, (y, x, degree), .float64 = F64_CHEBYSHEV_V);
}
sb_status sb_chebyshev_w(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree) {
    return SB_MAP_OP(context, (y, x, degree), .float64 = F64_CHEBYSHEV_W);
}
sb_status sb_hermite_h(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree) {
    return SB_MAP_OP(context, (y, x, degree), .float64 = F64_HERMITE_H);
}
sb_status sb_hermite_he(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree) {
    return SB_MAP_OP(context, (y, x, degree), .float64 = F64_HERMITE_HE);
}
sb_status sb_laguerre_l(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree) {
    return SB_MAP_OP(context, (y, x, degree), .float64 = F64_LAGUERRE_L);
}
sb_status sb_legendre_p(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor degree) {
    return SB_MAP_OP(context, (y, x, degree), .float64 = F64_LEGENDRE_P);
}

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
