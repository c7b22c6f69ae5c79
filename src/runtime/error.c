// Records failures and warnings in an sb_error, a context or a call.
#include "runtime/call.h"

#include <stdarg.h>
#include <stdio.h>

// Formats into a copy, so that the old message may be one of the arguments.
static void set_error(sb_error *error, sb_cause cause, const char *format, va_list arguments) {
    sb_error formatted = {.cause = cause};
    vsnprintf(formatted.message, sizeof formatted.message, format, arguments);
    if (error)
        *error = formatted;
}

sb_status sb_error_set(sb_error *error, sb_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_error(error, sb_default_cause(status), format, arguments);
    va_end(arguments);
    return status;
}

sb_status sb_context_fail(sb_context *context, sb_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_error(context ? &context->error : NULL, sb_default_cause(status), format, arguments);
    va_end(arguments);
    return status;
}

sb_status sb_context_refuse(sb_context *context, sb_cause cause, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_error(context ? &context->error : NULL, cause, format, arguments);
    va_end(arguments);
    return SB_ERROR_ARGUMENT;
}

void sb_context_warn(sb_context *context, const char *format, ...) {
    sb_error added;
    va_list arguments;
    va_start(arguments, format);
    set_error(&added, SB_CAUSE_NONE, format, arguments);
    va_end(arguments);
    const char *earlier = context->warning.message;
    if (!strstr(earlier, added.message))
        sb_error_set(&context->warning, SB_OK, "%s%s%s", earlier, *earlier ? "; and " : "",
                     added.message);
}

const char *sb_context_warning(const sb_context *context) {
    return context->warning.message;
}

const char *sb_context_error(const sb_context *context) {
    return context ? context->error.message : "the context is NULL";
}

sb_cause sb_context_cause(const sb_context *context) {
    return context ? context->error.cause : SB_CAUSE_VALUE;
}

static const char *meaning_of(cl_int code) {
    static const char *const meanings[] = {
        [-CL_DEVICE_NOT_AVAILABLE] = "the device is not available",
        [-CL_COMPILER_NOT_AVAILABLE] = "the driver has no compiler",
        [-CL_MEM_OBJECT_ALLOCATION_FAILURE] = "the device is out of memory",
        [-CL_OUT_OF_RESOURCES] = "the device is out of resources",
        [-CL_OUT_OF_HOST_MEMORY] = "the host is out of memory",
        [-CL_INVALID_COMMAND_QUEUE] = "the queue is not valid",
        [-CL_INVALID_MEM_OBJECT] = "the buffer is not valid",
        [-CL_INVALID_WORK_GROUP_SIZE] = "the work-group is too large",
        [-CL_INVALID_BUFFER_SIZE] = "the buffer is too large"};
    const bool is_known = code < 0 && code > -(cl_int)SB_COUNT_OF(meanings) && meanings[-code];
    return is_known ? meanings[-code] : "see CL/cl.h";
}

bool sb_may_mean_no_memory(cl_int code) {
    return code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_RESOURCES ||
           code == CL_OUT_OF_HOST_MEMORY;
}

sb_status sb_error_opencl(sb_error *error, const char *what, cl_int code) {
    bool memory = code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY;
    return sb_error_set(error, memory ? SB_ERROR_MEMORY : SB_ERROR_OPENCL,
                        "%s failed with OpenCL error %d (%s)", what, code, meaning_of(code));
}

void sb_call_fail_with(sb_call *call, sb_status status, sb_cause cause, const char *format, ...) {
    if (!sb_call_ok(call))
        return;
    sb_error detail;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail.message, sizeof detail.message, format, arguments);
    va_end(arguments);
    call->status = sb_context_fail(call->context, status, "%s: %s", call->op, detail.message);
    call->context->error.cause = cause;
}

void sb_call_adopt(sb_call *call, sb_status status) {
    if (status != SB_OK)
        sb_call_fail_with(call, status, sb_context_cause(call->context), "%s",
                          sb_context_error(call->context));
}

void sb_call_opencl(sb_call *call, const char *what, cl_int code) {
    if (code != CL_SUCCESS && sb_call_ok(call))
        sb_call_adopt(call, sb_error_opencl(&call->context->error, what, code));
}
