// Chooses the schedule, the vector and work-group sizes, and the kind of arithmetic.
#include "runtime/call.h"
#include "runtime/kernels/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const arithmetic_names[] = {"native", "own-divide", "soft", NULL};
static const char *const schedule_names[] = {"cpu", "gpu", NULL};
static const char *const switch_names[] = {"off", "on", NULL};
static const char *const lane_names[] = {"1", "4", "8", "16", NULL};
static const char *const group_names[] = {"1", "4", "16", "64", "256", NULL};
static const int lane_counts[] = {1, 4, 8, 16};

// llvmpipe leaves all loops once a work-item has made 65,535 iterations in total.
#define SHORT_ITERATION_LIMIT 60000
#define AMPLE_ITERATION_LIMIT ((int64_t)1 << 40)
// A slow compute unit takes a fraction of a second for this work. Display drivers allow about two.
#define GPU_LAUNCH_WORK ((int64_t)1 << 30)
#define SOFT_SLOWDOWN 64

#ifdef __aarch64__
#define HOST_IS_ARM true
#else
#define HOST_IS_ARM false
#endif

const char *sb_arithmetic_name(sb_arithmetic arithmetic) {
    return (unsigned)arithmetic <= SB_ARITHMETIC_SOFT ? arithmetic_names[arithmetic] : "unknown";
}

const char *sb_schedule_name(sb_schedule schedule) {
    return (unsigned)schedule <= SB_SCHEDULE_GPU ? schedule_names[schedule] : "unknown";
}

// Leaves *choice alone where the variable is unset or empty.
static sb_status read_choice(sb_context *context, int *choice, const char *variable,
                             const char *const *names) {
    const char *value = getenv(variable);
    if (!value || !*value)
        return SB_OK;
    char allowed[64] = "";
    for (int i = 0; names[i]; i++) {
        if (strcmp(value, names[i]) == 0) {
            *choice = i;
            return SB_OK;
        }
        snprintf(allowed + strlen(allowed), sizeof allowed - strlen(allowed), "%s%s", i ? ", " : "",
                 names[i]);
    }
    return sb_context_fail(context, SB_ERROR_ARGUMENT, "%s is \"%.100s\", and must be one of: %s",
                           variable, value, allowed);
}

static sb_status default_tuning(sb_context *context, sb_tuning *tuning) {
    cl_uint width = 1;
    cl_int code = clGetDeviceInfo(context->device.id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT,
                                  sizeof width, &width, NULL);
    if (code != CL_SUCCESS)
        return sb_error_opencl(&context->error, "asking for the vector width", code);
    bool is_cpu = context->device.type == SB_DEVICE_CPU;
    // AVX-512 and NEON have 32 vector registers, and other CPUs 16. A group of 256 is whole
    // wavefronts on 32- and 64-wide hardware.
    *tuning = (sb_tuning){.schedule = is_cpu ? SB_SCHEDULE_CPU : SB_SCHEDULE_GPU,
                          .lanes = lane_counts[is_cpu ? 1 + (width >= 8) + (width >= 16) : 0],
                          .tile_rows = width >= 16 || HOST_IS_ARM ? 8 : 6,
                          .group_size = 256,
                          .tile_depth = 16};
    return SB_OK;
}

static sb_status read_environment(sb_context *context, sb_tuning *tuning) {
    int schedule = (int)tuning->schedule, lanes = -1, group = -1;
    SB_TRY(read_choice(context, &schedule, "SAMEBITS_SCHEDULE", schedule_names));
    SB_TRY(read_choice(context, &lanes, "SAMEBITS_LANES", lane_names));
    SB_TRY(read_choice(context, &group, "SAMEBITS_GROUP_SIZE", group_names));
    tuning->schedule = (sb_schedule)schedule;
    tuning->lanes = lanes < 0 ? tuning->lanes : lane_counts[lanes];
    tuning->group_size = group < 0 ? tuning->group_size : 1 << (2 * group);
    return SB_OK;
}

// Returns the size of the host's L2 cache, since a CPU device is the host.
static int64_t cache_bytes(void) {
#ifdef _SC_LEVEL2_CACHE_SIZE
    if (sysconf(_SC_LEVEL2_CACHE_SIZE) > 0)
        return sysconf(_SC_LEVEL2_CACHE_SIZE);
#endif
    return 512 << 10;
}

// Doubles are vectors under the CPU's schedule and scalars under the GPU's. So a device that runs
// the other kind's schedule, as it does in tests, gets software floating point.
static bool offers_doubles(const sb_device_info *device, bool gpu_schedule) {
    const cl_device_fp_config needed = CL_FP_DENORM | CL_FP_FMA | CL_FP_ROUND_TO_NEAREST;
    cl_device_fp_config offered = 0;
    // A driver without doubles may answer with an error.
    clGetDeviceInfo(device->id, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof offered, &offered, NULL);
    return (device->type != SB_DEVICE_CPU) == gpu_schedule && (offered & needed) == needed;
}

