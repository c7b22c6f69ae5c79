// Preloaded in front of the OpenCL loader, this plays a faulty or foreign driver:
//   SHIM_FIND, SHIM_REPLACE  rewrites that text in every kernel source
//   SHIM_OPTIONS             adds build options
//   SHIM_SPARE_PROBE         leaves the probe alone, so that the fault reaches the ops
//   SHIM_PTX                 poses as NVIDIA; binaries are this text unless built with inline PTX
//   SHIM_KEEP_BUFFERS        never releases a buffer, and widens each write to all of one
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for RTLD_NEXT
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NEXT(function) (__extension__(__typeof__(&(function))) dlsym(RTLD_NEXT, #function))

// Of the program that was created last, which is the one being built.
static bool spared, inline_ptx;

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *errcode_ret) {
    const char *find = getenv("SHIM_FIND"), *replace = getenv("SHIM_REPLACE"), *rest = strings[0];
    spared = getenv("SHIM_SPARE_PROBE") && strstr(rest, "KERNEL probe(");
    if (spared || !find || !replace)
        return NEXT(clCreateProgramWithSource)(context, count, strings, lengths, errcode_ret);
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    for (const char *found = NULL; (found = strstr(rest, find)); rest = found + strlen(find))
        fprintf(stream, "%.*s%s", (int)(found - rest), rest, replace);
    fputs(rest, stream);
    fclose(stream);
    cl_program program =
        NEXT(clCreateProgramWithSource)(context, 1, (const char **)&text, NULL, errcode_ret);
    free(text);
    return program;
}

cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list,
                      const char *options, void(CL_CALLBACK *pfn_notify)(cl_program, void *),
                      void *user_data) {
    const char *added = getenv("SHIM_OPTIONS");
    char all[1024];
    snprintf(all, sizeof all, "%s %s", options, added && !spared ? added : "");
    // The real device below cannot assemble PTX.
    char *flag = strstr(all, "-DSB_INLINE_PTX");
    inline_ptx = flag != NULL;
    if (flag) {
        flag[2] = 'X';
        fputs("shim: built with inline PTX\n", stderr);
    }
    return NEXT(clBuildProgram)(program, num_devices, device_list, all, pfn_notify, user_data);
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info param_name,
                         size_t param_value_size, void *param_value, size_t *param_value_size_ret) {
    cl_int code = NEXT(clGetPlatformInfo)(platform, param_name, param_value_size, param_value,
                                          param_value_size_ret);
    if (getenv("SHIM_PTX") && param_name == CL_PLATFORM_NAME && param_value)
        snprintf(param_value, param_value_size, "NVIDIA, played by Portable Computing Language");
    return code;
}

cl_int clGetProgramInfo(cl_program program, cl_program_info param_name, size_t param_value_size,
                        void *param_value, size_t *param_value_size_ret) {
    const char *ptx = getenv("SHIM_PTX");
    if (!ptx || (param_name != CL_PROGRAM_BINARY_SIZES && param_name != CL_PROGRAM_BINARIES))
        return NEXT(clGetProgramInfo)(program, param_name, param_value_size, param_value,
                                      param_value_size_ret);
    ptx = inline_ptx && strncmp(ptx, "add.f32", 7) == 0 ? "add.rn.f32 %f1, %f2, %f3;" : ptx;
    if (param_name == CL_PROGRAM_BINARIES)
        memcpy(*(char **)param_value, ptx, strlen(ptx) + 1);
    else
        *(size_t *)param_value = strlen(ptx) + 1;
    if (param_value_size_ret)
        *param_value_size_ret = sizeof(size_t);
    return CL_SUCCESS;
}

cl_int clReleaseMemObject(cl_mem memobj) {
    return getenv("SHIM_KEEP_BUFFERS") ? CL_SUCCESS : NEXT(clReleaseMemObject)(memobj);
}

// After a write, Oclgrind takes everything beyond it for uninitialised, even once a kernel has set
// it.
cl_int clEnqueueWriteBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_write,
                            size_t offset, size_t size, const void *ptr,
                            cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                            cl_event *event) {
    size_t whole = 0;
    char *all = getenv("SHIM_KEEP_BUFFERS") && clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof whole,
                                                                  &whole, NULL) == CL_SUCCESS
                    ? malloc(whole)
                    : NULL;
    if (all) {
        clEnqueueReadBuffer(command_queue, buffer, CL_TRUE, 0, whole, all, 0, NULL, NULL);
        memcpy(all + offset, ptr, size);
    }
    cl_int code = NEXT(clEnqueueWriteBuffer)(command_queue, buffer, all ? CL_TRUE : blocking_write,
                                             all ? 0 : offset, all ? whole : size, all ? all : ptr,
                                             num_events_in_wait_list, event_wait_list, event);
    free(all);
    return code;
}
