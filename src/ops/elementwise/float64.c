// Element-wise ops that compute in float64.
#include "ops/elementwise/float64.h"
#include "ops/compose.h"
#include "schedule/elementwise/float64.h"

#include <inttypes.h>

sb_status sb_float64_map_op(sb_context *context, const char *op, uint32_t operation,
                            const char *const *names, const sb_map_operands *operands) {
    sb_call call = sb_call_begin(context, op);
    const sb_tensor *tensors = operands->tensors;
    sb_check_kind(&call, names[0], tensors[0], TYPE_KIND_FLOAT, SB_OUT);
    for (int t = 1; names[t]; t++) {
        sb_check_kind(&call, names[t], tensors[t], TYPE_KIND_FLOAT, SB_IN_PLACE);
        sb_check_broadcast(&call, names[t], tensors[t], tensors[0].rank, tensors[0].shape);
    }
    sb_map_float64(&call, operation, operands);
    return sb_call_end(&call);
}

sb_status sb_multivariate_lgamma(sb_context *context, sb_tensor y, sb_tensor x,
                                 int64_t dimensions) {
    enum { MOST_DIMENSIONS = 1 << 16 };
    static const double log_pi = 0x1.250d048e7a1bdp+0;
    sb_call call = sb_call_begin(context, "sb_multivariate_lgamma");
    sb_check_kind(&call, "y", y, TYPE_KIND_FLOAT, SB_OUT);
    sb_check_any_float(&call, "x", x, SB_IN, y.rank, y.shape);
    sb_require(&call, dimensions >= 1 && dimensions <= MOST_DIMENSIONS,
               "there are %" PRId64 " dimensions, and must be from 1 to 2^16", dimensions);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    x = sb_as_type(&call, x, SB_FLOAT64);
    const sb_tensor sum = sb_scratch(&call, SB_FLOAT64, x.rank, x.shape);
    SB_STEP(&call, sb_multiply, sum, sb_number(&call, SB_FLOAT64, log_pi),
            sb_number(&call, SB_FLOAT64, (double)(dimensions * (dimensions - 1)) / 4));
    for (int64_t j = 0; j < dimensions && sb_call_ok(&call); j++) {
        const uint64_t mark = sb_scratch_mark(&call);
        const sb_tensor shifted = sb_with_number(&call, sb_subtract, x, (double)j / 2);
        SB_STEP(&call, sb_add, sum, sum, sb_unary(&call, sb_lgamma, shifted));
        sb_scratch_release(&call, mark);
    }
    sb_store(&call, y, sum);
    return sb_call_end(&call);
}
