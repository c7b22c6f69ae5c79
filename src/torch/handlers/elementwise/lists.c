// Handles the ops on lists that the library runs in a few launches for all tensors: the two that
// clip gradients, GradScaler's search, and Adam. The first two give the bits of the single ops, and
// leave to those any list that is not float32.
#include "torch/handlers/elementwise/operands.h"

static bool is_float32(const sb_aten_value *list) {
    for (int i = 0; i < list->count; i++)
        if (list->tensors[i].dtype != SB_FLOAT32)
            return false;
    return list->count > 0;
}

SB_ATEN_HANDLER(_foreach_norm, self, ord, dtype) {
    const int count = args->self.count;
    const sb_dtype dtype = args->dtype.dtype;
    if (args->ord.real != 2 || (dtype && dtype != SB_FLOAT32) || !is_float32(&args->self))
        sb_aten_leave_to_pytorch(call);
    const sb_tensor norms = sb_aten_new(call, SB_FLOAT32, SB_SHAPE(count));
    SB_ATEN_RUN(call, sb_squared_norms, norms, args->self.tensors, count);
    SB_ATEN_RUN(call, sb_sqrt, norms, norms);
    for (int i = 0; i < count && sb_aten_ok(call); i++)
        sb_aten_return(call, sb_select(norms, 0, i));
}

SB_ATEN_HANDLER(_foreach_mul_, self, scalar, scalars, other) {
    const bool has_number = sb_aten_is_number(&args->scalar);
    sb_tensor factor = args->other.tensor;
    if (!(has_number || (factor.dtype == SB_FLOAT32 && factor.rank == 0)) ||
        !is_float32(&args->self))
        sb_aten_leave_to_pytorch(call);
    if (has_number)
        factor = sb_aten_number(call, SB_FLOAT32, SB_ATEN_OF_REAL(args->scalar.real));
    // The factor may be an element of one of the tensors.
    for (int i = 0; i < args->self.count; i++)
        factor = sb_aten_unaliased(call, factor, args->self.tensors[i]);
    SB_ATEN_RUN(call, sb_multiply_many, args->self.tensors, args->self.count, factor);
}

// The op is samebits::mark_non_finite_.
SB_ATEN_HANDLER(mark_non_finite_, found, tensors) {
    SB_ATEN_RUN(call, sb_mark_non_finite, args->found.tensor, args->tensors.tensors,
                args->tensors.count);
}

// The op is samebits::adam_, and `step` counts from 1.
SB_ATEN_HANDLER(adam_, params, exp_avgs, exp_avg_sqs, grads, step, lr, beta1, beta2, eps,
                weight_decay, decoupled_weight_decay) {
    const int count = args->params.count;
    sb_aten_require(call,
                    args->exp_avgs.count == count && args->exp_avg_sqs.count == count &&
                        args->grads.count == count,
                    SB_CAUSE_SHAPE, "Adam needs two moments and a gradient for each parameter");
    const sb_adam_settings settings = {
        .learning_rate = (float)args->lr.real,
        .beta1 = (float)args->beta1.real,
        .beta2 = (float)args->beta2.real,
        .epsilon = (float)args->eps.real,
        .weight_decay = (float)args->weight_decay.real,
        .form = args->decoupled_weight_decay.integer ? SB_ADAMW : SB_ADAM_PYTORCH};
    SB_ATEN_RUN(call, sb_adam_many, args->params.tensors, args->exp_avgs.tensors,
                args->exp_avg_sqs.tensors, args->grads.tensors, count, &settings,
                args->step.integer);
}
