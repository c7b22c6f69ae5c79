// Factorisations and solves. Each op makes float64 copies of its operands, on which the algorithms
// of schedule/linalg/factorization.h work in place.
#include "schedule/linalg/factorization.h"
#include "ops/index/indices.h"
#include "ops/linalg/matrix.h"
#include "schedule/elementwise/copy.h"
#include "schedule/elementwise/float64.h"
#include "schedule/reduce/reduce.h"

#include <samebits/linalg.h>

// Checks an input x and an output y of shape [..., m->rows, k], and returns k.
static int64_t check_right_hand_side(sb_call *call, const sb_matrix *m, const char *y_name,
                                     sb_tensor y, const char *x_name, sb_tensor x) {
    const int64_t k = sb_size_of(x, -1);
    sb_check_float_batch(call, x_name, x, SB_IN, m, SB_SHAPE(m->rows, k));
    sb_check_float_batch(call, y_name, y, SB_OUT, m, SB_SHAPE(m->rows, k));
    return k;
}

// Returns a view of the scratch x[batch, ...] with the leading dimensions of m in place of batch.
static sb_tensor unflattened(const sb_matrix *m, sb_tensor x) {
    sb_tensor y = sb_batched_shape(m, x.rank - 1, x.shape + 1);
    const int leading = m->x.rank - 2;
    memcpy(y.strides + leading, x.strides + 1, (size_t)(x.rank - 1) * sizeof *x.strides);
    for (int d = leading - 1; d >= 0; d--)
        y.strides[d] = d == leading - 1 ? x.strides[0] : y.strides[d + 1] * y.shape[d + 1];
    return sb_strided(x, 0, y.rank, y.shape, y.strides);
}

// Stores the numbers or the vectors x, of which each matrix of m has one.
static void store(sb_call *call, const sb_matrix *m, sb_tensor y, sb_tensor x) {
    if (sb_call_ok(call) && sb_is_present(y))
        (x.dtype == SB_INT32 ? sb_run_cast : sb_run_float_cast)(call, y, unflattened(m, x));
}

sb_status sb_cholesky(sb_context *context, sb_tensor lower, sb_tensor failure, sb_tensor a) {
    sb_call call = sb_call_begin(context, "sb_cholesky");
    const sb_matrix m = sb_check_matrix(&call, "a", a, true);
    sb_check_float_batch(&call, "lower", lower, SB_OUT, &m, SB_SHAPE(m.rows, m.columns));
    sb_check_index_batch(&call, "failure", failure, SB_OUT | SB_OPTIONAL, &m, 0, NULL);
    const sb_tensor work = sb_working_copy(&call, m.batch, a);
    const sb_tensor failures = sb_run_cholesky(&call, work);
    sb_store_working(&call, lower, work);
    store(&call, &m, failure, failures);
    return sb_call_end(&call);
}

sb_status sb_lu(sb_context *context, sb_tensor factors, sb_tensor pivots, sb_tensor failure,
                sb_tensor a) {
    sb_call call = sb_call_begin(context, "sb_lu");
    const sb_matrix m = sb_check_matrix(&call, "a", a, false);
    sb_check_float_batch(&call, "factors", factors, SB_OUT, &m, SB_SHAPE(m.rows, m.columns));
    sb_check_index_batch(&call, "pivots", pivots, SB_OUT, &m, 1, &m.shorter);
    sb_check_index_batch(&call, "failure", failure, SB_OUT | SB_OPTIONAL, &m, 0, NULL);
    const sb_tensor work = sb_working_copy(&call, m.batch, a);
    const sb_tensor ints = sb_run_lu(&call, work);
    sb_store_working(&call, factors, work);
    store(&call, &m, pivots, sb_slice(ints, 1, 0, m.shorter));
    store(&call, &m, failure, sb_select(ints, 1, m.shorter));
    return sb_call_end(&call);
}

