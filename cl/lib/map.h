// The vocabulary of element-wise kernels. A MAP function takes one span of each operand, and
// optional scalars. A span is one vector of elements along a row on a CPU, and one element on a
// GPU.
//     MAP map_affine(span y, span x, affine_scalars s) { put(y, ...get(x)...); }
// The build wraps it in the kernel of map_kernel.h, and sb_map launches that. There are up to eight
// operands of one shape [..., block, plane, row, column], each with its own strides.
#pragma once

#include "../args/map.h"
#include "grid.h"

#define MAP INLINE void

#ifdef MAP_VEC4S
#include "../gpu/vec4.h"

// Here a span is one element that the kernel has loaded, and will store if the function sets it.
typedef struct {
    real *value;
    bool *is_set;
} span;

INLINE vreal get(span x) {
    return *x.value;
}
INLINE void put_bits(span y, vreal x) {
    *y.value = x;
    *y.is_set = true;
}
#else
// A span takes up to one vector from the `count` elements that start at `first`, with that stride.
typedef struct {
    global uchar *first;
    long stride, count;
    bool has_halves;
} span;

INLINE span span_at(global const void *first, long stride, long count, bool has_halves) {
    span x = {(global uchar *)first, stride, count, has_halves};
    return x;
}
#define SPAN(p, stride, count) span_at(p, stride, count, IS_HALF(p))

INLINE vreal get(span x) {
    return x.has_halves ? load_strided_span((global half_bits *)x.first, x.stride, x.count)
                        : load_strided_span((global real *)x.first, x.stride, x.count);
}
INLINE void put_bits(span y, vreal x) {
    if (y.has_halves)
        store_strided_span((global half_bits *)y.first, y.stride, y.count, x);
    else
        store_strided_span((global real *)y.first, y.stride, y.count, x);
}
#endif

// Stores the result of arithmetic, with every NaN made the canonical one. put_bits keeps all bits.
INLINE void put(span y, vreal x) {
    put_bits(y, v_canonical(x));
}

// Returns the indices of the first element in row i of the grid, whose rows are all other axes.
INLINE map_axes row_indices(long i, map_axes sizes) {
    index_pair in_plane = split_index(i, sizes.row);
    index_pair in_block = split_index(in_plane.outer, sizes.plane);
    map_axes at = {in_block.outer, in_block.inner, in_plane.inner, 0};
#ifdef HAS_OUTER_AXES
    index_pair rest = split_index(at.block, sizes.block);
    at.block = rest.inner;
    UNROLL
    for (int d = 0; d < MAP_OUTER_AXES; d++) {
        rest = split_index(rest.outer, sizes.outer[d]);
        at.outer[d] = rest.inner;
    }
#endif
    return at;
}

INLINE long element_offset(map_axes strides, map_axes at, long column) {
    long offset = at.block * strides.block + at.plane * strides.plane + at.row * strides.row +
                  column * strides.column;
#ifdef HAS_OUTER_AXES
    UNROLL
    for (int d = 0; d < MAP_OUTER_AXES; d++)
        offset += at.outer[d] * strides.outer[d];
#endif
    return offset;
}
