// Finds the devices of every driver, whether or not the driver is registered with the ICD loader.
//
// Containers mount a GPU's OpenCL library without the file that registers it, and pip cannot
// register one either, so this file loads such libraries itself. The loader still serves their
// devices, since it passes each call on through the table that every OpenCL object starts with.
#include "runtime/device/context.h"

#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_PLATFORMS = 32, MAX_LIBRARIES = 3 };

#define WHAT_TO_INSTALL                                                                            \
    "Install your GPU's OpenCL driver, or PoCL to run on the CPU (Debian and Ubuntu: apt install " \
    "pocl-opencl-icd; conda-forge: pocl). If samebits came from pip, this is enough on x86-64: "   \
    "pip install intel-opencl-rt intel-cmplr-lib-rt"

typedef struct gpu_driver {
    const char *maker;
    cl_uint vendor;
    // If set, a missing library is an error. It is not for AMD, as many laptops have no ROCm.
    bool needs_library;
    // The first is found as any shared library is. The others lie where the system does not look.
    const char *libraries[MAX_LIBRARIES];
    const char *marker_file;     // a file that exists where such a GPU does, or NULL
    const char *hiding_variable; // the variable with which users hide these GPUs
    const char *remedy;
} gpu_driver;

static const gpu_driver gpu_drivers[] = {
    {.maker = "NVIDIA",
     .vendor = SB_VENDOR_NVIDIA,
     .libraries = {"libnvidia-opencl.so.1", "/usr/local/nvidia/lib64/libnvidia-opencl.so.1"},
     .marker_file = "/dev/nvidiactl",
     .needs_library = true,
     .hiding_variable = "CUDA_VISIBLE_DEVICES",
     .remedy = "Install the OpenCL part of its driver (Debian: nvidia-opencl-icd; Ubuntu: "
               "libnvidia-compute), or start the container with "
               "NVIDIA_DRIVER_CAPABILITIES=compute,utility"},
    {.maker = "NVIDIA",
     .vendor = SB_VENDOR_NVIDIA,
     .libraries = {"/usr/lib/wsl/lib/libnvidia-opencl.so.1"},
     .marker_file = "/usr/lib/wsl/lib/libcuda.so.1",
     .needs_library = true,
     .hiding_variable = "CUDA_VISIBLE_DEVICES",
     .remedy = "NVIDIA has no OpenCL driver for WSL2, so install PoCL with its CUDA device "
               "(conda-forge: pocl-cuda)"},
    {.maker = "AMD",
     .vendor = 0x1002,
     .libraries = {"libamdocl64.so", "/opt/rocm/lib/libamdocl64.so"},
     .marker_file = "/dev/kfd",
     .hiding_variable = "ROCR_VISIBLE_DEVICES",
     .remedy = "Check that ROCm supports the GPU, and that you may open /dev/kfd and /dev/dri, "
               "which usually takes the group render"},
    {.maker = "Intel",
     .vendor = 0x8086,
     .libraries = {"libigdrcl.so", "/usr/lib/x86_64-linux-gnu/intel-opencl/libigdrcl.so",
                   "/usr/lib64/intel-opencl/libigdrcl.so"}},
};

cl_uint sb_vendor_of(cl_device_id device) {
    cl_uint vendor = 0;
    clGetDeviceInfo(device, CL_DEVICE_VENDOR_ID, sizeof vendor, &vendor, NULL);
    return vendor;
}

static bool has_type(cl_device_id device, cl_device_type types) {
    cl_device_type type = 0;
    clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    return (type & types) != 0;
}

static bool has_cpu(const sb_device_set *found) {
    for (size_t i = 0; i < found->count; i++)
        if (has_type(found->id[i], CL_DEVICE_TYPE_CPU))
            return true;
    return false;
}

// Mesa offers the same GPUs without subnormals, which must not hide their maker's driver.
static bool has_gpu_of(const sb_device_set *found, cl_uint vendor) {
    for (size_t i = 0; i < found->count; i++) {
        cl_device_fp_config floats = 0;
        if (has_type(found->id[i], CL_DEVICE_TYPE_GPU) && sb_vendor_of(found->id[i]) == vendor)
            clGetDeviceInfo(found->id[i], CL_DEVICE_SINGLE_FP_CONFIG, sizeof floats, &floats, NULL);
        if (floats & CL_FP_DENORM)
            return true;
    }
    return false;
}

static void find_obstacle(cl_platform_id platform, sb_error *obstacle) {
    char name[2048] = "";
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
    if (strstr(name, SB_POCL_NAME))
        sb_check_pocl_cache(obstacle);
}

static void add_device(sb_device_set *found, cl_device_id device) {
    for (size_t i = 0; i < found->count; i++)
        if (found->id[i] == device)
            return;
    if (found->count < SB_MAX_DEVICES)
        found->id[found->count++] = device;
}

// Sets *reason to why a platform might have offered no device.
static void add_platforms(sb_device_set *found, const cl_platform_id *platforms, cl_uint count,
                          sb_error *reason) {
    for (cl_uint p = 0; p < count && p < MAX_PLATFORMS; p++) {
        cl_device_id devices[SB_MAX_DEVICES];
        cl_uint offered = 0;
        // A platform without devices answers with an error, and must not hide the others.
        const cl_int code =
            clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, SB_MAX_DEVICES, devices, &offered);
        for (cl_uint i = 0; code == CL_SUCCESS && i < offered && i < SB_MAX_DEVICES; i++)
            add_device(found, devices[i]);
        if (code != CL_SUCCESS && code != CL_DEVICE_NOT_FOUND)
            sb_error_opencl(reason, "clGetDeviceIDs", code);
        if (offered == 0)
            find_obstacle(platforms[p], &found->obstacle);
    }
}

