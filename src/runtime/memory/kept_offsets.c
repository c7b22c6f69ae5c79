// Caches the tables of offsets through which convolutions read and write, since every training step
// needs the same ones. A recording does without, because its replay must compute them itself.
#include "runtime/kernels/recording.h"

enum { MAX_KEPT_BYTES = 64 << 20, MAX_TABLE_BYTES = MAX_KEPT_BYTES / 4 };

typedef struct sb_offset_entry entry;

static int64_t length_of(const sb_offset_pattern *pattern) {
    return pattern->shape[0] * pattern->shape[1] * pattern->shape[2];
}

static uint64_t bytes_of(const sb_offset_pattern *pattern) {
    return (uint64_t)length_of(pattern) * sizeof(int32_t);
}

static void forget_least_recent(sb_context *context) {
    sb_kept_offsets *kept = &context->kept_offsets;
    entry *oldest = kept->entries;
    for (entry *e = kept->entries; e < kept->entries + kept->count; e++)
        oldest = e->last_use < oldest->last_use ? e : oldest;
    sb_memory_release(context, oldest->table);
    kept->bytes -= bytes_of(&oldest->pattern);
    *oldest = kept->entries[--kept->count];
}

sb_tensor sb_find_offsets(sb_call *call, const sb_offset_pattern *pattern) {
    sb_kept_offsets *kept = &call->context->kept_offsets;
    if (sb_is_recording(call))
        return SB_NONE;
    for (entry *e = kept->entries; e < kept->entries + kept->count; e++) {
        if (memcmp(&e->pattern, pattern, sizeof *pattern) != 0)
            continue;
        e->last_use = ++kept->uses;
        return sb_tensor_wrap(e->table, 0, SB_INT32, SB_SHAPE(length_of(pattern)));
    }
    return SB_NONE;
}

void sb_keep_offsets(sb_call *call, const sb_offset_pattern *pattern) {
    sb_context *context = call->context;
    sb_kept_offsets *kept = &context->kept_offsets;
    if (!sb_call_ok(call) || sb_is_recording(call) || bytes_of(pattern) > MAX_TABLE_BYTES)
        return;
    while (kept->count == SB_KEPT_OFFSETS || kept->bytes + bytes_of(pattern) > MAX_KEPT_BYTES)
        forget_least_recent(context);
    kept->bytes += bytes_of(pattern);
    kept->entries[kept->count++] = (entry){.pattern = *pattern,
                                           .table = sb_pool_keep_scratch(&context->pool),
                                           .last_use = ++kept->uses};
}

void sb_forget_offsets(sb_context *context) {
    while (context->kept_offsets.count > 0)
        forget_least_recent(context);
}
