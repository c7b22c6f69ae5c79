// Layers on the tape.
#include "nn/support.h"

static sb_status linear_backward(const sb_tape_step *step) {
    return sb_linear_backward(step->context, step->d_inputs[0], step->d_inputs[1],
                              step->d_inputs[2], step->d_outputs[0], step->inputs[0],
                              step->inputs[1]);
}

sb_node sb_tape_linear(sb_tape *tape, sb_node x, sb_node weight, sb_node bias) {
    sb_tensor shape = sb_tape_value(tape, x);
    if (shape.rank > 0)
        shape.shape[shape.rank - 1] = sb_tape_value(tape, weight).shape[0];
    sb_tensor y = sb_tape_like(tape, shape);
    sb_status status = sb_linear(sb_tape_context(tape), y, sb_tape_value(tape, x),
                                 sb_tape_value(tape, weight), sb_tape_value(tape, bias));
    return sb_tape_record(
        tape, status,
        &(sb_tape_entry){.backward = linear_backward, .inputs = {x, weight, bias}, .outputs = {y}});
}

typedef struct lookup_rule {
    int64_t ignore;
    bool summed;
} lookup_rule;

static sb_status lookup_backward(const sb_tape_step *step) {
    const lookup_rule *rule = step->saved;
    return (rule->summed ? sb_gather_add_backward : sb_embedding_backward)(
        step->context, step->d_inputs[0], step->d_outputs[0], step->inputs[1], rule->ignore);
}

static sb_node record_lookup(sb_tape *tape, sb_node table, sb_tensor indices, lookup_rule rule) {
    sb_node index_node = sb_tape_constant(tape, indices);
    sb_tensor rows = sb_tape_value(tape, table), shape = sb_tape_value(tape, index_node);
    shape.rank -= rule.summed && shape.rank > 0;
    for (int d = 1; d < rows.rank && shape.rank < SB_MAX_RANK; d++)
        shape.shape[shape.rank++] = rows.shape[d];
    sb_tensor y = sb_tape_like(tape, shape);
    sb_context *context = sb_tape_context(tape);
    sb_status status = rule.summed ? sb_gather_add(context, y, rows, indices, rule.ignore)
                                   : sb_embedding(context, y, rows, indices);
    return sb_tape_record(
        tape, status, &(sb_tape_entry){lookup_backward, {table, index_node}, {y}, SB_SAVED(rule)});
}

sb_node sb_tape_embedding(sb_tape *tape, sb_node table, sb_tensor indices, int64_t padding) {
    return record_lookup(tape, table, indices, (lookup_rule){padding, false});
}

sb_node sb_tape_gather_add(sb_tape *tape, sb_node table, sb_tensor indices, int64_t ignore) {
    return record_lookup(tape, table, indices, (lookup_rule){ignore, true});
}

typedef struct dropout_mask {
    float p;
    sb_random source;
} dropout_mask;

static sb_status dropout_backward(const sb_tape_step *step) {
    const dropout_mask *mask = step->saved;
    return sb_dropout(step->context, step->d_inputs[0], step->d_outputs[0], mask->p, mask->source);
}

sb_node sb_tape_dropout(sb_tape *tape, sb_node x, float p, sb_random source) {
    const dropout_mask mask = {p, source};
    sb_tensor y = sb_tape_like(tape, sb_tape_value(tape, x));
    sb_status status = sb_dropout(sb_tape_context(tape), y, sb_tape_value(tape, x), p, source);
    return sb_tape_record(tape, status,
                          &(sb_tape_entry){dropout_backward, {x}, {y}, SB_SAVED(mask)});
}

typedef struct softmax_rule {
    int axis;
    bool logarithm;
} softmax_rule;

static sb_status softmax_backward(const sb_tape_step *step) {
    const softmax_rule *rule = step->saved;
    return (rule->logarithm ? sb_log_softmax_backward : sb_softmax_backward)(
        step->context, step->d_inputs[0], step->d_outputs[0], step->outputs[0], rule->axis);
}

