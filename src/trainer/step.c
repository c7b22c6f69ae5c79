// Makes training steps, and validates. Both cut their rows into parts, or micro-batches, which the
// ranks share out. A part's results depend on its number alone, and are added up in that order.
#include "trainer/layers.h"
#include "trainer/trainer.h"

#include <inttypes.h>
#include <math.h>

// The members are zero on the ranks that did not run the part, so an integer sum gathers them.
typedef struct part_result {
    int64_t loss_bits, correct, possible;
} part_result;

typedef struct pass {
    sb_node logits, loss;
} pass;

// Returns each row's class, or under --multi-label [rows, classes] with 1 where a row has a class.
static sb_tensor upload_targets(const trainer *t, row_list batch) {
    size_t rows = (size_t)batch.count,
           classes = t->settings->multi_label ? (size_t)string_set_size(&t->net.labels) : 0;
    int32_t *classes_of_rows = allocate(rows, sizeof *classes_of_rows);
    float *one_hot = allocate(rows * classes, sizeof *one_hot);
    for (size_t i = 0; i < rows; i++) {
        const example *row = corpus_example(t->texts, batch.rows[i]);
        for (size_t k = 0; k < row->label_count; k++) {
            classes_of_rows[i] = corpus_labels(t->texts, row)[k];
            if (classes)
                one_hot[i * classes + (size_t)classes_of_rows[i]] = 1;
        }
    }
    sb_tensor targets =
        classes
            ? upload_to_tape(t->tape, SB_FLOAT32, one_hot, SB_SHAPE(batch.count, (int64_t)classes))
            : upload_to_tape(t->tape, SB_INT32, classes_of_rows, SB_SHAPE(batch.count));
    free(classes_of_rows);
    free(one_hot);
    return targets;
}

static pass forward(trainer *t, row_list batch, int64_t step, int64_t part) {
    sb_tape_reset(t->tape);
    sb_tensor targets = upload_targets(t, batch);
    sb_node logits = model_forward(&t->net, t->tape, batch, step, part);
    return (pass){.logits = logits,
                  .loss = t->settings->multi_label
                              ? sb_tape_binary_cross_entropy(t->tape, logits, targets)
                              : sb_tape_cross_entropy(t->tape, logits, targets, NULL)};
}

