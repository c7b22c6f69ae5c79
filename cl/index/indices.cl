// Integer kernels that say where elements come from or go to.
#include "../args/indices.h"
#include "../lib/map.h"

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

INLINE vi32 get_int(span x) {
    return v_signed(v_bits(get(x)));
}
INLINE vu32 get_uint(span x) {
    return v_bits(get(x));
}
INLINE void put_uint(span y, vu32 x) {
    put_bits(y, v_from_bits(x));
}

MAP map_where(span y, span x, span left, span right, where_scalars s) {
    vi32 a = get_int(left), b = get_int(right);
    put_bits(y, v_select(s.test & WHERE_GREATER ? a > b : a == b, get(x),
                         s.test & WHERE_KEEP ? get(y) : V(0.0f)));
}

// Unsigned keys in the order of the floats.
MAP map_sort_key(span key, span x, sort_key_scalars s) {
    put_uint(key, v_unsigned(v_order(get(x), 0)) ^ SIGN_BIT ^ s.flip);
}

MAP map_row_of_position(span row, span position, position_scalars s) {
    put_uint(row, get_uint(position) / s.row_length);
}

MAP map_place_of_position(span place, span position, position_scalars s) {
    put_uint(place, get_uint(position) % s.row_length);
}

// -1 for a place outside the row.
MAP map_join_position(span position, span places, span row_start, position_scalars s) {
    vu32 place = get_uint(places);
    put_uint(position, place < s.row_length ? get_uint(row_start) + place : (vu32)(~0U));
}
