// Compiles one variant of a kernel, or loads it from the cache.
#include "runtime/kernels/program.h"

#include "kernels.h"
#include "runtime/progress.h"

#include <stdatomic.h>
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
    if (context->driver == SB_DRIVER_NVIDIA && log && log[strspn(log, " \n")] == 0)
        first_error =
            "NVIDIA's driver gives no reason, as when it cannot load its compiler. Install "
            "libnvidia-nvvm.so.4 of the driver's version, or mount it into the container";
    sb_context_fail(context, SB_ERROR_OPENCL,
                    "the driver could not build the kernel %s (OpenCL error %d): %s", name, code,
                    first_error ? first_error
                    : log       ? log
                                : "");
    free(log);
    return SB_ERROR_OPENCL;
}

static void write_options(char options[SB_MAX_OPTIONS], const sb_context *context,
                          const sb_variant *variant) {
    const sb_target *target = &context->target;
    const sb_kernel *kernel = variant->kernel;
    int used = snprintf(
        options, SB_MAX_OPTIONS,
        "-cl-std=CL1.2 -w -DBUILD_%s -DSB_ARGS_SIZE=%zu -DSB_SCALARS_SIZE=%zu -DSB_KIND=%d "
        "-DSB_GPU=%d -DSB_LANES=%d -DGROUP_SIZE=%d%s%s%s%s%s",
        kernel->name, kernel->args_size, kernel->scalars_size, (int)target->arithmetic, target->gpu,
        kernel->program->scalar ? 1 : target->lanes, variant->group_size,
        target->arithmetic == SB_ARITHMETIC_NATIVE ? " -cl-fp32-correctly-rounded-divide-sqrt" : "",
        // NVIDIA's assembler may fuse an addition unless inline PTX names its rounding.
        context->compiles_to_ptx ? " -DSB_INLINE_PTX" : "",
        context->declares_built_ins ? " -D_OPENCL_H_ -DSB_DECLARE_BUILT_INS" : "",
        sb_outlines_body(context) ? " -DSB_OUTLINE_BODY" : "",
        // The options are part of the cache's key, and the direct entry's text is not.
        sb_builds_direct_entries(context) ? " -DSB_DIRECT_ENTRY_VERSION=1" : "");
    for (int i = 0; i < variant->define_count; i++)
        used += snprintf(options + used, (size_t)(SB_MAX_OPTIONS - used), " -D%.40s=%d",
                         variant->defines[i].name, variant->defines[i].value);
    for (int i = 0; i < variant->define_count && context->driver == SB_DRIVER_NVIDIA; i++)
        if (strcmp(variant->defines[i].name, SB_MOST_REGISTERS) == 0)
            used += snprintf(options + used, (size_t)(SB_MAX_OPTIONS - used),
                             " -cl-nv-maxrregcount=%d", variant->defines[i].value);
    for (int t = 0; t < kernel->tensor_count; t++)
        if (variant->halves >> t & 1)
            used += snprintf(options + used, (size_t)(SB_MAX_OPTIONS - used), " -D%.30s=half_bits",
                             kernel->tensor_types[t]);
    if (variant->half_type)
        snprintf(options + used, (size_t)(SB_MAX_OPTIONS - used), " -DSB_HALF=%d",
                 variant->half_type);
}

// NVIDIA's binaries are PTX text, which can be searched for instructions that change results.
static sb_status check_ptx(sb_context *context, cl_program program, const char *name) {
    if (context->driver != SB_DRIVER_NVIDIA || context->target.arithmetic == SB_ARITHMETIC_SOFT)
        return SB_OK;
    sb_binary ptx = {0};
    cl_int code = sb_binary_of(&ptx, program);
    if (code != CL_SUCCESS)
        return sb_error_opencl(&context->error, "reading PTX back", code);
    size_t length = 0;
    const char *hazard = sb_ptx_find_hazard((const char *)ptx.bytes, &length);
    sb_status status = SB_OK;
    if (hazard)
        status =
            sb_context_fail(context, SB_ERROR_UNSUPPORTED,
                            "the driver compiled the kernel %s to the instruction %.*s, which can "
                            "change results; SAMEBITS_ARITHMETIC=soft avoids it",
                            name, (int)length, hazard);
    free(ptx.bytes);
    return status;
}

