// Loads and stores working matrices. The grid is [batch * blocks of rows, vectors of a row]. A
// block is square, so it uses whole cache lines of transposed data too. A load writes the padding
// as zeros.
#define SCALAR_PROGRAM
#include "../args/factorization.h"
#include "../lib/grid.h"
#include "lanes.h"

#define ROWS MOVE_ROWS(D_LANES)

KERNEL matrix_move(matrix_move_args args, TENSOR(f64, work), TENSOR(uchar, data)) {
    const patch mine = my_patch(args.plan);
    FOR_EACH_ROW (block, mine) {
        const index_pair at = split_index(block, blocks_of(args.rows, ROWS));
        const long first = at.inner * ROWS, end = smaller(first + ROWS, args.rows);
        FOR_EACH_SPAN (vector, mine) {
            const long j = vector * D_LANES, count = args.columns - j;
            long offsets[D_LANES];
            D_UNROLL
            for (int lane = 0; lane < D_LANES; lane++)
                offsets[lane] = smaller(j + lane, args.columns - 1) * args.column_stride;
            for (long i = first; i < end; i++) {
                global f64 *own = DATA(work) + (at.outer * args.rows + i) * args.pitch + j;
                const element row =
                    ELEMENT(data, args.type, at.outer * args.batch_stride + i * args.row_stride);
#if D_LANES > 1
                if (args.type == TYPE_FLOAT32 && args.column_stride == 1 && count >= D_LANES) {
                    global real *dense = (global real *)row.buffer + row.index + j;
                    if (args.stores)
                        *(global f32_lanes *)dense = narrowed_lanes(LANES_AT(own));
                    else
                        LANES_AT(own) = widened_lanes(*(global f32_lanes *)dense);
                    continue;
                }
#endif
                if (args.stores) {
                    scatter_lanes(row, offsets, count, LANES_AT(own));
                } else {
                    const f64_lanes x = gather_lanes(row, offsets);
                    LANES_AT(own) = LANE_NUMBERS < count ? x : EACH_LANE(D(0.0f));
                }
            }
        }
    }
}
