// Group normalisation of dense x[batch, channels, plane] on a CPU. A row is the planes of one group
// in one sample. A work-item goes over it several times, and all but the first find it in a cache.
#include "../cpu/runs.h"
#include "../lib/grid.h"
#include "../reduce/reduce.h"
#include "normalization.h"

#define FIRST_CHANNEL(row) (split_index(row, args.channels / args.planes).inner * args.planes)
#define Z_AT(i, left) normalized(load_span(x + (i), left), mean, inverse)
#define G_AT(i, left) v_mul(load_span(dy + (i), left), weight)
// The first sum is that of g * z, and the second that of g.
#define GRADIENT_TERM(which, i, left)                                                              \
    ((which) == 0 ? v_mul(G_AT(i, left), Z_AT(i, left)) : G_AT(i, left))

// The grid is [batch * groups, 1]. Without y, this only finds the statistics.
KERNEL group_norm_rows(group_norm_args args, TENSOR(y_element, y), TENSOR(real, means),
                       TENSOR(real, inverses), TENSOR(const x_element, x),
                       TENSOR(const weight_element, weight), TENSOR(const bias_element, bias)) {
    const patch mine = my_patch(args.plan);
    const int plane = (int)args.plane, n = (int)args.planes * plane;
    FOR_EACH_ROW (row, mine) {
        global const x_element *x = DATA(x) + row * n;
        global y_element *y = DATA(y) + row * n;
        run_sum sum[1];
        begin_runs(sum, 1);
#define VALUE(which, i, left) load_span(x + (i), left)
        ADD_RUN(sum, 1, n, VALUE)
        const vreal mean = v_div(end_runs(sum), (vreal)(args.count));
        begin_runs(sum, 1);
#define SQUARE(which, i, left) (PREFETCH(y + (i)), squared_deviation(VALUE(0, i, left), mean))
        ADD_RUN(sum, 1, n, SQUARE)
        const vreal inverse = rstd_of(end_runs(sum), (vreal)(args.count), (vreal)(args.epsilon));
        store_result(DATA(means) + row, 1, mean);
        store_result(DATA(inverses) + row, 1, inverse);
        long channel = FIRST_CHANNEL(row);
        for (int p = 0; PRESENT(y) && p < args.planes; p++, channel++, x += plane, y += plane) {
            const vreal weight = OF_CHANNEL(weight, V(1.0f)), bias = OF_CHANNEL(bias, V_MINUS_ZERO);
            NO_UNROLL
            for (int i = 0; i < plane; i += SB_LANES) {
                PREFETCH(x + n + i);
                store_result(y + i, plane - i, v_add(v_mul(Z_AT(i, plane - i), weight), bias));
            }
        }
    }
}

// The grid is [batch * groups, 1]. The optional sums of each plane, [batch, channels], are parts of
// the gradients of the weight and the bias if the plane's size is a power of two.
KERNEL group_norm_rows_backward(group_norm_args args, TENSOR(dx_element, dx), TENSOR(real, sums_gz),
                                TENSOR(real, sums_g), TENSOR(const dy_element, dy),
                                TENSOR(const x_element, x), TENSOR(const weight_element, weight),
                                TENSOR(const real, means), TENSOR(const real, inverses)) {
    const patch mine = my_patch(args.plan);
    const int plane = (int)args.plane, n = (int)args.planes * plane;
    FOR_EACH_ROW (row, mine) {
        const vreal mean = (vreal)(DATA(means)[row]), inverse = (vreal)(DATA(inverses)[row]);
        const long first_channel = FIRST_CHANNEL(row);
#define ENTER_PLANE(p)                                                                             \
    const long channel = first_channel + (p), first = (row * args.planes + (p)) * plane;           \
    global const x_element *x = DATA(x) + first;                                                   \
    global const dy_element *dy = DATA(dy) + first;                                                \
    global dx_element *dx = DATA(dx) + first;                                                      \
    const vreal weight = OF_CHANNEL(weight, V(1.0f))
        run_sum sums[2];
        begin_runs(sums, 2);
        IN_ORDER
        for (int p = 0; p < args.planes; p++) {
            ENTER_PLANE(p);
#define ROW_TERM(which, i, left)                                                                   \
    ((which) ? PREFETCH(dx + (i)) : (void)0, GRADIENT_TERM(which, i, left))
            ADD_RUN(sums, 2, plane, ROW_TERM)
            if (PRESENT(sums_gz)) {
                const vreal weight = V(1.0f);
                run_sum of_plane[2];
                begin_runs(of_plane, 2);
                ADD_RUN(of_plane, 2, plane, GRADIENT_TERM)
                store_span(DATA(sums_gz) + row * args.planes + p, 1, end_runs(of_plane));
                store_span(DATA(sums_g) + row * args.planes + p, 1, end_runs(of_plane + 1));
            }
        }
        const vreal mean_gz = v_div(end_runs(sums), (vreal)(args.count)),
                    mean_g = v_div(end_runs(sums + 1), (vreal)(args.count));
        for (int p = 0; p < args.planes; p++) {
            ENTER_PLANE(p);
            NO_UNROLL
            for (int i = 0; i < plane; i += SB_LANES) {
                PREFETCH(x + n + i);
                PREFETCH(dy + n + i);
                const int left = plane - i;
                store_result(
                    dx + i, left,
                    input_gradient(G_AT(i, left), Z_AT(i, left), mean_g, mean_gz, inverse));
            }
        }
    }
}

#define STORES_FOR_CHANNEL true

// The grid is [channels, 1]. Each gradient is one pairwise sum over the batch and the plane.
KERNEL group_norm_channels(group_norm_args args, TENSOR(d_weight_element, d_weight),
                           TENSOR(d_bias_element, d_bias), TENSOR(const dy_element, dy),
                           TENSOR(const x_element, x), TENSOR(const real, means),
                           TENSOR(const real, inverses)) {
    const patch mine = my_patch(args.plan);
    const long sample_size = args.channels * args.plane, groups = args.channels / args.planes;
    const vreal weight = V(1.0f);
    FOR_EACH_ROW (channel, mine) {
        global const x_element *x = DATA(x) + channel * args.plane;
        global const dy_element *dy = DATA(dy) + channel * args.plane;
        run_sum sums[2];
        begin_runs(sums, 2);
        IN_ORDER
        for (long row = channel / args.planes; row < args.batch * groups; row += groups) {
            const vreal mean = (vreal)(DATA(means)[row]), inverse = (vreal)(DATA(inverses)[row]);
#define CHANNEL_TERM(which, i, left)                                                               \
    ((which) ? PREFETCH(dy + sample_size + (i)) : PREFETCH(x + sample_size + (i)),                 \
     GRADIENT_TERM(which, i, left))
            ADD_RUN(sums, 2, (int)args.plane, CHANNEL_TERM)
            x += sample_size;
            dy += sample_size;
        }
        STORE_FOR_CHANNEL(d_weight, end_runs(sums));
        STORE_FOR_CHANNEL(d_bias, end_runs(sums + 1));
    }
}
