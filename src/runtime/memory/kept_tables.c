// Caches the small tables that ops upload, since a training step needs the same ones each time.
#include "runtime/call.h"

#include <stdlib.h>

static void forget(sb_context *context, sb_kept_table *table) {
    sb_tensor_release(context, &table->on_device);
    free(table->words);
    table->words = NULL;
}

sb_tensor sb_table_on_device(sb_call *call, const void *words, int64_t count) {
    sb_context *context = call->context;
    const size_t bytes = (size_t)count * sizeof(int64_t);
    for (sb_kept_table *t = context->kept_tables; t < context->kept_tables + SB_KEPT_TABLES; t++)
        if (t->words && t->on_device.shape[0] == count && memcmp(t->words, words, bytes) == 0)
            return t->on_device;
    sb_kept_table *oldest = &context->kept_tables[context->uploaded_tables++ % SB_KEPT_TABLES];
    forget(context, oldest);
    oldest->on_device = sb_tensor_wrap(NULL, 0, SB_INT64, SB_SHAPE(count));
    sb_pool_take(call, &oldest->on_device, SB_FOR_TENSOR);
    sb_upload(call, oldest->on_device, words);
    if (sb_call_ok(call) && !(oldest->words = malloc(bytes)))
        sb_call_fail(call, SB_ERROR_MEMORY, "out of host memory");
    if (oldest->words)
        memcpy(oldest->words, words, bytes);
    else
        forget(context, oldest);
    return oldest->on_device;
}

void sb_forget_tables(sb_context *context) {
    for (int i = 0; i < SB_KEPT_TABLES; i++)
        forget(context, &context->kept_tables[i]);
}
