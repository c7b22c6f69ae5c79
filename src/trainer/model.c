// Creates, loads and runs a model of either architecture.
#include "trainer/layers.h"

static bool build(model_builder builder) {
    model *m = builder.net;
    builder.ok = succeeded(m->context, sb_parameters_create(&m->parameters, m->context));
    (m->settings->model == MODEL_CNN ? build_cnn : build_lstm)(&builder);
    return builder.ok;
}

bool model_create(model *m, sb_context *context, const train_settings *settings,
                  const corpus *texts, row_list training) {
    *m = (model){.context = context, .settings = settings, .texts = texts};
    for (int32_t i = 0; i < string_set_size(&texts->labels); i++)
        string_set_add(&m->labels, string_set_at(&texts->labels, i));
    return build((model_builder){.net = m, .training = training});
}

bool model_load(model *m, sb_context *context, const train_settings *settings, const corpus *texts,
                const saved_file *file) {
    *m = (model){.context = context, .settings = settings, .texts = texts};
    if ((settings->model == MODEL_LSTM &&
         !string_set_from_metadata(&m->vocabulary,
                                   text_member(file->parsed.metadata, "vocabulary"))) ||
        !string_set_from_metadata(&m->labels, text_member(file->parsed.metadata, "labels")))
        return fail("%s is damaged: its vocabulary or labels are not lists of distinct strings",
                    file->path);
    return build((model_builder){.net = m, .file = file});
}

void model_free(model *m) {
    sb_segments_destroy(m->segments);
    sb_parameters_destroy(m->parameters);
    string_set_free(&m->vocabulary);
    string_set_free(&m->labels);
    free(m->tokens);
}

int64_t model_weight_count(const model *m) {
    int64_t count = 0;
    for (size_t i = 0; i < sb_parameters_count(m->parameters); i++)
        count += sb_element_count(sb_parameters_at(m->parameters, i)->value);
    return count;
}

sb_node model_forward(model *m, sb_tape *tape, row_list batch, int64_t step, int64_t part) {
    float dropout = sb_scalar_divide(
        sb_scalar_from_int(step > 0 ? m->settings->dropout_millionths : 0), MILLION);
    model_pass pass = {.net = m, .tape = tape, .batch = batch, .dropout = dropout};
    pass.source = random_stream(m->settings, RANDOM_DROPOUT, step);
    pass.source.offset = (uint64_t)part << 40; // Each micro-batch has its own range of the stream.
    return (m->settings->model == MODEL_CNN ? run_cnn : run_lstm)(&pass);
}

row_list batch_at(row_list all, int64_t size, int64_t index) {
    int64_t left = all.count - index * size;
    return (row_list){.rows = all.rows + index * size,
                      .count = (int32_t)(left < size ? left : size)};
}

float *read_floats(const model *m, sb_tape *tape, sb_node node) {
    sb_tensor x = sb_tape_value(tape, node);
    size_t count = (size_t)sb_element_count(x);
    float *values = allocate(count, sizeof *values);
    if (succeeded(m->context, sb_tape_status(tape)) &&
        succeeded(m->context, sb_read(m->context, values, count * sizeof *values, x)))
        return values;
    free(values);
    return NULL;
}

int32_t best_class(const float *logits, int32_t classes) {
    int32_t best = 0;
    for (int32_t c = 1; c < classes; c++)
        best = logits[c] > logits[best] ? c : best;
    return best;
}

bool is_chosen(float logit) {
    return logit > 0;
}
