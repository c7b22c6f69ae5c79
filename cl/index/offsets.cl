// Checks offsets, and converts between them and sorted indices. Each row of the grid is one list,
// and a work-item computes single elements of it.
#define SCALAR_PROGRAM
#include "../args/sparse.h"
#include "../lib/fault.h"
#include "../lib/grid.h"
#include "offsets.h"

#define OFFSET_AT(i, j)                                                                            \
    offset_at(offsets_buffer, args.is_int64,                                                       \
              args.offsets + (i)*args.row_stride + (j)*args.column_stride)

INLINE long offset_at(global const uchar *buffer, int is_int64, long index) {
    return is_int64 ? ((global const long *)buffer)[index] : ((global const int *)buffer)[index];
}

// Copies the offsets as dense int32, within 0 and the limit. It reports one that lies outside, or
// above the next.
KERNEL check_offsets(check_offsets_args args, TENSOR(int, checked), TENSOR(const uchar, offsets),
                     TENSOR(int, fault)) {
    const patch mine = my_patch(args.plan);
    const long count = args.plan.columns;
    FOR_EACH_ROW (i, mine) {
        FOR_EACH_SPAN (j, mine) {
            const ulong offset = OFFSET_AT(i, j), next = OFFSET_AT(i, smaller(j + 1, count - 1));
            const ulong highest = smaller(next, (ulong)args.limit);
            const ulong bound = j + 1 < count ? highest : (ulong)args.limit;
            if (offset > bound)
                report_fault(DATA(fault), args.op, FAULT_INDEX, offset, bound + 1, i * count + j);
            DATA(checked)[i * count + j] = (int)smaller(offset, bound);
        }
    }
}

// Column j counts the elements of its row of `sorted` that are at most first_bound + j.
KERNEL count_sorted(count_sorted_args args, TENSOR(int, counts), TENSOR(const int, sorted)) {
    const patch mine = my_patch(args.plan);
    FOR_EACH_ROW (i, mine) {
        global const int *sorted = DATA(sorted) + i * args.length;
        global int *counts = DATA(counts) + i * args.plan.columns;
        FOR_EACH_SPAN (j, mine)
            counts[j] =
                args.first_count + count_up_to(sorted, (int)args.length, args.first_bound + (int)j);
    }
}
