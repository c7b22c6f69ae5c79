// The CPU schedule of lstm.cl. The grid is [batch, units], and a work-item takes a few rows of the
// batch through many steps, one register tile at a time: see tile.h for the variant's parameters.
// Where work-items share a row's units instead, a launch is one step.
#include "../lib/grid.h"
#include "tile.h"

// Adds one tile's terms from the hidden state to the input's. Those are in the gates already, or
// without `adds_to_gates` are the sum of terms[1] and the optional bias.
INLINE void store_terms(global real *gates, long pitch, int rows, long count, const tile *terms,
                        bool adds_to_gates, bool has_bias, global const real *bias) {
    NO_UNROLL
    for (int v = 0; v < 2 && v * SB_LANES < count; v++) {
        const long j = v * SB_LANES;
        const vreal shift = has_bias ? load_span(bias + j, count - j) : V_MINUS_ZERO;
        NO_UNROLL
        for (int i = 0; i < rows; i++) {
            global real *to = gates + i * pitch + j;
            const vreal from_input =
                adds_to_gates ? load_span(to, count - j) : v_add(terms[1].part[i][v], shift);
            store_span(to, count - j, v_add(from_input, terms[0].part[i][v]));
        }
    }
}

// `weights` holds the transpose of the [4 * H, H] matrix, packed in panels. Where work-items share
// a row's units, each gate is a segment with panels of its own. Otherwise the kernel may get x too,
// and `input_weights` in the same layout.
KERNEL lstm_forward_steps(lstm_args args, TENSOR(real, gates), TENSOR(real, hidden),
                          TENSOR(real, cell), TENSOR(const int, order), TENSOR(const real, weights),
                          TENSOR(const real, x), TENSOR(const real, input_weights),
                          TENSOR(const real, bias)) {
    const forward_state s = FORWARD_STATE;
    patch mine = my_patch(args.plan);
    const bool has_whole_rows = args.plan.patch_columns >= s.units;
    const int segments = has_whole_rows ? 1 : 4, products = PRESENT(x) ? 2 : 1;
    const long width = has_whole_rows ? 4 * s.units : s.units,
               end = has_whole_rows ? width : mine.column_end;
    const long segment_size = blocks_of(width, PANEL) * PANEL * s.units;
    for (long t = args.extent.first_step; t < args.extent.end_step; t++) {
        for (long row = mine.row; row < mine.row_end; row += TILE_ROWS) {
            const int rows = (int)smaller(TILE_ROWS, mine.row_end - row);
            const long at = (t * s.batch + row) * s.units;
            global const real *x = DATA(x) + (t * s.batch + row) * args.inputs;
            for (int segment = 0; segment < segments; segment++) {
                for (long j = mine.column; j < end; j += PANEL) {
                    global real *gates = s.gates + 4 * at + segment * width + j;
                    // This prefetches what the cells will read and write, and the next rows of x.
                    const long unit = (has_whole_rows ? j / 4 : j) + LINE - 1;
                    prefetch_rows(gates + LINE - 1, 4 * s.units);
                    prefetch_rows(gates + PANEL - 1, 4 * s.units);
                    prefetch_rows(s.cell + at + s.batch * s.units + unit, s.units);
                    prefetch_rows(s.hidden + at + s.batch * s.units + unit, s.units);
                    if (products == 2)
                        prefetch_rows(x + s.batch * args.inputs + unit, args.inputs);
                    tile terms[2];
                    NO_UNROLL
                    for (int p = 0; p < products; p++) {
                        const long depth = p ? args.inputs : s.units;
                        global const real *panels =
                            p ? DATA(input_weights) : DATA(weights) + segment * segment_size;
                        tile_matmul(&terms[p], p ? x : s.hidden + at, rows, panels + j * depth,
                                    depth, width - j);
                    }
                    store_terms(gates, 4 * s.units, rows, width - j, terms, products == 1,
                                PRESENT(bias), DATA(bias) + j);
                }
            }
            for (int i = 0; i < rows; i++)
                for (long unit = mine.column; unit < mine.column_end; unit += SB_LANES)
                    cell_forward(&s, t, row + i, unit, V_MINUS_ZERO, V_MINUS_ZERO, V_MINUS_ZERO,
                                 V_MINUS_ZERO);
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
