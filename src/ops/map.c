// Launches the element-wise template of cl/lib/map.h.
#include "ops/internal.h"

#include <stdlib.h>

enum { OPERANDS = 4, KERNEL_RANK = 4 };

typedef struct dimension {
    int64_t size, strides[OPERANDS];
} dimension;

static bool continues(const dimension *inner, const dimension *outer) {
    for (int t = 0; t < OPERANDS; t++)
        if (outer->strides[t] != inner->strides[t] * inner->size)
            return false;
    return true;
}

// Orders the dimensions from the output's densest outward, merges those that every operand walks as
// one, and pads with dimensions of size 1.
static void simplify(dimension dims[SB_MAX_RANK], const sb_tensor *tensors) {
    dimension sorted[SB_MAX_RANK];
    int count = 0;
    for (int d = 0; d < tensors[0].rank; d++) {
        if (tensors[0].shape[d] == 1)
            continue;
        int at = count++;
        for (; at > 0 && llabs(sorted[at - 1].strides[0]) > llabs(tensors[0].strides[d]); at--)
            sorted[at] = sorted[at - 1];
        sorted[at].size = tensors[0].shape[d];
        for (int t = 0; t < OPERANDS; t++)
            sorted[at].strides[t] = tensors[t].strides[d];
    }
    int merged = 0;
    for (int d = 0; d < count; d++) {
        if (merged > 0 && continues(&dims[merged - 1], &sorted[d]))
            dims[merged - 1].size *= sorted[d].size;
        else
            dims[merged++] = sorted[d];
    }
    for (; merged < SB_MAX_RANK; merged++)
        dims[merged] = (dimension){.size = 1};
}

#define OPERAND(t)                                                                                 \
    SB_TENSOR(parts[t]),                                                                           \
        SB_LONG(dims[3].strides[t], dims[2].strides[t], dims[1].strides[t], dims[0].strides[t])

// For a copy on a CPU: whether it transposes, with the source's dense dimension then put second.
static bool find_transposition(dimension *dims, int64_t lanes) {
    if (lanes == 1 || dims[0].strides[0] != 1 || dims[0].strides[1] == 1 || dims[0].size < lanes)
        return false;
    for (int d = 1; d < KERNEL_RANK; d++) {
        if (dims[d].strides[1] != 1 || dims[d].size < lanes)
            continue;
        dimension dense = dims[d];
        dims[d] = dims[1];
        dims[1] = dense;
        return true;
    }
    return false;
}

static void map(sb_call *call, sb_kernel kernel, sb_map_operands operands, bool copies) {
    sb_tensor *tensors = operands.tensors;
    if (!sb_call_ok(call) || sb_element_count(tensors[0]) == 0)
        return;
    for (int t = 1; t < OPERANDS; t++)
        tensors[t] = sb_is_present(tensors[t])
                         ? sb_broadcast(tensors[t], tensors[0].rank, tensors[0].shape)
                         : tensors[0];
    dimension dims[SB_MAX_RANK];
    simplify(dims, tensors);

    int64_t lanes = sb_target_of(call)->lanes;
    bool transposes = copies && find_transposition(dims, lanes);

    // Dimensions beyond the kernel's four, which are rare, take a launch each.
    int64_t launches = 1;
    for (int d = KERNEL_RANK; d < SB_MAX_RANK; d++)
        launches *= dims[d].size;
    for (int64_t launch = 0; launch < launches; launch++) {
        sb_tensor parts[OPERANDS] = {tensors[0], tensors[1], tensors[2], tensors[3]};
        int64_t rest = launch;
        for (int d = KERNEL_RANK; d < SB_MAX_RANK; rest /= dims[d++].size)
            for (int t = 0; t < OPERANDS; t++)
                parts[t].offset += rest % dims[d].size * dims[d].strides[t];
        if (transposes)
            sb_launch_grid(call, (sb_kernel){kernel.program, "copy_transposed"},
                           (sb_grid){dims[1].size / lanes * dims[2].size * dims[3].size,
                                     dims[0].size / lanes * lanes, 4 * lanes, 8 * lanes},
                           SB_ARGUMENTS(SB_LONG(dims[2].size, dims[1].size, dims[0].size, 0),
                                        OPERAND(0), OPERAND(1)));
        else
            sb_launch_grid(
                call, kernel,
                (sb_grid){.rows = dims[1].size * dims[2].size * dims[3].size,
                          .columns = dims[0].size},
                SB_ARGUMENTS(SB_LONG(dims[2].size, dims[1].size), OPERAND(0), OPERAND(1),
                             OPERAND(2), OPERAND(3),
                             {.value = operands.scalars, .size = sizeof operands.scalars}));
    }
}

void sb_map(sb_call *call, sb_kernel kernel, sb_map_operands operands) {
    map(call, kernel, operands, false);
}

void sb_map_copy(sb_call *call, sb_tensor y, sb_tensor x) {
    map(call, (sb_kernel){&sb_program_copy, "map_copy"}, SB_TENSORS(y, x), true);
}

sb_status sb_map_op(sb_context *context, const char *op, sb_kernel kernel, const char *const *names,
                    sb_map_operands operands) {
    sb_call call = sb_call_begin(context, op);
    const sb_tensor *tensors = operands.tensors;
    sb_check(&call, names[0], tensors[0], SB_FLOAT32, SB_OUT);
    for (int t = 1; names[t]; t++) {
        sb_check(&call, names[t], tensors[t], SB_FLOAT32, SB_IN_PLACE);
        sb_check_broadcast(&call, names[t], tensors[t], tensors[0].rank, tensors[0].shape);
    }
    sb_map(&call, kernel, operands);
    return sb_call_end(&call);
}
