// Handles the factorisations with orthogonal factors: QR, symmetric eigenvalues and the SVD.
#include "torch/handlers/elementwise/operands.h"
#include "torch/handlers/linalg/matrices.h"

#include <string.h>

// In place of a result that was not asked for, PyTorch returns an empty tensor.
static void return_optional(sb_aten_call *call, sb_tensor y, sb_dtype dtype) {
    sb_aten_return(call, sb_is_present(y) ? y : sb_aten_new(call, dtype, SB_SHAPE(0)));
}

typedef struct reflectors {
    sb_tensor factors, tau;
} reflectors;

static reflectors factor(sb_aten_call *call, const sb_aten_matrices *m) {
    reflectors q = {.factors = sb_aten_new_shaped(call, m->x.dtype, m->x)};
    q.tau = sb_aten_new_for_each(call, m, m->x.dtype, 1, &m->shorter);
    SB_ATEN_RUN(call, sb_qr, q.factors, q.tau, m->x);
    return q;
}

static sb_tensor times_q(sb_aten_call *call, reflectors q, sb_tensor x, bool is_transposed) {
    const sb_tensor y = sb_aten_new_shaped(call, x.dtype, x);
    SB_ATEN_RUN(call, sb_apply_q, y, q.factors, q.tau, x, is_transposed);
    return y;
}

SB_ATEN_HANDLER(geqrf, self) {
    const sb_aten_matrices m = sb_aten_as_matrices(call, args->self.tensor);
    const reflectors q = factor(call, &m);
    sb_aten_return(call, q.factors);
    sb_aten_return(call, q.tau);
}

// The product x Q is the transpose of Q^T x^T.
SB_ATEN_HANDLER(ormqr, self, input2, input3, left, transpose) {
    const bool right = !args->left.integer;
    const sb_tensor x = sb_aten_as_matrices(call, args->input3.tensor).x;
    const sb_tensor y = times_q(call, (reflectors){args->self.tensor, args->input2.tensor},
                                sb_aten_transposed_if(right, x), args->transpose.integer != right);
    sb_aten_return(call, sb_aten_transposed_if(right, y));
}

SB_ATEN_HANDLER(linalg_householder_product, input, tau) {
    const sb_aten_matrices m = sb_aten_as_matrices(call, args->input.tensor);
    sb_aten_return(call, times_q(call, (reflectors){m.x, args->tau.tensor},
                                 sb_aten_identity(call, &m, m.columns), false));
}

SB_ATEN_HANDLER(linalg_qr, A, mode) {
    const sb_aten_matrices m = sb_aten_as_matrices(call, args->A.tensor);
    const char *mode = args->mode.text;
    const bool is_complete = strcmp(mode, "complete") == 0, has_q = strcmp(mode, "r") != 0;
    sb_aten_require(call, is_complete || !has_q || strcmp(mode, "reduced") == 0, SB_CAUSE_VALUE,
                    "the mode is '%s', and must be 'reduced', 'complete' or 'r'", mode);
    const int64_t count = is_complete ? m.rows : m.shorter;
    const reflectors q = factor(call, &m);
    return_optional(call,
                    has_q ? times_q(call, q, sb_aten_identity(call, &m, count), false) : SB_NONE,
                    m.x.dtype);
    const sb_aten_value top = {.kind = SB_ATEN_TENSOR, .tensor = sb_slice(q.factors, -2, 0, count)};
    if (sb_aten_ok(call))
        sb_aten_return(call, sb_aten_triangle(call, &top, true, 0));
}

SB_ATEN_HANDLER(_linalg_eigh, A, UPLO, compute_v) {
    const sb_aten_matrices m = sb_aten_as_matrices(call, args->A.tensor);
    const bool upper = strcmp(args->UPLO.text, "U") == 0 || strcmp(args->UPLO.text, "u") == 0;
    const sb_tensor values = sb_aten_new_for_each(call, &m, m.x.dtype, 1, &m.rows);
    const sb_tensor vectors =
        args->compute_v.integer ? sb_aten_new_shaped(call, m.x.dtype, m.x) : SB_NONE;
    SB_ATEN_RUN(call, sb_symmetric_eigen, values, vectors, sb_aten_transposed_if(upper, m.x));
    sb_aten_return(call, values);
    return_optional(call, vectors, m.x.dtype);
}

SB_ATEN_HANDLER(_linalg_svd, A, full_matrices, compute_uv, driver) {
    const sb_aten_matrices m = sb_aten_as_matrices(call, args->A.tensor);
    const sb_dtype dtype = m.x.dtype;
    const bool is_full = args->full_matrices.integer;
    const sb_tensor s = sb_aten_new_for_each(call, &m, dtype, 1, &m.shorter);
    sb_tensor u = SB_NONE, vt = SB_NONE;
    if (args->compute_uv.integer) {
        u = sb_aten_new_for_each(call, &m, dtype, SB_SHAPE(m.rows, is_full ? m.rows : m.shorter));
        vt = sb_aten_new_for_each(call, &m, dtype,
                                  SB_SHAPE(is_full ? m.columns : m.shorter, m.columns));
    }
    SB_ATEN_RUN(call, sb_svd, u, s, vt, m.x);
    return_optional(call, u, dtype);
    sb_aten_return(call, s);
    return_optional(call, vt, dtype);
}
