// Kernels over a ragged batch x[rows, width], which is dense. Three tables give each segment's
// length, each row's segment, and each row's position in its segment.
#include "../args/segments.h"
#include "../lib/columns.h"
#include "../lib/grid.h"

// A pass reduces runs of up to COLUMN_CHUNK rows of x that lie `spacing` apart. A run goes to its
// first row in `partial`, or to its segment's row of y if it is the whole segment. The grid is
// [rows, width], and only the first row of a run has work.
typedef struct {
    int rows; // 0 if the row heads no run
    bool last;
    long to;
} run;

INLINE run run_at(long row, long spacing, int segment, int position, int size) {
    bool heads = (position & (spacing * COLUMN_CHUNK - 1)) == 0 && (spacing == 1 || size > spacing),
         last = size <= spacing * COLUMN_CHUNK;
    run r = {.rows = heads ? (int)smaller(blocks_of(size - position, spacing), COLUMN_CHUNK) : 0,
             .last = last,
             .to = last ? segment : row};
    return r;
}

#define RUN_AT(i)                                                                                  \
    run_at(i, spacing, DATA(segment_ids)[i], DATA(positions)[i],                                   \
           DATA(lengths)[DATA(segment_ids)[i]])

KERNEL reduce_segment_sums(reduce_segments_args args, TENSOR(real, y), TENSOR(real, partial),
                           TENSOR(const real, x), TENSOR(const int, lengths),
                           TENSOR(const int, segment_ids), TENSOR(const int, positions)) {
    patch mine = my_patch(args.plan);
    long width = args.plan.columns, spacing = args.spacing;
    FOR_EACH_ROW (i, mine) {
        run r = RUN_AT(i);
        if (r.rows == 0)
            continue;
        FOR_EACH_SPAN (j, mine) {
            global const real *x = DATA(x) + i * width + j;
            vreal terms[COLUMN_CHUNK];
            UNROLL
            for (int k = 0; k < COLUMN_CHUNK; k++)
                terms[k] =
                    k < r.rows ? load_span(x + k * spacing * width, width - j) : V_MINUS_ZERO;
            vreal sum = column_sum(terms);
            store_result((r.last ? DATA(y) : DATA(partial)) + r.to * width + j, width - j, sum);
        }
    }
}

KERNEL reduce_segment_maxima(reduce_segments_args args, TENSOR(real, y), TENSOR(real, indices),
                             TENSOR(real, partial), TENSOR(real, partial_indices),
                             TENSOR(const x_element, x), TENSOR(const int, lengths),
                             TENSOR(const int, segment_ids), TENSOR(const int, positions)) {
    patch mine = my_patch(args.plan);
    long width = args.plan.columns, spacing = args.spacing;
    FOR_EACH_ROW (i, mine) {
        run r = RUN_AT(i);
        if (r.rows == 0)
            continue;
        FOR_EACH_SPAN (j, mine) {
            long at = i * width + j, to = r.to * width + j;
            column_extreme best =
                column_chunk_extreme(DATA(x) + at, DATA(partial_indices) + at, spacing > 1,
                                     DATA(positions)[i], spacing * width, r.rows, width - j, 0);
            store_span((r.last ? DATA(y) : DATA(partial)) + to, width - j, best.value);
            store_span((r.last ? DATA(indices) : DATA(partial_indices)) + to, width - j,
                       best.index);
        }
    }
}

// The grid is [rows, slots]. A slot gets the index of its row's neighbour, or -1 beyond the
// segment. In the backward pass it gets the index of the neighbour's slot that holds this row.
KERNEL find_neighbours(neighbours_args args, TENSOR(int, sources), TENSOR(const int, lengths),
                       TENSOR(const int, segment_ids), TENSOR(const int, positions)) {
    patch mine = my_patch(args.plan);
    int slots = (int)args.plan.columns;
    FOR_EACH_ROW (i, mine) {
        global int *sources = DATA(sources) + i * slots;
        uint size = DATA(lengths)[DATA(segment_ids)[i]];
        for (int slot = (int)mine.column; slot < (int)mine.column_end; slot++) {
            uint shift = slot - (slots >> 1), row = (uint)i + shift;
            uint source = args.backward ? row * slots + slots - 1 - slot : row;
            sources[slot] = DATA(positions)[i] + shift >= size ? -1 : source;
        }
    }
}
