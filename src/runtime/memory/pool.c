#include "runtime/kernels/recording.h"

#include <inttypes.h>
#include <samebits/recording.h>
#include <stdlib.h>

enum {
    SMALLEST_BUFFER = 256,
    CLASSES_A_DOUBLING = 8,
    // A free buffer serves a request of down to a quarter of its size, so a short last batch reuses
    // the buffers of a full one.
    REUSE_RATIO = 4,
    LEAST_SLACK = 16 << 20,
};

#define BUFFER_OF(link, member) ((sb_buffer *)(void *)((char *)(link)-offsetof(sb_buffer, member)))

static void append(sb_link *list, sb_link *link) {
    *link = (sb_link){list->previous, list};
    list->previous->next = link;
    list->previous = link;
}

static void detach(sb_link *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
}

// Classes have a few sizes to a doubling, so that shapes which vary a little share buffers.
static int class_of(uint64_t bytes) {
    uint64_t step = SMALLEST_BUFFER;
    int first = 0;
    for (; step * 2 * CLASSES_A_DOUBLING < bytes; step *= 2)
        first += CLASSES_A_DOUBLING;
    return bytes == 0 ? 0 : first + (int)((bytes - 1) / step);
}

static uint64_t bytes_of(int size_class) {
    int doublings = size_class < CLASSES_A_DOUBLING ? 0 : size_class / CLASSES_A_DOUBLING - 1;
    return (uint64_t)(size_class + 1 - doublings * CLASSES_A_DOUBLING) * SMALLEST_BUFFER
           << doublings;
}

