// Device memory comes from a pool. The queue is in order, so a returned buffer is safe to reuse at
// once. No operation's cost depends on the number of buffers.
#pragma once

#include "runtime/table.h"

#include <pthread.h>
#include <samebits/tensor.h>

typedef struct sb_call sb_call;

// There are eight classes per doubling, up to the largest tensor.
enum { SB_SIZE_CLASSES = 352 };

typedef enum sb_use { SB_FREE, SB_FOR_TENSOR, SB_FOR_SCRATCH, SB_FOR_BORROWED } sb_use;

typedef struct sb_link {
    struct sb_link *previous, *next; // in a circular list
} sb_link;

typedef struct sb_buffer {
    sb_entry entry;
    cl_mem handle;
    char *address; // in the host's memory, once sb_host_address has asked for it
    uint64_t bytes, requested_bytes;
    int size_class;
    sb_use use;
    bool read_only;          // a copy of memory that was borrowed for reading
    sb_link by_size, by_age; // while it is free
    struct sb_buffer *older_scratch;
} sb_buffer;

typedef struct sb_pool {
    // Any thread may release a tensor. Only the context's own thread adds or removes buffers, so
    // that thread can look them up without the lock.
    pthread_mutex_t lock;
    sb_table buffers;
    sb_link free_by_size[SB_SIZE_CLASSES], free_by_age; // oldest first
    sb_buffer *scratch;                                 // the top of a stack
    uint64_t scratch_count;
    uint64_t held, in_use, peak_in_use, allocations;
    uint32_t evicted[SB_SIZE_CLASSES]; // buffers that were freed for being idle
    uint64_t missed_bytes;             // of evicted buffers that were needed again
} sb_pool;

void sb_pool_init(sb_pool *pool);
void sb_pool_destroy(sb_pool *pool);

// Returns NULL for a buffer that is not the pool's.
sb_buffer *sb_pool_find(const sb_pool *pool, cl_mem handle);
// Returns an idle buffer that holds `bytes`, or NULL.
sb_buffer *sb_pool_reuse(sb_pool *pool, uint64_t bytes, sb_use use);
// Makes room for a new buffer and returns its record, or NULL without memory. The caller sets the
// handle and calls sb_pool_add, or frees the record.
sb_buffer *sb_pool_prepare(sb_context *context, uint64_t bytes);
void sb_pool_add(sb_pool *pool, sb_buffer *buffer, sb_use use);
// Makes a buffer idle. Does nothing unless the buffer is the pool's and has that use.
void sb_pool_give_back(sb_pool *pool, cl_mem handle, sb_use use);
// Gives back the newest scratch buffers until `count` are left.
void sb_pool_pop_scratch(sb_pool *pool, uint64_t count);
// Takes the newest scratch buffer off the stack, and gives it the use SB_FOR_TENSOR.
cl_mem sb_pool_keep_scratch(sb_pool *pool);
void sb_pool_free_idle(sb_pool *pool);

// ---- allocate.c ----

// Gives the dense tensor a buffer. Returns NULL after a failure.
sb_buffer *sb_pool_take(sb_call *call, sb_tensor *tensor, sb_use use);
// Returns a buffer of that many bytes, with the use SB_FOR_TENSOR.
cl_mem sb_pool_take_bytes(sb_call *call, uint64_t bytes);

// ---- buffer.c ----

// Returns a new buffer from the driver, or NULL and the driver's code.
cl_mem sb_buffer_create(const sb_context *context, uint64_t bytes, cl_int *code);
// Returns whether the process could map that many more bytes and leave the driver what it needs.
bool sb_host_has_room(uint64_t bytes);
