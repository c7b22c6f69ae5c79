// Tensors over the caller's host memory. A device that shares the host's memory works on it in
// place. Any other gets a copy, because ROCm would read each element over the bus.
#include "runtime/call.h"

#include <stdlib.h>

// The number of pieces that end at or before the address.
static size_t pieces_before(const sb_borrowed *borrowed, uintptr_t address) {
    size_t low = 0, high = borrowed->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)borrowed->pieces[middle].start + borrowed->pieces[middle].bytes <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static sb_transfer whole(const sb_piece *piece) {
    return (sb_transfer){piece->buffer, 0, piece->bytes, piece->start};
}

static void copy_to_device(sb_call *call, sb_piece *piece, sb_dtype dtype) {
    sb_tensor copy =
        sb_tensor_wrap(NULL, 0, dtype, SB_SHAPE((int64_t)(piece->bytes / sb_element_size(dtype))));
    sb_buffer *buffer = sb_pool_take(call, &copy, SB_FOR_BORROWED);
    if (!buffer)
        return;
    buffer->read_only = !piece->writable;
    piece->buffer = copy.buffer;
    sb_enqueue_write(call, whole(piece));
    if (!sb_call_ok(call))
        sb_pool_give_back(&call->context->pool, copy.buffer, SB_FOR_BORROWED);
}

static void share_with_device(sb_call *call, sb_piece *piece) {
    cl_mem_flags access = piece->writable ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY;
    cl_int code = CL_SUCCESS;
    piece->buffer = clCreateBuffer(call->context->handle, CL_MEM_USE_HOST_PTR | access,
                                   piece->bytes, piece->start, &code);
    sb_call_opencl(call, "clCreateBuffer", code);
}

static void make_room(sb_call *call, sb_borrowed *borrowed) {
    if (borrowed->count < borrowed->capacity)
        return;
    size_t capacity = 2 * borrowed->capacity + 16;
    sb_piece *pieces = realloc(borrowed->pieces, capacity * sizeof *pieces);
    if (pieces)
        *borrowed = (sb_borrowed){pieces, borrowed->count, capacity};
    else
        sb_call_fail(call, SB_ERROR_MEMORY, "out of host memory");
}

static void add_piece(sb_call *call, size_t place, sb_piece piece, sb_dtype dtype) {
    sb_context *context = call->context;
    sb_borrowed *borrowed = &context->borrowed;
    make_room(call, borrowed);
    if (piece.bytes > context->max_buffer_bytes)
        sb_call_fail(call, SB_ERROR_MEMORY,
                     "the memory spans %zu bytes, and the device's largest buffer has %zu",
                     piece.bytes, (size_t)context->max_buffer_bytes);
    if (sb_call_ok(call) && context->has_own_memory)
        copy_to_device(call, &piece, dtype);
    else if (sb_call_ok(call))
        share_with_device(call, &piece);
    if (!sb_call_ok(call))
        return;
    memmove(&borrowed->pieces[place + 1], &borrowed->pieces[place],
            (borrowed->count++ - place) * sizeof piece);
    borrowed->pieces[place] = piece;
}

// OpenCL leaves overlapping buffers undefined, so views of one piece of memory share a buffer.
static const sb_piece *find_or_add_piece(sb_call *call, sb_piece wanted, sb_dtype dtype) {
    const sb_borrowed *borrowed = &call->context->borrowed;
    uintptr_t start = (uintptr_t)wanted.start, end = start + wanted.bytes;
    size_t place = pieces_before(borrowed, start);
    if (place == borrowed->count || (uintptr_t)borrowed->pieces[place].start >= end) {
        add_piece(call, place, wanted, dtype);
        return sb_call_ok(call) ? &borrowed->pieces[place] : NULL;
    }
    const sb_piece *piece = &borrowed->pieces[place];
    uintptr_t first = (uintptr_t)piece->start;
    sb_require_cause(call, SB_CAUSE_OVERLAP,
                     start >= first && end <= first + piece->bytes &&
                         piece->writable >= wanted.writable,
                     "the memory overlaps a borrowed piece that does not hold it, or is read-only");
    sb_require_cause(call, SB_CAUSE_OVERLAP, (start - first) % sb_element_size(dtype) == 0,
                     "the memory lies in a borrowed piece whose start is not aligned for %s",
                     sb_dtype_name(dtype));
    return sb_call_ok(call) ? piece : NULL;
}

sb_status sb_tensor_borrow(sb_context *context, sb_tensor *tensor, void *data, bool writable) {
    sb_call call = sb_call_begin(context, "sb_tensor_borrow");
    sb_require(&call, tensor != NULL, "the tensor is NULL");
    sb_require(&call, !sb_tensor_error(tensor), "the tensor is not usable: %s",
               sb_tensor_error(tensor));
    if (!tensor || !sb_call_ok(&call) || sb_element_count(*tensor) == 0)
        return sb_call_end(&call);
    int64_t size = (int64_t)sb_element_size(tensor->dtype), lowest = 0, highest = 0;
    sb_require(&call, data && (uintptr_t)data % (size_t)size == 0,
               "the memory is NULL, or not aligned for its type");
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    sb_extent(tensor, &lowest, &highest);
    const sb_piece wanted = {.start = (char *)data + lowest * size,
                             .bytes = (size_t)((highest - lowest + 1) * size),
                             .writable = writable};
    const sb_piece *piece = find_or_add_piece(&call, wanted, tensor->dtype);
    if (piece) {
        tensor->buffer = piece->buffer;
        tensor->offset = ((char *)data - piece->start) / size;
    }
    return sb_call_end(&call);
}

void sb_forget_borrowed(sb_context *context) {
    for (sb_borrowed *borrowed = &context->borrowed; borrowed->count > 0;) {
        cl_mem buffer = borrowed->pieces[--borrowed->count].buffer;
        if (context->has_own_memory)
            sb_pool_give_back(&context->pool, buffer, SB_FOR_BORROWED);
        else
            clReleaseMemObject(buffer);
    }
}

// The memory is the caller's again whatever has failed, so this always waits.
sb_status sb_return_borrowed(sb_context *context) {
    sb_call call = sb_call_begin(context, "sb_return_borrowed");
    if (!context || sb_has_forked(context))
        return sb_call_end(&call);
    // A driver that shares memory may still keep a copy. OpenCL allows a read of such a buffer into
    // its own host memory, and that is one command where mapping takes two.
    for (size_t i = 0; i < context->borrowed.count; i++)
        if (context->borrowed.pieces[i].writable)
            sb_enqueue_read(&call, whole(&context->borrowed.pieces[i]));
    sb_synchronize(&call);
    sb_forget_borrowed(context);
    sb_report_fault(&call);
    return sb_call_end(&call);
}
