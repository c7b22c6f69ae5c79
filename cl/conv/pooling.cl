// Pooling of dense images. With `places` it takes the maximum, and without it the average.
// The grid is [planes * height, width] of what a kernel writes, unless it says otherwise.
#define SCALAR_PROGRAM
#include "../args/pooling.h"
#include "../lib/grid.h"

typedef struct {
    int first, end;
} interval;

INLINE interval scaled(int at, int from, int to) {
    interval r = {(int)((ulong)at * to / from), (int)(((ulong)(at + 1) * to + from - 1) / from)};
    return r;
}

INLINE interval inputs_of(pool_axis a, int output) {
    if (a.window == 0)
        return scaled(output, a.outputs, a.inputs);
    int first = output * a.stride - a.padding;
    interval r = {first < 0 ? 0 : first, first > a.inputs - a.window ? a.inputs : first + a.window};
    return r;
}

INLINE interval outputs_of(pool_axis a, int input) {
    if (a.window == 0)
        return scaled(input, a.inputs, a.outputs);
    uint at = (uint)input + a.padding, end = at / a.stride + 1;
    interval r = {at < a.window ? 0 : (at - a.window) / a.stride + 1,
                  end < a.outputs ? end : a.outputs};
    return r;
}

INLINE real divisor(pool_axis down, pool_axis across, interval rows, interval columns) {
    int count = (down.counts_padding ? down.window : rows.end - rows.first) *
                (across.counts_padding ? across.window : columns.end - columns.first);
    // Both halves convert exactly, so the sum is the only rounding.
    return v_fma(v_from_int(count >> 16), V(0x1p16f), v_from_int(count & 0xffff));
}

// The usual window, for which constant bounds unroll the loops.
INLINE bool is_two_by_two(pool_axis down, pool_axis across) {
    return down.window == 2 && across.window == 2 && down.padding == 0 && across.padding == 0;
}

// A window in a plane whose rows are `pitch` apart.
typedef struct {
    int corner, pitch, height, width;
} window;

INLINE window window_at(pool_axis across, interval rows, interval columns) {
    window w = {rows.first * across.inputs + columns.first, across.inputs, rows.end - rows.first,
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

KERNEL pool_forward(pool_args args, TENSOR(real, to), TENSOR(int, places),
                    TENSOR(const real, from)) {
    const pool_axis down = args.down, across = args.across;
    patch mine = my_patch(args.plan);
    FOR_EACH_ROW (i, mine) {
        index_pair at = split_index(i, down.outputs);
        global const real *plane = DATA(from) + at.outer * down.inputs * across.inputs;
        interval rows = inputs_of(down, (int)at.inner);
        FOR_EACH_SPAN (j, mine) {
            interval columns = inputs_of(across, (int)j);
            window w = window_at(across, rows, columns);
            long output = i * args.plan.columns + j;
            global real *y = DATA(to) + output;
            if (!PRESENT(places))
                *y = v_canonical(v_div(window_sum(plane, w), divisor(down, across, rows, columns)));
            else if (is_two_by_two(down, across))
                store_maximum(y, DATA(places) + output, plane, w, 2, 2);
            else if (!SB_GPU && w.height == 3 && w.width == 3)
                store_maximum(y, DATA(places) + output, plane, w, 3, 3);
            else
                store_maximum(y, DATA(places) + output, plane, w, w.height, w.width);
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
KERNEL pool_backward_apart(pool_args args, TENSOR(real, to), TENSOR(const int, places),
                           TENSOR(const real, from)) {
    const pool_axis down = args.down, across = args.across;
    patch mine = my_patch(args.plan);
    bool average = !PRESENT(places);
    FOR_EACH_ROW (i, mine) {
        index_pair at = split_index(i, down.outputs);
        global real *plane = DATA(to) + at.outer * down.inputs * across.inputs;
        interval rows = inputs_of(down, (int)at.inner);
        FOR_EACH_SPAN (j, mine) {
            interval columns = inputs_of(across, (int)j);
            window w = window_at(across, rows, columns);
            real term = DATA(from)[i * args.plan.columns + j];
            int place = average ? 0 : DATA(places)[i * args.plan.columns + j];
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
KERNEL pool_backward(pool_args args, TENSOR(real, to), TENSOR(const int, places),
                     TENSOR(const real, from)) {
    const pool_axis down = args.down, across = args.across;
    patch mine = my_patch(args.plan);
    FOR_EACH_ROW (i, mine) {
        index_pair at = split_index(i, down.inputs);
        interval rows = outputs_of(down, (int)at.inner);
        FOR_EACH_SPAN (j, mine) {
            interval columns = outputs_of(across, (int)j);
            int me = (int)(at.inner * across.inputs + j);
            real total = V(0.0f);
            IN_ORDER
            for (int r = rows.first; r < rows.end; r++) {
                IN_ORDER
                for (int c = columns.first; c < columns.end; c++) {
                    long output = (at.outer * down.outputs + r) * across.outputs + c;
                    real term = DATA(from)[output];
                    if (PRESENT(places))
                        term = DATA(places)[output] == me ? term : V_MINUS_ZERO;
                    else
                        term = v_div(
                            term, divisor(down, across, inputs_of(down, r), inputs_of(across, c)));
                    total = v_add(total, term);
                }
            }
            DATA(to)[i * args.plan.columns + j] = v_canonical(total);
        }
    }
}

#if !SB_GPU
// A place outside the window gets nothing.
INLINE void add_at(global real *plane, window w, int place, real term) {
    const uint within = (uint)place - (uint)w.corner;
    const uint row = within < (uint)w.pitch ? 0 : within / (uint)w.pitch;
    if ((row < (uint)w.height) & (within - row * (uint)w.pitch < (uint)w.width))
        plane[place] = v_add(plane[place], term);
}

INLINE void add_to_all(global real *plane, window w, real term) {
    for (int r = 0; r < w.height; r++) {
        global real *line = plane + w.corner + r * w.pitch;
        IN_ORDER
        for (int c = 0; c < w.width; c++)
            line[c] = v_add(line[c], term);
    }
}

// pool_backward by whole planes: from +0, each window in turn adds to its inputs. The grid is
// [planes, 1].
KERNEL pool_backward_planes(pool_args args, TENSOR(real, to), TENSOR(const int, places),
                            TENSOR(const real, from)) {
    const pool_axis down = args.down, across = args.across;
    const int area = down.inputs * across.inputs;
    patch mine = my_patch(args.plan);
    FOR_EACH_ROW (i, mine) {
        global real *plane = DATA(to) + i * area;
        long output = i * down.outputs * across.outputs;
        for (int k = 0; k < area; k++)
            plane[k] = V(0.0f);
        for (int r = 0; r < down.outputs; r++) {
            const interval rows = inputs_of(down, r);
            for (int c = 0; c < across.outputs; c++, output++) {
                const interval columns = inputs_of(across, c);
                const window w = window_at(across, rows, columns);
                if (PRESENT(places))
                    add_at(plane, w, DATA(places)[output], DATA(from)[output]);
                else
                    add_to_all(plane, w,
                               v_div(DATA(from)[output], divisor(down, across, rows, columns)));
            }
        }
        for (int k = 0; k < area; k++)
            plane[k] = v_canonical(plane[k]);
    }
}
#endif
