// Holds the small helpers that every layer shares, the ones on top of the public API included.
#pragma once

#include <samebits/runtime.h>

#define SB_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Returns from the calling function if the expression fails.
#define SB_TRY(expression)                                                                         \
    do {                                                                                           \
        sb_status tried = (expression);                                                            \
        if (tried != SB_OK)                                                                        \
            return tried;                                                                          \
    } while (0)

static inline sb_status sb_out_of_memory(sb_context *context) {
    return sb_context_fail(context, SB_ERROR_MEMORY, "out of host memory");
}
