// Provides kernels and their launches.
#include "driver/driver.h"
#include "ptx/ptx.h"

#include <stdlib.h>
#include <string.h>

// NVIDIA's driver gives this limit to a kernel that requires no size.
enum { DEFAULT_GROUP_LIMIT = 256 };

typedef struct kernel {
    object header;
    program *program;
    char *name;
    ptx_kernel *code; // NULL if an idle device skips the kernel
    ptx_arguments arguments;
    cl_mem buffers[PTX_MAX_PARAMETERS];
    bool is_set[PTX_MAX_PARAMETERS];
    size_t recorded_group_size;
} kernel;

static cl_kernel create_kernel(cl_program handle, const char *name, cl_int *code) {
    program *p = (program *)handle;
    if (!p->is_built)
        return created(NULL, CL_INVALID_PROGRAM_EXECUTABLE, code);
    ptx_kernel *loaded = skips_kernel(name) ? NULL : ptx_load(p->ptx, name);
    if (!loaded && !skips_kernel(name))
        return created(NULL, CL_INVALID_KERNEL_NAME, code);
    kernel *made = new_object(sizeof *made);
    made->program = p;
    made->name = formatted("%s", name);
    made->code = loaded;
    retain(p);
    return created(made, CL_SUCCESS, code);
}

static cl_int release_kernel(cl_kernel handle) {
    kernel *k = (kernel *)handle;
    if (release(k)) {
        release_program((cl_program)k->program);
        if (k->code)
            ptx_free(k->code);
        free(k->name);
        free(k);
    }
    return CL_SUCCESS;
}

// A skipped kernel has no signature, so an argument is taken for a buffer if it is the address of
// one.
static cl_int set_skipped_argument(kernel *k, cl_uint index, size_t size, const void *value) {
    if (index >= PTX_MAX_PARAMETERS)
        return CL_INVALID_ARG_INDEX;
    const bool has_buffer = value && size == sizeof(cl_mem) && is_buffer(*(const cl_mem *)value);
    k->buffers[index] = has_buffer ? *(const cl_mem *)value : NULL;
    return CL_SUCCESS;
}

static cl_int set_argument(cl_kernel handle, cl_uint index, size_t size, const void *value) {
    kernel *k = (kernel *)handle;
    if (!k->code)
        return set_skipped_argument(k, index, size, value);
    const ptx_signature *signature = ptx_signature_of(k->code);
    if (index >= signature->parameter_count)
        return CL_INVALID_ARG_INDEX;
    const ptx_parameter *parameter = &signature->parameters[index];
    if (parameter->kind == PTX_SHARED_POINTER ? size == 0 : size != parameter->size)
        return CL_INVALID_ARG_SIZE;
    if (parameter->kind == PTX_BUFFER) {
        k->buffers[index] = value ? *(const cl_mem *)value : NULL;
        const buffer *b = (buffer *)k->buffers[index];
        k->arguments.buffers[index] =
            b ? (ptx_buffer){b->bytes, b->size, !(b->flags & CL_MEM_READ_ONLY)} : (ptx_buffer){0};
    } else if (parameter->kind == PTX_SHARED_POINTER && !value) {
        k->arguments.buffers[index].size = size;
    } else if (parameter->kind == PTX_VALUE && value) {
        memcpy(k->arguments.values + parameter->offset, value, size);
    } else {
        return CL_INVALID_ARG_VALUE;
    }
    k->is_set[index] = true;
    return CL_SUCCESS;
}

static size_t group_limit(const ptx_signature *signature) {
    const size_t *required = signature->required_group;
    const size_t items = required[0] * required[1] * required[2];
    return items > DEFAULT_GROUP_LIMIT && items <= PTX_MAX_GROUP_SIZE ? items : DEFAULT_GROUP_LIMIT;
}

static cl_int get_group_info(cl_kernel handle, cl_device_id device, cl_kernel_work_group_info what,
                             size_t room, void *to, size_t *size) {
    const question q = {room, to, size};
    const ptx_kernel *code = ((kernel *)handle)->code;
    const size_t limit = code ? group_limit(ptx_signature_of(code)) : PTX_MAX_GROUP_SIZE;
    switch (what) {
    case CL_KERNEL_WORK_GROUP_SIZE: return ANSWER(q, size_t, limit);
    default: return CL_INVALID_VALUE;
    }
}

