// Dropout on the tape. The backward pass makes the mask again from its source, so none is stored.
#include "nn/tape/record.h"

typedef struct dropout_mask {
    float p;
    sb_random source;
} dropout_mask;

static sb_status dropout_backward(const sb_tape_step *step) {
    const dropout_mask *mask = step->saved;
    return sb_dropout(step->context, step->d_inputs[0], step->d_outputs[0], mask->p, mask->source);
}

sb_node sb_tape_dropout(sb_tape *tape, sb_node x, float p, sb_random source) {
    const dropout_mask mask = {.p = p, .source = source};
    const sb_tensor value = sb_tape_value(tape, x), y = sb_tape_like(tape, value);
    return SB_RECORD(tape, sb_dropout(sb_tape_context(tape), y, value, p, source),
                     .backward = dropout_backward, .inputs = {x}, .outputs = {y}, SB_SAVED(mask));
}
