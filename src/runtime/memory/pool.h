// Device memory. Buffers return to a pool, and the in-order queue makes them safe to reuse at once.
// No operation's cost depends on the number of buffers.
#pragma once

#include "runtime/table.h"

#include <pthread.h>
#include <samebits/tensor.h>

typedef struct sb_call sb_call;

// Eight to a doubling, up to the largest tensor.
enum { SB_SIZE_CLASSES = 352 };

typedef enum sb_use { SB_FREE, SB_FOR_TENSOR, SB_FOR_SCRATCH, SB_FOR_BORROWED } sb_use;

// A place in a circular list.
typedef struct sb_link {
    struct sb_link *previous, *next;
} sb_link;

typedef struct sb_buffer {
    sb_entry entry;
    cl_mem handle;
    uint64_t bytes, asked_bytes;
    int size_class;
    sb_use use;
    bool read_only;          // a copy of memory that was borrowed for reading
    sb_link by_size, by_age; // while it is free
    struct sb_buffer *older_scratch;
} sb_buffer;

typedef struct sb_pool {
    // Any thread may release a tensor. Only the context's own adds or removes buffers, so that one
    // can look them up without the lock.
    pthread_mutex_t lock;
    sb_table buffers;
    sb_link free_by_size[SB_SIZE_CLASSES], free_by_age; // oldest first
    sb_buffer *scratch;                                 // the top of a stack
    uint64_t scratch_count;
    uint64_t held, in_use, peak_in_use, allocations;
    uint32_t given_up[SB_SIZE_CLASSES]; // buffers that were freed for being idle
    uint64_t missed;                    // the bytes of those that were then needed again
} sb_pool;

void sb_pool_init(sb_pool *pool);
void sb_pool_destroy(sb_pool *pool);

// NULL for a buffer that is not the pool's.
sb_buffer *sb_pool_find(const sb_pool *pool, cl_mem handle);
// Gives the dense tensor a buffer. Returns NULL after a failure.
sb_buffer *sb_pool_take(sb_call *call, sb_tensor *tensor, sb_use use);
// The same for so many bytes, in the use of a tensor.
cl_mem sb_pool_take_bytes(sb_call *call, uint64_t bytes);
// Does nothing unless the buffer is the pool's, and in that use.
void sb_pool_give_back(sb_pool *pool, cl_mem handle, sb_use use);
// Gives back the newest scratch until `count` are left.
void sb_pool_pop_scratch(sb_pool *pool, uint64_t count);

// Before a second try at something that lacked memory: waits, and frees every idle buffer. Returns
// sb_call_ok.
bool sb_reclaim_memory(sb_call *call);

// ---- buffer.c ----

// A new buffer from the driver, or NULL and the cause.
cl_mem sb_buffer_create(const sb_context *context, uint64_t bytes, cl_int *code);
// Whether the process could map that many more bytes, and still leave the driver what it needs.
bool sb_host_has_room(uint64_t bytes);
