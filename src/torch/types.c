// Implements PyTorch's rules for the types of results, and for the numbers that a type can hold.
#include "torch/tensors.h"

#include <float.h>
#include <math.h>

// A type of a higher category wins over any of a lower one.
static int category_of(sb_dtype dtype) {
    return sb_aten_is_float(dtype) ? 3 : dtype == SB_BOOL ? 1 : dtype == SB_ABSENT ? 0 : 2;
}

sb_dtype sb_aten_promote(sb_dtype a, sb_dtype b) {
    if (a == b || category_of(a) != category_of(b))
        return category_of(a) > category_of(b) ? a : b;
    if (sb_element_size(a) == sb_element_size(b))
        return sb_aten_is_float(a) ? SB_FLOAT32 : SB_INT16;
    return sb_element_size(a) > sb_element_size(b) ? a : b;
}

sb_dtype sb_aten_result_type(const sb_aten_call *call, const sb_aten_value *const *operands,
                             int count) {
    sb_dtype with_axes = SB_ABSENT, without_axes = SB_ABSENT, of_numbers = SB_ABSENT;
    for (int i = 0; i < count; i++) {
        const sb_aten_value *x = operands[i];
        if (x->kind == SB_ATEN_TENSOR && x->tensor.rank)
            with_axes = sb_aten_promote(with_axes, x->tensor.dtype);
        else if (x->kind == SB_ATEN_TENSOR)
            without_axes = sb_aten_promote(without_axes, x->tensor.dtype);
        else if (x->kind == SB_ATEN_REAL)
            of_numbers = call->default_dtype;
        else if (sb_aten_is_number(x))
            of_numbers = sb_aten_promote(of_numbers, x->kind == SB_ATEN_BOOL ? SB_BOOL : SB_INT64);
    }
    const sb_dtype weak =
        category_of(of_numbers) > category_of(without_axes) ? of_numbers : without_axes;
    return category_of(weak) > category_of(with_axes) ? weak : with_axes;
}

void sb_aten_require_fit(sb_aten_call *call, sb_dtype dtype, const sb_aten_value *number) {
    static const struct {
        double lowest, highest;
    } limits[] = {[SB_FLOAT32] = {-FLT_MAX, FLT_MAX},        [SB_FLOAT16] = {-65504, 65504},
                  [SB_BFLOAT16] = {-0x1.fep127, 0x1.fep127}, [SB_FLOAT64] = {-DBL_MAX, DBL_MAX},
                  [SB_UINT8] = {-UINT8_MAX, UINT8_MAX}, // PyTorch lets a negative byte wrap.
                  [SB_INT8] = {INT8_MIN, INT8_MAX},          [SB_INT16] = {INT16_MIN, INT16_MAX},
                  [SB_INT32] = {INT32_MIN, INT32_MAX},       [SB_INT64] = {-0x1p63, 0x1p63}};
    const double x = number->real;
    const bool is_within = x >= limits[dtype].lowest && x <= limits[dtype].highest;
    const bool fits = dtype == SB_BOOL || is_within || (sb_aten_is_float(dtype) && !isfinite(x));
    sb_aten_require(call, fits, SB_CAUSE_VALUE,
                    "value cannot be converted to type %s without overflow: %g",
                    sb_dtype_name(dtype), x);
}

void sb_aten_require_floats(sb_aten_call *call, sb_tensor x) {
    if (!sb_aten_is_float(x.dtype))
        sb_aten_refuse(call, "in torch.%s", sb_dtype_name(x.dtype));
}
