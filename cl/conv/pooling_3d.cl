// Pooling along three axes, with any windows. The grid is the rows and columns of `to`.
#define SCALAR_PROGRAM
#include "../args/volumes.h"
#include "../lib/grid.h"

// The inputs from `first` to before `end`, a dilation apart.
typedef struct {
    int first, end;
    int counted; // in an average
} extent;

INLINE extent window_of(volume_axis a, int output, bool counts_padding) {
    if (a.window == 0) {
        const int first = (int)((ulong)(uint)output * (uint)a.inputs / (uint)a.outputs);
        const int end =
            (int)(((ulong)(uint)(output + 1) * (uint)a.inputs - 1) / (uint)a.outputs) + 1;
        const extent adaptive = {first, end, end - first};
        return adaptive;
    }
    const int start = output * a.stride - a.padding, stop = start + (a.window - 1) * a.dilation + 1;
    const int first =
        start >= 0 ? start : start + (a.dilation - 1 - start) / a.dilation * a.dilation;
    const int end = smaller(stop, a.inputs);
    const extent e = {first, end,
                      counts_padding ? smaller(stop, a.inputs + a.padding) - start : end - first};
    return e;
}

// The outputs whose windows hold that input. An average has no dilation.
INLINE extent readers_of(volume_axis a, int input) {
    if (a.window == 0) {
        const volume_axis reverse = {a.outputs, a.inputs,  a.window,
                                     a.stride,  a.padding, a.dilation};
        return window_of(reverse, input, false);
    }
    const int place = input + a.padding;
    const extent e = {place < a.window ? 0 : (place - a.window) / a.stride + 1,
                      smaller(place / a.stride + 1, a.outputs), 0};
    return e;
}

// A count of up to 31 bits, rounded once.
INLINE real divisor_of(volume_args args, int count) {
    const int n = args.divisor != 0 ? args.divisor : count;
    return v_fma(v_from_int(n >> 12), V(0x1p12f), v_from_int(n & 4095));
}

KERNEL pool_volumes(volume_args args, TENSOR(real, to), TENSOR(const real, from),
                    TENSOR(int, places)) {
    const patch mine = my_patch(args.plan);
    const int width = args.across.inputs, area = args.down.inputs * width;
    FOR_EACH_ROW (i, mine) {
        const index_pair row = split_index(i, args.down.outputs),
                         layer = split_index(row.outer, args.deep.outputs);
        const extent deep = window_of(args.deep, (int)layer.inner, args.counts_padding);
        const extent down = window_of(args.down, (int)row.inner, args.counts_padding);
        global const real *x = DATA(from) + layer.outer * args.deep.inputs * area;
        FOR_EACH_SPAN (j, mine) {
            const extent across = window_of(args.across, (int)j, args.counts_padding);
            // What a window gives that has nothing but padding.
            int highest = v_order(v_negate(V_INFINITY), 0) - 1, best = 0;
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
                        best = order > highest ? at : best;
                        highest = larger(order, highest);
                        total = v_add(total, x[at]);
                    }
                }
            }
            const long at = i * args.plan.columns + j;
            if (PRESENT(places)) {
                DATA(places)[at] = best;
                DATA(to)[at] = v_from_order(larger(highest, v_order(v_negate(V_INFINITY), 0)), 0);
            } else {
                DATA(to)
                [at] = v_canonical(
                    v_div(total, divisor_of(args, deep.counted * down.counted * across.counted)));
            }
        }
    }
}

KERNEL spread_averages(volume_args args, TENSOR(real, to), TENSOR(const real, from)) {
    const patch mine = my_patch(args.plan);
    const int width = args.across.outputs, area = args.down.outputs * width;
    FOR_EACH_ROW (i, mine) {
        const index_pair row = split_index(i, args.down.inputs),
                         layer = split_index(row.outer, args.deep.inputs);
        const extent deep = readers_of(args.deep, (int)layer.inner),
                     down = readers_of(args.down, (int)row.inner);
        global const real *dy = DATA(from) + layer.outer * args.deep.outputs * area;
        FOR_EACH_SPAN (j, mine) {
            const extent across = readers_of(args.across, (int)j);
            real total = V(0.0f);
            IN_ORDER
            for (int d = deep.first; d < deep.end; d++) {
                IN_ORDER
                for (int r = down.first; r < down.end; r++) {
                    const int rows = window_of(args.deep, d, args.counts_padding).counted *
                                     window_of(args.down, r, args.counts_padding).counted;
                    IN_ORDER
                    for (int c = across.first; c < across.end; c++) {
                        const int count =
                            rows * window_of(args.across, c, args.counts_padding).counted;
                        total = v_add(total,
                                      v_div(dy[d * area + r * width + c], divisor_of(args, count)));
                    }
                }
            }
            DATA(to)[i * args.plan.columns + j] = v_canonical(total);
        }
    }
}
