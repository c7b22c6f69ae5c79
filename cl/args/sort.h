// Arguments of sort.cl, sort_select.cl and sort_search.cl.
#pragma once

#include "types.h"

typedef struct sort_key_scalars {
    u32 flip; // all ones for a descending order
} sort_key_scalars;

typedef struct position_scalars {
    u32 row_length;
} position_scalars;

// One pass sorts by this digit. Keys above the ceiling sort as the ceiling, which puts all indices
// out of range last.
typedef struct radix_digit {
    u32 ceiling, shift;
} radix_digit;

typedef struct sort_args {
    launch_plan plan;
    tensor_arg sorted_keys, sorted_payload, keys;
    tensor_arg payload; // without one, each key carries its own index
    tensor_arg counts;  // [RADIX, tiles]
    tensor_arg totals;  // [RADIX]
    i64 n, tiles;
    radix_digit digit;
} sort_args;

// A round sorts each chunk of keys[rows, n], and keeps its first keys in [rows, chunks, keep]. A
// short last chunk is filled up with keys that come last.
typedef struct select_args {
    launch_plan plan;
    tensor_arg kept_indices;
    tensor_arg kept_keys; // optional: unsigned
    tensor_arg keys;      // unsigned, or floats
    tensor_arg indices;   // optional: the indices that the keys had in the first round
    i64 n, chunks;
    i32 chunk_length, keep;
    i32 are_floats;
    u32 flip;     // of floats: all ones for a descending order
    i32 row_bits; // GPU schedule: a chunk takes 2^row_bits slots
    i32 unused;
} select_args;

// indices[i] gets the index of the key that a stable sort of keys[i, n] puts at ranks[i].
typedef struct rank_args {
    launch_plan plan;
    tensor_arg indices, keys, ranks;
    i32 n, key_bits;
} rank_args;

// The grid is values[rows, columns], and each of its rows has a row of sorted[rows, length].
typedef struct search_args {
    launch_plan plan;
    tensor_arg indices, sorted, values;
    i32 length;
    u32 type; // a TYPE_ constant
    i32 passes_equals, unused;
} search_args;
