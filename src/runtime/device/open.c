// Opens the best device that works.
#include "runtime/device/context.h"
#include "runtime/kernels/direct.h"

#include <stdio.h>
#include <stdlib.h>

static sb_status open_on_new_queue(sb_context **context, cl_context handle, cl_device_id id,
                                   sb_error *error) {
    cl_int code = CL_SUCCESS;
    cl_command_queue queue = clCreateCommandQueue(handle, id, 0, &code);
    if (code != CL_SUCCESS)
        return sb_error_opencl(error, "clCreateCommandQueue", code);
    const sb_status status = sb_context_adopt(context, queue, error);
    clReleaseCommandQueue(queue);
    return status;
}

sb_status sb_context_open_beside(sb_context **context, const sb_context *first, sb_error *error) {
    if (!context || !first)
        return sb_error_set(error, SB_ERROR_ARGUMENT,
                            "sb_context_open_beside: an argument is NULL");
    *context = NULL;
    if (sb_has_forked(first))
        return sb_error_set(error, SB_ERROR_UNSUPPORTED,
                            "sb_context_open_beside: the first context was opened before a fork");
    return open_on_new_queue(context, first->handle, first->device.id, error);
}

static sb_status open_one(sb_context **context, cl_device_id id, sb_error *error) {
    cl_int code = CL_SUCCESS;
    cl_context handle = clCreateContext(NULL, 1, &id, NULL, NULL, &code);
    if (code == CL_DEVICE_NOT_AVAILABLE)
        SB_TRY(sb_check_intel_folder(id, error));
    if (code != CL_SUCCESS)
        return sb_error_opencl(error, "clCreateContext", code);
    sb_status status = open_on_new_queue(context, handle, id, error);
    clReleaseContext(handle);
    if (*context)
        (*context)->commands.is_private = true;
    if (status == SB_OK && (status = sb_direct_calls_enable(*context)) != SB_OK) {
        sb_error_set(error, status, "%s", sb_context_error(*context));
        sb_context_close(*context);
        *context = NULL;
    }
    return status;
}

typedef struct attempt {
    sb_status status;
    sb_error reason; // why the candidate was passed over; empty if it was not tried
} attempt;

// Warns of each device that the user may have expected, with the reason for passing it over.
static void warn_of_others(sb_context *context, const sb_candidates *candidates,
                           const attempt *attempts) {
    for (size_t i = 0; i < candidates->count; i++) {
        sb_device_info other;
        if (candidates->id[i] == context->device.id ||
            sb_device_describe(&other, candidates->id[i], NULL) != SB_OK)
            continue;
        const char *reason = attempts[i].reason.message;
        // A GPU ranks below a CPU for one reason only.
        if (!*reason && other.type == SB_DEVICE_GPU && context->device.type != SB_DEVICE_GPU)
            reason = "it lacks subnormal numbers, and would need soft arithmetic";
        if (*reason)
            sb_context_warn(context, "using %s and not %s: %s", context->device.name, other.name,
                            reason);
    }
}

// Nobody who has a GPU expects a run on a lesser device, so that must be asked for.
static sb_status refuse_lesser_device(cl_device_id best, const attempt *failed, sb_error *error) {
    sb_device_info device = {0};
    sb_device_describe(&device, best, NULL);
    return sb_error_set(error, failed->status,
                        "%.100s cannot be used: %.700s. " SB_HOW_TO_CHOOSE_THE_CPU, device.name,
                        failed->reason.message);
}

// Software floating point is hundreds of times slower, so any device without it is better.
sb_status sb_context_open(sb_context **context, const char *device, sb_error *error) {
    if (!context)
        return sb_error_set(error, SB_ERROR_ARGUMENT, "sb_context_open: the output is NULL");
    *context = NULL;
    device = device ? device : getenv("SAMEBITS_DEVICE");
    device = device ? device : "";
    sb_candidates candidates;
    SB_TRY(sb_device_candidates(&candidates, device, error));
    attempt attempts[SB_MAX_CANDIDATES] = {0};
    for (size_t i = 0; i < candidates.count; i++) {
        if (i > 0 && !*device && !*context &&
            !sb_are_of_one_kind(candidates.id[i], candidates.id[0]))
            return refuse_lesser_device(candidates.id[0], &attempts[0], error);
        sb_context *opened = NULL;
        attempts[i].status = open_one(&opened, candidates.id[i], &attempts[i].reason);
        if (!opened)
            continue;
        if (!opened->target.soft_by_need) {
            sb_context_close(*context);
            *context = opened;
            break;
        }
        sb_error_set(&attempts[i].reason, SB_OK, "it needs soft arithmetic, as %s",
                     opened->arithmetic_reason);
        if (*context)
            sb_context_close(opened);
        else
            *context = opened;
    }
    if (!*context)
        return sb_error_set(error, attempts[0].status, "%s", attempts[0].reason.message);
    warn_of_others(*context, &candidates, attempts);
    return SB_OK;
}
