// Handles the ops that write whole slices at indices.
#include "torch/handlers/index/nonzero.h"
#include "torch/handlers/index/selection.h"
#include "torch/handlers/index/writes.h"

static sb_aten_destination destination_of(const sb_aten_selection *at) {
    return (sb_aten_destination){.indices = at->indices, .count = at->count};
}

// Runs x[..., mask] = value as a choice for each element, which needs no count and so no wait.
// Returns false for any other indices.
static bool fill_where(sb_aten_call *call, sb_tensor x, const sb_aten_value *list,
                       sb_tensor value) {
    int axis = 0;
    while (axis < list->count && !sb_aten_is_given(&list->items[axis]))
        axis++;
    if (axis != list->count - 1 || value.dtype != x.dtype || sb_element_count(value) != 1)
        return false;
    sb_tensor mask = list->tensors[axis];
    if (!sb_aten_is_mask(mask) || mask.rank == 0)
        return false;
    if (!sb_aten_require_mask_fits(call, mask, x, axis))
        return true;
    mask = sb_aten_unaliased(call, sb_aten_cast(call, mask, SB_BOOL), x);
    for (int end = axis + mask.rank; end < x.rank; end++)
        mask = sb_insert_axis(mask, -1);
    value.rank = 0;
    SB_ATEN_RUN(call, sb_where, x, mask, sb_aten_unaliased(call, value, x), x);
    return true;
}

static void put_values(sb_aten_call *call, sb_tensor x, const sb_aten_value *list, sb_tensor values,
                       int flags) {
    const sb_aten_selection at = sb_aten_select(call, x, list);
    if (at.result.rank > SB_MAX_RANK)
        sb_aten_refuse(call, "for a selection with more than %d axes", SB_MAX_RANK);
    if (!sb_aten_ok(call))
        return;
    while (values.rank > at.result.rank && values.shape[0] == 1)
        values = sb_select(values, 0, 0);
    const sb_tensor spread = sb_broadcast(values, at.result.rank, at.result.shape);
    if (spread.flaw)
        sb_aten_require(call, false, SB_CAUSE_SHAPE,
                        "shape mismatch: the values %s cannot be broadcast to the selection %s",
                        sb_aten_shape_text(call, values), sb_aten_shape_text(call, at.result));
    sb_aten_write(call, at.view, destination_of(&at), sb_aten_indexed_axes_first(&at, spread),
                  flags);
}

static void index_put(sb_aten_call *call, sb_tensor x, const sb_aten_value *list,
                      const sb_aten_value *given, bool accumulates) {
    // A copy of integers keeps their layout, as it does on the cpu.
    const bool keeps_layout = !call->is_in_place && !sb_aten_is_float(x.dtype);
    const sb_tensor y = keeps_layout ? sb_aten_clone(call, x) : sb_aten_write_target(call, x);
    const sb_tensor values =
        sb_aten_is_number(given) ? sb_aten_number(call, x.dtype, given) : given->tensor;
    if (accumulates || !fill_where(call, y, list, values))
        put_values(call, y, list, values, SB_INDEX_FROM_END | (accumulates ? SB_INDEX_ADD : 0));
    sb_aten_return(call, y);
}

SB_ATEN_HANDLER(index_put, self, indices, values, accumulate) {
    index_put(call, args->self.tensor, &args->indices, &args->values, args->accumulate.integer);
}

SB_ATEN_HANDLER(_unsafe_index_put, self, indices, values, accumulate) {
    index_put(call, args->self.tensor, &args->indices, &args->values, args->accumulate.integer);
}

SB_ATEN_HANDLER(_index_put_impl, self, indices, values, accumulate, unsafe) {
    index_put(call, args->self.tensor, &args->indices, &args->values, args->accumulate.integer);
}

// Returns the source with one slice for each index along its first axis.
static sb_tensor slices_of(sb_aten_call *call, const sb_aten_selection *at, sb_tensor source) {
    source = sb_aten_with_an_axis(source);
    if (!sb_aten_same_shape(source, at->result))
        sb_aten_require(call, false, SB_CAUSE_AXIS, "the source has shape %s, and must have %s",
                        sb_aten_shape_text(call, source), sb_aten_shape_text(call, at->result));
    return sb_aten_indexed_axes_first(at, source);
}

SB_ATEN_HANDLER(index_copy, self, dim, index, source) {
    const sb_tensor y = sb_aten_write_target(call, args->self.tensor);
    const sb_aten_selection at =
        sb_aten_select_along(call, y, args->dim.integer, args->index.tensor);
    sb_aten_write(call, at.view, destination_of(&at), slices_of(call, &at, args->source.tensor), 0);
    sb_aten_return(call, y);
}

SB_ATEN_HANDLER(index_add, self, dim, index, source, alpha) {
    const sb_tensor y = sb_aten_write_target(call, args->self.tensor);
    const sb_aten_selection at =
        sb_aten_select_along(call, y, args->dim.integer, args->index.tensor);
    sb_tensor terms = slices_of(call, &at, args->source.tensor);
    if (sb_aten_is_float(y.dtype))
        terms = sb_aten_cast(call, terms, y.dtype);
    if (args->alpha.real != 1) {
        const sb_tensor scaled = sb_aten_new_shaped(call, terms.dtype, terms);
        SB_ATEN_RUN(call, sb_multiply, scaled, terms,
                    sb_aten_number(call, terms.dtype, &args->alpha));
        terms = scaled;
    }
    // Both have one order, and the first is faster.
    if (y.dtype == SB_FLOAT32)
        SB_ATEN_RUN(call, sb_scatter_add, at.view, at.indices[0], sb_aten_unaliased(call, terms, y),
                    SB_IGNORE_NOTHING);
    else
        sb_aten_write(call, at.view, destination_of(&at), terms, SB_INDEX_ADD);
    sb_aten_return(call, y);
}

SB_ATEN_HANDLER(index_reduce, self, dim, index, source, reduce, include_self) {
    if (args->self.tensor.dtype == SB_BOOL)
        sb_aten_leave_to_pytorch(call);
    const sb_tensor y = sb_aten_write_target(call, args->self.tensor);
    const sb_aten_selection at =
        sb_aten_select_along(call, y, args->dim.integer, args->index.tensor);
    sb_aten_write_reduced(call, at.view, destination_of(&at),
                          slices_of(call, &at, args->source.tensor), args->reduce.text,
                          args->include_self.integer);
    sb_aten_return(call, y);
}
