// Functions of matrices, computed in float64 from their factorisations and from matmuls.
#include "ops/linalg/matrix.h"
#include "schedule/elementwise/copy.h"

#include <samebits/linalg.h>

enum { TAYLOR_TERMS = 18 };

// Returns float64 scratch with the leading dimensions of m, and then `sizes`.
static sb_tensor scratch_for(sb_call *call, const sb_matrix *m, int rank, const int64_t *sizes) {
    const sb_tensor like = sb_batched_shape(m, rank, sizes);
    return sb_scratch(call, SB_FLOAT64, like.rank, like.shape);
}

// Stores x[..., 1] in y[...].
static void store_squeezed(sb_call *call, sb_tensor y, sb_tensor x) {
    sb_store(call, y, sb_select(x, -1, 0));
}

sb_status sb_determinant(sb_context *context, sb_tensor determinant, sb_tensor sign,
                         sb_tensor logarithm, sb_tensor factors, sb_tensor pivots) {
    sb_call call = sb_call_begin(context, "sb_determinant");
    const sb_matrix m = sb_check_matrix(&call, "factors", factors, true);
    sb_check_index_batch(&call, "pivots", pivots, SB_IN, &m, 1, &m.rows);
    sb_check_float_batch(&call, "determinant", determinant, SB_OUT | SB_OPTIONAL, &m, 0, NULL);
    sb_check_float_batch(&call, "sign", sign, SB_OUT | SB_OPTIONAL, &m, 0, NULL);
    sb_check_float_batch(&call, "logarithm", logarithm, SB_OUT | SB_OPTIONAL, &m, 0, NULL);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_tensor diagonal = sb_as_type(&call, sb_diagonal_of(factors), SB_FLOAT64);
    const sb_tensor is_unswapped =
        sb_compared(&call, sb_equal, pivots, sb_sequence(&call, pivots.dtype, 0, m.rows));
    const sb_tensor terms =
        sb_chosen(&call, is_unswapped, diagonal, sb_unary(&call, sb_negate, diagonal));
    if (sb_is_present(determinant))
        store_squeezed(&call, determinant, sb_reduced(&call, sb_prod, terms, -1));
    if (sb_is_present(sign))
        store_squeezed(&call, sign, sb_reduced(&call, sb_prod, sb_signs(&call, terms), -1));
    if (sb_is_present(logarithm)) {
        const sb_tensor logarithms = sb_unary(&call, sb_log, sb_unary(&call, sb_abs, terms));
        store_squeezed(&call, logarithm, sb_reduced(&call, sb_sum, logarithms, -1));
    }
    return sb_call_end(&call);
}

typedef struct svd_factors {
    sb_tensor u, s, vt;
} svd_factors;

static svd_factors svd_of(sb_call *call, const sb_matrix *m) {
    svd_factors svd;
    svd.u = scratch_for(call, m, SB_SHAPE(m->rows, m->shorter));
    svd.s = scratch_for(call, m, 1, &m->shorter);
    svd.vt = scratch_for(call, m, SB_SHAPE(m->shorter, m->columns));
    SB_STEP(call, sb_svd, svd.u, svd.s, svd.vt, m->x);
    return svd;
}

// Returns left diag(values) right.
static sb_tensor matmul_with_diagonal(sb_call *call, sb_tensor left, sb_tensor values,
                                      sb_tensor right) {
    return sb_matrix_product(call, left,
                             sb_binary(call, sb_multiply, sb_insert_axis(values, -1), right));
}

// Returns the tolerance as float64 [..., 1], or SB_NONE if it is absent.
static sb_tensor check_tolerance(sb_call *call, const char *name, sb_tensor x, int flags,
                                 const sb_matrix *m) {
    sb_check_kind(call, name, x, TYPE_KIND_FLOAT, flags);
    sb_check_broadcast(call, name, x, m->x.rank - 2, m->x.shape);
    if (!sb_call_ok(call) || !sb_is_present(x))
        return SB_NONE;
    return sb_insert_axis(sb_as_type(call, x, SB_FLOAT64), -1);
}

