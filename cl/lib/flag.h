// Lets any number of work-items set one flag, without a data race.
#pragma once

#include "memory.h"

// All of them must give the same value. The flag may hold anything before.
INLINE void raise_flag(global void *flag, int value) {
    const int old = atomic_cmpxchg((global int *)flag, 0, value);
    if (old != 0 && old != value)
        atomic_cmpxchg((global int *)flag, old, value);
}
