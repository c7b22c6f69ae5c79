// Factorisations and solves. Each works on float64 copies [batch, rows, columns]:
// cl/linalg/factorization.cl.
#include "ops/index/indices.h"
#include "ops/linalg/matrix.h"
#include "schedule/elementwise/copy.h"
#include "schedule/elementwise/float64.h"
#include "schedule/reduce/reduce.h"
#include "schedule/steps.h"

#include <samebits/linalg.h>

enum { DOT_ITERATIONS = 3 * DOT_CHAINS };

// Returns the columns of both.
static int64_t check_sides(sb_call *call, const sb_matrix *m, const char *y_name, sb_tensor y,
                           const char *x_name, sb_tensor x) {
    const sb_tensor form = sb_form_of(m, SB_SHAPE(m->rows, sb_size_of(x, -1)));
    sb_check_matrix_floats(call, x_name, x, SB_IN, form);
    sb_check_matrix_floats(call, y_name, y, SB_OUT, form);
    return sb_size_of(x, -1);
}

static sb_tensor zeros(sb_call *call, sb_dtype dtype, int rank, const int64_t *shape) {
    const sb_tensor x = sb_scratch(call, dtype, rank, shape);
    sb_run_fill(call, x, 0);
    return x;
}

// A view [batch, ...] of scratch, with the leading dimensions of m in place of its first.
static sb_tensor spread(const sb_matrix *m, sb_tensor x) {
    sb_tensor y = sb_form_of(m, x.rank - 1, x.shape + 1);
    const int leading = m->x.rank - 2;
    memcpy(y.strides + leading, x.strides + 1, (size_t)(x.rank - 1) * sizeof *x.strides);
    for (int d = leading - 1; d >= 0; d--)
        y.strides[d] = d == leading - 1 ? x.strides[0] : y.strides[d + 1] * y.shape[d + 1];
    return sb_strided(x, 0, y.rank, y.shape, y.strides);
}

static void store(sb_call *call, const sb_matrix *m, sb_tensor y, sb_tensor x) {
    if (sb_call_ok(call) && sb_is_present(y))
        (x.dtype == SB_INT32 ? sb_run_cast : sb_run_float_cast)(call, y, spread(m, x));
}

static sb_tensor working_copy(sb_call *call, const sb_matrix *m, sb_tensor x) {
    return sb_reshape(sb_float64_copy(call, x),
                      SB_SHAPE(m->batch, sb_size_of(x, -2), sb_size_of(x, -1)));
}

static int64_t share_of(tensor_arg x) {
    return x.tensor ? sb_row_width(*x.tensor) : 0;
}

static void run(sb_call *call, linalg_args args, int64_t steps, int64_t tasks) {
    const sb_tensor *a = args.a.tensor;
    args.rows = a->shape[1];
    args.columns = a->shape[2];
    args.b_size = share_of(args.b);
    args.number_count = share_of(args.numbers);
    args.place_count = share_of(args.places);
    // A task goes along a row up to twice and down a column once; a rotation takes three more.
    const int64_t dots = args.algorithm == LINALG_JACOBI ? 3 : 1;
    const int64_t turns = args.algorithm == LINALG_SWAP_ROWS
                              ? 1
                              : args.rows + args.columns + dots * (args.columns + DOT_ITERATIONS);
    sb_launch_steps(call, (sb_task){{SB_KERNEL(linalg_steps)}, .args = &args}, &args.range,
                    (sb_steps){a->shape[0], steps, tasks, turns});
}

sb_status sb_cholesky(sb_context *context, sb_tensor lower, sb_tensor failure, sb_tensor a) {
    sb_call call = sb_call_begin(context, "sb_cholesky");
    const sb_matrix m = sb_check_matrix(&call, "a", a, true);
    sb_check_matrix_floats(&call, "lower", lower, SB_OUT, m.x);
    sb_check_matrix_indices(&call, "failure", failure, SB_OUT | SB_OPTIONAL,
                            sb_form_of(&m, 0, NULL));
    const sb_tensor upper = working_copy(&call, &m, sb_transposed(a));
    const sb_tensor notes = zeros(&call, SB_INT32, SB_SHAPE(m.batch));
    run(&call, (linalg_args){.algorithm = LINALG_CHOLESKY, .a = {&upper}, .places = {&notes}},
        m.rows + 1, m.rows);
    store(&call, &m, lower, sb_transposed(upper));
    store(&call, &m, failure, notes);
    return sb_call_end(&call);
}