static sb_status choose_sizes(sb_context *context, const sb_tuning *tuning,
                              cl_device_fp_config *floats) {
    cl_device_id id = context->device.id;
    cl_ulong local_bytes = 0;
    size_t group_limit = 1, item_limits[16] = {1};
    cl_int code = CL_SUCCESS;
    SB_QUERY(code, clGetDeviceInfo, id, CL_DEVICE_MAX_WORK_GROUP_SIZE, group_limit);
    SB_QUERY(code, clGetDeviceInfo, id, CL_DEVICE_MAX_WORK_ITEM_SIZES, item_limits);
    SB_QUERY(code, clGetDeviceInfo, id, CL_DEVICE_SINGLE_FP_CONFIG, *floats);
    SB_QUERY(code, clGetDeviceInfo, id, CL_DEVICE_LOCAL_MEM_SIZE, local_bytes);
    if (code != CL_SUCCESS)
        return sb_error_opencl(&context->error, "asking for the device's limits", code);

    bool gpu = tuning->schedule == SB_SCHEDULE_GPU;
    size_t group = gpu ? (size_t)tuning->group_size : 1;
    while (group > 1 && (group > group_limit || group > item_limits[0]))
        group /= 4;
    int units = context->device.compute_units;
    bool has_few_registers = strstr(context->device.platform, "Graphics") != NULL;
    int large_edge = has_few_registers ? 4 : 8;
    context->target = (sb_target){
        .doubles = offers_doubles(&context->device, gpu) ? SB_DOUBLES_UNTRIED : SB_DOUBLES_UNFIT,
        .gpu = gpu,
        // NVIDIA's arithmetic is inline PTX, which is scalar.
        .lanes = gpu || context->compiles_to_ptx ? 1 : tuning->lanes,
        .group_size = (int)group,
        .tile_rows = tuning->tile_rows,
        .tile_depth = tuning->tile_depth,
        .tiles = {[SB_SHAPES_SMALL] = {.item_edge = 4, .group_size = 64, .depth = 8},
                  [SB_SHAPES_MEDIUM] = {.item_edge = 4,
                                        .group_size = 256,
                                        .depth = tuning->tile_depth},
                  [SB_SHAPES_LARGE] = {.item_edge = large_edge, .group_size = 256, .depth = 8}},
        .has_few_registers = has_few_registers,
        .local_bytes = (int64_t)local_bytes,
        .cache_bytes = cache_bytes(),
        .compute_units = units,
        .iteration_limit = AMPLE_ITERATION_LIMIT,
        .launch_work = context->device.type == SB_DEVICE_CPU ? INT64_MAX : GPU_LAUNCH_WORK * units};
    // NVIDIA's tiles come from timings on an H100.
    if (context->driver == SB_DRIVER_NVIDIA) {
        sb_tile *tiles = context->target.tiles;
        tiles[SB_SHAPES_MEDIUM] = (sb_tile){.item_edge = 4, .group_size = 128, .depth = 16};
        tiles[SB_SHAPES_LARGE] = (sb_tile){.item_edge = 8, .group_size = 128, .depth = 16};
    }
    return SB_OK;
}

static void use_arithmetic(sb_context *context, sb_arithmetic arithmetic, const char *reason,
                           const char *detail) {
    context->target.arithmetic = arithmetic;
    snprintf(context->arithmetic_reason, sizeof context->arithmetic_reason, "%s%s", reason, detail);
    if (arithmetic == SB_ARITHMETIC_SOFT) {
        context->target.lanes = 1;
        context->target.launch_work /= SOFT_SLOWDOWN;
    }
    sb_variants_release(context);
}

// Falls back to ever slower kinds of arithmetic until one passes the probe.
static sb_status probe_until_exact(sb_context *context) {
    sb_target *target = &context->target;
    for (;;) {
        sb_probe_result probe;
        const sb_status status = sb_probe(context, &probe);
        if (status == SB_ERROR_UNSUPPORTED && target->arithmetic != SB_ARITHMETIC_SOFT)
            probe.divide_failure = "an inexact instruction in the PTX";
        else if (status != SB_OK)
            return status;
        const char *failure = probe.basic_failure ? probe.basic_failure : probe.divide_failure;
        if (!failure) {
            target->iteration_limit =
                probe.cuts_loops ? SHORT_ITERATION_LIMIT : AMPLE_ITERATION_LIMIT;
            return SB_OK;
        }
        if (target->arithmetic == SB_ARITHMETIC_SOFT)
            return sb_context_fail(
                context, SB_ERROR_UNSUPPORTED,
                "%s is refused: even in integer operations it failed the probe at: %s",
                context->device.name, failure);
        bool only_divide = !probe.basic_failure && target->arithmetic == SB_ARITHMETIC_NATIVE;
        use_arithmetic(context, only_divide ? SB_ARITHMETIC_OWN_DIVIDE : SB_ARITHMETIC_SOFT,
                       "the probe failed at: ", failure);
    }
}

