// Moves 32-bit elements of any type, keeping their bits.
#include "lib/map.h"

MAP(map_copy, put_bits(y, get(a)))
MAP(map_fill, put_bits(y, SCALAR(0)))

#if SB_LANES > 1
#include "cpu/transpose.h"

// A copy where y is dense along the last dimension and a along the one before, and both have at
// least SB_LANES elements. A row of the grid is SB_LANES rows. Squares at the edges overlap their
// neighbours, which the same work-item writes.
KERNEL copy_transposed(long4 grid, long4 sizes, MAP_OPERAND(y), MAP_OPERAND(a)) {
    patch mine = my_patch(grid);
    FOR_EACH_ROW (i, mine) {
        long4 at = row_indices(i, (long2)(sizes.s0, sizes.s1 / SB_LANES));
        long end = (at.s2 + 2) * SB_LANES > sizes.s1 ? sizes.s1 : (at.s2 + 1) * SB_LANES;
        for (long row = at.s2 * SB_LANES; row < end; row += SB_LANES) {
            at.s2 = smaller(row, end - SB_LANES);
            long last = mine.column_end == grid.s1 ? sizes.s2 : mine.column_end;
            for (long j = mine.column; j < last; j += SB_LANES) {
                long column = smaller(j, last - SB_LANES);
                transpose_square(DATA(y) + element_offset(y_strides, at, column), y_strides.s2,
                                 DATA(a) + element_offset(a_strides, at, column), a_strides.s3);
            }
        }
    }
}
#endif
