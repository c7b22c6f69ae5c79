// Softmax and cross-entropy.
#include "ops/internal.h"

#include <samebits/scalar.h>

// For each row, [rows, 1]: its maximum, and the sum of its exponentials.
typedef struct row_statistics {
    sb_tensor tops, totals;
} row_statistics;

static sb_kernel kernel(const char *name) {
    return (sb_kernel){&sb_program_softmax, name};
}

// y and x are dense [rows, n], with n above zero.
static row_statistics run_softmax(sb_call *call, sb_tensor y, sb_tensor x) {
    int64_t rows = x.shape[0], n = x.shape[1];
    row_statistics s = {sb_scratch(call, SB_FLOAT32, SB_SHAPE(rows, 1)),
                        sb_scratch(call, SB_FLOAT32, SB_SHAPE(rows, 1))};
    if (n <= sb_team_row_limit(call)) {
        sb_launch_teams(call, kernel("softmax_rows"), rows, n,
                        SB_ARGUMENTS(SB_LONG(n), SB_TENSOR(y), SB_TENSOR(s.tops),
                                     SB_TENSOR(s.totals), SB_TENSOR(x)));
        return s;
    }
    // A row too long for one team: the same order, an op at a time.
    sb_tensor inverse = sb_scratch(call, SB_FLOAT32, SB_SHAPE(rows, 1));
    sb_run_extreme(call, s.tops, SB_NONE, x, (sb_reduction){rows, n, 1}, false);
    sb_run_elementwise(call, "map_subtract", (sb_map_operands){.tensors = {y, x, s.tops}});
    sb_run_elementwise(call, "map_exp", (sb_map_operands){.tensors = {y, y}});
    sb_run_sum(call, s.totals, y, SB_NONE, (sb_reduction){rows, n, 1});
    sb_run_fill(call, inverse, sb_float_bits(1));
    sb_run_elementwise(call, "map_divide",
                       (sb_map_operands){.tensors = {inverse, inverse, s.totals}});
    sb_run_elementwise(call, "map_multiply", (sb_map_operands){.tensors = {y, y, inverse}});
    return s;
}

static sb_tensor dense_rows(sb_call *call, sb_tensor x, int axis) {
    return sb_rows_view(sb_dense_input(call, sb_transpose(x, axis, -1)));
}

sb_status sb_softmax(sb_context *context, sb_tensor y, sb_tensor x, int axis) {
    sb_call call = sb_call_begin(context, "sb_softmax");
    sb_check(&call, "y", y, SB_FLOAT32, SB_OUT);
    sb_check(&call, "x", x, SB_FLOAT32, SB_IN_PLACE);
    sb_check_shape(&call, "y", y, x.rank, x.shape);
    axis = sb_check_axis(&call, "x", x, axis);
    if (sb_call_ok(&call) && sb_element_count(x) > 0) {
        y = sb_transpose(y, axis, -1);
        sb_tensor result = sb_dense_output(&call, y);
        run_softmax(&call, sb_rows_view(result), dense_rows(&call, x, axis));
        sb_commit_output(&call, y, result);
    }
    return sb_call_end(&call);
}

sb_status sb_softmax_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y,
                              int axis) {
    sb_call call = sb_call_begin(context, "sb_softmax_backward");
    sb_check(&call, "dx", dx, SB_FLOAT32, SB_OUT);
    sb_check(&call, "dy", dy, SB_FLOAT32, SB_IN_PLACE);
    sb_check(&call, "y", y, SB_FLOAT32, SB_IN);
    sb_check_shape(&call, "dx", dx, y.rank, y.shape);
    sb_check_shape(&call, "dy", dy, y.rank, y.shape);
    axis = sb_check_axis(&call, "y", y, axis);
    if (sb_call_ok(&call) && sb_element_count(y) > 0) {
        dx = sb_transpose(dx, axis, -1);
        dy = dense_rows(&call, dy, axis);
        y = dense_rows(&call, y, axis);
        sb_tensor result = sb_dense_output(&call, dx),
                  overlaps = sb_scratch(&call, SB_FLOAT32, 1, y.shape);
        sb_run_sum(&call, overlaps, y, dy, (sb_reduction){y.shape[0], y.shape[1], 1});
        sb_launch_grid(
            &call, kernel("softmax_gradient"), (sb_grid){.rows = y.shape[0], .columns = y.shape[1]},
            SB_ARGUMENTS(SB_TENSOR(result), SB_TENSOR(dy), SB_TENSOR(y), SB_TENSOR(overlaps)));
        sb_commit_output(&call, dx, result);
    }
    return sb_call_end(&call);
}

