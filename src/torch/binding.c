// Gives PyTorch's tensors buffers of the library.
#include "torch/binding.h"

#include <stdlib.h>
#include <string.h>

// Says which bytes of the host's memory a tensor on the cpu spans.
typedef struct {
    sb_tensor *tensor;
    char *start, *end;
    bool is_written;
} span;

typedef struct {
    span *items;
    size_t count;
} spans;

static int64_t size_of(sb_dtype dtype) {
    return (int64_t)sb_element_size(dtype);
}

static cl_mem buffer_of(sb_aten_call *call, sb_aten_block *block) {
    if (block && !block->buffer)
        SB_ATEN_RUN(call, sb_memory_create, &block->buffer, block->bytes);
    return block ? block->buffer : NULL;
}

static void borrow(sb_aten_call *call, sb_tensor *tensor, void *data, bool is_written) {
    call->has_borrowed = true;
    SB_ATEN_RUN(call, sb_tensor_borrow, tensor, data, is_written);
}

static bool count_bytes(sb_tensor y, int64_t *bytes) {
    *bytes = size_of(y.dtype);
    bool fits = true;
    for (int axis = 0; axis < y.rank; axis++)
        fits &= !__builtin_mul_overflow(*bytes, y.shape[axis], bytes);
    return fits;
}

sb_tensor sb_aten_bind_new(sb_aten_call *call, sb_tensor y) {
    sb_aten_tensor place = {
        .dtype = (int)y.dtype, .rank = y.rank, .shape = y.shape, .strides = y.strides};
    int64_t bytes = 0;
    if (!count_bytes(y, &bytes))
        sb_aten_fail(call, SB_ERROR_MEMORY, "a result would have more than 2^63 bytes");
    if (sb_aten_ok(call) && bytes == 0)
        return y;
    sb_aten_allocation *made = sb_aten_allocate(call, 1, sizeof *made);
    const bool is_out = made && call->host->take_out && call->host->take_out(call->host, &place);
    if (made && !is_out && !call->host->allocate(call->host, (uint64_t)bytes, &place.storage))
        sb_aten_fail(call, SB_ERROR_MEMORY, "out of host memory for %lld bytes", (long long)bytes);
    if (call->is_on_device)
        y.buffer = buffer_of(call, place.storage.block);
    else
        borrow(call, &y, place.storage.data, true);
    if (!made || !sb_aten_ok(call))
        return SB_NONE;
    sb_aten_allocation *previous = call->latest_allocation;
    *made = (sb_aten_allocation){.previous = previous,
                                 .index = previous ? previous->index + 1 : 0,
                                 .buffer = y.buffer,
                                 .start_byte = y.offset * size_of(y.dtype),
                                 .bytes = place.offset * size_of(y.dtype) + bytes};
    call->latest_allocation = made;
    y.offset += place.offset;
    return y;
}

// Numbers and indices may come from the cpu. The gate has made them dense.
static void upload(sb_aten_call *call, sb_tensor *x, const void *data) {
    *x = sb_aten_bind_new(call, sb_tensor_wrap(NULL, 0, x->dtype, x->rank, x->shape));
    SB_ATEN_RUN(call, sb_write, *x, data, (size_t)(sb_element_count(*x) * size_of(x->dtype)));
}

static void bind_tensor(sb_aten_call *call, sb_aten_value *value, const sb_aten_tensor *given,
                        spans *on_cpu) {
    sb_tensor *x = &value->tensor;
    x->dtype = (sb_dtype)given->dtype;
    x->rank = given->rank;
    for (int axis = 0; axis < given->rank; axis++) {
        x->shape[axis] = given->shape[axis];
        x->strides[axis] = given->strides[axis];
    }
    if (given->access == SB_ATEN_SHAPE_ONLY)
        return;
    if (sb_element_count(*x) == 0) {
        // The library also counts no elements in a view that is too large for it.
        const char *flaw = sb_reshape(*x, x->rank, x->shape).flaw;
        sb_aten_require(call, !flaw, SB_CAUSE_SHAPE, "%s", flaw ? flaw : "");
        return;
    }
    const bool has_memory = given->storage.block || given->storage.data;
    if (!sb_aten_require(call, has_memory, SB_CAUSE_VALUE, "a tensor's storage has no memory"))
        return;
    if (given->is_on_device) {
        x->buffer = buffer_of(call, given->storage.block);
        x->offset = given->offset;
        return;
    }
    int64_t last = 0;
    for (int axis = 0; axis < x->rank; axis++)
        last += (x->shape[axis] - 1) * x->strides[axis];
    char *start = (char *)given->storage.data + given->offset * size_of(x->dtype);
    if (!call->is_on_device)
        on_cpu->items[on_cpu->count++] = (span){.tensor = x,
                                                .start = start,
                                                .end = start + (last + 1) * size_of(x->dtype),
                                                .is_written = given->access == SB_ATEN_WRITTEN};
    else
        value->host_data = start;
    if (call->is_on_device && !call->request->crosses_devices)
        upload(call, x, start);
}

