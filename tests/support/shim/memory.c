// Plays a device with little memory, which it may hand out only at first use.
#include "shim.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_BUFFERS = 4096 };

// Records are kept only under SHIM_OFFERED_MIB.
typedef struct record {
    cl_mem buffer;
    size_t bytes;
    bool is_resident, is_argument;
} record;
static record records[MAX_BUFFERS];
static size_t record_count, resident_bytes;

static record *record_of(cl_mem buffer) {
    for (record *r = records; r < records + record_count; r++)
        if (r->buffer == buffer)
            return r;
    return NULL;
}

static bool has_room(size_t bytes) {
    bool fits = resident_bytes + bytes <= (size_t)shim_number("SHIM_OFFERED_MIB") << 20;
    shim.refused_buffers += !fits;
    return fits;
}

cl_int shim_make_resident(cl_mem buffer) {
    for (record *r = records; r < records + record_count; r++) {
        if (r->is_resident || (buffer ? r->buffer != buffer : !r->is_argument))
            continue;
        if (!has_room(r->bytes))
            return CL_MEM_OBJECT_ALLOCATION_FAILURE;
        r->is_resident = true;
        resident_bytes += r->bytes;
    }
    return CL_SUCCESS;
}

bool shim_has_fate(size_t bytes, const char *fate) {
    const char *given = getenv("SHIM_BEYOND_PROMISE");
    return given && strcmp(given, fate) == 0 &&
           bytes > (size_t)shim_number("SHIM_PROMISED_MIB") << 20;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr,
                      cl_int *errcode_ret) {
    bool limited = getenv("SHIM_OFFERED_MIB"), lazy = getenv("SHIM_LAZY");
    shim.host_buffers += (flags & CL_MEM_USE_HOST_PTR) != 0;
    if (shim_has_fate(size, "refused")) {
        *errcode_ret = CL_INVALID_BUFFER_SIZE;
        return NULL;
    }
    if (limited && (record_count == MAX_BUFFERS || (!lazy && !has_room(size)))) {
        *errcode_ret = CL_MEM_OBJECT_ALLOCATION_FAILURE;
        return NULL;
    }
    cl_mem buffer = NEXT(clCreateBuffer)(context, flags, size, host_ptr, errcode_ret);
    if (limited && buffer) {
        records[record_count++] = (record){buffer, size};
        if (!lazy)
            shim_make_resident(buffer);
    }
    return buffer;
}

cl_int clReleaseMemObject(cl_mem memobj) {
    record *r = record_of(memobj);
    if (r) {
        resident_bytes -= r->is_resident ? r->bytes : 0;
        *r = records[--record_count];
    }
    return getenv("SHIM_KEEP_BUFFERS") ? CL_SUCCESS : NEXT(clReleaseMemObject)(memobj);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint arg_index, size_t arg_size, const void *arg_value) {
    cl_mem buffer = NULL;
    if (arg_size == sizeof(cl_mem) && arg_value)
        memcpy((void *)&buffer, arg_value, sizeof(cl_mem));
    if (record_of(buffer))
        record_of(buffer)->is_argument = true;
    return NEXT(clSetKernelArg)(kernel, arg_index, arg_size, arg_value);
}

cl_int clGetMemObjectInfo(cl_mem memobj, cl_mem_info param_name, size_t param_value_size,
                          void *param_value, size_t *param_value_size_ret) {
    shim.buffer_queries++;
    return NEXT(clGetMemObjectInfo)(memobj, param_name, param_value_size, param_value,
                                    param_value_size_ret);
}
