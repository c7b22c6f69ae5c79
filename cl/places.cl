// Integer kernels that say where elements come from or go to.
#include "lib/map.h"

// The grid is [outer * middle, inner]. steps: a stride for each of those three, and the start.
KERNEL count_offsets(long4 grid, long middle, int4 steps, TENSOR(real, y)) {
    patch mine = my_patch(grid);
    FOR_EACH_ROW (i, mine) {
        index_pair at = split_index(i, middle);
        uint first = (uint)at.outer * steps.s0 + (uint)at.inner * steps.s1 + steps.s3;
        FOR_EACH_SPAN (j, mine)
            store_span(DATA(y) + i * grid.s1 + j, grid.s1 - j,
                       v_from_bits(v_unsigned(LANE_INDEX + (int)j) * (uint)steps.s2 + first));
    }
}

INLINE vi32 get_int(span x) {
    return v_signed(v_bits(get(x)));
}

INLINE vreal where(uint test, span y, vreal a, vi32 b, vi32 c) {
    return v_select(test & WHERE_GREATER ? b > c : b == c, a, test & WHERE_KEEP ? get(y) : V(0.0f));
}
MAP(map_where, put_bits(y, where(scalars.s0, y, get(a), get_int(b), get_int(c))))

// Unsigned keys in the order of the floats, or with the scalar all ones in its reverse.
MAP(map_sort_key, put_bits(y, v_from_bits(v_unsigned(v_order(get(a), 0)) ^ SIGN_BIT ^ scalars.s0)))

// A position among rows of n as its row, or else its place in the row.
INLINE vu32 split_position(vu32 position, uint n, bool place) {
    vu32 row = position / n;
    return place ? position - row * n : row;
}
MAP(map_split_position,
    put_bits(y, v_from_bits(split_position(v_bits(get(a)), scalars.s0, scalars.s1))))

// -1 for a place outside the row.
INLINE vu32 join_position(vu32 place, vu32 row_start, uint n) {
    return place < n ? row_start + place : (vu32)(~0U);
}
MAP(map_join_position,
    put_bits(y, v_from_bits(join_position(v_bits(get(a)), v_bits(get(b)), scalars.s0))))

// The row of x[steps, batch] that a recurrence reads at step t of sequence `row`, or -1.
// plan: steps, batch, and whether it runs in reverse.
INLINE vu32 step_order(vu32 t, vu32 row, vu32 steps, uint8 plan) {
    return (t < steps) & (steps <= plan.s0) ? (plan.s2 ? steps - 1 - t : t) * plan.s1 + row
                                            : (vu32)(~0U);
}

MAP(map_step_order,
    put_bits(y, v_from_bits(step_order(v_bits(get(a)), v_bits(get(b)), v_bits(get(c)), scalars))))