static bool can_serve(int size_class, int wanted) {
    return size_class < SB_SIZE_CLASSES && bytes_of(size_class) / REUSE_RATIO <= bytes_of(wanted);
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

// ---- The caller of these holds the lock. ----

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

// The smallest that serves, and of those the newest, which a cache may still hold.
static sb_buffer *take_free_buffer(sb_pool *pool, int wanted) {
    for (int size_class = wanted; can_serve(size_class, wanted); size_class++) {
        sb_link *list = &pool->free_by_size[size_class];
        if (list->previous == list)
            continue;
        sb_buffer *buffer = BUFFER_OF(list->previous, by_size);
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
        pool->given_up[buffer->size_class]++;
        destroy(&buffer->entry);
    }
}

// Before the pool grows, it gives up what passes the peak in use by more than a quarter: when
// shapes grow, those buffers never serve again. Where one would have, the limit rises, so that a
// repeating pattern of requests soon allocates nothing.
static void give_up_outgrown_buffers(sb_context *context, int wanted, uint64_t bytes) {
    sb_pool *pool = &context->pool;
    for (int size_class = wanted; can_serve(size_class, wanted); size_class++) {
        if (pool->given_up[size_class] > 0) {
            pool->given_up[size_class]--;
            pool->missed += bytes;
            break;
        }
    }
    uint64_t peak =
        pool->in_use + bytes > pool->peak_in_use ? pool->in_use + bytes : pool->peak_in_use;
    uint64_t limit = peak + (peak / 4 > LEAST_SLACK ? peak / 4 : LEAST_SLACK) + pool->missed;
    // No GPU offers all of its memory, and ROCm spills to the host without a word.
    uint64_t offered = context->device.memory_bytes / 8 * 7;
    limit = limit < offered ? limit : offered;
    shrink(pool, limit > bytes ? limit - bytes : 0);
}

// ---- These take it. ----

bool sb_reclaim_memory(sb_call *call) {
    sb_pool *pool = &call->context->pool;
    sb_synchronize(call);
    pthread_mutex_lock(&pool->lock);
    shrink(pool, 0);
    pthread_mutex_unlock(&pool->lock);
    return sb_call_ok(call);
}

static cl_mem create_handle(sb_call *call, const sb_tensor *tensor, uint64_t bytes) {
    sb_context *context = call->context;
    cl_int code = CL_SUCCESS;
    cl_mem handle = sb_buffer_create(context, bytes, &code);
    if (sb_may_mean_no_memory(code) && sb_reclaim_memory(call))
        handle = sb_buffer_create(context, bytes, &code);
    if (sb_may_mean_no_memory(code))
        sb_call_fail(call, SB_ERROR_MEMORY,
                     "the %s is out of memory: a tensor of shape %s needs %" PRIu64
                     " bytes, and %" PRIu64 " are in use",
                     context->device.type == SB_DEVICE_CPU ? "host" : "device",
                     sb_shape_text(*tensor).text, bytes, sb_context_pool(context).in_use);
    sb_call_opencl(call, "clCreateBuffer", code);
    return handle;
}

static sb_buffer *add_buffer(sb_call *call, const sb_tensor *tensor, int size_class, sb_use use) {
    sb_context *context = call->context;
    sb_pool *pool = &context->pool;
    uint64_t bytes = bytes_of(size_class) < context->max_buffer_bytes ? bytes_of(size_class)
                                                                      : context->max_buffer_bytes;
    pthread_mutex_lock(&pool->lock);
    give_up_outgrown_buffers(context, size_class, bytes);
    sb_buffer *buffer = sb_table_reserve(&pool->buffers) ? malloc(sizeof *buffer) : NULL;
    pthread_mutex_unlock(&pool->lock);
    cl_mem handle = buffer ? create_handle(call, tensor, bytes) : NULL;
    if (!handle) {
        sb_call_fail(call, SB_ERROR_MEMORY, "out of host memory");
        free(buffer);
        return NULL;
    }
    *buffer = (sb_buffer){.handle = handle, .bytes = bytes, .size_class = size_class};
    pthread_mutex_lock(&pool->lock);
    sb_table_insert(&pool->buffers, &buffer->entry, hash_of(handle));
    pool->held += bytes;
    pool->allocations++;
    start_use(pool, buffer, use);
    pthread_mutex_unlock(&pool->lock);
    return buffer;
}

sb_buffer *sb_pool_take(sb_call *call, sb_tensor *tensor, sb_use use) {
    if (!sb_call_ok(call))
        return NULL;
    sb_pool *pool = &call->context->pool;
    uint64_t bytes = sb_byte_count(*tensor), largest = call->context->max_buffer_bytes;
    if (bytes > largest) {
        sb_call_fail(call, SB_ERROR_MEMORY,
                     "out of memory: a tensor of shape %s needs %" PRIu64
                     " bytes, and the device's largest buffer has %" PRIu64,
                     sb_shape_text(*tensor).text, bytes, largest);
        return NULL;
    }
    pthread_mutex_lock(&pool->lock);
    sb_buffer *buffer = take_free_buffer(pool, class_of(bytes));
    if (buffer)
        start_use(pool, buffer, use);
    pthread_mutex_unlock(&pool->lock);
    buffer = buffer ? buffer : add_buffer(call, tensor, class_of(bytes), use);
    if (buffer) {
        buffer->read_only = false;
        buffer->asked_bytes = bytes;
        tensor->buffer = buffer->handle;
        sb_record_taking(call, buffer);
    }
    return buffer;
}

cl_mem sb_pool_take_bytes(sb_call *call, uint64_t bytes) {
    sb_tensor x = sb_tensor_wrap(NULL, 0, SB_UINT8, SB_SHAPE((int64_t)bytes));
    sb_require(call, !x.flaw, "%s", x.flaw);
    sb_pool_take(call, &x, SB_FOR_TENSOR);
    return x.buffer;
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

sb_status sb_tensor_create(sb_context *context, sb_tensor *tensor, sb_dtype dtype, int rank,
                           const int64_t *shape) {
    sb_call call = sb_call_begin(context, "sb_tensor_create");
    sb_tensor created = sb_tensor_wrap(NULL, 0, dtype, rank, shape);
    sb_require(&call, tensor != NULL, "the output is NULL");
    sb_require(&call, !created.flaw, "%s", created.flaw);
    sb_pool_take(&call, &created, SB_FOR_TENSOR);
    if (tensor)
        *tensor = sb_call_ok(&call) ? created : SB_NONE;
    return sb_call_end(&call);
}

sb_status sb_memory_create(sb_context *context, cl_mem *buffer, uint64_t bytes) {
    sb_call call = sb_call_begin(context, "sb_memory_create");
    sb_require(&call, buffer != NULL, "the output is NULL");
    if (buffer)
        *buffer = sb_pool_take_bytes(&call, bytes);
    return sb_call_end(&call);
}

// In a forked child, a thread that no longer exists may hold the lock.
void sb_memory_release(sb_context *context, cl_mem buffer) {
    if (context && !sb_has_forked(context))
        sb_pool_give_back(&context->pool, buffer, SB_FOR_TENSOR);
}

void sb_tensor_release(sb_context *context, sb_tensor *tensor) {
    sb_memory_release(context, tensor->buffer);
    *tensor = SB_NONE;
}

void sb_context_trim(sb_context *context) {
    sb_pool *pool = &context->pool;
    if (sb_has_forked(context))
        return;
    pthread_mutex_lock(&pool->lock);
    shrink(pool, 0);
    memset(pool->given_up, 0, sizeof pool->given_up);
    pool->missed = 0;
    pool->peak_in_use = pool->in_use;
    pthread_mutex_unlock(&pool->lock);
}

sb_pool_use sb_context_pool(sb_context *context) {
    sb_pool *pool = &context->pool;
    bool locks = !sb_has_forked(context) && pthread_mutex_lock(&pool->lock) == 0;
    sb_pool_use use = {pool->in_use, pool->held - pool->in_use, pool->peak_in_use};
    if (locks)
        pthread_mutex_unlock(&pool->lock);
    return use;
}

sb_memory_use sb_context_memory(const sb_context *context) {
    return (sb_memory_use){context->pool.held, context->pool.allocations};
}
