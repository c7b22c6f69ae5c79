// One pass of a float32 sum along the rows of a large x[outer, n] that is not dense, on a CPU. The
// variant's FIXED_STRIDES is the stride along a row. The grid is [outer * chunks, 1], and a chunk
// has CHUNK_LENGTH terms.
#include "../args/reduce.h"
#include "../cpu/runs.h"
#include "../lib/grid.h"

KERNEL sum_strided_rows(reduce_args args, TENSOR(y_element, y), TENSOR(const x_element, x)) {
    const patch mine = my_patch(args.plan);
    FOR_EACH_ROW (i, mine) {
        const index_pair at = split_index(i, args.shape.chunks);
        const long start = at.inner * CHUNK_LENGTH;
        const int length = (int)smaller(args.shape.n - start, CHUNK_LENGTH);
        global const x_element *x = DATA(x) + at.outer * args.row_stride + start * FIXED_STRIDES;
        run_sum sum[1];
        begin_runs(sum, 1);
#define TERM(which, k, left) load_strided_span(x + (k)*FIXED_STRIDES, FIXED_STRIDES, left)
        ADD_RUN(sum, 1, length, TERM)
        store_result(DATA(y) + i, 1, end_runs(sum));
    }
}
