#include "cli/train/model.h"

#include <stdlib.h>

enum {
    EMBEDDING,
    INPUT_WEIGHT,
    HIDDEN_WEIGHT,
    INPUT_BIAS,
    HIDDEN_BIAS,
    OUTPUT_WEIGHT,
    OUTPUT_BIAS,
    PARAMETER_COUNT
};

// As PyTorch does: a standard normal embedding with a zero padding row, and the rest uniform within
// 1 / sqrt(units).
static sb_status initialise(const model *m, int index, sb_tensor value) {
    sb_random source = random_stream(m->settings, RANDOM_WEIGHTS, index);
    if (index != EMBEDDING) {
        float bound = sb_scalar_divide(1, sb_scalar_sqrt(sb_scalar_from_int(m->settings->hidden)));
        return sb_random_uniform(m->context, value, -bound, bound, source);
    }
    sb_status status = sb_random_normal(m->context, value, 0, 1, source);
    return status == SB_OK ? sb_fill(m->context, sb_select(value, 0, PADDING_TOKEN), 0) : status;
}

// With the weights of a file, or without one new weights.
static bool add_parameters(model *m, const saved_file *file) {
    const train_settings *settings = m->settings;
    sb_context *context = m->context;
    m->tokens = tokens_of_words(&m->vocabulary, m->texts);
    int64_t width = settings->embedding, units = settings->hidden,
            classes = string_set_size(&m->labels);
    const struct {
        const char *name;
        int rank;
        int64_t shape[2];
    } layout[PARAMETER_COUNT] = {
        {"embedding.weight", 2, {string_set_size(&m->vocabulary), width}},
        {"lstm.weight_ih_l0", 2, {4 * units, width}},
        {"lstm.weight_hh_l0", 2, {4 * units, units}},
        {"lstm.bias_ih_l0", 1, {4 * units}},
        {"lstm.bias_hh_l0", 1, {4 * units}},
        {"output.weight", 2, {classes, units}},
        {"output.bias", 1, {classes}},
    };
    bool ok = succeeded(context, sb_parameters_create(&m->parameters, context));
    for (int i = 0; i < PARAMETER_COUNT && ok; i++) {
        const sb_parameter *p = NULL;
        // The file must have the tensor before its settings may claim memory for it.
        ok = (!file || find_saved_tensor(file, layout[i].name, layout[i].rank, layout[i].shape)) &&
             succeeded(context, sb_parameters_add(m->parameters, &p, layout[i].name, layout[i].rank,
                                                  layout[i].shape)) &&
             (file ? load_tensor(file, context, p->name, "", p->value)
                   : succeeded(context, initialise(m, i, p->value)));
    }
    return ok;
}

bool model_create(model *m, sb_context *context, const train_settings *settings,
                  const corpus *texts, row_list training) {
    *m = (model){context, settings, texts,
                 build_vocabulary(texts, training.rows, training.count, settings->min_count)};
    for (int32_t i = 0; i < string_set_size(&texts->labels); i++)
        string_set_add(&m->labels, string_set_at(&texts->labels, i));
    return add_parameters(m, NULL);
}

bool model_load(model *m, sb_context *context, const train_settings *settings, const corpus *texts,
                const saved_file *file) {
    *m = (model){context, settings, texts};
    if (!string_set_from_metadata(&m->vocabulary, metadata_text(&file->parsed, "vocabulary")) ||
        !string_set_from_metadata(&m->labels, metadata_text(&file->parsed, "labels")))
        return fail("%s is damaged: its vocabulary or labels are not lists of distinct strings",
                    file->path);
    return add_parameters(m, file);
}

void model_free(model *m) {
    sb_parameters_destroy(m->parameters);
    string_set_free(&m->vocabulary);
    string_set_free(&m->labels);
    free(m->tokens);
}

int32_t *model_tokens(const model *m, row_list batch) {
    size_t steps = (size_t)m->settings->max_tokens, rows = (size_t)batch.count;
    int32_t *tokens = allocate(steps * rows, sizeof *tokens);
    for (size_t i = 0; i < rows; i++) {
        const example *row = corpus_example(m->texts, batch.rows[i]);
        const int32_t *words = corpus_words(m->texts, row);
        size_t length = row->word_count < steps ? row->word_count : steps;
        size_t first = m->settings->padding == PAD_FRONT ? steps - length : 0;
        for (size_t w = 0; w < length; w++)
            tokens[(first + w) * rows + i] = m->tokens[words[w]];
    }
    return tokens;
}

sb_tensor upload_integers(sb_tape *tape, const int32_t *values, int rank, const int64_t *shape) {
    sb_tensor tensor = sb_tape_tensor(tape, SB_INT32, rank, shape);
    sb_status status = sb_write(sb_tape_context(tape), tensor, values,
                                (size_t)sb_element_count(tensor) * sizeof *values);
    return sb_tape_value(tape, sb_tape_record(tape, status, &(sb_tape_entry){.outputs = {tensor}}));
}

sb_node model_forward(const model *m, sb_tape *tape, row_list batch) {
    int32_t *tokens = model_tokens(m, batch);
    sb_tensor indices =
        upload_integers(tape, tokens, SB_SHAPE(m->settings->max_tokens, batch.count));
    free(tokens);
    sb_node p[PARAMETER_COUNT];
    for (size_t i = 0; i < PARAMETER_COUNT; i++)
        p[i] = sb_tape_parameter(tape, sb_parameters_at(m->parameters, i));
    sb_node x = sb_tape_embedding(tape, p[EMBEDDING], indices, PADDING_TOKEN);
    sb_lstm_outputs states =
        sb_tape_lstm(tape, (sb_lstm_inputs){x, p[INPUT_WEIGHT], p[HIDDEN_WEIGHT], p[INPUT_BIAS],
                                            p[HIDDEN_BIAS]});
    return sb_tape_linear(tape, states.last_hidden, p[OUTPUT_WEIGHT], p[OUTPUT_BIAS]);
}

row_list batch_at(row_list all, int64_t size, int64_t index) {
    int64_t left = all.count - index * size;
    return (row_list){all.rows + index * size, (int32_t)(left < size ? left : size)};
}

bool read_best_classes(int32_t *classes, const model *m, sb_tape *tape, sb_node logits) {
    sb_tensor scores = sb_tape_value(tape, logits),
              best = sb_tape_tensor(tape, SB_INT32, 1, scores.shape);
    return succeeded(m->context, sb_tape_status(tape)) &&
           succeeded(m->context, sb_argmax(m->context, best, scores, 1)) &&
           succeeded(m->context,
                     sb_read(m->context, classes, (size_t)scores.shape[0] * sizeof *classes, best));
}
