// Jacobi's one-sided method in float64, which rotates the rows of a until they are orthogonal.
//
// A sweep pairs each two rows once, in the rounds of a round-robin tournament, and a step has
// `count` rounds: one, or all. The first tasks rotate their pairs, and record the angles in floats,
// which is [2, count, 2, pairs]. The others repeat the rotations of the step before on strips
// of b. ints[s] notes that sweep s rotated a pair.
#define FIXED_OPERATION F64_HYPOT // inlines the functions, so that the angles are vectorised
#include "factorization.h"

#include "../lib/flag.h"
#include "../lib/float64/elementary.h"

#define RUN JACOBI_RUN(D_LANES)

typedef struct {
    long low, high; // With an odd number of rows, the first pair's `high` does not exist.
} row_pair;

INLINE long rounds_of(operands m) {
    return (m.rows - 1) | 1;
}
INLINE long pairs_of(operands m) {
    return (m.rows + 1) >> 1;
}

INLINE row_pair rows_of_pair(long rounds, long round, long pair) {
    const long ahead = round + pair, behind = round - pair;
    const long one = pair == 0 ? rounds : ahead < rounds ? ahead : ahead - rounds;
    const long other = behind < 0 ? behind + rounds : behind;
    const row_pair rows = {smaller(one, other), larger(one, other)};
    return rows;
}

#if D_LANES > 1
INLINE f64 sum_of_chains(f64_lanes x) {
    f64 sums[DOT_CHAINS];
    *(f64_lanes *)sums = x;
    return d_add(d_add(d_add(sums[0], sums[1]), d_add(sums[2], sums[3])),
                 d_add(d_add(sums[4], sums[5]), d_add(sums[6], sums[7])));
}

// Each lane is a chain. The zeros that pad a row can change only the sign of a sum that is zero.
INLINE void find_dots(f64 *xx, f64 *yy, f64 *xy, global const f64 *x, global const f64 *y,
                      long count) {
    f64_lanes of_x = EACH_LANE(D(0.0f)), of_y = of_x, of_both = of_x;
    IN_ORDER
    for (long j = 0; j < count; j += D_LANES) {
        of_x = d_fma(LANES_AT(x + j), LANES_AT(x + j), of_x);
        of_y = d_fma(LANES_AT(y + j), LANES_AT(y + j), of_y);
        of_both = d_fma(LANES_AT(x + j), LANES_AT(y + j), of_both);
    }
    *xx = sum_of_chains(of_x);
    *yy = sum_of_chains(of_y);
    *xy = sum_of_chains(of_both);
}
#else
OUT_OF_LINE f64 row_dot(global const f64 *x, global const f64 *y, long count) {
    return chained_dots(x, y, 1, count);
}

INLINE void find_dots(f64 *xx, f64 *yy, f64 *xy, global const f64 *x, global const f64 *y,
                      long count) {
    *xx = row_dot(x, x, count);
    *yy = row_dot(y, y, count);
    *xy = row_dot(x, y, count);
}
#endif

// A cosine of zero stands for a pair that is left alone.
INLINE void find_angle(global f64 *cosine, global f64 *sine, f64 xx, f64 yy, f64 xy) {
    const bool rotates = d_less(d_mul(d_mul(d_sqrt(xx), d_sqrt(yy)), D(0x1p-50f)), d_abs(xy));
    const f64 zeta = d_div(d_sub(yy, xx), d_add(xy, xy));
    const f64 tangent =
        d_div(D(1.0f), d_add(zeta, d_flipped(d_hypot(zeta, D(1.0f)), d_sign(zeta))));
    const f64 found = d_div(D(1.0f), d_sqrt(d_fma(tangent, tangent, D(1.0f))));
    *cosine = rotates ? found : D(0.0f);
    *sine = d_mul(found, tangent);
}

INLINE void rotate(global f64 *x, global f64 *y, f64 cosine, f64 sine) {
    const f64_lanes first = LANES_AT(x), second = LANES_AT(y);
    LANES_AT(x) = d_fma(EACH_LANE(cosine), first, d_mul(negated_lanes(EACH_LANE(sine)), second));
    LANES_AT(y) = d_fma(EACH_LANE(cosine), second, d_mul(EACH_LANE(sine), first));
}

