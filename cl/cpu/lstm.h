// The CPU schedule of lstm.cl. The grid is [batch, units], and a work-item takes a few rows of the
// batch through many steps, one register tile at a time: see tile.h for the variant's parameters.
// Where work-items share a row's units instead, a launch is one step.
#include "../lib/grid.h"
#include "tile.h"

// `weights` holds the transpose of each gate's [H, H] matrix, packed in panels.
KERNEL lstm_forward_steps(lstm_args args, TENSOR(real, gates), TENSOR(real, hidden),
                          TENSOR(real, cell), TENSOR(const int, order),
                          TENSOR(const real, weights)) {
    const forward_state s = FORWARD_STATE;
    patch mine = my_patch(args.plan);
    long gate_size = blocks_of(s.units, PANEL) * PANEL * s.units;
    for (long t = args.extent.first_step; t < args.extent.end_step; t++) {
        for (long row = mine.row; row < mine.row_end; row += TILE_ROWS) {
            int rows = (int)smaller(TILE_ROWS, mine.row_end - row);
            for (long unit = mine.column; unit < mine.column_end; unit += PANEL) {
                tile r[4];
                NO_UNROLL
                for (int gate = 0; gate < 4; gate++) {
                    // This prefetches what the cells will read and write.
                    long at = (t * s.batch + row) * s.units, ahead = unit + PANEL - 1;
                    prefetch_rows(s.gates + 4 * at + gate * s.units + ahead, 4 * s.units);
                    if (gate < 2)
                        prefetch_rows((gate ? s.cell : s.hidden) + at + s.batch * s.units + ahead,
                                      s.units);
                    tile_matmul(&r[gate], s.hidden + at, rows,
                                DATA(weights) + gate * gate_size + unit * s.units, s.units,
                                s.units - unit);
                }
                NO_UNROLL
                for (int at = 0; at < 2 * rows; at++) {
                    int i = at / 2, v = at % 2;
                    if (unit + v * SB_LANES < s.units)
                        cell_forward(&s, t, row + i, unit + v * SB_LANES, r[0].part[i][v],
                                     r[1].part[i][v], r[2].part[i][v], r[3].part[i][v]);
                }
            }
            // The last vector of a row starts early rather than end short, and computes some units
            // twice.
            long last = mine.column_end - (mine.column_end - mine.column < SB_LANES ? 1 : SB_LANES);
            for (int i = 0; i < rows; i++)
                for (long unit = mine.column; unit < mine.column_end; unit += SB_LANES)
                    cell_output(&s, t, row + i, smaller(unit, last));
        }
    }
}

// `weights` holds the [4 * H, H] matrix, packed in panels.
KERNEL lstm_backward_steps(lstm_backward_args args, TENSOR(real, d_gates), TENSOR(real, d_cell),
                           TENSOR(const real, d_hidden), TENSOR(const real, d_last),
                           TENSOR(const real, gates), TENSOR(const real, cell),
                           TENSOR(const int, order), TENSOR(const real, weights)) {
    const backward_state s = BACKWARD_STATE;
    patch mine = my_patch(args.plan);
    long depth = 4 * s.units;
    for (long t = args.extent.end_step - 1; t >= args.extent.first_step; t--) {
        for (long row = mine.row; row < mine.row_end; row += TILE_ROWS) {
            int rows = (int)smaller(TILE_ROWS, mine.row_end - row);
            for (long unit = mine.column; unit < mine.column_end; unit += PANEL) {
                tile r;
                bool last = t == s.steps - 1;
                // This prefetches what the cells of the next tile will read and write.
                long next = row + TILE_ROWS < mine.row_end ? row + TILE_ROWS : mine.row - s.batch;
                long first = (t * s.batch + next) * s.units, ahead = unit + PANEL - 1;
                prefetch_rows(s.cell + first + ahead, s.units);
                NO_UNROLL
                for (int gate = 0; gate < 4; gate++) {
                    prefetch_rows(s.gates + 4 * first + gate * s.units + ahead, depth);
                    prefetch_rows(s.d_gates + 4 * first + gate * s.units + ahead, depth);
                }
                if (!last)
                    tile_matmul(&r, s.d_gates + ((t + 1) * s.batch + row) * depth, rows,
                                DATA(weights) + unit * depth, depth, s.units - unit);
                NO_UNROLL
                for (int at = 0; at < 2 * rows; at++)
                    if (unit + at % 2 * SB_LANES < s.units)
                        cell_backward(&s, t, row + at / 2, unit + at % 2 * SB_LANES,
                                      last ? V(0.0f) : r.part[at / 2][at % 2]);
            }
        }
    }
}
