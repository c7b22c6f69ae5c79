// Launches the matrix multiplication of cl/matmul/matmul_float64.cl.
#include "schedule/elementwise/copy.h"
#include "schedule/elementwise/float64.h"
#include "schedule/grid.h"
#include "schedule/matmul/matmul.h"

// Returns zeros in the shape of x, with its last axis rounded up to whole lanes.
static sb_tensor padded_to_lanes(sb_call *call, sb_tensor x, int64_t lanes) {
    sb_tensor like = x;
    like.shape[x.rank - 1] = sb_blocks_of(x.shape[x.rank - 1], lanes) * lanes;
    const sb_tensor padded = sb_scratch(call, SB_FLOAT64, like.rank, like.shape);
    sb_run_fill(call, padded, 0);
    return padded;
}

void sb_run_float64_matmul(sb_call *call, sb_tensor c, sb_tensor a, sb_tensor b) {
    if (!sb_call_ok(call) || sb_element_count(c) == 0)
        return;
    const int last = c.rank - 1;
    const int64_t m = c.shape[last - 1], n = c.shape[last], k = a.shape[last];
    const int64_t lanes = sb_float64_lanes(call), rows = FLOAT64_TILE_ROWS(lanes);
    const int64_t batch = sb_element_count(c) / (m * n), panels = sb_blocks_of(n, lanes);
    const sb_tensor totals = padded_to_lanes(call, c, lanes),
                    wide = padded_to_lanes(call, b, lanes);
    sb_run_copy(call, sb_slice(wide, last, 0, n), b);
    b = sb_dense_input(call,
                       sb_transpose(sb_reshape(wide, SB_SHAPE(batch, k, panels, lanes)), 1, 2));
    a = sb_dense_input(call, a);
    const int64_t k_per_launch = sb_larger(sb_iteration_budget(call) / 4 / K_BLOCK, 1) * K_BLOCK;
    for (int64_t first = 0; first < k; first += k_per_launch) {
        const int64_t count = sb_smaller(k_per_launch, k - first);
        const sb_task task =
            SB_TASK(matmul_float64, .c = {&totals}, .a = {&a}, .b = {&b}, .m = m, .k = k,
                    .panels = panels, .first_k = first, .end_k = first + count);
        sb_launch_grid(call, sb_in_float64(call, task),
                       (sb_grid){batch * panels, sb_blocks_of(m, rows), 2 * count + 4});
    }
    sb_run_float_cast(call, c, sb_slice(totals, last, 0, n));
}
