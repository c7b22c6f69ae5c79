// What the references of layer, RMS and group normalisation share.
#pragma once

#include "conformance/reference.h"

enum { X, WEIGHT, BIAS, Y, DY, DX, D_WEIGHT, D_BIAS };
enum { NO_WEIGHT = 1, NO_BIAS = 2 }; // the flags of a case's option
#define EPSILON 1e-5F

// The weight and the bias vary along that axis of x.
static inline void declare_operands(sb_problem *p, const int64_t shape[3], int axis, int flags) {
    sb_declare_input(p, "x", SB_VALUES_WIDE, 3, shape);
    sb_leave_out(sb_declare_input(p, "weight", SB_VALUES_SMALL, 1, shape + axis),
                 flags & NO_WEIGHT);
    sb_leave_out(sb_declare_input(p, "bias", SB_VALUES_SMALL, 1, shape + axis), flags & NO_BIAS);
    declare_layer_results(p, 3, shape);
}

// Writes the normalised row to z, and turns g from the gradient of z into that of x.
static inline void normalize_row(scalar *z, scalar *g, const scalar *x, int64_t n, bool centred) {
    const scalar mean = centred ? sum_of((line){x, 1}, n) / (scalar)n : 0;
    for (int64_t j = 0; j < n; j++)
        z[j] = x[j] - mean;
    const scalar inverse =
        1 / sqrt(pairwise((line){z, 1}, (line){z, 1}, 0, n) / (scalar)n + EPSILON);
    for (int64_t j = 0; j < n; j++)
        z[j] = z[j] * inverse;
    const scalar mean_gz = pairwise((line){g, 1}, (line){z, 1}, 0, n) / (scalar)n;
    const scalar mean_g = centred ? sum_of((line){g, 1}, n) / (scalar)n : 0;
    for (int64_t j = 0; j < n; j++)
        g[j] = stored(inverse * fma(-z[j], mean_gz, g[j] - mean_g));
}
