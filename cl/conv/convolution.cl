// Puts zeros around the planes of a convolution's operand. The convolution itself is a matmul.
#include "../args/matmul.h"
#include "../lib/grid.h"

INLINE void store_zeros(global real *row, long first, long end) {
    const patch zeros = {.column = first, .column_end = end};
    FOR_EACH_SPAN (j, zeros)
        store_span(row + j, end - j, V(0.0f));
}

// The grid is [batch * channels * height, width].
KERNEL pad_planes(pad_planes_args args, TENSOR(real, y), TENSOR(const x_element, x)) {
    const patch mine = my_patch(args.plan);
    index_pair row = split_index(mine.row, args.height);
    index_pair plane = split_index(row.outer, args.channels);
    const patch inside = {.column = larger(mine.column, args.left),
                          .column_end = smaller(mine.column_end, args.left + args.x_width)};
    FOR_EACH_ROW (i, mine) {
        global real *to = DATA(y) + i * args.plan.columns;
        if (row.inner < args.top || row.inner >= args.top + args.x_height) {
            store_zeros(to, mine.column, mine.column_end);
        } else {
            global const x_element *from = DATA(x) + plane.outer * args.batch_stride +
                                           plane.inner * args.channel_stride +
                                           (row.inner - args.top) * args.row_stride;
            store_zeros(to, mine.column, smaller(mine.column_end, args.left));
            FOR_EACH_SPAN (j, inside)
                store_span(to + j, inside.column_end - j,
                           load_strided_span(from + (j - args.left) * args.column_stride,
                                             args.column_stride, inside.column_end - j));
            store_zeros(to, larger(mine.column, args.left + args.x_width), mine.column_end);
        }
        if (++row.inner < args.height)
            continue;
        row.inner = 0;
        if (++plane.inner == args.channels) {
            plane.inner = 0;
            plane.outer++;
        }
    }
}
