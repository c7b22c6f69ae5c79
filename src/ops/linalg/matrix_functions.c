// Functions of matrices, from their factorisations and products in float64.
#include "ops/linalg/matrix.h"
#include "schedule/elementwise/copy.h"

#include <samebits/linalg.h>

enum { TAYLOR_TERMS = 18 };

// With the leading dimensions of m, and then these.
static sb_tensor scratch_for(sb_call *call, const sb_matrix *m, int rank, const int64_t *sizes) {
    const sb_tensor form = sb_form_of(m, rank, sizes);
    return sb_scratch(call, SB_FLOAT64, form.rank, form.shape);
}

// From a result that has kept its last axis.
static void store_each(sb_call *call, sb_tensor y, sb_tensor x) {
    sb_store(call, y, sb_select(x, -1, 0));
}

sb_status sb_determinant(sb_context *context, sb_tensor determinant, sb_tensor sign,
                         sb_tensor logarithm, sb_tensor factors, sb_tensor pivots) {
    sb_call call = sb_call_begin(context, "sb_determinant");
    const sb_matrix m = sb_check_matrix(&call, "factors", factors, true);
    const sb_tensor each = sb_form_of(&m, 0, NULL);
    sb_check_matrix_indices(&call, "pivots", pivots, SB_IN, sb_form_of(&m, 1, &m.rows));
    sb_check_matrix_floats(&call, "determinant", determinant, SB_OUT | SB_OPTIONAL, each);
    sb_check_matrix_floats(&call, "sign", sign, SB_OUT | SB_OPTIONAL, each);
    sb_check_matrix_floats(&call, "logarithm", logarithm, SB_OUT | SB_OPTIONAL, each);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_tensor plain = sb_as_type(&call, sb_diagonal_of(factors), SB_FLOAT64);
    const sb_tensor stays =
        sb_compared(&call, sb_equal, pivots, sb_sequence(&call, pivots.dtype, 0, m.rows));
    const sb_tensor terms = sb_chosen(&call, stays, plain, sb_unary(&call, sb_negate, plain));
    if (sb_is_present(determinant))
        store_each(&call, determinant, sb_reduced(&call, sb_prod, terms, -1));
    if (sb_is_present(sign))
        store_each(&call, sign, sb_reduced(&call, sb_prod, sb_signs(&call, terms), -1));
    if (sb_is_present(logarithm)) {
        const sb_tensor logarithms = sb_unary(&call, sb_log, sb_unary(&call, sb_abs, terms));
        store_each(&call, logarithm, sb_reduced(&call, sb_sum, logarithms, -1));
    }
    return sb_call_end(&call);
}

typedef struct singular {
    sb_tensor u, s, vt;
} singular;

static singular decomposed(sb_call *call, const sb_matrix *m) {
    singular d;
    d.u = scratch_for(call, m, SB_SHAPE(m->rows, m->shorter));
    d.s = scratch_for(call, m, 1, &m->shorter);
    d.vt = scratch_for(call, m, SB_SHAPE(m->shorter, m->columns));
    SB_STEP(call, sb_svd, d.u, d.s, d.vt, m->x);
    return d;
}

// left diag(values) right
static sb_tensor recomposed(sb_call *call, sb_tensor left, sb_tensor values, sb_tensor right) {
    return sb_matrix_product(call, left,
                             sb_binary(call, sb_multiply, sb_insert_axis(values, -1), right));
}

// As float64 [..., 1], or absent.
static sb_tensor check_tolerance(sb_call *call, const char *name, sb_tensor x, int flags,
                                 const sb_matrix *m) {
    sb_check_kind(call, name, x, TYPE_KIND_FLOAT, flags);
    sb_check_broadcast(call, name, x, m->x.rank - 2, m->x.shape);
    if (!sb_call_ok(call) || !sb_is_present(x))
        return SB_NONE;
    return sb_insert_axis(sb_as_type(call, x, SB_FLOAT64), -1);
}

// Which singular values count.
static sb_tensor significant(sb_call *call, sb_tensor s, sb_tensor relative, sb_tensor absolute) {
    const sb_tensor largest = sb_slice(s, -1, 0, sb_smaller(sb_size_of(s, -1), 1));
    const sb_tensor least = sb_binary(call, sb_multiply, largest, relative);
    if (sb_is_present(absolute))
        SB_STEP(call, sb_maximum, least, least, absolute);
    return sb_compared(call, sb_greater, s, least);
}

static sb_tensor inverted(sb_call *call, const singular *d, sb_tensor counts) {
    const sb_tensor inverses = sb_binary(call, sb_divide, sb_number(call, SB_FLOAT64, 1), d->s);
    return recomposed(call, sb_transposed(d->vt), sb_chosen_or(call, counts, inverses, 0),
                      sb_transposed(d->u));
}

sb_status sb_pseudo_inverse(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor relative,
                            sb_tensor absolute) {
    sb_call call = sb_call_begin(context, "sb_pseudo_inverse");
    const sb_matrix m = sb_check_matrix(&call, "a", a, false);
    sb_check_matrix_floats(&call, "y", y, SB_OUT, sb_form_of(&m, SB_SHAPE(m.columns, m.rows)));
    relative = check_tolerance(&call, "relative", relative, SB_IN, &m);
    absolute = check_tolerance(&call, "absolute", absolute, SB_OPTIONAL, &m);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const singular d = decomposed(&call, &m);
    sb_store(&call, y, inverted(&call, &d, significant(&call, d.s, relative, absolute)));
    return sb_call_end(&call);
}

