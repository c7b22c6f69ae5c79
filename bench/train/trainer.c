// Runs the trainer of `samebits train` a step at a time, for lstm.py. It takes that command's
// arguments, writes the initial model into --out, and then answers lines on standard input:
//   step    trains on the next batch
//   valid   runs the validation rows
// Each answer is a line with seconds, loss and accuracy, and then the batch.
#include "trainer/trainer.h"
#include "common/clock.h"
#include "common/device.h"
#include "common/files.h"
#include "trainer/layers.h"

#include <stdlib.h>
#include <string.h>

// Prints a line with the labels, and one with the tokens [max_tokens, rows].
static void print_batch(const trainer *t, row_list batch) {
    int32_t *tokens = lstm_tokens(&t->net, batch, (size_t)t->settings->max_tokens);
    for (int32_t i = 0; i < batch.count; i++)
        printf("%d ", *corpus_labels(t->texts, corpus_example(t->texts, batch.rows[i])));
    printf("\n");
    for (int64_t i = 0; i < batch.count * t->settings->max_tokens; i++)
        printf("%d ", tokens[i]);
    printf("\n");
    free(tokens);
}

static bool answer(trainer *t, const char *request) {
    tally sums = {0};
    row_list batch = t->validation;
    double start = seconds_now();
    bool is_step = strcmp(request, "step\n") == 0;
    if (!(is_step ? trainer_next_batch(t, &batch) && trainer_step(t, batch, &sums)
                  : trainer_validate(t, &sums)))
        return false;
    printf("%.6f %.9f %.9f\n", seconds_now() - start, sums.loss / (double)sums.rows,
           (double)sums.correct / (double)sums.rows);
    print_batch(t, batch);
    return fflush(stdout) == 0;
}

int main(int argc, char **argv) {
    pin_driver_threads();
    train_settings settings;
    corpus texts = {0};
    trainer t = {0};
    buffer initial = {0};
    sb_context *context = NULL;
    sb_trace *trace = NULL;
    if (parse_train_settings(&settings, argc, argv) != KEEP_GOING || !settings.out)
        return 2;
    char request[16];
    bool ok =
        read_corpus(&texts, &settings) && (context = open_device(settings.device)) &&
        (!settings.trace_path ||
         succeeded(context, sb_trace_open(&trace, context, settings.trace_path, SB_TRACE_STEPS))) &&
        trainer_create(&t, context, &settings, &texts, trace) && trainer_serialise(&t, &initial) &&
        write_file(settings.out, MODEL_FILE, &initial);
    if (ok) {
        printf("%lld %d\n", (long long)trainer_steps_per_epoch(&t),
               sb_context_device(context)->compute_units);
        fflush(stdout);
    }
    while (ok && fgets(request, sizeof request, stdin))
        ok = answer(&t, request);
    ok = sb_trace_close(trace) == SB_OK && ok;
    trainer_free(&t);
    sb_context_close(context);
    corpus_free(&texts);
    buffer_free(&initial);
    return ok ? 0 : 1;
}
