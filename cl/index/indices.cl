// Checks of int32 indices, tables of them, and choices by them. Most of these kernels move the
// integers through vectors of `real`, which keeps their bits.
#include "../args/indices.h"
#include "../lib/fault.h"
#include "../lib/map.h"

// The grid is [1, n]. Each work-item reports its first bad index.
KERNEL check_indices(check_indices_args args, TENSOR(int, fault), TENSOR(const int, indices)) {
    patch mine = my_patch(args.plan);
    for (long i = mine.column; i < mine.column_end; i++) {
        int index = DATA(indices)[i];
        if (((index >= 0) & (index < args.bounds.limit)) || index == args.bounds.ignore)
            continue;
        report_fault(DATA(fault), args.op, FAULT_INDEX, index, args.bounds.limit, i);
        break;
    }
}

// The grid is [outer * middle, inner].
KERNEL count_offsets(offsets_args args, TENSOR(real, y)) {
    patch mine = my_patch(args.plan);
    FOR_EACH_ROW (i, mine) {
        index_pair at = split_index(i, args.middle);
        uint first =
            (uint)at.outer * args.outer_step + (uint)at.inner * args.middle_step + args.start;
        FOR_EACH_SPAN (j, mine)
            store_span(DATA(y) + i * args.plan.columns + j, args.plan.columns - j,
                       v_from_bits(v_unsigned(LANE_INDEX + (int)j) * args.inner_step + first));
    }
}

MAP map_where(span y, span x, span left, span right, where_scalars s) {
    vi32 a = v_signed(v_bits(get(left))), b = v_signed(v_bits(get(right)));
    put_bits(y, v_select(s.test & WHERE_GREATER ? a > b : a == b, get(x),
                         s.test & WHERE_KEEP ? get(y) : V(0.0f)));
}

MAP map_add_indices(span y, span a, span b) {
    put_bits(y, v_from_bits(v_bits(get(a)) + v_bits(get(b))));
}
