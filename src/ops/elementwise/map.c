#include "ops/elementwise/map.h"
#include "schedule/elementwise/copy.h"

#include <samebits/scalar.h>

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
