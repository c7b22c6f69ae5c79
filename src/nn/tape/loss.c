// Losses on the tape.
#include "nn/support.h"

static sb_status cross_entropy_backward(const sb_tape_step *step) {
    return sb_cross_entropy_backward(step->context, step->d_inputs[0], step->d_outputs[0],
                                     step->inputs[0], step->inputs[1], step->saved);
}

sb_node sb_tape_cross_entropy(sb_tape *tape, sb_node logits, sb_tensor labels,
                              const sb_cross_entropy_options *options) {
    sb_node label_node = sb_tape_constant(tape, labels);
    sb_tensor loss = sb_tape_tensor(tape, SB_FLOAT32, 0, NULL);
    sb_status status =
        sb_cross_entropy(sb_tape_context(tape), loss, sb_tape_value(tape, logits), labels, options);
    return sb_tape_record(tape, status,
                          &(sb_tape_entry){cross_entropy_backward,
                                           {logits, label_node},
                                           {loss},
                                           options,
                                           options ? sizeof *options : 0});
}

typedef struct pair_loss {
    sb_status (*forward)(sb_context *, sb_tensor, sb_tensor, sb_tensor);
    sb_status (*backward)(sb_context *, sb_tensor, sb_tensor, sb_tensor, sb_tensor);
} pair_loss;

static sb_status pair_loss_backward(const sb_tape_step *step) {
    return ((const pair_loss *)step->saved)
        ->backward(step->context, step->d_inputs[0], step->d_outputs[0], step->inputs[0],
                   step->inputs[1]);
}

static sb_node record_pair_loss(sb_tape *tape, pair_loss rule, sb_node x, sb_tensor targets) {
    sb_node target_node = sb_tape_constant(tape, targets);
    sb_tensor loss = sb_tape_tensor(tape, SB_FLOAT32, 0, NULL);
    sb_status status = rule.forward(sb_tape_context(tape), loss, sb_tape_value(tape, x), targets);
    return sb_tape_record(
        tape, status,
        &(sb_tape_entry){pair_loss_backward, {x, target_node}, {loss}, SB_SAVED(rule)});
}

sb_node sb_tape_binary_cross_entropy(sb_tape *tape, sb_node x, sb_tensor targets) {
    return record_pair_loss(
        tape, (pair_loss){sb_binary_cross_entropy, sb_binary_cross_entropy_backward}, x, targets);
}

sb_node sb_tape_mean_squared_error(sb_tape *tape, sb_node x, sb_tensor targets) {
    return record_pair_loss(
        tape, (pair_loss){sb_mean_squared_error, sb_mean_squared_error_backward}, x, targets);
}
