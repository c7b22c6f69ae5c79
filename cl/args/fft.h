// Arguments of fft.cl. All tensors are dense.
#pragma once

#include "float64.h"

#define LARGEST_RADIX 61 // part of the order

// With vectors, a pass up to this radix finds the outputs that share their terms together, and
// writes them over those terms.
#define LARGEST_BUTTERFLY(lanes) ((lanes) > 1 ? 5 : 0)
#define FFT_RUN(lanes) ((lanes) > 1 ? 1024 : 1) // the elements of a line that one task writes

// The table of stages has these words for each. A pass joins `radix` transforms of the length
// `done`. A stage reads the buffer `source`, and unless it works in place, it writes the other.
enum { STAGE_KIND, STAGE_RADIX, STAGE_DONE, STAGE_SOURCE, STAGE_WORDS };
enum { FFT_LOAD, FFT_PASS, FFT_FILTER, FFT_STORE };

typedef struct fft_table_args {
    launch_plan plan;
    tensor_arg table;  // [size, 2]
    tensor_arg places; // int32 [size], which go with the roots. Without them the table is a chirp.
    tensor_arg stages; // a load, and then the passes
    i64 size, passes;
} fft_table_args;

typedef struct fft_args {
    launch_plan plan;
    tensor_arg y, x;          // [outer, count, inner, parts]
    tensor_arg work;          // [slots, buffers, size, 2, lanes]
    tensor_arg stages;        // [stage_count, STAGE_WORDS]
    tensor_arg roots, places; // of fft_tables
    tensor_arg chirp, filter; // [length, 2] and [size, 2], for Bluestein's convolution
    tensor_arg divisor;       // of y, and optional
    step_range range;
    i64 size, length; // the transform has `length` terms, and zeros up to `size`
    i64 lines, inner;
    i64 y_count, y_parts, x_count, x_parts;
    i64 stage_count, buffers;
    i64 turns; // the strips of a slot
    u32 y_type, x_type;
    u32 conjugates_y, conjugates_x;
    u32 is_halved; // The terms are real, and each pass finds only the first half of its spectra.
    u32 unused;
} fft_args;
