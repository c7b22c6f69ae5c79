#include "clblast/batches.h"
#include "clblast/views.h"

#include <string.h>

// Returns how far an operand of the next entry lies from that of this entry.
static int64_t step_after(const batch *b, int operand, size_t entry) {
    return (int64_t)b->offsets[operand][entry + 1] - (int64_t)b->offsets[operand][entry];
}

// Returns whether the entry after `last` can be computed together with those from `first` on.
static bool can_extend(const batch *b, size_t first, size_t last) {
    for (int i = 0; i < BATCH_OPERANDS && b->offsets[i]; i++)
        if (step_after(b, i, last) != step_after(b, i, first))
            return false;
    for (int i = 0; i < BATCH_SCALARS && b->scalars[i] && b->needs_equal_scalars; i++)
        // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the zeros must count as different.
        if (memcmp(&b->scalars[i][last + 1], &b->scalars[i][first], sizeof(float)) != 0)
            return false;
    return true;
}

static sb_status compute(sb_context *context, const batch *b, size_t first, size_t count) {
    sb_tensor operands[BATCH_OPERANDS] = {0};
    const float *scalars[BATCH_SCALARS] = {0};
    for (int i = 0; i < BATCH_OPERANDS && b->offsets[i]; i++) {
        operands[i] =
            repeated(b->operands[i], (int64_t)count, count > 1 ? step_after(b, i, first) : 0);
        operands[i].offset = (int64_t)b->offsets[i][first];
    }
    for (int i = 0; i < BATCH_SCALARS && b->scalars[i]; i++)
        scalars[i] = b->scalars[i] + first;
    return b->compute(context, operands, scalars);
}

void sb_run_batch(session *s, const batch *b) {
    for (size_t first = 0, end = 1; first < b->count && s->context; first = end++) {
        while (end < b->count && can_extend(b, first, end - 1))
            end++;
        const sb_status status = compute(s->context, b, first, end - first);
        // An op refuses entries that share memory before it writes anything. They go one by one.
        if (status == SB_ERROR_ARGUMENT && sb_context_cause(s->context) == SB_CAUSE_OVERLAP)
            for (size_t entry = first; entry < end; entry++)
                RUN(s, compute, b, entry, 1);
        else
            sb_session_note(s, status);
    }
}