sb_status sb_lu(sb_context *context, sb_tensor factors, sb_tensor pivots, sb_tensor failure,
                sb_tensor a) {
    sb_call call = sb_call_begin(context, "sb_lu");
    const sb_matrix m = sb_check_matrix(&call, "a", a, false);
    sb_check_matrix_floats(&call, "factors", factors, SB_OUT, m.x);
    sb_check_matrix_indices(&call, "pivots", pivots, SB_OUT, sb_form_of(&m, 1, &m.shorter));
    sb_check_matrix_indices(&call, "failure", failure, SB_OUT | SB_OPTIONAL,
                            sb_form_of(&m, 0, NULL));
    const sb_tensor work = working_copy(&call, &m, a);
    const sb_tensor places = zeros(&call, SB_INT32, SB_SHAPE(m.batch, m.shorter + 1));
    run(&call,
        (linalg_args){
            .algorithm = LINALG_LU, .a = {&work}, .places = {&places}, .width = m.shorter},
        2 * m.shorter, m.rows);
    store(&call, &m, factors, work);
    store(&call, &m, pivots, sb_slice(places, 1, 0, m.shorter));
    store(&call, &m, failure, sb_select(places, 1, m.shorter));
    return sb_call_end(&call);
}

// Solves in place of the float64 x[batch, n, k]. An upper triangle is a lower one from its end.
static void substitute(sb_call *call, const sb_matrix *m, sb_tensor x, sb_tensor a, bool upper,
                       bool unit_diagonal) {
    const int64_t lanes = sb_float64_lanes(call), strips = sb_blocks_of(x.shape[2], lanes);
    const sb_tensor lower = working_copy(call, m, upper ? sb_flip(sb_flip(a, -1), -2) : a);
    const sb_tensor padded = zeros(call, SB_FLOAT64, SB_SHAPE(m->batch, m->rows, strips * lanes));
    const sb_tensor columns = sb_slice(upper ? sb_flip(padded, 1) : padded, 2, 0, x.shape[2]);
    sb_run_copy(call, columns, x);
    run(call,
        (linalg_args){.algorithm = LINALG_SUBSTITUTE,
                      .a = {&lower},
                      .b = {&padded},
                      .width = strips,
                      .option = unit_diagonal},
        m->rows, strips);
    sb_run_copy(call, x, columns);
}

