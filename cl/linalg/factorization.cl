// Cholesky's and Gauss's eliminations, and the solves with their factors, in float64.
//
// A task has one strip of columns. In step p, the strips from p on take out the columns of strip
// p - 1, which is the panel, and then strip p factors itself. So each element still takes out one
// column after another, while it stays in a register.
#include "factorization.h"

#define VECTORS (STRIP / D_LANES)
#define TILE_ROWS ELIMINATION_TILE_ROWS(D_LANES)

// Each row i of the strip takes out factors[i, k] times row k, for rising k. The factors' columns
// are `direction` apart. A tile's rows past the end repeat the last.
OUT_OF_LINE void take_out(global f64 *strip, long pitch, global const f64 *factors,
                          long factor_pitch, long direction, long first_row, long end_row,
                          long first_k, long end_k) {
    for (long top = first_row; top < end_row; top += TILE_ROWS) {
        f64_lanes tile[TILE_ROWS][VECTORS];
        long rows[TILE_ROWS];
        D_UNROLL
        for (int r = 0; r < TILE_ROWS; r++) {
            rows[r] = smaller(top + r, end_row - 1);
            D_UNROLL
            for (int v = 0; v < VECTORS; v++)
                tile[r][v] = LANES_AT(strip + rows[r] * pitch + v * D_LANES);
        }
        IN_ORDER
        for (long k = first_k; k < end_k; k++) {
            D_UNROLL
            for (int r = 0; r < TILE_ROWS; r++) {
                const f64_lanes factor = EACH_LANE(factors[rows[r] * factor_pitch + k * direction]);
                D_UNROLL
                for (int v = 0; v < VECTORS; v++)
                    tile[r][v] = d_fma(negated_lanes(factor),
                                       LANES_AT(strip + k * pitch + v * D_LANES), tile[r][v]);
            }
        }
        D_UNROLL
        for (int r = 0; r < TILE_ROWS; r++) {
            D_UNROLL
            for (int v = 0; v < VECTORS; v++)
                LANES_AT(strip + rows[r] * pitch + v * D_LANES) = tile[r][v];
        }
    }
}

// Each row i below k takes out a[i, k] times row k, in the columns of k's own strip that follow k.
INLINE void take_out_in_panel(operands m, long k) {
    const long end = (k | (STRIP - 1)) + 1;
    for (long j = (k + 1) & -D_LANES; j < end; j += D_LANES) {
        const f64_lanes pivots = LANES_AT(row_of(m, k) + j);
        IN_ORDER
        for (long i = k + 1; i < m.rows; i++) {
            global f64 *row = row_of(m, i);
            const f64_lanes old = LANES_AT(row + j);
            const f64_lanes rest = d_fma(negated_lanes(EACH_LANE(row[k])), pivots, old);
            LANES_AT(row + j) = LANE_NUMBERS > k - j ? rest : old;
        }
    }
}

INLINE void swap_rows(global f64 *strip, long pitch, long one, long other) {
    D_UNROLL
    for (int v = 0; v < VECTORS; v++) {
        const f64_lanes old = LANES_AT(strip + one * pitch + v * D_LANES);
        LANES_AT(strip + one * pitch + v * D_LANES) = LANES_AT(strip + other * pitch + v * D_LANES);
        LANES_AT(strip + other * pitch + v * D_LANES) = old;
    }
}

INLINE void note_failure(global int *first, long k) {
    *first = *first == 0 ? (int)k + 1 : *first;
}

// Writes a[j, k] / a[k, k] to a[k, j], in the upper triangle, for j from `first` to before `end`.
INLINE void mirror_quotients(operands m, long k, long first, long end) {
    global f64 *row = row_of(m, k);
    const f64 pivot = row[k];
    for (long j = first; j < end; j++)
        row[j] = d_div(row_of(m, j)[k], pivot);
}

// Divides a vector's columns by the roots of their diagonal, and clears them above it.
INLINE void divide_by_roots(operands m, long first) {
    f64 roots[D_LANES];
    for (int lane = 0; lane < D_LANES; lane++) {
        const long j = smaller(first + lane, m.rows - 1);
        roots[lane] = d_sqrt(row_of(m, j)[j]);
    }
    const f64_lanes divisors = *(f64_lanes *)roots, zero = EACH_LANE(D(0.0f));
    for (long i = 0; i < first; i++)
        LANES_AT(row_of(m, i) + first) = zero;
    for (long i = first; i < m.rows; i++) {
        const f64_lanes quotients = d_div(LANES_AT(row_of(m, i) + first), divisors);
        const f64_lanes others = LANE_NUMBERS == i - first ? divisors : zero;
        LANES_AT(row_of(m, i) + first) = LANE_NUMBERS < i - first ? quotients : others;
    }
}

