// Handles Cholesky's and the LU factorisation, and the solves, inverses and determinants that
// follow from them.
#include "torch/handlers/linalg/matrices.h"

#include <string.h>

// No op of the library has this status. _handlers/linalg.py gives it PyTorch's LinAlgError.
enum { NOT_FACTORED = 100 };

// Raises a LinAlgError for the first of the dense int32 failures, if the caller has asked for that.
static void check_failures(sb_aten_call *call, const sb_aten_value *check_errors,
                           sb_tensor failures, const char *before_step, const char *after_step) {
    if (!check_errors->integer || !sb_aten_ok(call) || sb_element_count(failures) == 0)
        return;
    const size_t count = (size_t)sb_element_count(failures);
    int32_t *steps = sb_aten_allocate(call, count, sizeof *steps);
    SB_ATEN_RUN(call, sb_read, steps, count * sizeof *steps, failures);
    for (size_t i = 0; sb_aten_ok(call) && i < count; i++)
        if (steps[i] != 0)
            sb_aten_fail(call, (sb_status)NOT_FACTORED, "%s: (Batch element %zu): %s %d %s",
                         call->request->handler->name, i, before_step, steps[i], after_step);
}

// ---- Triangles ----

SB_ATEN_HANDLER(linalg_cholesky_ex, self, upper, check_errors) {
    const sb_aten_matrices m = sb_aten_as_matrices(call, args->self.tensor);
    const bool upper = args->upper.integer;
    const sb_tensor factor = sb_aten_new_shaped(call, m.x.dtype, m.x);
    const sb_tensor failures = sb_aten_new_for_each(call, &m, SB_INT32, 0, NULL);
    SB_ATEN_RUN(call, sb_cholesky, sb_aten_transposed_if(upper, factor), failures,
                sb_aten_transposed_if(upper, m.x));
    check_failures(call, &args->check_errors, failures, "the leading minor of order",
                   "is not positive-definite");
    sb_aten_return(call, factor);
    sb_aten_return(call, failures);
}

static sb_tensor solve_triangular(sb_aten_call *call, sb_tensor a, sb_tensor b, bool upper,
                                  bool unit_diagonal) {
    sb_aten_broadcast_batches(call, &a, &b);
    const sb_tensor x = sb_aten_new_shaped(call, b.dtype, b);
    SB_ATEN_RUN(call, sb_triangular_solve, x, a, b, upper, unit_diagonal);
    return x;
}

// The system x a = b is the transpose of a^T x^T = b^T.
SB_ATEN_HANDLER(linalg_solve_triangular, self, B, upper, left, unitriangular) {
    const bool right = !args->left.integer;
    const sb_tensor x = solve_triangular(call, sb_aten_transposed_if(right, args->self.tensor),
                                         sb_aten_transposed_if(right, args->B.tensor),
                                         args->upper.integer != right, args->unitriangular.integer);
    sb_aten_return(call, sb_aten_transposed_if(right, x));
}

SB_ATEN_HANDLER(triangular_solve, self, A, upper, transpose, unitriangular) {
    sb_tensor a = args->A.tensor, b = args->self.tensor;
    const bool transpose = args->transpose.integer;
    sb_aten_broadcast_batches(call, &a, &b);
    sb_aten_return(call,
                   solve_triangular(call, sb_aten_transposed_if(transpose, a), b,
                                    args->upper.integer != transpose, args->unitriangular.integer));
    const sb_tensor copy = sb_aten_new_shaped(call, a.dtype, a);
    sb_aten_copy(call, copy, a);
    sb_aten_return(call, copy);
}

static sb_tensor cholesky_solve(sb_aten_call *call, sb_tensor factor, sb_tensor b, bool upper) {
    b = solve_triangular(call, sb_aten_transposed_if(upper, factor), b, false, false);
    return solve_triangular(call, sb_aten_transposed_if(!upper, factor), b, true, false);
}

SB_ATEN_HANDLER(cholesky_solve, self, input2, upper) {
    sb_aten_return(
        call, cholesky_solve(call, args->input2.tensor, args->self.tensor, args->upper.integer));
}

SB_ATEN_HANDLER(cholesky_inverse, self, upper) {
    const sb_aten_matrices m = sb_aten_as_matrices(call, args->self.tensor);
    const sb_tensor identity = sb_aten_identity(call, &m, m.shorter);
    sb_aten_return(call, cholesky_solve(call, m.x, identity, args->upper.integer));
}

// ---- LU ----

// The pivots count from 0, as the library's do. PyTorch's count from 1.
typedef struct factored {
    sb_tensor factors, pivots, failures;
} factored;

