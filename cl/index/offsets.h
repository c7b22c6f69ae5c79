// The binary search by which a kernel finds its segment among offsets.
#pragma once

#include "../lib/memory.h"

// Returns how many i have sorted[i] / unit + i * gap <= bound. The values must not be negative
// unless the unit is 1. The result lies from 0 to `length` even if they are not sorted.
INLINE int count_keys_up_to(global const int *sorted, int length, int unit, int gap, int bound) {
    int low = 0, high = length;
    while (low < high) {
        const int middle = low + ((high - low) >> 1);
        if (sorted[middle] / unit <= bound - middle * gap)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

INLINE int count_up_to(global const int *sorted, int length, int bound) {
    return count_keys_up_to(sorted, length, 1, 0, bound);
}
