// The cases and the reference of functions of matrices. The sizes are the batch, the rows, the
// columns, and the columns of a right-hand side. None is above 256, which is one block of a matmul.
#include "conformance/linalg/matrix.h"

enum { DETERMINANT, INVERSES, POLAR, ROOT, EXPONENTIAL };
enum { A, FIRST, SECOND, THIRD, PIVOTS };
enum { B = THIRD + 1, RELATIVE, ABSOLUTE, RANKS, VALUES }; // of the inverses

static void describe(sb_problem *p) {
    const int variant = p->spec->op->variant;
    const int64_t batch = p->spec->size[0], m = p->spec->size[1], k = p->spec->size[3];
    const int64_t n = variant == INVERSES || variant == POLAR ? p->spec->size[2] : m;
    sb_declare_input(p, "a", SB_VALUES_SMALL, SB_SHAPE(batch, m, n));
    if (variant == DETERMINANT) {
        declare_result(p, "determinant", 1, &batch);
        declare_result(p, "sign", 1, &batch);
        declare_result(p, "logarithm", 1, &batch);
        sb_declare_indices(p, "pivots", m, SB_SHAPE(batch, m));
    } else if (variant == INVERSES) {
        declare_result(p, "pseudo_inverse", SB_SHAPE(batch, n, m));
        declare_result(p, "x", SB_SHAPE(batch, n, k));
        declare_result(p, "residuals", SB_SHAPE(batch, k));
        sb_declare_input(p, "b", SB_VALUES_WIDE, SB_SHAPE(batch, m, k));
        sb_declare_input(p, "relative", SB_VALUES_SMALL, 1, &batch);
        sb_declare_input(p, "absolute", SB_VALUES_SMALL, 1, &batch);
        sb_declare(p, "ranks", SB_OUTPUT, SB_INT64, 1, &batch);
        declare_result(p, "s", SB_SHAPE(batch, m < n ? m : n));
    } else {
        declare_result(p, "y", SB_SHAPE(batch, m, n));
        if (variant == POLAR)
            declare_result(p, "h", SB_SHAPE(batch, n, n));
    }
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    switch (p->spec->op->variant) {
    case DETERMINANT:
        return sb_determinant(context, t[FIRST], t[SECOND], t[THIRD], t[A], t[PIVOTS]);
    case INVERSES:
        TRY(sb_pseudo_inverse(context, t[FIRST], t[A], t[RELATIVE], t[ABSOLUTE]));
        return sb_least_squares(context, t[SECOND], t[THIRD], t[RANKS], t[VALUES], t[A], t[B],
                                t[RELATIVE]);
    case POLAR:
        return sb_polar_decomposition(context, t[FIRST], t[SECOND], t[A]);
    case ROOT:
        return sb_symmetric_root(context, t[FIRST], t[A]);
    default:
        return sb_matrix_exponential(context, t[FIRST], t[A]);
    }
}

static void determinant(const sb_problem *p, int64_t item) {
    const int64_t n = p->spec->size[1];
    const matrix parts = zeros(3, n);
    for (int64_t k = 0; k < n; k++) {
        const double diagonal = value_at(p, A, (item * n + k) * n + k);
        const double term = ints(p, PIVOTS)[item * n + k] == k ? diagonal : -diagonal;
        AT(parts, 0, k) = term;
        AT(parts, 1, k) = term > 0 ? 1 : term < 0 ? -1 : term;
        AT(parts, 2, k) = unary_of(F64_LOG, fabs(term));
    }
    set_value(p, FIRST, item, pairwise_doubles(F64_MULTIPLY, &AT(parts, 0, 0), n));
    set_value(p, SECOND, item, pairwise_doubles(F64_MULTIPLY, &AT(parts, 1, 0), n));
    set_value(p, THIRD, item, pairwise_doubles(F64_ADD, &AT(parts, 2, 0), n));
    free(parts.data);
}

// Returns a diag(factors) b, or that with the transpose of b. NULL stands for factors of 1.
static matrix scaled_matmul(matrix a, const double *factors, matrix b, bool transposes) {
    const matrix y = zeros(a.rows, transposes ? b.rows : b.columns);
    for (int64_t at = 0; at < y.rows * y.columns; at++) {
        const int64_t i = at / y.columns, j = at % y.columns;
        double block = 0;
        for (int64_t k = 0; k < a.columns; k++)
            block =
                fma(AT(a, i, k),
                    (factors ? factors[k] : 1) * (transposes ? AT(b, j, k) : AT(b, k, j)), block);
        y.data[at] += block;
    }
    return y;
}

static matrix matmul(matrix a, matrix b) {
    return scaled_matmul(a, NULL, b, false);
}

// Returns the pseudo-inverse from the singular values above the threshold, and counts those.
static matrix inverse_of(svd_factors svd, double threshold, int64_t *rank) {
    const matrix inverses = zeros(1, svd.s.columns);
    *rank = 0;
    for (int64_t k = 0; k < svd.s.columns; k++) {
        *rank += svd.s.data[k] > threshold;
        inverses.data[k] = svd.s.data[k] > threshold ? 1 / svd.s.data[k] : 0;
    }
    const matrix y = scaled_matmul(svd.v, inverses.data, svd.u, true);
    free(inverses.data);
    return y;
}

