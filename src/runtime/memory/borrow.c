// Makes tensors over the caller's host memory. A device that shares the host's memory works on it
// in place. Any other gets a copy, because ROCm would read each element over the bus.
#include "runtime/call.h"

#include <stdlib.h>

// Returns the number of regions that end at or before the address.
static size_t regions_before(const sb_borrowed *borrowed, uintptr_t address) {
    size_t low = 0, high = borrowed->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)borrowed->regions[middle].start + borrowed->regions[middle].bytes <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static sb_transfer transfer_of(const sb_region *region) {
    return (sb_transfer){.buffer = region->buffer, .bytes = region->bytes, .host = region->start};
}

static void copy_to_device(sb_call *call, sb_region *region, sb_dtype dtype) {
    sb_tensor copy =
        sb_tensor_wrap(NULL, 0, dtype, SB_SHAPE((int64_t)(region->bytes / sb_element_size(dtype))));
    sb_buffer *buffer = sb_pool_take(call, &copy, SB_FOR_BORROWED);
    if (!buffer)
        return;
    buffer->read_only = !region->writable;
    region->buffer = copy.buffer;
    sb_enqueue_write(call, transfer_of(region));
    if (!sb_call_ok(call))
        sb_pool_give_back(&call->context->pool, copy.buffer, SB_FOR_BORROWED);
}

// A program lends the same addresses again and again, and a buffer takes longer to create than a
// small op to run. PoCL's holds only an address, so it does no harm while the memory is not lent.
static sb_region *returned_region(sb_context *context, const sb_region *like) {
    const uint64_t hash = sb_hash_word(2 * like->bytes + like->writable, (uintptr_t)like->start);
    return &context->borrowed.returned[hash % SB_RETURNED_REGIONS];
}

static void share_with_device(sb_call *call, sb_region *region) {
    sb_region *returned = returned_region(call->context, region);
    if (returned->start == region->start && returned->bytes == region->bytes &&
        returned->writable == region->writable) {
        region->buffer = returned->buffer;
        *returned = (sb_region){0};
        return;
    }
    cl_mem_flags access = region->writable ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY;
    cl_int code = CL_SUCCESS;
    region->buffer = clCreateBuffer(call->context->handle, CL_MEM_USE_HOST_PTR | access,
                                    region->bytes, region->start, &code);
    sb_call_opencl(call, "clCreateBuffer", code);
}

static void make_room(sb_call *call, sb_borrowed *borrowed) {
    if (borrowed->count < borrowed->capacity)
        return;
    size_t capacity = 2 * borrowed->capacity + 16;
    sb_region *regions = realloc(borrowed->regions, capacity * sizeof *regions);
    if (!regions) {
        sb_call_fail(call, SB_ERROR_MEMORY, "out of host memory");
        return;
    }
    borrowed->regions = regions;
    borrowed->capacity = capacity;
}

static void add_region(sb_call *call, size_t index, sb_region region, sb_dtype dtype) {
    sb_context *context = call->context;
    sb_borrowed *borrowed = &context->borrowed;
    make_room(call, borrowed);
    if (!context->has_own_memory && region.bytes > context->promised_buffer_bytes)
        sb_call_fail(call, SB_ERROR_MEMORY,
                     "the memory spans %zu bytes, and the device's largest buffer has %zu",
                     region.bytes, (size_t)context->promised_buffer_bytes);
    if (sb_call_ok(call) && context->has_own_memory)
        copy_to_device(call, &region, dtype);
    else if (sb_call_ok(call))
        share_with_device(call, &region);
    if (!sb_call_ok(call))
        return;
    memmove(&borrowed->regions[index + 1], &borrowed->regions[index],
            (borrowed->count++ - index) * sizeof region);
    borrowed->regions[index] = region;
}

