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
//   slot_indices(row, k)            where in the row each lane of a slot is
//   COLUMN_VALUES(p, row, k)       p at those places, for a tensor [n]
//   add_part, add_products         add a held part to a row_sum, in the pairwise order
//   ADD_STREAMED(sum, row, term)   a CPU's quicker way for most of a row that is only summed
//   part_top, team_top             the largest of each lane in a part, and of those in the row
//
// A statistic of the row is a vreal, which has it in each lane that holds that row:
//   row_numbers(row), ROW_VALUES(p, row), store_row_values(p, row, x)   for a tensor [rows]
//   OUTER_VALUES(p, row)                                                for one [outer]; inner is 1
//
// See sb_launch_rows.
#ifndef SB_CL_ROWS_H
#define SB_CL_ROWS_H

#include "../args/rows.h"
#include "bit_range.h"
#include "memory.h"

// Where one row lies.
typedef struct {
    long outer;
    long first; // in its tensor
    int start;  // of its chunk, along n, for a kernel that gives places
    int n;
} row_place;

INLINE row_place place_of_row(long number, launch_plan plan, row_shape shape) {
    index_pair at = split_index(number, shape.chunks * shape.inner);
    long start = shape.inner == 1 ? at.inner * plan.columns : 0;
    row_place place = {
        at.outer, (at.outer * shape.n + start) * shape.inner + (shape.inner == 1 ? 0 : at.inner),
        (int)start, (int)smaller(plan.columns, shape.n - start)};
    return place;
}

#if SB_GPU
#include "../gpu/rows.h"
#else
#include "../cpu/rows.h"
#endif

// It turns at least once: PoCL 7.1 miscompiles a loop with barriers that may not.
#define FOR_EACH_PART(row)                                                                         \
    for (bool more = ((row).done = 0, true); more;                                                 \
         more = is_long(row) && ((row).done += part_capacity(row)) < (row).at.n)

#define add_part(sum, row, h) add_terms(&(sum), row, &(h), &(h), false)
#define add_products(sum, row, a, b) add_terms(&(sum), row, &(a), &(b), true)

// The orders (see v_order) of the largest elements, if they are above `top`.
INLINE vi32 part_top(row_cursor row, const held *h, vi32 top, int flip) {
#if SB_GPU
    FOR_EACH_SLOT (k, row)
        top = v_larger(top, is_inside(row, k) ? v_order(h->slot[k], flip) : ORDER_NONE);
    return top;
#else
    if (slot_count(row) == 0)
        return top;
    // Lanes past the end repeat the part's first element.
    const int last = slot_count(row) - 1;
    const vreal rest = IS_ALONG ? (vreal)(first_lane(h->slot[0])) : h->slot[0];
    bit_range range = range_of(v_select(is_inside(row, last), h->slot[last], rest));
    _Pragma("unroll 2") for (int k = 0; k < last; k++) range = range_with(range, h->slot[k]);
    return v_larger(top, v_order(range_extreme(range, flip), flip));
#endif
}

// Shortens the row, where the rest is skipped.
#define LIMIT_ROW(row) ((row).at.n = SKIPS ? (int)smaller((row).at.n, args.needed) : (row).at.n)

#endif
