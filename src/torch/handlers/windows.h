// Reads the lists that give a convolution or a pooling one number for each axis.
#ifndef SB_TORCH_HANDLERS_WINDOWS_H
#define SB_TORCH_HANDLERS_WINDOWS_H

#include "torch/tensors.h"

// Fills numbers[axes] from a list, in which a single number stands for each of the axes.
static inline void sb_aten_read_per_axis(sb_aten_call *call, int32_t *numbers, int axes,
                                         const char *name, const sb_aten_value *list, int least) {
    sb_aten_require(call, list->count == 1 || list->count == axes, SB_CAUSE_VALUE,
                    "%s has %d numbers, and must have one, or one for each of %d axes", name,
                    list->count, axes);
    for (int axis = 0; axis < axes && sb_aten_ok(call); axis++) {
        const int64_t number = list->integers[list->count == 1 ? 0 : axis];
        sb_aten_require(call, number >= least && number <= INT32_MAX, SB_CAUSE_VALUE,
                        "%s is %lld, and must be from %d to 2^31 - 1", name, (long long)number,
                        least);
        numbers[axis] = (int32_t)number;
    }
}

#endif
