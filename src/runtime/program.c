// Builds programs and kernels on first use, and keeps them.
#include "runtime/context.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static sb_status report_build_failure(sb_context *context, cl_program program, const char *name,
                                      cl_int code) {
    size_t size = 0;
    clGetProgramBuildInfo(program, context->device.id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        clGetProgramBuildInfo(program, context->device.id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    const char *first_error = log ? strstr(log, "error") : NULL;
    sb_context_fail(context, SB_ERROR_OPENCL,
                    "the driver could not build %s.cl (OpenCL error %d): %s", name, code,
                    first_error ? first_error
                    : log       ? log
                                : "");
    free(log);
    return SB_ERROR_OPENCL;
}

static sb_status compile(sb_context *context, cl_program *program, const sb_program *source) {
    const sb_target *target = &context->target;
    char options[256];
    snprintf(options, sizeof options,
             "-cl-std=CL1.2 -w -DSB_KIND=%d -DSB_GPU=%d -DSB_LANES=%d -DSB_SIDE=%d -DTILE_ROWS=%d "
             "-DTILE_DEPTH=%d%s%s",
             (int)target->arithmetic, target->gpu, target->lanes, target->side, target->tile_rows,
             target->tile_depth,
             target->arithmetic == SB_ARITHMETIC_NATIVE ? " -cl-fp32-correctly-rounded-divide-sqrt"
                                                        : "",
             target->inline_ptx ? " -DSB_INLINE_PTX" : "");
    cl_int code = CL_SUCCESS;
    const char *text = (const char *)source->text;
    *program = clCreateProgramWithSource(context->handle, 1, &text, &source->length, &code);
    if (code != CL_SUCCESS) {
        *program = NULL;
        return sb_error_opencl(&context->error, "clCreateProgramWithSource", code);
    }
    code = clBuildProgram(*program, 1, &context->device.id, options, NULL, NULL);
    return code == CL_SUCCESS ? SB_OK : report_build_failure(context, *program, source->name, code);
}

// NVIDIA's binaries are PTX text, one for each device of the OpenCL context; only ours is built.
static sb_status check_ptx(sb_context *context, cl_program program, const char *name) {
    enum { MAX_DEVICES = 64 };
    size_t sizes[MAX_DEVICES] = {0}, used = 0, ours = 0;
    cl_int code = clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, &used);
    if (code != CL_SUCCESS)
        return sb_error_opencl(&context->error, "reading PTX back", code);
    while (ours < MAX_DEVICES - 1 && sizes[ours] == 0)
        ours++;
    char *texts[MAX_DEVICES] = {NULL};
    char *text = texts[ours] = calloc(sizes[ours] + 1, 1);
    if (!text)
        return sb_context_fail(context, SB_ERROR_MEMORY, "out of host memory for PTX");
    code = clGetProgramInfo(program, CL_PROGRAM_BINARIES, used / sizeof(size_t) * sizeof(char *),
                            texts, NULL);
    sb_status status =
        code == CL_SUCCESS ? SB_OK : sb_error_opencl(&context->error, "reading PTX back", code);
    size_t length = 0;
    const char *hazard = sb_ptx_find_hazard(text, &length);
    if (status == SB_OK && hazard)
        status = sb_context_fail(context, SB_ERROR_UNSUPPORTED,
                                 "the driver compiled %s.cl to the instruction %.*s, which can "
                                 "change results; SAMEBITS_ARITHMETIC=soft avoids it",
                                 name, (int)length, hazard);
    free(text);
    return status;
}

static sb_status build(sb_context *context, cl_program *program, const sb_program *source) {
    sb_target *target = &context->target;
    bool has_floats_in_ptx =
        strstr(context->device.platform, "NVIDIA") && target->arithmetic != SB_ARITHMETIC_SOFT;
    for (;;) {
        sb_status status = compile(context, program, source);
        if (status == SB_OK && has_floats_in_ptx)
            status = check_ptx(context, *program, source->name);
        if (status != SB_OK && *program)
            clReleaseProgram(*program);
        if (status != SB_ERROR_UNSUPPORTED || target->inline_ptx || target->lanes != 1)
            return status;
        target->inline_ptx = true;
    }
}

static sb_status find_program(sb_context *context, cl_program *program, const sb_program *source) {
    for (size_t i = 0; i < context->program_count; i++) {
        if (context->programs[i].source == source) {
            *program = context->programs[i].handle;
            return SB_OK;
        }
    }
    if (context->program_count == SB_COUNT_OF(context->programs))
        return sb_context_fail(context, SB_ERROR_MEMORY, "the table of programs is full");
    sb_status status = build(context, program, source);
    if (status == SB_OK)
        context->programs[context->program_count++] = (sb_built_program){source, *program};
    return status;
}

sb_status sb_kernel_find(sb_context *context, cl_kernel *kernel, const sb_program *program,
                         const char *name) {
    for (size_t i = 0; i < context->kernel_count; i++) {
        if (context->kernels[i].source == program && strcmp(context->kernels[i].name, name) == 0) {
            *kernel = context->kernels[i].handle;
            return SB_OK;
        }
    }
    if (context->kernel_count == SB_COUNT_OF(context->kernels))
        return sb_context_fail(context, SB_ERROR_MEMORY, "the table of kernels is full");
    cl_program built = NULL;
    sb_status status = find_program(context, &built, program);
    if (status != SB_OK)
        return status;
    cl_int code = CL_SUCCESS;
    *kernel = clCreateKernel(built, name, &code);
    if (code != CL_SUCCESS)
        return sb_error_opencl(&context->error, "clCreateKernel", code);

    size_t limit = 0, wanted = (size_t)context->target.side * (size_t)context->target.side;
    code = clGetKernelWorkGroupInfo(*kernel, context->device.id, CL_KERNEL_WORK_GROUP_SIZE,
                                    sizeof limit, &limit, NULL);
    if (code != CL_SUCCESS || limit < wanted) {
        clReleaseKernel(*kernel);
        if (code != CL_SUCCESS)
            return sb_error_opencl(&context->error, "clGetKernelWorkGroupInfo", code);
        context->refused_group = true;
        return sb_context_fail(context, SB_ERROR_UNSUPPORTED,
                               "the device runs %s in work-groups of at most %zu, and %zu are "
                               "needed; set SAMEBITS_GROUP_SIZE lower",
                               name, limit, wanted);
    }
    context->kernels[context->kernel_count++] = (sb_built_kernel){program, name, *kernel};
    return SB_OK;
}

void sb_programs_release(sb_context *context) {
    while (context->kernel_count > 0)
        clReleaseKernel(context->kernels[--context->kernel_count].handle);
    while (context->program_count > 0)
        clReleaseProgram(context->programs[--context->program_count].handle);
}
