// What BLAS promises for scalars that are zero: the operands that they multiply are not read.
#pragma once

#include "clblast/operands.h"

// Computes y = factor * x.
static inline void scale_or_clear(session *s, sb_tensor y, sb_tensor x, float factor) {
    if (is_zero(factor))
        RUN(s, sb_fill, y, 0);
    else
        RUN(s, sb_scale, y, x, factor);
}

// Computes c = alpha a b + beta c.
static inline void gemm_or_scale(session *s, sb_tensor c, float alpha, sb_tensor a, sb_tensor b,
                                 float beta) {
    if (is_zero(alpha))
        scale_or_clear(s, c, c, beta);
    else
        RUN(s, sb_gemm, c, alpha, a, b, beta);
}
