// Convolution and pooling on the tape.
#include "nn/tape/record.h"

static sb_status convolution_backward(const sb_tape_step *step) {
    const sb_tensor *d_in = step->d_inputs;
    return sb_convolution_backward(step->context, d_in[0], d_in[1], d_in[2], step->d_outputs[0],
                                   step->inputs[0], step->inputs[1], step->saved);
}

sb_node sb_tape_convolution(sb_tape *tape, sb_node x, sb_node weight, sb_node bias,
                            const sb_convolution_options *options) {
    const sb_tensor value = sb_tape_value(tape, x), w = sb_tape_value(tape, weight);
    const sb_tensor y = sb_tape_like(tape, sb_convolution_shape(value, w, options));
    const sb_status status =
        sb_convolution(sb_tape_context(tape), y, value, w, sb_tape_value(tape, bias), options);
    return SB_RECORD(tape, status, .backward = convolution_backward, .inputs = {x, weight, bias},
                     .outputs = {y}, .saved = options, .saved_size = options ? sizeof *options : 0);
}

static sb_node refuse_null(sb_tape *tape) {
    return sb_tape_refuse(tape, SB_CAUSE_VALUE,
                          "pooling on the tape needs options or a size, and got NULL");
}

static sb_status max_pool_backward(const sb_tape_step *step) {
    return sb_max_pool_backward(step->context, step->d_inputs[0], step->d_outputs[0],
                                step->inputs[1], step->saved);
}

sb_node sb_tape_max_pool(sb_tape *tape, sb_node x, const sb_pool_options *options) {
    if (!options)
        return refuse_null(tape);
    const sb_tensor value = sb_tape_value(tape, x),
                    y = sb_tape_like(tape, sb_pool_shape(value, options));
    const sb_tensor indices = sb_tape_tensor(tape, SB_INT32, y.rank, y.shape);
    const sb_node index_node = sb_tape_constant(tape, indices);
    return SB_RECORD(tape, sb_max_pool(sb_tape_context(tape), y, indices, value, options),
                     .backward = max_pool_backward, .inputs = {x, index_node}, .outputs = {y},
                     SB_SAVED(*options));
}

// Adaptive pooling saves no options, so it passes NULL here as it did in the forward pass.
static sb_status average_pool_backward(const sb_tape_step *step) {
    return sb_average_pool_backward(step->context, step->d_inputs[0], step->d_outputs[0],
                                    step->saved);
}

sb_node sb_tape_average_pool(sb_tape *tape, sb_node x, const sb_pool_options *options) {
    if (!options)
        return refuse_null(tape);
    const sb_tensor value = sb_tape_value(tape, x),
                    y = sb_tape_like(tape, sb_pool_shape(value, options));
    return SB_RECORD(tape, sb_average_pool(sb_tape_context(tape), y, value, options),
                     .backward = average_pool_backward, .inputs = {x}, .outputs = {y},
                     SB_SAVED(*options));
}

sb_node sb_tape_adaptive_average_pool(sb_tape *tape, sb_node x, const int64_t *size) {
    if (!size)
        return refuse_null(tape);
    sb_tensor value = sb_tape_value(tape, x), shape = value;
    for (int d = 0; d < 2 && d < shape.rank - 2; d++)
        shape.shape[2 + d] = size[d];
    const sb_tensor y = sb_tape_like(tape, shape);
    return SB_RECORD(tape, sb_average_pool(sb_tape_context(tape), y, value, NULL),
                     .backward = average_pool_backward, .inputs = {x}, .outputs = {y});
}
