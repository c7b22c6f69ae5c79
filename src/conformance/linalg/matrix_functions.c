// Sizes: batch, rows, columns, and the columns of a right-hand side; none is above 256.
#include "conformance/linalg/matrix.h"

enum { DETERMINANT, INVERSES, POLAR, ROOT, EXPONENTIAL };
enum { A, FIRST, SECOND, THIRD, PIVOTS };
enum { B = THIRD + 1, RELATIVE, ABSOLUTE, RANKS, VALUES }; // of the inverses

static void declare_result(sb_problem *p, const char *name, int rank, const int64_t *shape) {
    sb_declare(p, name, SB_OUTPUT, SB_FLOAT64, rank, shape);
}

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

static void determinant(const sb_problem *p, int64_t number) {
    const int64_t n = p->spec->size[1];
    const matrix parts = zeros(3, n);
    for (int64_t k = 0; k < n; k++) {
        const double plain = value_at(p, A, (number * n + k) * n + k);
        const double term = ints(p, PIVOTS)[number * n + k] == k ? plain : -plain;
        AT(parts, 0, k) = term;
        AT(parts, 1, k) = term > 0 ? 1 : term < 0 ? -1 : term;
        AT(parts, 2, k) = unary_of(F64_LOG, fabs(term));
    }
    set_value(p, FIRST, number, pairwise_doubles(F64_MULTIPLY, &AT(parts, 0, 0), n));
    set_value(p, SECOND, number, pairwise_doubles(F64_MULTIPLY, &AT(parts, 1, 0), n));
    set_value(p, THIRD, number, pairwise_doubles(F64_ADD, &AT(parts, 2, 0), n));
    free(parts.data);
}

// a diag(factors) b^T, where NULL stands for ones. Each output is a single block.
static matrix product(matrix a, const double *factors, matrix b) {
    const matrix y = zeros(a.rows, b.rows);
    for (int64_t at = 0; at < y.rows * y.columns; at++) {
        double block = 0;
        for (int64_t k = 0; k < a.columns; k++)
            block = fma(AT(a, at / y.columns, k),
                        (factors ? factors[k] : 1) * AT(b, at % y.columns, k), block);
        y.data[at] += block;
    }
    return y;
}

static matrix transpose_of(matrix m) {
    const matrix y = zeros(m.columns, m.rows);
    for (int64_t at = 0; at < m.rows * m.columns; at++)
        y.data[at] = AT(m, at % m.rows, at / m.rows);
    return y;
}

static matrix plain_product(matrix a, matrix b) {
    const matrix columns = transpose_of(b), y = product(a, NULL, columns);
    free(columns.data);
    return y;
}

// From the singular values above `least`, which it counts.
static matrix inverse_of(singular d, double least, int64_t *rank) {
    const matrix inverses = zeros(1, d.s.columns);
    *rank = 0;
    for (int64_t k = 0; k < d.s.columns; k++) {
        *rank += d.s.data[k] > least;
        inverses.data[k] = d.s.data[k] > least ? 1 / d.s.data[k] : 0;
    }
    const matrix y = product(d.v, inverses.data, d.u);
    free(inverses.data);
    return y;
}

static void store_residuals(const sb_problem *p, int64_t number, matrix x, matrix b) {
    const matrix a = loaded(p, A, number, false), fitted = plain_product(a, x);
    const matrix squares = zeros(1, b.rows);
    for (int64_t j = 0; j < b.columns; j++) {
        for (int64_t i = 0; i < b.rows; i++)
            squares.data[i] = (AT(fitted, i, j) - AT(b, i, j)) * (AT(fitted, i, j) - AT(b, i, j));
        set_value(p, THIRD, number * b.columns + j,
                  pairwise_doubles(F64_ADD, squares.data, b.rows));
    }
    free(a.data);
    free(fitted.data);
    free(squares.data);
}

static void inverses(const sb_problem *p, int64_t number) {
    const singular d = svd_of(p, A, number, false);
    const double least = d.s.data[0] * value_at(p, RELATIVE, number);
    int64_t rank = 0;
    store(p, FIRST, number,
          inverse_of(d, extreme_of(least, value_at(p, ABSOLUTE, number), false), &rank), false);
    const matrix inverse = inverse_of(d, least, &rank), b = loaded(p, B, number, false);
    const matrix x = plain_product(inverse, b);
    set_integer(p, RANKS, number, rank);
    store_residuals(p, number, x, b);
    store(p, SECOND, number, x, false);
    store(p, VALUES, number, d.s, false);
    free(inverse.data);
    free(b.data);
    free(d.u.data);
    free(d.v.data);
}

static void polar(const sb_problem *p, int64_t number) {
    const singular d = svd_of(p, A, number, false);
    store(p, FIRST, number, product(d.u, NULL, d.v), false);
    store(p, SECOND, number, product(d.v, d.s.data, d.v), false);
    free(d.u.data);
    free(d.s.data);
    free(d.v.data);
}

static void root(const sb_problem *p, int64_t number) {
    const spectrum e = eigen_of(p, A, number);
    for (int64_t k = 0; k < e.values.columns; k++)
        e.values.data[k] = e.values.data[k] <= 0 ? 0 : sqrt(e.values.data[k]);
    store(p, FIRST, number, product(e.vectors, e.values.data, e.vectors), false);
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

static void exponential(const sb_problem *p, int64_t number) {
    const matrix a = loaded(p, A, number, false);
    const int64_t n = a.rows, halvings = halvings_of(a);
    matrix y = zeros(n, n);
    for (int64_t at = 0; at < n * n; at++) {
        a.data[at] *= binary_of(F64_POW, 2, (double)-halvings);
        y.data[at] = at % (n + 1) == 0;
    }
    for (int power = 18; power > 0; power--) {
        replace(&y, plain_product(a, y));
        for (int64_t at = 0; at < n * n; at++)
            y.data[at] = at % (n + 1) == 0 ? y.data[at] / power + 1 : y.data[at] / power;
    }
    for (int64_t done = 0; done < halvings; done++)
        replace(&y, plain_product(y, y));
    store(p, FIRST, number, y, false);
    free(a.data);
}

static void reference(sb_problem *p) {
    static void (*const solvers[])(const sb_problem *, int64_t) = {determinant, inverses, polar,
                                                                   root, exponential};
    for (int64_t number = 0; number < p->spec->size[0]; number++)
        solvers[p->spec->op->variant](p, number);
}

// Slow platforms check one of these, and the ops of which they are made.
#define OP(name, variant) (&(const sb_case_op){name, describe, run, reference, variant})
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
