// Factorisations and solves. Each op makes float64 copies [batch, rows, columns] of its operands,
// on which the algorithms of cl/linalg/factorization.cl work in place.
#include "ops/index/indices.h"
#include "ops/linalg/matrix.h"
#include "schedule/elementwise/copy.h"
#include "schedule/elementwise/float64.h"
#include "schedule/reduce/reduce.h"
#include "schedule/steps.h"

#include <samebits/linalg.h>

enum { DOT_ITERATIONS = 3 * DOT_CHAINS };

#define ALGORITHM(name, ...) ((factorization_args){.algorithm = (name), __VA_ARGS__})

// Checks an input x and an output y of shape [..., m->rows, k], and returns k.
static int64_t check_right_hand_side(sb_call *call, const sb_matrix *m, const char *y_name,
                                     sb_tensor y, const char *x_name, sb_tensor x) {
    const int64_t k = sb_size_of(x, -1);
    sb_check_float_batch(call, x_name, x, SB_IN, m, SB_SHAPE(m->rows, k));
    sb_check_float_batch(call, y_name, y, SB_OUT, m, SB_SHAPE(m->rows, k));
    return k;
}

static sb_tensor zeros(sb_call *call, sb_dtype dtype, int rank, const int64_t *shape) {
    const sb_tensor x = sb_scratch(call, dtype, rank, shape);
    sb_run_fill(call, x, 0);
    return x;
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

static void store(sb_call *call, const sb_matrix *m, sb_tensor y, sb_tensor x) {
    if (sb_call_ok(call) && sb_is_present(y))
        (x.dtype == SB_INT32 ? sb_run_cast : sb_run_float_cast)(call, y, unflattened(m, x));
}

static sb_tensor working_copy(sb_call *call, const sb_matrix *m, sb_tensor x) {
    return sb_reshape(sb_float64_copy(call, x),
                      SB_SHAPE(m->batch, sb_size_of(x, -2), sb_size_of(x, -1)));
}

static int64_t elements_per_problem(tensor_arg x) {
    return x.tensor ? sb_row_width(*x.tensor) : 0;
}

static void run(sb_call *call, factorization_args args, int64_t steps, int64_t tasks) {
    const sb_tensor *a = args.a.tensor;
    args.rows = a->shape[1];
    args.columns = a->shape[2];
    args.b_size = elements_per_problem(args.b);
    args.float_count = elements_per_problem(args.floats);
    args.int_count = elements_per_problem(args.ints);
    // A task goes along a row up to twice and down a column once; a rotation takes three more.
    const int64_t dots = args.algorithm == LINALG_JACOBI ? 3 : 1;
    const int64_t iterations = args.rows + args.columns + dots * (args.columns + DOT_ITERATIONS);
    const sb_steps work = {.problems = a->shape[0],
                           .steps = steps,
                           .tasks = tasks,
                           .iterations = args.algorithm == LINALG_SWAP_ROWS ? 1 : iterations};
    sb_launch_steps(call, (sb_task){{SB_KERNEL(factorization_steps)}, .args = &args}, &args.range,
                    work);
}

sb_status sb_cholesky(sb_context *context, sb_tensor lower, sb_tensor failure, sb_tensor a) {
    sb_call call = sb_call_begin(context, "sb_cholesky");
    const sb_matrix m = sb_check_matrix(&call, "a", a, true);
    sb_check_float_batch(&call, "lower", lower, SB_OUT, &m, SB_SHAPE(m.rows, m.columns));
    sb_check_index_batch(&call, "failure", failure, SB_OUT | SB_OPTIONAL, &m, 0, NULL);
    const sb_tensor upper = working_copy(&call, &m, sb_transposed(a));
    const sb_tensor failures = zeros(&call, SB_INT32, SB_SHAPE(m.batch));
    run(&call, ALGORITHM(LINALG_CHOLESKY, .a = {&upper}, .ints = {&failures}), m.rows + 1, m.rows);
    store(&call, &m, lower, sb_transposed(upper));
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
    const sb_tensor work = working_copy(&call, &m, a);
    const sb_tensor ints = zeros(&call, SB_INT32, SB_SHAPE(m.batch, m.shorter + 1));
    run(&call, ALGORITHM(LINALG_LU, .a = {&work}, .ints = {&ints}, .width = m.shorter),
        2 * m.shorter, m.rows);
    store(&call, &m, factors, work);
    store(&call, &m, pivots, sb_slice(ints, 1, 0, m.shorter));
    store(&call, &m, failure, sb_select(ints, 1, m.shorter));
    return sb_call_end(&call);
}

// Solves for the float64 x[batch, n, k] in place. An upper triangle is a lower one read backwards.
static void substitute(sb_call *call, const sb_matrix *m, sb_tensor x, sb_tensor a, bool upper,
                       bool unit_diagonal) {
    const int64_t lanes = sb_float64_lanes(call), strips = sb_blocks_of(x.shape[2], lanes);
    const sb_tensor lower = working_copy(call, m, upper ? sb_flip(sb_flip(a, -1), -2) : a);
    const sb_tensor padded = zeros(call, SB_FLOAT64, SB_SHAPE(m->batch, m->rows, strips * lanes));
    const sb_tensor columns = sb_slice(upper ? sb_flip(padded, 1) : padded, 2, 0, x.shape[2]);
    sb_run_copy(call, columns, x);
    run(call,
        ALGORITHM(LINALG_SUBSTITUTE, .a = {&lower}, .b = {&padded}, .width = strips,
                  .option = unit_diagonal),
        m->rows, strips);
    sb_run_copy(call, x, columns);
}

sb_status sb_triangular_solve(sb_context *context, sb_tensor x, sb_tensor a, sb_tensor b,
                              bool upper, bool unit_diagonal) {
    sb_call call = sb_call_begin(context, "sb_triangular_solve");
    const sb_matrix m = sb_check_matrix(&call, "a", a, true);
    check_right_hand_side(&call, &m, "x", x, "b", b);
    if (!sb_call_ok(&call) || sb_element_count(x) == 0)
        return sb_call_end(&call);
    const sb_tensor work = working_copy(&call, &m, b);
    substitute(&call, &m, work, a, upper, unit_diagonal);
    store(&call, &m, x, work);
    return sb_call_end(&call);
}

sb_status sb_lu_solve(sb_context *context, sb_tensor x, sb_tensor factors, sb_tensor pivots,
                      sb_tensor b, bool is_transposed) {
    sb_call call = sb_call_begin(context, "sb_lu_solve");
    const sb_matrix m = sb_check_matrix(&call, "factors", factors, true);
    sb_check_index_batch(&call, "pivots", pivots, SB_IN, &m, 1, &m.rows);
    const int64_t columns = check_right_hand_side(&call, &m, "x", x, "b", b);
    if (!sb_call_ok(&call) || sb_element_count(x) == 0)
        return sb_call_end(&call);
    const sb_tensor work = working_copy(&call, &m, b);
    pivots = sb_reshape(sb_indices_input(&call, pivots, m.rows, SB_IGNORE_NOTHING),
                        SB_SHAPE(m.batch, m.rows));
    const factorization_args swaps =
        ALGORITHM(LINALG_SWAP_ROWS, .a = {&work}, .ints = {&pivots}, .option = is_transposed);
    if (!is_transposed)
        run(&call, swaps, m.rows, columns);
    factors = is_transposed ? sb_transposed(factors) : factors;
    substitute(&call, &m, work, factors, false, !is_transposed);
    substitute(&call, &m, work, factors, true, is_transposed);
    if (is_transposed)
        run(&call, swaps, m.rows, columns);
    store(&call, &m, x, work);
    return sb_call_end(&call);
}

// Replaces the rows of `columns` by R and the reflectors, and returns tau.
static sb_tensor householder(sb_call *call, sb_tensor columns) {
    const int64_t count = sb_smaller(columns.shape[1], columns.shape[2]);
    const sb_tensor tau = sb_scratch(call, SB_FLOAT64, SB_SHAPE(columns.shape[0], count));
    run(call, ALGORITHM(LINALG_HOUSEHOLDER, .a = {&columns}, .floats = {&tau}), 2 * count,
        columns.shape[1]);
    return tau;
}

static void reflect(sb_call *call, sb_tensor columns, sb_tensor reflectors, sb_tensor tau,
                    bool is_transposed) {
    run(call,
        ALGORITHM(LINALG_REFLECT, .a = {&reflectors}, .b = {&columns}, .floats = {&tau},
                  .width = tau.shape[1], .option = is_transposed),
        tau.shape[1], columns.shape[1]);
}

sb_status sb_qr(sb_context *context, sb_tensor factors, sb_tensor tau, sb_tensor a) {
    sb_call call = sb_call_begin(context, "sb_qr");
    const sb_matrix m = sb_check_matrix(&call, "a", a, false);
    sb_check_float_batch(&call, "factors", factors, SB_OUT, &m, SB_SHAPE(m.rows, m.columns));
    sb_check_float_batch(&call, "tau", tau, SB_OUT, &m, 1, &m.shorter);
    const sb_tensor columns = working_copy(&call, &m, sb_transposed(a));
    store(&call, &m, tau, householder(&call, columns));
    store(&call, &m, factors, sb_transposed(columns));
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
    const sb_tensor columns = working_copy(&call, &m, sb_transposed(x));
    reflect(&call, columns, working_copy(&call, &m, sb_transposed(factors)),
            sb_reshape(sb_float64_copy(&call, tau), SB_SHAPE(m.batch, count)), is_transposed);
    store(&call, &m, y, sb_transposed(columns));
    return sb_call_end(&call);
}

typedef struct orthogonalized {
    sb_tensor rows, rotations; // `rotations` times the original matrix gives `rows`
    sb_tensor lengths;         // of the rows
} orthogonalized;

// Runs one-sided Jacobi on the rows of x[batch, n, width], and sorts them by length. An identity
// beside them collects the rotations, if those are kept.
static orthogonalized orthogonalize(sb_call *call, sb_tensor x, bool shortest_first,
                                    bool keeps_rotations) {
    const int64_t batch = x.shape[0], n = x.shape[1], width = x.shape[2];
    const int64_t extra = keeps_rotations ? n : 0, lanes = sb_float64_lanes(call);
    const sb_tensor augmented =
        zeros(call, SB_FLOAT64, SB_SHAPE(batch, n, sb_blocks_of(width + extra, lanes) * lanes));
    const sb_tensor has_rotated = zeros(call, SB_INT32, SB_SHAPE(batch, JACOBI_SWEEPS));
    sb_run_copy(call, sb_slice(augmented, 2, 0, width), x);
    sb_run_fill_converted(call, sb_diagonal_of(sb_slice(augmented, 2, width, extra)), 1, SB_INT64);
    run(call, ALGORITHM(LINALG_JACOBI, .a = {&augmented}, .ints = {&has_rotated}, .width = width),
        JACOBI_SWEEPS * ((n - 1) | 1), (n + 1) / 2);
    const sb_tensor sorted = sb_scratch(call, SB_FLOAT64, 3, augmented.shape);
    const sb_tensor lengths = sb_scratch(call, SB_FLOAT64, SB_SHAPE(batch, 2 * n));
    run(call,
        ALGORITHM(LINALG_SORT, .a = {&augmented}, .b = {&sorted}, .floats = {&lengths},
                  .width = width, .option = shortest_first),
        2, n);
    return (orthogonalized){.rows = sb_slice(sorted, 2, 0, width),
                            .rotations = sb_slice(sorted, 2, width, extra),
                            .lengths = sb_slice(lengths, 1, n, n)};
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
    const sb_tensor work = working_copy(&call, &m, a);
    const sb_tensor squares = sb_scratch(&call, SB_FLOAT64, 3, work.shape);
    run(&call, ALGORITHM(LINALG_MIRROR, .a = {&work}), 1, m.rows);
    sb_map_float64(&call, F64_MULTIPLY, SB_TENSORS(squares, work, work));
    const sb_tensor shift = sb_select(
        sb_run_tree(&call, squares, (sb_reduction){m.batch, m.rows * m.rows, 1}, F64_ADD), 2, 0);
    sb_map_float64(&call, F64_SQRT, SB_TENSORS(shift, shift));
    sb_map_float64(&call, F64_ADD, SB_TENSORS(shift, shift, shift));
    sb_map_float64(&call, F64_ADD, SB_TENSORS(sb_diagonal_of(work), sb_diagonal_of(work), shift));
    const orthogonalized r = orthogonalize(&call, work, true, sb_is_present(vectors));
    sb_map_float64(&call, F64_SUBTRACT, SB_TENSORS(r.lengths, r.lengths, shift));
    store(&call, &m, values, r.lengths);
    store(&call, &m, vectors, sb_transposed(r.rotations));
    return sb_call_end(&call);
}

// Returns `count` orthonormal rows, of which the first point along the orthogonal rows of x.
// Reflections find them even where rows of x are zero.
static sb_tensor completed_basis(sb_call *call, sb_tensor x, int64_t count) {
    const sb_tensor reflectors = sb_float64_copy(call, x), tau = householder(call, reflectors);
    const sb_tensor basis = zeros(call, SB_FLOAT64, SB_SHAPE(x.shape[0], count, x.shape[2]));
    run(call, ALGORITHM(LINALG_SIGNS, .a = {&reflectors}, .b = {&basis}), 1, count);
    reflect(call, basis, reflectors, tau, false);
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
    const orthogonalized r =
        orthogonalize(&call, working_copy(&call, &m, is_tall ? sb_transposed(a) : a), false,
                      sb_is_present(short_vectors));
    const sb_tensor long_vectors = is_tall ? sb_transposed(u) : vt;
    store(&call, &m, s, r.lengths);
    store(&call, &m, short_vectors, r.rotations);
    if (sb_is_present(long_vectors))
        store(&call, &m, long_vectors,
              completed_basis(&call, r.rows, is_tall ? u_columns : vt_rows));
    return sb_call_end(&call);
}
