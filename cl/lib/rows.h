// Row kernels are written once against this interface, which gpu/rows.h and cpu/rows.h implement.
// A team of work-items, or one item with vectors, holds a row in private memory: it is read once,
// and written once. A long row goes a part at a time, and each pass over it loads its parts again.
//
//   FOR_EACH_TEAM_ROW (row)        declares the row_cursor. Every item must make every call inside.
//   FOR_EACH_PART (row)            moves it through the parts; is_long(row) if there are several
//   HOLD(h, p, row)                loads the part from the tensor at p into `held h`
//   SET_RESULT(p, h, row, k, x)    stores x, the result of arithmetic, at slot k of the part
//   RELEASE(p, h, row)             follows the last slot: until then results may wait in h
//   FOR_EACH_SLOT (k, row)         goes through h.slot[k]. Slots past the row's end hold anything.
//   slot_indices(row, k)           gives the index in the row of each lane of a slot
//   COLUMN_VALUES(p, row, k)       loads a tensor [n] at those indices
//   add_part, add_products         add a held part to a row_sum, in the pairwise order
//   ADD_STREAMED(sum, row, term)   lets a CPU sum most of a row straight from memory
//   part_max, team_max             find the maximum of each lane in a part, and then of the row
//
// A statistic of the row is a vreal, which has it in each lane that holds that row:
//   row_numbers(row), ROW_VALUES(p, row), store_row_values(p, row, x)   for a tensor [rows]
//   OUTER_VALUES(p, row)                                                for one [outer]; inner is 1
//
// sb_launch_rows chooses the variant, and launches the kernel.
#pragma once

#include "../args/rows.h"
#include "bit_range.h"
#include "memory.h"

// This locates one row, or one chunk of a row.
typedef struct {
    long outer;
    long first; // the offset of its first element
    int start;  // of its chunk, along n, for a kernel that gives indices
    int n;
} row_extent;

INLINE row_extent extent_of_row(long number, launch_plan plan, row_shape shape) {
    index_pair at = split_index(number, shape.chunks * shape.inner);
    long start = shape.inner == 1 ? at.inner * plan.columns : 0;
    row_extent extent = {
        at.outer, (at.outer * shape.n + start) * shape.inner + (shape.inner == 1 ? 0 : at.inner),
        (int)start, (int)smaller(plan.columns, shape.n - start)};
    return extent;
}

#if SB_GPU
#include "../gpu/rows.h"
#else
#include "../cpu/rows.h"
#endif

// The body runs at least once, as PoCL 7.1 miscompiles a loop with barriers that may not.
#define FOR_EACH_PART(row)                                                                         \
    for (bool more = ((row).done = 0, true); more;                                                 \
         more = is_long(row) && ((row).done += part_capacity(row)) < (row).at.n)

#define add_part(sum, row, h) add_terms(&(sum), row, &(h), &(h), false)
#define add_products(sum, row, a, b) add_terms(&(sum), row, &(a), &(b), true)

// Returns the v_order of the largest element in each lane, or `largest` if that is greater.
INLINE vi32 part_max(row_cursor row, const held *h, vi32 largest, int flip) {
#if SB_GPU
    FOR_EACH_SLOT (k, row)
        largest = v_larger(largest, is_inside(row, k) ? v_order(h->slot[k], flip) : ORDER_NONE);
    return largest;
#else
    if (slot_count(row) == 0)
        return largest;
    // Lanes past the end repeat the part's first element.
    const int last = slot_count(row) - 1;
    const vreal rest = IS_ALONG ? (vreal)(first_lane(h->slot[0])) : h->slot[0];
    bit_range range = range_of(v_select(is_inside(row, last), h->slot[last], rest));
    _Pragma("unroll 2") for (int k = 0; k < last; k++) range = range_with(range, h->slot[k]);
    return v_larger(largest, v_order(range_extreme(range, flip), flip));
#endif
}
