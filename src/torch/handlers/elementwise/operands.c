// Brings the operands of an element-wise op to the types that the library takes, and finds room for
// the result.
#include "torch/handlers/elementwise/operands.h"

sb_dtype sb_aten_common_type(const sb_aten_call *call, const sb_aten_value *const *inputs) {
    int count = 0;
    while (inputs[count])
        count++;
    return sb_aten_result_type(call, inputs, count);
}

// Returns the type of the float tensors, in which float32 counts least, or else the default one.
static sb_dtype float_type(const sb_aten_call *call, const sb_aten_value *const *inputs) {
    sb_dtype found = SB_ABSENT;
    for (; *inputs; inputs++)
        if (sb_aten_is_float((*inputs)->tensor.dtype) && (!found || found == SB_FLOAT32))
            found = (*inputs)->tensor.dtype;
    return found ? found : call->default_dtype;
}

bool sb_aten_is_in_float64(const sb_aten_call *call, const sb_aten_value *const *inputs) {
    return float_type(call, inputs) == SB_FLOAT64;
}

sb_tensor sb_aten_as_tensor(sb_aten_call *call, const sb_aten_value *x, sb_dtype dtype) {
    if (!x)
        return SB_NONE;
    return sb_aten_is_number(x) ? sb_aten_number(call, dtype, x)
                                : sb_aten_cast(call, x->tensor, dtype);
}

static sb_tensor broadcast_with(sb_aten_call *call, sb_tensor form, sb_tensor x) {
    if (!sb_aten_ok(call) || x.rank == 0 || sb_aten_same_shape(form, x))
        return form;
    const sb_tensor both = sb_broadcast_shape(form, x);
    if (both.flaw)
        sb_aten_require(call, false, SB_CAUSE_SHAPE, "the shapes %s and %s do not broadcast",
                        sb_aten_shape_text(call, form), sb_aten_shape_text(call, x));
    return both;
}

sb_tensor sb_aten_broadcast_form(sb_aten_call *call, sb_aten_map map) {
    return broadcast_with(call, broadcast_with(call, map.a, map.b), map.c);
}

static bool survives_writing(sb_tensor x, sb_tensor y) {
    return !sb_aten_may_overlap(x, y) || sb_aten_is_same(x, y);
}

sb_aten_map sb_aten_with_output(sb_aten_call *call, const sb_aten_value *self, sb_dtype dtype,
                                sb_aten_map map) {
    const sb_tensor form = sb_aten_broadcast_form(call, map);
    if (!sb_aten_ok(call))
        return map;
    if (call->is_in_place && self) {
        map.y = self->tensor;
        if (map.y.dtype == dtype && sb_aten_same_shape(map.y, form) &&
            survives_writing(map.a, map.y) && survives_writing(map.b, map.y) &&
            survives_writing(map.c, map.y))
            return map;
    }
    const sb_tensor *inputs[] = {&map.a, &map.b, &map.c};
    for (int i = 0; i < SB_ATEN_MAP_INPUTS; i++)
        if (sb_aten_same_shape(*inputs[i], form)) {
            map.y = sb_aten_new_like(call, dtype, *inputs[i]);
            return map;
        }
    map.y = sb_aten_new(call, dtype, form.rank, form.shape);
    return map;
}

// A number goes by way of float64, even if it is an integer.
static sb_tensor as_floats(sb_aten_call *call, const sb_aten_value *x, sb_dtype dtype) {
    if (x && sb_aten_is_float(x->tensor.dtype))
        return x->tensor;
    return sb_aten_as_tensor(call, x && sb_aten_is_number(x) ? SB_ATEN_OF_REAL(x->real) : x, dtype);
}

sb_aten_map sb_aten_in_floats(sb_aten_call *call, const sb_aten_value *self,
                              const sb_aten_value *const *inputs) {
    const sb_dtype dtype = float_type(call, inputs);
    const sb_dtype working = dtype == SB_FLOAT64 ? SB_FLOAT64 : SB_FLOAT32;
    const sb_aten_map map = {.a = as_floats(call, inputs[0], working),
                             .b = as_floats(call, inputs[1], working),
                             .c = as_floats(call, inputs[2], working)};
    return sb_aten_with_output(call, self, dtype, map);
}

sb_aten_map sb_aten_promoted(sb_aten_call *call, const sb_aten_value *self, sb_dtype dtype,
                             const sb_aten_value *const *inputs) {
    const sb_dtype common = sb_aten_common_type(call, inputs);
    const sb_aten_map map = {.a = sb_aten_as_tensor(call, inputs[0], common),
                             .b = sb_aten_as_tensor(call, inputs[1], common),
                             .c = sb_aten_as_tensor(call, inputs[2], common)};
    return sb_aten_with_output(call, self, dtype ? dtype : common, map);
}

sb_aten_map sb_aten_keeping_integers(sb_aten_call *call, const sb_aten_value *self,
                                     const sb_aten_value *const *inputs) {
    return sb_aten_is_float(sb_aten_common_type(call, inputs))
               ? sb_aten_in_floats(call, self, inputs)
               : sb_aten_promoted(call, self, SB_ABSENT, inputs);
}

sb_tensor sb_aten_unary(sb_aten_call *call, sb_aten_unary_op *op, sb_aten_map map) {
    SB_ATEN_RUN(call, op, map.y, map.a);
    return map.y;
}

sb_tensor sb_aten_binary(sb_aten_call *call, sb_aten_binary_op *op, sb_aten_map map) {
    SB_ATEN_RUN(call, op, map.y, map.a, map.b);
    return map.y;
}

sb_tensor sb_aten_ternary(sb_aten_call *call, sb_aten_ternary_op *op, sb_aten_map map) {
    SB_ATEN_RUN(call, op, map.y, map.a, map.b, map.c);
    return map.y;
}
