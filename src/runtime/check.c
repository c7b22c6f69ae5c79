// Checks the operands of every op: their types, shapes, buffers and overlaps.
#include "runtime/call.h"

#include <inttypes.h>

typedef struct buffer_info {
    size_t bytes, origin;
    cl_context owner;
    cl_mem parent;
    cl_mem_flags access;
} buffer_info;

// The context knows its own buffers. The driver is asked about any other at each use, as the
// caller may have released it and got the same handle for another.
static buffer_info describe_buffer(sb_call *call, cl_mem buffer) {
    const sb_buffer *own = sb_pool_find(&call->context->pool, buffer);
    if (own)
        return (buffer_info){.bytes = own->bytes,
                             .owner = call->context->handle,
                             .access = own->read_only ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE};
    const sb_region *region = sb_region_of(call, buffer);
    if (region)
        return (buffer_info){.bytes = region->bytes,
                             .owner = call->context->handle,
                             .access = CL_MEM_USE_HOST_PTR |
                                       (region->writable ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY)};
    buffer_info info = {0};
    cl_int code = CL_SUCCESS;
    SB_QUERY(code, clGetMemObjectInfo, buffer, CL_MEM_SIZE, info.bytes);
    SB_QUERY(code, clGetMemObjectInfo, buffer, CL_MEM_OFFSET, info.origin);
    SB_QUERY(code, clGetMemObjectInfo, buffer, CL_MEM_CONTEXT, info.owner);
    SB_QUERY(code, clGetMemObjectInfo, buffer, CL_MEM_ASSOCIATED_MEMOBJECT, info.parent);
    SB_QUERY(code, clGetMemObjectInfo, buffer, CL_MEM_FLAGS, info.access);
    sb_call_opencl(call, "clGetMemObjectInfo", code);
    return info;
}

static void check_buffer(sb_call *call, sb_operand *operand) {
    const sb_tensor *x = &operand->tensor;
    sb_require(call, x->buffer != NULL, "%s has no buffer", operand->name);
    if (!sb_call_ok(call))
        return;
    const buffer_info info = describe_buffer(call, x->buffer);
    sb_require(call, info.owner == call->context->handle,
               "%s is in a buffer of another OpenCL context", operand->name);
    // Kernels read back what they have written to an output.
    sb_require(call, !(info.access & CL_MEM_WRITE_ONLY), "%s is in a write-only buffer",
               operand->name);
    sb_require(call, !((operand->flags & SB_OUT) && (info.access & CL_MEM_READ_ONLY)),
               "%s is in a read-only buffer", operand->name);

    int64_t lowest = 0, highest = 0, capacity = (int64_t)(info.bytes / sb_element_size(x->dtype));
    sb_extent(x, &lowest, &highest);
    sb_require(call, x->offset + lowest >= 0 && x->offset + highest < capacity,
               "%s %s reaches elements %" PRId64 " to %" PRId64 " of a buffer that holds %" PRId64,
               operand->name, sb_shape_text(*x).text, x->offset + lowest, x->offset + highest,
               capacity);
    call->meets_host_memory |= (info.access & CL_MEM_USE_HOST_PTR) != 0;
    operand->root = info.parent ? info.parent : x->buffer;
    operand->root_offset = x->offset + (int64_t)(info.origin / sb_element_size(x->dtype));
}

static bool same_view(const sb_operand *a, const sb_operand *b) {
    bool same = a->root_offset == b->root_offset && a->tensor.rank == b->tensor.rank &&
                sb_element_size(a->tensor.dtype) == sb_element_size(b->tensor.dtype);
    for (int d = 0; same && d < a->tensor.rank; d++)
        same = a->tensor.shape[d] == b->tensor.shape[d] &&
               (a->tensor.shape[d] == 1 || a->tensor.strides[d] == b->tensor.strides[d]);
    return same;
}

static void check_type(sb_call *call, const char *name, sb_dtype given, sb_dtype expected) {
    if (!call->takes_halves || expected != SB_FLOAT32) {
        sb_require_cause(call, SB_CAUSE_DTYPE, given == expected, "%s is %s, and must be %s", name,
                         sb_dtype_name(given), sb_dtype_name(expected));
        return;
    }
    sb_require_cause(call, SB_CAUSE_DTYPE, sb_is_real(given),
                     "%s is %s, and must be float32, float16 or bfloat16", name,
                     sb_dtype_name(given));
    for (int i = 0; sb_is_half(given) && i < call->operand_count; i++) {
        const sb_operand *other = &call->operands[i];
        sb_require_cause(call, SB_CAUSE_DTYPE,
                         !sb_is_half(other->tensor.dtype) || other->tensor.dtype == given,
                         "%s is %s and %s is %s, and an op takes only one of those", other->name,
                         sb_dtype_name(other->tensor.dtype), name, sb_dtype_name(given));
    }
}