static void store_residuals(const sb_problem *p, int64_t item, matrix x, matrix b) {
    const matrix a = load(p, A, item), fitted = matmul(a, x);
    const matrix squares = zeros(1, b.rows);
    for (int64_t j = 0; j < b.columns; j++) {
        for (int64_t i = 0; i < b.rows; i++)
            squares.data[i] = (AT(fitted, i, j) - AT(b, i, j)) * (AT(fitted, i, j) - AT(b, i, j));
        set_value(p, THIRD, item * b.columns + j, pairwise_doubles(F64_ADD, squares.data, b.rows));
    }
    free(a.data);
    free(fitted.data);
    free(squares.data);
}

static void inverses(const sb_problem *p, int64_t item) {
    const svd_factors svd = svd_of(p, A, item, false);
    const double threshold = svd.s.data[0] * value_at(p, RELATIVE, item);
    int64_t rank = 0;
    store(p, FIRST, item,
          inverse_of(svd, extreme_of(threshold, value_at(p, ABSOLUTE, item), false), &rank));
    const matrix inverse = inverse_of(svd, threshold, &rank), b = load(p, B, item);
    const matrix x = matmul(inverse, b);
    set_integer(p, RANKS, item, rank);
    store_residuals(p, item, x, b);
    store(p, SECOND, item, x);
    store(p, VALUES, item, svd.s);
    free(inverse.data);
    free(b.data);
    free(svd.u.data);
    free(svd.v.data);
}

static void polar(const sb_problem *p, int64_t item) {
    const svd_factors svd = svd_of(p, A, item, false);
    store(p, FIRST, item, scaled_matmul(svd.u, NULL, svd.v, true));
    store(p, SECOND, item, scaled_matmul(svd.v, svd.s.data, svd.v, true));
    free(svd.u.data);
    free(svd.s.data);
    free(svd.v.data);
}

static void root(const sb_problem *p, int64_t item) {
    const eigen_pairs e = eigen_of(p, A, item);
    for (int64_t k = 0; k < e.values.columns; k++)
        e.values.data[k] = e.values.data[k] <= 0 ? 0 : sqrt(e.values.data[k]);
    store(p, FIRST, item, scaled_matmul(e.vectors, e.values.data, e.vectors, true));
    free(e.values.data);
    free(e.vectors.data);
}

static int halvings_of(matrix a) {
    const matrix sizes = zeros(1, a.rows);
    double norm = 0;
    for (int64_t j = 0; j < a.columns; j++) {
        for (int64_t i = 0; i < a.rows; i++)
            sizes.data[i] = fabs(AT(a, i, j));
        norm = extreme_of(norm, pairwise_doubles(F64_ADD, sizes.data, a.rows), false);
    }
    free(sizes.data);
    return isfinite(norm) && norm > 1 ? (int)ceil(unary_of(F64_LOG2, norm)) : 0;
}

static void replace(matrix *m, matrix other) {
    free(m->data);
    *m = other;
}

static void exponential(const sb_problem *p, int64_t item) {
    const matrix a = load(p, A, item);
    const int64_t n = a.rows, halvings = halvings_of(a);
    matrix y = zeros(n, n);
    for (int64_t at = 0; at < n * n; at++) {
        a.data[at] *= binary_of(F64_POW, 2, (double)-halvings);
        y.data[at] = at % (n + 1) == 0;
    }
    for (int power = 18; power > 0; power--) {
        replace(&y, matmul(a, y));
        for (int64_t at = 0; at < n * n; at++)
            y.data[at] = at % (n + 1) == 0 ? y.data[at] / power + 1 : y.data[at] / power;
    }
    for (int64_t done = 0; done < halvings; done++)
        replace(&y, matmul(y, y));
    store(p, FIRST, item, y);
    free(a.data);
}

static void reference(sb_problem *p) {
    static void (*const solvers[])(const sb_problem *, int64_t) = {determinant, inverses, polar,
                                                                   root, exponential};
    for (int64_t item = 0; item < p->spec->size[0]; item++)
        solvers[p->spec->op->variant](p, item);
}

// Slow platforms check one of these, and the ops of which they are made.
static const sb_case cases[] = {
    {OP("determinant", DETERMINANT), {3, 5}, 0, SB_LARGE},
    {OP("determinant", DETERMINANT), {9, 2}, 0, SB_SPECIAL | SB_LARGE},
    {OP("pseudo_inverse", INVERSES), {4, 5, 3, 2}, 0, SB_LARGE},
    {OP("pseudo_inverse", INVERSES), {2, 2, 4, 1}, 0, SB_TIES | SB_LARGE},
    {OP("polar_decomposition", POLAR), {1, 4, 3}, 0, SB_LARGE},
    {OP("symmetric_root", ROOT), {1, 4}},
    {OP("matrix_exponential", EXPONENTIAL), {3, 5}, 0, SB_LARGE},
};
FAMILY(matrix_functions, cases);
