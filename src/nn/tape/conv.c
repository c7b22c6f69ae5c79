// Convolution, pooling and batch normalisation on the tape.
#include "nn/support.h"

static sb_status convolution_backward(const sb_tape_step *step) {
    const sb_tensor *d_in = step->d_inputs;
    return sb_convolution_backward(step->context, d_in[0], d_in[1], d_in[2], step->d_outputs[0],
                                   step->inputs[0], step->inputs[1], step->saved);
}

sb_node sb_tape_convolution(sb_tape *tape, sb_node x, sb_node weight, sb_node bias,
                            const sb_convolution_options *options) {
    const sb_convolution_options o = options ? *options : (sb_convolution_options){0};
    sb_tensor shape = sb_tape_value(tape, x), filters = sb_tape_value(tape, weight);
    shape.shape[1] = filters.shape[0];
    for (int d = 0; d < 2; d++)
        shape.shape[2 + d] = sb_window_count(shape.shape[2 + d], filters.shape[2 + d], o.stride[d],
                                             o.padding[d], o.dilation[d]);
    sb_tensor y = sb_tape_like(tape, shape);
    sb_status status = sb_convolution(sb_tape_context(tape), y, sb_tape_value(tape, x), filters,
                                      sb_tape_value(tape, bias), &o);
    return sb_tape_record(
        tape, status, &(sb_tape_entry){convolution_backward, {x, weight, bias}, {y}, SB_SAVED(o)});
}

typedef struct pool_rule {
    sb_pool_options options;
    bool adaptive;
    sb_tensor places; // for a maximum
} pool_rule;

static sb_status pool_backward(const sb_tape_step *step) {
    const pool_rule *rule = step->saved;
    const sb_pool_options *options = rule->adaptive ? NULL : &rule->options;
    return sb_is_present(rule->places)
               ? sb_max_pool_backward(step->context, step->d_inputs[0], step->d_outputs[0],
                                      rule->places, options)
               : sb_average_pool_backward(step->context, step->d_inputs[0], step->d_outputs[0],
                                          options);
}

static sb_node record_pool(sb_tape *tape, sb_node x, bool maximum, const sb_pool_options *o,
                           const int64_t *size) {
    if (!o && !size)
        return sb_tape_refuse(tape, "pooling on the tape needs options or a size, and got NULL");
    sb_tensor value = sb_tape_value(tape, x), shape = value;
    for (int d = 0; d < 2 && d < shape.rank - 2; d++)
        shape.shape[2 + d] =
            o ? sb_window_count(shape.shape[2 + d], o->window[d],
                                o->stride[d] ? o->stride[d] : o->window[d], o->padding[d], 1)
              : size[d];
    sb_tensor y = sb_tape_like(tape, shape);
    const pool_rule rule = {o ? *o : (sb_pool_options){0}, !o,
                            maximum ? sb_tape_tensor(tape, SB_INT32, y.rank, y.shape) : SB_NONE};
    sb_context *context = sb_tape_context(tape);
    sb_status status = maximum ? sb_max_pool(context, y, rule.places, value, o)
                               : sb_average_pool(context, y, value, o);
    return sb_tape_record(tape, status, &(sb_tape_entry){pool_backward, {x}, {y}, SB_SAVED(rule)});
}

sb_node sb_tape_max_pool(sb_tape *tape, sb_node x, const sb_pool_options *options) {
    return record_pool(tape, x, true, options, NULL);
}

sb_node sb_tape_average_pool(sb_tape *tape, sb_node x, const sb_pool_options *options) {
    return record_pool(tape, x, false, options, NULL);
}

sb_node sb_tape_adaptive_average_pool(sb_tape *tape, sb_node x, const int64_t *size) {
    return record_pool(tape, x, false, NULL, size);
}

static sb_status batch_norm_backward(const sb_tape_step *step) {
    const sb_tensor *d_in = step->d_inputs;
    return sb_batch_norm_backward(step->context, d_in[0], d_in[1], d_in[2], step->d_outputs[0],
                                  step->inputs[0], step->inputs[1], step->saved);
}

sb_node sb_tape_batch_norm(sb_tape *tape, sb_node x, sb_node weight, sb_node bias,
                           const sb_batch_norm_options *options) {
    sb_tensor y = sb_tape_like(tape, sb_tape_value(tape, x));
    sb_status status =
        sb_batch_norm(sb_tape_context(tape), y, sb_tape_value(tape, x), sb_tape_value(tape, weight),
                      sb_tape_value(tape, bias), options);
    return sb_tape_record(
        tape, status,
        &(sb_tape_entry){batch_norm_backward, {x, weight, bias}, {y}, options, sizeof *options});
}