static void add_registered_drivers(sb_device_set *found, sb_error *reason) {
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    const cl_int code = clGetPlatformIDs(MAX_PLATFORMS, platforms, &count);
    if (code != CL_SUCCESS && code != CL_PLATFORM_NOT_FOUND_KHR) {
        sb_error_opencl(reason, "clGetPlatformIDs", code);
    } else if (code != CL_SUCCESS || count == 0) {
        sb_error_set(reason, SB_OK, "no OpenCL platform was found");
    } else {
        sb_error_set(reason, SB_OK, "none of the OpenCL platforms has a device");
        add_platforms(found, platforms, count, reason);
    }
}

// Returns whether the library loads. It stays loaded, as a registered one does.
static bool add_library(sb_device_set *found, const char *name, sb_error *reason) {
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        sb_error_set(reason, SB_OK, "%s", dlerror());
        return false;
    }
    void *(*look_up)(const char *) = NULL;
    clIcdGetPlatformIDsKHR_fn list_platforms = NULL;
    *(void **)&look_up = dlsym(library, "clGetExtensionFunctionAddress");
    *(void **)&list_platforms = look_up ? look_up("clIcdGetPlatformIDsKHR") : NULL;
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    sb_error_set(reason, SB_OK, "%s offers no device", name);
    // A driver with this function relies on the loader to make its objects' dispatch tables.
    if (look_up && look_up("clIcdSetPlatformDispatchDataKHR"))
        sb_error_set(reason, SB_OK, "%s must be named in a file in /etc/OpenCL/vendors", name);
    else if (list_platforms && list_platforms(MAX_PLATFORMS, platforms, &count) == CL_SUCCESS)
        add_platforms(found, platforms, count, reason);
    return true;
}

static bool is_hidden_on_purpose(const gpu_driver *driver) {
    const char *visible = getenv(driver->hiding_variable);
    return visible && (!*visible || *visible == '-');
}

static void add_gpu_driver(sb_device_set *found, const gpu_driver *driver) {
    if (has_gpu_of(found, driver->vendor))
        return;
    // The first name's failure says the most, as it also covers a library that is there and broken.
    sb_error reason, later_reason;
    bool loads = add_library(found, driver->libraries[0], &reason);
    for (int i = 1; !loads && i < MAX_LIBRARIES && driver->libraries[i]; i++)
        if ((loads = add_library(found, driver->libraries[i], &later_reason)))
            reason = later_reason;
    const bool is_there = driver->marker_file && access(driver->marker_file, F_OK) == 0;
    if (is_there && (loads || driver->needs_library) && !is_hidden_on_purpose(driver) &&
        !has_gpu_of(found, driver->vendor))
        sb_error_set(&found->missing_gpu, SB_OK,
                     "this machine has an %s GPU, which OpenCL cannot use (%.300s). %s",
                     driver->maker, reason.message, driver->remedy);
}

// OCL_ICD_VENDORS may name a single file or library in place of a folder.
static bool has_one_chosen_driver(void) {
    const char *vendors = getenv("OCL_ICD_VENDORS");
    struct stat info;
    return vendors && *vendors && !(stat(vendors, &info) == 0 && S_ISDIR(info.st_mode));
}

// Falls back on `reason` if the search found no better explanation.
static sb_status report_no_device(const sb_device_set *found, const char *reason, sb_error *error) {
    if (*found->missing_gpu.message)
        return sb_error_set(error, SB_ERROR_NO_DEVICE, "%s", found->missing_gpu.message);
    if (*found->obstacle.message)
        return sb_error_set(error, SB_ERROR_NO_DEVICE, "%s", found->obstacle.message);
    if (!sb_host_has_room(0))
        return sb_error_set(error, SB_ERROR_MEMORY,
                            "the host is out of memory: the process's limit leaves too little to "
                            "load an OpenCL driver");
    return sb_error_set(error, SB_ERROR_NO_DEVICE, "%s. " WHAT_TO_INSTALL, reason);
}

static sb_status ask_for_devices(sb_device_set *found, sb_error *error) {
    sb_error reason;
    sb_offer_pocl_a_cache();
    add_registered_drivers(found, &reason);
    if (!has_one_chosen_driver()) {
        for (size_t i = 0; i < SB_COUNT_OF(gpu_drivers); i++)
            add_gpu_driver(found, &gpu_drivers[i]);
        const char *cpu_driver = getenv("SAMEBITS_CPU_DRIVER");
        if (cpu_driver && *cpu_driver && !has_cpu(found))
            add_library(found, cpu_driver, &reason);
    }
    return found->count > 0 ? SB_OK : report_no_device(found, reason.message, error);
}

// PoCL 3.1 sets its devices up on the first request, and gives a second thread unfinished ones.
sb_status sb_find_devices(sb_device_set *found, sb_error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    const sb_status status = ask_for_devices(found, error);
    pthread_mutex_unlock(&lock);
    return status;
}