// Returns the cached program, or NULL if the cache lacks it or the driver refuses it.
static cl_program load(sb_context *context, const sb_program *source, const char *options) {
    sb_binary binary = sb_binary_load(context, source, options);
    if (!binary.bytes)
        return NULL;
    const unsigned char *bytes = binary.bytes;
    cl_int code = CL_SUCCESS;
    cl_program program = clCreateProgramWithBinary(context->handle, 1, &context->device.id,
                                                   &binary.size, &bytes, NULL, &code);
    if (code == CL_SUCCESS)
        code = clBuildProgram(program, 1, &context->device.id, options, NULL, NULL);
    free(binary.bytes);
    if (code != CL_SUCCESS && program)
        clReleaseProgram(program);
    return code == CL_SUCCESS ? program : NULL;
}

static void report_compilation(const sb_kernel *kernel) {
    static atomic_int count;
    char text[SB_MAX_PROGRESS_TEXT];
    snprintf(text, sizeof text, "compiling kernel %d: %s", ++count, kernel->name);
    sb_report_progress(SB_TOPIC_COMPILER, text);
}

// Returns the driver's code. *program is set even if the build fails, for its log.
static cl_int compile(sb_context *context, cl_program *program, const sb_kernel *kernel,
                      const char *options) {
    const char *text = (const char *)kernel->program->text;
    char *extended = NULL;
    if (sb_builds_direct_entries(context) &&
        !(text = extended = sb_source_with_direct_entry(kernel)))
        return CL_OUT_OF_HOST_MEMORY;
    cl_int code = CL_SUCCESS;
    *program = clCreateProgramWithSource(context->handle, 1, &text, NULL, &code);
    free(extended);
    return code == CL_SUCCESS
               ? clBuildProgram(*program, 1, &context->device.id, options, NULL, NULL)
               : code;
}

static sb_status check_that_a_build_is_safe(sb_context *context) {
    if (sb_injected_options() != context->injected_options)
        return sb_context_fail(context, SB_ERROR_UNSUPPORTED,
                               "a variable that gives the driver build options, such as "
                               "POCL_EXTRA_BUILD_FLAGS, has changed since the device was probed");
    if (!sb_host_has_room(0))
        return sb_context_fail(context, SB_ERROR_MEMORY,
                               "the host is out of memory: too little is left to compile a kernel");
    return context->driver == SB_DRIVER_POCL ? sb_check_pocl_cache(&context->error) : SB_OK;
}

// The probe is always compiled anew, so that it meets whatever options a driver is given today.
// Every stored binary therefore comes from a compiler that had just passed it.
static sb_status build(sb_context *context, cl_program *program, const sb_variant *variant) {
    const sb_kernel *kernel = variant->kernel;
    bool may_cache = kernel != SB_KERNEL(probe);
    char options[SB_MAX_OPTIONS];
    write_options(options, context, variant);
    *program = may_cache ? load(context, kernel->program, options) : NULL;
    if (*program)
        return check_ptx(context, *program, kernel->name);

    report_compilation(kernel);
    cl_int code = compile(context, program, kernel, options);
    if (code == CL_BUILD_PROGRAM_FAILURE && context->declares_built_ins) {
        // This may be a version of PoCL whose headers are arranged in another way, or whose
        // compiler refuses the direct entry, which is left out with them.
        context->declares_built_ins = false;
        clReleaseProgram(*program);
        return build(context, program, variant);
    }
    sb_status status = SB_OK;
    if (code == CL_SUCCESS)
        status = check_ptx(context, *program, kernel->name);
    else if (*program)
        status = report_build_failure(context, *program, kernel->name, code);
    else
        status = sb_error_opencl(&context->error, "clCreateProgramWithSource", code);
    if (status == SB_OK && may_cache) {
        sb_binary_store(context, kernel->program, options, *program);
        sb_workers_compile(context, kernel, options);
    }
    sb_report_progress(SB_TOPIC_COMPILER, "");
    return status;
}

sb_status sb_program_build(sb_context *context, cl_program *program, const sb_variant *variant) {
    *program = NULL;
    sb_status status = check_that_a_build_is_safe(context);
    if (status == SB_OK)
        status = build(context, program, variant);
    if (status != SB_OK && *program) {
        clReleaseProgram(*program);
        *program = NULL;
    }
    return status;
}
