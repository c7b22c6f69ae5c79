// Lists devices, and chooses one.
#include "runtime/context.h"

#include <CL/cl_ext.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PLATFORMS = 32, MAX_DEVICES = 256 };

#define POCL_NAME "Portable Computing Language"
#define WHAT_TO_INSTALL                                                                            \
    "Install your GPU's OpenCL driver, or PoCL to run on the CPU (Debian and Ubuntu: apt install " \
    "pocl-opencl-icd; conda-forge: pocl). If samebits came from pip, this is enough on x86-64: "   \
    "pip install intel-opencl-rt intel-cmplr-lib-rt"

typedef struct device_ids {
    cl_device_id id[MAX_DEVICES];
    size_t count, best;
    sb_error obstacle; // that keeps a driver which is installed from offering its devices
} device_ids;

// Drivers refuse a buffer that is too short, and pad some names with spaces.
static void keep_trimmed(char *to, size_t size, const char *text) {
    text += strspn(text, " ");
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == ' ')
        length--;
    snprintf(to, size, "%.*s", (int)length, text);
}

sb_status sb_device_describe(sb_device_info *info, cl_device_id id, sb_error *error) {
    char name[2048] = "", driver[2048] = "", platform_name[2048] = "";
    cl_platform_id platform = NULL;
    cl_device_type type = 0;
    cl_uint units = 0;
    cl_ulong memory = 0;
    const struct {
        cl_device_info what;
        size_t size;
        void *to;
    } queries[] = {
        {CL_DEVICE_NAME, sizeof name - 1, name},
        {CL_DRIVER_VERSION, sizeof driver - 1, driver},
        {CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform},
        {CL_DEVICE_TYPE, sizeof type, &type},
        {CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units},
        {CL_DEVICE_GLOBAL_MEM_SIZE, sizeof memory, &memory},
    };
    cl_int code = CL_SUCCESS;
    for (size_t i = 0; i < SB_COUNT_OF(queries) && code == CL_SUCCESS; i++)
        code = clGetDeviceInfo(id, queries[i].what, queries[i].size, queries[i].to, NULL);
    if (code == CL_SUCCESS)
        code = clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name - 1,
                                 platform_name, NULL);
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
    keep_trimmed(info->name, sizeof info->name, name);
    keep_trimmed(info->driver, sizeof info->driver, driver);
    keep_trimmed(info->platform, sizeof info->platform, platform_name);
    return SB_OK;
}

enum { KIND_SHIFT = 60, GPU_KINDS = 2 }; // of a merit; both ranks of a GPU have that bit

// First the devices that advertise subnormals, as the others need soft arithmetic. Then a GPU with
// its own memory, any GPU, and a CPU; then compute units times clock. A failed query scores low.
static uint64_t merit_of(cl_device_id id) {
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

static void find_obstacle(cl_platform_id platform, sb_error *obstacle) {
    char name[2048] = "";
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
    if (strstr(name, POCL_NAME))
        sb_check_pocl_cache(obstacle);
}

// `absence` says what is missing, for when there is no better explanation.
static sb_status report_no_device(const device_ids *found, const char *absence, sb_error *error) {
    if (*found->obstacle.message)
        return sb_error_set(error, SB_ERROR_NO_DEVICE, "%s", found->obstacle.message);
    if (!sb_host_has_room(0))
        return sb_error_set(error, SB_ERROR_MEMORY,
                            "the host is out of memory: the process's limit leaves too little to "
                            "load an OpenCL driver");
    sb_error advice = {0};
    const bool has_advice = sb_find_unregistered_driver(&advice);
    return sb_error_set(error, SB_ERROR_NO_DEVICE, "%s%s%s. " WHAT_TO_INSTALL, absence,
                        has_advice ? ": " : "", advice.message);
}

static sb_status ask_for_devices(device_ids *found, sb_error *error) {
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    sb_error absence = {"no OpenCL platform was found"};
    cl_int code = clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count);
    if (code != CL_SUCCESS && code != CL_PLATFORM_NOT_FOUND_KHR)
        sb_error_opencl(&absence, "clGetPlatformIDs", code);
    if (code != CL_SUCCESS || platform_count == 0)
        return report_no_device(found, absence.message, error);
    absence = (sb_error){"none of the OpenCL platforms has a device"};
    for (cl_uint p = 0; p < platform_count && p < MAX_PLATFORMS && found->count < MAX_DEVICES;
         p++) {
        cl_uint room = (cl_uint)(MAX_DEVICES - found->count), count = 0;
        // A platform without devices answers with an error, and must not hide the others.
        code = clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, room, found->id + found->count,
                              &count);
        if (code == CL_SUCCESS)
            found->count += count < room ? count : room;
        else if (code != CL_DEVICE_NOT_FOUND)
            sb_error_opencl(&absence, "clGetDeviceIDs", code);
        if (count == 0)
            find_obstacle(platforms[p], &found->obstacle);
    }
    if (found->count == 0)
        return report_no_device(found, absence.message, error);
    for (size_t i = 1; i < found->count; i++)
        if (merit_of(found->id[i]) > merit_of(found->id[found->best]))
            found->best = i;
    return SB_OK;
}

