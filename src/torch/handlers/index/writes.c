// Writes at indices, and combines the values that meet there.
#include "torch/handlers/index/writes.h"

#include <math.h>
#include <string.h>

sb_tensor sb_aten_write_target(sb_aten_call *call, sb_tensor x) {
    if (call->is_in_place)
        return x;
    const sb_tensor y = sb_aten_new_shaped(call, x.dtype, x);
    sb_aten_copy(call, y, x);
    return y;
}

void sb_aten_write(sb_aten_call *call, sb_tensor x, sb_aten_destination to, sb_tensor values,
                   int flags) {
    // Only floats take values of another type, since integers would lose fractions unnoticed.
    if (!sb_aten_require(call, sb_aten_is_float(x.dtype) || values.dtype == x.dtype, SB_CAUSE_VALUE,
                         "the target is %s and the source %s, and they must have one type",
                         sb_dtype_name(x.dtype), sb_dtype_name(values.dtype)))
        return;
    const bool widens = sb_aten_is_half(x.dtype) && (flags & ~SB_INDEX_FROM_END);
    const sb_tensor y = widens ? sb_aten_cast(call, x, SB_FLOAT32) : x;
    values = sb_aten_cast(call, sb_aten_cast(call, values, x.dtype), y.dtype);
    values = sb_aten_unaliased(call, values, y);
    sb_tensor indices[SB_MAX_RANK] = {0};
    for (int i = 0; i < to.count; i++)
        indices[i] = sb_aten_unaliased(call, to.indices[i], y);
    if (to.is_along_axis)
        SB_ATEN_RUN(call, sb_scatter_along, y, indices[0], values, to.axis, flags);
    else
        SB_ATEN_RUN(call, sb_index_put, y, indices, to.count, values, flags);
    if (widens)
        sb_aten_copy(call, x, y);
}

// Returns the value that leaves any other unchanged when the two are combined.
static sb_tensor identity_of(sb_aten_call *call, sb_dtype dtype, int flag) {
    if (flag == SB_INDEX_ADD || flag == SB_INDEX_MULTIPLY)
        return sb_aten_integer(call, dtype, flag == SB_INDEX_MULTIPLY);
    const bool is_lowest = flag == SB_INDEX_MAXIMUM;
    if (sb_aten_is_float(dtype)) {
        const sb_aten_value end = {.kind = SB_ATEN_REAL, .real = is_lowest ? -INFINITY : INFINITY};
        return sb_aten_number(call, dtype, &end);
    }
    if (dtype == SB_UINT8)
        return sb_aten_integer(call, dtype, is_lowest ? 0 : UINT8_MAX);
    const int64_t highest = INT64_MAX >> (64 - 8 * sb_element_size(dtype));
    return sb_aten_integer(call, dtype, is_lowest ? -highest - 1 : highest);
}

// As in PyTorch, integers are counted in their own type, and their mean is rounded down.
static void divide_by_counts(sb_aten_call *call, sb_tensor x, sb_aten_destination to,
                             bool includes_self) {
    const bool is_float = sb_aten_is_float(x.dtype);
    const sb_tensor counts = sb_aten_new_shaped(call, is_float ? SB_INT64 : x.dtype, x);
    const sb_tensor one = sb_aten_integer(call, counts.dtype, 1);
    const sb_tensor is_zero = sb_aten_new_shaped(call, SB_BOOL, x);
    SB_ATEN_RUN(call, sb_fill_int64, counts, includes_self);
    sb_aten_write(call, counts, to, one, SB_INDEX_ADD);
    SB_ATEN_RUN(call, sb_logical_not, is_zero, counts);
    SB_ATEN_RUN(call, sb_where, counts, is_zero, one, counts);
    SB_ATEN_RUN(call, is_float ? sb_divide : sb_floor_divide, x, x,
                sb_aten_cast(call, counts, x.dtype));
}

static int flag_of_reduction(sb_aten_call *call, const char *reduce) {
    static const struct {
        const char *name;
        int flag;
    } reductions[] = {{"sum", SB_INDEX_ADD},
                      {"mean", SB_INDEX_ADD},
                      {"prod", SB_INDEX_MULTIPLY},
                      {"amax", SB_INDEX_MAXIMUM},
                      {"amin", SB_INDEX_MINIMUM},
                      // PyTorch takes these two spellings as well.
                      {"max", SB_INDEX_MAXIMUM},
                      {"min", SB_INDEX_MINIMUM}};
    for (size_t i = 0; i < sizeof reductions / sizeof *reductions; i++)
        if (strcmp(reduce, reductions[i].name) == 0)
            return reductions[i].flag;
    sb_aten_require(call, false, SB_CAUSE_VALUE, "cannot reduce by '%s'", reduce);
    return 0;
}

void sb_aten_write_reduced(sb_aten_call *call, sb_tensor x, sb_aten_destination to,
                           sb_tensor values, const char *reduce, bool includes_self) {
    const int flag = flag_of_reduction(call, reduce);
    if (!sb_aten_ok(call))
        return;
    values = sb_aten_unaliased(call, values, x);
    const sb_tensor index = sb_aten_unaliased(call, to.indices[0], x);
    to.indices = &index;
    if (!includes_self)
        sb_aten_write(call, x, to, identity_of(call, x.dtype, flag), 0);
    sb_aten_write(call, x, to, values, flag);
    if (strcmp(reduce, "mean") == 0)
        divide_by_counts(call, x, to, includes_self);
}
