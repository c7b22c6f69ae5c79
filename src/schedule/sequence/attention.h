// The launches of attention's own kernels, and the sizes by which it divides its work.
#pragma once

#include "runtime/kernels/launch.h"

// Sets the float32 flag to 1 if x has an element that is NaN or beyond 2^24 in magnitude. In a
// mask, negative numbers do not count.
void sb_mark_large(sb_call *call, sb_tensor flag, sb_tensor x, bool is_mask);

// Returns how many weights attention should hold at a time.
int64_t sb_weights_at_a_time(const sb_call *call);
// Returns whether a head's queries go in one block. Its matmuls then skip hidden keys tile by tile.
// `widest` is the larger of the widths of a key and of a value.
bool sb_takes_all_queries(const sb_call *call, int64_t queries, int64_t keys, int64_t widest);

// Describes one pass over dense scores[..., queries, keys], which become the weights after dropout.
typedef struct sb_weights_pass {
    sb_tensor scores;
    sb_tensor gradient; // optional: that of those weights, which becomes that of the scores
    sb_tensor mask;     // optional, in the shape of the scores
    sb_tensor bound;    // optional: see cl/args/skip.h
    int64_t first_query;
    bool is_causal;
    bool drops;
    random_distribution dropout;
    sb_random source;   // whose offset is that of the first weight
    int64_t head_words; // from one head's first word to that of the next
} sb_weights_pass;

// These say whether the kernel can add that mask, and apply that dropout. If it cannot, the caller
// does so, and leaves it out of the pass.
bool sb_pass_takes_mask(const sb_call *call, sb_tensor mask);
bool sb_pass_takes_dropout(const sb_call *call, int64_t keys, sb_random source);
// Returns false, and does nothing, if the rows are too long for the device.
bool sb_launch_weights_pass(sb_call *call, const sb_weights_pass *pass);
