// Compares the extents of many operands, in the order of their starts.
#include "runtime/memory/extents.h"
#include "runtime/kernels/launch.h"

#include <stdlib.h>

static int by_start(const void *left, const void *right) {
    const sb_byte_range *a = left, *b = right;
    if (a->root != b->root)
        return a->root < b->root ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

bool sb_are_independent(sb_byte_range *extents, size_t count) {
    qsort(extents, count, sizeof *extents, by_start);
    int64_t end = 0, written_end = 0; // of the earlier extents in the same buffer
    for (size_t i = 0; i < count; i++) {
        const sb_byte_range *next = &extents[i];
        if (i > 0 && next->root != extents[i - 1].root)
            end = written_end = 0;
        if (next->start < (next->is_written ? end : written_end))
            return false;
        end = sb_larger(end, next->end);
        written_end = next->is_written ? next->end : written_end;
    }
    return true;
}