typedef struct launch {
    kernel *kernel;
    ptx_grid grid;
    ptx_arguments arguments;
    cl_mem buffers[PTX_MAX_PARAMETERS];
} launch;

static void run_launch(void *work) {
    launch *l = work;
    ptx_launch(l->kernel->code, l->grid, &l->arguments);
    for (size_t i = 0; i < PTX_MAX_PARAMETERS; i++)
        release_buffer(l->buffers[i]);
    release_kernel((cl_kernel)l->kernel);
    free(l);
}

// The kernel is handed only the low 32 bits of the offset.
static cl_int plan_grid(ptx_grid *grid, const ptx_signature *signature, cl_uint dimensions,
                        const size_t *offset, const size_t *items, const size_t *group) {
    if (dimensions < 1 || dimensions > 3)
        return CL_INVALID_WORK_DIMENSION;
    size_t group_items = 1;
    for (cl_uint axis = 0; axis < 3; axis++) {
        const bool is_given = axis < dimensions;
        const size_t count = is_given ? items[axis] : 1, size = is_given && group ? group[axis] : 1;
        const size_t required = signature->required_group[axis];
        group_items *= size;
        if (size == 0 || count % size || (required && size != required) ||
            group_items > group_limit(signature))
            return CL_INVALID_WORK_GROUP_SIZE;
        if (count == 0 || count / size > (axis == 0 ? INT32_MAX : UINT16_MAX))
            return CL_INVALID_GLOBAL_WORK_SIZE;
        grid->first_item[axis] = is_given && offset ? (uint32_t)offset[axis] : 0;
        grid->groups[axis] = (uint32_t)(count / size);
        grid->group_size[axis] = (uint32_t)size;
    }
    const char *edge = getenv("EMULATED_GPU_EDGE_GROUPS");
    grid->edge_groups = edge ? (uint32_t)strtoul(edge, NULL, 10) : 0;
    return CL_SUCCESS;
}

// Logs a launch, and notes whether its buffers will hold what the kernel computes.
static void note_launch(const kernel *k, size_t groups) {
    size_t largest = 0;
    for (size_t i = 0; i < PTX_MAX_PARAMETERS; i++) {
        buffer *b = (buffer *)k->buffers[i];
        if (b) {
            b->is_stale = !k->code;
            largest = b->size > largest ? b->size : largest;
        }
    }
    log_request((log_entry){"launch", largest, k->name, groups});
}

static cl_int enqueue_kernel(cl_command_queue queue, cl_kernel handle, cl_uint dimensions,
                             const size_t *offset, const size_t *items, const size_t *group,
                             cl_uint waits, const cl_event *wait_list, cl_event *event) {
    kernel *k = (kernel *)handle;
    note_launch(k, group && group[0] ? items[0] / group[0] : items[0]);
    if (!k->code)
        return enqueue(free, NULL, false, event);
    const ptx_signature *signature = ptx_signature_of(k->code);
    for (size_t i = 0; i < signature->parameter_count; i++)
        if (!k->is_set[i])
            return CL_INVALID_KERNEL_ARGS;
    ptx_grid grid;
    const cl_int code = plan_grid(&grid, signature, dimensions, offset, items, group);
    if (code != CL_SUCCESS)
        return code;
    const size_t group_size = (size_t)grid.group_size[0] * grid.group_size[1] * grid.group_size[2];
    if (k->recorded_group_size != group_size)
        record_launch(k->program, signature->name, group_size);
    k->recorded_group_size = group_size;

    launch *l = allocate(sizeof *l);
    *l = (launch){k, grid, k->arguments};
    retain(k);
    for (size_t i = 0; i < signature->parameter_count; i++)
        if ((l->buffers[i] = k->buffers[i]))
            retain(l->buffers[i]);
    return enqueue(run_launch, l, false, event);
}

void provide_kernels(cl_icd_dispatch *table) {
    table->clCreateKernel = create_kernel;
    table->clReleaseKernel = release_kernel;
    table->clSetKernelArg = set_argument;
    table->clGetKernelWorkGroupInfo = get_group_info;
    table->clEnqueueNDRangeKernel = enqueue_kernel;
}