// The lower triangle of a becomes the factor, in one step more than there are strips. ints[0] notes
// a pivot that is not above zero.
INLINE void cholesky(operands m, long step, long strip) {
    const long first = strip * STRIP, end = smaller(first + STRIP, m.rows), next = step * STRIP;
    if (next >= m.rows) {
        for (long j = first; j < end; j += D_LANES)
            divide_by_roots(m, j);
        return;
    }
    if (step > 0 && strip >= step) {
        for (long k = next - STRIP; k < next; k++)
            mirror_quotients(m, k, first, end);
        take_out(m.a + first, m.pitch, m.a, m.pitch, 1, first, m.rows, next - STRIP, next);
    }
    for (long k = first; strip == step && k < end; k++) {
        if (!d_less(D(0.0f), row_of(m, k)[k]))
            note_failure(m.ints, k);
        if (STRIP > 1) {
            mirror_quotients(m, k, k + 1, end);
            take_out_in_panel(m, k);
        }
    }
}

// Brings the largest of column k up within its strip, and divides those below by it.
INLINE void factor_column(operands m, long k) {
    long best = k;
    f64 largest = d_abs(row_of(m, k)[k]);
    for (long i = k + 1; i < m.rows; i++) {
        const f64 size = d_abs(row_of(m, i)[k]);
        best = d_less(largest, size) ? i : best;
        largest = d_less(largest, size) ? size : largest;
    }
    m.ints[k] = (int)best;
    swap_rows(m.a + (k & -STRIP), m.pitch, k, best);
    const f64 pivot = row_of(m, k)[k];
    if (d_is_zero(pivot)) {
        note_failure(m.ints + m.count, k);
        return;
    }
    for (long i = k + 1; i < m.rows; i++)
        row_of(m, i)[k] = d_div(row_of(m, i)[k], pivot);
    if (STRIP > 1)
        take_out_in_panel(m, k);
}

// Takes the panel's columns out of a later strip, but for those whose pivot is zero.
INLINE void take_out_panel(operands m, global f64 *strip, long first, long end) {
    long depth = end - first;
    for (long k = first; STRIP > 1 && k < end; k++) {
        if (d_is_zero(row_of(m, k)[k]))
            depth = 1;
        else
            take_out(strip, m.pitch, m.a, m.pitch, 1, k + 1, end, k, k + 1);
    }
    for (long k = first; k < end; k += depth)
        if (!d_is_zero(row_of(m, k)[k]))
            take_out(strip, m.pitch, m.a, m.pitch, 1, end, m.rows, k, k + depth);
}

// It takes one step more than there are panels. ints has the `count` pivots, and then the failure,
// which is a pivot of zero.
INLINE void factor_lu(operands m, long step, long strip) {
    const long first = strip * STRIP, panel = (step - 1) * STRIP;
    if (step > 0 && strip != step - 1) {
        const long end = smaller(panel + STRIP, m.count);
        for (long k = panel; k < end; k++)
            swap_rows(m.a + first, m.pitch, k, (uint)m.ints[k]);
        if (strip >= step)
            take_out_panel(m, m.a + first, panel, end);
    }
    for (long k = first; strip == step && k < smaller(first + STRIP, m.count); k++)
        factor_column(m, k);
}

// Swaps row k of a with the row ints[k], for rising or falling k.
INLINE void apply_pivot(operands m, long step, long strip) {
    const long k = m.is_backward ? m.rows - 1 - step : step;
    if ((uint)m.ints[k] < (ulong)m.rows)
        swap_rows(m.a + strip * STRIP, m.pitch, k, (uint)m.ints[k]);
}

// Solves for a tile's rows of b, with the lower triangle of a. The upper triangle is a lower one
// when both matrices are read backward.
INLINE void substitute(operands m, long step, long strip, bool has_unit_diagonal) {
    const long direction = 1 - 2 * (long)m.is_backward, start = m.is_backward ? m.rows - 1 : 0;
    const long pitch = direction * m.b_pitch, factor_pitch = direction * m.pitch;
    const long first = step * TILE_ROWS, end = smaller(first + TILE_ROWS, m.rows);
    global const f64 *factors = row_of(m, start) + start;
    global f64 *x = m.b + start * m.b_pitch + strip * STRIP;
    take_out(x, pitch, factors, factor_pitch, direction, first, end, 0, first);
    for (long k = first; k < end; k++) {
        const f64_lanes diagonal = EACH_LANE(factors[k * (factor_pitch + direction)]);
        for (long j = 0; !has_unit_diagonal && j < STRIP; j += D_LANES)
            LANES_AT(x + k * pitch + j) = d_div(LANES_AT(x + k * pitch + j), diagonal);
        if (TILE_ROWS > 1)
            take_out(x, pitch, factors, factor_pitch, direction, k + 1, end, k, k + 1);
    }
}

// The strips of a solve do not depend on each other, so each is a problem of its own.
KERNEL elimination_steps(factorization_args args, TENSOR(f64, a), TENSOR(f64, b),
                         TENSOR(f64, floats), TENSOR(int, ints)) {
    const patch mine = my_patch(args.plan);
    FOR_EACH_TASK (problem, step, task, mine) {
        const index_pair at = split_index(problem, args.parts);
        const operands m = OPERANDS_OF(at.outer);
        if (args.algorithm == LINALG_CHOLESKY)
            cholesky(m, step, task);
        else if (args.algorithm == LINALG_LU)
            factor_lu(m, step, task);
        else if (args.algorithm == LINALG_SWAP_ROWS)
            apply_pivot(m, step, at.inner);
        else
            substitute(m, step, at.inner, (args.options & LINALG_UNIT_DIAGONAL) != 0);
    }
}
