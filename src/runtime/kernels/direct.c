// Decides which launches run on the calling thread, and runs them.
//
// A launch of one group gains nothing from PoCL's threads. For more groups, the time is estimated
// from the launch's work and the speed that its variant has shown. A wrong estimate costs time, and
// cannot change a result.
#include "kernels.h"
#include "runtime/call.h"
#include "runtime/kernels/program.h"

#include <time.h>

// Times are in nanoseconds.
enum {
    // Two cores would save half of this, which is what waking them and waiting for them costs.
    LONGEST_DIRECT_LAUNCH = 100000,
    FIRST_PICOSECONDS_PER_WORK = 100,
    // An estimate may be too high, so a refused launch is tried again, at this cost per refusal.
    RETRY_COST = 500,
    // Queueing this many small launches costs about as much as one wait.
    SMALL_LAUNCHES_WORTH_A_WAIT = 6,
};

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static int64_t picoseconds_per_work(const sb_direct_entry *entry) {
    return entry->picoseconds_per_work ? entry->picoseconds_per_work : FIRST_PICOSECONDS_PER_WORK;
}

static bool is_small(const sb_kernel_launch *launch) {
    sb_direct_entry *entry = &launch->variant->direct;
    if (launch->groups == 1)
        return true;
    const int64_t allowed = LONGEST_DIRECT_LAUNCH + entry->refusals * RETRY_COST;
    if (launch->work <= allowed * 1000 / picoseconds_per_work(entry))
        return true;
    entry->refusals++;
    return false;
}

// The thread may have been interrupted, so one measurement can only double the estimate.
static void note_speed(sb_direct_entry *entry, int64_t nanoseconds, int64_t work) {
    const int64_t measured = nanoseconds * 1000 / (work + 1) + 1;
    const int64_t highest = 2 * picoseconds_per_work(entry);
    entry->picoseconds_per_work = measured < highest ? measured : highest;
    entry->refusals = 0;
}

// A small launch never waits for a large one, since the host can work on meanwhile. But a stream of
// small launches would keep the queue busy for ever, so it waits once only its own are left.
static bool finds_queue_idle(sb_call *call) {
    const sb_commands *commands = &call->context->commands;
    if (sb_queue_is_idle(call))
        return true;
    const uint64_t small = commands->total - commands->latest_large;
    if (small < SMALL_LAUNCHES_WORTH_A_WAIT || commands->count > small)
        return false;
    sb_wait_for_queue(call);
    return true;
}

static bool find_addresses(sb_call *call, void **addresses, const sb_kernel *kernel,
                           const cl_mem *buffers) {
    for (int i = 0; i < sb_buffer_count(kernel); i++) {
        const bool repeats = i > 0 && buffers[i] == buffers[i - 1];
        addresses[i] = repeats ? addresses[i - 1] : sb_host_address(call, buffers[i]);
        if (!addresses[i])
            return false;
    }
    return true;
}

// Returns the number of groups that have run. It stops early if the estimate proves far too low.
static int64_t run_groups(const sb_kernel_launch *launch, sb_arguments *arguments,
                          void *const *addresses) {
    sb_direct_entry *entry = &launch->variant->direct;
    const int64_t start = launch->groups > 1 ? now() : 0;
    int64_t done = 0, elapsed = 0;
    for (int64_t next_look = 1; done < launch->groups; next_look *= 4) {
        for (; done < next_look && done < launch->groups; done++) {
            entry->function(&arguments->args, addresses, arguments->scalars);
            arguments->args.plan.first_group++;
        }
        if (launch->groups == 1)
            return done;
        elapsed = now() - start;
        if (elapsed / done * (launch->groups - done) > (int64_t)2 * LONGEST_DIRECT_LAUNCH)
            break;
    }
    note_speed(entry, elapsed, launch->work / launch->groups * done);
    return done;
}

int64_t sb_run_directly(sb_call *call, const sb_kernel_launch *launch, sb_arguments *arguments) {
    sb_commands *commands = &call->context->commands;
    sb_built_variant *variant = launch->variant;
    if (!call->context->calls_directly || variant->direct.is_missing || !is_small(launch) ||
        !sb_stack_fits_kernels() || sb_workers_are_busy(call->context)) {
        commands->latest_large = commands->total + 1;
        return launch->groups;
    }
    void *addresses[SB_MAX_KERNEL_BUFFERS];
    if (!finds_queue_idle(call) ||
        !find_addresses(call, addresses, variant->requested.kernel, arguments->buffers))
        return launch->groups;
    if (!variant->direct.function)
        sb_direct_entry_find(call, variant);
    if (!variant->direct.function || !sb_call_ok(call))
        return launch->groups;

    const uint64_t mode = sb_float_mode_reset();
    const int64_t done = run_groups(launch, arguments, addresses);
    sb_float_mode_restore(mode);
    if (done < launch->groups)
        commands->latest_large = commands->total + 1;
    return launch->groups - done;
}

// The probe's kernel is built already, so it can show whether the device runs in this process. PoCL
// applies some injected options, such as flushing subnormals, in its threads and not in the code.
sb_status sb_direct_calls_enable(sb_context *context) {
    if (!context->target.allows_direct_calls || !sb_builds_direct_entries(context) ||
        context->has_own_memory || context->injected_options != 0)
        return SB_OK;
    sb_built_variant *probe = NULL;
    sb_call call = sb_call_begin(context, "opening the device");
    sb_call_adopt(&call, sb_variant_find(context, &probe, &(sb_variant){SB_KERNEL(probe)}));
    if (probe) {
        sb_direct_entry_find(&call, probe);
        context->calls_directly = probe->direct.function != NULL;
    }
    return sb_call_end(&call);
}
