// Handles the ops that write each element at an index of its own, along one axis.
#include "torch/handlers/index/writes.h"

#include <string.h>

// Returns the corner of the source that has the shape of the index. A scalar serves every index.
static sb_tensor used_part(sb_aten_call *call, sb_tensor source, sb_tensor index) {
    if (source.rank == 0)
        return source;
    sb_tensor part = source;
    for (int axis = 0; axis < index.rank; axis++)
        part = sb_slice(part, axis, 0, index.shape[axis]);
    if (part.flaw || part.rank != index.rank)
        sb_aten_require(call, false, SB_CAUSE_SHAPE, "the source %s does not fit the index %s",
                        sb_aten_shape_text(call, source), sb_aten_shape_text(call, index));
    return part;
}

static sb_aten_destination along(sb_aten_call *call, sb_tensor x, int64_t dim,
                                 const sb_tensor *index) {
    return (sb_aten_destination){.indices = index,
                                 .count = 1,
                                 .is_along_axis = true,
                                 .axis = sb_aten_axis(call, dim, x.rank)};
}

static void scatter(sb_aten_call *call, sb_tensor x, int64_t dim, sb_tensor index, sb_tensor source,
                    int flags) {
    index = sb_aten_with_an_axis(index);
    const sb_aten_destination to = along(call, x, dim, &index);
    const sb_tensor y = sb_aten_write_target(call, x);
    if (sb_element_count(index) > 0)
        sb_aten_write(call, sb_aten_with_an_axis(y), to, used_part(call, source, index), flags);
    sb_aten_return(call, y);
}

SB_ATEN_HANDLER(scatter, self, dim, index, src, value, reduce) {
    const char *reduce = args->reduce.text;
    const bool adds = reduce && strcmp(reduce, "add") == 0;
    const bool multiplies = reduce && strcmp(reduce, "multiply") == 0;
    if (reduce)
        sb_aten_require(call, adds || multiplies, SB_CAUSE_VALUE, "cannot reduce by '%s'", reduce);
    const sb_tensor x = args->self.tensor;
    const sb_aten_value *given = sb_aten_is_given(&args->src) ? &args->src : &args->value;
    sb_tensor source = given->tensor;
    if (sb_aten_is_number(given)) {
        sb_aten_require_fit(call, x.dtype, given);
        source = sb_aten_number(call, x.dtype, given);
    }
    scatter(call, x, args->dim.integer, args->index.tensor, source,
            (adds ? SB_INDEX_ADD : 0) | (multiplies ? SB_INDEX_MULTIPLY : 0));
}

SB_ATEN_HANDLER(scatter_add, self, dim, index, src) {
    scatter(call, args->self.tensor, args->dim.integer, args->index.tensor, args->src.tensor,
            SB_INDEX_ADD);
}

SB_ATEN_HANDLER(scatter_reduce, self, dim, index, src, reduce, include_self) {
    const sb_tensor x = args->self.tensor;
    if (x.dtype == SB_BOOL)
        sb_aten_leave_to_pytorch(call);
    sb_tensor index = sb_aten_with_an_axis(args->index.tensor), source = args->src.tensor;
    const sb_aten_destination to = along(call, x, args->dim.integer, &index);
    const sb_tensor y = sb_aten_write_target(call, x), target = sb_aten_with_an_axis(y);
    if (sb_element_count(index) > 0) {
        source = used_part(call, source, index);
    } else {
        // An empty index may have any shape and type.
        source = sb_slice(target, to.axis, 0, 0);
        index = sb_aten_new_shaped(call, SB_INT64, source);
    }
    sb_aten_write_reduced(call, target, to, source, args->reduce.text, args->include_self.integer);
    sb_aten_return(call, y);
}