// Takes up to RUN pairs from `first` on, and returns whether it has rotated any.
INLINE bool rotate_run(operands m, global f64 *angles, long round, long first, long count) {
    global f64 *cosines = angles + first, *sines = cosines + pairs_of(m);
    f64 xx[RUN], yy[RUN], xy[RUN];
    for (long p = 0; p < count; p++) {
        const row_pair rows = rows_of_pair(rounds_of(m), round, first + p);
        xx[p] = yy[p] = xy[p] = D(0.0f);
        if (rows.high < m.rows)
            find_dots(xx + p, yy + p, xy + p, row_of(m, rows.low), row_of(m, rows.high), m.columns);
    }
    for (long p = 0; p < count; p++)
        find_angle(cosines + p, sines + p, xx[p], yy[p], xy[p]);
    bool has_rotated = false;
    for (long p = count - 1; p >= 0; p--) { // The last rows are still in the L1 cache.
        const row_pair rows = rows_of_pair(rounds_of(m), round, first + p);
        const f64 cosine = cosines[p], sine = sines[p];
        if (d_is_zero(cosine))
            continue;
        has_rotated = true;
        IN_ORDER
        for (long j = 0; j < m.columns; j += D_LANES)
            rotate(row_of(m, rows.low) + j, row_of(m, rows.high) + j, cosine, sine);
    }
    return has_rotated;
}

// The numbers of the rows come out as their offsets, since all three arguments are scaled alike.
INLINE void repeat_round(operands m, global const f64 *angles, long round, global f64 *strip) {
    const long pairs = pairs_of(m), pitch = m.b_pitch;
    IN_ORDER
    for (long p = 0; p < pairs; p++) {
        const row_pair rows = rows_of_pair(rounds_of(m) * pitch, round * pitch, p * pitch);
        const f64 cosine = angles[p], sine = angles[pairs + p];
        if (d_is_zero(cosine))
            continue;
        D_UNROLL
        for (int j = 0; j < STRIP; j += D_LANES)
            rotate(strip + rows.low + j, strip + rows.high + j, cosine, sine);
    }
}

INLINE global f64 *angles_of(operands m, long step, long round_in_step) {
    return m.floats + ((step & 1) * m.count + round_in_step) * 2 * pairs_of(m);
}

INLINE void jacobi(operands m, long step, long task, long tasks, long pairs_per_task) {
    const long pairs = pairs_of(m), rotating_tasks = blocks_of(pairs, pairs_per_task);
    const bool repeats = task >= rotating_tasks;
    step -= repeats;
    if (step < 0)
        return;
    const index_pair at = split_index(step * m.count, rounds_of(m));
    if (at.outer == JACOBI_SWEEPS || (at.outer > 0 && m.ints[at.outer - 1] == 0))
        return;
    if (repeats) {
        for (long j = (task - rotating_tasks) * STRIP; j < m.rows;
             j += (tasks - rotating_tasks) * STRIP)
            for (long r = 0; r < m.count; r++)
                repeat_round(m, angles_of(m, step, r), at.inner + r, m.b + j);
        return;
    }
    const long first = task * pairs_per_task, end = smaller(first + pairs_per_task, pairs);
    for (long r = 0; r < m.count; r++)
        for (long p = first; p < end; p += RUN)
            if (rotate_run(m, angles_of(m, step, r), at.inner + r, p,
                           RUN == 1 ? 1 : smaller(RUN, end - p)))
                raise_flag(m.ints + at.outer, 1);
}

INLINE void measure_row(operands m, long i) {
    f64 squares, same, also_same;
    find_dots(&squares, &same, &also_same, row_of(m, i), row_of(m, i), m.columns);
    m.floats[i] = d_canonical(d_sqrt(squares));
}

// Copies the row to its place in b by the lengths in floats, and its length to floats[rows] and on.
INLINE void sort_row(operands m, long i) {
    const i64 length_bits = d_magnitude(m.floats[i]);
    long rank = 0;
    for (long r = 0; r < m.rows; r++) {
        const i64 other_bits = d_magnitude(m.floats[r]);
        rank += other_bits == length_bits ? r < i : (other_bits < length_bits) != m.is_backward;
    }
    m.floats[m.rows + rank] = m.floats[i];
    for (long j = 0; j < m.columns; j++)
        m.b[rank * m.b_pitch + j] = row_of(m, i)[j];
}

// Copies the lower triangle of a square a to row i of its upper one.
INLINE void mirror_row(operands m, long i) {
    for (long j = i + 1; j < m.rows; j++)
        row_of(m, i)[j] = row_of(m, j)[i];
}

KERNEL jacobi_steps(factorization_args args, TENSOR(f64, a), TENSOR(f64, b), TENSOR(f64, floats),
                    TENSOR(int, ints)) {
    const patch mine = my_patch(args.plan);
    FOR_EACH_TASK (problem, step, task, mine) {
        const operands m = OPERANDS_OF(problem);
        if (args.algorithm == LINALG_JACOBI)
            jacobi(m, step, task, args.range.tasks, args.pairs_per_task);
        else if (args.algorithm == LINALG_MEASURE)
            measure_row(m, task);
        else if (args.algorithm == LINALG_SORT)
            sort_row(m, task);
        else
            mirror_row(m, task);
    }
}
