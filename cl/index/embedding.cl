// Gather and scatter-add between dense table[limit, width] and rows[n, width], by int32 indices[n].
// A table row must take its terms in the order of their positions, so the scatter-add has a kernel
// for each schedule, and uses no atomics.
#include "../args/embedding.h"
#include "../lib/fault.h"
#include "../lib/grid.h"

INLINE bool selects_a_row(int index, index_bounds bounds) {
    return (index >= 0) & (index < bounds.limit) & (index != bounds.ignore);
}

// The grid is [n, width].
KERNEL gather_rows(gather_args args, TENSOR(real, rows), TENSOR(const real, table),
                   TENSOR(const int, indices)) {
    patch mine = my_patch(args.plan);
    long width = args.plan.columns;
    FOR_EACH_ROW (i, mine) {
        int index = DATA(indices)[i];
        FOR_EACH_SPAN (j, mine)
            store_span(DATA(rows) + i * width + j, width - j,
                       selects_a_row(index, args.bounds)
                           ? load_span(DATA(table) + index * width + j, width - j)
                           : V(0.0f));
    }
}

#define ROWS_AHEAD 16

// The grid is [n, width].
KERNEL gather_addressed_rows(addressed_rows_args args, TENSOR(real, rows), TENSOR(const real, x),
                             TENSOR(const long, addresses)) {
    patch mine = my_patch(args.plan);
    long width = args.plan.columns;
    FOR_EACH_ROW (i, mine) {
        const long address = DATA(addresses)[i];
        FOR_EACH_SPAN (j, mine) {
            PREFETCH(DATA(x) + DATA(addresses)[smaller(i + ROWS_AHEAD, mine.row_end - 1)] + j);
            store_span(DATA(rows) + i * width + j, width - j,
                       address < 0 ? V(0.0f) : load_span(DATA(x) + address + j, width - j));
        }
    }
}

// The grid is [n, width], and indices is [n, indices_per_row].
KERNEL add_gathered_rows(gather_args args, TENSOR(real, rows), TENSOR(const real, table),
                         TENSOR(const int, indices)) {
    patch mine = my_patch(args.plan);
    long width = args.plan.columns;
    FOR_EACH_ROW (i, mine) {
        FOR_EACH_SPAN (j, mine) {
            vreal total = V(0.0f);
            IN_ORDER
            for (long at = i * args.indices_per_row; at < (i + 1) * args.indices_per_row; at++) {
                int index = DATA(indices)[at];
                if (selects_a_row(index, args.bounds))
                    total = v_add(total, load_span(DATA(table) + index * width + j, width - j));
            }
            store_result(DATA(rows) + i * width + j, width - j, total);
        }
    }
}

INLINE long source_row(long position, scatter_source source) {
    uint at = (uint)position + source.first_position;
    return source.repeat == 1 ? at : at / source.repeat;
}

#if SB_GPU

// The grid is [n, width]. The indices are in stable order, and the item at the head of a run of
// equal keys adds the whole run.
KERNEL add_sorted_runs(scatter_args args, TENSOR(real, table), TENSOR(const real, rows),
                       TENSOR(const int, indices), TENSOR(const int, positions)) {
    patch mine = my_patch(args.plan);
    if (mine.row >= mine.row_end)
        return;
    global const int *keys = DATA(indices), *positions = DATA(positions);
    long width = args.plan.columns, i = mine.row;
    int index = keys[i];
    if (!selects_a_row(index, args.bounds) || (i > 0 && keys[i - 1] == index))
        return;
    global const real *column = DATA(rows) + mine.column;
    global real *destination = DATA(table) + index * width + mine.column;
    real total = *destination;
    // Eight loads in flight hide the latency that a long run would otherwise pay for each.
    IN_ORDER
    for (; i + 8 <= args.plan.rows && keys[i + 7] == index; i += 8) {
        real terms[8];
        UNROLL
        for (int k = 0; k < 8; k++)
            terms[k] = column[source_row(positions[i + k], args.source) * width];
        UNROLL
        for (int k = 0; k < 8; k++)
            total = v_add(total, terms[k]);
    }
    IN_ORDER
    for (; i < args.plan.rows && keys[i] == index; i++)
        total = v_add(total, column[source_row(positions[i], args.source) * width]);
    *destination = v_canonical(total);
}

#else

#define CLAIM_BATCH 1024

// Each work-item owns a strip of columns in the table rows that hash to it. It scans all indices,
// groups its own without a branch, and adds them in order.
KERNEL add_owned_rows(scatter_args args, TENSOR(real, table), TENSOR(const real, rows),
                      TENSOR(const int, indices)) {
    long n = args.count, width = args.width;
    index_pair item = split_index(item_index(args.plan), args.owners);
    uint owners = (uint)args.owners, me = (uint)item.inner;
    long first = item.outer * args.strip_width, end = smaller(first + args.strip_width, width);
    for (long start = 0; start < n; start += CLAIM_BATCH) {
        int claimed[CLAIM_BATCH], count = 0;
        for (int i = 0; i < (int)smaller(CLAIM_BATCH, n - start); i++) {
            int index = DATA(indices)[start + i];
            claimed[count] = i;
            count += selects_a_row(index, args.bounds) &
                     (((((uint)index * 0x9e3779b9U) >> 16) * owners) >> 16 == me);
        }
        for (int i = 0; i < count; i++) {
            global const real *from =
                DATA(rows) + source_row(start + claimed[i], args.source) * width;
            global real *to = DATA(table) + DATA(indices)[start + claimed[i]] * width;
            // The rows of a later claim are prefetched while this one is added.
            long later = start + claimed[i + 12 < count ? i + 12 : i], j = first;
            global const real *later_from = DATA(rows) + source_row(later, args.source) * width,
                              *later_to = DATA(table) + DATA(indices)[later] * width;
            for (; j + SB_LANES <= end; j += SB_LANES) {
                PREFETCH(later_from + j);
                PREFETCH(later_to + j);
                store_result(to + j, SB_LANES, v_add(v_load(to + j), v_load(from + j)));
            }
            if (j < end)
                store_result(to + j, end - j,
                             v_add(load_span(to + j, end - j), load_span(from + j, end - j)));
        }
    }
}

#endif