// Returns the labels, dense.
static sb_tensor check_classes(sb_call *call, const char *loss_name, sb_tensor loss,
                               sb_tensor logits, sb_tensor labels) {
    sb_check(call, "logits", logits, SB_FLOAT32, SB_IN);
    sb_check(call, "labels", labels, SB_INT32, SB_IN);
    sb_check_rank(call, "logits", logits, 2, 2);
    sb_check_shape(call, "labels", labels, 1, logits.shape);
    sb_require(call,
               logits.shape[1] > 0 && logits.shape[1] <= INT32_MAX && logits.shape[0] <= INT32_MAX,
               "logits has shape %s, and must have a class, and sizes below 2^31",
               sb_shape_text(logits).text);
    sb_require(call, !sb_is_present(loss) || sb_element_count(loss) == 1,
               "%s has shape %s, and must have one element", loss_name, sb_shape_text(loss).text);
    labels = sb_dense_input(call, labels);
    sb_run_index_check(call, labels, logits.shape[1], SB_IGNORE_NOTHING);
    return labels;
}

sb_status sb_cross_entropy(sb_context *context, sb_tensor loss, sb_tensor logits,
                           sb_tensor labels) {
    sb_call call = sb_call_begin(context, "sb_cross_entropy");
    sb_check(&call, "loss", loss, SB_FLOAT32, SB_OUT);
    labels = check_classes(&call, "loss", loss, logits, labels);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    int64_t rows = logits.shape[0];
    logits = sb_dense_input(&call, logits);
    row_statistics s = run_softmax(&call, sb_scratch(&call, SB_FLOAT32, 2, logits.shape), logits);
    sb_tensor losses = sb_scratch(&call, SB_FLOAT32, SB_SHAPE(rows));
    sb_launch_grid(&call, kernel("cross_entropy_rows"), (sb_grid){.rows = rows, .columns = 1},
                   SB_ARGUMENTS(SB_LONG(logits.shape[1]), SB_TENSOR(losses), SB_TENSOR(logits),
                                SB_TENSOR(labels), SB_TENSOR(s.tops), SB_TENSOR(s.totals)));
    sb_run_mean(&call, loss, losses, (sb_reduction){1, rows, 1});
    return sb_call_end(&call);
}

sb_status sb_cross_entropy_backward(sb_context *context, sb_tensor d_logits, sb_tensor d_loss,
                                    sb_tensor logits, sb_tensor labels) {
    sb_call call = sb_call_begin(context, "sb_cross_entropy_backward");
    sb_check(&call, "d_logits", d_logits, SB_FLOAT32, SB_OUT);
    sb_check(&call, "d_loss", d_loss, SB_FLOAT32, SB_OPTIONAL);
    if (sb_call_ok(&call) && logits.rank == 2)
        sb_check_shape(&call, "d_logits", d_logits, 2, logits.shape);
    labels = check_classes(&call, "d_loss", d_loss, logits, labels);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    float rows = sb_scalar_from_int(logits.shape[0]);
    sb_tensor scale = sb_scratch(&call, SB_FLOAT32, d_loss.rank, d_loss.shape);
    if (sb_is_present(d_loss))
        sb_run_elementwise(&call, "map_divide_by",
                           (sb_map_operands){{scale, d_loss}, {sb_float_bits(rows)}});
    else
        sb_run_fill(&call, scale, sb_float_bits(sb_scalar_divide(1, rows)));
    sb_tensor result = sb_dense_output(&call, d_logits);
    run_softmax(&call, result, sb_dense_input(&call, logits));
    sb_launch_grid(&call, kernel("cross_entropy_gradient"),
                   (sb_grid){.rows = logits.shape[0], .columns = logits.shape[1]},
                   SB_ARGUMENTS(SB_TENSOR(result), SB_TENSOR(labels), SB_TENSOR(scale)));
    sb_commit_output(&call, d_logits, result);
    return sb_call_end(&call);
}