sb_status sb_least_squares(sb_context *context, sb_tensor x, sb_tensor residuals, sb_tensor ranks,
                           sb_tensor s, sb_tensor a, sb_tensor b, sb_tensor relative) {
    sb_call call = sb_call_begin(context, "sb_least_squares");
    const sb_matrix m = sb_check_matrix(&call, "a", a, false);
    const int64_t k = sb_size_of(b, -1);
    const int optional = SB_OUT | SB_OPTIONAL;
    sb_check_matrix_floats(&call, "b", b, SB_IN, sb_form_of(&m, SB_SHAPE(m.rows, k)));
    sb_check_matrix_floats(&call, "x", x, SB_OUT, sb_form_of(&m, SB_SHAPE(m.columns, k)));
    sb_check_matrix_floats(&call, "residuals", residuals, optional, sb_form_of(&m, 1, &k));
    sb_check_matrix_indices(&call, "ranks", ranks, optional, sb_form_of(&m, 0, NULL));
    sb_check_matrix_floats(&call, "s", s, optional, sb_form_of(&m, 1, &m.shorter));
    relative = check_tolerance(&call, "relative", relative, SB_IN, &m);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const singular d = decomposed(&call, &m);
    const sb_tensor counts = significant(&call, d.s, relative, SB_NONE);
    b = sb_as_type(&call, b, SB_FLOAT64);
    const sb_tensor solution = sb_matrix_product(&call, inverted(&call, &d, counts), b);
    sb_store(&call, x, solution);
    sb_store(&call, s, d.s);
    if (sb_is_present(ranks))
        SB_STEP(&call, sb_sum, ranks, counts, -1);
    if (sb_is_present(residuals)) {
        const sb_tensor misses =
            sb_matrix_product(&call, sb_as_type(&call, a, SB_FLOAT64), solution);
        SB_STEP(&call, sb_subtract, misses, misses, b);
        SB_STEP(&call, sb_multiply, misses, misses, misses);
        sb_store(&call, residuals, sb_select(sb_reduced(&call, sb_sum, misses, -2), -2, 0));
    }
    return sb_call_end(&call);
}

sb_status sb_polar_decomposition(sb_context *context, sb_tensor u, sb_tensor h, sb_tensor a) {
    sb_call call = sb_call_begin(context, "sb_polar_decomposition");
    const sb_matrix m = sb_check_matrix(&call, "a", a, false);
    sb_check_matrix_floats(&call, "u", u, SB_OUT, m.x);
    sb_check_matrix_floats(&call, "h", h, SB_OUT, sb_form_of(&m, SB_SHAPE(m.columns, m.columns)));
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const singular d = decomposed(&call, &m);
    sb_store(&call, u, sb_matrix_product(&call, d.u, d.vt));
    sb_store(&call, h, recomposed(&call, sb_transposed(d.vt), d.s, d.vt));
    return sb_call_end(&call);
}

sb_status sb_symmetric_root(sb_context *context, sb_tensor y, sb_tensor a) {
    sb_call call = sb_call_begin(context, "sb_symmetric_root");
    const sb_matrix m = sb_check_matrix(&call, "a", a, true);
    sb_check_matrix_floats(&call, "y", y, SB_OUT, m.x);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_tensor values = scratch_for(&call, &m, 1, &m.rows);
    const sb_tensor vectors = scratch_for(&call, &m, SB_SHAPE(m.rows, m.rows));
    SB_STEP(&call, sb_symmetric_eigen, values, vectors, a);
    SB_STEP(&call, sb_sqrt, values, sb_unary(&call, sb_relu, values));
    sb_store(&call, y, recomposed(&call, vectors, values, sb_transposed(vectors)));
    return sb_call_end(&call);
}

// As [..., 1, 1]: how often each matrix must be halved for its largest column sum to be at most 1.
// A sum that is not finite gives 0.
static sb_tensor halvings_of(sb_call *call, sb_tensor a) {
    const sb_tensor sums = sb_reduced(call, sb_sum, sb_unary(call, sb_abs, a), -2);
    const sb_tensor powers = sb_unary(call, sb_log2, sb_reduced(call, sb_max, sums, -1));
    // Rounded up.
    SB_STEP(call, sb_negate, powers, sb_with_number(call, sb_floor_divide, powers, -1));
    return sb_chosen_or(call, sb_compared_with(call, sb_greater, powers, 0), powers, 0);
}

// Halves each matrix, takes Taylor's series by Horner's rule, and squares that as often.
sb_status sb_matrix_exponential(sb_context *context, sb_tensor y, sb_tensor a) {
    sb_call call = sb_call_begin(context, "sb_matrix_exponential");
    const sb_matrix m = sb_check_matrix(&call, "a", a, true);
    sb_check_matrix_floats(&call, "y", y, SB_OUT, m.x);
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
    int32_t most = 0;
    const sb_tensor each = sb_reshape(sb_as_type(&call, halvings, SB_INT32), SB_SHAPE(m.batch));
    sb_download(&call, &most, sb_reduced(&call, sb_max, each, 0));
    for (int done = 0; done < most && sb_call_ok(&call); done++) {
        const uint64_t mark = sb_scratch_mark(&call);
        SB_STEP(&call, sb_matmul, product, sum, sum);
        SB_STEP(&call, sb_where, sum, sb_compared_with(&call, sb_greater, halvings, done), product,
                sum);
        sb_scratch_release(&call, mark);
    }
    sb_store(&call, y, sum);
    return sb_call_end(&call);
}
