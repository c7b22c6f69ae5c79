// Tests whether views share elements. The tests are quick, and say yes where they cannot prove no.
#include "runtime/call.h"

#include <inttypes.h>

// Finds the extent of x along the axes whose stride is no multiple of `period`, or along all for 0.
static void extent_within(const sb_tensor *x, int64_t period, int64_t *lowest, int64_t *highest) {
    *lowest = *highest = 0;
    for (int d = 0; d < x->rank; d++)
        if (period == 0 || x->strides[d] % period != 0)
            *(x->strides[d] < 0 ? lowest : highest) += (x->shape[d] - 1) * x->strides[d];
}

void sb_extent(const sb_tensor *x, int64_t *lowest, int64_t *highest) {
    extent_within(x, 0, lowest, highest);
}

// Each stride must step over everything that the smaller ones cover.
bool sb_overlaps_itself(const sb_tensor *x) {
    for (int d = 0; d < x->rank; d++) {
        int64_t covered = 0;
        for (int e = 0; e < x->rank; e++)
            if (e != d && imaxabs(x->strides[e]) <= imaxabs(x->strides[d]))
                covered += (x->shape[e] - 1) * imaxabs(x->strides[e]);
        if (x->shape[d] > 1 && imaxabs(x->strides[d]) <= covered)
            return true;
    }
    return false;
}

// Column ranges of one matrix interleave, but are disjoint modulo its row stride.
static bool are_disjoint(const sb_operand *a, const sb_operand *b, int64_t period) {
    int64_t a_low = 0, a_high = 0, b_low = 0, b_high = 0;
    extent_within(&a->tensor, period, &a_low, &a_high);
    extent_within(&b->tensor, period, &b_low, &b_high);
    int64_t gap = b->root_offset + b_low - (a->root_offset + a_low);
    if (period == 0)
        return gap > a_high - a_low || -gap > b_high - b_low;
    gap = (gap % period + period) % period;
    return gap > a_high - a_low && gap + b_high - b_low < period;
}

// Returns whether the first byte of a lies before the end of b in their buffer.
static bool starts_before_end(const sb_operand *a, const sb_operand *b) {
    int64_t a_low = 0, a_high = 0, b_low = 0, b_high = 0;
    sb_extent(&a->tensor, &a_low, &a_high);
    sb_extent(&b->tensor, &b_low, &b_high);
    return (a->root_offset + a_low) * (int64_t)sb_element_size(a->tensor.dtype) <
           (b->root_offset + b_high + 1) * (int64_t)sb_element_size(b->tensor.dtype);
}

bool sb_may_overlap(const sb_operand *a, const sb_operand *b) {
    if (sb_element_size(a->tensor.dtype) != sb_element_size(b->tensor.dtype))
        return starts_before_end(a, b) && starts_before_end(b, a);
    for (int d = 0; d < a->tensor.rank; d++)
        if (are_disjoint(a, b, imaxabs(a->tensor.strides[d])))
            return false;
    for (int d = 0; d < b->tensor.rank; d++)
        if (are_disjoint(a, b, imaxabs(b->tensor.strides[d])))
            return false;
    return !are_disjoint(a, b, 0);
}
