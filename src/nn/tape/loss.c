// Losses on the tape. Labels and targets become constant nodes, so they get no gradient.
#include "nn/tape/record.h"

static sb_status cross_entropy_backward(const sb_tape_step *step) {
    return sb_cross_entropy_backward(step->context, step->d_inputs[0], step->d_outputs[0],
                                     step->inputs[0], step->inputs[1], step->saved);
}

sb_node sb_tape_cross_entropy(sb_tape *tape, sb_node logits, sb_tensor labels,
                              const sb_cross_entropy_options *options) {
    const sb_node label_node = sb_tape_constant(tape, labels);
    const sb_tensor loss = sb_tape_tensor(tape, SB_FLOAT32, 0, NULL);
    const sb_status status =
        sb_cross_entropy(sb_tape_context(tape), loss, sb_tape_value(tape, logits), labels, options);
    return SB_RECORD(tape, status, .backward = cross_entropy_backward,
                     .inputs = {logits, label_node}, .outputs = {loss}, .saved = options,
                     .saved_size = options ? sizeof *options : 0);
}

typedef sb_status loss_op(sb_context *, sb_tensor loss, sb_tensor x, sb_tensor targets);
typedef sb_status loss_gradient(sb_context *, sb_tensor dx, sb_tensor d_loss, sb_tensor x,
                                sb_tensor targets);

static sb_status mean_loss_backward(const sb_tape_step *step) {
    loss_gradient *const *gradient = step->saved;
    return (*gradient)(step->context, step->d_inputs[0], step->d_outputs[0], step->inputs[0],
                       step->inputs[1]);
}

static sb_node record_mean_loss(sb_tape *tape, loss_op *op, loss_gradient *gradient, sb_node x,
                                sb_tensor targets) {
    const sb_node target_node = sb_tape_constant(tape, targets);
    const sb_tensor loss = sb_tape_tensor(tape, SB_FLOAT32, 0, NULL);
    return SB_RECORD(tape, op(sb_tape_context(tape), loss, sb_tape_value(tape, x), targets),
                     .backward = mean_loss_backward, .inputs = {x, target_node}, .outputs = {loss},
                     SB_SAVED(gradient));
}

sb_node sb_tape_binary_cross_entropy(sb_tape *tape, sb_node x, sb_tensor targets) {
    return record_mean_loss(tape, sb_binary_cross_entropy, sb_binary_cross_entropy_backward, x,
                            targets);
}

sb_node sb_tape_mean_squared_error(sb_tape *tape, sb_node x, sb_tensor targets) {
    return record_mean_loss(tape, sb_mean_squared_error, sb_mean_squared_error_backward, x,
                            targets);
}