static sb_node record_softmax(sb_tape *tape, sb_node x, softmax_rule rule) {
    sb_tensor y = sb_tape_like(tape, sb_tape_value(tape, x));
    sb_status status = (rule.logarithm ? sb_log_softmax : sb_softmax)(
        sb_tape_context(tape), y, sb_tape_value(tape, x), rule.axis);
    return sb_tape_record(tape, status,
                          &(sb_tape_entry){softmax_backward, {x}, {y}, SB_SAVED(rule)});
}

sb_node sb_tape_softmax(sb_tape *tape, sb_node x, int axis) {
    return record_softmax(tape, x, (softmax_rule){axis, false});
}
sb_node sb_tape_log_softmax(sb_tape *tape, sb_node x, int axis) {
    return record_softmax(tape, x, (softmax_rule){axis, true});
}

static sb_status layer_norm_backward(const sb_tape_step *step) {
    return sb_layer_norm_backward(step->context, step->d_inputs[0], step->d_inputs[1],
                                  step->d_inputs[2], step->d_outputs[0], step->inputs[0],
                                  step->inputs[1], *(const float *)step->saved);
}

sb_node sb_tape_layer_norm(sb_tape *tape, sb_node x, sb_node weight, sb_node bias, float epsilon) {
    sb_tensor y = sb_tape_like(tape, sb_tape_value(tape, x));
    sb_status status =
        sb_layer_norm(sb_tape_context(tape), y, sb_tape_value(tape, x), sb_tape_value(tape, weight),
                      sb_tape_value(tape, bias), epsilon);
    return sb_tape_record(
        tape, status,
        &(sb_tape_entry){layer_norm_backward, {x, weight, bias}, {y}, SB_SAVED(epsilon)});
}

static sb_status rms_norm_backward(const sb_tape_step *step) {
    return sb_rms_norm_backward(step->context, step->d_inputs[0], step->d_inputs[1],
                                step->d_outputs[0], step->inputs[0], step->inputs[1],
                                *(const float *)step->saved);
}

sb_node sb_tape_rms_norm(sb_tape *tape, sb_node x, sb_node weight, float epsilon) {
    sb_tensor y = sb_tape_like(tape, sb_tape_value(tape, x));
    sb_status status = sb_rms_norm(sb_tape_context(tape), y, sb_tape_value(tape, x),
                                   sb_tape_value(tape, weight), epsilon);
    return sb_tape_record(tape, status,
                          &(sb_tape_entry){rms_norm_backward, {x, weight}, {y}, SB_SAVED(epsilon)});
}

static sb_status attention_backward(const sb_tape_step *step) {
    const sb_tensor *in = step->inputs, *d_in = step->d_inputs;
    return sb_masked_attention_backward(step->context, d_in[0], d_in[1], d_in[2], d_in[3],
                                        step->d_outputs[0], in[0], in[1], in[2], step->saved);
}

sb_node sb_tape_masked_attention(sb_tape *tape, sb_node q, sb_node k, sb_node v, sb_node mask,
                                 const sb_attention_options *options) {
    sb_attention_options kept = options ? *options : (sb_attention_options){0};
    if (sb_is_present(sb_tape_value(tape, mask)))
        kept.mask = sb_tape_value(tape, mask);
    sb_tensor shape = sb_tape_value(tape, q), values = sb_tape_value(tape, v);
    if (shape.rank > 0)
        shape.shape[shape.rank - 1] = values.shape[shape.rank - 1];
    sb_tensor y = sb_tape_like(tape, shape);
    sb_status status = sb_attention(sb_tape_context(tape), y, sb_tape_value(tape, q),
                                    sb_tape_value(tape, k), values, &kept);
    return sb_tape_record(
        tape, status, &(sb_tape_entry){attention_backward, {q, k, v, mask}, {y}, SB_SAVED(kept)});
}

sb_node sb_tape_attention(sb_tape *tape, sb_node q, sb_node k, sb_node v,
                          const sb_attention_options *options) {
    return sb_tape_masked_attention(tape, q, k, v, SB_NO_NODE, options);
}
