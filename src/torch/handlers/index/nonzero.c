// Handles the ops whose result has a size that depends on a mask. Only that size is read back.
#include "torch/handlers/index/nonzero.h"

// The library searches with int32 positions.
enum { MOST_ELEMENTS = INT32_MAX - 2048 };

static int64_t count_on_host(const uint8_t *mask, int64_t n) {
    int64_t count = 0;
    for (int64_t i = 0; i < n; i++)
        count += mask[i] != 0;
    return count;
}

// Returns the row-major positions of the nonzero elements, as int64 [count].
static sb_tensor nonzero_positions(sb_aten_call *call, const sb_aten_value *given) {
    const sb_tensor x = given->tensor;
    const int64_t n = sb_element_count(x);
    if (n == 0)
        return sb_aten_new(call, SB_INT64, SB_SHAPE(0));
    const sb_tensor running_counts = sb_aten_new(call, SB_INT64, SB_SHAPE(n));
    const sb_tensor mask = sb_aten_reshape(call, sb_aten_cast(call, x, SB_BOOL), SB_SHAPE(n));
    SB_ATEN_RUN(call, sb_cumulative_sum, running_counts, mask, 0);
    int64_t count = 0;
    if (given->host_data && sb_aten_is_mask(x))
        count = count_on_host(given->host_data, n);
    else
        SB_ATEN_RUN(call, sb_read, &count, sizeof count, sb_select(running_counts, 0, n - 1));
    if (count == 0)
        return sb_aten_new(call, SB_INT64, SB_SHAPE(0));
    // Nonzero element i lies where the running count first reaches i + 1.
    const sb_tensor firsts = sb_aten_new(call, SB_INT64, SB_SHAPE(count + 2));
    SB_ATEN_RUN(call, sb_compress_indices, firsts, running_counts);
    return sb_slice(firsts, 0, 1, count);
}

sb_tensor sb_aten_nonzero(sb_aten_call *call, const sb_aten_value *x) {
    const int rank = x->tensor.rank;
    const sb_tensor positions = nonzero_positions(call, x);
    const sb_tensor indices = sb_aten_new(call, SB_INT64, SB_SHAPE(rank, positions.shape[0]));
    if (!sb_aten_ok(call) || sb_element_count(indices) == 0)
        return indices;
    const sb_tensor outermost = sb_select(indices, 0, 0);
    if (rank == 1)
        sb_aten_copy(call, outermost, positions);
    for (int axis = rank - 1; axis > 0; axis--) {
        const sb_tensor divisor = sb_aten_integer(call, SB_INT64, x->tensor.shape[axis]);
        const sb_tensor rest = axis == rank - 1 ? positions : outermost;
        SB_ATEN_RUN(call, sb_floor_remainder, sb_select(indices, 0, axis), rest, divisor);
        SB_ATEN_RUN(call, sb_floor_divide, outermost, rest, divisor);
    }
    return indices;
}

// As in PyTorch, the indices of one axis lie side by side.
SB_ATEN_HANDLER(nonzero, self) {
    if (sb_element_count(args->self.tensor) > MOST_ELEMENTS)
        sb_aten_leave_to_pytorch(call);
    sb_aten_return(call, sb_transpose(sb_aten_nonzero(call, &args->self), 0, 1));
}

SB_ATEN_HANDLER(masked_select, self, mask) {
    const sb_tensor both = sb_broadcast_shape(args->self.tensor, args->mask.tensor);
    if (both.flaw || args->mask.tensor.dtype != SB_BOOL || sb_element_count(both) > MOST_ELEMENTS) {
        sb_aten_leave_to_pytorch(call);
        return;
    }
    const sb_aten_value mask = {.tensor = sb_broadcast(args->mask.tensor, both.rank, both.shape)};
    const sb_tensor positions = nonzero_positions(call, &mask);
    const sb_tensor x = sb_broadcast(args->self.tensor, both.rank, both.shape);
    const sb_tensor flat = sb_aten_reshape(call, x, SB_SHAPE(sb_element_count(x)));
    const sb_tensor y = sb_aten_new_shaped(call, x.dtype, positions);
    SB_ATEN_RUN(call, sb_index, y, flat, &positions, 1, 0);
    sb_aten_return(call, y);
}
