// Provides buffers. The device has its own memory, so even CL_MEM_USE_HOST_PTR makes a copy.
#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier): for MAP_ANONYMOUS
#include "driver/driver.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    MAX_BUFFERS = 1 << 18,
    MAX_PATTERN_BYTES = 128,
    MAX_IDLE_UPLOAD = 1 << 20, // An idle device drops larger ones, as its probes need none.
};

// An idle device never touches most of its memory, which may be more than the host has.
static char *new_memory(size_t size) {
    if (!is_idle()) {
        char *bytes = malloc(size);
        return bytes ? memset(bytes, POISON, size) : NULL;
    }
    char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}

static void free_memory(const buffer *owner) {
    if (is_idle())
        munmap(owner->bytes, owner->size);
    else
        free(owner->bytes);
}

// Buffers lie in one array, so that an address tells whether it is one. A slot without bytes is
// free.
static buffer buffers[MAX_BUFFERS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

bool is_buffer(cl_mem handle) {
    return (uintptr_t)handle - (uintptr_t)buffers < sizeof buffers;
}

static buffer *new_buffer(cl_mem_flags flags, char *bytes, size_t size) {
    pthread_mutex_lock(&lock);
    buffer *slot = buffers;
    while (slot->bytes)
        if (++slot == buffers + MAX_BUFFERS)
            fail("there are more than %d buffers", MAX_BUFFERS);
    *slot = (buffer){.flags = flags, .bytes = bytes, .size = size};
    pthread_mutex_unlock(&lock);
    begin_object(&slot->header);
    return slot;
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                            cl_int *code) {
    if (size == 0 || size > max_buffer_bytes())
        return created(NULL, CL_INVALID_BUFFER_SIZE, code);
    if (!host != !(flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)))
        return created(NULL, CL_INVALID_HOST_PTR, code);
    char *bytes = new_memory(size);
    if (!bytes)
        return created(NULL, CL_MEM_OBJECT_ALLOCATION_FAILURE, code);
    if (host)
        memcpy(bytes, host, size);
    return created(new_buffer(flags, bytes, size), CL_SUCCESS, code);
}

cl_int release_buffer(cl_mem handle) {
    if (handle && release(handle)) {
        free_memory((buffer *)handle);
        pthread_mutex_lock(&lock);
        ((buffer *)handle)->bytes = NULL;
        pthread_mutex_unlock(&lock);
    }
    return CL_SUCCESS;
}

static cl_int get_buffer_info(cl_mem handle, cl_mem_info what, size_t room, void *to,
                              size_t *size) {
    const question q = {room, to, size};
    const buffer *asked = (buffer *)handle;
    switch (what) {
    case CL_MEM_SIZE: return ANSWER(q, size_t, asked->size);
    case CL_MEM_FLAGS: return ANSWER(q, cl_mem_flags, asked->flags);
    case CL_MEM_CONTEXT: return ANSWER(q, cl_context, the_context());
    case CL_MEM_ASSOCIATED_MEMOBJECT: return ANSWER(q, cl_mem, NULL);
    case CL_MEM_OFFSET: return ANSWER(q, size_t, 0);
    default: return CL_INVALID_VALUE;
    }
}

// Returns NULL unless the buffer holds all of that range.
static char *span_of(cl_mem handle, size_t offset, size_t size) {
    const buffer *whole = (buffer *)handle;
    const bool fits = size > 0 && offset <= whole->size && size <= whole->size - offset;
    return fits ? whole->bytes + offset : NULL;
}

// A transfer copies from `from`, or fills with the pattern if there is one.
typedef struct transfer {
    char *to;
    const char *from;
    size_t size;
    cl_mem held[2];
    char pattern[MAX_PATTERN_BYTES];
    size_t pattern_size;
} transfer;

static void run_transfer(void *work) {
    transfer *t = work;
    if (t->from)
        memmove(t->to, t->from, t->size);
    else if (t->pattern_size == 1)
        memset(t->to, t->pattern[0], t->size);
    else
        for (size_t offset = 0; offset < t->size; offset += t->pattern_size)
            memcpy(t->to + offset, t->pattern, t->pattern_size);
    for (size_t i = 0; i < COUNT_OF(t->held); i++)
        release_buffer(t->held[i]);
    free(t);
}

static cl_int enqueue_transfer(transfer request, bool blocking, cl_event *event) {
    if (!request.to || !(request.from || request.pattern_size))
        return CL_INVALID_VALUE;
    for (size_t i = 0; i < COUNT_OF(request.held) && request.held[i]; i++)
        retain(request.held[i]);
    return enqueue(run_transfer, memcpy(allocate(sizeof request), &request, sizeof request),
                   blocking, event);
}

static cl_int read_buffer(cl_command_queue queue, cl_mem from, cl_bool blocking, size_t offset,
                          size_t size, void *to, cl_uint waits, const cl_event *wait_list,
                          cl_event *event) {
    log_request((log_entry){"download", size});
    // A single byte is a bool, by which a program mostly asks whether its input is the usual one.
    const transfer made_up = {to, NULL, size, .pattern = {(char)(size == 1)}, .pattern_size = 1};
    if (((buffer *)from)->is_stale)
        return enqueue_transfer(made_up, blocking, event);
    return enqueue_transfer((transfer){to, span_of(from, offset, size), size, {from}}, blocking,
                            event);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem to, cl_bool blocking, size_t offset,
                           size_t size, const void *from, cl_uint waits, const cl_event *wait_list,
                           cl_event *event) {
    log_request((log_entry){"upload", size});
    ((buffer *)to)->is_stale = is_idle() && size > MAX_IDLE_UPLOAD;
    if (((buffer *)to)->is_stale)
        return enqueue(free, NULL, blocking, event);
    return enqueue_transfer((transfer){span_of(to, offset, size), from, size, {to}}, blocking,
                            event);
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                          size_t to_offset, size_t size, cl_uint waits, const cl_event *wait_list,
                          cl_event *event) {
    if (from == to && from_offset < to_offset + size && to_offset < from_offset + size)
        return CL_MEM_COPY_OVERLAP;
    const transfer copy = {
        span_of(to, to_offset, size), span_of(from, from_offset, size), size, {to, from}};
    return enqueue_transfer(copy, false, event);
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem to, const void *pattern,
                          size_t pattern_size, size_t offset, size_t size, cl_uint waits,
                          const cl_event *wait_list, cl_event *event) {
    if (pattern_size == 0 || MAX_PATTERN_BYTES % pattern_size || (offset | size) % pattern_size)
        return CL_INVALID_VALUE;
    transfer fill = {span_of(to, offset, size), NULL, size, {to}, .pattern_size = pattern_size};
    memcpy(fill.pattern, pattern, pattern_size);
    return enqueue_transfer(fill, false, event);
}

void provide_buffers(cl_icd_dispatch *table) {
    table->clCreateBuffer = create_buffer;
    table->clReleaseMemObject = release_buffer;
    table->clGetMemObjectInfo = get_buffer_info;
    table->clEnqueueReadBuffer = read_buffer;
    table->clEnqueueWriteBuffer = write_buffer;
    table->clEnqueueCopyBuffer = copy_buffer;
    table->clEnqueueFillBuffer = fill_buffer;
}
