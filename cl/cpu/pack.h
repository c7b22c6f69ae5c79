// Packs an operand of a matmul into the order in which tiles read it: x[batch, k, n] goes to
// panels[batch, panel, k, PACK_WIDTH], with zeros past n. The variant's PACK_WIDTH is the width of
// a panel of B, or the rows of a tile of A. The grid is [batch * panels, k].
#include "transpose.h"

KERNEL pack_panels(pack_args args, TENSOR(real, panels), TENSOR(const x_element, x)) {
    patch mine = my_patch(args.plan);
    long per_matrix = blocks_of(args.n, PACK_WIDTH);
    long k_step = args.strides.row, n_step = args.strides.column;
    FOR_EACH_ROW (panel, mine) {
        index_pair at = split_index(panel, per_matrix);
        long first = at.inner * PACK_WIDTH, count = smaller(PACK_WIDTH, args.n - first);
        global const x_element *from = DATA(x) + at.outer * args.strides.batch + first * n_step;
        global real *to = DATA(panels) + panel * args.plan.columns * PACK_WIDTH;
        long k = mine.column;
#if PACK_WIDTH == PANEL
        // These two loops move whole vectors, where x is dense along n or along k.
        for (; n_step == 1 && k < mine.column_end; k++) {
            UNROLL
            for (int j = 0; j < PANEL; j += SB_LANES)
                v_store(to + k * PANEL + j,
                        load_padded(from + k * k_step + j, (int)count - j, V(0.0f)));
        }
        for (; count == PANEL && k_step == 1 && k + SB_LANES <= mine.column_end; k += SB_LANES) {
            NO_UNROLL
            for (int j = 0; j < PANEL; j += SB_LANES)
                transpose_square(to + k * PANEL + j, PANEL, from + j * n_step + k, n_step);
        }
#else
        NO_UNROLL
        for (; count == PACK_WIDTH && k < mine.column_end; k++) {
            UNROLL
            for (int j = 0; j < PACK_WIDTH; j++)
                to[k * PACK_WIDTH + j] = load_one(from + k * k_step + j * n_step);
        }
#endif
        // This loop takes an edge, or strides that suit no vector.
        NO_UNROLL
        for (; k < mine.column_end; k++) {
            NO_UNROLL
            for (long j = 0; j < PACK_WIDTH; j++)
                to[k * PACK_WIDTH + j] =
                    j < count ? load_one(from + k * k_step + j * n_step) : REAL(0.0f);
        }
    }
}
