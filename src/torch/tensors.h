// Declares what handlers do with tensors, by PyTorch's rules for types and layouts.
#ifndef SB_TORCH_TENSORS_H
#define SB_TORCH_TENSORS_H

#include "torch/call.h"

// ---- Types ----

static inline bool sb_aten_is_half(sb_dtype dtype) {
    return dtype == SB_FLOAT16 || dtype == SB_BFLOAT16;
}

static inline bool sb_aten_is_float(sb_dtype dtype) {
    return dtype == SB_FLOAT32 || dtype == SB_FLOAT64 || sb_aten_is_half(dtype);
}

// Works as torch.promote_types. An absent type gives way to any other.
sb_dtype sb_aten_promote(sb_dtype a, sb_dtype b);

// Works as torch.result_type, for any tensors and numbers. None is passed over.
sb_dtype sb_aten_result_type(const sb_aten_call *call, const sb_aten_value *const *operands,
                             int count);

// Refuses a number that the type cannot hold, as PyTorch does for the value of a fill.
void sb_aten_require_fit(sb_aten_call *call, sb_dtype dtype, const sb_aten_value *number);

// Refuses integers and bools, as types in which the op is not covered.
void sb_aten_require_floats(sb_aten_call *call, sb_tensor x);

// ---- Shapes and views ----

// Returns the axis counted from the first. As in PyTorch, a tensor without axes has the axis 0.
int sb_aten_axis(sb_aten_call *call, int64_t dim, int rank);

// Returns a bit for each axis that the list names. None may be named twice.
unsigned sb_aten_axes(sb_aten_call *call, const sb_aten_value *dims, int rank);

// Returns the view in which each axis that only repeats an element has the size 1.
sb_tensor sb_aten_without_repeats(sb_tensor x);

// Works as torch.atleast_1d.
sb_tensor sb_aten_with_an_axis(sb_tensor x);

// Works as torch.movedim, for axes that are counted from the first.
sb_tensor sb_aten_move_axis(sb_tensor x, int from, int to);

bool sb_aten_same_shape(sb_tensor a, sb_tensor b);

// Returns whether a and b are the same view of the same memory.
bool sb_aten_is_same(sb_tensor a, sb_tensor b);

// Returns whether the memory from the first to the last element of a meets that of b.
bool sb_aten_may_overlap(sb_tensor a, sb_tensor b);

// Returns a shape as text for a message, such as "[2, 3]".
const char *sb_aten_shape_text(sb_aten_call *call, sb_tensor x);

// ---- New tensors ----
// They lie on the call's device, and serve as results and as temporaries alike.

sb_tensor sb_aten_new(sb_aten_call *call, sb_dtype dtype, int rank, const int64_t *shape);

// Returns a row-major tensor with the shape of x, which may come from a function of shapes.h.
sb_tensor sb_aten_new_shaped(sb_aten_call *call, sb_dtype dtype, sb_tensor x);

// Works as torch.empty_like: the axes lie in memory in the order of those of x.
sb_tensor sb_aten_new_like(sb_aten_call *call, sb_dtype dtype, sb_tensor x);

// Returns a tensor without axes that holds the number, converted as sb_aten_fill does.
sb_tensor sb_aten_number(sb_aten_call *call, sb_dtype dtype, const sb_aten_value *number);

static inline sb_tensor sb_aten_integer(sb_aten_call *call, sb_dtype dtype, int64_t value) {
    return sb_aten_number(call, dtype, &(sb_aten_value){.kind = SB_ATEN_INTEGER, .integer = value});
}

// ---- Copies ----

// Works as y.fill_(number), but an integer that the type cannot hold wraps.
void sb_aten_fill(sb_aten_call *call, sb_tensor y, const sb_aten_value *number);

// Works as y.copy_(x): x broadcasts, converts, and may overlap y.
void sb_aten_copy(sb_aten_call *call, sb_tensor y, sb_tensor x);

// These work as PyTorch's functions, and all but the clone return x or a view of it where they can.
// An absent tensor stays absent.
sb_tensor sb_aten_clone(sb_aten_call *call, sb_tensor x);
sb_tensor sb_aten_cast(sb_aten_call *call, sb_tensor x, sb_dtype dtype);
sb_tensor sb_aten_contiguous(sb_aten_call *call, sb_tensor x);
sb_tensor sb_aten_reshape(sb_aten_call *call, sb_tensor x, int rank, const int64_t *shape);
// Merges the axes from first to last, which are counted from the first.
sb_tensor sb_aten_flatten(sb_aten_call *call, sb_tensor x, int first, int last);

// Converts integers and bools to the default type of floats.
static inline sb_tensor sb_aten_as_floats(sb_aten_call *call, sb_tensor x) {
    return sb_aten_is_float(x.dtype) ? x : sb_aten_cast(call, x, call->default_dtype);
}

// Returns x, or a copy of it if writing to the target could change it.
sb_tensor sb_aten_unaliased(sb_aten_call *call, sb_tensor x, sb_tensor target);

#endif