static sb_status apply_tuning(sb_context *context, const sb_tuning *tuning) {
    context->injected_options = sb_injected_options();
    cl_device_fp_config floats = 0;
    int forced = SB_ARITHMETIC_NATIVE, allows_direct_calls = true, allows_workers = true;
    SB_TRY(choose_sizes(context, tuning, &floats));
    SB_TRY(read_choice(context, &allows_direct_calls, "SAMEBITS_DIRECT_CALLS", switch_names));
    context->target.allows_direct_calls = allows_direct_calls;
    SB_TRY(read_choice(context, &allows_workers, "SAMEBITS_COMPILE_WORKERS", switch_names));
    context->target.allows_workers = allows_workers;
    SB_TRY(read_choice(context, &forced, "SAMEBITS_ARITHMETIC", arithmetic_names));
    if (forced != SB_ARITHMETIC_NATIVE)
        use_arithmetic(context, (sb_arithmetic)forced, "forced by SAMEBITS_ARITHMETIC", "");
    else if (!(floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT))
        use_arithmetic(context, SB_ARITHMETIC_OWN_DIVIDE,
                       "the device does not promise exact divide and square root", "");
    else
        use_arithmetic(context, SB_ARITHMETIC_NATIVE, "every operation passed the probe", "");
    SB_TRY(probe_until_exact(context));
    if (context->target.arithmetic == SB_ARITHMETIC_SOFT) {
        context->target.soft_by_need = forced != SB_ARITHMETIC_SOFT;
        sb_context_warn(context,
                        "%s runs on soft arithmetic, which gives the same bits but is "
                        "hundreds of times slower: %s",
                        context->device.name, context->arithmetic_reason);
    }
    return SB_OK;
}

sb_status sb_target_choose(sb_context *context) {
    sb_stored_tuning stored = {0};
    SB_TRY(default_tuning(context, &stored.tuning));
    sb_tuning_load(context, &stored);
    SB_TRY(read_environment(context, &stored.tuning));
    SB_TRY(apply_tuning(context, &stored.tuning));
    if (stored.tiles[0].item_edge != 0)
        memcpy(context->target.tiles, stored.tiles, sizeof stored.tiles);
    return SB_OK;
}

sb_status sb_context_set_tuning(sb_context *context, const sb_tuning *tuning) {
    sb_call call = sb_call_begin(context, "sb_context_set_tuning");
    sb_require(&call, !tuning || !sb_tuning_error(tuning), "%s", sb_tuning_error(tuning));
    sb_tuning defaults = {0};
    if (sb_call_ok(&call))
        sb_call_adopt(&call, default_tuning(context, &defaults));
    if (sb_call_ok(&call))
        sb_call_adopt(&call, apply_tuning(context, tuning ? tuning : &defaults));
    return sb_call_end(&call);
}

sb_tuning sb_context_tuning(const sb_context *context) {
    const sb_target *target = &context->target;
    return (sb_tuning){.schedule = target->gpu ? SB_SCHEDULE_GPU : SB_SCHEDULE_CPU,
                       .lanes = target->lanes,
                       .tile_rows = target->tile_rows,
                       .group_size = target->group_size,
                       .tile_depth = target->tile_depth};
}

sb_tile sb_context_tile(const sb_context *context, sb_shape_class shapes) {
    return (unsigned)shapes < SB_SHAPE_CLASSES ? context->target.tiles[shapes] : (sb_tile){0};
}

sb_status sb_context_set_tile(sb_context *context, sb_shape_class shapes, sb_tile tile) {
    sb_call call = sb_call_begin(context, "sb_context_set_tile");
    sb_require(&call, (unsigned)shapes < SB_SHAPE_CLASSES, "the class %d is unknown", (int)shapes);
    sb_require(&call, !sb_tile_error(&tile), "%s", sb_tile_error(&tile));
    if (sb_call_ok(&call))
        context->target.tiles[shapes] = tile;
    return sb_call_end(&call);
}

sb_status sb_context_save_tuning(sb_context *context) {
    sb_call call = sb_call_begin(context, "sb_context_save_tuning");
    if (sb_call_ok(&call)) {
        sb_stored_tuning stored = {.tuning = sb_context_tuning(context)};
        memcpy(stored.tiles, context->target.tiles, sizeof stored.tiles);
        sb_call_adopt(&call, sb_tuning_store(context, &stored));
    }
    return sb_call_end(&call);
}
