// Matrix multiplication of strided operands: C[batch, m, n] from A[batch, m, k] and B[batch, k, n].
// A variant's parameters choose the header with its kernel, and that header describes the layout.
// The parameter INDIRECT makes a kernel read A through tables of offsets, for convolution.
#include "matmul.h"

#if defined(ITEM_EDGE)
#include "../gpu/matmul.h"
#elif defined(TILE_ROWS)
#include "../cpu/matmul.h"
#elif defined(LANE_COLUMNS)
#include "matmul_lanes.h"
#elif SB_GPU
#include "../gpu/matmul_dots.h"
#else
#include "../cpu/matmul_vector.h"
#include "../cpu/pack.h"
#endif

// A small C with a long k leaves a GPU few work-items, so each loads many slices at once.
#define SLICES_IN_FLIGHT 16

// Adds the slices, which lie `step` apart, to the total in their order.
INLINE vreal add_slices(vreal total, global const real *first, long step, long slices, long count) {
    long slice = 0;
#if SB_GPU && SB_KIND != KIND_SOFT
    IN_ORDER
    for (; slice + SLICES_IN_FLIGHT <= slices; slice += SLICES_IN_FLIGHT) {
        real terms[SLICES_IN_FLIGHT];
        UNROLL
        for (int i = 0; i < SLICES_IN_FLIGHT; i++)
            terms[i] = first[(slice + i) * step];
        UNROLL
        for (int i = 0; i < SLICES_IN_FLIGHT; i++)
            total = v_add(total, terms[i]);
    }
#endif
    IN_ORDER
    for (; slice < slices; slice++)
        total = v_add(total, load_span(first + slice * step, count));
    return total;
}

// Adds the sums of the slices of k in order, and applies the epilogue. The grid is [batch * m, n].
KERNEL matmul_slices(matmul_slices_args args, TENSOR(c_element, c),
                     TENSOR(const bias_element, bias), TENSOR(const real, sums),
                     TENSOR(const real, carry), TENSOR(const int, c_lines),
                     TENSOR(const real, bound)) {
    patch mine = my_patch(args.plan);
    long n = args.plan.columns, rows = args.m, slices = args.slices;
    if (SKIPS) {
        rows = args.needed.m;
        mine.column_end = smaller(mine.column_end, args.needed.n);
        slices = smaller(slices, args.needed.k);
    }
    FOR_EACH_ROW (i, mine) {
        index_pair row = split_index(i, args.m);
        if (row.inner >= rows)
            continue;
        const epilogue e = EPILOGUE(row.outer, 0);
        const long c_row = !SB_GPU && PRESENT(c_lines) ? DATA(c_lines)[row.inner] : row.inner;
        FOR_EACH_SPAN (j, mine) {
            long at = i * n + j, count = n - j;
            vreal t = PRESENT(carry) ? load_span(DATA(carry) + at, count) : V(0.0f);
            t = add_slices(t, DATA(sums) + at, args.plan.rows * n, slices, count);
            finish_span(&e, c_row, SB_GPU && PRESENT(c_lines) ? DATA(c_lines)[j] : j, count, t);
        }
    }
}
