// Describes failures and warnings. call.h has the functions that fail a call.
#pragma once

#include <samebits/runtime.h>

static inline sb_cause sb_default_cause(sb_status status) {
    return status == SB_ERROR_ARGUMENT ? SB_CAUSE_VALUE : SB_CAUSE_NONE;
}
// Sets the error, which may be NULL, and returns `status`.
sb_status sb_error_set(sb_error *error, sb_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// Describes a failed OpenCL call, and returns SB_ERROR_MEMORY or SB_ERROR_OPENCL.
sb_status sb_error_opencl(sb_error *error, const char *what, cl_int code);
// Drivers differ in the code that they give when memory runs out.
bool sb_may_mean_no_memory(cl_int code);
// Adds a sentence to the text of sb_context_warning.
void sb_context_warn(sb_context *context, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
