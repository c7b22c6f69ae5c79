// The layers of text models on the tape.
#include "nn/support.h"

typedef enum layer_kind {
    SUM,
    MEAN,
    MAXIMUM,
    SOFTMAX,
    ATTENTION,
    SEQ2COL,
    SPARSE_LINEAR,
    HASH_EMBED
} layer_kind;

typedef struct text_layer {
    layer_kind kind;
    const sb_segments *segments;
    int window;
    uint32_t seed;
    sb_tensor integers, values; // places or ids; and the ids' values
} text_layer;

static sb_status backward(const sb_tape_step *step) {
    const text_layer *l = step->saved;
    sb_context *context = step->context;
    sb_tensor dx = step->d_inputs[0], d_second = step->d_inputs[1], dy = step->d_outputs[0];
    switch (l->kind) {
    case SUM:
        return sb_segment_sum_backward(context, dx, dy, l->segments);
    case MEAN:
        return sb_segment_mean_backward(context, dx, dy, l->segments);
    case MAXIMUM:
        return sb_segment_max_backward(context, dx, dy, l->integers, l->segments);
    case SOFTMAX:
        return sb_segment_softmax_backward(context, dx, dy, step->outputs[0], l->segments);
    case ATTENTION:
        return sb_parametric_attention_backward(context, dx, d_second, dy, step->inputs[0],
                                                step->inputs[1], l->segments);
    case SEQ2COL:
        return sb_seq2col_backward(context, dx, dy, l->window, l->segments);
    case SPARSE_LINEAR:
        return sb_sparse_linear_backward(context, dx, d_second, dy, l->integers, l->values,
                                         l->segments);
    default:
        return sb_hash_embed_backward(context, dx, dy, l->integers, l->seed);
    }
}

static sb_status forward(sb_context *context, const text_layer *l, sb_tensor y, sb_tensor x,
                         sb_tensor second) {
    switch (l->kind) {
    case SUM:
        return sb_segment_sum(context, y, x, l->segments);
    case MEAN:
        return sb_segment_mean(context, y, x, l->segments);
    case MAXIMUM:
        return sb_segment_max(context, y, l->integers, x, l->segments);
    case SOFTMAX:
        return sb_segment_softmax(context, y, x, l->segments);
    case ATTENTION:
        return sb_parametric_attention(context, y, x, second, l->segments);
    case SEQ2COL:
        return sb_seq2col(context, y, x, l->window, l->segments);
    case SPARSE_LINEAR:
        return sb_sparse_linear(context, y, x, second, l->integers, l->values, l->segments);
    default:
        return sb_hash_embed(context, y, x, l->integers, l->seed);
    }
}

static sb_node record(sb_tape *tape, sb_node x, sb_node second, text_layer l) {
    sb_tensor value = sb_tape_value(tape, x);
    bool pools = l.kind <= MAXIMUM || l.kind == SPARSE_LINEAR;
    int64_t rows = pools ? sb_segments_count(l.segments)
                         : (l.kind == HASH_EMBED ? l.integers : value).shape[0];
    // The op itself names a window that is out of range.
    int64_t slots = l.window > 0 && l.window <= SB_MAX_WINDOW ? 2 * l.window + 1 : 1;
    sb_tensor y = sb_tape_tensor(tape, SB_FLOAT32, SB_SHAPE(rows, slots * value.shape[1]));
    if (l.kind == MAXIMUM)
        l.integers = sb_tape_tensor(tape, SB_INT32, y.rank, y.shape);
    sb_status status = forward(sb_tape_context(tape), &l, y, value, sb_tape_value(tape, second));
    return sb_tape_record(tape, status, &(sb_tape_entry){backward, {x, second}, {y}, SB_SAVED(l)});
}

sb_node sb_tape_segment_sum(sb_tape *tape, sb_node x, const sb_segments *segments) {
    return record(tape, x, SB_NO_NODE, (text_layer){SUM, segments});
}

sb_node sb_tape_segment_mean(sb_tape *tape, sb_node x, const sb_segments *segments) {
    return record(tape, x, SB_NO_NODE, (text_layer){MEAN, segments});
}

sb_node sb_tape_segment_max(sb_tape *tape, sb_node x, const sb_segments *segments) {
    return record(tape, x, SB_NO_NODE, (text_layer){MAXIMUM, segments});
}

sb_node sb_tape_segment_softmax(sb_tape *tape, sb_node x, const sb_segments *segments) {
    return record(tape, x, SB_NO_NODE, (text_layer){SOFTMAX, segments});
}

sb_node sb_tape_parametric_attention(sb_tape *tape, sb_node x, sb_node query,
                                     const sb_segments *segments) {
    return record(tape, x, query, (text_layer){ATTENTION, segments});
}

sb_node sb_tape_seq2col(sb_tape *tape, sb_node x, int window, const sb_segments *segments) {
    return record(tape, x, SB_NO_NODE, (text_layer){SEQ2COL, segments, window});
}

sb_node sb_tape_sparse_linear(sb_tape *tape, sb_node weight, sb_node bias, sb_tensor ids,
                              sb_tensor values, const sb_segments *segments) {
    return record(tape, weight, bias,
                  (text_layer){SPARSE_LINEAR, segments, .integers = ids, .values = values});
}

sb_node sb_tape_hash_embed(sb_tape *tape, sb_node table, sb_tensor ids, uint32_t seed) {
    return record(tape, table, SB_NO_NODE, (text_layer){HASH_EMBED, .seed = seed, .integers = ids});
}
