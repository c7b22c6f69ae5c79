// Pooling of dense x[planes, height, width]. An average adds up each row of its window from +0, and
// then those sums. With `indices` a kernel takes the maximum, and without them the average.
//
// Unless a kernel says otherwise, the grid is [planes * height, width] of the tensor that it
// writes, and a work-item computes the elements of its patch one at a time.
#include "pooling.h"

INLINE interval inputs_of(pool_axis a, int output) {
    if (a.window == 0)
        return adaptive_window(output, a.outputs, a.inputs);
    int first = output * a.stride - a.padding;
    interval r = {first < 0 ? 0 : first, first > a.inputs - a.window ? a.inputs : first + a.window};
    return r;
}

INLINE real divisor(pool_axis down, pool_axis across, interval rows, interval columns) {
    return as_real((down.counts_padding ? down.window : rows.end - rows.first) *
                   (across.counts_padding ? across.window : columns.end - columns.first));
}

// This is the usual window, so it gets constant bounds, which unroll the loops.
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

INLINE void store_maximum(global real *y, global int *indices, global const real *plane, window w,
                          int height, int width) {
    int maximum = ORDER_NONE, index = 0;
    for (int r = 0; r < height; r++) {
        for (int c = 0; c < width; c++) {
            int k = w.corner + r * w.pitch + c, order = v_order(plane[k], 0);
            index = order > maximum ? k : index;
            maximum = v_larger(maximum, order);
        }
    }
    *y = v_from_order(maximum, 0);
    *indices = index;
}

KERNEL pool_forward(pool_args args, TENSOR(real, to), TENSOR(int, indices),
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
            if (!PRESENT(indices))
                *y = v_canonical(v_div(window_sum(plane, w), divisor(down, across, rows, columns)));
            else if (is_two_by_two(down, across))
                store_maximum(y, DATA(indices) + output, plane, w, 2, 2);
            else if (!SB_GPU && w.height == 3 && w.width == 3)
                store_maximum(y, DATA(indices) + output, plane, w, 3, 3);
            else
                store_maximum(y, DATA(indices) + output, plane, w, w.height, w.width);
        }
    }
}

// Writes the term at one index of the window or at all, and +0 at the rest. It uses a mask, as a
// CPU would mispredict a branch.
INLINE void spread(global real *plane, window w, int height, int width, bool everywhere, int index,
                   real term) {
    for (int r = 0; r < height; r++) {
        for (int c = 0; c < width; c++) {
            int k = w.corner + r * w.pitch + c;
            plane[k] = v_from_bits(v_bits(term) & (0U - (uint)((k == index) | everywhere)));
        }
    }
}

// Computes dx for disjoint windows, each of which writes its own inputs. The grid is that of dy.
KERNEL pool_backward_disjoint(pool_args args, TENSOR(real, to), TENSOR(const int, indices),
                              TENSOR(const real, from)) {
    const pool_axis down = args.down, across = args.across;
    patch mine = my_patch(args.plan);
    bool average = !PRESENT(indices);
    FOR_EACH_ROW (i, mine) {
        index_pair at = split_index(i, down.outputs);
        global real *plane = DATA(to) + at.outer * down.inputs * across.inputs;
        interval rows = inputs_of(down, (int)at.inner);
        FOR_EACH_SPAN (j, mine) {
            interval columns = inputs_of(across, (int)j);
            window w = window_at(across, rows, columns);
            real term = DATA(from)[i * args.plan.columns + j];
            int index = average ? 0 : DATA(indices)[i * args.plan.columns + j];
            if (average)
                term = v_div(term, divisor(down, across, rows, columns));
            term = v_canonical(v_add(V(0.0f), term));
            if (is_two_by_two(down, across))
                spread(plane, w, 2, 2, average, index, term);
            else
                spread(plane, w, w.height, w.width, average, index, term);
        }
    }
}

// Each input adds what its windows send it, in row-major order.
KERNEL pool_backward(pool_args args, TENSOR(real, to), TENSOR(const int, indices),
                     TENSOR(const real, from)) {
    const pool_axis down = args.down, across = args.across;
    patch mine = my_patch(args.plan);
    FOR_EACH_ROW (i, mine) {
        index_pair at = split_index(i, down.inputs);
        interval rows = outputs_of(down, (int)at.inner);
        FOR_EACH_SPAN (j, mine) {
            interval columns = outputs_of(across, (int)j);
            int own_index = (int)(at.inner * across.inputs + j);
            real total = V(0.0f);
            IN_ORDER
            for (int r = rows.first; r < rows.end; r++) {
                IN_ORDER
                for (int c = columns.first; c < columns.end; c++) {
                    long output = (at.outer * down.outputs + r) * across.outputs + c;
                    real term = DATA(from)[output];
                    if (PRESENT(indices))
                        term = DATA(indices)[output] == own_index ? term : V_MINUS_ZERO;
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
// An index outside the window gets nothing.
INLINE void add_at(global real *plane, window w, int index, real term) {
    const uint within = (uint)index - (uint)w.corner;
    const uint row = within < (uint)w.pitch ? 0 : within / (uint)w.pitch;
    if ((row < (uint)w.height) & (within - row * (uint)w.pitch < (uint)w.width))
        plane[index] = v_add(plane[index], term);
}

INLINE void add_to_all(global real *plane, window w, real term) {
    for (int r = 0; r < w.height; r++) {
        global real *line = plane + w.corner + r * w.pitch;
        IN_ORDER
        for (int c = 0; c < w.width; c++)
            line[c] = v_add(line[c], term);
    }
}

// Computes dx a whole plane at a time. It starts from +0, and one window after another adds to its
// inputs. The grid is [planes, 1].
KERNEL pool_backward_planes(pool_args args, TENSOR(real, to), TENSOR(const int, indices),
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
                if (PRESENT(indices))
                    add_at(plane, w, DATA(indices)[output], DATA(from)[output]);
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
