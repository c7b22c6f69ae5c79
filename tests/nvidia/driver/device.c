// Provides the platform, the device and the context. It answers only the queries that samebits and
// the ICD loader make.
#include "driver/driver.h"
#include "ptx/ptx.h"

#include <stdlib.h>
#include <string.h>

enum { IEEE_754 = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA };

// An identity is what a vendor's driver says of a card, as far as that decides which programs are
// built for it.
typedef struct identity {
    const char *key, *platform, *vendor, *name;
    cl_uint vendor_id, compute_units;
    size_t max_group_size;
    cl_device_fp_config exact_divide;
    cl_uint gibibytes, megahertz;
} identity;

static const identity identities[] = {
    {"nvidia", "NVIDIA CUDA", "NVIDIA Corporation", "emulated sm_86", 0x10de, 82,
     PTX_MAX_GROUP_SIZE, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 16, 1700},
    {"amd", "AMD Accelerated Parallel Processing", "Advanced Micro Devices, Inc.",
     "emulated, posing as gfx90a", 0x1002, 104, 256, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 16, 1700},
    {"intel", "Intel(R) OpenCL HD Graphics", "Intel(R) Corporation", "emulated, posing as dg2",
     0x8086, 512, PTX_MAX_GROUP_SIZE, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 16, 1700},
};

static const identity idle_h100 = {
    "idle", "NVIDIA CUDA", "NVIDIA Corporation", "idle, posing as H100",
    0x10de, 132,           PTX_MAX_GROUP_SIZE,   CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
    79,     1980};

static bool idles;

__attribute__((constructor)) static void choose_mode(void) {
    idles = getenv("EMULATED_GPU_IDLE") != NULL;
}

bool is_idle(void) {
    return idles;
}

bool skips_kernel(const char *name) {
    return idles && !strstr(name, "probe");
}

static const identity *chosen_identity(void) {
    if (idles)
        return &idle_h100;
    const char *key = getenv("EMULATED_GPU_VENDOR");
    for (size_t i = 0; i < COUNT_OF(identities); i++)
        if (!key || strcmp(key, identities[i].key) == 0)
            return &identities[i];
    fail("EMULATED_GPU_VENDOR is \"%s\", and must be nvidia, amd or intel", key);
}

// As on NVIDIA's cards, one buffer may have a quarter of the memory.
size_t max_buffer_bytes(void) {
    return ((size_t)chosen_identity()->gibibytes << 30) / 4;
}

static cl_int get_platform_info(cl_platform_id platform, cl_platform_info what, size_t room,
                                void *to, size_t *size) {
    const question q = {room, to, size};
    switch (what) {
    case CL_PLATFORM_NAME: return answer_text(q, chosen_identity()->platform);
    case CL_PLATFORM_VENDOR: return answer_text(q, chosen_identity()->vendor);
    case CL_PLATFORM_VERSION: return answer_text(q, "OpenCL 1.2 emulated");
    case CL_PLATFORM_PROFILE: return answer_text(q, "FULL_PROFILE");
    case CL_PLATFORM_EXTENSIONS: return answer_text(q, "cl_khr_icd");
    case CL_PLATFORM_ICD_SUFFIX_KHR: return answer_text(q, "EMULATED");
    default: return CL_INVALID_VALUE;
    }
}

static cl_int get_device_ids(cl_platform_id platform, cl_device_type type, cl_uint room,
                             cl_device_id *devices, cl_uint *count) {
    const bool matches = type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT);
    if (count)
        *count = matches;
    if (matches && devices && room > 0)
        devices[0] = the_device();
    return matches ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

static cl_int get_device_info(cl_device_id device, cl_device_info what, size_t room, void *to,
                              size_t *size) {
    const question q = {room, to, size};
    const identity *card = chosen_identity();
    const size_t item_sizes[3] = {card->max_group_size, card->max_group_size, 64};
    const cl_device_fp_config floats = IEEE_754 | card->exact_divide;
    // Intel's dg2 has no doubles.
    const cl_device_fp_config doubles = strcmp(card->key, "intel") == 0 ? 0 : IEEE_754;
    switch (what) {
    case CL_DEVICE_NAME: return answer_text(q, card->name);
    case CL_DEVICE_VENDOR_ID: return ANSWER(q, cl_uint, card->vendor_id);
    case CL_DRIVER_VERSION: return answer_text(q, compiler_version());
    case CL_DEVICE_PLATFORM: return ANSWER(q, cl_platform_id, the_platform());
    case CL_DEVICE_TYPE: return ANSWER(q, cl_device_type, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_HOST_UNIFIED_MEMORY: return ANSWER(q, cl_bool, CL_FALSE);
    case CL_DEVICE_MAX_COMPUTE_UNITS: return ANSWER(q, cl_uint, card->compute_units);
    case CL_DEVICE_MAX_CLOCK_FREQUENCY: return ANSWER(q, cl_uint, card->megahertz);
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT: return ANSWER(q, cl_uint, 1);
    case CL_DEVICE_SINGLE_FP_CONFIG: return ANSWER(q, cl_device_fp_config, floats);
    case CL_DEVICE_DOUBLE_FP_CONFIG: return ANSWER(q, cl_device_fp_config, doubles);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES: return answer(q, item_sizes, sizeof item_sizes);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: return ANSWER(q, size_t, card->max_group_size);
    case CL_DEVICE_GLOBAL_MEM_SIZE: return ANSWER(q, cl_ulong, 4 * max_buffer_bytes());
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return ANSWER(q, cl_ulong, max_buffer_bytes());
    case CL_DEVICE_LOCAL_MEM_SIZE: return ANSWER(q, cl_ulong, PTX_SHARED_BYTES);
    default: return CL_INVALID_VALUE;
    }
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices,
                                 void (*notify)(const char *, const void *, size_t, void *),
                                 void *user, cl_int *code) {
    log_request((log_entry){"context"});
    const bool is_valid = count == 1 && devices[0] == the_device();
    return created(is_valid ? the_context() : NULL, is_valid ? CL_SUCCESS : CL_INVALID_DEVICE,
                   code);
}

static cl_int keep_context(cl_context context) {
    return CL_SUCCESS;
}

void provide_device(cl_icd_dispatch *table) {
    table->clGetPlatformInfo = get_platform_info;
    table->clGetDeviceIDs = get_device_ids;
    table->clGetDeviceInfo = get_device_info;
    table->clCreateContext = create_context;
    table->clRetainContext = table->clReleaseContext = keep_context;
}
