// Fails each allocation and each OpenCL call of some work in turn. Every failure must give an error
// with a message, or else the right bits; must leak nothing; and must allow a recovery.
#pragma once

#include "failing_calls.h"
#include "status.h"

#include <samebits/samebits.h>

typedef struct trials {
    const char *name;
    sb_status (*work)(sb_digest *result, sb_error *error);
    bool (*recover)(void); // optional; it leaves as much held as the work does without a failure
    long most_hints;       // calls whose failure need not be an error
} trials;

// Prints the outcome.
bool fail_each(const trials *t);

// A context must stay usable, unless it was a wait that failed: it must then refuse work. This
// replaces such a one, and builds its kernels with one run of the work.
bool replace_if_lost(sb_context **context, sb_status (*work)(sb_digest *, sb_error *));
