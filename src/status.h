// Passing on failures, for the layers that are built on the public API.
#ifndef SB_STATUS_H
#define SB_STATUS_H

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

#endif
