// Ops over many tensors, and their checks. Each stands for the single op on one entry after
// another, and runs as that where one launch would not do the same.
#include "ops/optim/optimizer_lists.h"
#include "runtime/memory/extents.h"
#include "schedule/layout.h"

#include <stdio.h>
#include <stdlib.h>

// Checks entry i against the call's other operands. Returns whether it is dense, and not empty.
static bool check_entry(sb_call *call, const char *const *names, const sb_tensor_list *list, int i,
                        int outputs, sb_byte_range *extents) {
    char numbered[LIST_OPERANDS][40];
    const int before = call->operand_count;
    const sb_tensor *first = &list->operands[0][i];
    bool is_dense = sb_element_count(*first) > 0;
    for (int t = 0; t < list->operand_count && sb_call_ok(call); t++) {
        const sb_tensor x = list->operands[t][i];
        snprintf(numbered[t], sizeof numbered[t], "%s[%d]", names[t], i);
        sb_check_floats(call, numbered[t], x, t < outputs ? SB_OUT : SB_IN, first->rank,
                        first->shape);
        if (!sb_call_ok(call))
            break;
        const sb_operand *checked = &call->operands[before + t];
        int64_t start = checked->root_offset * (int64_t)sb_element_size(x.dtype);
        // Even inputs that share memory go one entry after another.
        extents[t] = (sb_byte_range){.root = (uintptr_t)checked->root,
                                     .start = start,
                                     .end = start + (int64_t)sb_byte_count(x),
                                     .is_written = true};
        is_dense = is_dense && sb_is_dense(x);
    }
    call->operand_count = before;
    return is_dense;
}

bool sb_check_list(sb_call *call, const char *const *names, sb_tensor_list list, int outputs) {
    sb_require(call, list.count >= 0, "the count is %d", list.count);
    for (int t = 0; t < list.operand_count; t++)
        sb_require(call, list.operands[t] || list.count == 0, "%s is NULL", names[t]);
    if (!sb_call_ok(call) || list.count == 0)
        return false;
    size_t count = (size_t)list.count * (size_t)list.operand_count;
    sb_byte_range *extents = malloc(count * sizeof *extents);
    if (!extents) {
        sb_call_fail(call, SB_ERROR_MEMORY, "out of host memory");
        return false;
    }
    // An observer is to see the single ops, so that traces do not depend on how they were called.
    bool is_one_launch = !call->context->observer;
    for (int i = 0; i < list.count && sb_call_ok(call); i++)
        is_one_launch &= check_entry(call, names, &list, i, outputs,
                                     extents + (size_t)i * (size_t)list.operand_count);
    is_one_launch =
        is_one_launch && sb_call_ok(call) && (outputs == 0 || sb_are_independent(extents, count));
    free(extents);
    call->operand_count = 0;
    return is_one_launch;
}

sb_status sb_squared_norms(sb_context *context, sb_tensor y, const sb_tensor *tensors, int count) {
    static const char *const names[] = {"tensors"};
    const sb_tensor_list list = {.operands = {tensors}, .operand_count = 1, .count = count};
    sb_call call = sb_call_begin_with_halves(context, "sb_squared_norms");
    sb_check_floats(&call, "y", y, SB_OUT, SB_SHAPE(sb_larger(count, 0)));
    if (sb_check_list(&call, names, list, 0)) {
        sb_tensor sums = sb_float32_output(&call, y);
        sb_run_squared_norms(&call, sums, list);
        sb_commit_output(&call, y, sums);
        return sb_call_end(&call);
    }
    sb_status status = sb_call_end(&call);
    for (int i = 0; i < count && status == SB_OK; i++)
        status = sb_dot(context, sb_select(y, 0, i), tensors[i], tensors[i], SB_ALL_AXES);
    return status;
}

sb_status sb_multiply_many(sb_context *context, const sb_tensor *tensors, int count,
                           sb_tensor factor) {
    static const char *const names[] = {"tensors"};
    const sb_tensor_list list = {.operands = {tensors}, .operand_count = 1, .count = count};
    sb_call call = sb_call_begin_with_halves(context, "sb_multiply_many");
    sb_check_floats(&call, "factor", factor, SB_IN, 0, NULL);
    if (sb_check_list(&call, names, list, 1)) {
        sb_update_list(&call, SB_MAP(multiply_list), list, sb_float32_input(&call, factor));
        return sb_call_end(&call);
    }
    sb_status status = sb_call_end(&call);
    for (int i = 0; i < count && status == SB_OK; i++)
        status = sb_multiply(context, tensors[i], tensors[i], factor);
    return status;
}

static void mark_non_finite(sb_call *call, sb_tensor found, const sb_tensor *tensors, int count) {
    const sb_tensor_list list = {.operands = {tensors}, .operand_count = 1, .count = count};
    sb_update_list(call, SB_MAP(mark_non_finite_list), list, found);
}

sb_status sb_mark_non_finite(sb_context *context, sb_tensor found, const sb_tensor *tensors,
                             int count) {
    static const char *const names[] = {"tensors"};
    const sb_tensor_list list = {.operands = {tensors}, .operand_count = 1, .count = count};
    sb_call call = sb_call_begin_with_halves(context, "sb_mark_non_finite");
    sb_check_floats(&call, "found", found, SB_OUT, 0, NULL);
    sb_require_cause(&call, SB_CAUSE_DTYPE, found.dtype == SB_FLOAT32,
                     "found is %s, and must be float32", sb_dtype_name(found.dtype));
    const bool is_one_launch = sb_check_list(&call, names, list, 0);
    if (is_one_launch)
        mark_non_finite(&call, found, tensors, count);
    for (int i = 0; !is_one_launch && i < count && sb_call_ok(&call); i++) {
        const uint64_t mark = sb_scratch_mark(&call);
        const sb_tensor dense = sb_dense_input(&call, tensors[i]);
        mark_non_finite(&call, found, &dense, sb_element_count(dense) > 0);
        sb_scratch_release(&call, mark);
    }
    return sb_call_end(&call);
}
