// Factorisations and solves in float64. A problem of lib/steps.h is one matrix a[rows, columns],
// with a second matrix b and vectors of floats and ints whose meaning each algorithm gives. A task
// works along one or two rows, so an algorithm on columns gets its matrix transposed.
#include "../lib/steps.h"

#include "../args/factorization.h"
#include "../lib/float64/elementary.h"

// These are the operands of one problem.
typedef struct {
    global f64 *a, *b, *floats;
    global int *ints;
    long rows, columns, width;
    bool option;
} operands;

#define LANES_AT(address) (*(global f64_lanes *)(address))

INLINE global f64 *row_of(operands m, long i) {
    return m.a + i * m.columns;
}

INLINE void add_scaled(global f64 *y, f64 factor, global const f64 *x, long first, long end) {
    long j = first;
#if D_LANES > 1
    IN_ORDER
    for (; j + D_LANES <= end; j += D_LANES)
        LANES_AT(y + j) = d_fma((f64_lanes)(factor), LANES_AT(x + j), LANES_AT(y + j));
#endif
    IN_ORDER
    for (; j < end; j++)
        y[j] = d_fma(factor, x[j], y[j]);
}

// Term j goes to the chain j mod DOT_CHAINS, and the chains are added pairwise.
OUT_OF_LINE f64 chained_dot(global const f64 *x, global const f64 *y, long count) {
    f64 sums[2 * DOT_CHAINS];
    D_UNROLL
    for (int chain = 0; chain < DOT_CHAINS; chain++)
        sums[chain] = D(0.0f);
    long j = 0;
#if D_LANES > 1
    f64_lanes lanes = (f64_lanes)(D(0.0f));
    IN_ORDER
    for (; j + DOT_CHAINS <= count; j += DOT_CHAINS)
        lanes = d_fma(LANES_AT(x + j), LANES_AT(y + j), lanes);
    *(f64_lanes *)sums = lanes;
#endif
    IN_ORDER
    for (; j < count; j++)
        sums[j & (DOT_CHAINS - 1)] = d_fma(x[j], y[j], sums[j & (DOT_CHAINS - 1)]);
    D_UNROLL
    for (int k = 0; k < DOT_CHAINS - 1; k++)
        sums[DOT_CHAINS + k] = d_add(sums[2 * k], sums[2 * k + 1]);
    return sums[2 * DOT_CHAINS - 2];
}

INLINE void swap(global f64 *x, global f64 *y) {
    const f64 old = *x;
    *x = *y;
    *y = old;
}

INLINE void note_failure(global int *first, long k) {
    *first = *first == 0 ? (int)k + 1 : *first;
}

// The upper triangle of a becomes the transposed factor. Step k takes row k out of those below it,
// and one more step divides each row by its root. ints[0] notes a pivot that is not above zero.
INLINE void cholesky(operands m, long k, long i) {
    global f64 *row = row_of(m, i);
    if (k == m.rows) {
        const f64 root = d_sqrt(row[i]);
        for (long j = 0; j < m.columns; j++)
            row[j] = j < i ? D(0.0f) : j == i ? root : d_div(row[j], root);
    } else if (i > k) {
        global const f64 *pivots = row_of(m, k);
        add_scaled(row, d_negate(d_div(pivots[i], pivots[k])), pivots, i, m.columns);
    } else if (i == k && !d_less(D(0.0f), row[k])) {
        note_failure(m.ints, k);
    }
}

