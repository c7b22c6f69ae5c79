// Kernels over the dense rows of a ragged batch.
#include "../args/segments.h"
#include "../lib/columns.h"
#include "../lib/grid.h"

// A pass folds up to COLUMN_CHUNK rows of x that lie `gap` apart: into the first one's row of
// `partial`, or into the segment's row of y when that is all there is. The grid is [rows, width].
typedef struct {
    int rows; // 0 if the row heads no run
    bool last;
    long to;
} run;

INLINE run run_at(long row, long gap, int owner, int place, int size) {
    bool heads = (place & (gap * COLUMN_CHUNK - 1)) == 0 && (gap == 1 || size > gap),
         last = size <= gap * COLUMN_CHUNK;
    run r = {heads ? (int)smaller(blocks_of(size - place, gap), COLUMN_CHUNK) : 0, last,
             last ? owner : row};
    return r;
}

#define RUN_AT(i) run_at(i, gap, DATA(owners)[i], DATA(places)[i], DATA(lengths)[DATA(owners)[i]])

KERNEL fold_segment_sums(fold_segments_args args, TENSOR(real, y), TENSOR(real, partial),
                         TENSOR(const real, x), TENSOR(const int, lengths),
                         TENSOR(const int, owners), TENSOR(const int, places)) {
    patch mine = my_patch(args.plan);
    long width = args.plan.columns, gap = args.gap;
    FOR_EACH_ROW (i, mine) {
        run r = RUN_AT(i);
        if (r.rows == 0)
            continue;
        FOR_EACH_SPAN (j, mine) {
            global const real *x = DATA(x) + i * width + j;
            vreal terms[COLUMN_CHUNK];
            UNROLL
            for (int k = 0; k < COLUMN_CHUNK; k++)
                terms[k] = k < r.rows ? load_span(x + k * gap * width, width - j) : V_MINUS_ZERO;
            vreal sum = column_sum(terms);
            store_result((r.last ? DATA(y) : DATA(partial)) + r.to * width + j, width - j, sum);
        }
    }
}

KERNEL fold_segment_maxima(fold_segments_args args, TENSOR(real, y), TENSOR(real, found),
                           TENSOR(real, partial), TENSOR(real, partial_found),
                           TENSOR(const x_element, x), TENSOR(const int, lengths),
                           TENSOR(const int, owners), TENSOR(const int, places)) {
    patch mine = my_patch(args.plan);
    long width = args.plan.columns, gap = args.gap;
    FOR_EACH_ROW (i, mine) {
        run r = RUN_AT(i);
        if (r.rows == 0)
            continue;
        FOR_EACH_SPAN (j, mine) {
            long at = i * width + j, to = r.to * width + j;
            column_extreme best =
                column_chunk_extreme(DATA(x) + at, DATA(partial_found) + at, gap > 1,
                                     DATA(places)[i], gap * width, r.rows, width - j, 0);
            store_span((r.last ? DATA(y) : DATA(partial)) + to, width - j, best.value);
            store_span((r.last ? DATA(found) : DATA(partial_found)) + to, width - j, best.index);
        }
    }
}

// The grid is [rows, slots]. Each gets its row's neighbour, or -1 beyond the segment; or, for the
// backward pass, the neighbour's slot that holds this row.
KERNEL find_neighbours(neighbours_args args, TENSOR(int, sources), TENSOR(const int, lengths),
                       TENSOR(const int, owners), TENSOR(const int, places)) {
    patch mine = my_patch(args.plan);
    int slots = (int)args.plan.columns;
    FOR_EACH_ROW (i, mine) {
        global int *sources = DATA(sources) + i * slots;
        uint size = DATA(lengths)[DATA(owners)[i]];
        for (int slot = (int)mine.column; slot < (int)mine.column_end; slot++) {
            uint shift = slot - (slots >> 1), row = (uint)i + shift;
            uint source = args.backward ? row * slots + slots - 1 - slot : row;
            sources[slot] = DATA(places)[i] + shift >= size ? -1 : source;
        }
    }
}
