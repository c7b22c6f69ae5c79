// The template of element-wise kernels: up to four operands of one four-dimensional shape, each
// with its own strides, and up to eight scalars. See sb_map.
#ifndef SB_CL_MAP_H
#define SB_CL_MAP_H

#include "grid.h"

typedef struct {
    global real *first;
    long stride, count;
} span;

INLINE vreal get(span x) {
    return load_strided_span(x.first, x.stride, x.count);
}
INLINE void put_bits(span y, vreal x) {
    store_strided_span(y.first, y.stride, y.count, x);
}
INLINE void put(span y, vreal x) {
    put_bits(y, v_canonical(x));
}

// The indices of a row, given the sizes of the second and third dimension.
INLINE long4 row_indices(long row, long2 sizes) {
    index_pair in_plane = split_index(row, sizes.s1), plane = split_index(in_plane.outer, sizes.s0);
    return (long4)(plane.outer, plane.inner, in_plane.inner, 0);
}

INLINE long element_offset(long4 strides, long4 row, long column) {
    return row.s0 * strides.s0 + row.s1 * strides.s1 + row.s2 * strides.s2 + column * strides.s3;
}

INLINE span span_at(global real *data, long4 strides, long4 row, long column, long count) {
    span x = {data + element_offset(strides, row, column), strides.s3, count};
    return x;
}

#define MAP_OPERAND(name) TENSOR(real, name), long4 name##_strides
#define SCALAR(n) v_from_bits((vu32)(scalars.s##n))

// Without the checks for strides and for the end, where a vector loop can do without them.
#if SB_LANES > 1
#define DENSE_SPAN(name)                                                                           \
    span name = {DATA(name) + element_offset(name##_strides, at, 0) + j, 1, SB_LANES}
#define MAP_DENSE_PART(statement)                                                                  \
    for (; dense && j + SB_LANES <= mine.column_end; j += SB_LANES) {                              \
        DENSE_SPAN(y);                                                                             \
        DENSE_SPAN(a);                                                                             \
        DENSE_SPAN(b);                                                                             \
        DENSE_SPAN(c);                                                                             \
        statement;                                                                                 \
    }
#else
#define MAP_DENSE_PART(statement)
#endif
#define MAP_SPAN(name) span name = span_at(DATA(name), name##_strides, at, j, mine.column_end - j)

// `statement` reads and writes the spans y, a, b and c.
#define MAP(name, statement)                                                                       \
    KERNEL name(long4 grid, long2 sizes, MAP_OPERAND(y), MAP_OPERAND(a), MAP_OPERAND(b),           \
                MAP_OPERAND(c), uint8 scalars) {                                                   \
        patch mine = my_patch(grid);                                                               \
        bool dense =                                                                               \
            y_strides.s3 == 1 && a_strides.s3 == 1 && b_strides.s3 == 1 && c_strides.s3 == 1;      \
        FOR_EACH_ROW (i, mine) {                                                                   \
            long4 at = row_indices(i, sizes);                                                      \
            long j = mine.column;                                                                  \
            MAP_DENSE_PART(statement)                                                              \
            for (; j < mine.column_end; j += SB_LANES) {                                           \
                MAP_SPAN(y);                                                                       \
                MAP_SPAN(a);                                                                       \
                MAP_SPAN(b);                                                                       \
                MAP_SPAN(c);                                                                       \
                statement;                                                                         \
            }                                                                                      \
        }                                                                                          \
    }

#endif
