#include "trainer/layers.h"

static sb_status initialise(const model *m, sb_tensor value, initial_values kind, float size) {
    sb_random source =
        random_stream(m->settings, RANDOM_WEIGHTS, (int64_t)sb_parameters_count(m->parameters) - 1);
    if (kind == CONSTANT)
        return sb_fill(m->context, value, size);
    if (kind == UNIFORM)
        return sb_random_uniform(m->context, value, -size, size, source);
    sb_status status = sb_random_normal(m->context, value, 0, 1, source);
    return status == SB_OK ? sb_fill(m->context, sb_select(value, 0, PADDING_TOKEN), 0) : status;
}

void add_parameter(model_builder *builder, initial_values kind, float size, int64_t rows,
                   int64_t columns, const char *name_format, ...) {
    char name[64];
    va_list arguments;
    va_start(arguments, name_format);
    vsnprintf(name, sizeof name, name_format, arguments);
    va_end(arguments);
    const model *m = builder->net;
    const saved_file *file = builder->file;
    const int64_t shape[] = {rows, columns};
    int rank = columns ? 2 : 1;
    const sb_parameter *p = NULL;
    // The file must have the tensor before its settings may claim memory for it.
    builder->ok = builder->ok && (!file || find_saved_tensor(file, name, rank, shape)) &&
                  succeeded(m->context, sb_parameters_add(m->parameters, &p, name, rank, shape)) &&
                  (file ? load_tensor(file, m->context, name, p->value)
                        : succeeded(m->context, initialise(m, p->value, kind, size)));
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
