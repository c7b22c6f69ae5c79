// Pooling of dense x[planes, depth, height, width], with windows that may be dilated or cut short.
// An average adds its whole window to +0 in row-major order, which is not the order of pooling.cl.
//
// The grid is [planes * depth * height, width] of the tensor that a kernel writes, and a work-item
// computes the elements of its patch one at a time.
#include "pooling.h"

// The inputs from `first` to before `end`, a dilation apart.
typedef struct {
    int first, end;
    int counted; // in the divisor of an average
} extent;

INLINE extent window_of(pool_axis a, int output) {
    if (a.window == 0) {
        const interval inputs = adaptive_window(output, a.outputs, a.inputs);
        const extent adaptive = {inputs.first, inputs.end, inputs.end - inputs.first};
        return adaptive;
    }
    const int start = output * a.stride - a.padding, stop = start + (a.window - 1) * a.dilation + 1;
    const int first =
        start >= 0 ? start : start + (a.dilation - 1 - start) / a.dilation * a.dilation;
    const int end = smaller(stop, a.inputs);
    const extent e = {first, end,
                      a.counts_padding ? smaller(stop, a.inputs + a.padding) - start : end - first};
    return e;
}

INLINE real average_of(real total, int count, int divisor) {
    return v_div(total, as_real(divisor != 0 ? divisor : count));
}

KERNEL pool_3d(pool_args args, TENSOR(real, to), TENSOR(const real, from), TENSOR(int, indices)) {
    const patch mine = my_patch(args.plan);
    const int width = args.across.inputs, area = args.down.inputs * width;
    FOR_EACH_ROW (i, mine) {
        const index_pair row = split_index(i, args.down.outputs),
                         layer = split_index(row.outer, args.deep.outputs);
        const extent deep = window_of(args.deep, (int)layer.inner);
        const extent down = window_of(args.down, (int)row.inner);
        global const real *x = DATA(from) + layer.outer * args.deep.inputs * area;
        FOR_EACH_SPAN (j, mine) {
            const extent across = window_of(args.across, (int)j);
            // A window that holds nothing but padding gives -infinity at index 0.
            const int lowest = v_order(v_negate(V_INFINITY), 0);
            int maximum = lowest - 1, index = 0;
            real total = V(0.0f);
            IN_ORDER
            for (int d = deep.first; d < deep.end; d += args.deep.dilation) {
                IN_ORDER
                for (int r = down.first; r < down.end; r += args.down.dilation) {
                    const int start = d * area + r * width;
                    IN_ORDER
                    for (int at = start + across.first; at < start + across.end;
                         at += args.across.dilation) {
                        const int order = v_order(x[at], 0);
                        index = order > maximum ? at : index;
                        maximum = larger(order, maximum);
                        total = v_add(total, x[at]);
                    }
                }
            }
            const long at = i * args.plan.columns + j;
            if (PRESENT(indices)) {
                DATA(indices)[at] = index;
                DATA(to)[at] = v_from_order(larger(maximum, lowest), 0);
            } else {
                const int count = deep.counted * down.counted * across.counted;
                DATA(to)[at] = v_canonical(average_of(total, count, args.divisor));
            }
        }
    }
}

// Each input adds dy / count from each of its windows, in row-major order.
KERNEL average_pool_3d_backward(pool_args args, TENSOR(real, to), TENSOR(const real, from)) {
    const patch mine = my_patch(args.plan);
    const int width = args.across.outputs, area = args.down.outputs * width;
    FOR_EACH_ROW (i, mine) {
        const index_pair row = split_index(i, args.down.inputs),
                         layer = split_index(row.outer, args.deep.inputs);
        const interval deep = outputs_of(args.deep, (int)layer.inner),
                       down = outputs_of(args.down, (int)row.inner);
        global const real *dy = DATA(from) + layer.outer * args.deep.outputs * area;
        FOR_EACH_SPAN (j, mine) {
            const interval across = outputs_of(args.across, (int)j);
            real total = V(0.0f);
            IN_ORDER
            for (int d = deep.first; d < deep.end; d++) {
                IN_ORDER
                for (int r = down.first; r < down.end; r++) {
                    const int rows =
                        window_of(args.deep, d).counted * window_of(args.down, r).counted;
                    IN_ORDER
                    for (int c = across.first; c < across.end; c++) {
                        const int count = rows * window_of(args.across, c).counted;
                        total = v_add(
                            total, average_of(dy[d * area + r * width + c], count, args.divisor));
                    }
                }
            }
            DATA(to)[i * args.plan.columns + j] = v_canonical(total);
        }
    }
}
