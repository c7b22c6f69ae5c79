#include "cli/train/trainer.h"

#include "cli/files/tensor_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static bool draw_permutation(trainer *t, int32_t *order, int32_t count, sb_random source,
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

bool trainer_create(trainer *t, sb_context *context, const train_settings *settings,
                    const corpus *texts, sb_trace *trace) {
    *t = (trainer){context, settings, texts, trace};
    int32_t total = corpus_size(texts),
            training = texts->main_count -
                       (int32_t)(texts->main_count * settings->valid_millionths / MILLION);
    t->split = allocate((size_t)total, sizeof *t->split);
    t->shuffled = allocate((size_t)training, sizeof *t->shuffled);
    for (int32_t i = texts->main_count; i < total; i++)
        t->split[i] = i;
    t->training = (row_list){t->split, training};
    t->validation = (row_list){t->split + training, total - training};
    return draw_permutation(t, t->split, texts->main_count,
                            random_stream(settings, RANDOM_SPLIT, 0), "split") &&
           succeeded(context, sb_tape_create(&t->tape, context)) &&
           succeeded(context, model_create(&t->net, context, settings, texts, t->training)) &&
           succeeded(context, sb_trace_parameters(trace, t->net.parameters));
}

void trainer_free(trainer *t) {
    sb_tape_destroy(t->tape);
    model_free(&t->net);
    free(t->split);
    free(t->shuffled);
}

int64_t trainer_steps_per_epoch(const trainer *t) {
    return (t->training.count + t->settings->batch - 1) / t->settings->batch;
}

static row_list batch_at(const trainer *t, row_list all, int64_t index) {
    int64_t first = index * t->settings->batch, left = all.count - first;
    return (row_list){all.rows + first,
                      (int32_t)(left < t->settings->batch ? left : t->settings->batch)};
}

bool trainer_next_batch(trainer *t, row_list *batch) {
    int64_t epoch = t->steps / trainer_steps_per_epoch(t),
            index = t->steps % trainer_steps_per_epoch(t);
    *batch = batch_at(t, (row_list){t->shuffled, t->training.count}, index);
    if (!succeeded(t->context, sb_trace_step(t->trace, t->steps + 1)))
        return false;
    if (index > 0)
        return true;
    if (!draw_permutation(t, t->shuffled, t->training.count,
                          random_stream(t->settings, RANDOM_SHUFFLE, epoch), "shuffle"))
        return false;
    for (int32_t i = 0; i < t->training.count; i++)
        t->shuffled[i] = t->training.rows[t->shuffled[i]];
    return true;
}

typedef struct pass {
    sb_node logits, loss;
} pass;

static pass forward(trainer *t, row_list batch) {
    sb_tape_reset(t->tape);
    int32_t *labels = allocate((size_t)batch.count, sizeof *labels);
    for (int32_t i = 0; i < batch.count; i++)
        labels[i] = corpus_example(t->texts, batch.rows[i])->label;
    sb_tensor targets = upload_integers(t->tape, labels, SB_SHAPE(batch.count));
    free(labels);
    sb_node logits = model_forward(&t->net, t->tape, batch);
    return (pass){logits, sb_tape_cross_entropy(t->tape, logits, targets)};
}

// Waits for the device.
static bool count_results(trainer *t, pass result, row_list batch, tally *sums) {
    sb_tensor guesses = sb_tape_tensor(t->tape, SB_INT32, SB_SHAPE(batch.count));
    int32_t *classes = allocate((size_t)batch.count, sizeof *classes);
    float loss = 0;
    bool ok =
        succeeded(t->context, sb_tape_status(t->tape)) &&
        succeeded(t->context,
                  sb_argmax(t->context, guesses, sb_tape_value(t->tape, result.logits), 1)) &&
        succeeded(t->context,
                  sb_read(t->context, classes, (size_t)batch.count * sizeof *classes, guesses)) &&
        succeeded(t->context,
                  sb_read(t->context, &loss, sizeof loss, sb_tape_value(t->tape, result.loss)));
    for (int32_t i = 0; i < batch.count; i++)
        sums->correct += classes[i] == corpus_example(t->texts, batch.rows[i])->label;
    sums->loss += (double)loss * batch.count;
    sums->rows += batch.count;
    free(classes);
    return ok && (isfinite(loss) || fail("the loss became %s in step %" PRId64 "; try a lower --lr",
                                         isnan(loss) ? "NaN" : "infinite", t->steps));
}

bool trainer_step(trainer *t, row_list batch, tally *sums) {
    sb_context *context = t->context;
    pass result = forward(t, batch);
    t->steps++;
    return succeeded(context, sb_tape_backward(t->tape, result.loss)) &&
           succeeded(context,
                     sb_parameters_adam(t->net.parameters, &t->settings->adam, t->steps)) &&
           succeeded(context,
                     sb_trace_tensor(t->trace, "logits", sb_tape_value(t->tape, result.logits))) &&
           succeeded(context,
                     sb_trace_tensor(t->trace, "loss", sb_tape_value(t->tape, result.loss))) &&
           succeeded(context, sb_trace_gradients(t->trace, t->net.parameters)) &&
           succeeded(context, sb_trace_parameters(t->trace, t->net.parameters)) &&
           count_results(t, result, batch, sums);
}

bool trainer_validate(trainer *t, tally *sums) {
    bool ok = true;
    for (int64_t index = 0; ok && index * t->settings->batch < t->validation.count; index++) {
        row_list batch = batch_at(t, t->validation, index);
        pass result = forward(t, batch);
        ok = count_results(t, result, batch, sums) &&
             succeeded(t->context, sb_trace_tensor(t->trace, "validation.logits",
                                                   sb_tape_value(t->tape, result.logits)));
    }
    return ok;
}

static json_t *metadata_of(const trainer *t) {
    json_t *metadata = checked(
        json_pack("{ss ss ss so so so so}", "format", "pt", "samebits.kind", "model", "data",
                  corpus_digest(t->texts, t->texts->main_count).hex, "samebits.format",
                  json_string("1"), "labels", string_set_to_metadata(&t->texts->labels),
                  "vocabulary", string_set_to_metadata(&t->net.vocabulary), "setting.steps",
                  json_sprintf("%" PRId64, t->steps)));
    json_t *recipe = recipe_of(t->settings), *value = NULL;
    json_object_set_new(recipe, "numerics", json_sprintf("%d", sb_numerics_version()));
    const char *name = NULL;
    json_object_foreach (recipe, name, value) {
        char *key = format_text("setting.%s", name);
        json_object_set(metadata, key, value);
        free(key);
    }
    json_decref(recipe);
    return metadata;
}

bool trainer_serialise(const trainer *t, buffer *contents) {
    safetensors_writer writer = safetensors_begin(metadata_of(t));
    bool ok = true;
    for (size_t i = 0; ok && i < sb_parameters_count(t->net.parameters); i++) {
        const sb_parameter *p = sb_parameters_at(t->net.parameters, i);
        size_t bytes = 0;
        void *room = safetensors_add(&writer, p->name, p->value.rank, p->value.shape, &bytes);
        ok = succeeded(t->context, sb_read(t->context, room, bytes, p->value));
    }
    *contents = safetensors_end(&writer);
    return ok;
}
