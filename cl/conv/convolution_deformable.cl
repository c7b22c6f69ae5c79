// The taps of a deformable convolution, as the tables that blend_taps of resampling.cl reads.
#include "../args/resampling.h"
#include "../lib/map.h"
#include "positions.h"

// Computes one of the four pixels around a point. The point lies at the offsets from the int32 row
// and column that a plain convolution would read. Bit 1 of `corner` says down, and bit 0 across.
MAP map_deformed_tap(span index, span weight, span row, span column, span row_offset,
                     span column_offset, span mask, span corner, deformation_scalars s) {
    const vreal y = v_add(v_from_int(get_int(row)), get(row_offset));
    const vreal x = v_add(v_from_int(get_int(column)), get(column_offset));
    const vi32 is_lower = get_int(corner) >> 1, is_right = get_int(corner) & 1;
    const vi32 top = floor_int(v_capped(y, FARTHEST)), left = floor_int(v_capped(x, FARTHEST));
    const vreal down = v_sub(y, v_from_int(top)), across = v_sub(x, v_from_int(left));
    const vreal y_weight = s.slope_axis == 0 ? v_from_int(2 * is_lower - 1)
                                             : v_select(is_lower != 0, down, v_sub(ONE, down));
    const vreal x_weight = s.slope_axis == 1 ? v_from_int(2 * is_right - 1)
                                             : v_select(is_right != 0, across, v_sub(ONE, across));
    const vi32 r = top + is_lower, c = left + is_right;
    const vi32 is_inside = (r >= 0) & (r < s.height) & (c >= 0) & (c < s.width);
    // A point that is NaN reads the first pixel, so that the NaN reaches the results.
    const vi32 is_nan = v_is_nan(y) | v_is_nan(x);
    const vi32 pixel = (is_inside ? r : (vi32)(s.height)) * s.width + (is_inside ? c : (vi32)(0));
    put_bits(index, v_from_bits(v_unsigned(is_nan ? (vi32)(0) : pixel)));
    put(weight, v_select(is_nan, V_NAN, v_mul(v_mul(y_weight, x_weight), get(mask))));
}
