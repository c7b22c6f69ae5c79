// The GPU schedule of lstm.cl. A launch is one step, and a group takes one square tile: of [B, 4 *
// H] going forward, and of [B, H] going backward. The variant is that of tile.h, with an ITEM_EDGE
// of 4.
#include "tile.h"

#define TILE_EDGE A_LINES // the tile is square

INLINE strip lines_of(global const real *first, long line, long step, long count, bool along_k) {
    strip x = {.first = ELEMENTS(first),
               .line = (int)line,
               .step = (int)step,
               .count = (int)smaller(count, TILE_EDGE),
               .along_k = along_k,
               .lines = 0,
               .steps = 0};
    return x;
}

// The items leave their tiles in local memory, so that neighbours can take neighbouring units, in a
// loop that has the cell's code once.
#define EXCHANGED_ROWS (TILE_EDGE / 2)
INLINE void exchange_half(local real4 *stage, const tile *r, int part) {
    group_barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL
    for (int i = 0; i < 2; i++) {
        vec4 mine;
        UNROLL
        for (int j = 0; j < 4; j++)
            mine.part[j] = part ? r->part[2 + i][j] : r->part[i][j];
        STORE_VECTOR(local, real, 4,
                     &stage[(2 * my_group_row() + i) * GROUP_COLUMNS + my_group_column()],
                     vector_of(mine));
    }
    group_barrier(CLK_LOCAL_MEM_FENCE);
}

// Returns the row of the tile that lies in that row of the exchange.
INLINE int exchanged_row(uint row, int part) {
    return row / 2 * 4 + row % 2 + 2 * part;
}

// weights [H, 4, H] has the four gates of a unit together, so they meet in one vec4.
KERNEL lstm_forward_step(lstm_args args, TENSOR(real, gates), TENSOR(real, hidden),
                         TENSOR(real, cell), TENSOR(const int, order),
                         TENSOR(const real, weights)) {
    local real4 stage[STAGE_VEC4S];
    const forward_state s = FORWARD_STATE;
    long t = args.extent.first_step;
    long across = blocks_of(4 * s.units, TILE_EDGE);
    index_pair group = split_index(group_index(args.plan), across);
    long row = group.outer * TILE_EDGE, column = group.inner * TILE_EDGE;
    strip a = lines_of(s.hidden + (t * s.batch + row) * s.units, s.units, 1, s.batch - row, true);
    strip b = lines_of(DATA(weights) + column * s.units, s.units, 1, 4 * s.units - column, true);
    tile r = tile_matmul(stage, a, b, (int)s.units);
    UNROLL
    for (int part = 0; part < 2; part++) {
        exchange_half(stage, &r, part);
        NO_UNROLL
        for (uint at = index_in_group(); at < EXCHANGED_ROWS * GROUP_COLUMNS; at += GROUP_SIZE) {
            long my_row = row + exchanged_row(at / GROUP_COLUMNS, part),
                 unit = column / 4 + at % GROUP_COLUMNS;
            if (my_row < s.batch && unit < s.units) {
                real4 sums = stage[at];
                cell_forward(&s, t, my_row, unit, sums.s0, sums.s1, sums.s2, sums.s3);
                cell_output(&s, t, my_row, unit);
            }
        }
    }
}

// weights is [4 * H, H].
KERNEL lstm_backward_step(lstm_backward_args args, TENSOR(real, d_gates), TENSOR(real, d_cell),
                          TENSOR(const real, d_hidden), TENSOR(const real, d_last),
                          TENSOR(const real, gates), TENSOR(const real, cell),
                          TENSOR(const int, order), TENSOR(const real, weights)) {
    local real4 stage[STAGE_VEC4S];
    const backward_state s = BACKWARD_STATE;
    long t = args.extent.first_step;
    long across = blocks_of(s.units, TILE_EDGE), depth = 4 * s.units;
    index_pair group = split_index(group_index(args.plan), across);
    long row = group.outer * TILE_EDGE, column = group.inner * TILE_EDGE;
    strip a =
        lines_of(s.d_gates + ((t + 1) * s.batch + row) * depth, depth, 1, s.batch - row, true);
    strip b = lines_of(DATA(weights) + column, 1, s.units, s.units - column, false);
    tile r = tile_matmul(stage, a, b, t == s.steps - 1 ? 0 : (int)depth);
    // Unrolled, this spills on sm_90.
    NO_UNROLL
    for (int part = 0; part < 2; part++) {
        exchange_half(stage, &r, part);
        NO_UNROLL
        for (uint at = index_in_group(); at < EXCHANGED_ROWS * TILE_EDGE; at += GROUP_SIZE) {
            long my_row = row + exchanged_row(at / TILE_EDGE, part), unit = column + at % TILE_EDGE;
            if (my_row < s.batch && unit < s.units)
                cell_backward(&s, t, my_row, unit, ((local real *)stage)[at]);
        }
    }
}
