// Runs a batch whose entries have offsets and scalars of their own, in as few launches as it can.
#pragma once

#include "clblast/session.h"

enum { BATCH_OPERANDS = 3, BATCH_SCALARS = 2 };

typedef struct batch {
    size_t count;
    sb_tensor operands[BATCH_OPERANDS];    // of any entry; the last ones may be absent
    const size_t *offsets[BATCH_OPERANDS]; // [count] for each operand
    const float *scalars[BATCH_SCALARS];   // [count] each; the last ones may be NULL
    bool needs_equal_scalars;              // in the entries that are computed together
    // Computes several entries, which lie along a new first axis of the operands and of the
    // scalars.
    sb_status (*compute)(sb_context *context, const sb_tensor *operands,
                         const float *const *scalars);
} batch;

// Gives the result of computing the entries one after another.
void sb_run_batch(session *s, const batch *b);
