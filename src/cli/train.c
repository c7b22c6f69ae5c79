// samebits train drives the trainer, reports its progress, and stops it cleanly on a signal.
#include "cli/commands.h"
#include "common/clock.h"
#include "common/files.h"
#include "common/progress.h"
#include "trainer/output_files.h"
#include "trainer/trainer.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

static volatile sig_atomic_t stop_signal;
static int agreed_stop; // the signal, once every rank knows of it

static void ask_to_stop(int number) {
    stop_signal = number;
}

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

// A signal ends the run after its step, with a checkpoint. A second SIGINT or SIGTERM ends it at
// once. SIGHUP and SIGPIPE may repeat by themselves, and stay ignored if they were, as by nohup.
static void catch_stop_signals(void) {
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
        const bool is_deliberate = stop_signals[i] == SIGINT || stop_signals[i] == SIGTERM;
        struct sigaction before,
            action = {.sa_handler = ask_to_stop,
                      .sa_flags = (int)(SA_RESTART | (is_deliberate ? SA_RESETHAND : 0))};
        sigaction(stop_signals[i], NULL, &before);
        if (is_deliberate || before.sa_handler != SIG_IGN)
            sigaction(stop_signals[i], &action, NULL);
    }
}

static bool must_stop(void) {
    int64_t counts[COUNT_OF(stop_signals)];
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        counts[i] = stop_signal == stop_signals[i];
    ranks_add_up(counts, COUNT_OF(counts));
    for (size_t i = 0; i < COUNT_OF(counts) && !agreed_stop; i++)
        agreed_stop = counts[i] ? stop_signals[i] : 0;
    return agreed_stop != 0;
}

// Only the first rank reports and writes.
static bool is_first_rank(const trainer *t) {
    return t->settings->ranks.rank == 0;
}

// A terminal has the status line, and a log gets a line now and then.
static void report_step(const trainer *t, double *last_logged) {
    static const char format[] = "step %" PRId64 "/%" PRId64 "  loss %.4f%s";
    if (!is_first_rank(t))
        return;
    const double loss = t->epoch.loss / (double)t->epoch.rows;
    show_progress(format, t->steps, trainer_last_step(t), loss, "");
    if (seconds_now() - *last_logged < 5)
        return;
    *last_logged = seconds_now();
    if (!isatty(STDERR_FILENO))
        fprintf(stderr, format, t->steps, trainer_last_step(t), loss, "\n");
}

static void print_tally(const trainer *t, const char *prefix, const tally *sums) {
    printf("  %sloss %.4f  %s%s %.4f", prefix, sums->loss / (double)sums->rows, prefix,
           t->settings->multi_label ? "F1" : "accuracy",
           sums->possible ? (double)sums->correct / (double)sums->possible : 1);
}

static void print_epoch(const trainer *t, const tally *valid) {
    printf("epoch %" PRId64 "  step %" PRId64, (t->steps - 1) / trainer_steps_per_epoch(t) + 1,
           t->steps);
    print_tally(t, "", &t->epoch);
    if (valid->rows > 0)
        print_tally(t, "validation ", valid);
    printf("\n");
    fflush(stdout);
}

// Validates and reports at the end of an epoch, or of a run that stops within one.
static bool report_epoch(trainer *t) {
    tally valid = {0};
    if (!trainer_validate(t, &valid))
        return false;
    if (is_first_rank(t))
        print_epoch(t, &valid);
    if (t->steps % trainer_steps_per_epoch(t) != 0)
        return true;
    t->epoch = (tally){0};
    return trainer_note_epoch(t, &valid);
}

static bool is_done(const trainer *t) {
    return t->steps >= trainer_last_step(t) || trainer_is_out_of_patience(t);
}

// The trace must reach as far as the checkpoint, and another run's model must not lie beside that.
static bool save_progress(const trainer *t) {
    return succeeded(t->context, sb_trace_flush(t->trace)) &&
           remove_overwritten_model(t->settings) && write_checkpoint(t);
}

static bool run_steps(trainer *t) {
    int64_t every = t->settings->checkpoint_every;
    double last_logged = -60;
    while (!is_done(t) && !must_stop()) {
        row_list batch;
        if (!trainer_next_batch(t, &batch) || !trainer_step(t, batch, &t->epoch))
            return false;
        report_step(t, &last_logged);
        if ((t->steps % trainer_steps_per_epoch(t) == 0 || t->steps == trainer_last_step(t)) &&
            !report_epoch(t))
            return false;
        if (is_first_rank(t) && every && t->steps % every == 0 && !is_done(t) && !save_progress(t))
            return false;
    }
    clear_progress();
    if (!is_first_rank(t))
        return is_done(t);
    if (t->settings->out && !save_progress(t))
        return false;
    if (t->settings->ranks.size > 1)
        print_line(stderr,
                   "%d ranks; the first sent %" PRIu64 " bytes of gradients in the last step",
                   t->settings->ranks.size, t->bytes_sent);
    if (trainer_is_out_of_patience(t))
        printf("stopped at step %" PRId64 "; keeping epoch %" PRId64
               ", which had the lowest validation loss\n",
               t->steps, t->best.steps / trainer_steps_per_epoch(t));
    return is_done(t) || fail("stopped after step %" PRId64 "; add --resume to go on", t->steps);
}

