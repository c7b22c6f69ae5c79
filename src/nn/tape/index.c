// Embeddings, hashed features and top-k on the tape.
#include "nn/tape/record.h"

// The second input holds the indices, and the saved value is the index to ignore.
static sb_status embedding_backward(const sb_tape_step *step) {
    return sb_embedding_backward(step->context, step->d_inputs[0], step->d_outputs[0],
                                 step->inputs[1], *(const int64_t *)step->saved);
}

sb_node sb_tape_embedding(sb_tape *tape, sb_node table, sb_tensor indices, int64_t padding) {
    const sb_node index_node = sb_tape_constant(tape, indices);
    const sb_tensor rows = sb_tape_value(tape, table),
                    y = sb_tape_like(tape, sb_gather_shape(rows, indices));
    return SB_RECORD(tape, sb_embedding(sb_tape_context(tape), y, rows, indices),
                     .backward = embedding_backward, .inputs = {table, index_node}, .outputs = {y},
                     SB_SAVED(padding));
}

static sb_status gather_add_backward(const sb_tape_step *step) {
    return sb_gather_add_backward(step->context, step->d_inputs[0], step->d_outputs[0],
                                  step->inputs[1], *(const int64_t *)step->saved);
}

sb_node sb_tape_gather_add(sb_tape *tape, sb_node table, sb_tensor indices, int64_t ignore) {
    const sb_node index_node = sb_tape_constant(tape, indices);
    const sb_tensor rows = sb_tape_value(tape, table);
    const sb_tensor y = sb_tape_like(tape, sb_gather_shape(rows, sb_reduction_shape(indices, -1)));
    return SB_RECORD(tape, sb_gather_add(sb_tape_context(tape), y, rows, indices, ignore),
                     .backward = gather_add_backward, .inputs = {table, index_node}, .outputs = {y},
                     SB_SAVED(ignore));
}

typedef struct hashed_features {
    sb_tensor ids, values;
    const sb_segments *segments;
    uint32_t seed;
} hashed_features;

static sb_status hash_embed_backward(const sb_tape_step *step) {
    const hashed_features *f = step->saved;
    return sb_hash_embed_backward(step->context, step->d_inputs[0], step->d_outputs[0], f->ids,
                                  f->seed);
}

sb_node sb_tape_hash_embed(sb_tape *tape, sb_node table, sb_tensor ids, uint32_t seed) {
    const hashed_features features = {.ids = ids, .seed = seed};
    const sb_tensor rows = sb_tape_value(tape, table);
    const sb_tensor y = sb_tape_tensor(tape, SB_FLOAT32, SB_SHAPE(ids.shape[0], rows.shape[1]));
    return SB_RECORD(tape, sb_hash_embed(sb_tape_context(tape), y, rows, ids, seed),
                     .backward = hash_embed_backward, .inputs = {table}, .outputs = {y},
                     SB_SAVED(features));
}

static sb_status sparse_linear_backward(const sb_tape_step *step) {
    const hashed_features *f = step->saved;
    return sb_sparse_linear_backward(step->context, step->d_inputs[0], step->d_inputs[1],
                                     step->d_outputs[0], f->ids, f->values, f->segments);
}

sb_node sb_tape_sparse_linear(sb_tape *tape, sb_node weight, sb_node bias, sb_tensor ids,
                              sb_tensor values, const sb_segments *segments) {
    const hashed_features features = {.ids = ids, .values = values, .segments = segments};
    const sb_tensor rows = sb_tape_value(tape, weight);
    const sb_tensor y =
        sb_tape_tensor(tape, SB_FLOAT32, SB_SHAPE(sb_segments_count(segments), rows.shape[1]));
    const sb_status status = sb_sparse_linear(sb_tape_context(tape), y, rows,
                                              sb_tape_value(tape, bias), ids, values, segments);
    return SB_RECORD(tape, status, .backward = sparse_linear_backward, .inputs = {weight, bias},
                     .outputs = {y}, SB_SAVED(features));
}

static sb_status top_k_backward(const sb_tape_step *step) {
    // The values have no gradient if only the indices were used.
    if (!sb_is_present(step->d_outputs[0]))
        return sb_fill(step->context, step->d_inputs[0], 0);
    return sb_sort_backward(step->context, step->d_inputs[0], step->d_outputs[0], step->outputs[1],
                            sb_saved_axis(step));
}

sb_node sb_tape_top_k(sb_tape *tape, sb_node x, int axis, int64_t k, bool smallest) {
    sb_tensor value = sb_tape_value(tape, x), shape = value;
    if (sb_axis_of(value, axis) >= 0)
        shape.shape[sb_axis_of(value, axis)] = k;
    const sb_tensor y = sb_tape_like(tape, shape);
    const sb_tensor indices = sb_tape_tensor(tape, SB_INT32, y.rank, y.shape);
    return SB_RECORD(tape, sb_top_k(sb_tape_context(tape), y, indices, value, axis, smallest),
                     .backward = top_k_backward, .inputs = {x}, .outputs = {y, indices},
                     SB_SAVED(axis));
}
