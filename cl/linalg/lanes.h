// Vectors of D_LANES float64 values, and their loads and stores in tensors of any float type.
#pragma once

#include "../lib/float64/elements.h"

#define LANES_AT(address) (*(global f64_lanes *)(address))
#define EACH_LANE(x) ((f64_lanes)(x))

#if D_LANES > 1
#define LANE_NUMBERS ((long8)(0, 1, 2, 3, 4, 5, 6, 7))
// Unlike a change of the sign's bit, this becomes part of an fma's instruction.
#define negated_lanes(x) (-(x))
#define widened_lanes(x) __builtin_convertvector(x, f64_lanes)

INLINE f32_lanes narrowed_lanes(f64_lanes x) {
    const int8 bits = as_int8(__builtin_convertvector(x, f32_lanes));
    return as_float8((bits & (int)MAGNITUDE_BITS) > (int)INFINITY_BITS ? (int8)(NAN_BITS) : bits);
}

// Transposes a square with an edge of D_LANES: in two steps within the halves, and one across them.
INLINE void transpose_lanes(f32_lanes *rows) {
    D_UNROLL
    for (int step = 0; step < 3; step++) {
        f32_lanes next[D_LANES];
        D_UNROLL
        for (int i = 0; i < D_LANES / 2; i++) {
            const f32_lanes a = rows[2 * i], b = rows[2 * i + 1];
            next[i] = step < 2 ? __builtin_shufflevector(a, b, 0, 2, 8, 10, 4, 6, 12, 14)
                               : __builtin_shufflevector(a, b, 0, 1, 2, 3, 8, 9, 10, 11);
            next[i + 4] = step < 2 ? __builtin_shufflevector(a, b, 1, 3, 9, 11, 5, 7, 13, 15)
                                   : __builtin_shufflevector(a, b, 4, 5, 6, 7, 12, 13, 14, 15);
        }
        D_UNROLL
        for (int i = 0; i < D_LANES; i++)
            rows[i] = next[i];
    }
}
#else
#define LANE_NUMBERS 0L
#define negated_lanes(x) d_negate(x)
#endif

INLINE f64 lane_of(f64_lanes x, long lane) {
    f64 parts[D_LANES];
    *(f64_lanes *)parts = x;
    return parts[D_LANES == 1 ? 0 : lane];
}

// Each lane gets the element that lies its offset after x.
INLINE f64_lanes gather_lanes(element x, const long *offsets) {
#if D_LANES > 1
    if (x.type == TYPE_FLOAT32) {
        global const real *first = (global const real *)x.buffer + x.index;
        real narrow[D_LANES];
        D_UNROLL
        for (int lane = 0; lane < D_LANES; lane++)
            narrow[lane] = first[offsets[lane]];
        return widened_lanes(*(f32_lanes *)narrow);
    }
#endif
    f64 parts[D_LANES];
    D_UNROLL
    for (int lane = 0; lane < D_LANES; lane++)
        parts[lane] = x.type == TYPE_FLOAT64
                          ? ((global const f64 *)x.buffer)[x.index + offsets[lane]]
                          : d_load(element_at(x.buffer, x.type, x.index + offsets[lane]));
    return *(f64_lanes *)parts;
}

// Stores the first `count` lanes, each at its offset after y.
INLINE void scatter_lanes(element y, const long *offsets, long count, f64_lanes x) {
#if D_LANES > 1
    if (y.type == TYPE_FLOAT32) {
        global real *first = (global real *)y.buffer + y.index;
        real narrow[D_LANES];
        *(f32_lanes *)narrow = narrowed_lanes(x);
        D_UNROLL
        for (int lane = 0; lane < D_LANES; lane++)
            if (lane < count)
                first[offsets[lane]] = narrow[lane];
        return;
    }
#endif
    f64 parts[D_LANES];
    *(f64_lanes *)parts = x;
    D_UNROLL
    for (int lane = 0; lane < D_LANES; lane++) {
        if (lane < count && y.type == TYPE_FLOAT64)
            ((global f64 *)y.buffer)[y.index + offsets[lane]] = d_canonical(parts[lane]);
        else if (lane < count)
            d_store(element_at(y.buffer, y.type, y.index + offsets[lane]), parts[lane]);
    }
}
