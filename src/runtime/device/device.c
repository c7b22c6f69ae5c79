// Describes the devices, and ranks those that match a selector.
#include "runtime/device/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Drivers pad some names with spaces.
static void copy_trimmed(char *to, size_t size, const char *text) {
    text += strspn(text, " ");
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == ' ')
        length--;
    snprintf(to, size, "%.*s", (int)length, text);
}

sb_status sb_device_describe(sb_device_info *info, cl_device_id id, sb_error *error) {
    // Drivers refuse a buffer that is too short for a name.
    char name[2048] = "", driver[2048] = "", platform_name[2048] = "";
    cl_platform_id platform = NULL;
    cl_device_type type = 0;
    cl_uint units = 0;
    cl_ulong memory = 0;
    cl_int code = CL_SUCCESS;
    SB_QUERY(code, clGetDeviceInfo, id, CL_DEVICE_NAME, name);
    SB_QUERY(code, clGetDeviceInfo, id, CL_DRIVER_VERSION, driver);
    SB_QUERY(code, clGetDeviceInfo, id, CL_DEVICE_PLATFORM, platform);
    SB_QUERY(code, clGetDeviceInfo, id, CL_DEVICE_TYPE, type);
    SB_QUERY(code, clGetDeviceInfo, id, CL_DEVICE_MAX_COMPUTE_UNITS, units);
    SB_QUERY(code, clGetDeviceInfo, id, CL_DEVICE_GLOBAL_MEM_SIZE, memory);
    SB_QUERY(code, clGetPlatformInfo, platform, CL_PLATFORM_NAME, platform_name);
    if (code != CL_SUCCESS)
        return sb_error_opencl(error, "describing a device", code);

    *info = (sb_device_info){.id = id,
                             .type = SB_DEVICE_OTHER,
                             .compute_units = units ? (int)units : 1,
                             .memory_bytes = memory};
    if (type & CL_DEVICE_TYPE_GPU)
        info->type = SB_DEVICE_GPU;
    else if (type & CL_DEVICE_TYPE_CPU)
        info->type = SB_DEVICE_CPU;
    copy_trimmed(info->name, sizeof info->name, name);
    copy_trimmed(info->driver, sizeof info->driver, driver);
    copy_trimmed(info->platform, sizeof info->platform, platform_name);
    return SB_OK;
}

// A score's bits from KIND_SHIFT up are the device's kind. Both kinds of GPU have IS_GPU set.
enum { KIND_SHIFT = 60, IS_GPU = 2 };

