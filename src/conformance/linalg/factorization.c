// The cases and the reference of factorisations and solves. The sizes are the batch, the rows, the
// columns, and the columns of a right-hand side. The option is the element type.
#include "conformance/linalg/matrix.h"

enum { CHOLESKY, LU, SOLVE, QR, EIGEN, SVD, FULL_SVD };
enum { A, B, FIRST, SECOND, THIRD, FOURTH };

// Makes the diagonal large, so that most matrices are positive definite.
static int32_t dominant(const sb_problem *p, int64_t i) {
    const int64_t n = p->spec->size[1], mixed = (i + 1) * 2654435761U % 2039;
    const float x = i % (n * n) % (n + 1) == 0 ? (float)n * 0.4F : (float)mixed / 1013 - 1;
    return (int32_t)sb_get_bits(&x, SB_FLOAT32, 0);
}

static void describe(sb_problem *p) {
    const int variant = p->spec->op->variant;
    const bool is_square = variant == CHOLESKY || variant == SOLVE || variant == EIGEN;
    const int64_t batch = p->spec->size[0], m = p->spec->size[1],
                  n = is_square ? m : p->spec->size[2];
    const int64_t k = m < n ? m : n, shape[] = {batch, m, n},
                  sides[] = {batch, m, p->spec->size[3]};
    const bool is_prescribed = variant == CHOLESKY && !(p->spec->flags & SB_SPECIAL);
    sb_declare_typed(p, "a", is_prescribed ? SB_FLOAT32 : (sb_dtype)p->spec->option,
                     SB_VALUES_SMALL, 3, shape)
        ->prescribed = is_prescribed ? dominant : NULL;
    sb_leave_out(sb_declare_typed(p, "b", (sb_dtype)p->spec->option, SB_VALUES_WIDE, 3, sides),
                 variant != SOLVE && variant != QR);
    if (variant == CHOLESKY || variant == LU) {
        declare_result(p, "factors", 3, shape);
        sb_declare(p, "failure", SB_OUTPUT, SB_INT32, 1, shape);
        sb_leave_out(sb_declare(p, "pivots", SB_OUTPUT, SB_INT64, SB_SHAPE(batch, k)),
                     variant != LU);
    } else if (variant == SOLVE) {
        declare_result(p, "x", 3, sides);
        declare_result(p, "transposed_x", 3, sides);
        declare_result(p, "upper_x", 3, sides);
    } else if (variant == QR) {
        declare_result(p, "factors", 3, shape);
        declare_result(p, "tau", SB_SHAPE(batch, k));
        declare_result(p, "q_b", 3, sides);
        declare_result(p, "transposed_q_b", 3, sides);
    } else {
        declare_result(p, "values", SB_SHAPE(batch, k));
        declare_result(p, "u", SB_SHAPE(batch, m, variant == FULL_SVD ? m : k));
        declare_result(p, "vt", SB_SHAPE(batch, variant == FULL_SVD ? n : k, n));
        sb_leave_out(&p->operands[THIRD], variant == EIGEN);
    }
}

// The solves take a as if it were factored. Its first pivots are the opposite rows, and the rest 0.
static sb_status run_solves(sb_context *context, const sb_tensor *t, const sb_problem *p,
                            sb_tensor row) {
    const sb_tensor pivots = sb_broadcast(row, 2, p->spec->size);
    TRY(sb_arange(context, row, row.shape[0] - 1, -1));
    TRY(sb_fill_int64(context, sb_slice(row, 0, row.shape[0] / 2, row.shape[0] - row.shape[0] / 2),
                      0));
    TRY(sb_lu_solve(context, t[FIRST], t[A], pivots, t[B], false));
    TRY(sb_lu_solve(context, t[SECOND], t[A], pivots, t[B], true));
    return sb_triangular_solve(context, t[THIRD], t[A], t[B], true, false);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    switch (p->spec->op->variant) {
    case CHOLESKY:
        return sb_cholesky(context, t[FIRST], t[SECOND], t[A]);
    case LU:
        return sb_lu(context, t[FIRST], t[THIRD], t[SECOND], t[A]);
    case SOLVE:
        return with_temporary(context, t, p, run_solves, SB_INT32, 1, p->spec->size + 1);
    case QR:
        TRY(sb_qr(context, t[FIRST], t[SECOND], t[A]));
        TRY(sb_apply_q(context, t[THIRD], t[FIRST], t[SECOND], t[B], false));
        return sb_apply_q(context, t[FOURTH], t[FIRST], t[SECOND], t[B], true);
    case EIGEN:
        return sb_symmetric_eigen(context, t[FIRST], t[SECOND], t[A]);
    default:
        return sb_svd(context, t[SECOND], t[FIRST], t[THIRD], t[A]);
    }
}