static void bind_item(sb_aten_call *call, sb_aten_value *value, const sb_aten_argument *argument,
                      spans *on_cpu) {
    value->kind = argument->kind;
    value->integer = argument->integer;
    value->real = argument->kind == SB_ATEN_REAL ? argument->real : (double)argument->integer;
    value->dtype = argument->kind == SB_ATEN_DTYPE ? (sb_dtype)argument->integer : SB_ABSENT;
    value->text = argument->text;
    value->count = argument->count;
    value->integers = argument->integers;
    if (argument->kind == SB_ATEN_TENSOR)
        bind_tensor(call, value, &argument->tensor, on_cpu);
}

static int by_start(const void *a, const void *b) {
    const uintptr_t first = (uintptr_t)((const span *)a)->start;
    const uintptr_t second = (uintptr_t)((const span *)b)->start;
    return (first > second) - (first < second);
}

// Borrows overlapping spans as one vector of their widest type, so that they share a buffer.
static void borrow_together(sb_aten_call *call, const span *group, size_t count, const char *end) {
    sb_dtype widest = SB_UINT8;
    bool is_written = false;
    for (size_t i = 0; i < count; i++) {
        if (size_of(group[i].tensor->dtype) > size_of(widest))
            widest = group[i].tensor->dtype;
        is_written |= group[i].is_written;
    }
    const int64_t size = size_of(widest);
    char *start = group->start - (uintptr_t)group->start % (uintptr_t)size;
    sb_tensor whole = sb_tensor_wrap(NULL, 0, widest, SB_SHAPE((end - start + size - 1) / size));
    borrow(call, &whole, start, is_written);
    for (size_t i = 0; i < count; i++) {
        sb_tensor *x = group[i].tensor;
        x->buffer = whole.buffer;
        x->offset = (whole.offset * size + (group[i].start - start)) / size_of(x->dtype);
    }
}

static void borrow_all(sb_aten_call *call, spans on_cpu) {
    qsort(on_cpu.items, on_cpu.count, sizeof(span), by_start);
    for (size_t first = 0, next = 0; first < on_cpu.count; first = next) {
        const char *end = on_cpu.items[next++].end;
        for (; next < on_cpu.count && on_cpu.items[next].start < end; next++)
            end = on_cpu.items[next].end > end ? on_cpu.items[next].end : end;
        borrow_together(call, &on_cpu.items[first], next - first, end);
    }
}

const sb_aten_value *sb_aten_bind_arguments(sb_aten_call *call) {
    const sb_aten_argument *arguments = call->request->arguments;
    const size_t count = (size_t)call->request->argument_count;
    size_t most_tensors = count;
    for (size_t i = 0; i < count; i++)
        most_tensors += arguments[i].kind == SB_ATEN_LIST ? (size_t)arguments[i].count : 0;
    sb_aten_value *values = sb_aten_allocate(call, most_tensors, sizeof *values);
    spans on_cpu = {.items = sb_aten_allocate(call, most_tensors, sizeof(span))};
    if (!values || !on_cpu.items)
        return NULL;
    // The items of all lists follow the arguments.
    sb_aten_value *next_item = values + count;
    for (size_t i = 0; i < count; i++) {
        bind_item(call, &values[i], &arguments[i], &on_cpu);
        if (arguments[i].kind != SB_ATEN_LIST)
            continue;
        values[i].items = next_item;
        for (int j = 0; j < arguments[i].count; j++)
            bind_item(call, next_item++, &arguments[i].items[j], &on_cpu);
    }
    if (on_cpu.count)
        borrow_all(call, on_cpu);
    for (sb_aten_value *list = values; list < values + count; list++) {
        if (list->kind != SB_ATEN_LIST)
            continue;
        list->tensors = sb_aten_allocate(call, (size_t)list->count, sizeof(sb_tensor));
        for (int j = 0; list->tensors && j < list->count; j++)
            list->tensors[j] = list->items[j].tensor;
    }
    return values;
}
