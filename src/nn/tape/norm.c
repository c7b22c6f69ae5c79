// Softmax and the normalisation layers on the tape.
#include "nn/tape/record.h"

static sb_status softmax_backward(const sb_tape_step *step) {
    return sb_softmax_backward(step->context, step->d_inputs[0], step->d_outputs[0],
                               step->outputs[0], sb_saved_axis(step));
}

sb_node sb_tape_softmax(sb_tape *tape, sb_node x, int axis) {
    return sb_record_along_axis(tape, sb_softmax, softmax_backward, sb_tape_value(tape, x), x,
                                axis);
}

static sb_status log_softmax_backward(const sb_tape_step *step) {
    return sb_log_softmax_backward(step->context, step->d_inputs[0], step->d_outputs[0],
                                   step->outputs[0], sb_saved_axis(step));
}

sb_node sb_tape_log_softmax(sb_tape *tape, sb_node x, int axis) {
    return sb_record_along_axis(tape, sb_log_softmax, log_softmax_backward, sb_tape_value(tape, x),
                                x, axis);
}

static sb_status layer_norm_backward(const sb_tape_step *step) {
    const sb_tensor *in = step->inputs, *d_in = step->d_inputs;
    return sb_layer_norm_backward(step->context, d_in[0], d_in[1], d_in[2], step->d_outputs[0],
                                  in[0], in[1], *(const float *)step->saved);
}

sb_node sb_tape_layer_norm(sb_tape *tape, sb_node x, sb_node weight, sb_node bias, float epsilon) {
    const sb_tensor value = sb_tape_value(tape, x), y = sb_tape_like(tape, value);
    const sb_status status =
        sb_layer_norm(sb_tape_context(tape), y, value, sb_tape_value(tape, weight),
                      sb_tape_value(tape, bias), epsilon);
    return SB_RECORD(tape, status, .backward = layer_norm_backward, .inputs = {x, weight, bias},
                     .outputs = {y}, SB_SAVED(epsilon));
}

static sb_status rms_norm_backward(const sb_tape_step *step) {
    const sb_tensor *in = step->inputs, *d_in = step->d_inputs;
    return sb_rms_norm_backward(step->context, d_in[0], d_in[1], step->d_outputs[0], in[0], in[1],
                                *(const float *)step->saved);
}

sb_node sb_tape_rms_norm(sb_tape *tape, sb_node x, sb_node weight, float epsilon) {
    const sb_tensor value = sb_tape_value(tape, x), y = sb_tape_like(tape, value);
    return SB_RECORD(
        tape, sb_rms_norm(sb_tape_context(tape), y, value, sb_tape_value(tape, weight), epsilon),
        .backward = rms_norm_backward, .inputs = {x, weight}, .outputs = {y}, SB_SAVED(epsilon));
}

static sb_status batch_norm_backward(const sb_tape_step *step) {
    const sb_tensor *in = step->inputs, *d_in = step->d_inputs;
    return sb_batch_norm_backward(step->context, d_in[0], d_in[1], d_in[2], step->d_outputs[0],
                                  in[0], in[1], step->saved);
}

sb_node sb_tape_batch_norm(sb_tape *tape, sb_node x, sb_node weight, sb_node bias,
                           const sb_batch_norm_options *options) {
    const sb_tensor value = sb_tape_value(tape, x), y = sb_tape_like(tape, value);
    const sb_status status =
        sb_batch_norm(sb_tape_context(tape), y, value, sb_tape_value(tape, weight),
                      sb_tape_value(tape, bias), options);
    return SB_RECORD(tape, status, .backward = batch_norm_backward, .inputs = {x, weight, bias},
                     .outputs = {y}, .saved = options, .saved_size = sizeof *options);
}