// Step 2 k brings the largest of column k up, and the next takes that row out of those below it.
// ints has the `width` pivots, and then the failure, which is a pivot of zero.
INLINE void factor_lu(operands m, long step, long i) {
    const long k = step >> 1;
    global f64 *pivot_row = row_of(m, k), *row = row_of(m, i);
    if ((step & 1) == 0 && i == 0) {
        long best = k;
        for (long r = k + 1; r < m.rows; r++)
            best = d_less(d_abs(row_of(m, best)[k]), d_abs(row_of(m, r)[k])) ? r : best;
        m.ints[k] = (int)best;
        for (long j = 0; j < m.columns; j++)
            swap(pivot_row + j, row_of(m, best) + j);
        if (d_is_zero(pivot_row[k]))
            note_failure(m.ints + m.width, k);
    } else if ((step & 1) == 1 && i > k && !d_is_zero(pivot_row[k])) {
        row[k] = d_div(row[k], pivot_row[k]);
        add_scaled(row, d_negate(row[k]), pivot_row, k + 1, m.columns);
    }
}

// Swaps row k of a with the row ints[k], for rising k, or with the option for falling k.
INLINE void swap_rows(operands m, long step, long j) {
    const long k = m.option ? m.rows - 1 - step : step;
    if ((uint)m.ints[k] < (ulong)m.rows)
        swap(row_of(m, k) + j, row_of(m, (uint)m.ints[k]) + j);
}

// Solves for row i of b[rows, width lanes], with the lower triangle of a. With the option, the
// diagonal counts as ones.
INLINE void substitute(operands m, long i, long strip) {
    global const f64 *row = row_of(m, i);
    global f64_lanes *x = (global f64_lanes *)m.b + strip;
    f64_lanes rest = x[i * m.width];
    IN_ORDER
    for (long k = 0; k < i; k++)
        rest = d_fma((f64_lanes)(d_negate(row[k])), x[k * m.width], rest);
    x[i * m.width] = m.option ? rest : d_div(rest, (f64_lanes)(row[i]));
}

// Computes y -= floats[k] v (v . y), where v is zeros, a 1 at k, and then the rest of row k.
INLINE void reflect(operands m, long k, global f64 *y) {
    global const f64 *v = row_of(m, k);
    const f64 along = d_add(y[k], chained_dot(v + k + 1, y + k + 1, m.columns - k - 1));
    const f64 factor = d_mul(d_negate(m.floats[k]), along);
    y[k] = d_add(y[k], factor);
    add_scaled(y, factor, v, k + 1, m.columns);
}

// Step 2 k makes a reflector of row k, with LAPACK's signs, and the next applies it to later rows.
INLINE void householder(operands m, long step, long i) {
    const long k = step >> 1;
    if ((step & 1) == 1 && i > k)
        reflect(m, k, row_of(m, i));
    if ((step & 1) == 1 || i > 0)
        return;
    global f64 *v = row_of(m, k);
    const f64 first = v[k], rest = chained_dot(v + k + 1, v + k + 1, m.columns - k - 1);
    m.floats[k] = D(0.0f);
    if (d_is_zero(rest))
        return;
    const f64 length = d_flipped(d_sqrt(d_fma(first, first, rest)), d_sign(first));
    const f64 sum = d_add(first, length);
    m.floats[k] = d_div(sum, length);
    v[k] = d_negate(length);
    for (long j = k + 1; j < m.columns; j++)
        v[j] = d_div(v[j], sum);
}