static bool start_trace(sb_trace **trace, sb_context *context, const train_settings *settings) {
    sb_status status =
        sb_trace_open(trace, context, settings->trace_path, (sb_trace_level)settings->trace_level);
    json_t *recipe = recipe_of(settings, ""), *value = NULL;
    json_object_set_new(recipe, "epochs", json_sprintf("%" PRId64, settings->epochs));
    if (settings->max_steps < INT64_MAX)
        json_object_set_new(recipe, "max-steps", json_sprintf("%" PRId64, settings->max_steps));
    const char *name = NULL;
    json_object_foreach (recipe, name, value) {
        if (status == SB_OK)
            status = sb_trace_setting(*trace, name, json_string_value(value));
    }
    json_decref(recipe);
    return succeeded(context, status);
}

static void print_summary(const trainer *t) {
    print_line(stderr, "%d training and %d validation rows, %d classes, %lld weights",
               t->training.count, t->validation.count, string_set_size(&t->texts->labels),
               (long long)model_weight_count(&t->net));
    print_line(stderr, "training on %s (%s schedule, %s arithmetic)",
               sb_context_device(t->context)->name,
               sb_schedule_name(sb_context_schedule(t->context)),
               sb_arithmetic_name(sb_context_arithmetic(t->context)));
}

// A run that was killed before its first checkpoint resumes from the start.
static bool resume(trainer *t) {
    if (!out_folder_has(t->settings, CHECKPOINT_FILE)) {
        note("%s has no checkpoint, so the run starts at its first step", t->settings->out);
        return true;
    }
    if (!restore_checkpoint(t))
        return false;
    if (is_first_rank(t))
        print_line(stderr, "resuming after step %" PRId64, t->steps);
    return true;
}

// The weights are traced under the step that they come from, so that a resumed run lines up with a
// whole one.
static bool trace_first_weights(const trainer *t) {
    return (t->steps == 0 || succeeded(t->context, sb_trace_step(t->trace, t->steps))) &&
           succeeded(t->context, sb_trace_parameters(t->trace, t->net.parameters));
}

static bool continue_trace(trainer *t) {
    int64_t kept = 0;
    return succeeded(t->context, sb_trace_continue(&t->trace, t->context, t->settings->trace_path,
                                                   (sb_trace_level)t->settings->trace_level,
                                                   t->steps, &kept)) &&
           (kept == t->steps || trace_first_weights(t));
}

static bool ranks_have_same_run(const trainer *t) {
    json_t *recipe = recipe_of(t->settings, "");
    char *options = checked(json_dumps(recipe, JSON_SORT_KEYS));
    char *settings =
        format_text("%s %" PRId64 " %d", options, trainer_last_step(t), sb_numerics_version());
    bool same = ranks_agree(t->data_digest, "training data") &&
                ranks_agree(t->validation_digest, "validation data") &&
                ranks_agree(sha256_of(settings, strlen(settings)), "settings") &&
                ranks_agree(t->resumed_from, "contents in its checkpoint");
    free(settings);
    free(options);
    json_decref(recipe);
    return same;
}

static bool save_model(const trainer *t, sha256_text *digest) {
    buffer contents = {0};
    const char *out = t->settings->out;
    bool ok = trainer_serialise(t, &contents) && (!out || write_file(out, MODEL_FILE, &contents));
    *digest = sha256_of(contents.bytes, contents.size);
    buffer_free(&contents);
    return ok;
}

static bool train(sb_context *context, const train_settings *settings, const corpus *texts) {
    sb_trace *trace = NULL;
    trainer t = {0};
    sha256_text digest;
    const bool continues_trace = has_trace_to_continue(settings);
    bool ok =
        (!settings->trace_path || continues_trace || start_trace(&trace, context, settings)) &&
        trainer_create(&t, context, settings, texts, trace) && (!settings->resume || resume(&t)) &&
        ranks_have_same_run(&t) && (continues_trace ? continue_trace(&t) : trace_first_weights(&t));
    trace = continues_trace ? t.trace : trace;
    if (ok && settings->out)
        catch_stop_signals();
    if (ok && is_first_rank(&t))
        print_summary(&t);
    ok = ok && run_steps(&t) && (!is_first_rank(&t) || save_model(&t, &digest));
    ok = succeeded(context, sb_trace_close(trace)) && ok;
    if (ok && is_first_rank(&t))
        printf("digest %s\n", digest.hex);
    trainer_free(&t);
    return ok;
}

int command_train(int argc, char **argv) {
    train_settings settings;
    int status = parse_train_settings(&settings, argc, argv);
    if (status != KEEP_GOING)
        return status;
    if (!ranks_start(&settings.ranks, argc, argv))
        return 1;
    bool first = settings.ranks.rank == 0;
    settings.trace_path = first ? settings.trace_path : NULL;
    corpus texts = {0};
    sb_context *context = NULL;
    bool ok =
        (settings.ranks.size == 1 || settings.micro_batch ||
         fail("several ranks need --micro-batch N, which fixes the parts that they share out")) &&
        (!first || may_write_outputs(&settings)) && read_corpus(&texts, &settings) &&
        (context = open_device(settings.device)) &&
        (!first || !settings.out || claim_out_folder(&settings)) &&
        train(context, &settings, &texts);
    sb_context_close(context);
    corpus_free(&texts);
    status = ok ? 0 : agreed_stop ? 128 + agreed_stop : 1;
    ranks_end(status, agreed_stop ? ALL_RANKS : THIS_RANK);
    return status;
}
