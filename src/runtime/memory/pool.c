// Tracks which of the pool's buffers are idle, which one serves a request, and which to free.
#include "runtime/device/context.h"

#include <stdlib.h>
#include <string.h>

enum {
    SMALLEST_BUFFER = 256,
    CLASSES_PER_DOUBLING = 8,
    // A free buffer serves a request of down to a quarter of its size, so a short last batch reuses
    // the buffers of a full one.
    REUSE_RATIO = 4,
    MIN_SLACK = 16 << 20,
};

#define BUFFER_OF(link, member) ((sb_buffer *)(void *)((char *)(link)-offsetof(sb_buffer, member)))

static void append(sb_link *list, sb_link *link) {
    *link = (sb_link){.previous = list->previous, .next = list};
    list->previous->next = link;
    list->previous = link;
}

static void detach(sb_link *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
}

// Rounds a size up to one of a few classes per doubling, so that similar shapes share buffers.
static int class_of(uint64_t bytes) {
    uint64_t step = SMALLEST_BUFFER;
    int first = 0;
    for (; step * 2 * CLASSES_PER_DOUBLING < bytes; step *= 2)
        first += CLASSES_PER_DOUBLING;
    return bytes == 0 ? 0 : first + (int)((bytes - 1) / step);
}

static uint64_t bytes_of(int size_class) {
    int doublings = size_class < CLASSES_PER_DOUBLING ? 0 : size_class / CLASSES_PER_DOUBLING - 1;
    return (uint64_t)(size_class + 1 - doublings * CLASSES_PER_DOUBLING) * SMALLEST_BUFFER
           << doublings;
}

static bool can_serve(int size_class, int requested) {
    return size_class < SB_SIZE_CLASSES &&
           bytes_of(size_class) / REUSE_RATIO <= bytes_of(requested);
}

static uint64_t hash_of(cl_mem handle) {
    return sb_hash_word(0, (uintptr_t)handle);
}

void sb_pool_init(sb_pool *pool) {
    pthread_mutex_init(&pool->lock, NULL);
    pool->free_by_age = (sb_link){&pool->free_by_age, &pool->free_by_age};
    for (sb_link *list = pool->free_by_size; list < pool->free_by_size + SB_SIZE_CLASSES; list++)
        *list = (sb_link){list, list};
}

static void destroy(sb_entry *entry) {
    clReleaseMemObject(((sb_buffer *)entry)->handle);
    free(entry);
}

void sb_pool_destroy(sb_pool *pool) {
    sb_table_clear(&pool->buffers, destroy);
    pthread_mutex_destroy(&pool->lock);
}

sb_buffer *sb_pool_find(const sb_pool *pool, cl_mem handle) {
    sb_entry *entry = sb_table_bucket(&pool->buffers, hash_of(handle));
    while (entry && ((sb_buffer *)entry)->handle != handle)
        entry = entry->next;
    return (sb_buffer *)entry;
}

// ---- The functions below expect their caller to hold the lock. ----

static void start_use(sb_pool *pool, sb_buffer *buffer, sb_use use) {
    buffer->use = use;
    pool->in_use += buffer->bytes;
    pool->peak_in_use = pool->in_use > pool->peak_in_use ? pool->in_use : pool->peak_in_use;
    if (use == SB_FOR_SCRATCH) {
        buffer->older_scratch = pool->scratch;
        pool->scratch = buffer;
        pool->scratch_count++;
    }
}

static void end_use(sb_pool *pool, sb_buffer *buffer) {
    buffer->use = SB_FREE;
    pool->in_use -= buffer->bytes;
    append(&pool->free_by_size[buffer->size_class], &buffer->by_size);
    append(&pool->free_by_age, &buffer->by_age);
}

// Takes the smallest buffer that serves, and of those the newest, which a cache may still hold.
// Only the few buffers of the largest sizes can hold less than their class.
static sb_buffer *take_free_buffer(sb_pool *pool, uint64_t bytes) {
    const int requested = class_of(bytes);
    for (int size_class = requested; can_serve(size_class, requested); size_class++) {
        sb_link *list = &pool->free_by_size[size_class], *link = list->previous;
        while (link != list && BUFFER_OF(link, by_size)->bytes < bytes)
            link = link->previous;
        if (link == list)
            continue;
        sb_buffer *buffer = BUFFER_OF(link, by_size);
        detach(&buffer->by_size);
        detach(&buffer->by_age);
        return buffer;
    }
    return NULL;
}

// Frees the buffers that have been idle longest, until the pool holds at most `limit`.
static void shrink(sb_pool *pool, uint64_t limit) {
    for (sb_link *oldest = pool->free_by_age.next;
         pool->held > limit && oldest != &pool->free_by_age;) {
        sb_buffer *buffer = BUFFER_OF(oldest, by_age);
        oldest = oldest->next;
        detach(&buffer->by_size);
        detach(&buffer->by_age);
        sb_table_remove(&pool->buffers, &buffer->entry);
        pool->held -= buffer->bytes;
        pool->evicted[buffer->size_class]++;
        destroy(&buffer->entry);
    }
}