// OpenCL leaves overlapping buffers undefined, so views of one region share a buffer.
static const sb_region *find_or_add_region(sb_call *call, sb_region requested, sb_dtype dtype) {
    const sb_borrowed *borrowed = &call->context->borrowed;
    uintptr_t start = (uintptr_t)requested.start, end = start + requested.bytes;
    size_t index = regions_before(borrowed, start);
    if (index == borrowed->count || (uintptr_t)borrowed->regions[index].start >= end) {
        add_region(call, index, requested, dtype);
        return sb_call_ok(call) ? &borrowed->regions[index] : NULL;
    }
    const sb_region *region = &borrowed->regions[index];
    uintptr_t first = (uintptr_t)region->start;
    sb_require_cause(call, SB_CAUSE_OVERLAP,
                     start >= first && end <= first + region->bytes &&
                         region->writable >= requested.writable,
                     "the memory overlaps a borrowed piece that does not hold it, or is read-only");
    sb_require_cause(call, SB_CAUSE_OVERLAP, (start - first) % sb_element_size(dtype) == 0,
                     "the memory lies in a borrowed piece whose start is not aligned for %s",
                     sb_dtype_name(dtype));
    return sb_call_ok(call) ? region : NULL;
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
    const sb_region requested = {.start = (char *)data + lowest * size,
                                 .bytes = (size_t)((highest - lowest + 1) * size),
                                 .writable = writable};
    const sb_region *region = find_or_add_region(&call, requested, tensor->dtype);
    if (region) {
        tensor->buffer = region->buffer;
        tensor->offset = ((char *)data - region->start) / size;
    }
    return sb_call_end(&call);
}

const sb_region *sb_region_of(sb_call *call, cl_mem buffer) {
    const sb_borrowed *borrowed = &call->context->borrowed;
    if (!call->context->calls_directly || borrowed->count == 0)
        return NULL;
    void *start = NULL;
    sb_call_opencl(call, "clGetMemObjectInfo",
                   clGetMemObjectInfo(buffer, CL_MEM_HOST_PTR, sizeof start, (void *)&start, NULL));
    const size_t index = regions_before(borrowed, (uintptr_t)start);
    const bool is_found = index < borrowed->count && borrowed->regions[index].buffer == buffer;
    return is_found ? &borrowed->regions[index] : NULL;
}

static void forget(sb_region *returned) {
    if (returned->buffer)
        clReleaseMemObject(returned->buffer);
    *returned = (sb_region){0};
}

void sb_forget_returned(sb_context *context) {
    for (int i = 0; i < SB_RETURNED_REGIONS; i++)
        forget(&context->borrowed.returned[i]);
}

void sb_forget_borrowed(sb_context *context) {
    for (sb_borrowed *borrowed = &context->borrowed; borrowed->count > 0;) {
        const sb_region *region = &borrowed->regions[--borrowed->count];
        if (context->has_own_memory) {
            sb_pool_give_back(&context->pool, region->buffer, SB_FOR_BORROWED);
        } else if (context->calls_directly) {
            sb_region *returned = returned_region(context, region);
            forget(returned);
            *returned = *region;
        } else {
            clReleaseMemObject(region->buffer);
        }
    }
}

// The memory is the caller's again whatever has failed, so this always waits.
sb_status sb_return_borrowed(sb_context *context) {
    sb_call call = sb_call_begin(context, "sb_return_borrowed");
    if (!context || sb_has_forked(context))
        return sb_call_end(&call);
    // A driver that shares memory may still keep a copy, unless it has shown that it can be called
    // directly. OpenCL allows a read of such a buffer into its own host memory, and that is one
    // command where mapping takes two.
    for (size_t i = 0; !context->calls_directly && i < context->borrowed.count; i++)
        if (context->borrowed.regions[i].writable)
            sb_enqueue_read(&call, transfer_of(&context->borrowed.regions[i]));
    sb_synchronize(&call);
    sb_forget_borrowed(context);
    sb_report_fault(&call);
    return sb_call_end(&call);
}
