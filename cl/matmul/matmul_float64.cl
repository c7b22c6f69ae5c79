// Matrix multiplication in float64, which adds a[batch, m, k] times b[batch, panels, k, lanes] to
// c[batch, m, panels, lanes]. A tile is ROWS rows by one panel, and its rows past m repeat the
// last. The grid is [batch * panels, tiles down], so that a CPU's work-item keeps one panel in its
// cache.
#define SCALAR_PROGRAM
#include "../args/matmul.h"
#include "../lib/float64/arithmetic.h"
#include "../lib/grid.h"

#define ROWS FLOAT64_TILE_ROWS(D_LANES)

KERNEL matmul_float64(matmul_float64_args args, TENSOR(f64, c), TENSOR(const f64, a),
                      TENSOR(const f64, b)) {
    const patch mine = my_patch(args.plan);
    FOR_EACH_ROW (i, mine) {
        const index_pair at = split_index(i, args.panels);
        global const f64_lanes *panel = (global const f64_lanes *)DATA(b) + i * args.k;
        global f64_lanes *totals =
            (global f64_lanes *)DATA(c) + at.outer * args.m * args.panels + at.inner;
        FOR_EACH_SPAN (tile, mine) {
            for (long start = args.first_k; start < args.end_k; start += K_BLOCK) {
                f64_lanes sums[ROWS];
                global const f64 *rows[ROWS];
                D_UNROLL
                for (int r = 0; r < ROWS; r++) {
                    sums[r] = (f64_lanes)(D(0.0f));
                    rows[r] = DATA(a) +
                              (at.outer * args.m + smaller(tile * ROWS + r, args.m - 1)) * args.k;
                }
                IN_ORDER
                for (long k = start, end = smaller(start + K_BLOCK, args.end_k); k < end; k++) {
                    D_UNROLL
                    for (int r = 0; r < ROWS; r++)
                        sums[r] = d_fma((f64_lanes)(rows[r][k]), panel[k], sums[r]);
                }
                D_UNROLL
                for (int r = 0; r < ROWS; r++) {
                    const long offset = (tile * ROWS + r) * args.panels;
                    if (tile * ROWS + r < args.m)
                        totals[offset] = d_add(totals[offset], sums[r]);
                }
            }
        }
    }
}