sb_status sb_triangular_solve(sb_context *context, sb_tensor x, sb_tensor a, sb_tensor b,
                              bool upper, bool unit_diagonal) {
    sb_call call = sb_call_begin(context, "sb_triangular_solve");
    const sb_matrix m = sb_check_matrix(&call, "a", a, true);
    check_right_hand_side(&call, &m, "x", x, "b", b);
    if (!sb_call_ok(&call) || sb_element_count(x) == 0)
        return sb_call_end(&call);
    const sb_tensor work = sb_working_copy(&call, m.batch, b);
    sb_run_substitution(&call, work, sb_working_copy(&call, m.batch, a), upper, unit_diagonal);
    sb_store_working(&call, x, work);
    return sb_call_end(&call);
}

sb_status sb_lu_solve(sb_context *context, sb_tensor x, sb_tensor factors, sb_tensor pivots,
                      sb_tensor b, bool is_transposed) {
    sb_call call = sb_call_begin(context, "sb_lu_solve");
    const sb_matrix m = sb_check_matrix(&call, "factors", factors, true);
    sb_check_index_batch(&call, "pivots", pivots, SB_IN, &m, 1, &m.rows);
    check_right_hand_side(&call, &m, "x", x, "b", b);
    if (!sb_call_ok(&call) || sb_element_count(x) == 0)
        return sb_call_end(&call);
    const sb_tensor work = sb_working_copy(&call, m.batch, b);
    pivots = sb_reshape(sb_indices_input(&call, pivots, m.rows, SB_IGNORE_NOTHING),
                        SB_SHAPE(m.batch, m.rows));
    factors = sb_working_copy(&call, m.batch, is_transposed ? sb_transposed(factors) : factors);
    if (!is_transposed)
        sb_run_row_swaps(&call, work, pivots, false);
    sb_run_substitution(&call, work, factors, false, !is_transposed);
    sb_run_substitution(&call, work, factors, true, is_transposed);
    if (is_transposed)
        sb_run_row_swaps(&call, work, pivots, true);
    sb_store_working(&call, x, work);
    return sb_call_end(&call);
}

sb_status sb_qr(sb_context *context, sb_tensor factors, sb_tensor tau, sb_tensor a) {
    sb_call call = sb_call_begin(context, "sb_qr");
    const sb_matrix m = sb_check_matrix(&call, "a", a, false);
    sb_check_float_batch(&call, "factors", factors, SB_OUT, &m, SB_SHAPE(m.rows, m.columns));
    sb_check_float_batch(&call, "tau", tau, SB_OUT, &m, 1, &m.shorter);
    const sb_reflectors q = sb_run_householder(&call, sb_working_copy(&call, m.batch, a));
    store(&call, &m, tau, q.tau);
    sb_store_working(&call, sb_transposed(factors), q.rows);
    return sb_call_end(&call);
}

sb_status sb_apply_q(sb_context *context, sb_tensor y, sb_tensor factors, sb_tensor tau,
                     sb_tensor x, bool is_transposed) {
    sb_call call = sb_call_begin(context, "sb_apply_q");
    const sb_matrix m = sb_check_matrix(&call, "factors", factors, false);
    const int64_t count = sb_smaller(sb_size_of(tau, -1), m.shorter);
    sb_check_float_batch(&call, "tau", tau, SB_IN, &m, 1, &count);
    check_right_hand_side(&call, &m, "y", y, "x", x);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_tensor work = sb_working_copy(&call, m.batch, x);
    const sb_reflectors q = {sb_working_copy(&call, m.batch, sb_transposed(factors)),
                             sb_reshape(sb_float64_copy(&call, tau), SB_SHAPE(m.batch, count))};
    sb_run_reflections(&call, work, q, is_transposed);
    sb_store_working(&call, y, work);
    return sb_call_end(&call);
}