// Ranks devices first by whether they advertise subnormals, as the others need software floating
// point. Then a GPU with its own memory beats any other GPU, which beats a CPU. Compute units times
// the clock break ties. A failed query scores low.
static uint64_t score_of(cl_device_id id) {
    cl_device_type type = 0;
    cl_bool unified = CL_TRUE;
    cl_device_fp_config floats = 0;
    cl_uint units = 0, clock = 0;
    clGetDeviceInfo(id, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    clGetDeviceInfo(id, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof unified, &unified, NULL);
    clGetDeviceInfo(id, CL_DEVICE_SINGLE_FP_CONFIG, sizeof floats, &floats, NULL);
    clGetDeviceInfo(id, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
    clGetDeviceInfo(id, CL_DEVICE_MAX_CLOCK_FREQUENCY, sizeof clock, &clock, NULL);
    uint64_t rank = type & CL_DEVICE_TYPE_CPU ? 1 : 0;
    if (type == CL_DEVICE_TYPE_GPU || type == (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT))
        rank = unified ? 2 : 3;
    return (uint64_t)((floats & CL_FP_DENORM) != 0) << 62 | rank << KIND_SHIFT |
           (uint64_t)units * clock;
}

sb_status sb_device_list(sb_device_info *devices, size_t capacity, size_t *count, sb_error *error) {
    if (!count || (capacity > 0 && !devices))
        return sb_error_set(error, SB_ERROR_ARGUMENT, "sb_device_list: an output is NULL");
    sb_device_set found = {0};
    sb_status status = sb_find_devices(&found, error);
    *count = found.count;
    size_t best = 0;
    for (size_t i = 1; i < found.count; i++)
        best = score_of(found.id[i]) > score_of(found.id[best]) ? i : best;
    for (size_t i = 0; i < found.count && i < capacity && status == SB_OK; i++) {
        status = sb_device_describe(&devices[i], found.id[i], error);
        devices[i].is_default = i == best;
    }
    return status;
}

// Handles ASCII alone, so that the locale has no effect.
static int lower(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool contains(const char *text, const char *part) {
    for (; *text; text++) {
        size_t same = 0;
        while (part[same] && lower(text[same]) == lower(part[same]))
            same++;
        if (!part[same])
            return true;
    }
    return false;
}

sb_driver sb_driver_of(const sb_device_info *device) {
    if (contains(device->platform, "NVIDIA"))
        return SB_DRIVER_NVIDIA;
    return contains(device->platform, SB_POCL_NAME) ? SB_DRIVER_POCL : SB_DRIVER_OTHER;
}

static bool name_matches(const sb_device_info *info, const char *part) {
    if (strcmp(part, "cpu") == 0 || strcmp(part, "gpu") == 0)
        return info->type == (*part == 'c' ? SB_DEVICE_CPU : SB_DEVICE_GPU);
    bool pocl = contains(info->platform, SB_POCL_NAME);
    return contains(info->name, part) || contains(info->platform, part) ||
           (pocl && contains("PoCL", part));
}

static void insert_by_score(sb_candidates *candidates, cl_device_id id) {
    size_t at = candidates->count;
    for (; at > 0 && score_of(candidates->id[at - 1]) < score_of(id); at--)
        if (at < SB_MAX_CANDIDATES)
            candidates->id[at] = candidates->id[at - 1];
    if (at < SB_MAX_CANDIDATES)
        candidates->id[at] = id;
    candidates->count += candidates->count < SB_MAX_CANDIDATES;
}

// Returns this process's rank within its job on this machine, as the usual launchers give it.
static size_t local_rank(void) {
    static const char *const variables[] = {"SAMEBITS_LOCAL_RANK",        "LOCAL_RANK",
                                            "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                            "MV2_COMM_WORLD_LOCAL_RANK",  "SLURM_LOCALID"};
    for (size_t i = 0; i < SB_COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        if (value && *value >= '0' && *value <= '9')
            return strtoul(value, NULL, 10);
    }
    return 0;
}

bool sb_are_of_one_kind(cl_device_id a, cl_device_id b) {
    return score_of(a) >> KIND_SHIFT == score_of(b) >> KIND_SHIFT;
}

// Deals the GPUs of the best one's kind out to the local ranks, round robin.
static void bring_own_gpu_first(sb_candidates *candidates) {
    const uint64_t kind = score_of(candidates->id[0]) >> KIND_SHIFT;
    size_t alike = 1;
    while (alike < candidates->count &&
           sb_are_of_one_kind(candidates->id[alike], candidates->id[0]))
        alike++;
    cl_device_id *own = &candidates->id[kind & IS_GPU ? local_rank() % alike : 0], first = *own;
    *own = candidates->id[0];
    candidates->id[0] = first;
}

sb_status sb_device_candidates(sb_candidates *candidates, const char *selector, sb_error *error) {
    sb_device_set found = {0};
    SB_TRY(sb_find_devices(&found, error));
    candidates->count = 0;
    if (!*selector && *found.missing_gpu.message)
        return sb_error_set(error, SB_ERROR_NO_DEVICE, "%s. " SB_HOW_TO_CHOOSE_THE_CPU,
                            found.missing_gpu.message);
    if (!*selector) {
        for (size_t i = 0; i < found.count; i++)
            insert_by_score(candidates, found.id[i]);
        bring_own_gpu_first(candidates);
        return SB_OK;
    }
    // Three digits or more are part of a name, such as 4090.
    bool is_index = strlen(selector) < 3 && strspn(selector, "0123456789") == strlen(selector);
    char names[768] = "";
    for (size_t i = 0; i < found.count; i++) {
        sb_device_info info = {0};
        SB_TRY(sb_device_describe(&info, found.id[i], error));
        if (is_index ? strtoul(selector, NULL, 10) == i : name_matches(&info, selector))
            insert_by_score(candidates, info.id);
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%zu: %.100s (%.60s)", i ? "; " : "", i,
                 info.name, info.platform);
    }
    if (candidates->count > 0) {
        bring_own_gpu_first(candidates);
        return SB_OK;
    }
    const char *obstacle =
        (*found.missing_gpu.message ? &found.missing_gpu : &found.obstacle)->message;
    return sb_error_set(error, SB_ERROR_NO_DEVICE,
                        "no OpenCL device matches \"%.100s\". %s%sThe devices are %s", selector,
                        obstacle, *obstacle ? ". " : "", names);
}