// Returns which singular values lie above the tolerances.
static sb_tensor significant(sb_call *call, sb_tensor s, sb_tensor relative, sb_tensor absolute) {
    const sb_tensor largest = sb_slice(s, -1, 0, sb_smaller(sb_size_of(s, -1), 1));
    const sb_tensor threshold = sb_binary(call, sb_multiply, largest, relative);
    if (sb_is_present(absolute))
        SB_STEP(call, sb_maximum, threshold, threshold, absolute);
    return sb_compared(call, sb_greater, s, threshold);
}

static sb_tensor pseudo_inverse_of(sb_call *call, const svd_factors *svd,
                                   sb_tensor is_significant) {
    const sb_tensor inverses = sb_binary(call, sb_divide, sb_number(call, SB_FLOAT64, 1), svd->s);
    return matmul_with_diagonal(call, sb_transposed(svd->vt),
                                sb_chosen_or(call, is_significant, inverses, 0),
                                sb_transposed(svd->u));
}

sb_status sb_pseudo_inverse(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor relative,
                            sb_tensor absolute) {
    sb_call call = sb_call_begin(context, "sb_pseudo_inverse");
    const sb_matrix m = sb_check_matrix(&call, "a", a, false);
    sb_check_float_batch(&call, "y", y, SB_OUT, &m, SB_SHAPE(m.columns, m.rows));
    relative = check_tolerance(&call, "relative", relative, SB_IN, &m);
    absolute = check_tolerance(&call, "absolute", absolute, SB_OPTIONAL, &m);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const svd_factors svd = svd_of(&call, &m);
    sb_store(&call, y,
             pseudo_inverse_of(&call, &svd, significant(&call, svd.s, relative, absolute)));
    return sb_call_end(&call);
}

sb_status sb_least_squares(sb_context *context, sb_tensor x, sb_tensor residuals, sb_tensor ranks,
                           sb_tensor s, sb_tensor a, sb_tensor b, sb_tensor relative) {
    sb_call call = sb_call_begin(context, "sb_least_squares");
    const sb_matrix m = sb_check_matrix(&call, "a", a, false);
    const int64_t k = sb_size_of(b, -1);
    const int optional = SB_OUT | SB_OPTIONAL;
    sb_check_float_batch(&call, "b", b, SB_IN, &m, SB_SHAPE(m.rows, k));
    sb_check_float_batch(&call, "x", x, SB_OUT, &m, SB_SHAPE(m.columns, k));
    sb_check_float_batch(&call, "residuals", residuals, optional, &m, 1, &k);
    sb_check_index_batch(&call, "ranks", ranks, optional, &m, 0, NULL);
    sb_check_float_batch(&call, "s", s, optional, &m, 1, &m.shorter);
    relative = check_tolerance(&call, "relative", relative, SB_IN, &m);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const svd_factors svd = svd_of(&call, &m);
    const sb_tensor is_significant = significant(&call, svd.s, relative, SB_NONE);
    b = sb_as_type(&call, b, SB_FLOAT64);
    const sb_tensor solution =
        sb_matrix_product(&call, pseudo_inverse_of(&call, &svd, is_significant), b);
    sb_store(&call, x, solution);
    sb_store(&call, s, svd.s);
    if (sb_is_present(ranks))
        SB_STEP(&call, sb_sum, ranks, is_significant, -1);
    if (sb_is_present(residuals)) {
        const sb_tensor errors =
            sb_matrix_product(&call, sb_as_type(&call, a, SB_FLOAT64), solution);
        SB_STEP(&call, sb_subtract, errors, errors, b);
        SB_STEP(&call, sb_multiply, errors, errors, errors);
        sb_store(&call, residuals, sb_select(sb_reduced(&call, sb_sum, errors, -2), -2, 0));
    }
    return sb_call_end(&call);
}

sb_status sb_polar_decomposition(sb_context *context, sb_tensor u, sb_tensor h, sb_tensor a) {
    sb_call call = sb_call_begin(context, "sb_polar_decomposition");
    const sb_matrix m = sb_check_matrix(&call, "a", a, false);
    sb_check_float_batch(&call, "u", u, SB_OUT, &m, SB_SHAPE(m.rows, m.columns));
    sb_check_float_batch(&call, "h", h, SB_OUT, &m, SB_SHAPE(m.columns, m.columns));
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const svd_factors svd = svd_of(&call, &m);
    sb_store(&call, u, sb_matrix_product(&call, svd.u, svd.vt));
    sb_store(&call, h, matmul_with_diagonal(&call, sb_transposed(svd.vt), svd.s, svd.vt));
    return sb_call_end(&call);
}

