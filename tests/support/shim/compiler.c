// Rewrites kernel sources and build options, and plays compilers that fail.
#include "shim.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// Says whether the program that was created last, which is the one being built, is left alone.
static bool spared;
static bool lacks_ptx_option; // in the latest build

// No cache could know of these changes, so they must neither reach the user's nor be hidden by it.
__attribute__((constructor)) static void protect_the_cache(void) {
    if (getenv("SHIM_FIND") || getenv("SHIM_OPTIONS") || getenv("SHIM_PTX"))
        setenv("SAMEBITS_CACHE", "off", 1);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *errcode_ret) {
    const char *find = getenv("SHIM_FIND"), *replace = getenv("SHIM_REPLACE"), *rest = strings[0];
    shim.source_builds++;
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

cl_program clCreateProgramWithBinary(cl_context context, cl_uint num_devices,
                                     const cl_device_id *device_list, const size_t *lengths,
                                     const unsigned char **binaries, cl_int *binary_status,
                                     cl_int *errcode_ret) {
    if (getenv("SHIM_REFUSE_BINARIES")) {
        *errcode_ret = CL_INVALID_BINARY;
        return NULL;
    }
    shim.binary_builds++;
    return NEXT(clCreateProgramWithBinary)(context, num_devices, device_list, lengths, binaries,
                                           binary_status, errcode_ret);
}

cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list,
                      const char *options, void(CL_CALLBACK *pfn_notify)(cl_program, void *),
                      void *user_data) {
    if (getenv("SHIM_NO_COMPILER"))
        return CL_BUILD_PROGRAM_FAILURE;
    if (getenv("SHIM_CRASH"))
        abort();
    const char *awaited = getenv("SHIM_AWAIT_FILE");
    while (awaited && access(awaited, F_OK) != 0)
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    const char *added = getenv("SHIM_OPTIONS");
    if (spared || (getenv("SHIM_GPU") && !shim_poses_as_gpu(device_list[0])))
        added = NULL;
    char all[2048];
    snprintf(all, sizeof all, "%s %s", options ? options : "", added ? added : "");
    const char *ptx_option = getenv("SHIM_PTX_OPTION");
    lacks_ptx_option = ptx_option && !strstr(all, ptx_option);
    // The real device below cannot assemble PTX.
    char *flag = strstr(all, "-DSB_INLINE_PTX");
    if (flag && getenv("SHIM_PTX"))
        flag[2] = 'X';
    if (getenv("SHIM_PTX"))
        fprintf(stderr, "shim: built %s inline PTX\n", flag ? "with" : "without");
    return NEXT(clBuildProgram)(program, num_devices, device_list, all, pfn_notify, user_data);
}

cl_int clGetProgramInfo(cl_program program, cl_program_info param_name, size_t param_value_size,
                        void *param_value, size_t *param_value_size_ret) {
    const char *ptx = lacks_ptx_option ? "" : getenv("SHIM_PTX");
    if (!ptx || (param_name != CL_PROGRAM_BINARY_SIZES && param_name != CL_PROGRAM_BINARIES))
        return NEXT(clGetProgramInfo)(program, param_name, param_value_size, param_value,
                                      param_value_size_ret);
    if (param_name == CL_PROGRAM_BINARIES)
        memcpy(*(char **)param_value, ptx, strlen(ptx) + 1);
    else
        *(size_t *)param_value = strlen(ptx) + 1;
    if (param_value_size_ret)
        *param_value_size_ret = sizeof(size_t);
    return CL_SUCCESS;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info param_name, size_t param_value_size,
                                void *param_value, size_t *param_value_size_ret) {
    cl_int code = NEXT(clGetKernelWorkGroupInfo)(kernel, device, param_name, param_value_size,
                                                 param_value, param_value_size_ret);
    if (param_name == CL_KERNEL_WORK_GROUP_SIZE && getenv("SHIM_GROUP_LIMIT") &&
        (!getenv("SHIM_LIMITED_KERNEL") || shim_kernel_is(kernel, "SHIM_LIMITED_KERNEL")))
        *(size_t *)param_value = (size_t)shim_number("SHIM_GROUP_LIMIT");
    return code;
}
