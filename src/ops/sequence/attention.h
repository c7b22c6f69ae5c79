// The operands of attention, as attention.c hands them to attention_blocks.c after its checks.
#pragma once

#include "runtime/kernels/launch.h"

enum { Q, K, V, MASK, Y, DQ, DK, DV, D_MASK, ATTENTION_TENSORS };

// All tensors have the leading dimensions of q, and the mask and its gradient are broadcast to the
// shape of the weights. That gradient is float32, and is added to. In the backward pass, Y is dy.
typedef struct sb_attention_work {
    sb_tensor tensors[ATTENTION_TENSORS];
    sb_attention_options options; // with the scale
    int64_t queries, keys;
    bool backward;
    sb_tensor bound; // optional: see cl/args/skip.h
} sb_attention_work;

// Queries go all at once, or in blocks of this many, which is one block of k for the matmuls that
// sum over them.
enum { SB_QUERY_BLOCK = K_BLOCK };

// Returns a dense tensor without a buffer, in the shape of the weights: [..., queries, keys].
sb_tensor sb_weights_of(const sb_attention_work *a);
void sb_run_attention(sb_call *call, const sb_attention_work *a);
