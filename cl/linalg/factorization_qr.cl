// Householder's reflections in float64. They act on the columns of a, and a task has a vector's
// columns side by side. Row k of b holds the reflector k, and floats[k] its scale.
#include "factorization.h"

OUT_OF_LINE f64_lanes column_dots(global const f64 *x, global const f64 *y, long pitch,
                                  long count) {
    return chained_dots(x, y, pitch, count);
}

// Computes y -= scale v (v . y), where v is zeros, a 1 at k, and then the rest of the reflector.
INLINE void reflect(operands m, long k, long first_column) {
    global const f64 *v = m.b + k * m.b_pitch;
    global f64 *y = row_of(m, k) + first_column;
    const f64_lanes along =
        d_add(LANES_AT(y), column_dots(v + k + 1, y + m.pitch, m.pitch, m.rows - k - 1));
    const f64_lanes factor = d_mul(EACH_LANE(d_negate(m.floats[k])), along);
    LANES_AT(y) = d_add(LANES_AT(y), factor);
    IN_ORDER
    for (long i = k + 1; i < m.rows; i++) {
        y += m.pitch;
        LANES_AT(y) = d_fma(factor, EACH_LANE(v[i]), LANES_AT(y));
    }
}

// Makes a reflector, with LAPACK's signs, of row k of b, which is a copy of column k.
INLINE void make_reflector(operands m, long k) {
    global f64 *v = m.b + k * m.b_pitch;
    const f64_lanes dots =
        column_dots(v + k + 1, row_of(m, k + 1) + (k & -D_LANES), m.pitch, m.rows - k - 1);
    const f64 first = v[k], rest = lane_of(dots, k & (D_LANES - 1));
    m.floats[k] = D(0.0f);
    if (d_is_zero(rest))
        return;
    const f64 length = d_flipped(d_sqrt(d_fma(first, first, rest)), d_sign(first));
    const f64 sum = d_add(first, length);
    m.floats[k] = d_div(sum, length);
    v[k] = d_negate(length);
    for (long i = k + 1; i < m.rows; i++)
        v[i] = d_div(v[i], sum);
}

// In step p, the vectors from p on take the reflectors of vector p - 1. Vector p then moves its
// columns to b one by one, as reflectors, and what it leaves in a is of no use. The last step moves
// the columns that lie beyond the `count` reflectors.
INLINE void householder(operands m, long step, long vector) {
    const long first = vector * D_LANES, next = step * D_LANES;
    if (vector < step)
        return;
    for (long k = next - D_LANES; step > 0 && k < smaller(next, m.count); k++)
        reflect(m, k, first);
    if (vector > step && next < m.count)
        return;
    const long end = smaller(first + D_LANES, m.columns);
    for (long k = first; k < end; k++) {
        for (long i = 0; i < m.rows; i++)
            m.b[k * m.b_pitch + i] = row_of(m, i)[k];
        if (k < m.count)
            make_reflector(m, k);
        if (D_LANES > 1 && k < m.count && k + 1 < end)
            reflect(m, k, first);
    }
}

// Where the reflectors are given, each vector of columns is a problem of its own.
KERNEL reflection_steps(factorization_args args, TENSOR(f64, a), TENSOR(f64, b),
                        TENSOR(f64, floats), TENSOR(int, ints)) {
    const patch mine = my_patch(args.plan);
    FOR_EACH_TASK (problem, step, task, mine) {
        const index_pair at = split_index(problem, args.parts);
        const operands m = OPERANDS_OF(at.outer);
        if (args.algorithm == LINALG_HOUSEHOLDER)
            householder(m, step, task);
        else if (args.algorithm == LINALG_REFLECT)
            reflect(m, m.is_backward ? m.count - 1 - step : step, at.inner * D_LANES);
        else // The diagonal of a gets the signs of that of b, and ones after its `count` rows.
            row_of(m, task)[task] = task < m.count && d_less(m.b[task * m.b_pitch + task], D(0.0f))
                                        ? D(-1.0f)
                                        : D(1.0f);
    }
}