// A sweep of Jacobi's method pairs each two rows once, as in a round-robin tournament, and rotates
// them so that their first `width` elements are orthogonal. A row is a whole number of vectors.
// ints[s] notes that sweep s rotated a pair.
INLINE void rotate_pair(operands m, long step, long task) {
    const long rounds = (m.rows - 1) | 1;
    const index_pair at = split_index(step, rounds);
    if (at.outer > 0 && m.ints[at.outer - 1] == 0)
        return;
    const long ahead = at.inner + task, behind = at.inner - task;
    const long one = task == 0 ? rounds : ahead < rounds ? ahead : ahead - rounds;
    const long other = behind < 0 ? behind + rounds : behind;
    if (one == m.rows)
        return;
    global f64 *x = row_of(m, smaller(one, other)), *y = row_of(m, larger(one, other));
    const f64 xx = chained_dot(x, x, m.width), yy = chained_dot(y, y, m.width);
    const f64 xy = chained_dot(x, y, m.width);
    if (!d_less(d_mul(d_mul(d_sqrt(xx), d_sqrt(yy)), D(0x1p-50f)), d_abs(xy)))
        return;
    m.ints[at.outer] = 1;
    const f64 zeta = d_div(d_sub(yy, xx), d_add(xy, xy));
    const f64 tangent =
        d_div(D(1.0f), d_add(zeta, d_flipped(d_hypot(zeta, D(1.0f)), d_sign(zeta))));
    const f64 cosine = d_div(D(1.0f), d_sqrt(d_fma(tangent, tangent, D(1.0f))));
    const f64 sine = d_mul(cosine, tangent);
    IN_ORDER
    for (long j = 0; j < m.columns; j += D_LANES) {
        const f64_lanes first = LANES_AT(x + j), second = LANES_AT(y + j);
        LANES_AT(x + j) = d_fma((f64_lanes)(cosine), first, d_mul(d_negate(sine), second));
        LANES_AT(y + j) = d_fma((f64_lanes)(cosine), second, d_mul(sine, first));
    }
}

// Step 0 measures the first `width` elements of each row. Step 1 copies the rows to b, longest
// first or with the option shortest first, and the lengths to floats[rows] and on.
INLINE void sort_rows(operands m, long step, long i) {
    global const f64 *row = row_of(m, i);
    if (step == 0) {
        m.floats[i] = d_canonical(d_sqrt(chained_dot(row, row, m.width)));
        return;
    }
    const i64 length_bits = d_magnitude(m.floats[i]);
    long rank = 0;
    for (long r = 0; r < m.rows; r++) {
        const i64 other_bits = d_magnitude(m.floats[r]);
        rank += other_bits == length_bits ? r < i : (other_bits < length_bits) == m.option;
    }
    m.floats[m.rows + rank] = m.floats[i];
    for (long j = 0; j < m.columns; j++)
        m.b[rank * m.columns + j] = row[j];
}

INLINE void run_task(uint algorithm, operands m, long step, long i) {
    switch (algorithm) {
    case LINALG_CHOLESKY:
        cholesky(m, step, i);
        break;
    case LINALG_LU:
        factor_lu(m, step, i);
        break;
    case LINALG_SWAP_ROWS:
        swap_rows(m, step, i);
        break;
    case LINALG_SUBSTITUTE:
        substitute(m, step, i);
        break;
    case LINALG_HOUSEHOLDER:
        householder(m, step, i);
        break;
    case LINALG_REFLECT: // applies `width` reflectors to b's rows; from the first with the option
        reflect(m, m.option ? step : m.width - 1 - step, m.b + i * m.columns);
        break;
    case LINALG_SIGNS: // copies the signs of a's diagonal to the diagonal of b
        m.b[i * m.columns + i] =
            i < m.rows && d_less(row_of(m, i)[i], D(0.0f)) ? D(-1.0f) : D(1.0f);
        break;
    case LINALG_MIRROR: // copies the lower triangle of a square a to its upper one
        for (long j = i + 1; j < m.rows; j++)
            row_of(m, i)[j] = row_of(m, j)[i];
        break;
    case LINALG_JACOBI:
        rotate_pair(m, step, i);
        break;
    default:
        sort_rows(m, step, i);
    }
}

KERNEL factorization_steps(factorization_args args, TENSOR(f64, a), TENSOR(f64, b),
                           TENSOR(f64, floats), TENSOR(int, ints)) {
    const patch mine = my_patch(args.plan);
    FOR_EACH_TASK (problem, step, task, mine) {
        const operands m = {.a = DATA(a) + problem * args.rows * args.columns,
                            .b = DATA(b) + problem * args.b_size,
                            .floats = DATA(floats) + problem * args.float_count,
                            .ints = DATA(ints) + problem * args.int_count,
                            .rows = args.rows,
                            .columns = args.columns,
                            .width = args.width,
                            .option = args.option != 0};
        run_task(args.algorithm, m, step, task);
    }
}
