// Binds a task's arguments and launches it, in slices if it is long.
#include "runtime/kernels/launch.h"
#include "runtime/kernels/program.h"
#include "runtime/kernels/recording.h"

#include <inttypes.h>

enum {
    GPU_ITERATIONS = 1 << 20,         // some tens of milliseconds for one work-item
    MAX_LAUNCH_ITEMS = 1 << 30,       // within the 32 bits in which GPUs count them
    POCL_CHUNK = 32,                  // groups per thread that PoCL hands out at once
    ITERATIONS_PER_IDLE_GROUP = 8192, // beside this much work, an idle group costs little
    MAX_SPACED_GROUPS = 4096,         // with more, PoCL makes its chunks larger
};

int64_t sb_iteration_budget(const sb_call *call) {
    int64_t limit = sb_target_of(call)->iteration_limit;
    return call->context->device.type == SB_DEVICE_CPU ? limit : sb_smaller(limit, GPU_ITERATIONS);
}

static const sb_tensor *tensor_of(const sb_task *task, int t) {
    tensor_arg member;
    memcpy(&member, (const char *)task->args + task->variant.kernel->tensor_members[t],
           sizeof member);
    return member.tensor;
}

// Marks 16-bit tensors for cl/lib/halves.h. A kernel that takes bytes converts them itself.
static void note_halves(sb_call *call, sb_task *task) {
    const sb_kernel *kernel = task->variant.kernel;
    for (int t = 0; task->args && t < kernel->tensor_count; t++) {
        const sb_tensor *x = tensor_of(task, t);
        if (!x || !sb_is_half(x->dtype) || strcmp(kernel->tensor_types[t], "uchar") == 0)
            continue;
        if (!strstr(kernel->tensor_types[t], "_element"))
            sb_call_fail(call, SB_ERROR_UNSUPPORTED, "the kernel %s cannot take %s", kernel->name,
                         sb_dtype_name(x->dtype));
        task->variant.halves |= 1U << t;
        task->variant.half_type = (int)x->dtype;
    }
}

static sb_built_variant *build(sb_call *call, sb_task *task) {
    sb_built_variant *built = NULL;
    note_halves(call, task);
    if (sb_call_ok(call))
        sb_call_adopt(call, sb_variant_find(call->context, &built, &task->variant));
    return built;
}

int64_t sb_group_size(sb_call *call, sb_task task) {
    const sb_built_variant *built = build(call, &task);
    return built ? built->group_size : 1;
}

static bool has_elements(const sb_tensor *x) {
    for (int d = 0; d < x->rank; d++)
        if (x->shape[d] == 0)
            return false;
    return !x->flaw;
}

// Passes each tensor's buffer, and replaces the tensor in the struct by its offset.
static void bind_tensors(const sb_call *call, const sb_kernel *kernel, sb_arguments *arguments) {
    for (int t = 0; t < kernel->tensor_count; t++) {
        tensor_arg member;
        memcpy(&member, arguments->args.bytes + kernel->tensor_members[t], sizeof member);
        const sb_tensor *x = member.tensor;
        // An empty view may have no buffer, and any offset.
        const cl_mem *buffer = &call->context->fault.buffer;
        if (!x || x->dtype == SB_ABSENT) {
            member.offset = -1;
        } else if (!has_elements(x)) {
            member.offset = 0;
        } else {
            member.offset = x->offset;
            buffer = &x->buffer;
        }
        memcpy(arguments->args.bytes + kernel->tensor_members[t], &member, sizeof member);
        arguments->buffers[t] = *buffer;
    }
}

// PoCL hands out groups in chunks, so it splits a small launch evenly by number, however their work
// or the cores' speeds differ. With idle groups in between, a chunk has one working group.
static int spacing_bits(const sb_context *context, int64_t groups, int64_t iterations) {
    if (!sb_outlines_body(context) || groups <= context->target.compute_units)
        return 0;
    const int64_t widest =
        sb_smaller((int64_t)POCL_CHUNK * context->target.compute_units,
                   sb_smaller(iterations / ITERATIONS_PER_IDLE_GROUP, MAX_SPACED_GROUPS / groups));
    int bits = 0;
    while ((int64_t)2 << bits <= widest)
        bits++;
    return bits;
}

void sb_launch_bound(sb_call *call, const sb_kernel_launch *launch, sb_arguments *arguments) {
    if (!sb_call_ok(call))
        return;
    sb_record_launch(call, launch, arguments);
    sb_kernel_launch rest = *launch;
    rest.groups = sb_run_directly(call, launch, arguments);
    if (rest.groups > 0)
        sb_enqueue_kernel(call, &rest, arguments);
}

void sb_launch(sb_call *call, sb_task task, sb_range range) {
    if (!sb_call_ok(call) || range.groups + range.items == 0)
        return;
    sb_context *context = call->context;
    const sb_kernel *kernel = task.variant.kernel;
    if (range.iterations > context->target.iteration_limit)
        sb_call_fail(call, SB_ERROR_UNSUPPORTED,
                     "these sizes need up to %" PRId64
                     " loop iterations in %s, and the driver cuts loops short after %" PRId64,
                     range.iterations, kernel->name, context->target.iteration_limit);
    sb_built_variant *built = build(call, &task);
    if (!built)
        return;

    sb_arguments arguments; // Most of it stays unused, so it is not cleared.
    memcpy(arguments.args.bytes, task.args, kernel->args_size);
    arguments.args.plan = range.plan;
    bind_tensors(call, kernel, &arguments);
    if (kernel->has_buffer_list)
        memcpy((void *)&arguments.buffers[kernel->tensor_count], task.buffer_list,
               LIST_BUFFERS * sizeof(cl_mem));
    arguments.scalars = task.scalars;

    int64_t group = built->group_size, groups = range.groups + sb_blocks_of(range.items, group);
    int64_t iterations = sb_larger(range.iterations, 1);
    int64_t slice =
        sb_clamped(context->target.launch_work / (group * iterations), 1, MAX_LAUNCH_ITEMS / group);
    arguments.args.plan.spacing_bits = spacing_bits(context, groups, iterations);
    for (int64_t first = 0; first < groups && sb_call_ok(call); first += slice) {
        arguments.args.plan.first_group = first;
        const int64_t count = sb_smaller(slice, groups - first);
        const sb_kernel_launch launch = {
            .variant = built, .groups = count, .work = count * group * iterations};
        sb_launch_bound(call, &launch, &arguments);
    }
}
