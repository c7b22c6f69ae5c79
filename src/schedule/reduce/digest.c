// Launches cl/reduce/digest.cl.
#include "schedule/reduce/digest.h"

enum { WORDS_PER_BLOCK = 4, ITERATIONS_PER_VECTOR = 32 };

void sb_run_digest(sb_call *call, sb_tensor sums, sb_tensor x) {
    if (!sb_call_ok(call))
        return;
    int64_t n = sb_element_count(x);
    int64_t item_words = (int64_t)WORDS_PER_BLOCK * sb_target_of(call)->lanes * DIGEST_ITEM_VECTORS;
    sb_launch(call, SB_TASK(digest_words, .sums = {&sums}, .x = {&x}, .n = n),
              (sb_range){.items = sb_blocks_of(n, item_words),
                         .iterations = (int64_t)ITERATIONS_PER_VECTOR * DIGEST_ITEM_VECTORS});
}

void sb_run_fingerprint(sb_call *call, sb_tensor sums, sb_tensor x) {
    if (!sb_call_ok(call))
        return;
    const int64_t n = sb_element_count(x), lanes = sb_target_of(call)->lanes;
    const int64_t vectors = FINGERPRINT_ITEM_VECTORS(sb_target_of(call)->gpu);
    const sb_task task = SB_TASK(fingerprint_words, .sums = {&sums}, .x = {&x}, .n = n);
    sb_launch(call, task,
              (sb_range){.groups = sb_blocks_of(n, vectors * lanes * sb_group_size(call, task)),
                         .iterations = vectors + 4 * lanes});
}
