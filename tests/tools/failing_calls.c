// Stands between the library and the allocator and driver, through the linker's --wrap. Pointers
// pass through untyped.
#include "failing_calls.h"

#include <samebits/runtime.h>
#include <stdlib.h>

// Not a lack of memory, after which the library would try again.
#define FAILURE CL_INVALID_VALUE

long calls_left = -1, held;
void (*on_each_call)(void);

static bool fails(void) {
    if (on_each_call)
        on_each_call();
    return calls_left >= 0 && calls_left-- == 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the linker sets the names.
#define WRAPPED(type, name, parameters)                                                            \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters

// `holds` is 1 if the caller then owes a release.
#define ALLOCATES(name, holds, parameters, arguments)                                              \
    WRAPPED(void *, name, parameters) {                                                            \
        void *made = fails() ? NULL : __real_##name arguments;                                     \
        held += made && (holds);                                                                   \
        return made;                                                                               \
    }

#define MAKES(name, holds, parameters, arguments)                                                  \
    WRAPPED(void *, name, parameters) {                                                            \
        if (code)                                                                                  \
            *code = FAILURE;                                                                       \
        void *made = fails() ? NULL : __real_##name arguments;                                     \
        held += made && (holds);                                                                   \
        return made;                                                                               \
    }

#define ACTS(name, holds, parameters, arguments)                                                   \
    WRAPPED(cl_int, name, parameters) {                                                            \
        cl_int code = fails() ? FAILURE : __real_##name arguments;                                 \
        held += code == CL_SUCCESS && (holds);                                                     \
        return code;                                                                               \
    }

#define RELEASES(name, type)                                                                       \
    WRAPPED(cl_int, name, (type object)) {                                                         \
        held--;                                                                                    \
        return __real_##name(object);                                                              \
    }

WRAPPED(void, free, (void *memory)) {
    held -= memory != NULL;
    __real_free(memory);
}

// A wait that fails has ended all the same. Else kernels would go on in memory that is then freed.
WRAPPED(cl_int, clFinish, (cl_command_queue queue)) {
    const cl_int code = __real_clFinish(queue);
    return fails() ? FAILURE : code;
}

// clang-format off
ALLOCATES(malloc, 1, (size_t a), (a))
ALLOCATES(calloc, 1, (size_t a, size_t b), (a, b))
ALLOCATES(realloc, !a, (void *a, size_t b), (a, b))
ACTS(clBuildProgram, 0, (cl_program a, cl_uint b, const void *c, const void *d, const void *e,
    const void *f), (a, b, c, d, e, f))
MAKES(clCreateBuffer, 1, (cl_context a, cl_mem_flags b, size_t c, const void *d, cl_int *code),
    (a, b, c, d, code))
MAKES(clCreateCommandQueue, 1, (cl_context a, cl_device_id b, cl_command_queue_properties c,
    cl_int *code), (a, b, c, code))
MAKES(clCreateContext, 1, (const void *a, cl_uint b, const void *c, const void *d, const void
    *e, cl_int *code), (a, b, c, d, e, code))
MAKES(clCreateKernel, 1, (cl_program a, const void *b, cl_int *code), (a, b, code))
MAKES(clCreateProgramWithBinary, 1, (cl_context a, cl_uint b, const void *c, const void *d,
    const void *e, void *f, cl_int *code), (a, b, c, d, e, f, code))
MAKES(clCreateProgramWithSource, 1, (cl_context a, cl_uint b, const void *c, const void *d,
    cl_int *code), (a, b, c, d, code))
ACTS(clEnqueueBarrierWithWaitList, d, (cl_command_queue a, cl_uint b, const void *c, void *d),
    (a, b, c, d))
ACTS(clEnqueueMarkerWithWaitList, 1, (cl_command_queue a, cl_uint b, const void *c, void *d),
    (a, b, c, d))
MAKES(clEnqueueMapBuffer, 0, (cl_command_queue a, cl_mem b, cl_bool c, cl_map_flags d, size_t e,
    size_t f, cl_uint g, const void *h, const void *i, cl_int *code), (a, b, c, d, e, f, g, h, i,
    code))
ACTS(clEnqueueNDRangeKernel, 1, (cl_command_queue a, cl_kernel b, cl_uint c, const void *d,
    const void *e, const void *f, cl_uint g, const void *h, const void *i), (a, b, c, d, e, f, g, h,
    i))
ACTS(clEnqueueReadBuffer, 1, (cl_command_queue a, cl_mem b, cl_bool c, size_t d, size_t e, const
    void *f, cl_uint g, const void *h, const void *i), (a, b, c, d, e, f, g, h, i))
ACTS(clEnqueueUnmapMemObject, 0, (cl_command_queue a, cl_mem b, const void *c, cl_uint d, const
    void *e, const void *f), (a, b, c, d, e, f))
ACTS(clEnqueueWriteBuffer, 1, (cl_command_queue a, cl_mem b, cl_bool c, size_t d, size_t e,
    const void *f, cl_uint g, const void *h, const void *i), (a, b, c, d, e, f, g, h, i))
ACTS(clFlush, 0, (cl_command_queue a), (a))
ACTS(clGetCommandQueueInfo, 0, (cl_command_queue a, cl_command_queue_info b, size_t c, const
    void *d, const void *e), (a, b, c, d, e))
ACTS(clGetDeviceIDs, 0, (cl_platform_id a, cl_device_type b, cl_uint c, const void *d, const
    void *e), (a, b, c, d, e))
ACTS(clGetDeviceInfo, 0, (cl_device_id a, cl_device_info b, size_t c, const void *d, const void
    *e), (a, b, c, d, e))
ACTS(clGetEventInfo, 0, (cl_event a, cl_event_info b, size_t c, const void *d, const void *e),
    (a, b, c, d, e))
ACTS(clGetKernelWorkGroupInfo, 0, (cl_kernel a, cl_device_id b, cl_kernel_work_group_info c,
    size_t d, const void *e, const void *f), (a, b, c, d, e, f))
ACTS(clGetMemObjectInfo, 0, (cl_mem a, cl_mem_info b, size_t c, const void *d, const void *e),
    (a, b, c, d, e))
ACTS(clGetPlatformIDs, 0, (cl_uint a, const void *b, const void *c), (a, b, c))
ACTS(clGetPlatformInfo, 0, (cl_platform_id a, cl_platform_info b, size_t c, const void *d, const
    void *e), (a, b, c, d, e))
RELEASES(clReleaseCommandQueue, cl_command_queue)
RELEASES(clReleaseContext, cl_context)
RELEASES(clReleaseEvent, cl_event)
RELEASES(clReleaseKernel, cl_kernel)
RELEASES(clReleaseMemObject, cl_mem)
RELEASES(clReleaseProgram, cl_program)
ACTS(clRetainCommandQueue, 1, (cl_command_queue a), (a))
ACTS(clRetainContext, 1, (cl_context a), (a))
ACTS(clSetKernelArg, 0, (cl_kernel a, cl_uint b, size_t c, const void *d), (a, b, c, d))
// clang-format on
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)