static void cholesky(const sb_problem *p, int64_t item) {
    const matrix a = load(p, A, item);
    for (int64_t k = 0; k < a.rows; k++) {
        if (!(AT(a, k, k) > 0) && ints(p, SECOND)[item] == 0)
            ints(p, SECOND)[item] = (int32_t)k + 1;
        for (int64_t j = k + 1; j < a.rows; j++)
            for (int64_t i = j; i < a.rows; i++)
                AT(a, i, j) = fma(-(AT(a, j, k) / AT(a, k, k)), AT(a, i, k), AT(a, i, j));
        const double root = sqrt(AT(a, k, k));
        for (int64_t i = 0; i < a.rows; i++)
            AT(a, i, k) = i < k ? 0 : i == k ? root : AT(a, i, k) / root;
    }
    store(p, FIRST, item, a);
}

static void factor_lu(const sb_problem *p, int64_t item) {
    const matrix a = load(p, A, item);
    for (int64_t k = 0, steps = p->operands[THIRD].form.shape[1]; k < steps; k++) {
        int64_t best = k;
        for (int64_t i = k; i < a.rows; i++)
            best = fabs(AT(a, i, k)) > fabs(AT(a, best, k)) ? i : best;
        set_integer(p, THIRD, item * steps + k, best);
        swap_rows(a, k, best);
        if (AT(a, k, k) == 0 && ints(p, SECOND)[item] == 0)
            ints(p, SECOND)[item] = (int32_t)k + 1;
        for (int64_t i = k + 1; i < a.rows && AT(a, k, k) != 0; i++) {
            AT(a, i, k) /= AT(a, k, k);
            for (int64_t j = k + 1; j < a.columns; j++)
                AT(a, i, j) = fma(-AT(a, i, k), AT(a, k, j), AT(a, i, j));
        }
    }
    store(p, FIRST, item, a);
}

static void substitute(matrix x, matrix a, bool upper, bool unit_diagonal) {
    const int64_t start = upper ? a.rows - 1 : 0, step = upper ? -1 : 1;
    for (int64_t j = 0; j < x.columns; j++) {
        for (int64_t i = start; i >= 0 && i < a.rows; i += step) {
            for (int64_t k = start; k != i; k += step)
                AT(x, i, j) = fma(-AT(a, i, k), AT(x, k, j), AT(x, i, j));
            AT(x, i, j) /= unit_diagonal ? 1 : AT(a, i, i);
        }
    }
}

static void solve(const sb_problem *p, int64_t item) {
    const matrix a = load(p, A, item), transposed = transpose(load(p, A, item));
    const matrix x = load(p, B, item), y = load(p, B, item), z = load(p, B, item);
    const int64_t n = a.rows;
    for (int64_t k = 0; k < n; k++)
        swap_rows(x, k, k < n / 2 ? n - 1 - k : 0);
    substitute(x, a, false, true);
    substitute(x, a, true, false);
    substitute(y, transposed, false, false);
    substitute(y, transposed, true, true);
    for (int64_t k = n - 1; k >= 0; k--)
        swap_rows(y, k, k < n / 2 ? n - 1 - k : 0);
    substitute(z, a, true, false);
    store(p, FIRST, item, x);
    store(p, SECOND, item, y);
    store(p, THIRD, item, z);
    free(a.data);
    free(transposed.data);
}

