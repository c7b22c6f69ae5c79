// Arguments of fft.cl. All tensors are dense.
#pragma once

#include "types.h"

#define LARGEST_RADIX 61 // part of the order

enum { FFT_ROOTS, FFT_CHIRP, FFT_LOAD, FFT_FILTER, FFT_STORE };

typedef struct fft_args {
    launch_plan plan;
    tensor_arg to, from; // [strips, size, 2, lanes]; or `to` is a table
    tensor_arg data;     // [outer, count, inner, parts]: what is loaded or stored
    tensor_arg table;    // [size, 2]: the roots of unity, or optional factors
    tensor_arg divisor;  // of a store
    i64 size, length;    // the transform has `length` terms, and zeros up to `size`
    i64 first_line, lines, count, inner, parts;
    i64 radix, done; // of a pass: the length of the transforms that it joins
    u32 types;       // of the data
    u32 stage;
    u32 conjugates; // the data, as it is loaded or stored
    u32 unused;
} fft_args;
