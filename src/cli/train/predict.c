// samebits predict: a saved model's label and score for each row of a file.
#include "cli/commands.h"
#include "cli/train/model.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FORMAT_CSV, FORMAT_JSONL };

typedef struct predictor {
    model net;
    sb_tape *tape;
    int format;
    bool all_scores;
} predictor;

// A spreadsheet would run a cell that starts like a formula, unless an apostrophe comes first.
static void append_cell(buffer *line, const char *prefix, const char *text) {
    char *end = NULL;
    strtod(text, &end);
    bool is_formula = !*prefix && strchr("=+-@\t", *text) && *end;
    char *cell = format_text("%s%s%s", is_formula ? "'" : "", prefix, text);
    size_t length = strlen(cell);
    buffer_append(line, ",", 1);
    if (strcspn(cell, ",;\"\n\r\t") == length) {
        buffer_append(line, cell, length);
    } else {
        size_t quoted = csv_write(NULL, 0, cell, length);
        csv_write(buffer_append(line, NULL, quoted), quoted, cell, length);
    }
    free(cell);
}

static void append_score(buffer *line, float score) {
    char text[32];
    buffer_append(line, text, (size_t)snprintf(text, sizeof text, ",%.9g", (double)score));
}

static void print_record(const char *record) {
    if (isatty(STDOUT_FILENO))
        print_line(stdout, "%s", record);
    else
        puts(record);
}

static void print_csv_header(const predictor *p) {
    static const char fixed[] = "line,label,score";
    buffer line = {0};
    buffer_append(&line, fixed, strlen(fixed));
    for (int32_t c = 0; p->all_scores && c < string_set_size(&p->net.labels); c++)
        append_cell(&line, "score:", string_set_at(&p->net.labels, c));
    print_record(line.bytes);
    buffer_free(&line);
}

// Nine digits give back a float's bits.
static void print_row(const predictor *p, size_t number, int32_t best, const float *scores) {
    const string_set *labels = &p->net.labels;
    int32_t shown = p->all_scores ? string_set_size(labels) : 0;
    buffer line = {0};
    if (p->format == FORMAT_CSV) {
        char text[24];
        buffer_append(&line, text, (size_t)snprintf(text, sizeof text, "%zu", number));
        append_cell(&line, "", string_set_at(labels, best));
        append_score(&line, scores[best]);
        for (int32_t c = 0; c < shown; c++)
            append_score(&line, scores[c]);
    } else {
        json_t *row = checked(json_pack("{sI ss sf so*}", "line", (json_int_t)number, "label",
                                        string_set_at(labels, best), "score", (double)scores[best],
                                        "scores", shown ? json_object() : NULL));
        for (int32_t c = 0; c < shown; c++)
            json_object_set_new(json_object_get(row, "scores"), string_set_at(labels, c),
                                json_real(scores[c]));
        line.bytes = checked(json_dumps(row, JSON_REAL_PRECISION(9)));
        json_decref(row);
    }
    print_record(line.bytes);
    buffer_free(&line);
}

static bool predict_batch(const predictor *p, row_list batch) {
    sb_context *context = p->net.context;
    sb_tape_reset(p->tape);
    sb_node logits = model_forward(&p->net, p->tape, batch);
    sb_tensor probabilities = sb_tape_value(p->tape, sb_tape_softmax(p->tape, logits, 1));
    size_t classes = (size_t)string_set_size(&p->net.labels), rows = (size_t)batch.count;
    float *scores = allocate(rows * classes, sizeof *scores);
    int32_t *best = allocate(rows, sizeof *best);
    bool ok = read_best_classes(best, &p->net, p->tape, logits) &&
              succeeded(context,
                        sb_read(context, scores, rows * classes * sizeof *scores, probabilities));
    for (size_t i = 0; ok && i < rows; i++) {
        size_t line = corpus_example(p->net.texts, batch.rows[i])->line;
        ok = scores[i * classes] >= 0 ||
             fail("the model's scores for line %zu are not numbers", line);
        if (ok)
            print_row(p, line, best[i], scores + i * classes);
    }
    free(scores);
    free(best);
    return ok;
}

static bool predict_all(const predictor *p, int64_t batch) {
    int32_t total = corpus_size(p->net.texts), *rows = allocate((size_t)total, sizeof *rows);
    for (int32_t i = 0; i < total; i++)
        rows[i] = i;
    if (p->format == FORMAT_CSV)
        print_csv_header(p);
    bool ok = true;
    for (int64_t index = 0; ok && index * batch < total; index++)
        ok = predict_batch(p, batch_at((row_list){rows, total}, batch, index));
    free(rows);
    return ok;
}

int command_predict(int argc, char **argv) {
    train_settings settings = {0};
    predictor p = {0};
    int64_t batch = 0;
    const char *operands[2];
    const option options[] = {
        TEXT_OPTION(settings),
        ENCODING_OPTION(settings),
        {"format", OPTION_CHOICE, &p.format, "csv|jsonl", "csv", "of the output"},
        {"all-scores", OPTION_FLAG, &p.all_scores, NULL, NULL,
         "also give the score of every class"},
        {"batch", OPTION_COUNT, &batch, "N", "1024", "rows at a time; changes no score", 1,
         1 << 24},
        DEVICE_OPTION(settings.device),
    };
    const command_line line = {
        "predict DIR FILE [OPTIONS]",
        "Prints the line number, label and score for each row of FILE, with the model in DIR.",
        "predict run/ new.csv --text \"Title,Review Text\" > labels.csv",
        options,
        COUNT_OF(options),
        operands,
        2};
    int status = parse_command_line(&line, argc, argv);
    if (status != KEEP_GOING)
        return status;
    settings.path = operands[1];
    saved_file file;
    corpus texts = {0};
    sb_context *context = NULL;
    bool ok = read_saved_file(&file, operands[0], MODEL_FILE, "model") &&
              read_recipe(&settings, file.parsed.metadata, file.path) &&
              read_texts(&texts, &settings) && (context = open_device(settings.device)) &&
              model_load(&p.net, context, &settings, &texts, &file) &&
              succeeded(context, sb_tape_create(&p.tape, context)) && predict_all(&p, batch);
    sb_tape_destroy(p.tape);
    model_free(&p.net);
    sb_context_close(context);
    corpus_free(&texts);
    saved_file_free(&file);
    return ok ? 0 : 1;
}
