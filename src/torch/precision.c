// Brings an op's floats to one type. A 16-bit op is the float32 one, rounded once.
#include "torch/precision.h"

#include "torch/tensors.h"

#include <string.h>

// Describes the float tensors among some arguments.
typedef struct {
    sb_dtype common; // a tensor without axes counts only if none has any
    sb_dtype first, other;
} float_types;

static float_types float_types_of(const sb_aten_value *arguments, int count) {
    float_types types = {0};
    sb_dtype with_axes = SB_ABSENT, without_axes = SB_ABSENT;
    for (int i = 0; i < count; i++) {
        const sb_tensor *x = &arguments[i].tensor;
        if (!sb_aten_is_float(x->dtype))
            continue;
        sb_dtype *promoted = x->rank ? &with_axes : &without_axes;
        *promoted = sb_aten_promote(*promoted, x->dtype);
        if (!types.first)
            types.first = x->dtype;
        else if (x->dtype != types.first)
            types.other = x->dtype;
    }
    types.common = with_axes ? with_axes : without_axes;
    return types;
}

static sb_aten_value *copy_of(sb_aten_call *call, const sb_aten_value *arguments, int count) {
    sb_aten_value *copy = sb_aten_allocate(call, (size_t)count, sizeof *copy);
    return copy ? memcpy(copy, arguments, (size_t)count * sizeof *copy) : NULL;
}

const sb_aten_value *sb_aten_in_one_precision(sb_aten_call *call) {
    const sb_aten_request *request = call->request;
    const sb_aten_value *arguments = call->given;
    const int count = request->argument_count, keyword = request->dtype_argument;
    if (request->precision == SB_ATEN_AS_GIVEN)
        return arguments;
    const sb_dtype asked = keyword >= 0 ? arguments[keyword].dtype : SB_ABSENT;
    if (asked && arguments->tensor.dtype && arguments->tensor.dtype != asked) {
        sb_aten_value *cast = copy_of(call, arguments, count);
        if (!cast)
            return NULL;
        cast->tensor = sb_aten_cast(call, cast->tensor, asked);
        arguments = cast;
    }
    const float_types given = float_types_of(arguments, count);
    if (request->needs_one_type && given.other)
        sb_aten_require(call, false, SB_CAUSE_VALUE, "%s needs one type, and has %s and %s",
                        request->handler->name, sb_dtype_name(given.first),
                        sb_dtype_name(given.other));
    const sb_dtype result = asked ? asked : given.common ? given.common : call->default_dtype;
    const bool is_uniform = !given.other && given.first == result;
    const bool fits = sb_aten_is_half(result) ? is_uniform && request->precision == SB_ATEN_HALVES
                                              : is_uniform || !given.first;
    if (fits || !sb_aten_is_float(result))
        return arguments;
    const sb_dtype working = sb_aten_is_half(result) ? SB_FLOAT32 : result;
    sb_aten_value *converted = copy_of(call, arguments, count);
    for (int i = 0; converted && i < count; i++)
        if (sb_aten_is_float(converted[i].tensor.dtype))
            converted[i].tensor = sb_aten_cast(call, converted[i].tensor, working);
    // Integers that no keyword converts may still give integers, as their sum does.
    if (converted && keyword >= 0 && (asked || given.first))
        converted[keyword] = (sb_aten_value){.kind = SB_ATEN_DTYPE, .dtype = working};
    call->default_dtype = working;
    call->rounded_to = result;
    return converted;
}
