// Copies 32-bit elements of any type with their bits, and converts between float32 and the 16-bit
// floats. Both are MAP functions (lib/map.h), so a call takes one span of each operand.
//
// Two more kernels copy where y[..., rows, columns] is dense along its columns and the source a is
// dense along its rows. They move squares, so that both loads and stores run along memory.
#include "../lib/map.h"

MAP map_copy(span y, span x) {
    put_bits(y, get(x));
}

MAP map_convert(span y, span x) {
    put(y, get(x));
}

#if SB_LANES > 1
#include "../cpu/transpose.h"

// A work-item transposes squares of SB_LANES by SB_LANES elements in its registers. A row of the
// grid stands for SB_LANES rows.
KERNEL copy_transposed(map_args args, TENSOR(real, y), TENSOR(const real, a)) {
    patch mine = my_patch(args.plan);
    map_axes in_squares = args.sizes;
    in_squares.row = blocks_of(args.sizes.row, SB_LANES);
    const long to_pitch = args.strides[0].row, from_pitch = args.strides[1].column;
    FOR_EACH_ROW (i, mine) {
        map_axes at = row_indices(i, in_squares);
        at.row *= SB_LANES;
        long rows = smaller(args.sizes.row - at.row, SB_LANES);
        FOR_EACH_SPAN (j, mine) {
            global real *to = DATA(y) + element_offset(args.strides[0], at, j);
            global const real *from = DATA(a) + element_offset(args.strides[1], at, j);
            long columns = args.sizes.column - j;
            if (rows == SB_LANES && columns >= SB_LANES) {
                transpose_square(to, to_pitch, from, from_pitch);
                continue;
            }
            vreal square[SB_LANES];
            UNROLL
            for (int line = 0; line < SB_LANES; line++)
                square[line] = load_span(from + smaller(line, columns - 1) * from_pitch, rows);
            transpose_vectors(square);
            UNROLL
            for (int line = 0; line < SB_LANES; line++)
                if (line < rows)
                    store_span(to + line * to_pitch, columns, square[line]);
        }
    }
}

#elif SB_GPU

// A group transposes one square of GPU_SQUARE by GPU_SQUARE elements in local memory, where a
// padding column avoids bank conflicts. The grid counts squares.
KERNEL copy_squares(map_args args, TENSOR(real, y), TENSOR(const real, a)) {
    local real square[GPU_SQUARE][GPU_SQUARE + 1];
    map_axes in_squares = args.sizes;
    in_squares.row = blocks_of(args.sizes.row, GPU_SQUARE);
    index_pair group = split_index(group_index(args.plan), args.plan.columns);
    map_axes at = row_indices(group.outer, in_squares);
    at.row *= GPU_SQUARE;
    long column = group.inner * GPU_SQUARE;
    int rows = (int)smaller(args.sizes.row - at.row, GPU_SQUARE),
        columns = (int)smaller(args.sizes.column - column, GPU_SQUARE);
    global const real *from = DATA(a) + element_offset(args.strides[1], at, column);
    global real *to = DATA(y) + element_offset(args.strides[0], at, column);
    for (uint i = index_in_group(); i < GPU_SQUARE * GPU_SQUARE; i += GROUP_SIZE)
        if (i % GPU_SQUARE < rows && i / GPU_SQUARE < columns)
            square[i % GPU_SQUARE][i / GPU_SQUARE] =
                from[i / GPU_SQUARE * args.strides[1].column + i % GPU_SQUARE];
    group_barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = index_in_group(); i < GPU_SQUARE * GPU_SQUARE; i += GROUP_SIZE)
        if (i / GPU_SQUARE < rows && i % GPU_SQUARE < columns)
            to[i / GPU_SQUARE * args.strides[0].row + i % GPU_SQUARE] =
                square[i / GPU_SQUARE][i % GPU_SQUARE];
}
#endif
