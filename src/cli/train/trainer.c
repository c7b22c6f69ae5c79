#include "cli/train/trainer.h"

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

static bool make_room_for_the_best(trainer *t) {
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
    *t = (trainer){context, settings, texts, trace, .shuffled_epoch = -1};
    t->data_digest = corpus_digest(texts, 0, texts->main_count);
    t->validation_digest = corpus_digest(texts, texts->main_count, corpus_size(texts));
    int32_t total = corpus_size(texts),
            training = texts->main_count -
                       (int32_t)(texts->main_count * settings->valid_millionths / MILLION);
    t->split = allocate((size_t)total, sizeof *t->split);
    t->shuffled = allocate((size_t)training, sizeof *t->shuffled);
    for (int32_t i = texts->main_count; i < total; i++)
        t->split[i] = i;
    t->training = (row_list){t->split, training};
    t->validation = (row_list){t->split + training, total - training};
    return succeeded(context, sb_trace_input_digest(trace, "data", t->data_digest.hex)) &&
           succeeded(context,
                     sb_trace_input_digest(trace, "validation data", t->validation_digest.hex)) &&
           draw_permutation(t, t->split, texts->main_count,
                            random_stream(settings, RANDOM_SPLIT, 0), "split") &&
           succeeded(context, sb_tape_create(&t->tape, context)) &&
           model_create(&t->net, context, settings, texts, t->training) &&
           (!settings->patience || make_room_for_the_best(t));
}

void trainer_free(trainer *t) {
    for (size_t i = 0; t->best.weights && i < sb_parameters_count(t->net.parameters); i++)
        sb_tensor_release(t->context, &t->best.weights[i]);
    free(t->best.weights);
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

// Each row's class; or with several labels [rows, classes], 1 where a row has the class.
static sb_tensor upload_targets(const trainer *t, row_list batch) {
    size_t rows = (size_t)batch.count,
           classes = t->settings->multi_label ? (size_t)string_set_size(&t->net.labels) : 0;
    int32_t *firsts = allocate(rows, sizeof *firsts);
    float *marks = allocate(rows * classes, sizeof *marks);
    for (size_t i = 0; i < rows; i++) {
        const example *row = corpus_example(t->texts, batch.rows[i]);
        for (size_t k = 0; k < row->label_count; k++) {
            firsts[i] = corpus_labels(t->texts, row)[k];
            if (classes)
                marks[i * classes + (size_t)firsts[i]] = 1;
        }
    }
    sb_tensor targets = classes ? upload_to_tape(t->tape, SB_FLOAT32, marks,
                                                 SB_SHAPE(batch.count, (int64_t)classes))
                                : upload_to_tape(t->tape, SB_INT32, firsts, SB_SHAPE(batch.count));
    free(firsts);
    free(marks);
    return targets;
}

static pass forward(trainer *t, row_list batch, int64_t step) {
    sb_tape_reset(t->tape);
    sb_tensor targets = upload_targets(t, batch);
    sb_node logits = model_forward(&t->net, t->tape, batch, step);
    return (pass){logits, t->settings->multi_label
                              ? sb_tape_binary_cross_entropy(t->tape, logits, targets)
                              : sb_tape_cross_entropy(t->tape, logits, targets, NULL)};
}

static void count_row(const trainer *t, const example *row, const float *logits, tally *sums) {
    int32_t classes = string_set_size(&t->net.labels);
    const int32_t *labels = corpus_labels(t->texts, row);
    if (!t->settings->multi_label) {
        sums->correct += best_class(logits, classes) == labels[0];
        sums->possible++;
        return;
    }
    for (size_t k = 0; k < row->label_count; k++)
        sums->correct += is_chosen(logits[labels[k]]) ? 2 : 0;
    for (int32_t c = 0; c < classes; c++)
        sums->possible += is_chosen(logits[c]);
    sums->possible += (int64_t)row->label_count;
}

// Waits for the device.
static bool count_results(trainer *t, pass result, row_list batch, tally *sums) {
    float *logits = read_floats(&t->net, t->tape, result.logits), loss = 0;
    bool ok = logits && succeeded(t->context, sb_read(t->context, &loss, sizeof loss,
                                                      sb_tape_value(t->tape, result.loss)));
    for (size_t i = 0; ok && i < (size_t)batch.count; i++)
        count_row(t, corpus_example(t->texts, batch.rows[i]),
                  logits + i * (size_t)string_set_size(&t->net.labels), sums);
    sums->loss += (double)loss * batch.count;
    sums->rows += batch.count;
    free(logits);
    return ok && (isfinite(loss) || fail("the loss became %s in step %" PRId64 "; try a lower --lr",
                                         isnan(loss) ? "NaN" : "infinite", t->steps));
}

bool trainer_step(trainer *t, row_list batch, tally *sums) {
    sb_context *context = t->context;
    pass result = forward(t, batch, ++t->steps);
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
        row_list batch = batch_at(t->validation, t->settings->batch, index);
        pass result = forward(t, batch, 0);
        ok = count_results(t, result, batch, sums) &&
             succeeded(t->context, sb_trace_tensor(t->trace, "validation.logits",
                                                   sb_tape_value(t->tape, result.logits)));
    }
    return ok;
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
    json_object_update_new(metadata, checked(json_pack("{ss so}", "format", "pt", "labels",
                                                       string_set_to_metadata(&t->net.labels))));
    if (t->settings->model == MODEL_LSTM)
        json_object_set_new(metadata, "vocabulary", string_set_to_metadata(&t->net.vocabulary));
    safetensors_writer writer = safetensors_begin(metadata);
    bool ok = true;
    for (size_t i = 0; ok && i < sb_parameters_count(t->net.parameters); i++) {
        const sb_parameter *p = sb_parameters_at(t->net.parameters, i);
        ok =
            save_tensor(&writer, t->context, p->name, "", use_best ? t->best.weights[i] : p->value);
    }
    *contents = safetensors_end(&writer);
    return ok;
}