static void count_row(const trainer *t, const example *row, const float *logits,
                      part_result *sums) {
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

typedef struct parts {
    row_list rows;
    int64_t size, count, first, end; // this rank runs those from `first` to before `end`
    part_result *results;
} parts;

static parts cut_into_parts(const trainer *t, row_list rows) {
    const train_settings *s = t->settings;
    int64_t size = s->micro_batch ? s->micro_batch : s->batch,
            count = (rows.count + size - 1) / size;
    return (parts){.rows = rows,
                   .size = size,
                   .count = count,
                   .first = count * s->ranks.rank / s->ranks.size,
                   .end = count * (s->ranks.rank + 1) / s->ranks.size,
                   .results = allocate((size_t)count, sizeof(part_result))};
}

// Waits for the device, and records the part's loss and its counts.
static bool read_result(trainer *t, pass run, const parts *p, int64_t part) {
    row_list rows = batch_at(p->rows, p->size, part);
    float *logits = read_floats(&t->net, t->tape, run.logits);
    uint32_t loss_bits = 0;
    bool ok = logits && succeeded(t->context, sb_read(t->context, &loss_bits, sizeof loss_bits,
                                                      sb_tape_value(t->tape, run.loss)));
    p->results[part].loss_bits = loss_bits;
    for (size_t i = 0; ok && i < (size_t)rows.count; i++)
        count_row(t, corpus_example(t->texts, rows.rows[i]),
                  logits + i * (size_t)string_set_size(&t->net.labels), &p->results[part]);
    free(logits);
    return ok;
}

static bool add_results(const trainer *t, const parts *p, tally *sums) {
    ranks_add_up(&p->results->loss_bits, (size_t)p->count * sizeof(part_result) / sizeof(int64_t));
    for (int64_t part = 0; part < p->count; part++) {
        float loss = 0;
        memcpy(&loss, &(uint32_t){(uint32_t)p->results[part].loss_bits}, sizeof loss);
        if (!isfinite(loss))
            return fail("the loss became %s in step %" PRId64 "; try a lower --lr",
                        isnan(loss) ? "NaN" : "infinite", t->steps);
        int32_t rows = batch_at(p->rows, p->size, part).count;
        sums->loss += (double)loss * rows;
        sums->rows += rows;
        sums->correct += p->results[part].correct;
        sums->possible += p->results[part].possible;
    }
    return true;
}

// Which parts a rank runs depends on the number of ranks, so a trace leaves micro-batches out.
static bool trace_node(const trainer *t, const char *name, sb_node node) {
    return t->settings->micro_batch ||
           succeeded(t->context, sb_trace_tensor(t->trace, name, sb_tape_value(t->tape, node)));
}

typedef enum copy_direction { FLATTEN, UNFLATTEN } copy_direction;

// Copies between the parameters' gradients and the trainer's vector of them all.
static bool copy_gradients(trainer *t, copy_direction direction) {
    bool ok = true;
    int64_t at = 0;
    for (size_t i = 0; ok && i < sb_parameters_count(t->net.parameters); i++) {
        sb_tensor own = sb_parameters_at(t->net.parameters, i)->gradient;
        sb_tensor flat =
            sb_reshape(sb_slice(t->gradients, 0, at, sb_element_count(own)), own.rank, own.shape);
        ok = succeeded(t->context, direction == FLATTEN ? sb_copy(t->context, flat, own)
                                                        : sb_copy(t->context, own, flat));
        at += sb_element_count(own);
    }
    return ok;
}

// A part's loss is a mean over its own rows, so it counts by their share of the step's.
static bool run_part(trainer *t, const parts *p, int64_t part) {
    row_list rows = batch_at(p->rows, p->size, part);
    pass run = forward(t, rows, t->steps, part);
    sb_node share = p->count == 1
                        ? run.loss
                        : sb_tape_scale(t->tape, run.loss,
                                        sb_scalar_divide(sb_scalar_from_int(rows.count),
                                                         sb_scalar_from_int(p->rows.count)));
    return succeeded(t->context, sb_tape_backward(t->tape, share)) &&
           trace_node(t, "logits", run.logits) && trace_node(t, "loss", run.loss) &&
           read_result(t, run, p, part);
}

static bool add_up_gradients(trainer *t, const parts *p) {
    sb_context *context = t->context;
    int64_t n = model_weight_count(&t->net);
    sb_partial_sum *sum = NULL;
    bool ok = (sb_is_present(t->gradients) ||
               succeeded(context, sb_tensor_create(context, &t->gradients, SB_FLOAT32, 1, &n))) &&
              succeeded(context, sb_partial_sum_create(&sum, context, n, p->first));
    for (int64_t part = p->first; ok && part < p->end; part++)
        ok = run_part(t, p, part) && copy_gradients(t, FLATTEN) &&
             succeeded(context, sb_partial_sum_add(sum, t->gradients, 1));
    ok = ok && succeeded(context, ranks_sum(context, t->gradients, sum, &t->bytes_sent)) &&
         copy_gradients(t, UNFLATTEN);
    sb_partial_sum_destroy(sum);
    return ok;
}

bool trainer_step(trainer *t, row_list batch, tally *sums) {
    sb_context *context = t->context;
    parts p = cut_into_parts(t, batch);
    t->steps++;
    bool ok =
        (t->settings->micro_batch ? add_up_gradients(t, &p) : run_part(t, &p, 0)) &&
        succeeded(context, sb_parameters_adam(t->net.parameters, &t->settings->adam, t->steps)) &&
        succeeded(context, sb_trace_gradients(t->trace, t->net.parameters)) &&
        succeeded(context, sb_trace_parameters(t->trace, t->net.parameters)) &&
        succeeded(context, sb_finish(context)) && add_results(t, &p, sums);
    free(p.results);
    return ok;
}

bool trainer_validate(trainer *t, tally *sums) {
    parts p = cut_into_parts(t, t->validation);
    bool ok = true;
    for (int64_t part = p.first; ok && part < p.end; part++) {
        pass run = forward(t, batch_at(p.rows, p.size, part), 0, 0);
        ok = read_result(t, run, &p, part) && trace_node(t, "validation.logits", run.logits);
    }
    ok = ok && add_results(t, &p, sums);
    free(p.results);
    return ok;
}
