// Provides what the ICD loader sees, and what all handles have in common.
#include "driver/driver.h"

#include <pthread.h>
#include <string.h>

static cl_icd_dispatch dispatch;

static void unsupported(void) {
    fail("an OpenCL function was called that tests/nvidia/driver does not have");
}

static void fill_dispatch(void) {
    void (*const entry)(void) = unsupported;
    for (size_t offset = 0; offset < sizeof dispatch; offset += sizeof entry)
        memcpy((char *)&dispatch + offset, &entry, sizeof entry);
    dispatch.clGetExtensionFunctionAddress = clGetExtensionFunctionAddress;
    provide_device(&dispatch);
    provide_queues(&dispatch);
    provide_buffers(&dispatch);
    provide_programs(&dispatch);
    provide_kernels(&dispatch);
}

static object platform = {&dispatch}, device = {&dispatch}, context = {&dispatch};

cl_platform_id the_platform(void) {
    return (cl_platform_id)&platform;
}

cl_device_id the_device(void) {
    return (cl_device_id)&device;
}

cl_context the_context(void) {
    return (cl_context)&context;
}

static cl_int list_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    if (platforms && room > 0)
        platforms[0] = the_platform();
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

__attribute__((visibility("default"))) void *clGetExtensionFunctionAddress(const char *func_name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_dispatch);
    if (strcmp(func_name, "clIcdGetPlatformIDsKHR") == 0)
        return __extension__(void *) list_platforms;
    if (strcmp(func_name, "clGetPlatformInfo") == 0)
        return __extension__(void *) dispatch.clGetPlatformInfo;
    return NULL;
}

void begin_object(object *made) {
    made->dispatch = &dispatch;
    made->references = 1;
}

void *new_object(size_t size) {
    object *made = allocate(size);
    begin_object(made);
    return made;
}

cl_int retain(void *handle) {
    ((object *)handle)->references++;
    return CL_SUCCESS;
}

bool release(void *handle) {
    return --((object *)handle)->references == 0;
}

cl_int answer(question q, const void *value, size_t size) {
    if (q.to && q.room < size)
        return CL_INVALID_VALUE;
    if (q.to)
        memcpy(q.to, value, size);
    if (q.size)
        *q.size = size;
    return CL_SUCCESS;
}

cl_int answer_text(question q, const char *text) {
    return answer(q, text, strlen(text) + 1);
}

void *created(void *handle, cl_int code, cl_int *code_out) {
    if (code_out)
        *code_out = code;
    return handle;
}
