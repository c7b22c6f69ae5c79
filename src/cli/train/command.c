// samebits train: the order of events, and what the user sees.
#include "cli/commands.h"
#include "cli/files/file.h"
#include "cli/train/trainer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// On a terminal one line is redrawn; in a log there is a line now and then.
static void show_progress(const trainer *t, int64_t last_step, const tally *sums,
                          double *last_shown) {
    bool terminal = isatty(STDERR_FILENO);
    if (t->steps > 1 && seconds_now() - *last_shown < (terminal ? 0.1 : 5))
        return;
    *last_shown = seconds_now();
    fprintf(stderr, "step %" PRId64 "/%" PRId64 "  loss %.4f%s", t->steps, last_step,
            sums->loss / (double)sums->rows, terminal ? "\x1b[K\r" : "\n");
}

static bool report_epoch(trainer *t, const tally *sums) {
    tally valid = {0};
    if (!trainer_validate(t, &valid))
        return false;
    if (isatty(STDERR_FILENO))
        fputs("\x1b[K", stderr);
    printf("epoch %" PRId64 "  step %" PRId64 "  loss %.4f  accuracy %.4f",
           (t->steps - 1) / trainer_steps_per_epoch(t) + 1, t->steps,
           sums->loss / (double)sums->rows, (double)sums->correct / (double)sums->rows);
    if (valid.rows > 0)
        printf("  validation loss %.4f  validation accuracy %.4f", valid.loss / (double)valid.rows,
               (double)valid.correct / (double)valid.rows);
    printf("\n");
    fflush(stdout);
    return true;
}

static bool run_epochs(trainer *t) {
    int64_t per_epoch = trainer_steps_per_epoch(t), last_step = per_epoch * t->settings->epochs;
    last_step = last_step < t->settings->max_steps ? last_step : t->settings->max_steps;
    tally sums = {0};
    double last_shown = 0;
    while (t->steps < last_step) {
        row_list batch;
        if (!trainer_next_batch(t, &batch) || !trainer_step(t, batch, &sums))
            return false;
        show_progress(t, last_step, &sums, &last_shown);
        if (t->steps % per_epoch == 0 || t->steps == last_step) {
            if (!report_epoch(t, &sums))
                return false;
            sums = (tally){0};
        }
    }
    return true;
}

static bool start_trace(sb_trace **trace, sb_context *context, const train_settings *settings,
                        const corpus *texts) {
    sb_status status =
        sb_trace_open(trace, context, settings->trace_path, (sb_trace_level)settings->trace_level);
    json_t *recipe = recipe_of(settings), *value = NULL;
    json_object_set_new(recipe, "epochs", json_sprintf("%" PRId64, settings->epochs));
    if (settings->max_steps < INT64_MAX)
        json_object_set_new(recipe, "max-steps", json_sprintf("%" PRId64, settings->max_steps));
    const char *name = NULL;
    json_object_foreach (recipe, name, value) {
        if (status == SB_OK)
            status = sb_trace_setting(*trace, name, json_string_value(value));
    }
    json_decref(recipe);
    if (status == SB_OK)
        status =
            sb_trace_input_digest(*trace, "data", corpus_digest(texts, corpus_size(texts)).hex);
    return succeeded(context, status);
}

static void introduce(const trainer *t) {
    sb_arithmetic arithmetic = sb_context_arithmetic(t->context);
    print_line(stderr,
               "%d training and %d validation rows, %d classes, %d tokens in the vocabulary",
               t->training.count, t->validation.count, string_set_size(&t->texts->labels),
               string_set_size(&t->net.vocabulary));
    print_line(stderr, "training on %s (%s schedule, %s arithmetic)",
               sb_context_device(t->context)->name,
               sb_schedule_name(sb_context_schedule(t->context)), sb_arithmetic_name(arithmetic));
    if (arithmetic == SB_ARITHMETIC_SOFT)
        note("soft arithmetic gives the same bits, but slowly; %s",
             sb_context_arithmetic_reason(t->context));
}

static bool train(sb_context *context, const train_settings *settings, const corpus *texts,
                  const char *model_path) {
    sb_trace *trace = NULL;
    trainer t = {0};
    buffer contents = {0};
    bool ok = (!settings->trace_path || start_trace(&trace, context, settings, texts)) &&
              trainer_create(&t, context, settings, texts, trace);
    if (ok)
        introduce(&t);
    ok = ok && run_epochs(&t) && trainer_serialise(&t, &contents) &&
         (!model_path || write_file_atomically(model_path, &contents));
    ok = succeeded(context, sb_trace_close(trace)) && ok;
    if (ok)
        printf("digest %s\n", sha256_of(contents.bytes, contents.size).hex);
    buffer_free(&contents);
    trainer_free(&t);
    return ok;
}

// Only an earlier trace, or an empty file, may be replaced by a trace.
static bool may_write_trace(const char *path) {
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || about.st_size == 0)
        return true;
    char start[16] = "";
    FILE *file = fopen(path, "rb");
    bool is_trace =
        file && fgets(start, sizeof start, file) && strcmp(start, "samebits-trace\t") == 0;
    if (file)
        fclose(file);
    return is_trace || fail("%s exists and is not a trace; give --trace another file", path);
}

int command_train(int argc, char **argv) {
    train_settings settings;
    int status = parse_train_settings(&settings, argc, argv);
    if (status != KEEP_GOING)
        return status;
    char *model_path = settings.out
                           ? format_text("%s%smodel.safetensors", settings.out,
                                         settings.out[strlen(settings.out) - 1] == '/' ? "" : "/")
                           : NULL;
    corpus texts = {0};
    sb_context *context = NULL;
    bool ok = !model_path || settings.overwrite || !file_exists(model_path) ||
              fail("%s exists; give another --out, or --overwrite to replace it", model_path);
    ok = ok && (!settings.trace_path || may_write_trace(settings.trace_path)) &&
         read_corpus(&texts, &settings) && (context = open_device(settings.device)) &&
         (!settings.out || prepare_folder(settings.out)) &&
         train(context, &settings, &texts, model_path);
    sb_context_close(context);
    corpus_free(&texts);
    free(model_path);
    return ok ? 0 : 1;
}