// Adding twice its norm to the diagonal makes the matrix positive definite, and its singular values
// and vectors are then its eigenvalues and vectors.
sb_status sb_symmetric_eigen(sb_context *context, sb_tensor values, sb_tensor vectors,
                             sb_tensor a) {
    sb_call call = sb_call_begin(context, "sb_symmetric_eigen");
    const sb_matrix m = sb_check_matrix(&call, "a", a, true);
    sb_check_float_batch(&call, "values", values, SB_OUT, &m, 1, &m.rows);
    sb_check_float_batch(&call, "vectors", vectors, SB_OUT | SB_OPTIONAL, &m,
                         SB_SHAPE(m.rows, m.columns));
    if (!sb_call_ok(&call) || sb_element_count(a) == 0)
        return sb_call_end(&call);
    const sb_tensor work = sb_working_copy(&call, m.batch, a);
    const sb_tensor squares = sb_scratch(&call, SB_FLOAT64, 3, work.shape);
    sb_run_mirror(&call, work);
    sb_map_float64(&call, F64_MULTIPLY, SB_TENSORS(squares, work, work));
    const sb_tensor shift = sb_select(
        sb_run_tree(&call, squares, (sb_reduction){m.batch, m.rows * m.rows, 1}, F64_ADD), 2, 0);
    sb_map_float64(&call, F64_SQRT, SB_TENSORS(shift, shift));
    sb_map_float64(&call, F64_ADD, SB_TENSORS(shift, shift, shift));
    sb_map_float64(&call, F64_ADD, SB_TENSORS(sb_diagonal_of(work), sb_diagonal_of(work), shift));
    const sb_orthogonalized r = sb_run_jacobi(&call, work, false, sb_is_present(vectors));
    sb_map_float64(&call, F64_SUBTRACT, SB_TENSORS(r.lengths, r.lengths, shift));
    store(&call, &m, values, r.lengths);
    sb_store_working(&call, sb_transposed(vectors), r.rotations);
    return sb_call_end(&call);
}

// Returns `count` orthonormal columns, of which the first point along the orthogonal rows of x.
// Reflections find them even where rows of x are zero.
static sb_tensor completed_basis(sb_call *call, sb_tensor x, int64_t count) {
    const sb_reflectors q =
        sb_run_householder(call, sb_working_copy(call, x.shape[0], sb_transposed(x)));
    const sb_tensor basis = sb_signed_identity(call, q, count);
    sb_run_reflections(call, basis, q, false);
    return basis;
}

sb_status sb_svd(sb_context *context, sb_tensor u, sb_tensor s, sb_tensor vt, sb_tensor a) {
    sb_call call = sb_call_begin(context, "sb_svd");
    const sb_matrix m = sb_check_matrix(&call, "a", a, false);
    const int64_t u_columns = sb_size_of(u, -1) == m.rows ? m.rows : m.shorter;
    const int64_t vt_rows = sb_size_of(vt, -2) == m.columns ? m.columns : m.shorter;
    sb_check_float_batch(&call, "u", u, SB_OUT | SB_OPTIONAL, &m, SB_SHAPE(m.rows, u_columns));
    sb_check_float_batch(&call, "s", s, SB_OUT, &m, 1, &m.shorter);
    sb_check_float_batch(&call, "vt", vt, SB_OUT | SB_OPTIONAL, &m, SB_SHAPE(vt_rows, m.columns));
    if (!sb_call_ok(&call) || m.batch == 0)
        return sb_call_end(&call);
    // The vectors along the longer side are the ones that are rotated.
    const bool is_tall = m.rows >= m.columns;
    const sb_tensor short_vectors = is_tall ? vt : sb_transposed(u);
    const sb_tensor long_vectors = is_tall ? u : sb_transposed(vt);
    const sb_tensor work = sb_working_copy(&call, m.batch, is_tall ? sb_transposed(a) : a);
    const sb_orthogonalized r = sb_run_jacobi(&call, work, true, sb_is_present(short_vectors));
    store(&call, &m, s, r.lengths);
    sb_store_working(&call, short_vectors, r.rotations);
    if (sb_is_present(long_vectors))
        sb_store_working(&call, long_vectors,
                         completed_basis(&call, r.rows, is_tall ? u_columns : vt_rows));
    return sb_call_end(&call);
}
