// Matrix products of strided operands.
#include "lib/product.h"

#if SB_GPU
#include "gpu/matmul.h"
#else
#include "cpu/matmul.h"
#include "cpu/pack.h"
#include "cpu/vector_product.h"
#endif

// Adds the slices of k in order. The grid is [batch * m, n]. sums is [slices, batch * m, n]; carry,
// if present, holds the total of earlier slices.
KERNEL fold_slices(long4 grid, long m, long slices, TENSOR(const real, sums),
                   TENSOR(const real, carry), FINISH_ARGUMENTS) {
    patch mine = my_patch(grid);
    FOR_EACH_ROW (i, mine) {
        index_pair row = split_index(i, m);
        const finish f = FINISH(row.outer, 0);
        FOR_EACH_SPAN (j, mine) {
            long at = i * grid.s1 + j, count = grid.s1 - j;
            vreal t = PRESENT(carry) ? load_span(DATA(carry) + at, count) : V(0.0f);
            IN_ORDER
            for (long slice = 0; slice < slices; slice++)
                t = v_add(t, load_span(DATA(sums) + slice * grid.s0 * grid.s1 + at, count));
            finish_span(&f, row.inner, j, count, t);
        }
    }
}