void sb_check(sb_call *call, const char *name, sb_tensor x, sb_dtype dtype, int flags) {
    if (!sb_call_ok(call) || (!sb_is_present(x) && (flags & SB_OPTIONAL)))
        return;
    sb_require(call, !sb_tensor_error(&x), "%s is not usable: %s", name, sb_tensor_error(&x));
    check_type(call, name, x.dtype, dtype);
    sb_require(call, call->operand_count < SB_MAX_OPERANDS, "too many operands");
    if (!sb_call_ok(call))
        return;
    sb_operand *operand = &call->operands[call->operand_count++];
    *operand = (sb_operand){.name = name, .tensor = x, .flags = flags};
    if (sb_element_count(x) == 0)
        return;
    check_buffer(call, operand);
    sb_require_cause(call, SB_CAUSE_OVERLAP, !(flags & SB_OUT) || !sb_overlaps_itself(&x),
                     "the strides of the output %s make its elements overlap", name);
    for (const sb_operand *other = call->operands; other < operand; other++) {
        int both = other->flags | flags;
        if ((both & SB_OUT) && other->root == operand->root &&
            !((both & SB_IN_PLACE) && same_view(other, operand)))
            sb_require_cause(call, SB_CAUSE_OVERLAP, !sb_may_overlap(other, operand),
                             "%s overlaps %s", name, other->name);
    }
}

void sb_check_kind(sb_call *call, const char *name, sb_tensor x, int kinds, int flags) {
    sb_check(call, name, x, x.dtype, flags);
    sb_require_cause(call, SB_CAUSE_DTYPE, !sb_is_present(x) || sb_dtype_is(x.dtype, kinds),
                     "%s is %s, and must be %s", name, sb_dtype_name(x.dtype),
                     sb_kinds_name(kinds));
}

void sb_check_floats(sb_call *call, const char *name, sb_tensor x, int flags, int rank,
                     const int64_t *shape) {
    sb_check(call, name, x, SB_FLOAT32, flags);
    sb_check_shape(call, name, x, rank, shape);
}

void sb_check_shape(sb_call *call, const char *name, sb_tensor x, int rank, const int64_t *shape) {
    if (!sb_call_ok(call) || !sb_is_present(x))
        return;
    sb_tensor expected = {.rank = rank};
    bool same = x.rank == rank;
    for (int d = 0; d < rank; d++) {
        expected.shape[d] = shape[d];
        same = same && x.shape[d] == shape[d];
    }
    sb_require_cause(call, SB_CAUSE_SHAPE, same, "%s has shape %s, and must have %s", name,
                     sb_shape_text(x).text, sb_shape_text(expected).text);
}

void sb_check_rank(sb_call *call, const char *name, sb_tensor x, int min, int max) {
    sb_require_cause(call, SB_CAUSE_SHAPE, !sb_is_present(x) || (x.rank >= min && x.rank <= max),
                     "%s has shape %s, and must have rank %d%s", name, sb_shape_text(x).text,
                     x.rank < min ? min : max,
                     min == max     ? ""
                     : x.rank < min ? " or more"
                                    : " or less");
}

int sb_check_axis(sb_call *call, const char *name, sb_tensor x, int axis) {
    sb_require_cause(call, SB_CAUSE_AXIS, axis >= -x.rank && axis < x.rank,
                     "%s has shape %s, and no axis %d", name, sb_shape_text(x).text, axis);
    if (!sb_call_ok(call))
        return 0;
    return axis < 0 ? axis + x.rank : axis;
}

sb_tensor sb_check_broadcast(sb_call *call, const char *name, sb_tensor x, int rank,
                             const int64_t *shape) {
    if (!sb_call_ok(call) || !sb_is_present(x))
        return x;
    sb_tensor broadcast = sb_broadcast(x, rank, shape);
    sb_require_cause(call, SB_CAUSE_SHAPE, !broadcast.flaw,
                     "%s has shape %s, which does not broadcast to %s", name, sb_shape_text(x).text,
                     sb_shape_text(sb_tensor_wrap(NULL, 0, x.dtype, rank, shape)).text);
    return broadcast;
}