static void factor_qr(const sb_problem *p, int64_t item) {
    matrix a = load(p, A, item);
    store(p, SECOND, item, householder(a));
    store(p, FIRST, item, a);
    a = load(p, FIRST, item);
    const matrix tau = load(p, SECOND, item);
    const matrix x = load(p, B, item), y = load(p, B, item);
    for (int64_t k = 0; k < tau.rows; k++) {
        reflect(x, 0, a, tau, tau.rows - 1 - k);
        reflect(y, 0, a, tau, k);
    }
    store(p, THIRD, item, x);
    store(p, FOURTH, item, y);
    free(a.data);
    free(tau.data);
}

static void eigen(const sb_problem *p, int64_t item) {
    const eigen_pairs found = eigen_of(p, A, item);
    store(p, FIRST, item, found.values);
    store(p, SECOND, item, found.vectors);
}

static void svd(const sb_problem *p, int64_t item) {
    const svd_factors found = svd_of(p, A, item, p->spec->op->variant == FULL_SVD);
    store(p, FIRST, item, found.s);
    store(p, SECOND, item, found.u);
    store(p, THIRD, item, transpose(found.v));
}

static void reference(sb_problem *p) {
    static void (*const solvers[])(const sb_problem *, int64_t) = {
        cholesky, factor_lu, solve, factor_qr, eigen, svd, svd};
    for (int64_t item = 0; item < p->spec->size[0]; item++)
        solvers[p->spec->op->variant](p, item);
}

static const sb_case cases[] = {
    {OP("cholesky", CHOLESKY), {2, 5}, SB_FLOAT32},
    {OP("cholesky", CHOLESKY), {4, 3}, SB_FLOAT64, SB_SPECIAL},
    {OP("cholesky", CHOLESKY), {1, 37}, SB_FLOAT64, SB_LARGE},
    {OP("lu", LU), {2, 5, 4}, SB_FLOAT32},
    {OP("lu", LU), {4, 3, 4}, SB_FLOAT64, SB_TIES},
    {OP("lu", LU), {3, 3, 3}, SB_FLOAT64, SB_SPECIAL},
    {OP("lu", LU), {1, 29, 37}, SB_FLOAT64, SB_LARGE},
    {OP("lu", LU), {2, 18, 19}, SB_FLOAT64, SB_TIES | SB_LARGE},
    {OP("solves", SOLVE), {2, 4, 0, 2}, SB_FLOAT32},
    {OP("solves", SOLVE), {1, 21, 0, 19}, SB_FLOAT64, SB_LARGE},
    {OP("qr", QR), {2, 10, 3, 2}, SB_FLOAT32},
    {OP("qr", QR), {3, 3, 4, 1}, SB_FLOAT64, SB_TIES},
    {OP("qr", QR), {1, 29, 21, 17}, SB_FLOAT64, SB_LARGE},
    {OP("qr", QR), {1, 9, 27, 1}, SB_FLOAT32, SB_LARGE},
    {OP("symmetric_eigen", EIGEN), {1, 3}, SB_FLOAT32},
    {OP("symmetric_eigen", EIGEN), {2, 12}, SB_FLOAT64, SB_LARGE},
    {OP("symmetric_eigen", EIGEN), {1, 19}, SB_FLOAT32, SB_LARGE},
    {OP("svd", SVD), {1, 2, 3}, SB_FLOAT32},
    {OP("svd", SVD), {4, 3, 3}, SB_FLOAT64, SB_SPECIAL | SB_LARGE},
    {OP("full_svd", FULL_SVD), {3, 4, 3}, SB_FLOAT64, SB_TIES | SB_LARGE},
    {OP("full_svd", FULL_SVD), {1, 9, 14}, SB_FLOAT64, SB_LARGE},
};
FAMILY(factorization, cases);
