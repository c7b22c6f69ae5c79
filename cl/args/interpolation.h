// Arguments of interpolation.cl and padding.cl. Tensors are dense unless they come with strides.
#pragma once

#include "types.h"

enum { NEAREST_TAPS = 1, LINEAR_TAPS = 2, CUBIC_TAPS = 4 };

typedef struct taps_args {
    launch_plan plan;
    tensor_arg indices, weights; // [taps, outputs]
    // Optional [taps, inputs + 1]: the first output that reads that input or a later one.
    tensor_arg starts;
    i32 inputs, outputs, taps;
    real_arg step, before, after; // output o lies at (o + before) * step - after
} taps_args;

typedef struct resample_args {
    launch_plan plan;
    tensor_arg y; // [outer, outputs, inner]
    tensor_arg x; // [outer, inputs, inner]
    tensor_arg indices, weights;
    i64 inputs, outputs, inner;
    i64 taps;
} resample_args;

typedef struct sampled_axis {
    i32 inputs, outputs, taps;
    i32 tap;    // the one whose share is computed
    i64 stride; // of dy
} sampled_axis;

// An axis that the tensors lack has one input, one output and one tap.
typedef struct share_args {
    launch_plan plan;
    tensor_arg dx; // [batch, channels, inputs of each axis]
    tensor_arg dy; // [batch, channels, outputs of each axis]; a row spans under 2^31 elements
    tensor_arg depth_starts, row_starts, column_starts;
    tensor_arg depth_weights, row_weights, column_weights;
    i64 channels, batch_stride, channel_stride;
    sampled_axis depth, row, column;
    i64 adds; // whether the share is added to dx, or replaces it
} share_args;

// `before` outputs lie in front of the first input, and a negative number crops. An axis that the
// tensors lack has one input and one output.
typedef struct padded_axis {
    i64 inputs, outputs, before;
} padded_axis;

typedef struct padding_args {
    launch_plan plan;
    tensor_arg y; // [planes, outputs of each axis]
    tensor_arg x; // [planes, inputs of each axis]
    padded_axis depth, row, column;
    u32 types; // of both
    u32 repeats_edge;
} padding_args;

typedef struct unpadding_args {
    launch_plan plan;
    tensor_arg dx; // [outer, inputs, inner]
    tensor_arg dy; // [outer, outputs, inner]
    padded_axis axis;
    u32 types; // of both
    u32 repeats_edge;
} unpadding_args;