// Before the pool grows, it frees what exceeds the peak in use by more than a quarter, since
// growing shapes never reuse those buffers. When an evicted buffer would have served, the limit
// rises, so that a repeating pattern of requests soon allocates nothing.
static void evict_outgrown_buffers(sb_context *context, int requested, uint64_t bytes) {
    sb_pool *pool = &context->pool;
    for (int size_class = requested; can_serve(size_class, requested); size_class++) {
        if (pool->evicted[size_class] > 0) {
            pool->evicted[size_class]--;
            pool->missed_bytes += bytes;
            break;
        }
    }
    uint64_t peak =
        pool->in_use + bytes > pool->peak_in_use ? pool->in_use + bytes : pool->peak_in_use;
    uint64_t limit = peak + (peak / 4 > MIN_SLACK ? peak / 4 : MIN_SLACK) + pool->missed_bytes;
    // No GPU offers all of its memory, and ROCm silently spills to the host.
    uint64_t offered = context->device.memory_bytes / 8 * 7;
    limit = limit < offered ? limit : offered;
    shrink(pool, limit > bytes ? limit - bytes : 0);
}

// ---- The functions below take the lock. ----

sb_buffer *sb_pool_reuse(sb_pool *pool, uint64_t bytes, sb_use use) {
    pthread_mutex_lock(&pool->lock);
    sb_buffer *buffer = take_free_buffer(pool, bytes);
    if (buffer)
        start_use(pool, buffer, use);
    pthread_mutex_unlock(&pool->lock);
    return buffer;
}

sb_buffer *sb_pool_prepare(sb_context *context, uint64_t bytes) {
    sb_pool *pool = &context->pool;
    const int size_class = class_of(bytes);
    // Rounding up must not ask for more than the driver promises.
    const uint64_t promised = context->promised_buffer_bytes;
    if (bytes <= promised)
        bytes = bytes_of(size_class) < promised ? bytes_of(size_class) : promised;
    pthread_mutex_lock(&pool->lock);
    evict_outgrown_buffers(context, size_class, bytes);
    sb_buffer *buffer = sb_table_reserve(&pool->buffers) ? malloc(sizeof *buffer) : NULL;
    pthread_mutex_unlock(&pool->lock);
    if (buffer)
        *buffer = (sb_buffer){.bytes = bytes, .size_class = size_class};
    return buffer;
}

void sb_pool_add(sb_pool *pool, sb_buffer *buffer, sb_use use) {
    pthread_mutex_lock(&pool->lock);
    sb_table_insert(&pool->buffers, &buffer->entry, hash_of(buffer->handle));
    pool->held += buffer->bytes;
    pool->allocations++;
    start_use(pool, buffer, use);
    pthread_mutex_unlock(&pool->lock);
}

void sb_pool_free_idle(sb_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    shrink(pool, 0);
    pthread_mutex_unlock(&pool->lock);
}

void sb_pool_give_back(sb_pool *pool, cl_mem handle, sb_use use) {
    pthread_mutex_lock(&pool->lock);
    sb_buffer *buffer = sb_pool_find(pool, handle);
    if (buffer && buffer->use == use)
        end_use(pool, buffer);
    pthread_mutex_unlock(&pool->lock);
}

void sb_pool_pop_scratch(sb_pool *pool, uint64_t count) {
    if (pool->scratch_count <= count)
        return;
    pthread_mutex_lock(&pool->lock);
    for (; pool->scratch_count > count; pool->scratch_count--) {
        end_use(pool, pool->scratch);
        pool->scratch = pool->scratch->older_scratch;
    }
    pthread_mutex_unlock(&pool->lock);
}

cl_mem sb_pool_keep_scratch(sb_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    sb_buffer *buffer = pool->scratch;
    buffer->use = SB_FOR_TENSOR;
    pool->scratch = buffer->older_scratch;
    pool->scratch_count--;
    pthread_mutex_unlock(&pool->lock);
    return buffer->handle;
}

void sb_context_trim(sb_context *context) {
    sb_pool *pool = &context->pool;
    if (sb_has_forked(context))
        return;
    sb_forget_returned(context);
    sb_forget_offsets(context);
    pthread_mutex_lock(&pool->lock);
    shrink(pool, 0);
    memset(pool->evicted, 0, sizeof pool->evicted);
    pool->missed_bytes = 0;
    pool->peak_in_use = pool->in_use;
    pthread_mutex_unlock(&pool->lock);
}

sb_pool_use sb_context_pool(sb_context *context) {
    sb_pool *pool = &context->pool;
    bool locks = !sb_has_forked(context) && pthread_mutex_lock(&pool->lock) == 0;
    sb_pool_use use = {.in_use = pool->in_use,
                       .idle = pool->held - pool->in_use,
                       .peak_in_use = pool->peak_in_use};
    if (locks)
        pthread_mutex_unlock(&pool->lock);
    return use;
}

sb_memory_use sb_context_memory(const sb_context *context) {
    return (sb_memory_use){.bytes = context->pool.held, .allocations = context->pool.allocations};
}
