// Pooling of dense images. With `places` it takes the maximum, and without it the average.
// The grid is [planes * height, width] of what a kernel writes, unless it says otherwise.
#define SCALAR_PROGRAM
#include "lib/grid.h"

// The sizes of the input and the output; the window (0 if adaptive), stride and padding; and
// whether the divisor counts the padding.
typedef int8 axis;

typedef struct {
    int first, end;
} interval;

INLINE interval scaled(int at, int from, int to) {
    interval r = {(int)((ulong)at * to / from), (int)(((ulong)(at + 1) * to + from - 1) / from)};
    return r;
}

INLINE interval inputs_of(axis a, int output) {
    if (a.s2 == 0)
        return scaled(output, a.s1, a.s0);
    int first = output * a.s3 - a.s4;
    interval r = {first < 0 ? 0 : first, first > a.s0 - a.s2 ? a.s0 : first + a.s2};
    return r;
}

INLINE interval outputs_of(axis a, int input) {
    if (a.s2 == 0)
        return scaled(input, a.s0, a.s1);
    uint at = (uint)input + a.s4, end = at / a.s3 + 1;
    interval r = {at < a.s2 ? 0 : (at - a.s2) / a.s3 + 1, end < a.s1 ? end : a.s1};
    return r;
}

INLINE real divisor(axis down, axis across, interval rows, interval columns) {
    int count = (down.s5 ? down.s2 : rows.end - rows.first) *
                (across.s5 ? across.s2 : columns.end - columns.first);
    // Both halves convert exactly, so the sum is the only rounding.
    return v_fma(v_from_int(count >> 16), V(0x1p16f), v_from_int(count & 0xffff));
}

// The usual window, for which constant bounds unroll the loops.
INLINE bool is_two_by_two(axis down, axis across) {
    return down.s2 == 2 && across.s2 == 2 && down.s4 == 0 && across.s4 == 0;
}

// A window in a plane whose rows are `pitch` apart.
typedef struct {
    int corner, pitch, height, width;
} window;

INLINE window window_at(axis across, interval rows, interval columns) {
    window w = {rows.first * across.s0 + columns.first, across.s0, rows.end - rows.first,
                columns.end - columns.first};
    return w;
}

INLINE real window_sum(global const real *plane, window w) {
    real total = V(0.0f);
    IN_ORDER
    for (int r = 0; r < w.height; r++) {
        real sum = V(0.0f);
        IN_ORDER
        for (int c = 0; c < w.width; c++)
            sum = v_add(sum, plane[w.corner + r * w.pitch + c]);
        total = v_add(total, sum);
    }
    return total;
}

INLINE void store_maximum(global real *y, global int *places, global const real *plane, window w,
                          int height, int width) {
    int top = ORDER_NONE, place = 0;
    for (int r = 0; r < height; r++) {
        for (int c = 0; c < width; c++) {
            int k = w.corner + r * w.pitch + c, order = v_order(plane[k], 0);
            place = order > top ? k : place;
            top = v_larger(top, order);
        }
    }
    *y = v_from_order(top, 0);
    *places = place;
}

KERNEL pool_forward(long4 grid, axis down, axis across, TENSOR(real, y), TENSOR(int, places),
                    TENSOR(const real, x)) {
    patch mine = my_patch(grid);
    FOR_EACH_ROW (i, mine) {
        index_pair at = split_index(i, down.s1);
        global const real *plane = DATA(x) + at.outer * down.s0 * across.s0;
        interval rows = inputs_of(down, (int)at.inner);
        FOR_EACH_SPAN (j, mine) {
            interval columns = inputs_of(across, (int)j);
            window w = window_at(across, rows, columns);
            long to = i * grid.s1 + j;
            global real *y = DATA(y) + to;
            if (!PRESENT(places))
                *y = v_canonical(v_div(window_sum(plane, w), divisor(down, across, rows, columns)));
            else if (is_two_by_two(down, across))
                store_maximum(y, DATA(places) + to, plane, w, 2, 2);
            else
                store_maximum(y, DATA(places) + to, plane, w, w.height, w.width);
        }
    }
}

// The term goes to one place or everywhere, and +0 to the rest. A branch would be a guess.
INLINE void spread(global real *plane, window w, int height, int width, bool everywhere, int place,
                   real term) {
    for (int r = 0; r < height; r++) {
        for (int c = 0; c < width; c++) {
            int k = w.corner + r * w.pitch + c;
            plane[k] = v_from_bits(v_bits(term) & (0U - (uint)((k == place) | everywhere)));
        }
    }
}

// pool_backward for windows that do not overlap: each writes its own inputs. The grid is that of
// dy.
KERNEL pool_backward_apart(long4 grid, axis down, axis across, TENSOR(real, dx),
                           TENSOR(const int, places), TENSOR(const real, dy)) {
    patch mine = my_patch(grid);
    bool average = !PRESENT(places);
    FOR_EACH_ROW (i, mine) {
        index_pair at = split_index(i, down.s1);
        global real *plane = DATA(dx) + at.outer * down.s0 * across.s0;
        interval rows = inputs_of(down, (int)at.inner);
        FOR_EACH_SPAN (j, mine) {
            interval columns = inputs_of(across, (int)j);
            window w = window_at(across, rows, columns);
            real term = DATA(dy)[i * grid.s1 + j];
            int place = average ? 0 : DATA(places)[i * grid.s1 + j];
            if (average)
                term = v_div(term, divisor(down, across, rows, columns));
            term = v_canonical(v_add(V(0.0f), term));
            if (is_two_by_two(down, across))
                spread(plane, w, 2, 2, average, place, term);
            else
                spread(plane, w, w.height, w.width, average, place, term);
        }
    }
}

// Each input adds what its windows send it, in row-major order.
KERNEL pool_backward(long4 grid, axis down, axis across, TENSOR(real, dx),
                     TENSOR(const int, places), TENSOR(const real, dy)) {
    patch mine = my_patch(grid);
    FOR_EACH_ROW (i, mine) {
        index_pair at = split_index(i, down.s0);
        interval rows = outputs_of(down, (int)at.inner);
        FOR_EACH_SPAN (j, mine) {
            interval columns = outputs_of(across, (int)j);
            int me = (int)(at.inner * across.s0 + j);
            real total = V(0.0f);
            IN_ORDER
            for (int r = rows.first; r < rows.end; r++) {
                IN_ORDER
                for (int c = columns.first; c < columns.end; c++) {
                    long from = (at.outer * down.s1 + r) * across.s1 + c;
                    real term = DATA(dy)[from];
                    if (PRESENT(places))
                        term = DATA(places)[from] == me ? term : V_MINUS_ZERO;
                    else
                        term = v_div(
                            term, divisor(down, across, inputs_of(down, r), inputs_of(across, c)));
                    total = v_add(total, term);
                }
            }
            DATA(dx)[i * grid.s1 + j] = v_canonical(total);
        }
    }
}