sb_status sb_triangular_solve(sb_context *context, sb_tensor x, sb_tensor a, sb_tensor b,
                              bool upper, bool unit_diagonal) {
    sb_call call = sb_call_begin(context, "sb_triangular_solve");
    const sb_matrix m = sb_check_matrix(&call, "a", a, true);
    check_sides(&call, &m, "x", x, "b", b);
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
    sb_check_matrix_indices(&call, "pivots", pivots, SB_IN, sb_form_of(&m, 1, &m.rows));
    const int64_t columns = check_sides(&call, &m, "x", x, "b", b);
    if (!sb_call_ok(&call) || sb_element_count(x) == 0)
        return sb_call_end(&call);
    const sb_tensor work = working_copy(&call, &m, b);
    pivots = sb_reshape(sb_indices_input(&call, pivots, m.rows, SB_IGNORE_NOTHING),
                        SB_SHAPE(m.batch, m.rows));
    const linalg_args swaps = {
        .algorithm = LINALG_SWAP_ROWS, .a = {&work}, .places = {&pivots}, .option = is_transposed};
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

// Turns the rows of `columns` into R and the reflectors, and returns tau.
static sb_tensor householder(sb_call *call, sb_tensor columns) {
    const int64_t count = sb_smaller(columns.shape[1], columns.shape[2]);
    const sb_tensor tau = sb_scratch(call, SB_FLOAT64, SB_SHAPE(columns.shape[0], count));
    run(call, (linalg_args){.algorithm = LINALG_HOUSEHOLDER, .a = {&columns}, .numbers = {&tau}},
        2 * count, columns.shape[1]);
    return tau;
}

static void reflect(sb_call *call, sb_tensor columns, sb_tensor reflectors, sb_tensor tau,
                    bool is_transposed) {
    run(call,
        (linalg_args){.algorithm = LINALG_REFLECT,
                      .a = {&reflectors},
                      .b = {&columns},
                      .numbers = {&tau},
                      .width = tau.shape[1],
                      .option = is_transposed},
        tau.shape[1], columns.shape[1]);
}

sb_status sb_qr(sb_context *context, sb_tensor factors, sb_tensor tau, sb_tensor a) {
    sb_call call = sb_call_begin(context, "sb_qr");
    const sb_matrix m = sb_check_matrix(&call, "a", a, false);
    sb_check_matrix_floats(&call, "factors", factors, SB_OUT, m.x);
    sb_check_matrix_floats(&call, "tau", tau, SB_OUT, sb_form_of(&m, 1, &m.shorter));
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
    sb_check_matrix_floats(&call, "tau", tau, SB_IN, sb_form_of(&m, 1, &count));
    check_sides(&call, &m, "y", y, "x", x);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_tensor columns = working_copy(&call, &m, sb_transposed(x));
    reflect(&call, columns, working_copy(&call, &m, sb_transposed(factors)),
            sb_reshape(sb_float64_copy(&call, tau), SB_SHAPE(m.batch, count)), is_transposed);
    store(&call, &m, y, sb_transposed(columns));
    return sb_call_end(&call);
}

typedef struct rotated {
    sb_tensor rows, turns; // turns times the matrix gives the rows
    sb_tensor lengths;     // of the rows
} rotated;

// Jacobi's one-sided method, on the rows of x[batch, n, width] with the identity beside them.
static rotated orthogonalize(sb_call *call, sb_tensor x, bool shortest_first, bool keeps_turns) {
    const int64_t batch = x.shape[0], n = x.shape[1], width = x.shape[2];
    const int64_t turns = keeps_turns ? n : 0, lanes = sb_float64_lanes(call);
    const sb_tensor both =
        zeros(call, SB_FLOAT64, SB_SHAPE(batch, n, sb_blocks_of(width + turns, lanes) * lanes));
    const sb_tensor notes = zeros(call, SB_INT32, SB_SHAPE(batch, JACOBI_SWEEPS));
    sb_run_copy(call, sb_slice(both, 2, 0, width), x);
    sb_run_fill_converted(call, sb_diagonal_of(sb_slice(both, 2, width, turns)), 1, SB_INT64);
    run(call,
        (linalg_args){.algorithm = LINALG_JACOBI, .a = {&both}, .places = {&notes}, .width = width},
        JACOBI_SWEEPS * ((n - 1) | 1), (n + 1) / 2);
    const sb_tensor sorted = sb_scratch(call, SB_FLOAT64, 3, both.shape);
    const sb_tensor lengths = sb_scratch(call, SB_FLOAT64, SB_SHAPE(batch, 2 * n));
    run(call,
        (linalg_args){.algorithm = LINALG_SORT,
                      .a = {&both},
                      .b = {&sorted},
                      .numbers = {&lengths},
                      .width = width,
                      .option = shortest_first},
        2, n);
    return (rotated){sb_slice(sorted, 2, 0, width), sb_slice(sorted, 2, width, turns),
                     sb_slice(lengths, 1, n, n)};
}

// Adding twice its norm to the diagonal makes the matrix positive definite, and its singular values
// and vectors are then its eigenvalues and vectors.
sb_status sb_symmetric_eigen(sb_context *context, sb_tensor values, sb_tensor vectors,
                             sb_tensor a) {
    sb_call call = sb_call_begin(context, "sb_symmetric_eigen");
    const sb_matrix m = sb_check_matrix(&call, "a", a, true);
    sb_check_matrix_floats(&call, "values", values, SB_OUT, sb_form_of(&m, 1, &m.rows));
    sb_check_matrix_floats(&call, "vectors", vectors, SB_OUT | SB_OPTIONAL, m.x);
    if (!sb_call_ok(&call) || sb_element_count(a) == 0)
        return sb_call_end(&call);
    const sb_tensor work = working_copy(&call, &m, a);
    const sb_tensor squares = sb_scratch(&call, SB_FLOAT64, 3, work.shape);
    run(&call, (linalg_args){.algorithm = LINALG_MIRROR, .a = {&work}}, 1, m.rows);
    sb_map_float64(&call, F64_MULTIPLY, SB_TENSORS(squares, work, work));
    const sb_tensor shift = sb_select(
        sb_run_tree(&call, squares, (sb_reduction){m.batch, m.rows * m.rows, 1}, F64_ADD), 2, 0);
    sb_map_float64(&call, F64_SQRT, SB_TENSORS(shift, shift));
    sb_map_float64(&call, F64_ADD, SB_TENSORS(shift, shift, shift));
    sb_map_float64(&call, F64_ADD, SB_TENSORS(sb_diagonal_of(work), sb_diagonal_of(work), shift));
    const rotated r = orthogonalize(&call, work, true, sb_is_present(vectors));
    sb_map_float64(&call, F64_SUBTRACT, SB_TENSORS(r.lengths, r.lengths, shift));
    store(&call, &m, values, r.lengths);
    store(&call, &m, vectors, sb_transposed(r.turns));
    return sb_call_end(&call);
}

// That many orthonormal rows, of which the first point along the orthogonal rows of x. Reflections
// find them also where those are zero.
static sb_tensor completed_basis(sb_call *call, sb_tensor x, int64_t count) {
    const sb_tensor reflectors = sb_float64_copy(call, x), tau = householder(call, reflectors);
    const sb_tensor basis = zeros(call, SB_FLOAT64, SB_SHAPE(x.shape[0], count, x.shape[2]));
    run(call, (linalg_args){.algorithm = LINALG_SIGNS, .a = {&reflectors}, .b = {&basis}}, 1,
        count);
    reflect(call, basis, reflectors, tau, false);
    return basis;
}

sb_status sb_svd(sb_context *context, sb_tensor u, sb_tensor s, sb_tensor vt, sb_tensor a) {
    sb_call call = sb_call_begin(context, "sb_svd");
    const sb_matrix m = sb_check_matrix(&call, "a", a, false);
    const int64_t of_u = sb_size_of(u, -1) == m.rows ? m.rows : m.shorter;
    const int64_t of_v = sb_size_of(vt, -2) == m.columns ? m.columns : m.shorter;
    sb_check_matrix_floats(&call, "u", u, SB_OUT | SB_OPTIONAL,
                           sb_form_of(&m, SB_SHAPE(m.rows, of_u)));
    sb_check_matrix_floats(&call, "s", s, SB_OUT, sb_form_of(&m, 1, &m.shorter));
    sb_check_matrix_floats(&call, "vt", vt, SB_OUT | SB_OPTIONAL,
                           sb_form_of(&m, SB_SHAPE(of_v, m.columns)));
    if (!sb_call_ok(&call) || m.batch == 0)
        return sb_call_end(&call);
    // The vectors along the longer side are the ones that turn.
    const bool is_tall = m.rows >= m.columns;
    const sb_tensor short_vectors = is_tall ? vt : sb_transposed(u);
    const rotated r = orthogonalize(&call, working_copy(&call, &m, is_tall ? sb_transposed(a) : a),
                                    false, sb_is_present(short_vectors));
    const sb_tensor long_vectors = is_tall ? sb_transposed(u) : vt;
    store(&call, &m, s, r.lengths);
    store(&call, &m, short_vectors, r.turns);
    if (sb_is_present(long_vectors))
        store(&call, &m, long_vectors, completed_basis(&call, r.rows, is_tall ? of_u : of_v));
    return sb_call_end(&call);
}
