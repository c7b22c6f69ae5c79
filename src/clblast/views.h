// Views that several routines take of their operands. They copy nothing.
#pragma once

#include <samebits/tensor.h>

static inline sb_tensor transposed(sb_tensor matrix) {
    return sb_transpose(matrix, 0, 1);
}

// Returns x[n] as [n, 1].
static inline sb_tensor as_column(sb_tensor x) {
    return sb_insert_axis(x, 1);
}

// Returns [count, ...], whose entries are x and then the same view `step` elements further each.
static inline sb_tensor repeated(sb_tensor x, int64_t count, int64_t step) {
    x = sb_insert_axis(x, 0);
    x.shape[0] = count;
    x.strides[0] = count > 1 ? step : 0;
    return x;
}

// Returns the sliding windows of x[n], as [n - width + 1, width].
static inline sb_tensor sliding_windows(sb_tensor x, int64_t width) {
    return repeated(sb_slice(x, 0, 0, width), x.shape[0] - width + 1, x.strides[0]);
}
