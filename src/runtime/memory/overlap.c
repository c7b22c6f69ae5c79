// Whether views share elements. The tests are quick, and say "yes" where they cannot prove "no".
#include "runtime/call.h"

static int64_t magnitude(int64_t x) {
    return x < 0 ? -x : x;
}

// The reach along the dimensions whose stride is no multiple of `period`; with 0, along all.
static void reach_within(const sb_tensor *x, int64_t period, int64_t *lowest, int64_t *highest) {
    *lowest = *highest = 0;
    for (int d = 0; d < x->rank; d++)
        if (period == 0 || x->strides[d] % period != 0)
            *(x->strides[d] < 0 ? lowest : highest) += (x->shape[d] - 1) * x->strides[d];
}

void sb_extent(const sb_tensor *x, int64_t *lowest, int64_t *highest) {
    reach_within(x, 0, lowest, highest);
}

// Each stride must step over everything that the smaller ones cover.
bool sb_overlaps_itself(const sb_tensor *x) {
    for (int d = 0; d < x->rank; d++) {
        int64_t covered = 0;
        for (int e = 0; e < x->rank; e++)
            if (e != d && magnitude(x->strides[e]) <= magnitude(x->strides[d]))
                covered += (x->shape[e] - 1) * magnitude(x->strides[e]);
        if (x->shape[d] > 1 && magnitude(x->strides[d]) <= covered)
            return true;
    }
    return false;
}

// Column ranges of one matrix interleave, but are apart modulo its row stride.
static bool apart(const sb_operand *a, const sb_operand *b, int64_t period) {
    int64_t a_low = 0, a_high = 0, b_low = 0, b_high = 0;
    reach_within(&a->tensor, period, &a_low, &a_high);
    reach_within(&b->tensor, period, &b_low, &b_high);
    int64_t gap = b->root_offset + b_low - (a->root_offset + a_low);
    if (period == 0)
        return gap > a_high - a_low || -gap > b_high - b_low;
    gap = (gap % period + period) % period;
    return gap > a_high - a_low && gap + b_high - b_low < period;
}

// One past the last byte of the root buffer that the operand touches, or else the first.
static int64_t byte_edge(const sb_operand *x, bool end) {
    int64_t lowest = 0, highest = 0;
    sb_extent(&x->tensor, &lowest, &highest);
    return (x->root_offset + (end ? highest + 1 : lowest)) *
           (int64_t)sb_element_size(x->tensor.dtype);
}

bool sb_may_overlap(const sb_operand *a, const sb_operand *b) {
    if (sb_element_size(a->tensor.dtype) != sb_element_size(b->tensor.dtype))
        return byte_edge(a, false) < byte_edge(b, true) && byte_edge(b, false) < byte_edge(a, true);
    for (int d = 0; d < a->tensor.rank; d++)
        if (apart(a, b, magnitude(a->tensor.strides[d])))
            return false;
    for (int d = 0; d < b->tensor.rank; d++)
        if (apart(a, b, magnitude(b->tensor.strides[d])))
            return false;
    return !apart(a, b, 0);
}
