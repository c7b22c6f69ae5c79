// Makes the dense operands that the kernels of normalisations need.
#include "schedule/norm/normalization.h"

sb_norm_statistics sb_statistics_input(sb_call *call, sb_norm_statistics s) {
    s.mean = sb_float32_input(call, s.mean);
    s.inverse = sb_float32_input(call, s.inverse);
    return s;
}

static sb_tensor statistic_output(sb_call *call, sb_tensor y, int64_t count) {
    return sb_is_present(y) ? sb_float32_output(call, y)
                            : sb_scratch(call, SB_FLOAT32, SB_SHAPE(count));
}

sb_norm_statistics sb_statistics_output(sb_call *call, sb_norm_statistics s, int64_t count) {
    s.mean = statistic_output(call, s.mean, count);
    s.inverse = statistic_output(call, s.inverse, count);
    return s;
}

void sb_commit_statistics(sb_call *call, sb_norm_statistics s, sb_norm_statistics dense) {
    sb_commit_output(call, s.mean, dense.mean);
    sb_commit_output(call, s.inverse, dense.inverse);
}

sb_norm_gradients sb_gradients_output(sb_call *call, sb_norm_gradients d) {
    d.x = sb_dense_output(call, d.x);
    d.weight = sb_dense_output(call, d.weight);
    d.bias = sb_dense_output(call, d.bias);
    return d;
}

void sb_commit_gradients(sb_call *call, sb_norm_gradients d, sb_norm_gradients dense) {
    sb_commit_output(call, d.x, dense.x);
    sb_commit_output(call, d.weight, dense.weight);
    sb_commit_output(call, d.bias, dense.bias);
}