// PoCL 3.1 sets its devices up on the first request, and hands a second thread half-made ones.
static sb_status find_devices(device_ids *found, sb_error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    sb_status status = ask_for_devices(found, error);
    pthread_mutex_unlock(&lock);
    return status;
}

sb_status sb_device_list(sb_device_info *devices, size_t capacity, size_t *count, sb_error *error) {
    if (!count || (capacity > 0 && !devices))
        return sb_error_set(error, SB_ERROR_ARGUMENT, "sb_device_list: an output is NULL");
    device_ids found = {0};
    sb_status status = find_devices(&found, error);
    *count = found.count;
    for (size_t i = 0; i < found.count && i < capacity && status == SB_OK; i++) {
        status = sb_device_describe(&devices[i], found.id[i], error);
        devices[i].is_default = i == found.best;
    }
    return status;
}

// In ASCII alone, so that the locale has no say.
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
    return contains(device->platform, POCL_NAME) ? SB_DRIVER_POCL : SB_DRIVER_OTHER;
}

static bool name_matches(const sb_device_info *info, const char *part) {
    bool pocl = contains(info->platform, POCL_NAME);
    return contains(info->name, part) || contains(info->platform, part) ||
           (pocl && contains("PoCL", part));
}

static void insert_by_merit(sb_candidates *candidates, cl_device_id id) {
    size_t place = candidates->count;
    for (; place > 0 && merit_of(candidates->id[place - 1]) < merit_of(id); place--)
        if (place < SB_MAX_CANDIDATES)
            candidates->id[place] = candidates->id[place - 1];
    if (place < SB_MAX_CANDIDATES)
        candidates->id[place] = id;
    candidates->count += candidates->count < SB_MAX_CANDIDATES;
}

// The process's number among those of its job on this machine, by the usual launchers.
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

// The ranks take turns at the GPUs that are of the best one's kind.
static void bring_own_gpu_first(sb_candidates *candidates) {
    const uint64_t kind = merit_of(candidates->id[0]) >> KIND_SHIFT;
    size_t alike = 1;
    while (alike < candidates->count && merit_of(candidates->id[alike]) >> KIND_SHIFT == kind)
        alike++;
    cl_device_id *own = &candidates->id[kind & GPU_KINDS ? local_rank() % alike : 0], first = *own;
    *own = candidates->id[0];
    candidates->id[0] = first;
}

sb_status sb_device_candidates(sb_candidates *candidates, const char *selector, sb_error *error) {
    device_ids found = {0};
    sb_status status = find_devices(&found, error);
    if (status != SB_OK)
        return status;
    if (!selector)
        selector = getenv("SAMEBITS_DEVICE");
    candidates->count = 0;
    if (!selector || !*selector) {
        for (size_t i = 0; i < found.count; i++)
            insert_by_merit(candidates, found.id[i]);
        bring_own_gpu_first(candidates);
        return SB_OK;
    }
    // Three digits or more are part of a name, such as 4090.
    bool is_index = strlen(selector) < 3 && strspn(selector, "0123456789") == strlen(selector);
    char names[768] = "";
    for (size_t i = 0; i < found.count; i++) {
        sb_device_info info = {0};
        if ((status = sb_device_describe(&info, found.id[i], error)) != SB_OK)
            return status;
        if (is_index ? strtoul(selector, NULL, 10) == i : name_matches(&info, selector))
            insert_by_merit(candidates, info.id);
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%zu: %.100s (%.60s)", i ? "; " : "", i,
                 info.name, info.platform);
    }
    if (candidates->count > 0) {
        bring_own_gpu_first(candidates);
        return SB_OK;
    }
    const char *obstacle = found.obstacle.message;
    return sb_error_set(error, SB_ERROR_NO_DEVICE,
                        "no OpenCL device matches \"%.100s\". %s%sThe devices are %s", selector,
                        obstacle, *obstacle ? ". " : "", names);
}
