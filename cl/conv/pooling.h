// The windows along one axis, which pooling.cl and pooling_3d.cl share.
#pragma once

#define SCALAR_PROGRAM
#include "../args/pooling.h"
#include "../lib/grid.h"

typedef struct {
    int first, end;
} interval;

// Returns the elements of an axis of size `to` that overlap element `at` of one of size `from`.
INLINE interval adaptive_window(int at, int from, int to) {
    interval r = {(int)((ulong)(uint)at * (uint)to / (uint)from),
                  (int)(((ulong)(uint)(at + 1) * (uint)to + (uint)from - 1) / (uint)from)};
    return r;
}

// Returns the outputs whose windows hold the input. The axis has no dilation.
INLINE interval outputs_of(pool_axis a, int input) {
    if (a.window == 0)
        return adaptive_window(input, a.inputs, a.outputs);
    uint at = (uint)input + a.padding, end = at / a.stride + 1;
    interval r = {at < a.window ? 0 : (at - a.window) / a.stride + 1,
                  end < a.outputs ? end : a.outputs};
    return r;
}

// Converts any int. Both halves convert exactly, so the sum is the only rounding.
INLINE real as_real(int count) {
    return v_fma(v_from_int(count >> 16), V(0x1p16f), v_from_int(count & 0xffff));
}
