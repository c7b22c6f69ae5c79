// What becomes of a routine of CLBlast that the drop-in does not compute.
#pragma once

#include <stdbool.h>

typedef void any_function(void);

// This starts as zeros, and keeps what the routine's first call found.
typedef struct unserved_routine {
    bool was_called;
    any_function *real;
} unserved_routine;

// `own` is the drop-in's definition of the routine. If the user allows it, this returns the real
// CLBlast's. Otherwise it returns NULL, and on the first call says why on standard error. `type` is
// the template argument in the C++ API, and NULL in the C API.
#ifdef __cplusplus
extern "C"
#endif
    any_function *
    sb_find_real_routine(unserved_routine *routine, const char *name, const char *type,
                         any_function *own);