static factored factor(sb_aten_call *call, sb_tensor a, const sb_aten_value *check_errors) {
    const sb_aten_matrices m = sb_aten_as_matrices(call, a);
    factored lu = {.factors = sb_aten_new_shaped(call, a.dtype, m.x)};
    lu.pivots = sb_aten_new_for_each(call, &m, SB_INT32, 1, &m.shorter);
    lu.failures = sb_aten_new_for_each(call, &m, SB_INT32, 0, NULL);
    SB_ATEN_RUN(call, sb_lu, lu.factors, lu.pivots, lu.failures, a);
    check_failures(call, check_errors, lu.failures, "the diagonal element",
                   "is zero, so the matrix is singular");
    return lu;
}

static sb_tensor shifted(sb_aten_call *call, sb_tensor pivots, int64_t shift) {
    const sb_tensor y = sb_aten_new_shaped(call, pivots.dtype, pivots);
    const sb_tensor addend = sb_aten_integer(call, pivots.dtype, shift);
    SB_ATEN_RUN(call, sb_add, y, pivots, addend);
    return y;
}

static void return_factors(sb_aten_call *call, const factored *lu) {
    sb_aten_return(call, lu->factors);
    sb_aten_return(call, shifted(call, lu->pivots, 1));
}

SB_ATEN_HANDLER(linalg_lu_factor_ex, A, pivot, check_errors) {
    if (!args->pivot.integer)
        sb_aten_refuse(call, "without pivoting");
    const factored lu = factor(call, args->A.tensor, &args->check_errors);
    return_factors(call, &lu);
    sb_aten_return(call, lu.failures);
}

static sb_tensor lu_solve(sb_aten_call *call, const factored *lu, sb_tensor b, bool left,
                          bool adjoint) {
    sb_tensor factors = lu->factors;
    b = sb_aten_transposed_if(!left, b);
    sb_aten_broadcast_batches(call, &factors, &b);
    if (!sb_aten_ok(call))
        return SB_NONE;
    const sb_tensor x = sb_aten_new_shaped(call, b.dtype, b);
    SB_ATEN_RUN(call, sb_lu_solve, x, factors,
                sb_broadcast(lu->pivots, factors.rank - 1, factors.shape), b, adjoint == left);
    return sb_aten_transposed_if(!left, x);
}

SB_ATEN_HANDLER(linalg_lu_solve, LU, pivots, B, left, adjoint) {
    const factored lu = {args->LU.tensor, shifted(call, args->pivots.tensor, -1)};
    sb_aten_return(call,
                   lu_solve(call, &lu, args->B.tensor, args->left.integer, args->adjoint.integer));
}

SB_ATEN_HANDLER(_linalg_solve_ex, A, B, left, check_errors) {
    const sb_tensor a = args->A.tensor, b = args->B.tensor;
    const factored lu = factor(call, a, &args->check_errors);
    const bool holds_vectors =
        b.rank == 1 ||
        (b.rank == a.rank - 1 && memcmp(a.shape, b.shape, (size_t)b.rank * sizeof *b.shape) == 0);
    const sb_tensor x =
        lu_solve(call, &lu, holds_vectors ? sb_insert_axis(b, -1) : b, args->left.integer, false);
    sb_aten_return(call, holds_vectors ? sb_select(x, -1, 0) : x);
    return_factors(call, &lu);
    sb_aten_return(call, lu.failures);
}

SB_ATEN_HANDLER(linalg_inv_ex, A, check_errors) {
    const sb_aten_matrices m = sb_aten_as_matrices(call, args->A.tensor);
    const factored lu = factor(call, m.x, &args->check_errors);
    sb_aten_return(call, lu_solve(call, &lu, sb_aten_identity(call, &m, m.shorter), true, false));
    sb_aten_return(call, lu.failures);
}

// PyTorch's gradient expects the factors of the transpose, if a is dense.
static void return_determinant(sb_aten_call *call, sb_tensor a, bool as_logarithm) {
    const sb_aten_matrices m = sb_aten_as_matrices(call, a);
    const factored lu = factor(call, sb_aten_transposed_if(sb_is_dense(a), a),
                               &(sb_aten_value){.kind = SB_ATEN_NONE});
    const sb_tensor sign =
        as_logarithm ? sb_aten_new_for_each(call, &m, a.dtype, 0, NULL) : SB_NONE;
    const sb_tensor y = sb_aten_new_for_each(call, &m, a.dtype, 0, NULL);
    SB_ATEN_RUN(call, sb_determinant, as_logarithm ? SB_NONE : y, sign, as_logarithm ? y : SB_NONE,
                lu.factors, lu.pivots);
    if (as_logarithm)
        sb_aten_return(call, sign);
    sb_aten_return(call, y);
    return_factors(call, &lu);
}

SB_ATEN_HANDLER(_linalg_det, A) {
    return_determinant(call, args->A.tensor, false);
}

SB_ATEN_HANDLER(_linalg_slogdet, A) {
    return_determinant(call, args->A.tensor, true);
}
