// Runs a C handler, and keeps its failure, its temporary memory and its results.
#include "torch/binding.h"
#include "torch/precision.h"
#include "torch/tensors.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(SB_ATEN_MAX_RANK == SB_MAX_RANK, "the gate passes on what the library takes");

enum { CHUNK_BYTES = 8192 };

static void keep_failure(sb_aten_call *call, sb_aten_outcome outcome, sb_status status,
                         sb_cause cause, const char *format, va_list values) {
    if (!sb_aten_ok(call))
        return;
    call->outcome = outcome;
    call->failure->status = status;
    call->failure->cause = cause;
    vsnprintf(call->failure->message, sizeof call->failure->message, format, values);
}

bool sb_aten_require(sb_aten_call *call, bool holds, sb_cause cause, const char *format, ...) {
    if (!holds) {
        va_list values;
        va_start(values, format);
        keep_failure(call, SB_ATEN_FAILED, SB_ERROR_ARGUMENT, cause, format, values);
        va_end(values);
    }
    return sb_aten_ok(call);
}

void sb_aten_fail(sb_aten_call *call, sb_status status, const char *format, ...) {
    va_list values;
    va_start(values, format);
    keep_failure(call, SB_ATEN_FAILED, status, SB_CAUSE_NONE, format, values);
    va_end(values);
}

void sb_aten_refuse(sb_aten_call *call, const char *format, ...) {
    va_list values;
    va_start(values, format);
    keep_failure(call, SB_ATEN_UNSUPPORTED, SB_ERROR_UNSUPPORTED, SB_CAUSE_NONE, format, values);
    va_end(values);
}

void sb_aten_leave_to_pytorch(sb_aten_call *call) {
    if (sb_aten_ok(call))
        call->outcome = SB_ATEN_LEFT_TO_PYTORCH;
}

void sb_aten_check(sb_aten_call *call, sb_status status) {
    if (status == SB_OK || !sb_aten_ok(call))
        return;
    sb_aten_fail(call, status, "%s", sb_context_error(call->context));
    call->failure->cause = sb_context_cause(call->context);
    if (call->failure->cause == SB_CAUSE_DTYPE)
        call->outcome = SB_ATEN_UNSUPPORTED;
}

// Each chunk from the heap begins with the address of the one before it.
static void add_chunk(sb_aten_call *call, size_t bytes) {
    void **chunk = malloc(alignof(max_align_t) + bytes);
    if (!chunk) {
        sb_aten_fail(call, SB_ERROR_MEMORY, "out of host memory");
        return;
    }
    *chunk = call->latest_chunk;
    call->latest_chunk = chunk;
    call->free_memory = (char *)chunk + alignof(max_align_t);
    call->free_bytes = bytes;
}

void *sb_aten_allocate(sb_aten_call *call, size_t count, size_t size) {
    const size_t alignment = alignof(max_align_t);
    if (size && count > SIZE_MAX / 2 / size)
        sb_aten_fail(call, SB_ERROR_MEMORY, "out of host memory");
    const size_t bytes = (count * size + alignment - 1) / alignment * alignment;
    if (sb_aten_ok(call) && bytes > call->free_bytes)
        add_chunk(call, bytes + CHUNK_BYTES);
    if (!sb_aten_ok(call))
        return NULL;
    void *memory = memset(call->free_memory, 0, bytes);
    call->free_memory += bytes;
    call->free_bytes -= bytes;
    return memory;
}

sb_random sb_aten_random(sb_aten_call *call) {
    return (sb_random){.seed = sb_aten_ok(call) ? call->host->next_seed(call->host) : 0};
}

// Returns the index of the written argument that y is, or -1.
static int written_argument(const sb_aten_call *call, sb_tensor y) {
    for (int i = 0; i < call->request->argument_count; i++)
        if (call->request->arguments[i].tensor.access == SB_ATEN_WRITTEN &&
            sb_aten_is_same(call->given[i].tensor, y))
            return i;
    return -1;
}

static const sb_aten_allocation *allocation_of(const sb_aten_call *call, sb_tensor y) {
    const int64_t byte = y.offset * (int64_t)sb_element_size(y.dtype);
    for (const sb_aten_allocation *made = call->latest_allocation; made; made = made->previous)
        if (made->buffer == y.buffer && byte >= made->start_byte &&
            byte < made->start_byte + made->bytes)
            return made;
    return NULL;
}

// PyTorch has no negative strides.
static bool runs_backward(sb_tensor y) {
    for (int axis = 0; axis < y.rank; axis++)
        if (y.strides[axis] < 0)
            return true;
    return false;
}

void sb_aten_return(sb_aten_call *call, sb_tensor y) {
    sb_aten_result result = {.kind = SB_ATEN_TENSOR, .storage = -1};
    sb_aten_require(call, !y.flaw, SB_CAUSE_SHAPE, "%s", y.flaw ? y.flaw : "");
    if (call->rounded_to && sb_aten_is_float(y.dtype))
        y = sb_aten_cast(call, y, call->rounded_to);
    result.argument = sb_is_present(y) ? written_argument(call, y) : -1;
    if (sb_is_present(y) && result.argument < 0 && sb_element_count(y) > 0) {
        if (runs_backward(y) || !allocation_of(call, y))
            y = sb_aten_clone(call, y);
        const sb_aten_allocation *made = allocation_of(call, y);
        if (!made)
            return;
        result.storage = made->index;
        result.offset = y.offset - made->start_byte / (int64_t)sb_element_size(y.dtype);
    }
    result.kind = sb_is_present(y) ? SB_ATEN_TENSOR : SB_ATEN_NONE;
    result.dtype = (int)y.dtype;
    result.rank = y.rank;
    memcpy(result.shape, y.shape, sizeof y.shape);
    memcpy(result.strides, y.strides, sizeof y.strides);
    if (sb_aten_ok(call))
        call->host->add_result(call->host, &result);
}

void sb_aten_return_number(sb_aten_call *call, const sb_aten_value *number) {
    const sb_aten_result result = {
        .kind = number->kind, .integer = number->integer, .real = number->real};
    if (sb_aten_ok(call))
        call->host->add_result(call->host, &result);
}

int sb_aten_dtype_named(const char *name) {
    for (int dtype = SB_FLOAT32; dtype <= SB_FLOAT64; dtype++)
        if (strcmp(name, sb_dtype_name((sb_dtype)dtype)) == 0)
            return dtype;
    return SB_ABSENT;
}

sb_aten_outcome sb_aten_run(sb_context *context, const sb_aten_request *request, sb_aten_host *host,
                            sb_aten_failure *failure) {
    alignas(max_align_t) char first_chunk[CHUNK_BYTES];
    sb_aten_call call = {.context = context,
                         .is_on_device = request->is_on_device,
                         .is_in_place = request->is_in_place,
                         .default_dtype = (sb_dtype)request->default_dtype,
                         .request = request,
                         .host = host,
                         .failure = failure,
                         .free_memory = first_chunk,
                         .free_bytes = sizeof first_chunk};
    call.given = sb_aten_bind_arguments(&call);
    const sb_aten_value *arguments = sb_aten_ok(&call) ? sb_aten_in_one_precision(&call) : NULL;
    if (sb_aten_ok(&call))
        request->handler->run(&call, arguments);
    if (call.has_borrowed)
        sb_aten_check(&call, sb_return_borrowed(context));
    while (call.latest_chunk) {
        void **chunk = call.latest_chunk;
        call.latest_chunk = *chunk;
        free(chunk);
    }
    return call.outcome;
}
