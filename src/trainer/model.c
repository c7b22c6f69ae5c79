#include "trainer/layers.h"
#include "trainer/vocabulary.h"

static sb_status initialise(const model *m, sb_tensor value, parameter_plan plan) {
    sb_random source =
        random_stream(m->settings, RANDOM_WEIGHTS, (int64_t)sb_parameters_count(m->parameters) - 1);
    if (plan.kind == CONSTANT)
        return sb_fill(m->context, value, plan.size);
    if (plan.kind == UNIFORM)
        return sb_random_uniform(m->context, value, -plan.size, plan.size, source);
    sb_status status = sb_random_normal(m->context, value, 0, 1, source);
    return status == SB_OK ? sb_fill(m->context, sb_select(value, 0, PADDING_TOKEN), 0) : status;
}

void add_parameter(model_builder *builder, parameter_plan plan, const char *name_format, ...) {
    char name[64];
    va_list arguments;
    va_start(arguments, name_format);
    vsnprintf(name, sizeof name, name_format, arguments);
    va_end(arguments);
    const model *m = builder->net;
    const saved_file *file = builder->file;
    const int64_t shape[] = {plan.rows, plan.columns};
    int rank = plan.columns ? 2 : 1;
    const sb_parameter *p = NULL;
    // The file must have the tensor before its settings may claim memory for it.
    builder->ok = builder->ok && (!file || find_saved_tensor(file, name, rank, shape)) &&
                  succeeded(m->context, sb_parameters_add(m->parameters, &p, name, rank, shape)) &&
                  (file ? load_tensor(file, m->context, name, "", p->value)
                        : succeeded(m->context, initialise(m, p->value, plan)));
}

static bool build(model *m, const saved_file *file) {
    model_builder builder = {
        m, file, succeeded(m->context, sb_parameters_create(&m->parameters, m->context))};
    (m->settings->model == MODEL_CNN ? build_cnn : build_lstm)(&builder);
    return builder.ok;
}

bool model_create(model *m, sb_context *context, const train_settings *settings,
                  const corpus *texts, row_list training) {
    *m = (model){context, settings, texts};
    if (settings->model == MODEL_LSTM)
        m->vocabulary = build_vocabulary(texts, training.rows, training.count, settings->min_count);
    for (int32_t i = 0; i < string_set_size(&texts->labels); i++)
        string_set_add(&m->labels, string_set_at(&texts->labels, i));
    return build(m, NULL);
}

bool model_load(model *m, sb_context *context, const train_settings *settings, const corpus *texts,
                const saved_file *file) {
    *m = (model){context, settings, texts};
    if ((settings->model == MODEL_LSTM &&
         !string_set_from_metadata(&m->vocabulary, metadata_text(&file->parsed, "vocabulary"))) ||
        !string_set_from_metadata(&m->labels, metadata_text(&file->parsed, "labels")))
        return fail("%s is damaged: its vocabulary or labels are not lists of distinct strings",
                    file->path);
    return build(m, file);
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

size_t model_word_count(const model *m, int32_t row) {
    size_t count = corpus_example(m->texts, row)->word_count,
           limit = (size_t)m->settings->max_tokens;
    return count < limit ? count : limit;
}

sb_tensor upload_to_tape(sb_tape *tape, sb_dtype dtype, const void *values, int rank,
                         const int64_t *shape) {
    sb_tensor tensor = sb_tape_tensor(tape, dtype, rank, shape);
    sb_status status = sb_write(sb_tape_context(tape), tensor, values,
                                (size_t)sb_element_count(tensor) * sb_element_size(dtype));
    return sb_tape_value(tape, sb_tape_record(tape, status, &(sb_tape_entry){.outputs = {tensor}}));
}

sb_node next_parameter(model_pass *pass) {
    return sb_tape_parameter(pass->tape,
                             sb_parameters_at(pass->net->parameters, pass->parameters_taken++));
}

sb_node apply_linear(model_pass *pass, sb_node x) {
    sb_node weight = next_parameter(pass);
    return sb_tape_linear(pass->tape, x, weight, next_parameter(pass));
}

sb_node apply_dropout(model_pass *pass, sb_node x) {
    if (pass->dropout == 0)
        return x;
    x = sb_tape_dropout(pass->tape, x, pass->dropout, pass->source);
    pass->source.offset += (uint64_t)sb_element_count(sb_tape_value(pass->tape, x));
    return x;
}

sb_node model_forward(model *m, sb_tape *tape, row_list batch, int64_t step, int64_t part) {
    float dropout = sb_scalar_divide(
        sb_scalar_from_int(step > 0 ? m->settings->dropout_millionths : 0), MILLION);
    model_pass pass = {m, tape,    batch,
                       0, dropout, random_stream(m->settings, RANDOM_DROPOUT, step)};
    pass.source.offset = (uint64_t)part << 40;
    return (m->settings->model == MODEL_CNN ? run_cnn : run_lstm)(&pass);
}

row_list batch_at(row_list all, int64_t size, int64_t index) {
    int64_t left = all.count - index * size;
    return (row_list){all.rows + index * size, (int32_t)(left < size ? left : size)};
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
