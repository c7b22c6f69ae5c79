#include "ops/elementwise/map.h"
#include "schedule/elementwise/copy.h"

#include <samebits/scalar.h>

void sb_run_divide_by(sb_call *call, sb_tensor y, sb_tensor x, int64_t count) {
    sb_map(call, SB_MAP_WITH(map_divide_by, .value = sb_scalar_from_int(count)), SB_TENSORS(y, x));
}

void sb_run_reciprocal(sb_call *call, sb_tensor y, sb_tensor x) {
    sb_map(call, SB_MAP(map_divide), SB_TENSORS(y, sb_constant(call, sb_float_bits(1)), x));
}

void sb_run_affine(sb_call *call, sb_tensor y, sb_tensor x, float factor, float shift) {
    sb_map(call, SB_MAP_WITH(map_affine, .factor = factor, .shift = shift), SB_TENSORS(y, x));
}

sb_status sb_map_op(sb_context *context, const char *op, sb_task task, const char *const *names,
                    const sb_map_operands *operands) {
    sb_call call = sb_call_begin_with_halves(context, op);
    const sb_tensor *tensors = operands->tensors;
    sb_check(&call, names[0], tensors[0], SB_FLOAT32, SB_OUT);
    for (int t = 1; names[t]; t++) {
        sb_check(&call, names[t], tensors[t], SB_FLOAT32, SB_IN_PLACE);
        sb_check_broadcast(&call, names[t], tensors[t], tensors[0].rank, tensors[0].shape);
    }
    sb_map(&call, task, operands);
    return sb_call_end(&call);
}