sb_status sb_symmetric_root(sb_context *context, sb_tensor y, sb_tensor a) {
    sb_call call = sb_call_begin(context, "sb_symmetric_root");
    const sb_matrix m = sb_check_matrix(&call, "a", a, true);
    sb_check_float_batch(&call, "y", y, SB_OUT, &m, SB_SHAPE(m.rows, m.columns));
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_tensor values = scratch_for(&call, &m, 1, &m.rows);
    const sb_tensor vectors = scratch_for(&call, &m, SB_SHAPE(m.rows, m.rows));
    SB_STEP(&call, sb_symmetric_eigen, values, vectors, a);
    SB_STEP(&call, sb_sqrt, values, sb_unary(&call, sb_relu, values));
    sb_store(&call, y, matmul_with_diagonal(&call, vectors, values, sb_transposed(vectors)));
    return sb_call_end(&call);
}

// Returns [..., 1, 1]: how often each matrix must be halved for its largest column sum to be at
// most 1. A sum that is not finite gives 0.
static sb_tensor halvings_of(sb_call *call, sb_tensor a) {
    const sb_tensor sums = sb_reduced(call, sb_sum, sb_unary(call, sb_abs, a), -2);
    const sb_tensor powers = sb_unary(call, sb_log2, sb_reduced(call, sb_max, sums, -1));
    // This rounds up, as -floor(-x).
    SB_STEP(call, sb_negate, powers, sb_with_number(call, sb_floor_divide, powers, -1));
    return sb_chosen_or(call, sb_compared_with(call, sb_greater, powers, 0), powers, 0);
}

// Scales and squares: it halves each matrix, sums Taylor's series by Horner's rule, and squares the
// sum once for each halving.
sb_status sb_matrix_exponential(sb_context *context, sb_tensor y, sb_tensor a) {
    sb_call call = sb_call_begin(context, "sb_matrix_exponential");
    const sb_matrix m = sb_check_matrix(&call, "a", a, true);
    sb_check_float_batch(&call, "y", y, SB_OUT, &m, SB_SHAPE(m.rows, m.columns));
    if (!sb_call_ok(&call) || sb_element_count(a) == 0)
        return sb_call_end(&call);
    a = sb_as_type(&call, a, SB_FLOAT64);
    const sb_tensor halvings = halvings_of(&call, a), one = sb_number(&call, SB_FLOAT64, 1);
    const sb_tensor small = sb_binary(&call, sb_ldexp, a, sb_unary(&call, sb_negate, halvings));
    const sb_tensor sum = scratch_for(&call, &m, SB_SHAPE(m.rows, m.rows));
    const sb_tensor product = scratch_for(&call, &m, SB_SHAPE(m.rows, m.rows));
    sb_run_fill(&call, sum, 0);
    sb_store(&call, sb_diagonal_of(sum), one);
    for (int power = TAYLOR_TERMS; power > 0; power--) {
        SB_STEP(&call, sb_matmul, product, small, sum);
        SB_STEP(&call, sb_divide, sum, product, sb_number(&call, SB_FLOAT64, power));
        SB_STEP(&call, sb_add, sb_diagonal_of(sum), sb_diagonal_of(sum), one);
    }
    int32_t max_halvings = 0;
    const sb_tensor per_matrix =
        sb_reshape(sb_as_type(&call, halvings, SB_INT32), SB_SHAPE(m.batch));
    sb_download(&call, &max_halvings, sb_reduced(&call, sb_max, per_matrix, 0));
    for (int done = 0; done < max_halvings && sb_call_ok(&call); done++) {
        const uint64_t mark = sb_scratch_mark(&call);
        SB_STEP(&call, sb_matmul, product, sum, sum);
        SB_STEP(&call, sb_where, sum, sb_compared_with(&call, sb_greater, halvings, done), product,
                sum);
        sb_scratch_release(&call, mark);
    }
    sb_store(&call, y, sum);
    return sb_call_end(&call);
}
