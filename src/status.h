// Passing on failures, for the layers that are built on the public API.
#pragma once

#include <samebits/runtime.h>

#define SB_TRY(expression)                                                                         \
    do {                                                                                           \
        sb_status tried = (expression);                                                            \
        if (tried != SB_OK)                                                                        \
            return tried;                                                                          \
    } while (0)

static inline sb_status sb_out_of_memory(sb_context *context) {
    return sb_context_fail(context, SB_ERROR_MEMORY, "out of host memory");
}
