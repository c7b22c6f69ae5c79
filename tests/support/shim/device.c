// Makes a CPU device pose as a GPU, with or without defects.
#include "shim.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool shim_poses_as_gpu(cl_device_id device) {
    const char *part = getenv("SHIM_GPU");
    char name[256] = "";
    return part &&
           NEXT(clGetDeviceInfo)(device, CL_DEVICE_NAME, sizeof name, name, NULL) == CL_SUCCESS &&
           strstr(name, part);
}

static bool has_defect(cl_device_id device, const char *defect) {
    const char *given = getenv("SHIM_GPU_DEFECT");
    return given && strcmp(given, defect) == 0 && shim_poses_as_gpu(device);
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info param_name,
                         size_t param_value_size, void *param_value, size_t *param_value_size_ret) {
    cl_int code = NEXT(clGetPlatformInfo)(platform, param_name, param_value_size, param_value,
                                          param_value_size_ret);
    if (getenv("SHIM_PTX") && param_name == CL_PLATFORM_NAME && param_value)
        snprintf(param_value, param_value_size, "NVIDIA, played by Portable Computing Language");
    return code;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret) {
    cl_int code = NEXT(clGetDeviceInfo)(device, param_name, param_value_size, param_value,
                                        param_value_size_ret);
    if (code != CL_SUCCESS || !param_value)
        return code;
    if (param_name == CL_DEVICE_TYPE && shim_poses_as_gpu(device))
        *(cl_device_type *)param_value = CL_DEVICE_TYPE_GPU;
    if (param_name == CL_DEVICE_VENDOR_ID && getenv("SHIM_GPU_VENDOR") && shim_poses_as_gpu(device))
        *(cl_uint *)param_value = (cl_uint)shim_number("SHIM_GPU_VENDOR");
    if (param_name == CL_DEVICE_HOST_UNIFIED_MEMORY && shim_poses_as_gpu(device))
        *(cl_bool *)param_value = CL_FALSE;
    if (param_name == CL_DEVICE_SINGLE_FP_CONFIG && has_defect(device, "no-subnormals"))
        *(cl_device_fp_config *)param_value &= ~(cl_device_fp_config)CL_FP_DENORM;
    if (param_name == CL_DEVICE_GLOBAL_MEM_SIZE && getenv("SHIM_MEMORY_MIB"))
        *(cl_ulong *)param_value = (cl_ulong)shim_number("SHIM_MEMORY_MIB") << 20;
    if (param_name == CL_DEVICE_MAX_MEM_ALLOC_SIZE && getenv("SHIM_PROMISED_MIB"))
        *(cl_ulong *)param_value = (cl_ulong)shim_number("SHIM_PROMISED_MIB") << 20;
    return code;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint num_devices,
                           const cl_device_id *devices,
                           void(CL_CALLBACK *pfn_notify)(const char *, const void *, size_t,
                                                         void *),
                           void *user_data, cl_int *errcode_ret) {
    if (!has_defect(devices[0], "busy"))
        return NEXT(clCreateContext)(properties, num_devices, devices, pfn_notify, user_data,
                                     errcode_ret);
    *errcode_ret = CL_DEVICE_NOT_AVAILABLE;
    return NULL;
}
