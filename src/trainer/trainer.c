#include "trainer/trainer.h"

static bool sample_permutation(trainer *t, int32_t *order, int32_t count, sb_random source,
                               const char *name) {
    sb_tensor tensor = SB_NONE;
    bool ok =
        succeeded(t->context, sb_tensor_create(t->context, &tensor, SB_INT32, SB_SHAPE(count))) &&
        succeeded(t->context, sb_random_permutation(t->context, tensor, source)) &&
        succeeded(t->context, sb_trace_tensor(t->trace, name, tensor)) &&
        succeeded(t->context, sb_read(t->context, order, (size_t)count * sizeof *order, tensor));
    sb_tensor_release(t->context, &tensor);
    return ok;
}

static bool allocate_best_weights(trainer *t) {
    if (t->validation.count == 0)
        return fail("--patience needs validation rows: give --valid, or a larger --valid-fraction");
    t->best.weights = allocate(sb_parameters_count(t->net.parameters), sizeof(sb_tensor));
    bool ok = true;
    for (size_t i = 0; ok && i < sb_parameters_count(t->net.parameters); i++) {
        sb_tensor value = sb_parameters_at(t->net.parameters, i)->value;
        ok = succeeded(t->context, sb_tensor_create(t->context, &t->best.weights[i], SB_FLOAT32,
                                                    value.rank, value.shape)) &&
             succeeded(t->context, sb_copy(t->context, t->best.weights[i], value));
    }
    return ok;
}

bool trainer_create(trainer *t, sb_context *context, const train_settings *settings,
                    const corpus *texts, sb_trace *trace) {
    *t = (trainer){.context = context, .settings = settings, .texts = texts, .trace = trace};
    t->shuffled_epoch = -1;
    t->data_digest = corpus_digest(texts, 0, texts->main_count);
    t->validation_digest = corpus_digest(texts, texts->main_count, corpus_size(texts));
    int32_t total = corpus_size(texts),
            training = texts->main_count -
                       (int32_t)(texts->main_count * settings->valid_millionths / MILLION);
    t->split = allocate((size_t)total, sizeof *t->split);
    t->shuffled = allocate((size_t)training, sizeof *t->shuffled);
    for (int32_t i = texts->main_count; i < total; i++)
        t->split[i] = i;
    t->training = (row_list){.rows = t->split, .count = training};
    t->validation = (row_list){.rows = t->split + training, .count = total - training};
    return succeeded(context, sb_trace_input_digest(trace, "data", t->data_digest.hex)) &&
           succeeded(context,
                     sb_trace_input_digest(trace, "validation data", t->validation_digest.hex)) &&
           sample_permutation(t, t->split, texts->main_count,
                              random_stream(settings, RANDOM_SPLIT, 0), "split") &&
           succeeded(context, sb_tape_create(&t->tape, context)) &&
           model_create(&t->net, context, settings, texts, t->training) &&
           (!settings->patience || allocate_best_weights(t));
}

void trainer_free(trainer *t) {
    for (size_t i = 0; t->best.weights && i < sb_parameters_count(t->net.parameters); i++)
        sb_tensor_release(t->context, &t->best.weights[i]);
    free(t->best.weights);
    sb_tensor_release(t->context, &t->gradients);
    sb_tape_destroy(t->tape);
    model_free(&t->net);
    free(t->split);
    free(t->shuffled);
}

int64_t trainer_steps_per_epoch(const trainer *t) {
    return (t->training.count + t->settings->batch - 1) / t->settings->batch;
}

int64_t trainer_last_step(const trainer *t) {
    int64_t steps = trainer_steps_per_epoch(t) * t->settings->epochs;
    return steps < t->settings->max_steps ? steps : t->settings->max_steps;
}

bool trainer_next_batch(trainer *t, row_list *batch) {
    int64_t epoch = t->steps / trainer_steps_per_epoch(t),
            index = t->steps % trainer_steps_per_epoch(t);
    *batch = batch_at((row_list){t->shuffled, t->training.count}, t->settings->batch, index);
    if (!succeeded(t->context, sb_trace_step(t->trace, t->steps + 1)))
        return false;
    if (epoch == t->shuffled_epoch)
        return true;
    t->shuffled_epoch = epoch;
    if (!sample_permutation(t, t->shuffled, t->training.count,
                            random_stream(t->settings, RANDOM_SHUFFLE, epoch), "shuffle"))
        return false;
    for (int32_t i = 0; i < t->training.count; i++)
        t->shuffled[i] = t->training.rows[t->shuffled[i]];
    return true;
}

bool trainer_note_epoch(trainer *t, const tally *validation) {
    if (!t->best.weights || (t->best.steps > 0 && validation->loss >= t->best.loss))
        return true;
    t->best.steps = t->steps;
    t->best.loss = validation->loss;
    bool ok = true;
    for (size_t i = 0; ok && i < sb_parameters_count(t->net.parameters); i++)
        ok = succeeded(t->context, sb_copy(t->context, t->best.weights[i],
                                           sb_parameters_at(t->net.parameters, i)->value));
    return ok;
}

bool trainer_is_out_of_patience(const trainer *t) {
    return t->best.steps > 0 &&
           t->steps - t->best.steps >= t->settings->patience * trainer_steps_per_epoch(t);
}

bool trainer_serialise(const trainer *t, buffer *contents) {
    bool use_best = t->best.steps > 0;
    json_t *metadata = saved_metadata("model", t->settings, use_best ? t->best.steps : t->steps,
                                      t->data_digest.hex);
    json_object_set_new(metadata, "format", json_string("pt"));
    json_object_set_new(metadata, "labels", string_set_to_metadata(&t->net.labels));
    if (t->settings->model == MODEL_LSTM)
        json_object_set_new(metadata, "vocabulary", string_set_to_metadata(&t->net.vocabulary));
    tensor_writer writer = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < sb_parameters_count(t->net.parameters); i++) {
        const sb_parameter *p = sb_parameters_at(t->net.parameters, i);
        ok = save_tensor(&writer, t->context, p->name, use_best ? t->best.weights[i] : p->value);
    }
    *contents = finish_safetensors(&writer, metadata);
    return ok;
}
