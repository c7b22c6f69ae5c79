// Tensors over the caller's host memory.
#include "runtime/call.h"

// OpenCL leaves overlapping buffers undefined, so views of one piece of memory share a buffer.
static const sb_loan *find_loan(sb_call *call, sb_loan wanted) {
    const sb_context *context = call->context;
    for (const sb_loan *loan = context->loans; loan < context->loans + context->loan_count;
         loan++) {
        if (wanted.start >= loan->end || wanted.end <= loan->start)
            continue;
        sb_require(call,
                   wanted.start >= loan->start && wanted.end <= loan->end &&
                       loan->writable >= wanted.writable,
                   "the memory overlaps a borrowed piece that does not hold it, or is read-only");
        return loan;
    }
    return NULL;
}

static const sb_loan *add_loan(sb_call *call, sb_loan loan) {
    sb_context *context = call->context;
    sb_require(call, context->loan_count < SB_COUNT_OF(context->loans),
               "%zu pieces are borrowed, which is the limit", context->loan_count);
    if (loan.end - loan.start > context->max_buffer_bytes)
        sb_call_fail(call, SB_ERROR_MEMORY,
                     "the memory spans %zu bytes, and the device's largest buffer has %zu",
                     (size_t)(loan.end - loan.start), (size_t)context->max_buffer_bytes);
    if (!sb_call_ok(call))
        return NULL;
    cl_int code = CL_SUCCESS;
    loan.handle =
        clCreateBuffer(context->handle,
                       CL_MEM_USE_HOST_PTR | (loan.writable ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY),
                       loan.end - loan.start, loan.memory, &code);
    sb_call_opencl(call, "clCreateBuffer", code);
    if (!sb_call_ok(call))
        return NULL;
    context->loans[context->loan_count] = loan;
    return &context->loans[context->loan_count++];
}

sb_status sb_tensor_borrow(sb_context *context, sb_tensor *tensor, void *data, bool writable) {
    sb_call call = sb_call_begin(context, "sb_tensor_borrow");
    sb_require(&call, tensor != NULL, "the tensor is NULL");
    sb_require(&call, !sb_tensor_flaw(tensor), "the tensor is not usable: %s",
               sb_tensor_flaw(tensor));
    if (!tensor || !sb_call_ok(&call) || sb_element_count(*tensor) == 0)
        return sb_call_end(&call);
    int64_t size = (int64_t)sb_element_size(tensor->dtype), lowest = 0, highest = 0;
    sb_require(&call, data && (uintptr_t)data % (size_t)size == 0,
               "the memory is NULL, or not aligned for its type");
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    sb_reach(tensor, &lowest, &highest);
    char *start = (char *)data + lowest * size;
    const sb_loan wanted = {NULL, start, (uintptr_t)start,
                            (uintptr_t)data + (size_t)((highest + 1) * size), writable};
    const sb_loan *loan = find_loan(&call, wanted);
    loan = loan ? loan : add_loan(&call, wanted);
    if (loan && sb_call_ok(&call)) {
        tensor->buffer = loan->handle;
        tensor->offset = (int64_t)((uintptr_t)data - loan->start) / size;
    }
    return sb_call_end(&call);
}

// Makes a driver with a copy of its own write that back. OpenCL allows such a read of a buffer into
// its own host memory, and it is one command where mapping takes two.
static void bring_home(sb_call *call, const sb_loan *loan) {
    sb_call_opencl(call, "clEnqueueReadBuffer",
                   clEnqueueReadBuffer(call->context->queue, loan->handle, CL_FALSE, 0,
                                       loan->end - loan->start, loan->memory, 0, NULL, NULL));
}

sb_status sb_return_borrowed(sb_context *context) {
    sb_call call = sb_call_begin(context, "sb_return_borrowed");
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    for (size_t i = 0; i < context->loan_count; i++)
        if (context->loans[i].writable)
            bring_home(&call, &context->loans[i]);
    sb_call_opencl(&call, "clFinish", clFinish(context->queue));
    while (context->loan_count > 0)
        clReleaseMemObject(context->loans[--context->loan_count].handle);
    sb_report_bad_index(&call);
    return sb_call_end(&call);
}
