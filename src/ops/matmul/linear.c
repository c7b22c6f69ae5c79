// The linear layer, built from matmuls and a sum. The leading dimensions of x count as its rows.
#include "ops/matmul/linear.h"
#include "ops/reduce/reduce.h"
#include "schedule/matmul/matmul.h"

static void multiply_into_rows(sb_call *call, sb_tensor y, sb_tensor a, sb_tensor b,
                               sb_tensor bias) {
    sb_tensor result = sb_rows_view(y).flaw ? sb_dense_output(call, y) : y;
    sb_run_gemm(call, (sb_matmul_args){
                          .c = sb_rows_view(result), .a = a, .b = b, .bias = bias, .alpha = 1});
    sb_commit_output(call, y, result);
}

void sb_run_linear(sb_call *call, sb_tensor y, sb_tensor x, sb_tensor weight, sb_tensor bias) {
    if (sb_call_ok(call))
        multiply_into_rows(call, y, sb_rows_input(call, x), sb_transpose(weight, 0, 1), bias);
}

void sb_run_linear_backward(sb_call *call, sb_tensor dx, sb_tensor d_weight, sb_tensor d_bias,
                            sb_tensor dy, sb_tensor x, sb_tensor weight) {
    if (!sb_call_ok(call))
        return;
    dy = sb_rows_input(call, dy);
    if (sb_is_present(dx))
        multiply_into_rows(call, dx, dy, weight, SB_NONE);
    if (sb_is_present(d_weight))
        sb_run_matmul(call, d_weight, sb_transpose(dy, 0, 1), sb_rows_input(call, x));
    sb_run_sum_of_rows(call, d_bias, dy, SB_NONE);
}

// Checks x and the weight, and that y or its gradient fits them.
static void check_layer(sb_call *call, const char *y_name, sb_tensor y, sb_tensor x,
                        sb_tensor weight) {
    sb_check(call, "x", x, SB_FLOAT32, SB_IN);
    sb_check(call, "weight", weight, SB_FLOAT32, SB_IN);
    sb_check_rank(call, "x", x, 1, SB_MAX_RANK);
    sb_check_rank(call, "weight", weight, 2, 2);
    if (!sb_call_ok(call))
        return;
    sb_check_shape(call, "weight", weight, SB_SHAPE(weight.shape[0], x.shape[x.rank - 1]));
    sb_check_shape(call, y_name, y, x.rank, sb_linear_shape(x, weight).shape);
}

sb_status sb_linear(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                    sb_tensor bias) {
    sb_call call = sb_call_begin_with_halves(context, "sb_linear");
    sb_check(&call, "y", y, SB_FLOAT32, SB_OUT);
    sb_check(&call, "bias", bias, SB_FLOAT32, SB_OPTIONAL);
    check_layer(&call, "y", y, x, weight);
    sb_check_shape(&call, "bias", bias, 1, weight.shape);
    sb_run_linear(&call, y, x, weight, bias);
    return sb_call_end(&call);
}

sb_status sb_linear_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight,
                             sb_tensor d_bias, sb_tensor dy, sb_tensor x, sb_tensor weight) {
    sb_call call = sb_call_begin_with_halves(context, "sb_linear_backward");
    sb_check(&call, "dx", dx, SB_FLOAT32, SB_OUT | SB_OPTIONAL);
    sb_check(&call, "d_weight", d_weight, SB_FLOAT32, SB_OUT | SB_OPTIONAL);
    sb_check(&call, "d_bias", d_bias, SB_FLOAT32, SB_OUT | SB_OPTIONAL);
    sb_check(&call, "dy", dy, SB_FLOAT32, SB_IN);
    check_layer(&call, "dy", dy, x, weight);
    sb_check_shape(&call, "dx", dx, x.rank, x.shape);
    sb_check_shape(&call, "d_weight", d_weight, 2, weight.shape);
    sb_check_shape(&call, "d_bias", d_bias, 1, weight.shape);
    sb_run_linear_backward(&call, dx, d_weight, d_bias, dy, x, weight);
    return sb_call_end(&call);
}
